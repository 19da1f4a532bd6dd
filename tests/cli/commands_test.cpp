#include <fmt/format.h>

#include "tests/cli/cli_fixture.hpp"
#include "tests/cli/pseudo_terminal.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(commands)

namespace {

/// Plays a model whose command prints "begun" and then runs into its timeout.
/// On a busy machine the timeout may come before "begun", which would show
/// nothing, so the call is then made again with twice the time.
class timeout_caller {
public:
  explicit timeout_caller(std::string command) : command_(std::move(command)) {}

  /// Gives the next call, or nothing once `last_result` is the one to check.
  std::optional<http_reply> next_call(const std::string& last_result) {
    if (seconds_ > 0 && (has(last_result, "begun") || seconds_ == 16))
      return std::nullopt;
    seconds_ = std::max(1, 2 * seconds_);
    return calls("execute_command",
                 {{"timeout", seconds_.load()}, {"command", command_}});
  }

  std::string expected_result() const {
    return fmt::format("Error (timed out after {} s)\nbegun\n",
                       seconds_.load());
  }

private:
  std::string command_;
  std::atomic<int> seconds_ = 0;
};

} // namespace

PROVIDER_TEST_CASE(every_ending_gives_the_model_something_to_read, cli_fixture,
                   all_providers) {
  const auto shown =
      results_of({sh("true"), sh("echo err >&2; printf out; exit 3"),
                  sh("kill -9 $$"), sh(R"(printf 'caf\351 \377 ok')")});
  BOOST_TEST(shown == (words{"(command succeeded with no output)",
                             "Error (exit 3)\nout\nerr\n", "Error (exit 137)",
                             "caf� � ok"}),
             boost::test_tools::per_element());
}

PROVIDER_TEST_CASE(
    a_background_process_holds_nothing_up_and_lives_until_teardown, cli_fixture,
    all_providers, not_live()) {
  const endless_sleep sleeper;
  const auto shown = results_of(
      {sh("(until [ -e go ]; do sleep 0.01; done; echo late; touch alive; " +
          sleeper.command() + ") & echo up"),
       sh("touch go; until [ -e alive ]; do sleep 0.01; done; echo seen")});
  BOOST_TEST(shown == (words{"up\n", "seen\n"}));
  BOOST_TEST(eventually([&] {
    return (sleeper.running() == 1) == lacks(provider, gap::end_with_the_run);
  }));
  stop_server();
  BOOST_TEST(sleeper.running() == 0U);
}

PROVIDER_TEST_CASE(a_timeout_kills_the_whole_tree_and_nothing_else, cli_fixture,
                   command_mechanisms, not_live()) {
  const endless_sleep doomed;
  const endless_sleep spared;
  timeout_caller caller{fmt::format(
      "(setsid {0} &); env -i setsid {0} & trap '' TERM; echo begun; {0}",
      doomed.command())};
  model.answer_with([&, turn = 0](const value& body) mutable {
    if (++turn == 1)
      return calls("execute_command", {{"command", spared.command() + " &"}});
    if (const auto call = caller.next_call(last_message(body)))
      return *call;
    const bool only_the_tree = eventually(
        [&] { return doomed.running() == 0 && spared.running() == 1; });
    return says(only_the_tree ? last_message(body)
                              : "the wrong processes died");
  });
  const auto shown = output_of(flow("action: go"));
  BOOST_TEST(shown == caller.expected_result());
}

// This case looks from inside the sandbox, so it can run on a live service.
PROVIDER_TEST_CASE(the_next_command_finds_one_that_timed_out_dead, cli_fixture,
                   representatives({"e2b"})) {
  timeout_caller caller{"setsid sleep 999 & echo $! > pid; echo begun; wait"};
  model.answer_with([&](const value& body) {
    return caller.next_call(last_message(body))
        .value_or(says(last_message(body)));
  });
  const auto shown = output_of(
      flow("action: go, run: 'while grep -qs sleep /proc/$(cat pid)/cmdline; "
           "do sleep 0.01; done; printf %s {{previous_output}}; wc -l < pid'"));
  BOOST_TEST(shown == caller.expected_result() + "1");
}

