#include "tests/cli/user.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(commands)

BOOST_DATA_TEST_CASE_F(user, every_ending_gives_the_model_something_to_read,
                       places, place) {
  if (!use(place))
    return;
  const auto shown =
      results_of({sh("true"), sh("echo err >&2; printf out; exit 3"),
                  sh("kill -9 $$"), sh(R"(printf 'caf\351 \377 ok')")});
  BOOST_TEST(shown == (words{"(command succeeded with no output)",
                             "Error (exit 3)\nout\nerr\n", "Error (exit 137)",
                             "caf� � ok"}),
             boost::test_tools::per_element());
}

BOOST_DATA_TEST_CASE_F(
    user, a_background_process_holds_nothing_up_and_lives_until_teardown,
    places, place) {
  if (!use_in_sight(place))
    return;
  const endless_sleep nap;
  const auto shown = results_of(
      {sh("(until [ -e go ]; do sleep 0.01; done; echo late; touch alive; " +
          nap.command() + ") & echo up"),
       sh("touch go; until [ -e alive ]; do sleep 0.01; done; echo seen")});
  BOOST_TEST(shown == (words{"up\n", "seen\n"}));
  BOOST_TEST(eventually([&] {
    return (nap.running() == 1) == lacks(place, gap::end_with_the_run);
  }));
  stop_its_server();
  BOOST_TEST(nap.running() == 0U);
}

BOOST_DATA_TEST_CASE_F(user, a_timeout_kills_the_whole_tree_and_nothing_else,
                       places, place) {
  if (!use_in_sight(place))
    return;
  const endless_sleep doomed;
  const endless_sleep spared;
  const auto sleeper = doomed.command();
  model.answer_with([&, turn = 0](const value& body) mutable {
    if (++turn == 1)
      return calls("execute_command", {{"command", spared.command() + " &"}});
    if (turn == 2)
      return calls("execute_command",
                   {{"timeout", 1},
                    {"command", "echo begun; (setsid " + sleeper +
                                    " &); env -i setsid " + sleeper +
                                    " & trap '' TERM; " + sleeper}});
    const bool only_the_tree =
        eventually([&] { return doomed.running() == 0; }) &&
        spared.running() == 1;
    return says(only_the_tree ? last_message(body)
                              : "the wrong processes died");
  });
  BOOST_TEST(output_of(flow("action: go")) ==
             "Error (timed out after 1 s)\nbegun\n");
}

// As the last, but seen from inside, so that it can run on a live service.
BOOST_DATA_TEST_CASE_F(user, the_next_command_finds_one_that_timed_out_dead,
                       hosted_places, place) {
  if (!use(place))
    return;
  const auto shown = results_of(
      {{"execute_command",
        {{"timeout", 1},
         {"command", "setsid sleep 999 & echo $! > pid; echo begun; wait"}}},
       sh("while grep -qs sleep /proc/$(cat pid)/cmdline; do sleep 0.01; done; "
          "wc -l < pid")});
  BOOST_TEST(shown == (words{"Error (timed out after 1 s)\nbegun\n", "1\n"}),
             boost::test_tools::per_element());
}

BOOST_DATA_TEST_CASE_F(user, a_command_gets_no_input_and_no_terminal, places,
                       place) {
  if (!use(place))
    return;
  pseudo_terminal keyboard;
  terminal = keyboard.name;
  keyboard.type("meant for troupe\n");
  const auto shown = results_of(
      {sh("cat; echo done $PAGER $EDITOR"), sh("read x < /dev/tty")});
  BOOST_TEST(shown[0] == "done cat false\n");
  BOOST_TEST(shown[1].starts_with("Error (exit"));
}

BOOST_DATA_TEST_CASE_F(user, a_flood_is_cut_to_its_start_and_its_end, places,
                       place) {
  if (!use(place))
    return;
  const auto shown =
      results_of({sh("echo first; yes é | head -c 99999999; echo last")})[0];
  BOOST_TEST(shown.starts_with("first\né\n"));
  BOOST_TEST(shown.ends_with("é\nlast\n"));
  BOOST_TEST(has(shown, "\n[... 99967244 bytes left out ...]\n"));
  BOOST_TEST(!has(shown, "�"));
}

