#pragma once

#include <unordered_map>

#include "providers/journal/event_bus.hpp"
#include "providers/trace/otlp.hpp"
#include "providers/trace/span_texts.hpp"

namespace troupe::core {

class span_exporter;

/// Turns a run's events into spans, by OpenTelemetry's GenAI conventions. It
/// holds only the spans that are open.
///
///   invoke_workflow -+- loop, run, ... - invoke_agent -+- chat
///                    +- provision sandbox              +- execute_tool
class tracer final : public event_reader {
public:
  tracer(trace_settings settings, line_codec codec);
  ~tracer() override;

  bool wants(const event& happened) const override;
  bool is_quick() const override { return true; }
  void read(const event& happened) override;

  /// Call this once, after the event bus has closed. It blocks while the last
  /// spans are sent, for at most the settings' `last_wait`.
  trace_outcome close();

private:
  struct open_call {
    events::tool_started started;
    otlp::span_place place;
  };

  /// The fields that all the spans of one model share.
  struct model_fields {
    otlp::span_fields of_agent;
    otlp::span_fields of_chat;
  };

  struct open_step {
    otlp::span_place place;
    std::string_view kind;
    const otlp::span_fields* agent = nullptr;
    std::optional<otlp::moment> asked; ///< Set while a request is in flight.
    /// When each failed request began and ended. Their spans wait for the
    /// step's end, which names the model.
    std::vector<std::pair<otlp::moment, otlp::moment>> failed_requests;
    /// The last reply that made calls, and those that have not ended.
    std::shared_ptr<const model_reply> calling;
    std::vector<open_call> calls;
    otlp::span_fields more; ///< Its events and its content.
    std::size_t event_count = 0;
  };

  struct path_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  template <class Mapped>
  using by_name =
      std::unordered_map<std::string, Mapped, path_hash, std::equal_to<>>;

  otlp::span_place place_below(const span_id& parent, otlp::moment start);
  static span_id parent_in(const open_step& above, std::string_view segment);
  open_step& nearest(std::string_view path);
  const otlp::span_fields& fields_of_agent(const std::string& agent);
  const model_fields& fields_of_model(const std::string& model);
  void add_usage(const token_usage& used);
  void add_ending(status state, std::string_view error);
  void add_event(open_step& step, otlp::moment when, std::string_view name,
                 std::string_view text);
  void end_call(const open_call& call, otlp::moment end,
                const events::tool_finished* done);

  void take(const event& happened, const events::run_started& body);
  void take(const event& happened, const events::run_finished& body);
  void take(const event& happened, const events::step_started& body);
  void take(const event& happened, const events::step_finished& body);
  void take(const event& happened, const events::briefed& body);
  void take(const event& happened, const events::model_answered& body);
  void take(const event& happened, const events::tool_finished& body);
  void take(const event& happened, const events::sandbox_changed& body);
  void take_setback(const event& happened, std::string_view name,
                    std::string_view why);

  trace_settings settings_;
  span_texts texts_;
  std::uint64_t last_id_;
  open_step run_;
  by_name<open_step> steps_;
  by_name<otlp::span_place> provisioning_;
  by_name<otlp::span_fields> agents_;
  by_name<model_fields> models_;
  otlp::span_fields fields_; ///< Each span in turn reuses this memory.
  std::unique_ptr<span_exporter> exporter_;
};

} // namespace troupe::core
