// Runs workflows, with Python's functions as tools and as callbacks. Values
// cross as JSON.

#include <thread>

#include "python/binding/binding.hpp"

namespace troupe::python {
namespace {

/// The Python side of one run, which is reached only with the GIL. A tool that
/// ignores its cancellation may outlive the run, and then finds nothing here.
struct callbacks {
  /// Calls a method with JSON, and reads the JSON that it returns.
  expected<value> call(const char* method, const value& with) const {
    const auto sent = as_json(with);
    const nb::gil_scoped_acquire acquired;
    if (!object.is_valid())
      return fail("the run has ended");
    try {
      return value::parse(
          nb::cast<std::string>(nb::borrow(object).attr(method)(sent)));
    } catch (const nb::python_error& raised) {
      return fail(fmt::format("{}: {}", nb::type_name(raised.type()).c_str(),
                              nb::str{raised.value()}.c_str()));
    }
  }

  nb::handle object;
};

value as_value(const usage& used) {
  return {{"input_tokens", used.input_tokens},
          {"output_tokens", used.output_tokens},
          {"cached_tokens", used.cached_tokens},
          {"model_calls", used.model_calls},
          {"cost", used.cost ? value(*used.cost) : value{}}};
}

value as_value(const run_result& ended) {
  value made{{"id", ended.id},
             {"status", to_string(ended.status)},
             {"output", ended.output},
             {"error", ended.error},
             {"usage", as_value(ended.usage)},
             {"usage_by_agent", value::object()},
             {"unreleased", ended.unreleased},
             {"workspaces", ended.workspaces},
             {"items",
              {{"succeeded", ended.items.succeeded},
               {"failed", ended.items.failed},
               {"skipped", ended.items.skipped}}},
             {"replies_reused", ended.replies_reused}};
  for (const auto& [name, used] : ended.usage_by_agent)
    made["usage_by_agent"][name] = as_value(used);
  return made;
}

duration in_seconds(double count) {
  return std::chrono::ceil<duration>(std::chrono::duration<double>{count});
}

template <class T>
std::optional<T> if_given(const value& options, const char* key) {
  const auto& found = options.at(key);
  return found.is_null() ? std::nullopt : std::optional{found.get<T>()};
}

load_options loading_of(const value& given, const held<sandbox>* lent,
                        const std::shared_ptr<callbacks>& python) {
  load_options made;
  if (lent != nullptr)
    made.run_on = lent->get();
  else
    made.run_on = if_given<std::string>(given, "run_on").value_or("");
  made.llm = if_given<std::string>(given, "model").value_or("");
  for (const auto& each : given.at("tools"))
    made.tools.push_back(tool::untyped(
        {each.at("name"), each.at("description"), each.at("parameters"), false,
         in_seconds(each.at("timeout"))},
        [python](const tool_request& asked) {
          return python->call("tool",
                              value::array({asked.tool, asked.arguments}));
        }));
  return made;
}

run_options options_of(const value& given,
                       const std::shared_ptr<callbacks>& python) {
  run_options made{
      .variables = given.at("variables"),
      .max_tokens_total = if_given<std::uint64_t>(given, "max_tokens_total"),
      .journal = given.at("journal"),
      .resume = if_given<std::string>(given, "resume").value_or(""),
      .max_cost = if_given<double>(given, "max_cost"),
      .limit = if_given<std::size_t>(given, "limit"),
      .reuse = if_given<std::string>(given, "reuse").value_or(""),
      .trace = given.at("trace")};
  if (const auto seconds = if_given<double>(given, "timeout"))
    made.timeout = in_seconds(*seconds);
  if (given.at("has_on_event"))
    made.on_event = [python](const event& next) {
      std::ignore = python->call(
          "event",
          value::array({next.type, next.path, next.fields, next.missed}));
    };
  if (given.at("has_approve"))
    made.approve = [python](const approval_request& asked) {
      return python->call("approval",
                          value::array({asked.path, asked.subject})) ==
             value(true);
    };
  return made;
}

/// The run has a thread of its own, so that this one can take Ctrl-C.
std::string run_workflow(held<runtime>& owner, const std::string& file,
                         const std::string& options, const held<sandbox>* lent,
                         nb::handle handlers, std::stop_source& stop) {
  const auto given = value::parse(options);
  const auto python = std::make_shared<callbacks>(callbacks{handlers});
  auto chosen = options_of(given, python);
  chosen.stop = stop.get_token();
  awaited<run_result> pending;
  std::thread running{[&, &on = owner.get(),
                       loading = loading_of(given, lent, python),
                       input = if_given<std::string>(given, "input")] {
    const auto work = workflow::load(file, loading);
    pending.give(work ? on.run(*work, input, chosen)
                      : run_result{.error = work.error().message});
  }};
  const auto ended = pending.take();
  std::optional<nb::python_error> interruption;
  if (!ended)
    interruption.emplace();
  {
    const nb::gil_scoped_release released;
    stop.request_stop();
    running.join();
  }
  python->object = {};
  if (!ended)
    throw std::move(interruption).value();
  return as_json(as_value(*ended));
}

} // namespace

void bind_runs(nb::module_& into) {
  nb::class_<std::stop_source>(into, "StopSource")
      .def(nb::init())
      .def("request_stop", &std::stop_source::request_stop,
           nb::call_guard<nb::gil_scoped_release>{});
  nb::class_<held<runtime>>(into, "Runtime")
      .def("__init__",
           [](held<runtime>* self, std::size_t max_model_calls,
              const std::string& state_directory,
              const std::vector<nb::bytes>& entries) {
             std::map<std::string, std::string> variables;
             for (const auto& each : entries) {
               const std::string_view entry{each.c_str(), each.size()};
               variables.emplace(entry.substr(0, entry.find('=')),
                                 entry.substr(entry.find('=') + 1));
             }
             new (self) held<runtime>{
                 std::in_place,
                 runtime_options{max_model_calls, state_directory, variables}};
           })
      .def("close", &held<runtime>::close)
      .def("run", run_workflow, nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg(), nb::arg());
}

} // namespace troupe::python
