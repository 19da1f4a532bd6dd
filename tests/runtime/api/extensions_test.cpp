#include <latch>
#include <numeric>

#include "tests/runtime/api/application.hpp"

using namespace app;
using troupe::flow;
using troupe::tool;

namespace {

struct with_tools : with_runtime {
  std::string result_of(const tool& own, const std::string& arguments) {
    return run(troupe::agent{.llm = model, .tools = {own}},
               own.spec().name + " " + arguments);
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(own_parts, with_tools)

BOOST_AUTO_TEST_CASE(a_tool_s_schema_and_checks_come_from_its_types) {
  const tool sum{
      {.name = "sum"},
      {{"terms", "What to add"}, "scale"},
      [](const std::vector<int>& terms, std::optional<std::uint8_t> scale) {
        return std::accumulate(terms.begin(), terms.end(), 0) *
               scale.value_or(1);
      }};
  BOOST_TEST(
      sum.spec().parameters.dump() ==
      R"({"type":"object","properties":{"terms":{"type":"array","items":{"type":"integer"},)"
      R"("description":"What to add"},"scale":{"type":"integer"}},"required":["terms"]})");
  BOOST_TEST(result_of(sum, R"({"terms":[1,2]})") == "3");
  BOOST_TEST(result_of(sum, R"({"terms":[1,2],"scale":"2"})") == "6");
  BOOST_TEST(result_of(sum, "{}") ==
             "Error: sum was not run, because its arguments do not fit: "
             "'terms' is required");
  BOOST_TEST(result_of(sum, R"({"terms":["1",2],"scale":null})") == "3");
  BOOST_TEST(has(result_of(sum, R"({"terms":[1,null]})"),
                 "'terms[1]' must be an integer, not null"));
  BOOST_TEST(result_of(sum, R"({"terms":[1],"scale":300})") ==
             "Error: 300 is out of range");
  BOOST_TEST(result_of(sum, R"({"terms":["x"]})").starts_with("Error"));
  BOOST_TEST(has(
      runtime.run(troupe::agent{.tools = {tool{{.name = "f"}, {"a"}, [] {}}}})
          .error,
      "names 1 parameters, and its function takes 0"));
}

BOOST_AUTO_TEST_CASE(a_tool_that_throws_or_blocks_costs_only_its_call) {
  BOOST_TEST(
      result_of({{.name = "f"}, {}, [] { throw std::runtime_error{"broken"}; }},
                "{}") == "Error: broken");
  const auto stopped = std::make_shared<std::atomic<bool>>();
  const auto stuck = tool::untyped({.name = "f", .timeout = 200ms},
                                   [=](const troupe::tool_request& asked) {
                                     wait_for(asked.stop);
                                     return troupe::value(*stopped = true);
                                   });
  BOOST_TEST(result_of(stuck, "{}") == "Error: timed out after 0.2 s");
  BOOST_TEST(eventually([&] { return stopped->load(); }));
}

BOOST_AUTO_TEST_CASE(
    a_workspace_tool_replaces_only_its_namesake_and_mode_withholds) {
  const auto named = [](const char* name, bool touches_host) {
    return tool{
        {.name = name, .touches_host = touches_host}, {}, [] { return "own"; }};
  };
  const troupe::agent user{.llm = model,
                           .tools = {named("list_files", false),
                                     named("safe", false),
                                     named("risky", true)}};
  const auto under = [&](troupe::mode mode, const char* prompt) {
    return run(flow{.steps = {user},
                    .run_on = troupe::provider{.name = "local",
                                               .files = {{"f", ""}},
                                               .tools = {{"list_files"}},
                                               .mode = mode}},
               prompt);
  };
  BOOST_TEST(under(troupe::mode::sandbox, "tools?") == "list_files safe ");
  BOOST_TEST(under(troupe::mode::local_dev, "tools?") ==
             "list_files safe risky ");
  BOOST_TEST(under(troupe::mode::sandbox, "list_files {}").starts_with("f"));
  BOOST_TEST(under(troupe::mode::off, "list_files {}") == "own");
}

BOOST_AUTO_TEST_CASE(an_agent_s_tool_is_not_offered_to_a_task_with_no_agent) {
  const troupe::agent owner{.name = "owner",
                            .tools = {tool::command({.name = "private"}, "x")}};
  BOOST_TEST(run(flow{.steps = {owner, troupe::task{.action = "tools?"}},
                      .llm = model,
                      .tools = {tool::command({.name = "shared"}, "x")}}) ==
             "shared ");
}

BOOST_AUTO_TEST_CASE(functions_that_block_hold_no_other_up) {
  std::latch all_here{100};
  const auto meet = [&](const context&) { all_here.arrive_and_wait(); };
  run(flow{.steps = {troupe::parallel(std::vector<troupe::step>(100, meet))}});
  BOOST_TEST(all_here.try_wait());
}

BOOST_AUTO_TEST_CASE(
    a_function_that_throws_fails_only_its_step_and_can_be_retried) {
  int attempts = 0;
  const troupe::step flaky = [&](const context&) {
    if (++attempts < 3)
      throw std::runtime_error{"again"};
    return "fine";
  };
  BOOST_TEST(runtime.run(flow{.steps = {flaky}}).error ==
             "step 1:function failed: again");
  BOOST_TEST(run(flow{.steps = {flaky.with(
                          {.max_retries = 1, .retry_delay = 0ms})}}) == "fine");
  BOOST_TEST(
      has(runtime
              .run(flow{.steps = {troupe::when(
                            [](const context&) { return "yes"; }, flaky)}})
              .error,
          "must give true or false"));
}

BOOST_AUTO_TEST_CASE(a_run_ends_without_a_function_that_ignores_its_stop) {
  const auto release = std::make_shared<std::promise<void>>();
  std::stop_source cancel;
  {
    troupe::runtime brief{settings()};
    const auto stuck = [cancel, release,
                        freed = release->get_future().share()](const context&) {
      std::stop_source{cancel}.request_stop();
      freed.wait();
    };
    BOOST_TEST(
        to_string(
            brief.run(flow{.steps = {stuck}}, {}, {.stop = cancel.get_token()})
                .status) == "cancelled");
  }
  release->set_value();
  BOOST_TEST(eventually([&] { return release.use_count() == 1; }));
}

BOOST_AUTO_TEST_CASE(a_model_is_retried_if_it_says_so_and_not_if_it_throws) {
  struct moody final : troupe::model {
    troupe::expected<troupe::model_reply>
    complete(const troupe::model_request&) override {
      if (++asked == 1)
        return troupe::fail("busy", true);
      throw std::runtime_error{"broken"};
    }
    int asked = 0;
  };
  const auto own = std::make_shared<moody>();
  const auto result = runtime.run(
      flow{.steps = {troupe::step{troupe::task{.action = "go"}}.with(
               {.retry_delay = 0ms})},
           .llm = own});
  BOOST_TEST(has(result.error, "the model failed: broken"));
  BOOST_TEST(own->asked == 2);
}

BOOST_AUTO_TEST_CASE(
    a_provider_gets_its_settings_and_is_shut_down_even_if_it_throws) {
  struct failing final : troupe::sandbox_provider {
    troupe::expected<std::string>
    provision(const troupe::sandbox_request& given) override {
      request = given;
      throw std::runtime_error{"no capacity"};
    }
    troupe::expected<troupe::execution>
    execute(const troupe::execute_request&) override {
      return troupe::fail("there is no sandbox");
    }
    troupe::expected<void>
    shutdown(const troupe::shutdown_request& asked) override {
      return troupe::fail("remove " + asked.sandbox + " by hand");
    }
    troupe::sandbox_request request;
  };
  const auto own = std::make_shared<failing>();
  const auto result = runtime.run(flow{
      .steps = {troupe::run("x")},
      .run_on = troupe::provider{.own = own, .image = "i", .memory_mb = 64}});
  BOOST_TEST(has(result.error, "no capacity"));
  BOOST_TEST(own->request.image.value() == "i");
  BOOST_TEST(own->request.memory_mb.value() == 64U);
  BOOST_TEST(
      has(result.unreleased.at(0), "remove " + own->request.name + " by hand"));
  BOOST_TEST(left_nothing());
}

BOOST_AUTO_TEST_CASE(
    a_provider_that_hangs_in_execute_is_shut_down_by_a_cancel) {
  struct hanging final : troupe::sandbox_provider {
    troupe::expected<std::string>
    provision(const troupe::sandbox_request&) override {
      return "/w";
    }
    troupe::expected<troupe::execution>
    execute(const troupe::execute_request&) override {
      cancel.request_stop();
      wait_for(ended.get_token());
      return troupe::fail("it was shut down");
    }
    troupe::expected<void> shutdown(const troupe::shutdown_request&) override {
      ended.request_stop();
      return {};
    }
    std::stop_source cancel;
    std::stop_source ended;
  };
  const auto own = std::make_shared<hanging>();
  const auto result =
      runtime.run(flow{.steps = {troupe::run("x")}, .run_on = own}, {},
                  {.stop = own->cancel.get_token()});
  BOOST_TEST(to_string(result.status) == "cancelled");
}

BOOST_AUTO_TEST_CASE(
    a_provider_stuck_in_provision_is_left_behind_and_shut_down_later) {
  struct stuck final : troupe::sandbox_provider {
    troupe::expected<std::string>
    provision(const troupe::sandbox_request& request) override {
      cancel.request_stop();
      wait_for(request.stop);
      was_told = request.stop.stop_requested();
      wait_for(freed.get_token());
      return "/w";
    }
    troupe::expected<troupe::execution>
    execute(const troupe::execute_request&) override {
      return troupe::fail("nothing is to run");
    }
    troupe::expected<void> shutdown(const troupe::shutdown_request&) override {
      ++shutdowns;
      return {};
    }
    std::stop_source cancel;
    std::stop_source freed;
    std::atomic<bool> was_told = false;
    std::atomic<int> shutdowns = 0;
  };
  const auto own = std::make_shared<stuck>();
  const auto result =
      runtime.run(flow{.steps = {troupe::run("x")}, .run_on = own}, {},
                  {.stop = own->cancel.get_token()});
  BOOST_TEST(own->was_told);
  BOOST_TEST(has(result.unreleased.at(0), "is still making it"));
  BOOST_TEST(own->shutdowns == 0);
  own->freed.request_stop();
  BOOST_TEST(eventually([&] { return own->shutdowns == 1; }));
}

BOOST_AUTO_TEST_SUITE_END()
