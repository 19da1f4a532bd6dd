#include <condition_variable>
#include <deque>

#include <fmt/format.h>

#include "providers/sandboxes/guest_provider.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// A session with a real guest, which has no namespaces so that its commands
/// can signal it.
struct guest_fixture {
  ~guest_fixture() { session->release(); }

  void start() {
    const auto plan = [this](const sandbox_spec& spec) {
      auto made = plan_local(spec, environment{{{"PATH", "/usr/bin:/bin"},
                                                {"TROUPE_NAMESPACES", "off"}}});
      made.watchdog_config.start = launcher;
      made.watchdog_config.remove = remover;
      return made;
    };
    session = guest_provider{loop, plan, heartbeat}.provision(
        {.name = "box", .folder = folder.root / "run"},
        [this](sandbox_update update) {
          const std::lock_guard held{mutex};
          updates.push_back(std::move(update));
          changed.notify_one();
        });
  }

  sandbox_update next_update() {
    std::unique_lock held{mutex};
    changed.wait(held, [this] { return !updates.empty(); });
    auto first = std::move(updates.front());
    updates.pop_front();
    return first;
  }

  template <class Update>
  Update next() {
    return std::get<Update>(next_update());
  }

  sandbox_released until_released() {
    for (;;)
      if (const auto update = next_update();
          std::holds_alternative<sandbox_released>(update))
        return std::get<sandbox_released>(update);
  }

