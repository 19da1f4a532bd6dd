#include "providers/sandboxes/preparation.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"
#include "providers/sandboxes/guarded.hpp"
#include "providers/sandboxes/image_store.hpp"
#include "providers/workspace/branch_folders.hpp"
#include "providers/workspace/overlay_layer.hpp"

namespace troupe::core {
namespace {

bool is_a_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_directory(path, ignored);
}

tl::unexpected<error> called_off() {
  return fail("cancelled", fault::cancelled);
}

result<void> restore_scratch(const std::filesystem::path& snapshot,
                             tree& scratch, const std::atomic<bool>& stop) {
  if (!is_a_folder(scratch_of(snapshot)))
    return {};
  folder_tree kept{scratch_of(snapshot)};
  return kept.list("").and_then([&](const manifest& all) {
    return copy_entries(all, kept, scratch, stop);
  });
}

} // namespace

void preparation::begin(std::function<void(std::string)> report,
                        std::function<void(result<void>)> done) {
  report_ = std::move(report);
  done_ = std::move(done);
  when([] { return true; }, &preparation::find_start);
}

void preparation::when(io::strand::condition is_due, stage next) {
  strand_.when(std::move(is_due), [this, next] {
    if (auto went = guarded([&] { return (this->*next)(); }); !went)
      end(std::move(went));
  });
}

void preparation::end(result<void> outcome) {
  heritage_.leave_cache();
  // The snapshot is kept while the sandbox lives, since it may be its base.
  start_.taking.reset();
  std::exchange(done_, nullptr)(std::move(outcome));
}

result<void> preparation::provision(sandbox_spec spec, stage next) {
  if (is_releasing_ && !spec_.only_to_collect)
    return called_off();
  sandbox_.provision(std::move(spec));
  when(
      [this] {
        return sandbox_.ready() || sandbox_.lost() ||
               (is_releasing_ && !spec_.only_to_collect);
      },
      next);
  return {};
}

result<void> preparation::release_then(stage next) {
  sandbox_.release();
  when([this] { return sandbox_.is_released(); }, next);
  return {};
}

result<void> preparation::find_start() {
  if (!spec_.origin)
    return seed();
  if (spec_.only_to_collect)
    return fail("no sandbox is needed");
  if (is_resumed() && !holds_a_branch(spec_.folder))
    return fail(fmt::format("cannot resume: the workspace in {} is gone",
                            spec_.folder.string()));
  if (is_resumed() && spec_.origin->is_item) {
    start_.snapshot = std::make_shared<snapshot>();
    start_.snapshot->folder = snapshot_of(spec_.folder);
    if (uses_cache())
      heritage_.recall_cache();
    return fill_workspace();
  }
  spec_.origin->find_start([this, strand = strand_.shared_from_this()](
                               result<starting_point> given) {
    strand->post([this, given = std::move(given)] {
      if (done_)
        found_ = given;
    });
  });
  when([this] { return found_ || is_releasing_; },
       &preparation::fill_workspace);
  return {};
}

result<void> preparation::fill_workspace() {
  if (auto given = std::exchange(found_, std::nullopt)) {
    if (!*given)
      return fail(given->error());
    start_ = std::move(**given);
  }
  if (is_releasing_)
    return called_off();
  if (!is_resumed()) {
    discard_branch(spec_.folder);
    make_private_folders(spec_.folder);
    if (spec_.origin && spec_.origin->is_item)
      if (auto noted = record_snapshot(spec_.folder, start_.snapshot->folder);
          !noted)
        return noted;
    // A second `mkdir` or `git clone` would fail among the base's files, so a
    // setup that must run again gets the seed, as it did the first time.
    if (start_.taking || (!inherits() && !spec_.settings.setup.empty()))
      return seed();
  }
  const bool is_an_open_copy =
      !holds_changes(spec_.folder) && is_a_folder(files_.folder());
  method_ = may_overlay() && !is_an_open_copy ? start_.snapshot->method.load()
                                              : fork_method::copy;
  return open_branch();
}

/// Giving a whole workspace to `user` would copy every file into the layer.
bool preparation::may_overlay() const {
  return support_.mounts_overlays && spec_.settings.fork != fork_choice::copy &&
         spec_.settings.user.empty();
}

