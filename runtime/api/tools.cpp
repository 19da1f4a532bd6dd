#include <algorithm>
#include <mutex>

#include "messages/schema/tool_arguments.hpp"
#include "messages/text/command_text.hpp"
#include "messages/text/exception_text.hpp"
#include "runtime/api/extensions.hpp"

namespace troupe {
namespace {

using tool_parts = core::private_access::tool_parts;

core::tool_result as_tool_result(const expected<value>& outcome) {
  const auto text = !outcome             ? "Error: " + outcome.error().message
                    : outcome->is_null() ? "(done)"
                                         : core::to_text(*outcome);
  return {core::readable_output({text}, {}, core::shown_bytes), !outcome};
}

/// What must be cancelled when a call of an application's tool ends. Each field
/// is set once, by a thread that holds this, and the last holder cancels them.
/// That takes no lock, so an actor may end a call.
struct call_resources {
  explicit call_resources(std::shared_ptr<core::executor> given)
      : executor(std::move(given)) {}

  ~call_resources() {
    for (const auto* cancel : {&timer, &job, &in_application})
      if (*cancel)
        (*cancel)();
  }

  std::shared_ptr<core::executor> executor; ///< Keeps the runtime until then.
  core::cancellation timer;
  core::cancellation job;
  core::cancellation in_application;
};

/// One call of an application's tool. Its result, its time limit or a cancel
/// ends it, whichever is first. After that it holds nothing of the runtime,
/// since the application may answer when the runtime has gone.
class open_call {
public:
  open_call(std::shared_ptr<call_resources> held,
            std::function<void(core::tool_result)> done)
      : resources(held), held_(std::move(held)), done_(std::move(done)) {}

  void end(std::optional<core::tool_result> result) {
    if (has_ended_.exchange(true))
      return;
    const auto held = std::move(held_);
    const auto done = std::exchange(done_, nullptr);
    if (result)
      done(std::move(*result));
  }

  const std::weak_ptr<call_resources> resources; ///< Expires with the call.
  std::atomic<bool> application_answered = false;

private:
  std::atomic<bool> has_ended_ = false;
  std::shared_ptr<call_resources> held_;
  std::function<void(core::tool_result)> done_;
};

value with_defaults(value arguments, const value& schema) {
  if (arguments.is_object() || arguments.is_null())
    for (const auto& each : core::field(schema, "properties").items())
      if (const auto& usual = core::field(each.value(), "default");
          !usual.is_null() && core::field(arguments, each.key()).is_null())
        arguments[each.key()] = usual;
  return arguments;
}

/// Calls a function that takes its arguments in order.
struct typed_call {
  expected<value> operator()(const tool_request& asked) const {
    auto listed = value::array();
    for (const auto& each : names)
      listed.push_back(core::field(asked.arguments, each.name));
    return function(listed);
  }

  std::vector<parameter> names;
  std::function<expected<value>(const value& listed)> function;
};

/// Returns the schema that a call must fit. A typed function's parameter that
/// is not required is a `std::optional`, for which null is a value.
value schema_to_check(const tool_parts& tool, value schema) {
  if (tool.call.target<typed_call>() == nullptr)
    return schema;
  const auto required = core::field(schema, "required");
  for (const auto& each : schema["properties"].items())
    if (std::count(required.begin(), required.end(), each.key()) == 0)
      each.value()["nullable"] = true;
  return schema;
}

/// Calls the application's code, so it runs on the pool.
void call_application(const tool_parts& tool, const tool_request& request,
                      const std::shared_ptr<open_call>& call) {
  const auto answer = [call](const expected<value>& outcome) {
    call->application_answered = true;
    call->end(as_tool_result(outcome));
  };
  try {
    if (tool.call)
      return answer(tool.call(request));
    const auto cancel = [call, cancel_own = tool.start(request, answer)](
                            const std::stop_token&) {
      if (!call->application_answered && cancel_own)
        cancel_own();
    };
    if (const auto resources = call->resources.lock())
      resources->in_application = [&executor = *resources->executor, cancel] {
        executor.offload(cancel, [] {});
      };
    else
      cancel(request.stop);
  } catch (...) {
    answer(fail(core::text_of(std::current_exception())));
  }
}

/// Presents one tool of the application's to the actors as a tool server.
class application_tool_server final : public core::tool_server {
public:
  application_tool_server(std::shared_ptr<const tool_parts> tool,
                          core::tool_spec spec,
                          std::shared_ptr<core::executor> executor)
      : executor_(std::move(executor)), tool_(std::move(tool)),
        listed_(std::make_shared<const std::vector<core::tool_spec>>(
            1, std::move(spec))),
        schema_(core::compile_parameters(
            schema_to_check(*tool_, listed_->front().parameters))) {}

