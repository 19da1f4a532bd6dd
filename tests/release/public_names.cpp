// This program was written against the headers of release 0.1.0, and uses every
// public name in them. It stands for users' programs, so it is never edited: if
// it fails to compile or to pass, the library has broken its promise.
//
// Each header is included just before its names are used, so that a name cannot
// move to a later header unnoticed.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <type_traits>

#include <troupe/values.hpp>

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::optional;
using std::size_t;
using std::string;
using std::uint64_t;
using std::vector;
using strings = vector<string>;
using string_map = std::map<string, string>;

std::atomic<int> failures = 0;

void check(bool holds, const string& detail = {},
           unsigned line = __builtin_LINE()) {
  if (holds)
    return;
  ++failures;
  std::fprintf(stderr, "public_names.cpp:%u: failed. %s\n", line,
               detail.c_str());
}

struct field_facts {
  size_t offset;
  size_t size;
  size_t alignment;
  bool has_its_default;
};

template <class Struct, class Type>
struct known_field : field_facts {};

template <class Type>
bool is_blank(const Type& held) {
  if constexpr (std::is_same_v<Type, troupe::value>)
    return held.is_null();
  else if constexpr (requires { held.has_value(); })
    return !held.has_value();
  else if constexpr (requires { held.empty(); })
    return held.empty();
  else if constexpr (std::is_scalar_v<Type>)
    return held == Type{};
  else
    return true;
}

/// Describes a field of exactly this type. Its default is `initial`, or blank.
template <class Type, class Struct, class... Initial>
known_field<Struct, Type> field(Type Struct::*member, Initial... initial) {
  static const Struct made{};
  const Type& held = made.*member;
  const auto offset = reinterpret_cast<const char*>(std::addressof(held)) -
                      reinterpret_cast<const char*>(&made);
  return {
      {static_cast<size_t>(offset), sizeof(Type), alignof(Type),
       sizeof...(initial) == 0 ? is_blank(held) : ((held == initial) && ...)}};
}

/// Checks that a struct begins with these fields, in this order. Initialising
/// them by position is not enough, since a new field may have its neighbour's
/// type. So each field must also lie directly after the one before it.
template <class Struct, class... Types>
bool begins_with(known_field<Struct, Types>... fields) {
  static_assert(std::is_aggregate_v<Struct>);
  const Struct by_position{Types{}...};
  [[maybe_unused]] const Struct& same = by_position;
  size_t end = 0;
  for (const field_facts& each : {field_facts{fields}...}) {
    if (each.offset < end || each.offset - end >= each.alignment ||
        !each.has_its_default)
      return false;
    end = each.offset + each.size;
  }
  return true;
}

/// Checks that enumerators count from 0 in this order.
template <class Enum, class... Rest>
constexpr bool counts_up(Enum first, Rest... rest) {
  int next = 0;
  return std::is_same_v<std::underlying_type_t<Enum>, std::uint8_t> &&
         static_cast<int>(first) == 0 &&
         ((static_cast<int>(rest) == ++next) && ...);
}

template <class Wanted, class Given>
Given exactly(Given given) {
  static_assert(std::is_same_v<Wanted, Given>);
  return given;
}

template <class... Types>
constexpr bool are_copyable = (std::copyable<Types> && ...);

template <class To, class... From>
constexpr bool converts_from = (std::is_convertible_v<From, To> && ...);

void use_values() {
  using namespace troupe;
  static_assert(std::is_same_v<value, nlohmann::ordered_json>);
  static_assert(std::is_same_v<duration, std::chrono::milliseconds>);
  static_assert(
      std::is_same_v<expected<int>, tl::expected<int, troupe::error>>);
  static_assert(
      counts_up(status::succeeded, status::failed, status::cancelled));
  static_assert(are_copyable<troupe::error, usage, run_result, event>);
  static_assert(!std::is_convertible_v<run_result, bool>);

  check(begins_with(field<string>(&error::message),
                    field<bool>(&error::transient)));
  check(begins_with(field<uint64_t>(&usage::input_tokens),
                    field<uint64_t>(&usage::output_tokens),
                    field<uint64_t>(&usage::cached_tokens),
                    field<uint64_t>(&usage::model_calls)));
  check(begins_with(field<string>(&run_result::id),
                    field<status>(&run_result::status, status::failed),
                    field<string>(&run_result::output),
                    field<string>(&run_result::error),
                    field<usage>(&run_result::usage),
                    field<std::map<string, usage>>(&run_result::usage_by_agent),
                    field<strings>(&run_result::unreleased),
                    field<vector<fs::path>>(&run_result::workspaces)));
  check(begins_with(field<string>(&event::type), field<string>(&event::path),
                    field<value>(&event::fields),
                    field<size_t>(&event::missed)));

  const troupe::error why{.message = "busy", .transient = true};
  const expected<int> passing = fail(why.message, why.transient);
  check(passing.error().message == "busy" && passing.error().transient);
  check(!exactly<tl::unexpected<troupe::error>>(fail("no")).value().transient);

  const usage used{.input_tokens = 1,
                   .output_tokens = 2,
                   .cached_tokens = 3,
                   .model_calls = 4};
  const run_result result{.id = "id",
                          .status = status::succeeded,
                          .output = "out",
                          .error = "",
                          .usage = used,
                          .usage_by_agent = {{"a", used}},
                          .unreleased = {"box"},
                          .workspaces = {"folder"}};
  check(static_cast<bool>(result) && !run_result{});
  const event told{.type = "t", .path = "p", .fields = {{"v", 1}}, .missed = 2};
  check(told.fields.at("v") == 1);

  check(exactly<std::string_view>(to_string(status::succeeded)) == "succeeded");
  check(to_string(status::failed) == "failed");
  check(troupe::to_string(status::cancelled) == "cancelled");
}

} // namespace

