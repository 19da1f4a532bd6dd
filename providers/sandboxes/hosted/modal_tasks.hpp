#pragma once

// Commands in a Modal sandbox, through the router on the machine that holds it.

#include "providers/sandboxes/hosted/token_cache.hpp"
#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::hosted {

/// What a failed call to Modal, or to one of its routers, means.
api_error modal_error(const reply& got);

struct modal_task {
  std::string id;
  token_cache& router;
  std::stop_token stop;

  /// Runs a command. `err` is fetched only if the command fails. Once the
  /// command has started, any error but the sandbox's end is `unsure`.
  outcome<execution> run(const std::vector<std::string>& arguments,
                         std::string_view input = {}) const;
};

} // namespace troupe::core::hosted