  static run_command command(std::string script) {
    return {
        .script = std::move(script), .time_limit_ms = 600'000, .keep_out = 100};
  }

  scratch folder;
  std::vector<std::string> launcher;
  std::vector<std::string> remover;
  std::chrono::milliseconds heartbeat{5000};
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<sandbox_update> updates;
  io::event_loop loop;
  std::shared_ptr<sandbox_session> session;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_guest_s_session, guest_fixture)

BOOST_AUTO_TEST_CASE(
    calls_are_multiplexed_and_a_cancel_is_answered_when_the_command_is_dead) {
  const endless_sleep nap;
  start();
  next<sandbox_ready>();
  session->submit(1,
                  command("setsid " + nap.command() + " & " + nap.command()));
  session->submit(2, command("echo quick"));
  const auto quick = next<calls_answered>().replies.at(0);
  BOOST_TEST(quick.first == 2U);
  BOOST_TEST(std::get<command_outcome>(*quick.second).out.head == "quick\n");
  BOOST_TEST(eventually([&] { return nap.running() == 2; }));
  session->cancel(1);
  BOOST_TEST((next<calls_answered>().replies.at(0).second.error().kind ==
              fault::cancelled));
  BOOST_TEST(eventually([&] { return nap.running() == 0; }));
}

BOOST_AUTO_TEST_CASE(a_search_holds_up_no_other_call_and_can_be_cancelled) {
  start();
  next<sandbox_ready>();
  // These names of one file are 40 GiB of text to search.
  const auto text =
      folder.write("run/workspace/text", std::string(8U << 20U, 'a'));
  for (int name = 0; name < 5000; ++name)
    std::filesystem::create_hard_link(text,
                                      text.string() + std::to_string(name));
  session->submit(1, search_files{.pattern = "[b-z]",
                                  .path = ".",
                                  .max_bytes = 100,
                                  .time_limit_ms = 600'000});
  session->submit(2, command("true"));
  BOOST_TEST_REQUIRE(next<calls_answered>().replies.at(0).first == 2U);
  session->cancel(1);
  const auto search = next<calls_answered>().replies.at(0).second;
  BOOST_TEST((!search && search.error().kind == fault::cancelled));
}

BOOST_AUTO_TEST_CASE(a_cancel_reaches_a_command_that_has_only_just_started) {
  const endless_sleep nap;
  start();
  next<sandbox_ready>();
  constexpr request_id count = 200;
  for (request_id id = 0; id < count; ++id) {
    session->submit(id, command(nap.command()));
    session->cancel(id);
  }
  for (request_id answered = 0; answered < count;)
    for (const auto& [id, reply] : next<calls_answered>().replies) {
      BOOST_TEST((!reply && reply.error().kind == fault::cancelled));
      ++answered;
    }
  BOOST_TEST(eventually([&] { return nap.running() == 0; }));
}

BOOST_AUTO_TEST_CASE(only_a_call_brings_back_a_deleted_workspace) {
  const endless_sleep nap;
  start();
  next<sandbox_ready>();
  session->submit(1, command(nap.command()));
  auto replace = command(R"(old=$PWD; cd "$1"; rm -r "$old"; touch gone
      until [ -e go ]; do sleep 0.01; done; mkdir "$old" && echo made)");
  replace.arguments = {folder.root.string()};
  session->submit(2, std::move(replace));
  BOOST_TEST(eventually([&] { return folder.holds("gone"); }));
  session->cancel(1);
  next<calls_answered>();
  folder.write("go", "");
  const auto reply = next<calls_answered>().replies.at(0).second;
  BOOST_TEST(std::get<command_outcome>(reply.value()).out.head == "made\n");
}

BOOST_AUTO_TEST_CASE(commands_started_together_each_keep_their_own_words) {
  start();
  next<sandbox_ready>();
  constexpr request_id count = 200;
  for (request_id id = 0; id < count; ++id) {
    auto call = command(R"sh(echo "$1 $OWN $(cat)")sh");
    call.input = std::to_string(id);
    call.arguments = {call.input};
    call.environment = {"OWN=" + call.input};
    session->submit(id, std::move(call));
  }
  for (request_id answered = 0; answered < count;)
    for (const auto& [id, reply] : next<calls_answered>().replies) {
      BOOST_TEST(std::get<command_outcome>(reply.value()).out.head ==
                 fmt::format("{0} {0} {0}\n", id));
      ++answered;
    }
}

BOOST_AUTO_TEST_CASE(a_shell_that_cannot_start_is_an_error_not_an_exit_code) {
  start();
  next<sandbox_ready>();
  auto call = command("true");
  // Linux allows a program at most 6 MiB of arguments and variables.
  for (int number = 0; number < 70; ++number)
    call.environment.push_back("V" + std::to_string(number) + "=" +
                               std::string(100'000, 'x'));
  session->submit(1, std::move(call));
  const auto reply = next<calls_answered>().replies.at(0).second;
  BOOST_REQUIRE(!reply);
  BOOST_TEST(reply.error().message.starts_with("cannot start /bin/sh: "));
}

BOOST_AUTO_TEST_CASE(a_command_does_not_inherit_the_guest_s_blocked_signals) {
  start();
  next<sandbox_ready>();
  session->submit(1, command("exec grep SigBlk /proc/self/status"));
  const auto reply = next<calls_answered>().replies.at(0).second;
  BOOST_TEST(std::get<command_outcome>(reply.value()).out.head ==
             "SigBlk:\t0000000000000000\n");
}

BOOST_AUTO_TEST_CASE(many_large_calls_cross_in_both_directions_at_once) {
  start();
  next<sandbox_ready>();
  const std::string content(300'000, 'x');
  for (request_id id = 0; id < 40; id += 2) {
    session->submit(id, write_file{"f", content});
    session->submit(id + 1, read_file{"f", 0, 1, content.size()});
  }
  for (request_id expected = 0; expected < 40;)
    for (const auto& [id, reply] : next<calls_answered>().replies) {
      BOOST_TEST(id == expected++);
      BOOST_TEST(
          (id % 2 == 0 || std::get<file_text>(reply.value()).text == content));
    }
}

BOOST_AUTO_TEST_CASE(a_flood_that_gives_way_to_other_calls_loses_no_byte) {
  start();
  next<sandbox_ready>();
  session->submit(0, command("head -c 80000000 /dev/zero; echo last"));
  std::optional<captured> flood;
  for (request_id other = 1; !flood; ++other) {
    session->submit(other, write_file{"f", "x"});
    for (const auto& [id, reply] : next<calls_answered>().replies)
      if (id == 0)
        flood = std::get<command_outcome>(reply.value()).out;
  }
  BOOST_TEST(flood->tail.ends_with("last\n"));
  BOOST_TEST(flood->head.size() + flood->left_out + flood->tail.size() ==
             80'000'005U);
}

BOOST_AUTO_TEST_CASE(a_release_keeps_a_workspace_only_if_it_holds_files) {
  start();
  session->release();
  BOOST_TEST(!until_released().kept_files);
  BOOST_TEST(!folder.holds("run"));
  start();
  next<sandbox_ready>();
  session->submit(1, write_file{"f", "work"});
  next<calls_answered>();
  session->release();
  BOOST_TEST(until_released().kept_files.value() ==
             folder.root / "run/workspace");
}

BOOST_AUTO_TEST_CASE(
    a_guest_that_stops_answering_is_lost_and_its_commands_are_killed) {
  const endless_sleep nap;
  heartbeat = std::chrono::milliseconds{500};
  start();
  next<sandbox_ready>();
  session->submit(1, command("kill -STOP $PPID; " + nap.command()));
  BOOST_TEST(next<sandbox_failed>().why == "the sandbox has stopped answering");
  BOOST_TEST(nap.running() == 1U);
  session->release();
  until_released();
  BOOST_TEST(nap.running() == 0U);
}

BOOST_AUTO_TEST_CASE(a_guest_that_is_killed_leaves_no_orphan) {
  const endless_sleep nap;
  start();
  next<sandbox_ready>();
  session->submit(1, command("setsid " + nap.command() + " & kill -9 $PPID; " +
                             nap.command()));
  BOOST_TEST(next<sandbox_failed>().why == "the sandbox died during the run");
  BOOST_TEST(nap.running() == 0U);
}

BOOST_AUTO_TEST_CASE(
    a_launcher_that_hangs_is_killed_and_what_it_made_is_removed) {
  const endless_sleep nap;
  launcher = {"sh", "-c", nap.command()};
  remover = {"touch", folder.root / "removed"};
  start();
  BOOST_TEST(eventually([&] { return nap.running() == 1; }));
  session->release();
  BOOST_TEST(!until_released().unconfirmed);
  BOOST_TEST(folder.holds("removed"));
  BOOST_TEST(nap.running() == 0U);
}

BOOST_AUTO_TEST_CASE(a_removal_that_fails_names_the_command_that_reclaims_it) {
  launcher = {"sh", "-c", "echo broke >&2; exit 7"};
  remover = {"false", "box"};
  start();
  BOOST_TEST(next<sandbox_failed>().why == "the sandbox did not start: broke");
  session->release();
  BOOST_TEST(
      has(until_released().unconfirmed.value(), "reclaim it with: false box"));
}

BOOST_AUTO_TEST_SUITE_END()