#include <troupe/models.hpp>

namespace {

/// This model overrides only what it must. It repeats the last message.
struct parrot : troupe::model {
  troupe::expected<troupe::model_reply>
  complete(const troupe::model_request& request) override {
    return troupe::model_reply{.text = request.messages.back().text,
                               .calls = {},
                               .input_tokens = 3,
                               .output_tokens = 2};
  }
};

/// This model calls `add`, and then says what the tool gave.
struct adder final : troupe::model {
  troupe::expected<troupe::model_reply>
  complete(const troupe::model_request& request) override {
    check(request.agent == "clerk" && !request.stop.stop_requested());
    check(request.messages.front().role == "system");
    const auto& offered = request.tools.at(0);
    check(offered.at("name") == "add" && offered.at("description") == "Adds.");
    check(offered.at("parameters").at("required") == troupe::value{"a"});
    const auto& last = request.messages.back();
    if (last.role == "user") {
      check(request.tool_choice == troupe::tool_choice::required);
      return troupe::model_reply{
          .calls = {{.name = "add", .arguments = {{"a", 2}}, .id = "first"}}};
    }
    const auto& asking = request.messages.at(request.messages.size() - 2);
    check(asking.role == "assistant" && asking.calls.at(0).name == "add");
    check(last.role == "tool" && last.call_id == "first");
    return troupe::model_reply{.text = "It is " + last.text};
  }

  string name() const override { return "adder"; }
};

void use_models() {
  using namespace troupe;
  static_assert(counts_up(tool_choice::automatic, tool_choice::none,
                          tool_choice::required));
  static_assert(std::has_virtual_destructor_v<model>);
  static_assert(are_copyable<tool_call, message, model_request, model_reply,
                             llm_settings, llm>);
  static_assert(converts_from<llm, const char*, string, llm_settings,
                              std::shared_ptr<model>, std::shared_ptr<parrot>>);

  check(begins_with(field<string>(&tool_call::name),
                    field<value>(&tool_call::arguments, value::object()),
                    field<string>(&tool_call::id)));
  check(begins_with(field<string>(&message::role),
                    field<string>(&message::text),
                    field<vector<tool_call>>(&message::calls),
                    field<string>(&message::call_id)));
  check(begins_with(field<string>(&model_request::agent),
                    field<vector<message>>(&model_request::messages),
                    field<value>(&model_request::tools, value::array()),
                    field<tool_choice>(&model_request::tool_choice),
                    field<value>(&model_request::output_schema),
                    field<std::stop_token>(&model_request::stop)));
  check(begins_with(field<string>(&model_reply::text),
                    field<vector<tool_call>>(&model_reply::calls),
                    field<uint64_t>(&model_reply::input_tokens),
                    field<uint64_t>(&model_reply::output_tokens)));
  check(begins_with(field<string>(&llm_settings::model),
                    field<optional<double>>(&llm_settings::temperature),
                    field<optional<uint64_t>>(&llm_settings::max_tokens),
                    field<string>(&llm_settings::base_url),
                    field<string>(&llm_settings::api_key),
                    field<string>(&llm_settings::api),
                    field<optional<duration>>(&llm_settings::idle_timeout),
                    field<value>(&llm_settings::extra_body)));

  const std::unique_ptr<model> own = std::make_unique<parrot>();
  check(exactly<string>(std::as_const(*own).name()) == "custom");
  const auto reply = own->complete(
      {.agent = "a",
       .messages = {{.role = "user", .text = "hi", .calls = {}, .call_id = ""}},
       .tools = value::array(),
       .tool_choice = tool_choice::none,
       .output_schema = {},
       .stop = {}});
  check(reply->text == "hi");
  const vector<llm> chosen{{}, "name", string{"name"}, llm_settings{}};
}

} // namespace

