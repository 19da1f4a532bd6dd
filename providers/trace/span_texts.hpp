#pragma once

#include "messages/interfaces/model.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core {

/// Makes a run's texts fit for a span: UTF-8, with no secret, and bounded.
class span_texts {
public:
  span_texts(line_codec codec, std::size_t longest_content)
      : codec_(std::move(codec)), longest_(longest_content) {}

  /// For a name or a path. The result is valid until the next call.
  std::string_view name(std::string_view text);

  /// For a prompt, a result or an error.
  std::string content(std::string_view text) const;
  std::string content_of(const shared_value& held) const;

  /// These give the JSON that the GenAI conventions prescribe.
  std::string as_instructions(const shared_value& persona) const;
  std::string as_input(const shared_value& prompt) const;
  std::string as_output(const model_reply& reply) const;

private:
  value briefing_parts(const shared_value& text) const;

  line_codec codec_;
  std::size_t longest_;
  std::string last_name_;
};

/// Returns `stop`, `length` or `tool_call`.
std::string_view finish_reason_of(const model_reply& reply);

/// A model's name, in the two parts that the GenAI conventions want.
struct provided_model {
  std::string provider;
  std::string model;
};

provided_model provider_and_model(std::string_view name);

} // namespace troupe::core
