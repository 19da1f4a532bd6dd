#include "tests/actors/agent_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(an_agent_at_work, agent_fixture)

namespace {

constexpr const char* one_sandboxed_step =
    "{run_on: local, steps: [action: go]}";

/// Lists the images of a request, each as its message's index and its base64.
std::string images_sent(const model_request& request) {
  std::string all;
  for (std::size_t at = 0; at < request.messages.size(); ++at)
    for (const auto& part : request.messages[at].content.parts())
      if (is_image(part))
        all += std::to_string(at) + ":" + std::string{base64_in(part)} + " ";
  return all;
}

} // namespace

BOOST_AUTO_TEST_CASE(is_told_its_shell_its_time_limit_and_its_network) {
  output_of(one_sandboxed_step);
  BOOST_TEST(has(model->system(0), "/bin/sh"));
  BOOST_TEST(has(model->system(0), "can use the network"));
  output_of("{run_on: docker, sandbox: {shell: /bin/zsh, timeout: 2.5, "
            "network: false}, steps: [action: go]}");
  BOOST_TEST(has(model->system(1), "/bin/zsh, and have a time limit of 2.5 s"));
  BOOST_TEST(has(model->system(1), "There is no network"));
}

BOOST_AUTO_TEST_CASE(hears_of_no_shell_if_it_cannot_run_commands) {
  output_of(R"({run_on: local, input: go, steps: [a],
    agents: {a: {workspace_tools: [write_file]}}})");
  BOOST_TEST(has(model->system(0), "in the folder /workspace"));
  BOOST_TEST(!has(model->system(0), "Commands"));
}

BOOST_AUTO_TEST_CASE(is_given_the_projects_instructions_or_the_user_hears) {
  const auto* yaml =
      "{run_on: local, sandbox: {instructions: hang.md}, steps: [action: go]}";
  const auto run_with = [&](sandbox_reply file) {
    start(yaml);
    auto& made = *provider->made.back();
    made.answer(made.open.begin()->first, std::move(file));
    settle();
  };
  run_with(file_text{"Use {{tabs}}.\n"});
  BOOST_TEST(model->system(0).ends_with("from hang.md:\nUse {{tabs}}."));
  run_with(fail("no such file"));
  BOOST_TEST(result.value().output == "go");
  BOOST_TEST(has(warnings().at(0), "sandbox.instructions is left out"));
}

BOOST_AUTO_TEST_CASE(is_warned_of_max_iter_and_answers_in_its_last_round) {
  model->answer = [](const model_request& request) {
    return request.choice == tool_choice::none
               ? says("so far")
               : uses("execute_command", {{"command", "again"}});
  };
  BOOST_TEST(output_of("{run_on: local, input: go, agents: {a: {max_iter: 5}}, "
                       "steps: [a]}") == "so far");
  BOOST_TEST(model->prompt(1) == "again");
  BOOST_TEST(has(model->prompt(2), "3 rounds left"));
  BOOST_TEST(has(model->prompt(4), "your last round"));
  BOOST_TEST(has(warnings().at(0), "reached its limit of 5 model rounds"));
}

BOOST_AUTO_TEST_CASE(hears_of_the_rarer_tools_only_when_they_matter) {
  model->replies = {uses("read_file", {{"path", "a.png"}}),
                    uses("start_process", {{"command", "x"}, {"name", "n"}})};
  start(one_sandboxed_step);
  BOOST_TEST(has(tools_listed(0), " grep "));
  BOOST_TEST(!has(tools_listed(0), " view_image "));
  BOOST_TEST(has(tools_listed(1), " view_image "));
  BOOST_TEST(!has(tools_listed(1), " process "));
  BOOST_TEST(has(tools_listed(2), " process "));
}

BOOST_AUTO_TEST_CASE(gains_no_tool_if_its_tools_are_listed) {
  output_of(R"({run_on: local, input: go, steps: [a, b], agents: {
    a: {workspace_tools: [read_file, process]}, b: {tools: [read_file, glob]}}})");
  BOOST_TEST(tools_listed(0) == " read_file process ");
  BOOST_TEST(has(tools_listed(1), " glob "));
  BOOST_TEST(!has(tools_listed(1), " grep "));
}