#include <troupe/tools.hpp>

namespace {

troupe::tool add_tool() {
  return {{.name = "add",
           .description = "Adds.",
           .parameters = {},
           .touches_host = false,
           .timeout = 1min},
          {{"a", "The first"}, "b"},
          [](int a, optional<int> b) { return a + b.value_or(3); }};
}

void use_tools() {
  using namespace troupe;
  static_assert(
      std::is_same_v<tool::blocking,
                     std::function<expected<value>(const tool_request&)>>);
  static_assert(are_copyable<tool_spec, parameter, tool_request, tool, tool_ref,
                             mcp_server>);
  static_assert(converts_from<tool_ref, const char*, string, tool>);

  check(begins_with(field<string>(&tool_spec::name),
                    field<string>(&tool_spec::description),
                    field<value>(&tool_spec::parameters),
                    field<bool>(&tool_spec::touches_host),
                    field<optional<duration>>(&tool_spec::timeout)));
  check(begins_with(field<string>(&tool_request::tool),
                    field<value>(&tool_request::arguments),
                    field<std::stop_token>(&tool_request::stop)));
  check(begins_with(
      field<string>(&mcp_server::name), field<strings>(&mcp_server::command),
      field<string_map>(&mcp_server::env), field<fs::path>(&mcp_server::cwd),
      field<string>(&mcp_server::url), field<string_map>(&mcp_server::headers),
      field<string_map>(&mcp_server::tools),
      field<optional<duration>>(&mcp_server::timeout),
      field<bool>(&mcp_server::touches_host)));

  const parameter bare = "a";
  const parameter described{"b", "About b"};
  check(exactly<string>(bare.name) == "a" && bare.description.empty());
  check(exactly<string>(described.description) == "About b");
  const tool_request request{.tool = "t", .arguments = {{"a", 1}}, .stop = {}};
  check(request.arguments.at("a") == 1);
  const tool add = add_tool();
  static_assert(std::is_same_v<decltype(add.spec()), const tool_spec&>);
  check(add.spec().name == "add");
}

} // namespace

#include <troupe/sandbox.hpp>

namespace {

/// This provider notes what it is asked, and makes nothing.
struct full_provider final : troupe::sandbox_provider {
  troupe::expected<string>
  provision(const troupe::sandbox_request& request) override {
    asked = request;
    return troupe::fail("there is no room");
  }

  troupe::expected<troupe::execution>
  execute(const troupe::execute_request& request) override {
    return troupe::execution{
        .exit_status = 1, .out = request.script, .err = request.sandbox};
  }

  troupe::expected<void>
  shutdown(const troupe::shutdown_request& request) override {
    shut_down = request.sandbox;
    return {};
  }

