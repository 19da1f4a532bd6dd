#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/live/frame.hpp"
#include "cli/number_format.hpp"
#include "messages/text/text.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace std::chrono_literals;

namespace {

struct watched_run {
  watched_run() { tell("", events::run_started{.name = "job"}); }

  void tell(std::string path, event::body_type body) {
    tree.take({std::move(path), std::move(body), now});
  }
  void start(std::string path) {
    tell(std::move(path), events::step_started{"agent"});
  }
  void end(std::string path, std::string error = {}) {
    tell(std::move(path),
         events::step_finished{.state = error.empty() ? status::succeeded
                                                      : status::failed,
                               .error = error,
                               .took = 1s});
  }

  std::vector<std::string> rows(std::size_t columns, std::size_t height) const {
    return cli::draw_frame(tree, {columns, height, false, false}, line_codec{},
                           now, false);
  }

  std::string drawn(std::size_t columns = 50, std::size_t height = 24) const {
    return fmt::format("{}\n", fmt::join(rows(columns, height), "\n"));
  }

  static std::size_t size_of(const cli::step_node& step) {
    std::size_t size = 1;
    for (const auto* children : {&step.running, &step.ended})
      for (const auto* child : *children)
        size += size_of(*child);
    return size;
  }

  cli::moment now;
  cli::run_tree tree;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_frame_of_the_live_view, watched_run)

BOOST_AUTO_TEST_CASE(a_fan_out_keeps_only_what_runs_and_its_first_failures) {
  start("1:wide");
  tell("1:wide", events::branches_counted{40'000});
  for (std::size_t item = 0; item < 10'000; ++item) {
    const auto path = fmt::format("1:wide/[{}]", item);
    start(path);
    end(path, item % 1000 == 0 ? "step " + path + " failed: no" : "");
  }
  now += 10s;
  tell("1:wide", events::branches_counted{40'000, 10'000, 10});
  start("1:wide/[10000]");
  tell("1:wide/[10000]/attempt-2", events::model_asked{});
  BOOST_TEST(size_of(tree.root) == 6U);
  BOOST_TEST(drawn(59) ==
             "job  10 s\n"
             "* 1:wide                                              10 s\n"
             "  ###........... 10,000/40,000  10 failed  30 s left\n"
             "  x [0]  no                                          1.0 s\n"
             "  x [1000]  no                                       1.0 s\n"
             "  x [2000]  no                                       1.0 s\n"
             "  * [10000]  thinking                                0.0 s\n");
}

BOOST_AUTO_TEST_CASE(what_has_ended_gives_way_to_what_runs) {
  for (int number = 1; number <= 100; ++number) {
    start(fmt::format("{}:a", number));
    end(fmt::format("{}:a", number));
  }
  start("101:last");
  BOOST_TEST(drawn(25, 4) ==
             "job  0.0 s\n+ 100:a\n* 101:last\n  30 rows do not fit\n");
}

BOOST_AUTO_TEST_CASE(no_row_wraps_and_no_frame_scrolls_whatever_the_size) {
  std::string path = "1:漢字漢字漢字e\u0301\t\n\xff";
  for (int depth = 0; depth < 12; ++depth, path += "/[1]:inner") {
    start(path);
    tell(path, events::branches_counted{100, 50, 3});
    tell(path, events::tool_started{"", "tool",
                                    share({{"path", test::times(99, "漢")}})});
  }
  for (std::size_t columns = 2; columns < 130; ++columns) {
    const auto frame = rows(columns, columns / 4 + 1);
    BOOST_TEST(frame.size() <= columns / 4 + 1);
    for (const auto& next : frame) {
      BOOST_TEST(within_columns(next, SIZE_MAX).columns < columns, next);
      BOOST_TEST(next.find_first_of("\n\t\xff") == next.npos);
    }
  }
  BOOST_TEST(within_columns("漢e\u0301x", 3).bytes == 6U);
}

BOOST_AUTO_TEST_CASE(a_cost_is_shown_only_while_all_of_it_is_known) {
  const auto answer = [&](std::string path, model_reply reply) {
    tell(std::move(path),
         events::model_answered{"m", "a", 1,
                                std::make_shared<model_reply>(reply)});
  };
  start("1:a");
  answer("1:a", {.usage = {.input = 10, .cost = 0.0042}});
  answer("1:a", {.usage = {.input = 10, .cost = 5}, .is_reused = true});
  BOOST_TEST(rows(80, 9).at(0) ==
             "job  0.0 s  10 tokens  $0.0042  1 reused  m");
  BOOST_TEST(rows(80, 9).at(1).ends_with("10 tok    $0.0042"));
  answer("1:a", {.usage = {.input = 10}});
  BOOST_TEST(drawn(80).find('$') == std::string::npos);
  BOOST_TEST(cli::in_dollars(1204.499) == "$1,204.50");
}

BOOST_AUTO_TEST_CASE(delegates_stand_under_a_caller_that_waits_for_them_all) {
  start("1:boss");
  for (const std::string call : {"call-1-1", "call-1-2"}) {
    tell("1:boss",
         events::tool_started{call, "delegate", share({{"agent", "aide"}})});
    start("1:boss/" + call + ":aide");
  }
  end("1:boss/call-1-1:aide");
  tell("1:boss", events::tool_finished{"call-1-1"});
  BOOST_TEST(drawn(29) == "job  0.0 s\n"
                          "* 1:boss  delegate aide\n"
                          "  + call-1-1:aide\n"
                          "  * call-1-2:aide\n");
}

BOOST_AUTO_TEST_CASE(a_step_that_is_left_waiting_keeps_its_question) {
  start("1:if");
  start("1:if/1:gate");
  tell("1:if/1:gate", events::approval_asked{"id", "Ship?"});
  BOOST_TEST(test::has(drawn(60), "waiting for approval: Ship?"));
  for (const auto* path : {"1:if/1:gate", "1:if"})
    tell(path, events::step_finished{.state = status::waiting, .error = "x"});
  BOOST_TEST(drawn(29) == "job  0.0 s\n? 1:if\n  ? 1:gate  Ship?\n");
}

BOOST_AUTO_TEST_CASE(an_approved_call_is_still_shown_while_it_runs) {
  start("1:a");
  tell("1:a", events::tool_started{"id", "tool", share({{"path", "file"}})});
  tell("1:a", events::approval_asked{"id", "Write?"});
  tell("1:a", events::approval_answered{"id", true});
  BOOST_TEST(rows(29, 9).at(1) == "* 1:a  tool file");
}

BOOST_AUTO_TEST_CASE(an_excerpt_never_ends_in_half_of_a_key) {
  const line_codec codec{{.values = {{"A_KEY", "secret-12345"}}}};
  for (std::size_t limit = 3; limit < 14; ++limit)
    BOOST_TEST(codec.shown("a secret-12345 and more", limit) == "a ...");
  BOOST_TEST(codec.shown("a secret-12345 and more", 14) == "a ${A_KEY}...");
}

BOOST_AUTO_TEST_SUITE_END()