BOOST_AUTO_TEST_CASE(gains_no_tool_if_it_lists_only_bound_tools) {
  output_of(R"({run_on: local, input: go, tools: {mine: echo},
    agents: {a: {tools: [mine]}}, steps: [a, action: go]})");
  BOOST_TEST(has(tools_listed(0), " read_file "));
  BOOST_TEST(!has(tools_listed(0), " grep "));
  BOOST_TEST(!has(tools_listed(0), " start_process "));
  BOOST_TEST(has(tools_listed(1), " grep "));
}

BOOST_AUTO_TEST_CASE(keeps_its_own_tool_that_has_a_new_workspace_tools_name) {
  server->offered = std::make_shared<const std::vector<tool_spec>>(
      std::vector<tool_spec>{{"glob"}});
  model->replies = {calls({{"1", "grep", "{}"}, {"2", "glob", "{}"}})};
  output_of("{run_on: local, tools: {grep: mine}, mcp: {m: {command: [x]}}, "
            "steps: [action: go, tool: grep]}");
  BOOST_TEST(commands() == (texts{"mine", "mine"}));
  BOOST_TEST(server->called == texts{"glob"});
}

BOOST_AUTO_TEST_CASE(follows_a_server_whose_tools_change) {
  model->answer = [&](const model_request& request) {
    if (request.messages.size() > 2)
      return says("done");
    server->offered = std::make_shared<const std::vector<tool_spec>>(
        std::vector<tool_spec>{{"draw"}});
    ++server->version;
    return uses("web_find", value::object());
  };
  output_of("{mcp: {m: {command: [x]}}, steps: [action: go]}");
  BOOST_TEST(server->called == texts{"web.find"});
  BOOST_TEST(tools_listed(1) == " draw ");
}

BOOST_AUTO_TEST_CASE(is_told_after_a_resume_that_its_processes_are_gone) {
  model->replies = {uses("start_process", {{"command", "x"}, {"name", "n"}}),
                    uses("read_file", {{"path", "f"}}), breaks(fault::refused)};
  error_of(one_sandboxed_step);
  stop_after();
  output_of(one_sandboxed_step);
  BOOST_TEST(has(model->prompt(0), "f\n\n[The run was stopped and resumed"));
}

BOOST_AUTO_TEST_CASE(sees_its_images_and_its_tools_images_after_a_resume_too) {
  const auto* yaml = "{mcp: {m: {command: [x]}}, variables: {n: a}, steps: "
                     "[{action: look, images: ['{{n}}.gif']}]}";
  folder.write("a.gif", "GIF89a");
  server->images = {{image_format::png, "AAAA"}};
  model->replies = {uses("web_find", value::object()), breaks(fault::refused)};
  error_of(yaml);
  BOOST_TEST(images_sent(model->requests.at(1)) == "1:R0lGODlh 3:AAAA ");
  folder.write("a.gif", "changed");
  stop_after();
  output_of(yaml);
  BOOST_TEST(images_sent(model->requests.at(0)) == "1:R0lGODlh 3:AAAA ");
}

BOOST_AUTO_TEST_CASE(fails_before_any_request_if_an_image_cannot_be_shown) {
  folder.write("a.png", "text");
  const auto showing = [](const std::string& name) {
    return "{variables: {up: ..}, steps: [{action: a, images: '" + name +
           "'}]}";
  };
  BOOST_TEST(has(error_of(showing("a.png")), "it is not a PNG"));
  BOOST_TEST(has(error_of(showing("b.png")), "'b.png': there is no such file"));
  BOOST_TEST(has(error_of(showing("{{up}}/a.png")), "out of the launch dir"));
  BOOST_TEST(model->requests.empty());
}

BOOST_AUTO_TEST_SUITE_END()