  troupe::sandbox_request asked;
  string shut_down;
};

void use_sandbox_settings() {
  using namespace troupe;
  static_assert(counts_up(mode::sandbox, mode::local_dev, mode::off));
  static_assert(counts_up(command_policy::open, command_policy::workdir));
  static_assert(counts_up(approval::automatic, approval::prompt));
  static_assert(std::has_virtual_destructor_v<sandbox_provider>);
  static_assert(are_copyable<execution, sandbox_request, execute_request,
                             shutdown_request, packages, provider, sandbox,
                             place, code_place>);
  static_assert(converts_from<place, const char*, string, provider, sandbox,
                              std::shared_ptr<sandbox_provider>,
                              std::shared_ptr<full_provider>, code_place>);
  static_assert(converts_from<code_place, bool, const char*, string, provider,
                              sandbox, std::shared_ptr<full_provider>>);

  check(begins_with(field<int>(&execution::exit_status),
                    field<string>(&execution::out),
                    field<string>(&execution::err)));
  check(begins_with(field<string>(&sandbox_request::name),
                    field<optional<string>>(&sandbox_request::image),
                    field<optional<double>>(&sandbox_request::cpu),
                    field<optional<uint64_t>>(&sandbox_request::memory_mb),
                    field<bool>(&sandbox_request::network, true),
                    field<duration>(&sandbox_request::ttl, 0ms),
                    field<std::stop_token>(&sandbox_request::stop)));
  check(begins_with(field<string>(&execute_request::sandbox),
                    field<string>(&execute_request::script)));
  check(begins_with(field<string>(&shutdown_request::sandbox)));
  check(begins_with(field<strings>(&packages::apt),
                    field<strings>(&packages::pip),
                    field<strings>(&packages::npm)));
  check(begins_with(
      field<string>(&provider::name),
      field<std::shared_ptr<sandbox_provider>>(&provider::own, nullptr),
      field<optional<string>>(&provider::image),
      field<optional<double>>(&provider::cpu),
      field<optional<uint64_t>>(&provider::memory_mb),
      field<optional<bool>>(&provider::pull),
      field<optional<bool>>(&provider::network),
      field<string_map>(&provider::env), field<fs::path>(&provider::seed_from),
      field<string_map>(&provider::files), field<packages>(&provider::packages),
      field<strings>(&provider::setup), field<strings>(&provider::collect),
      field<fs::path>(&provider::project),
      field<optional<strings>>(&provider::tools),
      field<optional<duration>>(&provider::timeout),
      field<optional<duration>>(&provider::ttl),
      field<optional<size_t>>(&provider::concurrency),
      field<optional<command_policy>>(&provider::command_policy),
      field<optional<approval>>(&provider::approval),
      field<optional<mode>>(&provider::mode), field<string>(&provider::host),
      field<fs::path>(&provider::ssh_config), field<string>(&provider::workdir),
      field<string>(&provider::context),
      field<string>(&provider::pod_namespace),
      field<string>(&provider::runtime_class),
      field<string_map>(&provider::node_selector),
      field<string_map>(&provider::resources),
      field<optional<duration>>(&provider::deadline),
      field<optional<duration>>(&provider::schedule_timeout),
      field<string>(&provider::address),
      field<fs::path>(&provider::certificates)));

  full_provider own;
  sandbox_provider& any = own;
  check(!any.provision({.name = "box",
                        .image = "image",
                        .cpu = 1.5,
                        .memory_mb = 64,
                        .network = false,
                        .ttl = 1min,
                        .stop = {}}));
  check(any.execute({.sandbox = "box", .script = "ls"})->out == "ls");
  check(any.shutdown({.sandbox = "box"}) && own.shut_down == own.asked.name);
  const vector<place> places{{}, "local", string{"local"}, provider{}};
}

} // namespace

#include <troupe/flow.hpp>

