#pragma once

// The types for choosing a model, and for supplying a model of your own.

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <variant>

#include <troupe/values.hpp>

namespace troupe {

/// A model's request to call a tool.
struct tool_call {
  std::string name{};
  value arguments = value::object();
  std::string id{}; ///< If the id is empty, troupe generates one.
};

/// A picture in a message.
struct message_image {
  std::string media_type{}; ///< Such as `image/png`.
  std::string base64{};
};

/// One message of a conversation with a model.
struct message {
  std::string role{}; ///< `system`, `user`, `assistant` or `tool`.
  std::string text{};
  std::vector<tool_call> calls{}; ///< Set only in an `assistant` message.
  std::string call_id{}; ///< In a `tool` message, the call that it answers.
  /// In a `user` or `tool` message, the pictures that follow the text.
  std::vector<message_image> images{};
};

/// Whether a model must call a tool. `automatic` is spelt `auto` in a file.
enum class tool_choice : std::uint8_t { automatic, none, required };

/// What `model::complete` is asked.
struct model_request {
  std::string agent{};
  std::vector<message> messages{};
  /// The tools on offer, as a list of `{"name", "description", "parameters"}`.
  value tools = value::array();
  troupe::tool_choice tool_choice = troupe::tool_choice::automatic;
  value output_schema{};
  /// A stop is requested once the reply is no longer wanted.
  std::stop_token stop{};
};

/// What `model::complete` returns.
struct model_reply {
  std::string text{};
  std::vector<tool_call> calls{};
  std::uint64_t input_tokens = 0;
  std::uint64_t output_tokens = 0;
  /// What the reply cost in US dollars, if you know. This beats `token_price`.
  std::optional<double> cost{};
};

/// What a model costs, in US dollars for a million tokens.
struct model_price {
  double input = 0;
  double output = 0;
  /// These two default to the price of input.
  std::optional<double> cached{};
  std::optional<double> cache_write{};

  friend void to_json(value& written, const model_price& price) {
    written = {{"input", price.input}, {"output", price.output}};
    if (price.cached)
      written["cached"] = *price.cached;
    if (price.cache_write)
      written["cache_write"] = *price.cache_write;
  }
};

/// Derive from this class to supply your own model. troupe applies the same
/// limits, retries and budgets as to a built-in model.
class model {
public:
  virtual ~model() = default;

  /// Makes one attempt at a reply. Several calls may run at once on a thread
  /// pool, and each may block or throw. Return a `transient` error to ask for a
  /// retry.
  virtual expected<model_reply> complete(const model_request& request) = 0;

  /// Models that have the same name share one limit on requests in flight.
  virtual std::string name() const { return "custom"; }

  /// Gives replies a cost. A run with `max_cost` needs a price.
  virtual std::optional<model_price> token_price() const {
    return std::nullopt;
  }
};

/// The mapping form of `llm` in a file.
struct llm_settings {
  std::string model{};
  std::optional<double> temperature{};
  std::optional<std::uint64_t> max_tokens{};
  std::string base_url{};
  std::string api_key{};
  std::string api{};
  std::optional<duration> idle_timeout{};
  value extra_body{};
  std::map<std::string, std::string> headers{};
  std::optional<model_price> price{};
};

/// A choice of model: a name, an `llm_settings` or your own `model`. An empty
/// name means the default model.
class llm {
public:
  llm() = default;
  llm(const char* name) : chosen_(std::string{name}) {}
  llm(std::string name) : chosen_(std::move(name)) {}
  llm(llm_settings settings) : chosen_(std::move(settings)) {}

  template <std::derived_from<model> Own>
  llm(std::shared_ptr<Own> own)
      : chosen_(std::shared_ptr<model>{std::move(own)}) {}

private:
  friend core::private_access;
  std::variant<std::string, llm_settings, std::shared_ptr<model>> chosen_;
};

} // namespace troupe
