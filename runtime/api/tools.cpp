#include <mutex>

#include "messages/text/command_text.hpp"
#include "messages/text/exception_text.hpp"
#include "runtime/api/extensions.hpp"

namespace troupe {
namespace {

using tool_parts = core::private_access::tool_parts;

core::tool_result shown(const expected<value>& outcome) {
  const auto text = !outcome             ? "Error: " + outcome.error().message
                    : outcome->is_null() ? "(done)"
                                         : core::to_text(*outcome);
  return {core::readable_output({text}, {}, core::shown_bytes), !outcome};
}

/// One call. Whichever comes first ends it: its result, its time limit or its
/// withdrawal. After that it holds nothing of the runtime, since the
/// application may answer when that has gone.
class open_call {
public:
  explicit open_call(std::function<void(core::tool_result)> done)
      : done_(std::move(done)) {}

  /// False, and `withdraw` is dropped, if it has already ended.
  bool on_end(core::cancellation withdraw) {
    const std::lock_guard held{mutex_};
    if (done_)
      to_cancel_.push_back(std::move(withdraw));
    return static_cast<bool>(done_);
  }

  void end(std::optional<core::tool_result> result) {
    const std::lock_guard held{mutex_};
    const auto done = std::exchange(done_, nullptr);
    for (const auto& withdraw : std::exchange(to_cancel_, {}))
      withdraw();
    if (done && result)
      done(std::move(*result));
  }

  std::atomic<bool> answered = false; ///< By the application.

private:
  std::mutex mutex_; ///< Held only for calls that return at once.
  std::function<void(core::tool_result)> done_;
  std::vector<core::cancellation> to_cancel_;
};

value with_defaults(value arguments, const value& schema) {
  if (arguments.is_object() || arguments.is_null())
    for (const auto& each : core::field(schema, "properties").items())
      if (const auto& usual = core::field(each.value(), "default");
          !usual.is_null() && core::field(arguments, each.key()).is_null())
        arguments[each.key()] = usual;
  return arguments;
}

/// Runs on the pool.
void carry_out(const tool_parts& own, const tool_request& asked,
               const std::shared_ptr<open_call>& open,
               core::executor& executor) {
  const auto answer = [open](const expected<value>& outcome) {
    open->answered = true;
    open->end(shown(outcome));
  };
  try {
    if (own.call)
      return answer(own.call(asked));
    const auto withdraw = [open, own_withdrawal = own.start(asked, answer)](
                              const std::stop_token&) {
      if (!open->answered && own_withdrawal)
        own_withdrawal();
    };
    if (!open->on_end(
            [&executor, withdraw] { executor.offload(withdraw, [] {}); }))
      withdraw(asked.stop);
  } catch (...) {
    answer(fail(core::text_of(std::current_exception())));
  }
}

class own_server final : public core::tool_server {
public:
  own_server(std::shared_ptr<const tool_parts> own, core::tool_spec spec,
             core::executor& executor)
      : own_(std::move(own)),
        listed_(std::make_shared<const std::vector<core::tool_spec>>(
            1, std::move(spec))),
        executor_(executor) {}

  core::cancellation
  list(std::function<void(core::result<core::tool_list>)> done) override {
    done(listed_);
    return [] {};
  }

  core::cancellation
  call(std::string, core::shared_value arguments,
       std::function<void(core::tool_result)> done) override {
    if (const auto fit = core::checked_arguments(listed_->front(), *arguments);
        !fit) {
      done(shown(fail(fit.error().message)));
      return [] {};
    }
    const auto open = std::make_shared<open_call>(std::move(done));
    const auto limit = own_->spec.timeout.value_or(std::chrono::seconds{120});
    const auto until_it_ends = [&](const core::cancellation& withdraw) {
      if (!open->on_end(withdraw))
        withdraw();
    };
    until_it_ends(executor_.after(limit, [open, limit] {
      open->end(shown(
          fail(fmt::format("timed out after {:g} s",
                           std::chrono::duration<double>{limit}.count()))));
    }));
    until_it_ends(executor_.offload(
        [own = own_, listed = listed_, open, arguments = std::move(arguments),
         &executor = executor_](const std::stop_token& stop) {
          const auto& spec = listed->front();
          carry_out(*own,
                    {.tool = spec.name,
                     .arguments = with_defaults(*arguments, spec.parameters),
                     .stop = stop},
                    open, executor);
        },
        [] {}));
    return [open] { open->end(std::nullopt); };
  }

  void stop(std::function<void()> done) override { done(); }

private:
  std::shared_ptr<const tool_parts> own_;
  core::tool_list listed_;
  core::executor& executor_;
};

} // namespace

tool made_of(tool_parts made) {
  return core::private_access::make<tool>(
      std::make_shared<const tool_parts>(std::move(made)));
}

core::own_tool servers_of(std::shared_ptr<const tool_parts> own) {
  return [own = std::move(own)](const core::tool_spec& spec,
                                core::executor& executor) {
    return std::make_shared<own_server>(own, spec, executor);
  };
}

const tool_spec& tool::spec() const {
  return parts_->spec;
}

tool tool::untyped(tool_spec spec, blocking function) {
  return made_of({.spec = std::move(spec), .call = std::move(function)});
}

tool tool::command(tool_spec spec, std::string script, std::string input) {
  return made_of({.spec = std::move(spec),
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
  const auto in_order =
      [names, function = std::move(function)](const tool_request& asked) {
        auto listed = value::array();
        for (const auto& each : names)
          listed.push_back(core::field(asked.arguments, each.name));
        return function(listed);
      };
  return made_of({.spec = std::move(spec),
                  .call = in_order,
                  .problem = std::move(problem)});
}

} // namespace troupe