namespace {

void use_descriptions() {
  using namespace troupe;
  using function = bool (*)(const context&);
  static_assert(std::is_same_v<routes, vector<std::pair<string, body>>>);
  static_assert(
      are_copyable<expression, agent, task, step_options, step, body, flow,
                   team, parallel_options, repeat_options, loop_options,
                   include_options, approve_options, load_options, workflow>);
  static_assert(converts_from<expression, const char*, string, function>);
  static_assert(converts_from<step, agent, task, function>);
  static_assert(converts_from<body, step, agent, task, function, vector<step>,
                              std::initializer_list<step>>);
  static_assert(converts_from<workflow, flow, team, agent>);

  check(begins_with(
      field<string>(&agent::name), field<string>(&agent::role),
      field<string>(&agent::goal), field<string>(&agent::instructions),
      field<llm>(&agent::llm), field<vector<tool_ref>>(&agent::tools),
      field<optional<strings>>(&agent::workspace_tools),
      field<tool_choice>(&agent::tool_choice),
      field<optional<size_t>>(&agent::max_iter),
      field<optional<size_t>>(&agent::max_rpm),
      field<optional<duration>>(&agent::max_execution_time),
      field<place>(&agent::compute), field<code_place>(&agent::code_sandbox),
      field<place>(&agent::run_on)));
  check(begins_with(
      field<string>(&task::name), field<optional<agent>>(&task::agent),
      field<string>(&task::action), field<string>(&task::expected_output),
      field<optional<strings>>(&task::context),
      field<value>(&task::output_json), field<vector<tool_ref>>(&task::tools)));
  check(begins_with(field<string>(&step_options::name),
                    field<string>(&step_options::output_variable),
                    field<string>(&step_options::output_file),
                    field<expression>(&step_options::condition),
                    field<string>(&step_options::guardrail),
                    field<optional<size_t>>(&step_options::max_retries),
                    field<optional<duration>>(&step_options::retry_delay),
                    field<bool>(&step_options::skip_on_failure)));
  check(begins_with(
      field<string>(&flow::name), field<optional<string>>(&flow::input),
      field<vector<step>>(&flow::steps), field<place>(&flow::run_on),
      field<value>(&flow::variables), field<llm>(&flow::llm),
      field<vector<tool>>(&flow::tools), field<vector<mcp_server>>(&flow::mcp),
      field<bool>(&flow::hierarchical), field<llm>(&flow::manager_llm),
      field<bool>(&flow::planning), field<llm>(&flow::planning_llm),
      field<bool>(&flow::reasoning), field<place>(&flow::tools_run_on)));
  check(begins_with(
      field<string>(&team::name), field<optional<string>>(&team::input),
      field<vector<agent>>(&team::agents), field<vector<step>>(&team::tasks),
      field<place>(&team::run_on), field<value>(&team::variables),
      field<llm>(&team::llm), field<vector<tool>>(&team::tools),
      field<vector<mcp_server>>(&team::mcp),
      field<place>(&team::tools_run_on)));
  check(begins_with(field<value>(&parallel_options::max_workers),
                    field<bool>(&parallel_options::finish_on_failure),
                    field<bool>(&parallel_options::private_workspaces)));
  check(begins_with(field<expression>(&repeat_options::until),
                    field<string>(&repeat_options::until_run),
                    field<optional<size_t>>(&repeat_options::max_iterations)));
  check(begins_with(field<value>(&loop_options::over),
                    field<string>(&loop_options::lines),
                    field<string>(&loop_options::glob),
                    field<string>(&loop_options::from_file),
                    field<string>(&loop_options::from_csv),
                    field<string>(&loop_options::var_name),
                    field<bool>(&loop_options::parallel),
                    field<value>(&loop_options::max_workers),
                    field<bool>(&loop_options::finish_on_failure),
                    field<expression>(&loop_options::until),
                    field<optional<size_t>>(&loop_options::max_iterations),
                    field<bool>(&loop_options::private_workspaces)));
  check(begins_with(field<optional<string>>(&include_options::input),
                    field<value>(&include_options::variables)));
  check(begins_with(field<bool>(&approve_options::automatic)));
  check(begins_with(field<place>(&load_options::run_on),
                    field<llm>(&load_options::llm),
                    field<vector<tool>>(&load_options::tools),
                    field<bool>(&load_options::skip_unsupported)));

  const agent who{.name = "who", .compute = "local"};
  const flow steps{.steps = {who}};
  const team crew{.agents = {who},
                  .tasks = {task{.agent = who, .action = "a"}}};
  const workflow checked = steps;
  const auto says_where = [](const auto& described) {
    const string where = exactly<string>(described.where_does_it_run());
    return where.find("local") != string::npos &&
           fmt::format("{}", described) == where;
  };
  check(says_where(who));
  check(says_where(steps));
  check(says_where(crew));
  check(says_where(checked));
  check(exactly<expected<void>>(checked.validate()).has_value());
  check(!workflow{flow{.steps = {who}, .run_on = "nowhere"}}.validate());

  std::ofstream{"odd.yaml"} << "{steps: [run: ls], colour: red}";
  const auto odd = exactly<expected<workflow>>(workflow::load("odd.yaml"));
  check(exactly<strings>(odd.value().warnings()).size() == 1);
  std::ofstream{"unsupported.yaml"} << "{steps: [run: ls], memory: true}";
  check(!workflow::load(fs::path{"unsupported.yaml"}));
  check(workflow::load("unsupported.yaml", {.skip_unsupported = true})
            .has_value());
}

} // namespace

#include <troupe/runtime.hpp>

