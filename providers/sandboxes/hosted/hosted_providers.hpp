#pragma once

#include <condition_variable>

#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/sandboxes/hosted/account.hpp"

namespace troupe::core::hosted {

/// The hosted sandboxes of one runtime.
class hosted_providers {
public:
  /// All but `program`, the troupe command if this is it, must outlive it.
  hosted_providers(io::event_loop& loop, io::http_client& http,
                   const environment& host, std::string program);

  /// Waits until every sandbox has been shut down.
  ~hosted_providers();

  /// Null unless `name` is that of a hosted service.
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
  int users_ = 0; ///< Of `http_`.
};

} // namespace troupe::core::hosted
