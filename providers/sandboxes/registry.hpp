#pragma once

#include "messages/interfaces/catalogue.hpp"
#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/event_loop.hpp"

namespace troupe::core {

std::vector<provider_traits> known_providers();

/// One of `known_providers`. `host` must outlive it.
std::shared_ptr<sandbox_provider> known_provider(const std::string& name,
                                                 io::event_loop& loop,
                                                 const environment& host);

} // namespace troupe::core
