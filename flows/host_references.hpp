#pragma once

// Fills in `${NAME}`, as in `sandbox.env`, `api_key` and `base_url`. A flow
// holds the reference, and only a starting run reads the value.

#include <functional>
#include <optional>
#include <string>

#include "messages/values/result.hpp"

namespace troupe::core {

using host_lookup =
    std::function<std::optional<std::string>(const std::string&)>;

/// Fails, naming the variable, if a variable is not set.
result<std::string> fill_host_references(std::string_view text,
                                         const host_lookup& find);

bool is_variable_name(std::string_view name);

/// Says what is wrong with an entry of `secrets`, or returns empty text.
std::string objection_to_secret(std::string_view name,
                                std::string_view written);

} // namespace troupe::core
