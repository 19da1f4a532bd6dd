#pragma once

// The prefixes of model names, and the variables that go with them.

#include "providers/io/environment.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {

struct vendor {
  std::vector<std::string> prefixes;
  std::vector<std::string> address_variables; ///< The first that is set wins.
  std::vector<std::string> key_variables;
  std::string default_address;
  /// Where its API lies, if addresses are written without that by custom.
  std::string api_path;
  /// Used if no model is named and this vendor's variable is set.
  std::string default_model;
  const wire_format* format = &chat_format;
};

/// In lower case. A name without one has `openai`.
std::string prefix_of(std::string_view model_name);

/// Null for an unknown prefix, and for a scripted model.
const vendor* vendor_of(std::string_view model_name);

std::vector<std::string> model_prefixes();

/// The default of the first vendor that the environment sets up.
std::string default_model(const environment& host);

/// Every variable that holds a vendor's address.
std::vector<std::string> address_variables();

/// The first of these that is set and not blank, trimmed, else empty text.
std::string first_set(const std::vector<std::string>& names,
                      const environment& host);

/// Names another model. If it is another vendor's, the address, the key and
/// whatever else was meant for the first are dropped.
void rename_model(model_choice& choice, std::string name);

} // namespace troupe::core