namespace {

void check_output(const troupe::run_result& result, const string& wanted,
                  unsigned line = __builtin_LINE()) {
  check(result && result.output == wanted, result.output + result.error, line);
}

string shout(const string& text) {
  return text + "!";
}

void use_steps(troupe::runtime& on) {
  using namespace troupe;
  const auto gives = [&](const step& only, const string& wanted,
                         unsigned line = __builtin_LINE()) {
    const flow whole{.input = "in",
                     .steps = {only},
                     .run_on = "local",
                     .variables = {{"n", 7}},
                     .llm = std::make_shared<parrot>()};
    check_output(on.run(whole), wanted, line);
  };
  const auto say = [](const char* text) -> step {
    return [text](const context&) { return text; };
  };
  const step a = say("a");
  const step b = say("b");
  const step append = [](const context& seen) {
    return seen.previous_output() + "+";
  };

  // A function may give a value, nothing, or an `expected` of either.
  gives(
      sequence(
          {a,
           [](const context& seen) {
             static_assert(
                 std::is_same_v<decltype(seen.stop()), const std::stop_token&>);
             check(!seen.stop().stop_requested());
             check(exactly<value>(seen["n"]) == 7);
             check(seen["unknown"].is_null());
             check(exactly<string>(seen.text("n")) == "7");
             check(exactly<string>(seen.input()) == "in");
           },
           [](const context&) -> expected<void> { return {}; },
           [](const context& seen) -> expected<string> {
             return exactly<string>(seen.previous_output()) + "b";
           },
           step{[](const context&) -> expected<int> {
             return fail("no");
           }}.with({.skip_on_failure = true})}),
      "ab");
  gives(sequence(vector<step>{a, b.with({.condition = string{"{{n}} > 7"}})}),
        "a");
  gives(task{.action = "Say {{n}}"}, "Say 7");
  gives(parallel({a, b}), "a\n---\nb");
  gives(parallel({a, b}, {.max_workers = 1}), "a\n---\nb");
  gives(sequence({b, route({{"a", a}, {"b", {b, append}}})}), "b+");
  gives(route([](const context&) { return "c"; }, {{"a", a}, {"default", b}}),
        "b");
  gives(sequence({a, repeat(append)}), "a+++++");
  gives(sequence({a, repeat(append, {.max_iterations = 2})}), "a++");
  gives(when("{{n}} == 7", a), "a");
  gives(when([](const context&) { return false; }, a, b), "b");
  gives(loop(run("echo {{item}}"), {.over = {1, 2}}), "1\n2");
  gives(run("cat", "given"), "given");
  std::ofstream{"inner.yaml"} << "steps: [run: 'echo {{input}} {{n}}']";
  gives(sequence({a, include("inner.yaml")}), "a 7");
  gives(include("inner.yaml", {.input = "i", .variables = {{"n", 8}}}), "i 8");
  const flow inner{.steps = {[](const context& seen) { return seen.input(); }}};
  gives(sequence({a, include(inner)}), "a");
  gives(include(inner, {.input = "i"}), "i");
  gives(sequence({approve("Go on?", {.automatic = true}), a}), "a");

  gives(sequence({run("touch made"), call("list_files")}), "made");
  gives(call(string{"execute_command"}, {{"command", "printf hi"}}), "hi");
  gives(call(tool::command({.name = "c"}, "printf c")), "c");
  gives(call(tool::command({.name = "c", .parameters = {"word"}}, "cat",
                           "{{word}}"),
             {{"word", "w"}}),
        "w");
  const tool::blocking whole = [](const tool_request& request) {
    return value(request.tool + request.arguments.dump());
  };
  gives(call(tool::untyped({.name = "u", .parameters = {"x"}}, whole),
             {{"x", "y"}}),
        R"(u{"x":"y"})");
  gives(call(tool{{.name = "shout"}, {"text"}, shout}, {{"text", "a"}}), "a!");
  const tool typed{{.name = "typed"},
                   {"flag", "ratio", "any", "list"},
                   [](bool flag, double ratio, const value& any,
                      const vector<unsigned>& list) -> expected<value> {
                     return value{flag, ratio, any, list}.dump();
                   }};
  gives(call(typed, {{"flag", true},
                     {"ratio", 0.5},
                     {"any", {{"k", 1}}},
                     {"list", {1, 2}}}),
        R"([true,0.5,{"k":1},[1,2]])");
}

void use_run_options(troupe::runtime& on) {
  using namespace troupe;
  static_assert(are_copyable<conversation, approval_request, run_options,
                             runtime_options>);
  check(begins_with(field<string>(&approval_request::path),
                    field<string>(&approval_request::subject),
                    field<optional<string>>(&approval_request::new_content),
                    field<std::stop_token>(&approval_request::stop)));
  check(begins_with(
      field<value>(&run_options::variables),
      field<optional<conversation>>(&run_options::conversation),
      field<optional<uint64_t>>(&run_options::max_tokens_total),
      field<optional<duration>>(&run_options::timeout),
      field<std::stop_token>(&run_options::stop),
      field<std::function<bool(const approval_request&)>>(&run_options::approve,
                                                          nullptr),
      field<std::function<void(const event&)>>(&run_options::on_event, nullptr),
      field<fs::path>(&run_options::record),
      field<fs::path>(&run_options::replay),
      field<bool>(&run_options::keep_workspace),
      field<bool>(&run_options::journal), field<string>(&run_options::resume)));
  check(
      begins_with(field<size_t>(&runtime_options::max_model_calls, size_t{64}),
                  field<fs::path>(&runtime_options::state_directory),
                  field<optional<string_map>>(&runtime_options::environment)));

  const agent clerk{.name = "clerk",
                    .llm = std::make_shared<adder>(),
                    .tools = {add_tool()},
                    .tool_choice = tool_choice::required};
  check_output(exactly<run_result>(on.run(clerk, "2 + 3?")), "It is 5");

  const agent echo{.name = "echo", .llm = std::make_shared<parrot>()};
  const flow asking{.steps = {approve("Sure?"), run("touch kept"),
                              task{.agent = echo,
                                   .action = "{{input}} {{n}}",
                                   .context = strings{}}},
                    .run_on = "local"};
  const approval_request wanted{
      .path = "1:approve", .subject = "Sure?", .new_content = {}, .stop = {}};
  const conversation talk;
  vector<event> events;
  const auto result =
      on.run(asking, "in",
             {.variables = {{"n", 1}},
              .conversation = talk,
              .max_tokens_total = 100'000,
              .timeout = 10min,
              .stop = {},
              .approve =
                  [&](const approval_request& asked) {
                    return asked.path == wanted.path &&
                           asked.subject == wanted.subject &&
                           !asked.new_content;
                  },
              .on_event = [&](const event& each) { events.push_back(each); },
              .record = "recording.jsonl",
              .replay = {},
              .keep_workspace = true,
              .journal = false,
              .resume = ""});
  check_output(result, "in 1");
  check(!result.id.empty() && result.unreleased.empty());
  check(result.usage.input_tokens == 3 && result.usage.output_tokens == 2);
  check(result.usage_by_agent.at("echo").model_calls == 1);
  check(fs::exists(result.workspaces.at(0) / "kept"));
  check(exactly<vector<message>>(talk.of("echo")).size() == 2);
  check(events.at(0).type == "run_started" && events.at(0).path.empty());
  check(events.back().fields.at("output") == "in 1");
  check(on.run(asking).status == status::failed);

  const auto replayed = on.run(asking, "in",
                               {.variables = {{"n", 1}},
                                .approve = [](const auto&) { return true; },
                                .replay = "recording.jsonl"});
  check_output(replayed, "in 1");
  check(replayed.usage.input_tokens == 0);

  std::stop_source stopping;
  stopping.request_stop();
  const flow endless{.steps = {run("sleep 600")}, .run_on = "local"};
  check(on.run(endless, {}, {.stop = stopping.get_token()}).status ==
        status::cancelled);
}

void use_sandboxes(troupe::runtime& on) {
  using namespace troupe;
  using done = expected<void>;
  sandbox box{on, {.name = "local", .collect = {"b"}}};
  check(exactly<done>(box.start()).has_value());
  check(exactly<done>(box.add_files({{"a", "1"}, {"b", "2"}})).has_value());
  check(exactly<done>(box.delete_files({"a"})).has_value());
  check_output(on.run(flow{.steps = {run("ls")}, .run_on = box}), "b");
  const auto ran = exactly<expected<execution>>(
                       box.execute_code("cat b; printf e >&2; exit 3", "sh"))
                       .value();
  check(ran.exit_status == 3 && ran.out == "2" && ran.err == "e");
  check(box.execute_code("print(6 * 7)").value().out == "42\n");
  check(on.execute_code({.code_sandbox = box}, "cat b", "sh").value().out ==
        "2");
  check(exactly<done>(box.flush()) && fs::exists("artifacts/b"));
  check(exactly<done>(box.stop()) && !box.add_files({{"a", "1"}}));

  const agent coder{.code_sandbox = true};
  check(exactly<expected<execution>>(on.execute_code(coder, "print(1)"))
            .value()
            .out == "1\n");

  const auto own = std::make_shared<full_provider>();
  const provider settings{.own = own, .image = "small", .network = false};
  const auto refused = on.run(flow{.steps = {run("ls")}, .run_on = settings});
  check(refused.error.find("there is no room") != string::npos, refused.error);
  check(own->asked.image == "small" && !own->asked.network);
  check(!own->shut_down.empty() && own->shut_down == own->asked.name);
  check(!on.run(flow{.steps = {run("ls")}, .run_on = own}));
  check(!own->asked.image && own->asked.network);
}

} // namespace