fork_method preparation::after(fork_method refused) const {
  return refused == fork_method::overlay &&
                 spec_.settings.fork == fork_choice::overlay
             ? fork_method::unprivileged_overlay
             : fork_method::copy;
}

result<void> preparation::open_branch() {
  const auto& from = start_.snapshot->folder;
  if (is_a_folder(upper_of(spec_.folder)))
    if (auto closed = close_branch(base_of(from), spec_.folder); !closed)
      return closed;
  for (; method_ != fork_method::copy; method_ = after(method_))
    if (open_layer(
            overlay_.emplace(overlay_request{
                from, method_, inherits() && is_a_folder(scratch_of(from))}),
            spec_.folder))
      return start_sandbox();
  overlay_.reset();
  return files_.open_copy(is_releasing_).and_then([this] {
    return start_sandbox();
  });
}

bool preparation::uses_cache() const {
  return spec_.settings.cache && spec_.settings.has_setup();
}

std::string preparation::image() const {
  return spec_.settings.image.value_or(std::string{default_image});
}

result<void> preparation::seed() {
  if (auto seeded = files_.seed(is_releasing_); !seeded)
    return seeded;
  if (spec_.only_to_collect && where_ != workspace_is::served)
    return fail("no sandbox is needed");
  if (is_resumed()) {
    if (uses_cache())
      heritage_.recall_cache();
    return start_sandbox();
  }
  is_seeded_ = true;
  // A mount would cover the image's files, and only a start pulls an image.
  const bool must_adopt =
      spec_.settings.works_in_its_image() && where_ != workspace_is::elsewhere;
  if (!must_adopt && !(uses_cache() && support_.images &&
                       support_.images->id_of(image()).empty()))
    return start_from_cache();
  auto reader = spec_;
  reader.only_reads_the_image = reader.resumable = true;
  reader.examines_the_image = false;
  return provision(std::move(reader), &preparation::read_image);
}

result<void> preparation::read_image() {
  if (!sandbox_.ready())
    return fail(sandbox_.lost().value_or("cancelled"));
  if (spec_.settings.works_in_its_image() && where_ != workspace_is::elsewhere)
    if (auto adopted = files_.adopt(sandbox_.workspace, is_releasing_);
        !adopted)
      return adopted;
  return release_then(&preparation::start_from_cache);
}

/// Only a container starts from the cache. Other sandboxes look once they are
/// up, which is when a pod's image has an id.
result<void> preparation::start_from_cache() {
  if (!uses_cache() || !support_.images)
    return start_sandbox();
  return heritage_.consult_cache(support_.images->id_of(image()), is_releasing_)
      .and_then([this] { return start_sandbox(); });
}

result<void> preparation::start_sandbox() {
  if (const auto& why = sandbox_.report().unconfirmed)
    return fail(*why);
  auto spec = spec_;
  spec.overlay = overlay_;
  spec.examines_the_image = !is_from_snapshot();
  const auto* cached = heritage_.cached();
  if (const auto own = inherits()                ? start_.snapshot->image
                       : cached && cached->facts ? cached->facts->image
                                                 : "";
      !own.empty()) {
    spec.settings.image = own;
    spec.settings.pull = false;
    spec.examines_the_image = false;
  }
  return provision(std::move(spec), &preparation::on_started);
}

result<void> preparation::on_started() {
  if (!sandbox_.ready() && overlay_ && !is_releasing_)
    return release_then(&preparation::try_next_method);
  const auto& ready = sandbox_.ready();
  if (!ready)
    return fail(sandbox_.lost().value_or("cancelled"));
  if (is_from_snapshot() && !is_seeded_)
    note_the_method();
  auto done = files_.send_to(sandbox_.workspace, is_releasing_);
  if (done && is_seeded_ && uses_cache() && !support_.images) {
    if (support_.outside == outside_changes::lost && ready->image_id.empty())
      files_.warn("the sandbox is not cached: its image has no id");
    else
      done = heritage_.consult_cache(ready->image_id, is_releasing_);
  }
  return done.and_then([this] { return restore_and_set_up(); });
}

