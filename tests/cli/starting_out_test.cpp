#include <regex>

#include <boost/test/data/test_case.hpp>

#include "messages/text/text.hpp"
#include "tests/cli/tmux.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

words first_groups(const std::string& text, const std::string& pattern) {
  const std::regex wanted{pattern};
  return {std::sregex_token_iterator{text.begin(), text.end(), wanted, 1}, {}};
}

struct onboarding_fixture : cli_fixture {
  words commands() {
    return first_groups(troupe({"--help"}).out, "\n  ([a-z]+)  +[A-Z]");
  }

  process_result shell(const std::string& line) {
    start_program(
        {"sh", "-c", "troupe() { \"$0\" \"$@\"; }; " + line, TROUPE_PROGRAM});
    return wait();
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(starting_out, onboarding_fixture)

BOOST_AUTO_TEST_CASE(the_starter_runs_with_no_key_and_with_a_real_model) {
  BOOST_TEST(troupe({"init"}).status == 0);
  BOOST_TEST(troupe({"validate", "troupe.yaml"}).err == "");
  const auto key = variables.extract("OPENAI_API_KEY");
  const auto ended = troupe({"troupe.yaml"});
  BOOST_TEST(has(ended.out, "would write about teardown.\n"), ended.err);
  BOOST_TEST(model.requests().empty());
  variables[key.key()] = key.mapped();
  model.answer_in_order(
      {calls("write_file", {{"path", "a.txt"}, {"content", "a"}}),
       says("done")});
  BOOST_TEST(troupe({"troupe.yaml", "--model", "gpt-4o-mini"}).out == "done\n");
}

BOOST_AUTO_TEST_CASE(the_starter_is_confined_exactly_where_sandlock_works) {
  folder.write("probe.yaml", "{run_on: sandlock, steps: [run: 'true']}");
  // sandlock refuses the last two settings on every kernel.
  for (const auto& [abi, namespaces] :
       {std::pair{"1000", "on"}, {"4", "on"}, {"4", "off"}, {"1", "on"}}) {
    BOOST_TEST_INFO_SCOPE("ABI " << abi << ", namespaces " << namespaces);
    variables["TROUPE_LANDLOCK_ABI"] = abi;
    variables["TROUPE_NAMESPACES"] = namespaces;
    BOOST_TEST(shell("rm -f troupe.yaml troupe.script; troupe init").status ==
               0);
    const bool confined = has(folder.read("troupe.yaml"), "run_on: sandlock");
    BOOST_TEST(confined == (troupe({"probe.yaml"}).status == 0));
    const auto ended = troupe({"troupe.yaml"});
    BOOST_TEST(ended.status == 0, ended.err);
  }
}

BOOST_AUTO_TEST_CASE(init_replaces_nothing_and_leaves_no_half_of_a_starter) {
  folder.write("troupe.script", "mine");
  BOOST_TEST(troupe({"init"}).status == 2);
  BOOST_TEST(folder.read("troupe.script") == "mine");
  BOOST_TEST(!folder.holds("troupe.yaml"));
}

PROVIDER_TEST_CASE(every_command_has_examples_and_they_run, onboarding_fixture,
                   only("docker")) {
  folder.write(".config/troupe/config.yaml",
               "sandbox: {image: 'troupe-test:1'}");
  model.answer_with([](const value& body) {
    if (body.is_null()) // The doctor asks for a list of models.
      return http_reply{.body = R"({"data":[]})"};
    return text_field(field(body, "messages").back(), "role") == "tool"
               ? says("done")
               : calls("write_file", {{"path", "a.txt"}, {"content", "a\n"}});
  });
  BOOST_TEST(commands().size() == 20U);
  for (const auto& command : commands()) {
    const auto examples =
        first_groups(troupe({"help", command}).out, "\n  (troupe .*)");
    BOOST_TEST(!examples.empty(), command);
    // The examples of `serve` never end. serve_test.cpp runs that command.
    for (const auto& example : command == "serve" ? words{} : examples) {
      const auto ended = shell(example);
      BOOST_TEST(ended.status == 0, example << ": " << ended.err);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_slip_gets_a_suggestion) {
  BOOST_TEST(troupe({"reusme", "last"}).err ==
             "troupe: error: 'reusme' is neither a command nor a file\n"
             "hint: did you mean 'troupe resume'?\n");
  const auto ended = troupe({"f.yaml", "--runon=docker"});
  BOOST_TEST(ended.status == 2);
  BOOST_TEST(ended.err == "troupe: error: run has no option --runon\n"
                          "hint: did you mean --run-on?\n");
  folder.write("reusme", "steps: [run: echo a file]");
  BOOST_TEST(troupe({"reusme"}).out == "a file\n");
}

BOOST_AUTO_TEST_CASE(the_manual_page_is_valid_and_has_every_command) {
  folder.write("troupe.1", troupe({"manual"}).out);
  const auto checked = shell("mandoc -T lint -W warning troupe.1");
  BOOST_TEST(checked.status == 0, checked.out << checked.err);
  const auto page = shell("mandoc -T ascii troupe.1 | sed 's/.\b//g'").out;
  for (const auto& command : commands())
    BOOST_TEST(has(page, "$ troupe " + command));
  BOOST_TEST(has(page, "troupe run FILE [INPUT]"));
  BOOST_TEST(has(page, "--max-model-calls N"));
}

BOOST_DATA_TEST_CASE_F(
    onboarding_fixture,
    a_shell_completes_commands_options_providers_runs_and_files,
    (words{"bash", "zsh", "fish"}), name) {
  const std::map<std::string, std::pair<std::string, std::string>>
      start_and_load{
          {"bash", {"bash --norc", "source <(troupe completion bash)"}},
          {"zsh",
           {"zsh -f", "autoload compinit; compinit -Du; source <(troupe "
                      "completion zsh)"}},
          {"fish",
           {"fish --no-config -C 'function fish_prompt; echo \">> \"; end; set "
            "fish_autosuggestion_enabled 0'",
            "troupe completion fish | source"}}};
  folder.write("nightly.yaml", "");
  tmux window{*this, 100, 24, start_and_load.at(name).first};
  window.enter(start_and_load.at(name).second + "; expr 1000 + 234");
  BOOST_TEST(window.shows("1234"));
  for (const auto& [typed, whole] :
       {std::pair{"troupe vali", "troupe validate"},
        {"nigh", "validate nightly.yaml"},
        {"--run", "yaml --run-on"},
        {"sandl", "--run-on sandlock"},
        {"&& troupe diff l", "diff last"}}) {
    window.type(typed);
    window.press("Tab");
    BOOST_TEST_REQUIRE(window.shows(whole));
  }
}

BOOST_AUTO_TEST_CASE(
    the_summary_says_where_the_files_are_and_what_to_type_next) {
  const auto ended =
      run(flow("run: echo a > a.txt, run: exit 1", "collect: [a.txt]"));
  const auto id = last_run().filename().string();
  BOOST_TEST(has(ended.err,
                 "troupe: error: step 2:run failed: exit 1\nfailed    after "));
  BOOST_TEST(ended.err.ends_with(
                 "workspace " + (last_run() / "workspace").string() +
                 "\nartifacts " + (folder.root / "artifacts").string() +
                 "\nnext      troupe resume " + id +
                 "\n          troupe diff " + id +
                 "\n          troupe report " + id + "\n"),
             ended.err);
}

BOOST_AUTO_TEST_SUITE_END()
