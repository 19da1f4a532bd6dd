#pragma once

#include "messages/interfaces/model.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/http.hpp"
#include "providers/models/quirks.hpp"

namespace troupe::core {

/// Makes the models that are reached over HTTP. Models with the same name and
/// address share what they learn of their server's quirks.
class http_models {
public:
  /// `http` must outlive every use of the models.
  http_models(io::http_client& http, environment host)
      : http_(http), host_(std::move(host)) {}
  http_models(const http_models&) = delete;
  http_models& operator=(const http_models&) = delete;
  ~http_models();

  /// Fails, naming the variable to set, if the address or the key is missing or
  /// invalid. Any thread may call this function.
  result<std::shared_ptr<model>> model_for(model_choice choice);

private:
  /// A node of a list that only grows, and so needs no lock.
  struct known_server {
    std::string origin;
    std::shared_ptr<known_quirks> quirks;
    known_server* next = nullptr;
  };

  std::shared_ptr<known_quirks> quirks_of(const std::string& origin);

  io::http_client& http_;
  environment host_;
  std::atomic<known_server*> known_servers_ = nullptr;
};

} // namespace troupe::core
