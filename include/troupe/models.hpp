#pragma once

// Choosing a model, or being one.

#include <memory>
#include <optional>
#include <stop_token>
#include <variant>

#include <troupe/values.hpp>

namespace troupe {

struct tool_call {
  std::string name{};
  value arguments = value::object();
  std::string id{}; ///< If it is empty, troupe makes one up.
};

struct message {
  std::string role{}; ///< `system`, `user`, `assistant` or `tool`.
  std::string text{};
  std::vector<tool_call> calls{}; ///< Of an assistant.
  std::string call_id{};          ///< Of a tool: the call that it answers.
};

/// Whether a model must call a tool. `automatic` is a file's `auto`.
enum class tool_choice : std::uint8_t { automatic, none, required };

struct model_request {
  std::string agent{};
  std::vector<message> messages{};
  /// A list of `{"name", "description", "parameters"}`.
  value tools = value::array();
  troupe::tool_choice tool_choice = troupe::tool_choice::automatic;
  value output_schema{};
  std::stop_token stop{}; ///< Set once the reply is no longer wanted.
};

struct model_reply {
  std::string text{};
  std::vector<tool_call> calls{};
  std::uint64_t input_tokens = 0;
  std::uint64_t output_tokens = 0;
};

/// A model of the application's own. It gets limits, retries and budgets as any
/// other does.
class model {
public:
  virtual ~model() = default;

  /// Makes one attempt. It runs on a pool, several at once, and may block or
  /// throw.
  virtual expected<model_reply> complete(const model_request& request) = 0;

  /// Models of one name share one limit on requests in flight.
  virtual std::string name() const { return "custom"; }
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
};

/// A name, which if empty means the default; settings; or your own.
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