result<void> preparation::try_next_method() {
  method_ = after(method_);
  return open_branch();
}

/// Only a start that worked shows that the overlay was to blame for the others.
void preparation::note_the_method() {
  auto& from = *start_.snapshot;
  if (!is_resumed())
    from.method = method_;
  const auto choice = spec_.settings.fork;
  if (method_ != fork_method::copy || is_resumed())
    return;
  if (choice == fork_choice::overlay)
    files_.warn("'fork' is overlay, but this sandbox cannot have one, so each "
                "branch gets a copy");
  else if (may_overlay() && from.is_slow_to_copy)
    files_.warn("each branch gets a copy of a large workspace; 'sandbox: "
                "{fork: overlay}' may be "
                "much faster, but a program that renames an inherited folder "
                "must then cope with "
                "EXDEV, as mv does");
}

result<void> preparation::restore_and_set_up() {
  if (spec_.only_to_collect)
    return succeed();
  if (const auto* cached = heritage_.cached()) {
    report_("setup: found in the cache");
    return (is_resumed() ? result<void>{}
                         : apply_changes(cached->folder, sandbox_.workspace))
        .and_then([&] {
          return restore_scratch(cached->folder, sandbox_.scratch,
                                 is_releasing_);
        })
        .and_then([this] { return finish_setup(); });
  }
  if (inherits() && !overlay_)
    return restore_scratch(start_.snapshot->folder, sandbox_.scratch,
                           is_releasing_)
        .and_then([this] { return finish_setup(); });
  if (inherits() || !spec_.settings.has_setup())
    return finish_setup();
  return heritage_.before_setup(spec_.may_fork || start_.is_shared)
      .and_then([this] { return switch_network(true); })
      .and_then([this] {
        return run_all(setup_commands(spec_.settings),
                       &preparation::leave_setup);
      });
}

result<void> preparation::switch_network(bool for_setup) {
  if (!spec_.settings.setup_network ||
      support_.outside == outside_changes::unknown)
    return {};
  return sandbox_.call(host_call{choose_network{for_setup}})
      .map([](const auto&) {});
}

result<void> preparation::leave_setup() {
  return switch_network(false).and_then([this] { return finish_setup(); });
}

result<void> preparation::run_all(std::vector<setup_command> commands,
                                  stage next) {
  commands_.assign(std::move_iterator{commands.rbegin()},
                   std::move_iterator{commands.rend()});
  after_commands_ = next;
  return run_next_command();
}

result<void> preparation::run_next_command() {
  if (commands_.empty())
    return (this->*after_commands_)();
  const auto& next = commands_.back();
  report_(fmt::format("{}: {}", next.key, excerpt(next.written)));
  sandbox_.send(next.call);
  when([this] { return sandbox_.is_answered() || is_releasing_; },
       &preparation::on_command_ended);
  return {};
}

result<void> preparation::on_command_ended() {
  if (!sandbox_.is_answered()) {
    sandbox_.cancel();
    when([this] { return sandbox_.is_answered(); },
         &preparation::on_command_ended);
    return {};
  }
  return check_outcome(commands_.back(), sandbox_.take_reply())
      .and_then([this] {
        commands_.pop_back();
        return run_next_command();
      });
}

result<void> preparation::finish_setup() {
  auto done = heritage_.after_setup(is_releasing_);
  heritage_.leave_cache();
  if (done && start_.taking)
    done = heritage_.take_snapshot(*start_.snapshot, start_.is_shared,
                                   readable_workspace(), is_releasing_);
  else if (done && is_from_snapshot() && is_seeded_)
    done = files_.replace_with_base(sandbox_.workspace, is_releasing_);
  start_.taking.reset();
  return done.and_then([this] {
    return run_all(start_commands(spec_.settings), &preparation::succeed);
  });
}

result<void> preparation::succeed() {
  files_.mark_ready();
  end({});
  return {};
}

std::filesystem::path preparation::readable_workspace() const {
  const bool is_on_host =
      !overlay_ && (where_ == workspace_is::the_run_s_folder ||
                    where_ == workspace_is::the_project);
  return is_on_host ? files_.folder() : "";
}

} // namespace troupe::core
