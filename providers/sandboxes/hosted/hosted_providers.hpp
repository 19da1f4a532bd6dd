#pragma once

#include <condition_variable>

#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/sandboxes/hosted/account.hpp"

namespace troupe::core::hosted {

/// The hosted providers of one runtime, and the rate limits that their
/// sandboxes share.
class hosted_providers {
public:
  /// `loop`, `http` and `host` must outlive the object. `program` is the troupe
  /// command, or empty in another application.
  hosted_providers(io::event_loop& loop, io::http_client& http,
                   const environment& host, std::string program);

  /// Waits until every sandbox has been shut down.
  ~hosted_providers();

  /// Returns null unless `name` is that of a hosted service.
  std::shared_ptr<sandbox_provider> provider(const std::string& name);

private:
  class hosted_sandbox;

  void count_users(int more);

  io::event_loop& loop_;
  io::http_client& http_;
  const environment& host_;
  std::string program_;
  std::map<std::string, shared_limiters> limiters_;
  std::mutex guard_;
  std::condition_variable left_;
  int users_ = 0; ///< The sandboxes that still use `http_`.
};

} // namespace troupe::core::hosted
