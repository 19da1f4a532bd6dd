#include <fstream>
#include <future>
#include <mutex>

#include <caf/actor_registry.hpp>
#include <dlfcn.h>
#include <malloc.h>

#include <troupe/caf.hpp>

#include "tests/runtime/api/application.hpp"
#include "tests/scheduler_guard/scheduler_guard.hpp"
#include "tests/support/requirement.hpp"

#ifdef __SANITIZE_ADDRESS__
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

using namespace app;
using troupe::flow;

namespace {

struct host_config : caf::actor_system_config {
  host_config() { troupe::register_types(*this); }
};

#if CAF_MAJOR_VERSION < 1
template <class Self, class Handle, class... Parts>
auto ask(Self& self, const Handle& other, Parts... parts) {
  return self->request(other, caf::infinite, parts...);
}
#else
template <class Self, class Handle, class... Parts>
auto ask(Self& self, const Handle& other, Parts... parts) {
  return self->mail(parts...).request(other, caf::infinite);
}
#endif

std::size_t entries_in(const char* folder) {
  const std::filesystem::directory_iterator all{folder};
  return static_cast<std::size_t>(std::distance(begin(all), end(all)));
}

std::size_t bytes_allocated() {
#ifdef __SANITIZE_ADDRESS__
  return __sanitizer_get_current_allocated_bytes();
#else
  return ::mallinfo2().uordblks;
#endif
}

struct hosting : application {
  troupe::run_result result_of(const troupe::run_actor& run) {
    troupe::run_result result;
    ask(self, run, troupe::result_atom_v)
        .receive([&](troupe::run_result& given) { result = std::move(given); },
                 [&](const caf::error& why) { result.error = to_string(why); });
    return result;
  }

  void cancel(const troupe::run_actor& run) {
    ask(self, run, troupe::cancel_atom_v)
        .receive([] {}, [](const caf::error&) {});
  }

  /// With an argument: without one, CAF 0.17's own header trips UBSan.
  caf::actor spawn(caf::behavior does) {
    return system.spawn(
        [](caf::event_based_actor*, caf::behavior given) { return given; },
        std::move(does));
  }

  caf::actor bystander() {
    return spawn({[](int) {}});
  }

  /// Runs `work` in an actor's handler, and so on a scheduler thread.
  void in_an_actor(const std::function<void()>& work) {
    const auto actor = spawn({[&](int) { work(); }});
    ask(self, actor, 0)
        .receive([] {},
                 [](const caf::error& why) { BOOST_ERROR(to_string(why)); });
    caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
  }

  troupe::run_actor start_sleeping(troupe::audience told = {}) {
    auto run = runtime->start(
        flow{.steps = {troupe::run(nap.command())}, .run_on = "local"}, {}, {},
        std::move(told));
    BOOST_TEST(eventually([&] { return nap.running() == 1; }));
    return run;
  }

  std::string counts() {
    std::string children;
    for (const auto& thread :
         std::filesystem::directory_iterator{"/proc/self/task"})
      children += folder.read(thread.path() / "children");
    return fmt::format(
        "{} actors, {} threads, {} descriptors, children '{}', {} files",
        system.registry().running(), entries_in("/proc/self/task"),
        entries_in("/proc/self/fd"), children,
        entries_in(temporary.root.c_str()));
  }

  /// Gives the counts once idle workers have left. They take a second, and
  /// nothing announces it, so this waits for the counts to stand still for 4 s.
  std::string settled_counts() {
    std::string last;
    while (std::exchange(last, counts()) != last)
      std::this_thread::sleep_for(4s);
    return last;
  }

  host_config config;
  caf::actor_system system{config};
  caf::scoped_actor self{system};
  std::optional<troupe::runtime> runtime{std::in_place, system, settings()};
  endless_sleep nap;
};

const troupe::core::test::requirement needs_the_guard{[] {
  return troupe::core::test::scheduler_guard_is_on()
             ? ""
             : "CAF as a shared library";
}};

} // namespace

