#include <mutex>

#include "providers/sandboxes/shell_adapter/adapter.hpp"
#include "providers/sandboxes/workspace_sync.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(workspace_sync)

namespace {

/// A provider of one sandbox, whose calls the test answers by hand.
struct manual_sandbox final : sandbox_provider,
                              sandbox_session,
                              std::enable_shared_from_this<manual_sandbox> {
  std::shared_ptr<sandbox_session> provision(sandbox_spec,
                                             listener given) override {
    notify = std::move(given);
    notify(sandbox_ready{});
    return shared_from_this();
  }

  void submit(request_id id, sandbox_call call) override {
    if (submit_throws)
      throw 42; // NOLINT: a provider may throw what is no std::exception.
    calls.push({id, std::move(call)});
  }

  void cancel(request_id id) override { last_cancelled = id; }

  void release() override {
    was_released = true;
    if (release_throws)
      throw std::runtime_error{"cannot release"};
    notify(sandbox_released{});
  }

  void answer(request_id id, sandbox_answer given) const {
    notify(calls_answered{{{id, std::move(given)}}});
  }

  listener notify;
  io::inbox<std::pair<request_id, sandbox_call>> calls;
  std::atomic<bool> submit_throws = false;
  std::atomic<bool> release_throws = false;
  std::atomic<bool> was_released = false;
  std::atomic<request_id> last_cancelled = 0;
};

struct sync_fixture {
  sync_fixture() {
    spec.folder = folder.root / "run";
    spec.artifacts = folder.root / "artifacts";
    spec.settings.project = folder.root / "project";
  }

  ~sync_fixture() {
    inner->submit_throws = true; // Nothing may wait for an answer now.
    if (inner->notify)
      inner->notify(sandbox_failed{"the test is over"});
    if (session)
      session->release();
  }

  void provision(sandbox_provider& provider) {
    session = provider.provision(spec, [this](sandbox_update update) {
      const std::lock_guard held{mutex};
      updates.push_back(std::move(update));
      notifying_thread = std::this_thread::get_id();
    });
  }

  void start(workspace_is where) {
    provision(*with_workspace_sync(loop, inner, where));
    if (where == workspace_is::elsewhere)
      inner->answer(inner->calls.take().first, tree_listing{});
    next<sandbox_ready>();
  }

  /// The oldest update of this kind that has not been taken.
  template <class Update>
  Update next() {
    std::optional<Update> found;
    BOOST_REQUIRE(eventually([&] {
      const std::lock_guard held{mutex};
      for (; !found && !updates.empty(); updates.pop_front())
        if (auto* update = std::get_if<Update>(&updates.front()))
          found = std::move(*update);
      return found.has_value();
    }));
    return found.value();
  }

  void expect_cancelled(request_id id) {
    const auto [answered, reply] = next<calls_answered>().replies.at(0);
    BOOST_TEST(answered == id);
    BOOST_TEST((!reply && reply.error().kind == fault::cancelled));
  }

  scratch folder;
  sandbox_spec spec{.name = "box"};
  std::mutex mutex;
  std::deque<sandbox_update> updates;
  std::atomic<std::thread::id> notifying_thread;
  std::shared_ptr<manual_sandbox> inner = std::make_shared<manual_sandbox>();
  io::event_loop loop;
  std::shared_ptr<sandbox_session> session;
};

struct uninterruptible final : managed_sandbox {
  result<std::string> provision(const sandbox_spec&) override {
    return fail("no room");
  }
  result<execution> execute(const std::string&) override {
    return fail("no sandbox");
  }
  void interrupt() override { throw std::runtime_error{"cannot interrupt"}; }
  result<void> shutdown() override { return fail("shutdown was reached"); }
};

} // namespace

BOOST_FIXTURE_TEST_CASE(a_throw_while_copying_back_is_reported_after_release,
                        sync_fixture) {
  start(workspace_is::elsewhere);
  inner->submit_throws = true;
  session->release();
  const auto report = next<sandbox_released>();
  BOOST_TEST(inner->was_released.load());
  BOOST_TEST(report.changes_lost);
  BOOST_TEST(has(report.failure.value_or(""),
                 "cannot copy all of the sandbox's changes back"));
}

