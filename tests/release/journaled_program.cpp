// This program was written against the headers of release 0.1.0, and is never
// edited. Linked to that release, it made the runs in tests/stored/v1/library.
// Linked to a later one, it must resume them.
//
// A journal holds a digest of its workflow, and a run resumes only if the
// digest is the same. So these workflows set every field that a program can
// set, mostly in steps that are never reached.
//
// usage: journaled_program STATE_DIRECTORY flow|team|agent|file [RUN_TO_RESUME]

#include <fstream>
#include <iostream>

#include <troupe/troupe.hpp>

#ifdef CAF_VERSION
#error "only <troupe/caf.hpp> may include CAF"
#endif

namespace {

using namespace std::chrono_literals;
using namespace troupe;
using strings = std::vector<std::string>;

/// The first run fails part of the way through, and the resumed one does not.
bool is_resumed = false;

/// Each result says which of the two runs made it.
std::string made_now(const std::string& what) {
  return what + (is_resumed ? ":new" : ":old");
}

/// This model calls `stamp`, and then says what the tool gave. In the first run
/// it fails at that second turn if its agent is `late`.
struct stamping_model final : model {
  expected<model_reply> complete(const model_request& request) override {
    const auto& last = request.messages.back();
    if (last.role != "tool" && !request.tools.empty())
      return model_reply{.calls = {{.name = "stamp",
                                    .arguments = {{"what", made_now("call")}}}},
                         .input_tokens = 10};
    if (request.agent == "late" && !is_resumed)
      return fail("not yet");
    return model_reply{.text =
                           made_now(last.role == "tool" ? last.text : "yes"),
                       .input_tokens = 10};
  }
};

struct unused_provider final : sandbox_provider {
  expected<std::string> provision(const sandbox_request&) override {
    return fail("it is never reached");
  }
  expected<execution> execute(const execute_request&) override {
    return fail("it is never reached");
  }
  expected<void> shutdown(const shutdown_request&) override { return {}; }
};

const auto own_model = std::make_shared<stamping_model>();
const tool stamp{{.name = "stamp", .description = "Stamps."},
                 {{"what", "What to stamp"}, "times"},
                 [](const std::string& what, std::optional<int>) {
                   return what + " " + made_now("tool");
                 }};
const agent early{.name = "early", .llm = own_model, .tools = {stamp}};
const agent late{.name = "late", .llm = own_model, .tools = {stamp}};

const llm_settings every_model_setting{.model = "openai/unused",
                                       .temperature = 0.5,
                                       .max_tokens = 100,
                                       .base_url = "http://127.0.0.1:1/v1",
                                       .api_key = "unused",
                                       .api = "responses",
                                       .idle_timeout = 1500ms,
                                       .extra_body = {{"seed", 1}}};

std::vector<mcp_server> servers() {
  return {{.name = "piped",
           .command = {"false", "--unused"},
           .env = {{"A", "b"}},
           .cwd = "project",
           .tools = {{"ours", "theirs"}},
           .timeout = 5s,
           .touches_host = true},
          {.name = "served",
           .url = "http://127.0.0.1:1/mcp",
           .headers = {{"X-A", "b"}}}};
}

std::vector<place> places() {
  return {provider{.name = "docker",
                   .own = nullptr,
                   .image = "unused",
                   .cpu = 1.5,
                   .memory_mb = 64,
                   .pull = false,
                   .network = true,
                   .env = {{"A", "b"}},
                   .seed_from = "project",
                   .files = {{"a", "b"}},
                   .packages = {.apt = {"a"}, .pip = {"b"}, .npm = {"c"}},
                   .setup = {"true"},
                   .collect = {"*.txt"},
                   .project = "project",
                   .tools = strings{"read_file"},
                   .timeout = 2500ms,
                   .ttl = 1h,
                   .concurrency = 2,
                   .command_policy = command_policy::workdir,
                   .approval = approval::prompt,
                   .mode = mode::local_dev},
          provider{.name = "ssh",
                   .command_policy = command_policy::open,
                   .approval = approval::automatic,
                   .mode = mode::sandbox,
                   .host = "127.0.0.1",
                   .ssh_config = "items.txt",
                   .workdir = "/unused"},
          provider{.name = "kubernetes",
                   .mode = mode::off,
                   .context = "unused",
                   .pod_namespace = "jobs",
                   .runtime_class = "gvisor",
                   .node_selector = {{"a", "b"}},
                   .resources = {{"example.com/gpu", "1"}},
                   .deadline = 2h,
                   .schedule_timeout = 1min},
          provider{.name = "remote",
                   .address = "127.0.0.1:1",
                   .certificates = "project"},
          std::make_shared<unused_provider>(),
          "none"};
}

step every_setting() {
  const auto function = [](const context&) { return true; };
  const step plain = run("true");
  const tool script = tool::command({.name = "script",
                                     .description = "Runs.",
                                     .parameters = {{"word", "A word"}},
                                     .touches_host = true,
                                     .timeout = 3s},
                                    "cat", "{{word}}");
  const agent full{.name = "full",
                   .role = "Role",
                   .goal = "Goal",
                   .instructions = "Instructions",
                   .llm = every_model_setting,
                   .tools = {script, "ours"},
                   .workspace_tools = strings{"read_file"},
                   .tool_choice = tool_choice::required,
                   .max_iter = 3,
                   .max_rpm = 4,
                   .max_execution_time = 5s,
                   .compute = {},
                   .code_sandbox = true,
                   .run_on = provider{.name = "docker", .image = "unused"}};
  std::vector<step> steps{
      plain.with({.name = "first",
                  .output_variable = "kept",
                  .output_file = "unused.txt",
                  .condition = "{{n}} > 1",
                  .guardrail = "It must be short.",
                  .max_retries = 2,
                  .retry_delay = 250ms,
                  .skip_on_failure = true}),
      task{.name = "asked",
           .agent = full,
           .action = "Act",
           .expected_output = "Text",
           .context = strings{"first"},
           .output_json = {{"type", "object"}},
           .tools = {stamp}},
      task{.action = "Act with every bound tool"},
      agent{.role = "Nameless", .tool_choice = tool_choice::none},
      run("cat", "input").with({.condition = function}),
      call("list_files"),
      call(tool::untyped({.name = "untyped", .parameters = {"x"}},
                         [](const tool_request&) { return value{}; }),
           {{"x", "y"}}),
      parallel({plain}, {.max_workers = 2,
                         .finish_on_failure = true,
                         .private_workspaces = true}),
      route({{"a", plain}, {"default", {plain, plain}}}),
      route(function, {{"true", plain}}),
      repeat(plain, {.until = "done", .until_run = "", .max_iterations = 2}),
      repeat(plain, {.until = function}),
      repeat(plain, {.until_run = "true"}),
      when(function, plain, plain),
      loop(plain, {.over = {1, "two"},
                   .var_name = "each",
                   .parallel = true,
                   .max_workers = "{{n}}",
                   .finish_on_failure = true,
                   .private_workspaces = true}),
      loop(plain, {.lines = "kept", .until = "done", .max_iterations = 2}),
      loop(plain, {.glob = "*"}),
      loop(plain, {.from_file = "items.txt"}),
      loop(plain, {.from_csv = "items.txt"}),
      include("inner.yaml", {.input = "in", .variables = {{"n", 3}}}),
      include(flow{.steps = {plain},
                   .hierarchical = true,
                   .manager_llm = own_model,
                   .planning = true,
                   .planning_llm = "ollama/unused",
                   .reasoning = true,
                   .tools_run_on = {}}),
      approve("Go on?", {.automatic = true})};
  for (const auto& where : places())
    steps.emplace_back(
        agent{.name = fmt::format("placed{}", steps.size()), .compute = where});
  return sequence(steps);
}

workflow as_a_flow() {
  const step function = [](const context&) { return made_now("function"); };
  return flow{
      .name = "stored",
      .input = "unused",
      .steps = {when("{{n}} == 0", every_setting()),
                function.with({.name = "f"}),
                route([](const context&) { return is_resumed ? "new" : "old"; },
                      {{"old", run("echo route:old | tee -a log")},
                       {"new", run("echo route:new | tee -a log")}}),
                step{early}.with({.name = "e"}), step{late}.with({.name = "l"}),
                run("echo {{input}} {{n}} {{f_output}} $(cat log) "
                    "{{e_output}} / {{l_output}}")},
      .run_on = "local",
      .variables = {{"n", 1}},
      .llm = own_model,
      .tools = {stamp},
      .mcp = servers()};
}

workflow as_a_team() {
  return team{.name = "crew",
              .input = "unused",
              .agents = {early, late},
              .tasks = {task{.name = "e", .agent = early, .action = "Stamp"},
                        task{.name = "l", .agent = late, .action = "Stamp"},
                        run("echo {{e_output}} / {{l_output}}")},
              .run_on = {},
              .variables = {{"n", 1}},
              .llm = own_model,
              .tools = {stamp},
              .mcp = servers(),
              .tools_run_on = "local"};
}

workflow as_a_file() {
  std::ofstream{"file.yaml"} << R"(
sandbox: {timeout: 5}
agents: {early: {tools: [stamp]}, late: {tools: [stamp]}}
steps: [early, late, run: "echo {{early_output}} / {{late_output}}"]
)";
  return workflow::load("file.yaml",
                        {.run_on = provider{.name = "local", .timeout = 1min},
                         .llm = own_model,
                         .tools = {stamp},
                         .skip_unsupported = true})
      .value();
}

} // namespace

int main(int count, char** words) {
  const strings given(words + 1, words + count);
  const auto& form = given.at(1);
  is_resumed = given.size() > 2;
  std::filesystem::create_directory("project");
  std::ofstream{"items.txt"} << "a\n";
  std::ofstream{"inner.yaml"} << "steps: [run: ls]";
  const workflow work = form == "flow"   ? as_a_flow()
                        : form == "team" ? as_a_team()
                        : form == "file" ? as_a_file()
                                         : workflow{late};
  runtime on{{.state_directory = given.at(0)}};
  const auto result = is_resumed
                          ? on.run(work, {}, {.resume = given.at(2)})
                          : on.run(work, "input:old",
                                   {.variables = {{"n", 2}}, .journal = true});
  std::cout << value{{"run", result.id},
                     {"output", result.output},
                     {"error", result.error},
                     {"input_tokens", result.usage.input_tokens}}
            << '\n';
  return result ? 0 : 1;
}
