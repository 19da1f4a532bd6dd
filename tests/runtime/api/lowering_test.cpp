#include <fstream>

#include "tests/runtime/api/application.hpp"

namespace {

/// Runs a workflow with a journal, and returns the journal's text.
std::string journal_of(const troupe::workflow& work) {
  const app::application host;
  auto options = host.settings();
  options.state_directory = host.folder.root;
  troupe::runtime runtime{options};
  host.output_of(runtime.run(work, {}, {.journal = true}));
  std::string text;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator{host.folder.root})
    if (file.path().stem() == "journal")
      std::getline(std::ifstream{file.path()}, text, '\0');
  return text;
}

/// This flow is only ever included, in a branch that is not taken. Its `run_on`
/// is then unused, so it may hold the settings of all providers at once.
troupe::flow flow_with_every_released_field() {
  using namespace troupe;
  const duration time{1500};
  const std::string nowhere = "http://127.0.0.1:1";
  const provider box{.name = "docker",
                     .image = "i",
                     .cpu = 0.5,
                     .memory_mb = 64,
                     .pull = false,
                     .network = false,
                     .env = {{"A", "b"}},
                     .seed_from = "s",
                     .files = {{"f", "x"}},
                     .packages = {{"a"}, {"p"}, {"n"}},
                     .setup = {"s"},
                     .collect = {"c"},
                     .project = "p",
                     .tools = {{"read_file"}},
                     .timeout = time,
                     .ttl = time,
                     .concurrency = 2,
                     .command_policy = command_policy::workdir,
                     .approval = approval::automatic,
                     .mode = mode::local_dev,
                     .host = "h",
                     .ssh_config = "c",
                     .workdir = "w",
                     .context = "x",
                     .pod_namespace = "n",
                     .runtime_class = "r",
                     .node_selector = {{"a", "b"}},
                     .resources = {{"g", "1"}},
                     .deadline = time,
                     .schedule_timeout = time,
                     .address = "a:1",
                     .certificates = "k"};
  const auto own = tool::command({.name = "t",
                                  .description = "d",
                                  .parameters = {"p"},
                                  .touches_host = true,
                                  .timeout = time},
                                 "script", "input");
  const agent who{
      .name = "n",
      .role = "r",
      .goal = "g",
      .instructions = "i",
      .llm = llm_settings{"m", 0.5, 9, nowhere, "k", "chat", time, {{"a", 1}}},
      .tools = {"read_file", own},
      .workspace_tools = {{"read_file"}},
      .tool_choice = tool_choice::required,
      .max_iter = 2,
      .max_rpm = 3,
      .max_execution_time = time,
      .compute = provider{.name = "local", .ttl = time}};
  const auto function = [](const context&) { return true; };
  const step asked =
      task{"n", who, "a", "e", {{"first"}}, {{"type", "object"}}, {own}};
  return {
      .input = "i",
      .steps = {task{.name = "first"},
                asked.with({"m", "v", "f", "c", "a rule", 1, time, true}),
                agent{},
                function,
                sequence(asked),
                parallel({asked}, {2, true, true}),
                parallel({asked}),
                route({{"a", asked}}),
                route(function, {{"a", asked}}),
                repeat(asked, {"u", "r", 2}),
                when(function, asked, asked),
                loop(asked, {.over = "o",
                             .var_name = "v",
                             .parallel = true,
                             .max_workers = 2,
                             .finish_on_failure = true,
                             .private_workspaces = true}),
                loop(asked, {.lines = "l",
                             .var_name = "v",
                             .max_workers = 2,
                             .finish_on_failure = true,
                             .until = function,
                             .max_iterations = 3,
                             .private_workspaces = true}),
                loop(asked, {.glob = "g", .var_name = "v"}),
                loop(asked, {.from_file = "f", .var_name = "v"}),
                loop(asked, {.from_csv = "c", .var_name = "v"}),
                run("r", "i"),
                call(own, {{"p", 1}}),
                approve("d", {true}),
                approve("")},
      .run_on = box,
      .variables = {{"a", 1}},
      .llm = "m",
      .tools = {own},
      .mcp =
          {{"s", {"c"}, {{"A", "b"}}, "d", "", {}, {{"a", "b"}}, time, true},
           {"u", {}, {}, "", nowhere, {{"h", "v"}}, {{"c", "d"}}, time, true}},
      .hierarchical = true,
      .manager_llm = "m",
      .planning = true,
      .planning_llm = "p",
      .reasoning = true,
      .tools_run_on = "local"};
}

} // namespace

// A stored library run resumes only if the digest in its journal is unchanged.
// Release 0.1.0 wrote these digests.
BOOST_AUTO_TEST_CASE(a_released_program_lowers_to_the_digest_that_it_had) {
  using namespace troupe;
  const auto never = when(
      "false", include(flow_with_every_released_field(), {"i", {{"a", 1}}}));
  const auto of_a_flow = journal_of(
      flow{.steps = {never},
           .run_on = provider{.name = "local", .mode = mode::local_dev}});
  BOOST_TEST(app::has(of_a_flow, "4274f2082335f98c"));
  const auto of_a_team = journal_of(team{.input = "i",
                                         .agents = {{.name = "a"}},
                                         .tasks = {run("true")},
                                         .run_on = "local",
                                         .variables = {{"a", 1}},
                                         .llm = "m"});
  BOOST_TEST(app::has(of_a_team, "7ddd5581e43a13da"));
}