  core::cancellation
  list(std::function<void(core::result<core::tool_list>)> done) override {
    done(listed_);
    return [] {};
  }

  core::cancellation
  call(std::string, core::shared_value arguments,
       std::function<void(core::tool_result)> done) override {
    if (const auto fit =
            core::check_arguments(listed_->front().name, *schema_, *arguments);
        !fit) {
      done(as_tool_result(fail(fit.error().message)));
      return [] {};
    }
    const auto resources = std::make_shared<call_resources>(executor_);
    const auto call = std::make_shared<open_call>(resources, std::move(done));
    const auto limit = tool_->spec.timeout.value_or(std::chrono::seconds{120});
    resources->timer = executor_->after(limit, [call, limit] {
      call->end(as_tool_result(
          fail(fmt::format("timed out after {:g} s",
                           std::chrono::duration<double>{limit}.count()))));
    });
    resources->job = executor_->offload(
        [tool = tool_, listed = listed_, call,
         arguments = std::move(arguments)](const std::stop_token& stop) {
          const auto& spec = listed->front();
          call_application(
              *tool,
              {.tool = spec.name,
               .arguments = with_defaults(*arguments, spec.parameters),
               .stop = stop},
              call);
        },
        [] {});
    return [call] { call->end(std::nullopt); };
  }

  void stop(std::function<void()> done) override { done(); }

private:
  std::shared_ptr<core::executor> executor_;
  std::shared_ptr<const tool_parts> tool_;
  core::tool_list listed_;
  std::shared_ptr<const core::json_schema> schema_;
};

} // namespace

tool make_tool(tool_parts parts) {
  return core::private_access::make<tool>(
      std::make_shared<const tool_parts>(std::move(parts)));
}

core::own_tool servers_of(std::shared_ptr<const tool_parts> tool) {
  return [tool = std::move(tool)](const core::tool_spec& spec,
                                  std::shared_ptr<core::executor> executor) {
    return std::make_shared<application_tool_server>(tool, spec,
                                                     std::move(executor));
  };
}

const tool_spec& tool::spec() const {
  return parts_->spec;
}

tool tool::untyped(tool_spec spec, blocking function) {
  return make_tool({.spec = std::move(spec), .call = std::move(function)});
}

tool tool::command(tool_spec spec, std::string script, std::string input) {
  return make_tool({.spec = std::move(spec),
                    .script = std::move(script),
                    .input = std::move(input)});
}

tool tool::from_types(
    tool_spec spec, const std::vector<parameter>& names,
    std::vector<value> types,
    std::function<expected<value>(const value& listed)> function) {
  std::string problem;
  if (names.size() != types.size())
    problem = fmt::format(
        "the tool '{}' names {} parameters, and its function takes {}",
        spec.name, names.size(), types.size());
  auto properties = value::object();
  auto required = value::array();
  for (std::size_t at = 0; at < std::min(names.size(), types.size()); ++at) {
    if (types[at].erase("required") == 0)
      required.push_back(names[at].name);
    if (!names[at].description.empty())
      types[at]["description"] = names[at].description;
    properties[names[at].name] = std::move(types[at]);
  }
  spec.parameters = {
      {"type", "object"}, {"properties", properties}, {"required", required}};
  return make_tool({.spec = std::move(spec),
                    .call = typed_call{names, std::move(function)},
                    .problem = std::move(problem)});
}

} // namespace troupe
