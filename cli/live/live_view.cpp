#include "cli/live/live_view.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/terminal.hpp"
#include "messages/text/text.hpp"
#include "providers/io/thread.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::chrono::milliseconds between_frames{100};
constexpr std::size_t most_rows_left_behind = 60;

bool speaks_utf8(const environment& host) {
  for (const auto* name : {"LC_ALL", "LC_CTYPE", "LANG"})
    if (const auto locale = lowercase(host.find(name).value_or(""));
        !locale.empty())
      return locale.find("utf-8") != locale.npos ||
             locale.find("utf8") != locale.npos;
  return false;
}

/// Reads the terminal's size. Each frame does so, so a resize needs no signal
/// handler.
screen at_its_size(screen known) {
  if (winsize size{}; ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 &&
                      size.ws_col > 0 && size.ws_row > 0) {
    known.columns = size.ws_col;
    known.rows = size.ws_row;
  }
  return known;
}

} // namespace

std::shared_ptr<live_view> live_view::if_watched(const environment& host,
                                                 line_codec codec) {
  const auto kind = host.find("TERM").value_or("");
  if (::isatty(STDERR_FILENO) != 1 || kind.empty() || kind == "dumb" ||
      is_in_the_background())
    return nullptr;
  return std::make_shared<live_view>(
      screen{.has_colour = host.find("NO_COLOR").value_or("").empty(),
             .has_unicode = speaks_utf8(host)},
      std::move(codec));
}

live_view::live_view(screen abilities, line_codec codec)
    : screen_(abilities), codec_(std::move(codec)) {}

live_view::~live_view() {
  stop_drawing();
}

bool live_view::wants(const event& happened) const {
  return !std::holds_alternative<events::checkpoint_recorded>(happened.body) &&
         !std::holds_alternative<events::call_sent>(happened.body);
}

void live_view::read(const event& happened) {
  {
    const std::lock_guard held{mutex_};
    tree_.take(happened);
  }
  if (std::holds_alternative<events::run_started>(happened.body))
    drawer_ = io::quiet_thread([this] { keep_drawing(); });
  if (std::holds_alternative<events::run_finished>(happened.body))
    finished_ = happened.time;
}

/// The last frame may wait for the terminal, so it is drawn only here, after
/// the journal has been flushed.
void live_view::flush() {
  const auto finished = std::exchange(finished_, std::nullopt);
  if (!finished)
    return;
  stop_drawing();
  auto on = at_its_size(screen_);
  on.rows = most_rows_left_behind;
  leave_panel(draw_frame(tree_, on, codec_, *finished, false));
}

void live_view::show_stopping() {
  const std::lock_guard held{mutex_};
  is_stopping_ = true;
}

void live_view::keep_drawing() {
  std::size_t last_width = 0;
  std::unique_lock held{mutex_};
  while (
      !ended_.wait_for(held, between_frames, [this] { return has_ended_; })) {
    auto on = at_its_size(screen_);
    on.rows -= std::min(on.rows, rows_above_the_panel);
    const auto frame = draw_frame(
        tree_, on, codec_, std::chrono::system_clock::now(), is_stopping_);
    held.unlock();
    show_panel(frame, std::exchange(last_width, on.columns) != on.columns);
    held.lock();
  }
}

void live_view::stop_drawing() {
  {
    const std::lock_guard held{mutex_};
    has_ended_ = true;
  }
  ended_.notify_one();
  if (drawer_.joinable())
    drawer_.join();
}

} // namespace troupe::core::cli