#include <troupe/caf.hpp>

namespace {

template <class Message>
constexpr int place_in_block =
    caf::type_id<Message>::value - TROUPE_FIRST_TYPE_ID;

static_assert(place_in_block<troupe::run_result> == 0);
static_assert(place_in_block<troupe::event> == 1);
static_assert(place_in_block<troupe::tool_request> == 2);
static_assert(
    std::is_same_v<decltype(troupe::type_ids_reserved), const caf::type_id_t>);
static_assert(troupe::type_ids_reserved == 100);
static_assert(caf::id_block::troupe::begin == TROUPE_FIRST_TYPE_ID);
static_assert(caf::id_block::troupe::end <=
              TROUPE_FIRST_TYPE_ID + troupe::type_ids_reserved);

#if CAF_MAJOR_VERSION < 1
static_assert(troupe::result_atom::get_value() == caf::atom("trpResult"));
static_assert(troupe::cancel_atom::get_value() == caf::atom("trpCancel"));
static_assert(troupe::subscribe_atom::get_value() == caf::atom("trpListen"));
#else
static_assert(place_in_block<troupe::result_atom> == 3);
static_assert(place_in_block<troupe::cancel_atom> == 4);
static_assert(place_in_block<troupe::subscribe_atom> == 5);
#endif

template <class... Parts>
auto request(caf::scoped_actor& self, const troupe::run_actor& run,
             Parts... message) {
#if CAF_MAJOR_VERSION < 1
  return self->request(run, caf::infinite, std::move(message)...);
#else
  return self->mail(std::move(message)...).request(run, caf::infinite);
#endif
}

troupe::run_result result_of(caf::scoped_actor& self,
                             const troupe::run_actor& run) {
  troupe::run_result ended;
  request(self, run, troupe::result_atom_v)
      .receive([&](const troupe::run_result& result) { ended = result; },
               [](const caf::error&) { check(false); });
  return ended;
}

/// Reads a subscriber's mailbox up to the result, and gives the last event.
string last_event_of(caf::scoped_actor& self) {
  string type;
  for (bool ended = false; !ended;)
    self->receive([&](const troupe::event& each) { type = each.type; },
                  [&](const troupe::run_result&) { ended = true; });
  return type;
}

void use_actors(caf::actor_system& system) {
  using namespace troupe;
  static_assert(std::is_constructible_v<runtime, caf::actor_system&>);
  check(begins_with(field<caf::actor>(&audience::owner, nullptr),
                    field<caf::actor>(&audience::subscriber, nullptr)));

  runtime on{system, {.max_model_calls = 2}};
  caf::scoped_actor self{system};
  const auto me = caf::actor_cast<caf::actor>(self);
  // CAF 0.17 binds a null reference if a spawned function has no argument.
  const auto server = system.spawn(
      [](const string& mark) -> caf::behavior {
        return {[mark](const tool_request& request) {
          return request.tool + mark;
        }};
      },
      string{"!"});
  const flow served{
      .steps = {call(exactly<tool>(actor_tool({.name = "ask"}, server)))}};
  check_output(result_of(self, exactly<run_actor>(on.start(served))), "ask!");
  check_output(runtime{system}.run(served), "ask!");

  const agent echo{.name = "echo", .llm = std::make_shared<parrot>()};
  check_output(result_of(self, on.start(echo, "hi")), "hi");
  check_output(result_of(self, on.start(echo, "hi", {.timeout = 10min})), "hi");
  runtime for_an_owner{system};
  const auto heard = for_an_owner.start(
      echo, "hi", {}, audience{.owner = me, .subscriber = me});
  check(last_event_of(self) == "run_finished");

  const auto endless =
      on.start(flow{.steps = {run("sleep 600")}, .run_on = "local"});
  caf::scoped_actor listener{system};
  request(self, endless, subscribe_atom_v,
          caf::actor_cast<caf::actor>(listener))
      .receive([] {}, [](const caf::error&) { check(false); });
  request(self, endless, cancel_atom_v)
      .receive([] {}, [](const caf::error&) { check(false); });
  check(last_event_of(listener) == "run_finished");
  const auto cancelled =
      on.start(flow{.steps = {run("sleep 600")}, .run_on = "local"});
  request(self, cancelled, cancel_atom_v)
      .receive([] {}, [](const caf::error&) { check(false); });
  check(result_of(self, cancelled).status == status::cancelled);
  caf::anon_send_exit(server, caf::exit_reason::user_shutdown);
}

} // namespace

int main() {
  string scratch = fs::temp_directory_path() / "troupe-names-XXXXXX";
  if (::mkdtemp(scratch.data()) == nullptr)
    return 2;
  fs::current_path(scratch);
  caf::actor_system_config config;
  troupe::register_types(config);

  use_values();
  use_models();
  use_tools();
  use_sandbox_settings();
  use_descriptions();
  {
    static_assert(!std::is_copy_constructible_v<troupe::runtime>);
    check_output(troupe::runtime{}.run(troupe::flow{
                     .steps = {[](const troupe::context&) { return 1; }}}),
                 "1");
    troupe::runtime on{{.max_model_calls = 4,
                        .state_directory = scratch + "/state",
                        .environment = string_map{{"PATH", "/usr/bin:/bin"}}}};
    use_steps(on);
    use_run_options(on);
    use_sandboxes(on);
  }
  {
    caf::actor_system system{config};
    use_actors(system);
  }
  fs::remove_all(scratch);
  return failures == 0 ? 0 : 1;
}