BOOST_FIXTURE_TEST_SUITE(in_a_host_s_actor_system, hosting)

BOOST_AUTO_TEST_CASE(a_run_keeps_its_result_until_it_is_asked_and_then_exits) {
  std::atomic<bool> ended = false;
  const auto run = runtime->start(troupe::agent{.llm = model}, "hi",
                                  {.on_event = [&](const auto& next) {
                                    ended = next.type == "run_finished";
                                  }});
  BOOST_TEST(eventually([&] { return ended.load(); }));
  BOOST_TEST(output_of(result_of(run)) == "hi;");
  self->wait_for(run);
  BOOST_TEST(has(result_of(runtime->start(flow{})).error, "no step to run"));
}

BOOST_AUTO_TEST_CASE(a_subscriber_gets_every_event_and_then_the_result) {
  const auto run = runtime->start(
      flow{.steps = {troupe::loop([](const context&) {},
                                  {.over = std::vector<int>(300)})}},
      {}, {}, {.subscriber = caf::actor_cast<caf::actor>(self)});
  std::size_t finished = 0;
  for (bool ended = false; !ended;)
    self->receive(
        [&](const troupe::event& next) {
          finished += next.type == "step_finished" ? 1 : 0;
        },
        [&](const troupe::run_result& result) {
          ended = true;
          BOOST_TEST(!!result);
        });
  BOOST_TEST(finished == 301U);
}

BOOST_AUTO_TEST_CASE(a_subscriber_that_reads_nothing_does_not_get_it_all) {
  caf::scoped_actor idle{system};
  const auto run = runtime->start(
      flow{.steps = {troupe::loop(
               [](const context&) {},
               {.over = std::vector<int>(9000), .parallel = true})}},
      {}, {}, {.subscriber = caf::actor_cast<caf::actor>(idle)});
  BOOST_TEST(!!result_of(run));
  std::size_t received = 0;
  for (bool ended = false; !ended;)
    idle->receive([&](const troupe::event&) { ++received; },
                  [&](const troupe::run_result&) { ended = true; });
  BOOST_TEST(received == 16384U);
}

BOOST_AUTO_TEST_CASE(a_cancelled_run_answers_after_its_sandbox_is_gone) {
  const auto run = start_sleeping();
  ask(self, run, troupe::subscribe_atom_v, caf::actor_cast<caf::actor>(self))
      .receive([] {}, [](const caf::error&) {});
  cancel(run);
  std::string seen;
  for (bool ended = false; !ended;)
    self->receive([&](const troupe::event& next) { seen += next.type + " "; },
                  [&](const troupe::run_result& result) {
                    ended = true;
                    seen += to_string(result.status);
                  });
  BOOST_TEST(
      seen.ends_with("step_finished sandbox_changed run_finished cancelled"),
      seen);
  BOOST_TEST(nap.running() == 0U);
  BOOST_TEST(left_nothing());
}

BOOST_AUTO_TEST_CASE(the_death_of_its_owner_or_of_its_actor_releases_a_run) {
  const auto owner = bystander();
  const auto owned = start_sleeping({.owner = owner});
  caf::anon_send_exit(owner, caf::exit_reason::kill);
  self->wait_for(owned);
  BOOST_TEST(nap.running() == 0U);
  caf::anon_send_exit(start_sleeping(), caf::exit_reason::kill);
  BOOST_TEST(eventually([&] { return nap.running() == 0 && left_nothing(); }));
}

BOOST_AUTO_TEST_CASE(runs_with_and_without_an_owner_share_a_runtime) {
  const auto owner = bystander();
  const auto owned = start_sleeping({.owner = owner});
  const auto unowned = runtime->start(troupe::agent{.llm = model}, "hi");
  BOOST_TEST(output_of(result_of(unowned)) == "hi;");
  self->wait_for(unowned);
  caf::anon_send_exit(owner, caf::exit_reason::kill);
  self->wait_for(owned);
  BOOST_TEST(nap.running() == 0U);
}