BOOST_DATA_TEST_CASE_F(user,
                       no_secret_of_the_host_reaches_a_command_or_the_events,
                       places, place) {
  if (!use(place))
    return;
  variables["NAMED"] = "on purpose";
  const auto shown = results_of({sh("env; cat /proc/$PPID/environ")},
                                "env: {GIVEN: 'a ${NAMED}'}")[0];
  BOOST_TEST(has(shown, "GIVEN=a on purpose"));
  BOOST_TEST(!has(shown, "canary"));
  output_of(flow("action: go, run: env"), {"--events", "log"});
  BOOST_TEST(has(folder.read("log"), "PATH="));
  BOOST_TEST(!has(folder.read("log"), "canary"));
}

BOOST_DATA_TEST_CASE_F(user, a_command_may_be_longer_than_an_argument, places,
                       place) {
  if (!use(place))
    return;
  BOOST_TEST(results_of({sh("wc -c <<EOF\n" + times(299'999, "x") +
                            "\nEOF")})[0] == "300000\n");
}

BOOST_DATA_TEST_CASE_F(user,
                       a_value_reaches_the_shell_as_data_in_every_position,
                       places, place) {
  if (!use(place))
    return;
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

BOOST_FIXTURE_TEST_CASE(arithmetic_takes_only_numbers, user) {
  const auto sum = flow("run: 'echo $(( ({{input}} + 1) << 1 )) {{input}}'");
  BOOST_TEST(output_of(sum, {"20"}) == "42 20");
  BOOST_TEST(has(run(sum, {"a[$(id)]"}).err, "must be a number"));
}

BOOST_FIXTURE_TEST_CASE(a_run_step_s_output_is_whole_or_a_failure, user) {
  BOOST_TEST(output_of(flow("run: 'yes | head -c 3000000', {run: wc -c, stdin: "
                            "'{{previous_output}}'}")) == "2999999");
  BOOST_TEST(has(run(flow("run: 'yes | head -c 70000000'")).err,
                 "over the limit of 64 MiB"));
  BOOST_TEST(has(
      run(flow("run: 'yes | head -c 200000', run: 'echo {{previous_output}}'"))
          .err,
      "stdin:"));
}

BOOST_DATA_TEST_CASE_F(user, commands_overlap_unless_concurrency_is_one, places,
                       place) {
  if (!use(place))
    return;
  BOOST_TEST(
      output_of(flow(
          "parallel: [run: 'touch a; until [ -e b ]; do sleep 0.01; done',"
          "run: 'touch b; until [ -e a ]; do sleep 0.01; done'], run: ls")) ==
      "a\nb");
  output_of(flow("parallel: [" +
                     times(10, "run: mkdir busy && sleep 0.01 && rmdir busy,") +
                     "]",
                 "concurrency: 1"));
}

BOOST_DATA_TEST_CASE_F(
    user, the_workspace_is_one_place_in_variables_and_after_its_removal, places,
    place) {
  if (!use(place))
    return;
  BOOST_TEST(
      output_of(flow("run: rm -rf /workspace; true, run: echo hi > $OUT; cat o",
                     "env: {OUT: /workspace/o}")) == "hi");
}

BOOST_DATA_TEST_CASE_F(user, a_command_cannot_disturb_what_runs_it, places,
                       place) {
  if (!use(place))
    return;
  const auto shown =
      results_of({sh("echo x > /proc/$PPID/fd/1; kill $PPID; echo on")})[0];
  BOOST_TEST(shown.starts_with("on\n") != lacks(place, gap::shielded_caller),
             shown);
}

BOOST_DATA_TEST_CASE_F(user, a_script_file_finds_the_workspace_by_its_name,
                       places, place) {
  if (!use(place))
    return;
  const auto shown = results_of(
      {{"write_file", {{"path", "s"}, {"content", "test /workspace/s -ef s"}}},
       sh("sh s")})[1];
  BOOST_TEST(shown.starts_with("Error") == lacks(place, gap::mounted_workspace),
             shown);
}

BOOST_DATA_TEST_CASE_F(
    user, a_failed_branch_kills_its_sibling_before_the_flow_goes_on, places,
    place) {
  if (!use_in_sight(place))
    return;
  const endless_sleep nap;
  model.answer_with([&](const value&) {
    return says(eventually([&] { return nap.running() == 0; }) ? "dead"
                                                               : "alive");
  });
  BOOST_TEST(
      output_of(flow("{skip_on_failure: true, parallel: [run: touch up; " +
                     nap.command() +
                     ", run: 'until [ -e up ]; do sleep 0.01; done; exit 1']}, "
                     "action: look")) == "dead");
}

BOOST_AUTO_TEST_SUITE_END()
