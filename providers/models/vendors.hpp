#pragma once

// The model vendors: the prefix that selects each in a model's name, and the
// environment variables that configure it.

#include "providers/io/environment.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {

/// The fields that troupe writes itself, and `extra_body` cannot replace.
inline constexpr std::array<const char*, 4> conversation_fields{
    "messages", "input", "system", "tools"};

struct vendor {
  std::vector<std::string> prefixes;
  std::vector<std::string> address_variables; ///< The first that is set wins.
  std::vector<std::string> key_variables;
  std::string default_address;
  /// The path of the API, if the vendor's addresses are usually written without
  /// it.
  std::string api_path;
  /// The model to use if none is named and this vendor's variable is set.
  std::string default_model;
  const wire_format* format = &chat_format;
  /// Holds more headers for every request, as `Name: value` on each line.
  std::string headers_variable;
};

/// The prefix of a model's name, in lower case. A name with no prefix gives
/// `openai`.
std::string prefix_of(std::string_view model_name);

/// Gives null for an unknown prefix, and for a scripted model.
const vendor* vendor_of(std::string_view model_name);

std::vector<std::string> model_prefixes();

/// The default model of the first vendor that the environment configures.
std::string default_model(const environment& host);

/// Every variable that holds a vendor's address.
std::vector<std::string> address_variables();

/// The trimmed value of the first variable that is set and not blank, or else
/// empty text.
std::string first_set(const std::vector<std::string>& names,
                      const environment& host);

/// Whether HTTP allows this as the name of a header.
bool is_header_name(std::string_view name);

/// Changes the model's name. If the new model is another vendor's, the address,
/// the key and the other settings meant for the old vendor are dropped.
void rename_model(model_choice& choice, std::string name);

} // namespace troupe::core
