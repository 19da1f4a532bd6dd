#include <boost/test/unit_test.hpp>

#include "runtime/api/lowering.hpp"

namespace {

/// The lowering does not validate, so these flows may contradict themselves.
template <class Described>
std::uint64_t digest_when_lowered(const Described& described) {
  troupe::lowering low;
  low.add(described);
  return low.loading.files->digest();
}

troupe::flow flow_with_every_released_field() {
  using namespace troupe;
  const duration time{1500};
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
      .llm = llm_settings{"m", 0.5, 9, "u", "k", "chat", time, {{"a", 1}}},
      .tools = {"read_file", own},
      .workspace_tools = {{"read_file"}},
      .tool_choice = tool_choice::required,
      .max_iter = 2,
      .max_rpm = 3,
      .max_execution_time = time,
      .compute = box,
      .run_on = "podman"};
  const auto function = [](const context&) { return true; };
  const step asked =
      task{"n", who, "a", "e", {{"c"}}, {{"type", "object"}}, {own}};
  return {.input = "i",
          .steps = {asked.with({"m", "v", "f", "c", "g", 1, time, true}),
                    agent{}, task{}, function, sequence(asked),
                    parallel({asked}, {2, true, true}), parallel({}),
                    route({{"a", asked}}), route(function, {{"a", asked}}),
                    repeat(asked, {"u", "r", 2}), when(function, asked, asked),
                    loop(asked, {"o", "l", "g", "f", "c", "v", true, 2, true,
                                 function, 3, true}),
                    loop({}, {}), run("r", "i"), call(own, {{"p", 1}}),
                    include("f", {"i", {{"a", 1}}}), include(flow{}),
                    approve("d", {true}), approve("")},
          .run_on = box,
          .variables = {{"a", 1}},
          .llm = "m",
          .tools = {own},
          .mcp = {{"s",
                   {"c"},
                   {{"A", "b"}},
                   "d",
                   "u",
                   {{"h", "v"}},
                   {{"a", "b"}},
                   time,
                   true}},
          .hierarchical = true,
          .manager_llm = "m",
          .planning = true,
          .planning_llm = "p",
          .reasoning = true,
          .tools_run_on = "local"};
}

} // namespace

// A stored library run resumes only if its digest is unchanged. Release 0.1.0
// computed these numbers.
BOOST_AUTO_TEST_CASE(a_released_program_lowers_to_the_digest_that_it_had) {
  BOOST_TEST(digest_when_lowered(flow_with_every_released_field()) ==
             17039937845947591797U);
  BOOST_TEST(digest_when_lowered(troupe::flow{}) == 2425317514563401893U);
  BOOST_TEST(digest_when_lowered(troupe::team{.input = "i",
                                              .agents = {{.name = "a"}},
                                              .tasks = {troupe::run("r")},
                                              .run_on = "local",
                                              .variables = {{"a", 1}},
                                              .llm = "m"}) ==
             13353445263931887448U);
}
