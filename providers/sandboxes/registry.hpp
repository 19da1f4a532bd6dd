#pragma once

// The one list of the providers that carry the guest. The hosted providers are
// listed in hosted/profiles.cpp.

#include "messages/interfaces/catalogue.hpp"
#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/environment.hpp"
#include "providers/sandboxes/examined_images.hpp"
#include "providers/sandboxes/start_queue.hpp"

namespace troupe::core {

std::vector<provider_traits> known_providers();

/// Makes the provider of that name, which `host` must outlive. For a name that
/// is not among `known_providers`, the result refuses to make any sandbox.
std::shared_ptr<sandbox_provider>
known_provider(const std::string& name, io::event_loop& loop,
               const environment& host, const start_queues& starts = {},
               const std::shared_ptr<examined_images>& examined =
                   std::make_shared<examined_images>());

} // namespace troupe::core
