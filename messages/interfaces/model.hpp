#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "messages/interfaces/executor.hpp"
#include "messages/interfaces/tool.hpp"
#include "messages/values/chat.hpp"
#include "messages/values/usage.hpp"
#include "messages/values/value.hpp"

namespace troupe::core {

class model;

/// Makes a model that the embedding application implements.
using own_model = std::function<std::shared_ptr<model>(executor&)>;

/// The `llm` of an agent. Whatever is empty comes from the environment.
struct model_choice {
  std::string name;
  std::optional<double> temperature;
  std::optional<std::uint64_t> max_tokens;
  std::string base_url;
  std::string api_key;
  shared_value script; ///< What the file of a `script:` model holds.
  /// `chat`, `responses` or `messages`. The default follows the name's prefix.
  std::string api;
  /// How long the server may stay silent before the request fails.
  std::optional<std::chrono::milliseconds> idle_timeout;
  shared_value extra_body; ///< A mapping of more fields for every request.
  own_model own;
  /// More headers for every request. Their values are secrets.
  std::vector<std::pair<std::string, std::string>> headers;
  std::optional<model_price> price;
  /// Whether the price was written beside a name, and so suits no other model.
  bool is_price_of_name = false;
};

using chat_part = content_part<shared_value>;
using chat_content = message_content<shared_value>;
using chat_message = basic_message<shared_value>;

inline bool is_image(const chat_part& part) {
  return part.image != image_format::none;
}

/// An image, or a part whose text was never set, reads as empty.
inline std::string_view text_in(const chat_part& part) {
  return part.text && !is_image(part) ? std::string_view{text_of(part.text)}
                                      : "";
}

/// An image's bytes in base64. A part that is no image reads as empty.
inline std::string_view base64_in(const chat_part& part) {
  return part.text && is_image(part) ? std::string_view{text_of(part.text)}
                                     : "";
}

/// The bytes of text in all the parts.
inline std::size_t text_size(const chat_content& content) {
  std::size_t size = 0;
  for (const auto& part : content.parts())
    size += text_in(part).size();
  return size;
}

/// The text of all the parts, for a reader that takes only one text.
inline std::string joined_text(const chat_content& content) {
  std::string joined;
  for (const auto& part : content.parts())
    joined += text_in(part);
  return joined;
}

enum class tool_choice : std::uint8_t { automatic, none, required };

/// What a model has made of a request in `model::prepare`.
struct prepared_request {
  std::uint64_t tokens = 0; ///< An estimate of the request's size.
};

struct model_request {
  std::string agent; ///< The agent's id, which selects a script's turns.
  std::vector<chat_message> messages;
  std::vector<const tool_spec*> tools;
  tool_choice choice = tool_choice::automatic;
  shared_value output_schema;
  /// The model keeps its work here from turn to turn. It notices for itself
  /// what has changed, so the request's owner may edit any other field.
  mutable std::shared_ptr<const prepared_request> prepared;
  bool is_delegated = false; ///< Another conversation waits for this one.
};

struct model_reply {
  std::string text;
  std::vector<tool_call> calls;
  token_usage usage;
  bool hit_token_limit = false;
  /// What the server needs sent back with this turn, such as signed reasoning.
  /// The state names the model that made it, and no other model gets it.
  shared_value provider_state;
  /// How long the attempt that gave this reply took.
  std::chrono::nanoseconds latency{};
  bool is_reused = false; ///< It came from an earlier run, and cost nothing.
  std::string served_by;  ///< The model that the reply names, if any.
  /// What the user should hear about this reply. The gate publishes it.
  std::string warning;
  std::string request_digest; ///< Names the request by its content, for reuse.
};

/// Singles out the failures that have their own remedy.
enum class model_error_kind : std::uint8_t {
  other,
  rate_limit,
  context_overflow
};

struct model_failure {
  error why;
  std::optional<std::chrono::milliseconds> retry_after;
  model_error_kind kind = model_error_kind::other;
  token_usage usage; ///< What the server charged despite the failure.
};

using model_result = tl::expected<model_reply, model_failure>;

/// A language model, behind whatever API serves it.
class model {
public:
  virtual ~model() = default;

  /// Does the work that grows with a request, such as encoding its new
  /// messages. The request's owner calls this before each turn, so that the
  /// gate's one actor never has to. Several calls may run at once.
  virtual void prepare(const model_request& /*request*/) {}

  /// Makes one attempt and returns at once. `done` may run on any thread.
  virtual cancellation complete(const model_request& request,
                                std::function<void(model_result)> done) = 0;

  /// Models with the same endpoint share one limit on requests in flight.
  virtual std::string endpoint() const = 0;

  /// The model's name as users see it.
  virtual std::string name() const = 0;

  /// The price of replies whose server does not say what they cost.
  virtual std::optional<model_price> price() const { return std::nullopt; }
};

} // namespace troupe::core
