#include "cli/progress.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "messages/text/text.hpp"
#include "messages/values/overloaded.hpp"

namespace troupe::core::cli {
namespace {

double seconds(std::chrono::nanoseconds span) {
  return std::chrono::duration<double>{span}.count();
}

} // namespace

bool progress_view::wants(const event& happened) const {
  return std::visit(
      overloaded{
          [](const events::warning&) { return true; },
          [&](const events::step_finished& body) {
            return !quiet_ && !body.restored;
          },
          [&](const events::context_shortened&) { return !quiet_; },
          [&](const events::retrying&) { return !quiet_; },
          [&](const events::approval_asked&) { return !quiet_; },
          [&](const events::approval_answered&) { return !quiet_; },
          [&](const events::sandbox_changed& body) {
            return !quiet_ &&
                   (body.state == "provisioning" || body.state == "ready") &&
                   !body.detail.empty();
          },
          [](const auto&) { return false; },
      },
      happened.body);
}

void progress_view::read(const event& happened) {
  const auto& path = happened.path;
  std::visit(
      overloaded{
          [&](const events::warning& body) {
            add("warning:",
                path.empty() ? body.message : path + ": " + body.message);
          },
          [&](const events::step_finished& body) {
            // A failure's reason is printed when the run ends, but a skip's
            // reason appears only here.
            const bool says_why =
                body.state == status::skipped && !body.error.empty();
            add(body.state == status::succeeded ? "ok" : to_string(body.state),
                fmt::format("{} ({:.2f} s{}{}){}{}", path, seconds(body.took),
                            body.model.empty() ? "" : ", ", body.model,
                            says_why ? ": " : "",
                            says_why ? excerpt(codec_.shown(body.error), 400)
                                     : ""));
          },
          [&](const events::retrying& body) {
            add("retrying",
                fmt::format("{} in {:g} s: {}", path, seconds(body.delay),
                            excerpt(codec_.shown(body.why), 400)));
          },
          [&](const events::approval_asked& body) {
            add("asking", fmt::format("{} ({}): {}", path, body.id,
                                      codec_.shown(body.subject, 400)));
          },
          [&](const events::approval_answered& body) {
            add(body.approved ? "approved" : "denied",
                fmt::format("{} ({})", path, body.id));
          },
          [&](const events::context_shortened& body) {
            add("shortened",
                fmt::format("{} did not fit the model's context: {} bytes of "
                            "{} left out",
                            path, body.bytes,
                            body.exchanges > 0 ? "earlier exchanges"
                                               : "tool results"));
          },
          [&](const events::sandbox_changed& body) {
            add("sandbox", fmt::format("{}: {}", body.state, body.detail));
          },
          [](const auto&) {},
      },
      happened.body);
}

void progress_view::missed(std::size_t count) {
  add("...", fmt::format("{} lines left out: the display fell behind", count));
}

void progress_view::add(std::string_view word, std::string text) {
  std::replace(text.begin(), text.end(), '\n', ' ');
  fmt::format_to(std::back_inserter(lines_), "{:<9} {}\n", word,
                 codec_.shown(text));
}

void progress_view::flush() {
  if (!lines_.empty())
    print_note(std::exchange(lines_, {}));
}

} // namespace troupe::core::cli