PROVIDER_TEST_CASE(a_command_gets_no_input_and_no_terminal, cli_fixture,
                   command_mechanisms) {
  pseudo_terminal keyboard;
  terminal = keyboard.name;
  keyboard.type("meant for troupe\n");
  const auto shown = results_of(
      {sh("cat; echo done $PAGER $EDITOR"), sh("read x < /dev/tty")});
  BOOST_TEST(shown[0] == "done cat false\n");
  BOOST_TEST(shown[1].starts_with("Error (exit"));
}

PROVIDER_TEST_CASE(a_flood_is_cut_to_its_start_and_its_end, cli_fixture,
                   representatives({"local", "remote", "adapter", "e2b"})) {
  const auto shown =
      results_of({sh("echo first; yes é | head -c 99999999; echo last")})[0];
  BOOST_TEST(shown.starts_with("first\né\n"));
  BOOST_TEST(shown.ends_with("é\nlast\n"));
  BOOST_TEST(has(shown, "\n[... 99967244 bytes left out ...]\n"));
  BOOST_TEST(!has(shown, "�"));
}

PROVIDER_TEST_CASE(no_secret_of_the_host_reaches_a_command_or_the_events,
                   cli_fixture, all_providers) {
  variables["NAMED"] = "on purpose";
  const auto shown = results_of({sh("env; cat /proc/$PPID/environ")},
                                "env: {GIVEN: 'a ${NAMED}'}")[0];
  BOOST_TEST(has(shown, "GIVEN=a on purpose"));
  BOOST_TEST(!has(shown, "canary"));
  output_of(flow("action: go, run: env"), {"--events", "log"});
  BOOST_TEST(has(folder.read("log"), "PATH="));
  BOOST_TEST(!has(folder.read("log"), "canary"));
}