BOOST_AUTO_TEST_CASE(destroying_the_runtime_releases_its_runs_and_no_other_s) {
  troupe::runtime second{system, settings()};
  const auto run = start_sleeping();
  runtime.reset();
  BOOST_TEST(nap.running() == 0U);
  BOOST_TEST(left_nothing());
  self->wait_for(run);
  BOOST_TEST(output_of(second.run(troupe::agent{.llm = model}, "on")) == "on;");
}

BOOST_AUTO_TEST_CASE(a_runtime_can_be_destroyed_at_any_moment_of_a_busy_run) {
  const troupe::workflow busy =
      flow{.steps = {troupe::loop(
               {troupe::task{.action = "a"}, troupe::call("list_files")},
               {.over = std::vector<int>(500), .parallel = true})},
           .run_on = "local",
           .llm = model};
  for (auto delay = 0ms; delay < 60ms; delay += 3ms) {
    const auto run = runtime->start(busy);
    std::this_thread::sleep_for(delay);
    runtime.emplace(system, settings());
    self->wait_for(run);
    BOOST_TEST(left_nothing());
  }
}

BOOST_AUTO_TEST_CASE(an_actor_can_be_a_tool) {
  const auto server =
      spawn({[](const troupe::tool_request& asked) -> caf::result<std::string> {
        if (!asked.arguments.contains("key"))
          return caf::make_error(caf::sec::runtime_error,
                                 std::string{"which?"});
        return asked.tool + ":" + asked.arguments["key"].get<std::string>();
      }});
  const troupe::agent asker{
      .llm = model, .tools = {troupe::actor_tool({.name = "find"}, server)}};
  BOOST_TEST(output_of(runtime->run(asker, R"(find {"key":"k"})")) == "find:k");
  BOOST_TEST(output_of(runtime->run(asker, "find {}")) == "Error: which?");
  caf::anon_send_exit(server, caf::exit_reason::kill);
  self->wait_for(server);
  BOOST_TEST(output_of(runtime->run(asker, "find {}")).starts_with("Error"));
}

BOOST_AUTO_TEST_CASE(
    a_call_to_an_actor_that_never_answers_leaves_no_actor_behind) {
  const caf::scoped_actor silent{system};
  const auto before = system.registry().running();
  const auto tool = troupe::actor_tool({.name = "f", .timeout = 100ms},
                                       caf::actor_cast<caf::actor>(silent));
  BOOST_TEST(has(runtime->run(flow{.steps = {troupe::call(tool)}}).error,
                 "timed out"));
  BOOST_TEST(eventually([&] { return system.registry().running() == before; }));
}

BOOST_AUTO_TEST_CASE(the_scheduler_guard_notices_what_an_actor_may_not_do,
                     *needs_the_guard) {
  const auto call_made_by = [&](const std::function<void()>& work) {
    const char* found = "none";
    in_an_actor([&] {
      troupe::core::test::report_forbidden_calls_to(&found);
      work();
      troupe::core::test::report_forbidden_calls_to(nullptr);
    });
    return std::string{found};
  };
  std::mutex mutex;
  std::promise<void> never;
  BOOST_TEST(call_made_by([] {}) == "none");
  BOOST_TEST(call_made_by([&] { const std::lock_guard held{mutex}; }) ==
             "pthread_mutex_lock");
  BOOST_TEST(call_made_by([] { ::dlopen("libm.so.6", RTLD_NOW); }) == "dlopen");
  BOOST_TEST(call_made_by([] { std::this_thread::sleep_for(1us); }) ==
             "nanosleep");
  BOOST_TEST(call_made_by([&] { never.get_future().wait_for(100ms); }) ==
             "syscall");
  BOOST_TEST(call_made_by([] {
               const std::ifstream file{"/dev/null"};
             }).starts_with("fopen"));
}