BOOST_FIXTURE_TEST_CASE(a_release_that_throws_is_reported_as_unconfirmed,
                        sync_fixture) {
  start(workspace_is::the_run_s_folder);
  inner->release_throws = true;
  session->release();
  BOOST_TEST(next<sandbox_released>().unconfirmed.value_or("") ==
             "sandbox box may still exist: cannot release");
}

BOOST_FIXTURE_TEST_CASE(
    an_adapted_sandbox_whose_interrupt_throws_is_still_shut_down,
    sync_fixture) {
  provision(*adapted(loop, [] { return std::make_unique<uninterruptible>(); }));
  next<sandbox_failed>();
  std::exchange(session, nullptr)->release();
  BOOST_TEST(has(next<sandbox_released>().unconfirmed.value_or(""),
                 "shutdown was reached"));
}

BOOST_FIXTURE_TEST_CASE(a_cancel_stops_a_copy_at_the_end_of_a_file,
                        sync_fixture) {
  for (const auto* name : {"project/data/a", "project/data/b"})
    folder.write(name, std::string(600'000, 'x'));
  start(workspace_is::the_run_s_folder);
  session->submit(100, copy_from_host{"data", 1000});
  const auto first_batch = inner->calls.take().first;
  session->cancel(100);
  inner->answer(first_batch, listing{});
  const auto [second_batch, call] = inner->calls.take();
  const auto& chunks = std::get<store_chunks>(call).chunks;
  BOOST_TEST_REQUIRE(chunks.size() == 1U);
  BOOST_TEST(chunks[0].offset + chunks[0].data.size() == 600'000U);
  inner->submit_throws = true; // A third batch would fail in another way.
  inner->answer(second_batch, listing{});
  expect_cancelled(100);
  BOOST_TEST(inner->last_cancelled.load() == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_cancelled_merge_changes_nothing, sync_fixture) {
  folder.write("fork/format", "1\n");
  folder.write("fork/base/old", "");
  folder.write("fork/0/changes/new", "text");
  folder.write("fork/0/deleted", "");
  start(workspace_is::the_run_s_folder);
  session->submit(100, merge_workspaces{folder.root / "fork", {"0"}});
  const auto listing_of_shared = inner->calls.take().first;
  session->cancel(100);
  inner->submit_throws = true; // Applying the merge would fail in another way.
  inner->answer(listing_of_shared, tree_listing{});
  expect_cancelled(100);
  BOOST_TEST(!folder.holds("fork/merged"));
}

BOOST_FIXTURE_TEST_CASE(
    a_cancelled_call_is_answered_before_the_one_ahead_of_it_ends,
    sync_fixture) {
  start(workspace_is::the_run_s_folder);
  session->submit(100, collect_artifacts{});
  session->submit(101, copy_to_host{"f", 1000});
  const auto held_up = inner->calls.take().first;
  session->cancel(101);
  expect_cancelled(101);
  inner->answer(held_up, tree_listing{});
  BOOST_TEST(next<calls_answered>().replies.at(0).second.has_value());
  session->submit(102, run_command{"true"});
  session->cancel(102);
  BOOST_TEST(inner->last_cancelled.load() == 102U);
}

BOOST_FIXTURE_TEST_CASE(
    the_path_guard_reads_the_disk_on_another_thread_than_the_caller_s,
    sync_fixture) {
  spec.settings.guards_paths = true;
  start(workspace_is::the_run_s_folder);
  session->submit(100, run_command{"ls /usr"});
  const auto refusal = next<calls_answered>().replies.at(0).second;
  BOOST_REQUIRE(!refusal);
  BOOST_TEST(has(refusal.error().message, "names /usr"));
  BOOST_TEST((notifying_thread.load() != std::this_thread::get_id()));
  session->submit(101, run_command{"true"});
  session->submit(102, read_file{"f"});
  session->cancel(101);
  BOOST_TEST(inner->calls.take().first == 101U);
  BOOST_TEST(inner->calls.take().first == 102U);
  BOOST_TEST(eventually([&] { return inner->last_cancelled == 101; }));
}

BOOST_AUTO_TEST_SUITE_END()