PROVIDER_TEST_CASE(a_command_may_be_longer_than_an_argument, cli_fixture,
                   command_mechanisms) {
  BOOST_TEST(results_of({sh("wc -c <<EOF\n" + times(299'999, "x") +
                            "\nEOF")})[0] == "300000\n");
}

PROVIDER_TEST_CASE(a_value_reaches_the_shell_as_data_in_every_position,
                   cli_fixture, command_mechanisms) {
  const std::string nasty =
      "a  b'; \"$(touch ran)\" `touch ran` * # \\ /workspace\nEOF";
  const words scripts{
      "printf %s {{input}}",
      "printf %s \"{{input}}\"",
      "printf %s '{{input}}'",
      "printf %s \"$(printf %s {{input}})\"",
      "printf %s \"`printf %s {{input}}`\"",
      "# it's {{input}}\nf() { printf %s {{input}}; }; f other",
      "cat <<EOF\n{{input}}\nEOF",
      std::string{
          "cat <<-'EOF' | tail -c +7\n\t$x `\\ {{input}}\n\tEOF\nprintf %.0s "
          "{{input}}"},
      "printf %s \"${{input}}\" | tail -c +2",
      "printf %s \"${unset:-{{input}}}\"",
      R"sh(printf %s "$(case x in x) printf %s '{{input}}';; esac)")sh",
      R"sh(printf %s "`printf %s \"{{input}}\"`")sh",
      R"sh(: ${u:- #} a\ #; printf %s '{{input}}')sh",
      R"sh(x={{input}}{{input}}; printf %s "${x#{{input}}}")sh",
      R"sh(: $(( $(printf %s {{input}} | wc -c) )); printf %s {{input}})sh",
  };
  auto steps = value::array();
  std::string expected;
  for (const auto& script : scripts) {
    steps.push_back({{"run", script}});
    expected += nasty + "\n---\n";
  }
  steps.push_back({{"run", "cat"}, {"stdin", "{{input}}"}});
  steps.push_back(
      {{"tool", "execute"}, {"args", {{"command", "printf %s {{input}}"}}}});
  BOOST_TEST(output_of(flow("parallel: " + to_json(steps) +
                            ", run: 'ls; printf %s {{previous_output}}'"),
                       {nasty}) == expected + nasty + "\n---\n" + nasty);
}

BOOST_FIXTURE_TEST_CASE(arithmetic_takes_only_numbers, cli_fixture) {
  const auto sum = flow("run: 'echo $(( ({{input}} + 1) << 1 )) {{input}}'");
  BOOST_TEST(output_of(sum, {"20"}) == "42 20");
  BOOST_TEST(has(run(sum, {"a[$(id)]"}).err, "must be a number"));
}

BOOST_FIXTURE_TEST_CASE(a_run_step_s_output_is_whole_or_a_failure,
                        cli_fixture) {
  BOOST_TEST(output_of(flow("run: 'yes | head -c 3000000', {run: wc -c, stdin: "
                            "'{{previous_output}}'}")) == "2999999");
  BOOST_TEST(has(run(flow("run: 'yes | head -c 70000000'")).err,
                 "over the limit of 64 MiB"));
  BOOST_TEST(has(
      run(flow("run: 'yes | head -c 200000', run: 'echo {{previous_output}}'"))
          .err,
      "stdin:"));
}

PROVIDER_TEST_CASE(commands_overlap, cli_fixture, all_providers) {
  BOOST_TEST(
      output_of(flow(
          "parallel: [run: 'touch a; until [ -e b ]; do sleep 0.01; done',"
          "run: 'touch b; until [ -e a ]; do sleep 0.01; done'], run: ls")) ==
      "a\nb");
}

BOOST_FIXTURE_TEST_CASE(commands_take_turns_when_concurrency_is_one,
                        cli_fixture) {
  output_of(flow("parallel: [" +
                     times(10, "run: mkdir busy && sleep 0.01 && rmdir busy,") +
                     "]",
                 "concurrency: 1"));
}

PROVIDER_TEST_CASE(
    the_workspace_is_one_place_in_variables_and_after_its_removal, cli_fixture,
    all_providers) {
  BOOST_TEST(
      output_of(flow("run: rm -rf /workspace; true, run: echo hi > $OUT; cat o",
                     "env: {OUT: /workspace/o}")) == "hi");
}

PROVIDER_TEST_CASE(a_command_cannot_disturb_what_runs_it, cli_fixture,
                   all_providers) {
  const auto shown =
      results_of({sh("echo x > /proc/$PPID/fd/1; kill $PPID; echo on")})[0];
  BOOST_TEST(shown.starts_with("on\n") != lacks(provider, gap::shielded_caller),
             shown);
}

PROVIDER_TEST_CASE(a_script_file_finds_the_workspace_by_its_name, cli_fixture,
                   all_providers) {
  const auto shown = results_of(
      {{"write_file", {{"path", "s"}, {"content", "test /workspace/s -ef s"}}},
       sh("sh s")})[1];
  BOOST_TEST(shown.starts_with("Error") ==
                 lacks(provider, gap::mounted_workspace),
             shown);
}

PROVIDER_TEST_CASE(a_failed_branch_kills_its_sibling_before_the_flow_goes_on,
                   cli_fixture, command_mechanisms, not_live()) {
  const endless_sleep sleeper;
  model.answer_with([&](const value&) {
    return says(eventually([&] { return sleeper.running() == 0; }) ? "dead"
                                                                   : "alive");
  });
  BOOST_TEST(
      output_of(flow("{skip_on_failure: true, parallel: [run: touch up; " +
                     sleeper.command() +
                     ", run: 'until [ -e up ]; do sleep 0.01; done; exit 1']}, "
                     "action: look")) == "dead");
}

BOOST_AUTO_TEST_SUITE_END()