// The scheduler guard aborts this case if troupe takes a lock in any of these.
BOOST_AUTO_TEST_CASE(an_actor_starts_a_run_that_has_every_part_of_its_own,
                     *needs_the_guard) {
  const troupe::conversation conversation;
  const std::stop_source stop;
  std::optional<troupe::workflow> work{flow{
      .steps = {troupe::task{.agent =
                                 troupe::agent{.name = "asker",
                                               .llm = model,
                                               .tools = {troupe::tool{
                                                   {.name = "twice"},
                                                   {"n"},
                                                   [](int n) {
                                                     return 2 * n;
                                                   }}}},
                             .action = R"(twice {"n":21})"},
                troupe::run("echo {{previous_output}}")},
      .run_on = troupe::sandbox{*runtime, {.name = "local"}}}};
  troupe::run_actor run;
  in_an_actor([&] {
    run = runtime->start(*work, {},
                         {.conversation = conversation,
                          .stop = stop.get_token(),
                          .on_event = [](const troupe::event&) {}});
  });
  BOOST_TEST(output_of(result_of(run)) == "42");
  BOOST_TEST(conversation.of("asker").size() == 2U);
  // The workflow holds the last copy of its sandbox.
  in_an_actor([&] { work.reset(); });
  BOOST_TEST(eventually([&] { return left_nothing(); }));
}

BOOST_AUTO_TEST_CASE(a_run_that_is_cancelled_before_it_starts_is_cancelled) {
  std::stop_source stop;
  stop.request_stop();
  const auto result = runtime->run(
      flow{.steps = {[](const context& seen) { wait_for(seen.stop()); }}}, {},
      {.stop = stop.get_token()});
  BOOST_TEST(to_string(result.status) == "cancelled");
}

BOOST_AUTO_TEST_CASE(a_thousand_flows_leave_it_as_it_was) {
  runtime.reset();
  const auto owner = bystander();
  const auto without_troupe = settled_counts();
  runtime.emplace(system, settings());
  const troupe::agent worker{.name = "worker", .llm = model};
  const auto twice =
      troupe::tool{{.name = "twice"}, {"n"}, [](int n) { return 2 * n; }};
  const std::array<troupe::workflow, 4> kinds{
      flow{.steps = {troupe::parallel(
               {worker, troupe::call(twice, {{"n", 2}})})}},
      flow{.steps = {troupe::run("echo x > f"), troupe::run("exit 1")},
           .run_on = "local"},
      flow{.steps = {troupe::parallel(
               {troupe::run(nap.command()),
                [](const context& seen) { wait_for(seen.stop()); }})},
           .run_on = "local"},
      flow{.steps = {worker,
                     [](const context&) { throw std::runtime_error{"no"}; }}}};
  std::map<std::string_view, int> endings;
  const auto run_flows = [&](std::size_t count) {
    for (std::size_t done = 0; done < count; done += 20) {
      std::vector<troupe::run_actor> runs;
      runs.reserve(20);
      for (std::size_t at = 0; at < 20; ++at)
        runs.push_back(
            runtime->start(kinds.at(at % 4), "go", {}, {.owner = owner}));
      for (std::size_t at = 0; at < runs.size(); ++at) {
        if (at % 4 == 2)
          cancel(runs[at]);
        ++endings[to_string(result_of(runs[at]).status)];
      }
    }
  };
  run_flows(200);
  const auto warm = settled_counts();
  const auto memory = bytes_allocated();
  run_flows(800);
  BOOST_TEST(eventually([&] { return counts() == warm; }),
             counts() << " is not " << warm);
  // A leak of one actor, the smallest thing that a flow makes, is over 1 KB.
  BOOST_TEST(bytes_allocated() < memory + 800 * 100);
  BOOST_TEST((endings == decltype(endings){{"succeeded", 250},
                                           {"failed", 500},
                                           {"cancelled", 250}}));
  runtime.reset();
  BOOST_TEST(eventually([&] { return counts() == without_troupe; }),
             counts() << " is not " << without_troupe);
  caf::anon_send_exit(owner, caf::exit_reason::user_shutdown);
}

BOOST_AUTO_TEST_SUITE_END()
