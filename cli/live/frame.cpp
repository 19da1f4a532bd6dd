#include "cli/live/frame.hpp"

#include <fmt/format.h>

#include "cli/number_format.hpp"
#include "flows/step.hpp"

namespace troupe::core::cli {
namespace {

using namespace std::chrono_literals;
using busy = step_node::busy;

constexpr std::size_t widest_frame = 110;
constexpr std::size_t running_branches_shown = 4;
constexpr std::size_t most_rows_considered = 400;
constexpr std::size_t longest_detail = 400;

struct mark {
  std::string_view unicode;
  std::string_view ascii;
  text_style colour;
};

/// The mark of each `status`, in the order of that enum.
constexpr std::array<mark, 5> ending_marks{{{"✓", "+", text_style::green},
                                            {"↷", "-", text_style::yellow},
                                            {"✗", "x", text_style::red},
                                            {"■", "#", text_style::faint},
                                            {"?", "?", text_style::yellow}}};

constexpr std::array<std::string_view, 8> spinner{"⠋", "⠙", "⠸", "⢰",
                                                  "⣠", "⣄", "⡆", "⠇"};

std::string times(std::string_view piece, std::size_t count) {
  std::string all;
  while (count-- > 0)
    all += piece;
  return all;
}

/// Returns the one argument that says most about a call.
std::string gist_of(const value& arguments) {
  for (const auto* name : {"command", "pattern", "path", "agent"})
    if (const auto text = text_field(arguments, name); !text.empty())
      return std::string{text};
  return arguments.is_object() && !arguments.empty() &&
                 arguments.front().is_string()
             ? to_text(arguments.front())
             : "";
}

class painter {
public:
  painter(const screen& on, const line_codec& codec, moment now)
      : screen_(on), codec_(codec), now_(now),
        // Some terminals wrap as soon as the last column is written.
        width_(
            std::min(widest_frame, std::max<std::size_t>(on.columns, 2) - 1)) {}

  std::vector<std::string> paint(const run_tree& run, bool is_stopping) {
    shows_cost_ = run.root.used.cost.has_value();
    if (!run.root.ending) {
      add_heading(run, is_stopping);
      add_sandboxes(run);
    }
    const auto heading_rows = rows_.size();
    add_what_is_inside(run.root, 0);
    return fitted(heading_rows);
  }

private:
  struct painted {
    std::string bytes;
    bool is_past = false;
  };

  row indented(std::size_t depth) const {
    return row{screen_, width_}.add(
        std::string(std::min(2 * depth, width_ / 4), ' '));
  }

  std::string shown(std::string_view text) const {
    return codec_.shown(text, longest_detail);
  }

  std::chrono::nanoseconds time_in(const step_node& step) const {
    return step.ending ? step.took : now_ - step.began;
  }

  void add_heading(const run_tree& run, bool is_stopping) {
    auto line = indented(0);
    if (is_stopping)
      line.add("stopping", text_style::yellow)
          .add_if_it_fits(": Ctrl-C again leaves at once");
    else
      line.add(shown(run.name), text_style::bold, 12);
    line.add_if_it_fits("  " + rounded_time(time_in(run.root)));
    const auto& used = run.root.used;
    if (used.input + used.output > 0)
      line.add_if_it_fits(
          fmt::format("  {} tokens", with_commas(used.input + used.output)));
    if (used.cost)
      line.add_if_it_fits("  " + in_dollars(*used.cost));
    if (run.replies_reused > 0)
      line.add_if_it_fits(
          fmt::format("  {} reused", with_commas(run.replies_reused)));
    for (const auto& model : run.models)
      line.add_if_it_fits("  " + shown(model), text_style::faint);
    rows_.push_back({line.bytes()});
  }

  void add_sandboxes(const run_tree& run) {
    auto line = indented(0);
    if (run.sandboxes.size() == 1) {
      const auto& only = run.sandboxes.begin()->second;
      line.add("sandbox ", text_style::faint)
          .add(only.state, style_of(only.state));
      if (!only.detail.empty())
        line.add(": " + shown(only.detail), text_style::faint);
    } else if (!run.sandboxes.empty()) {
      std::map<std::string_view, std::size_t> in_state;
      for (const auto& each : run.sandboxes)
        ++in_state[each.second.state];
      line.add("sandboxes", text_style::faint);
      for (const auto& [state, count] : in_state)
        line.add(fmt::format("  {} {}", count, state), style_of(state));
    }
    if (!run.sandboxes.empty())
      rows_.push_back({line.bytes()});
  }

  static text_style style_of(std::string_view sandbox_state) {
    return sandbox_state == "ready"  ? text_style::green
           : sandbox_state == "lost" ? text_style::red
                                     : text_style::yellow;
  }

  void add_what_is_inside(const step_node& step, std::size_t depth) {
    if (step.is_folded())
      add_bar(step, depth);
    if (step.forgotten > 0)
      add_remark(depth, fmt::format("{} earlier", with_commas(step.forgotten)),
                 true);
    for (const auto* child : step.ended)
      if (rows_.size() < most_rows_considered)
        add_step(*child, depth);
    std::size_t added = 0;
    for (const auto* child : step.running) {
      if (rows_.size() >= 2 * most_rows_considered ||
          (step.is_folded() && added == running_branches_shown))
        break;
      add_step(*child, depth);
      ++added;
    }
    if (const auto more = step.running.size() - added; more > 0)
      add_remark(depth, fmt::format("and {} more under way", with_commas(more)),
                 false);
  }

  void add_remark(std::size_t depth, const std::string& text, bool is_past) {
    rows_.push_back(
        {indented(depth + 1).add(text, text_style::faint).bytes(), is_past});
  }

  void add_step(const step_node& step, std::size_t depth) {
    const auto& used = step.used;
    const auto tokens = static_cast<double>(used.input + used.output);
    auto figures =
        width_ < 30 ? ""
        : width_ < 60
            ? "  " + rounded_time(time_in(step))
            : fmt::format("  {:>7}{:>11}", rounded_time(time_in(step)),
                          tokens > 0 ? rounded_count(tokens) + " tok" : "");
    if (shows_cost_ && width_ >= 75)
      figures += fmt::format("{:>11}", used.cost ? in_dollars(*used.cost) : "");
    const auto above = step.parent->path.size();
    const auto sign =
        step.ending ? ending_marks.at(static_cast<std::size_t>(*step.ending))
                    : turning_mark();
    auto line = indented(depth);
    line.add(screen_.has_unicode ? sign.unicode : sign.ascii, sign.colour)
        .add(" " + shown(step.path.substr(above > 0 ? above + 1 : 0)),
             text_style::plain, figures.size());
    if (const auto [text, colour] = activity_of(step); !text.empty())
      line.add("  " + text, colour, figures.size());
    if (!figures.empty())
      line.leave(figures.size())
          .add(figures.substr(0, figures.find_last_not_of(' ') + 1),
               text_style::faint);
    rows_.push_back({line.bytes(), step.ending.has_value()});
    add_what_is_inside(step, depth + 1);
  }

  mark turning_mark() const {
    const auto tick = static_cast<std::size_t>(now_.time_since_epoch() / 100ms);
    return {spinner.at(tick % spinner.size()), "*", text_style::cyan};
  }

  std::pair<std::string, text_style> activity_of(const step_node& step) const {
    if (step.ending) {
      // A container step's error repeats its child's, and the row already names
      // the step.
      std::string_view why = step.subject;
      const auto naming = fmt::format("step {} failed: ", step.path);
      why.remove_prefix(why.starts_with(naming) ? naming.size() : 0);
      return {step.ended.empty() ? shown(why) : "",
              ending_marks.at(static_cast<std::size_t>(*step.ending)).colour};
    }
    switch (step.doing) {
    case busy::waiting_for_model:
      return {"waiting for the model", text_style::faint};
    case busy::thinking:
      return {"thinking", text_style::cyan};
    case busy::in_tool:
      return {shown(step.subject) + " " + shown(gist_of(*step.detail)),
              text_style::cyan};
    case busy::in_command:
      return {step.detail->is_string() ? shown(text_of(step.detail)) : "",
              text_style::cyan};
    case busy::retrying:
      return {"will retry: " + shown(step.subject), text_style::yellow};
    case busy::asking:
      return {"waiting for approval: " + shown(step.subject),
              text_style::yellow};
    case busy::otherwise:
      break;
    }
    return {step.kind == steps::approve::key ? "waiting for approval" : "",
            text_style::yellow};
  }

  void add_bar(const step_node& step, std::size_t depth) {
    const auto& [count, since, ended_before] = *step.branches;
    auto line = indented(depth);
    const auto length =
        line.room() < 36 ? 0 : std::min<std::size_t>(line.room() / 4, 30);
    const auto filled = length * count.ended / count.all;
    line.add(times(screen_.has_unicode ? "━" : "#", filled), text_style::green)
        .add(times(screen_.has_unicode ? "─" : ".", length - filled),
             text_style::faint)
        .add(fmt::format("{}{}/{}", length > 0 ? " " : "",
                         with_commas(count.ended), with_commas(count.all)));
    if (count.failed > 0)
      line.add_if_it_fits(fmt::format("  {} failed", with_commas(count.failed)),
                          text_style::red);
    const std::chrono::duration<double> spent =
        step.began + time_in(step) - since;
    if (count.ended > ended_before && spent > 0s) {
      const auto rate =
          static_cast<double>(count.ended - ended_before) / spent.count();
      if (!step.ending)
        line.add_if_it_fits(fmt::format(
            "  {} left",
            rounded_time(1s * static_cast<double>(count.all - count.ended) /
                         rate)));
      line.add_if_it_fits(rate < 1 ? fmt::format("  {:.1f}/min", 60 * rate)
                          : rate < 10
                              ? fmt::format("  {:.1f}/s", rate)
                              : fmt::format("  {}/s", rounded_count(rate)),
                          text_style::faint);
    }
    rows_.push_back({line.bytes(), step.ending.has_value()});
  }

  /// Fits the rows to the screen. Rows of ended steps are dropped first, from
  /// the top.
  std::vector<std::string> fitted(std::size_t heading_rows) {
    const auto room = std::max<std::size_t>(screen_.rows, 1);
    const bool overflows = rows_.size() > room;
    const auto kept = overflows && room > heading_rows + 1 ? room - 1 : room;
    auto excess = overflows ? rows_.size() - kept : 0;
    std::vector<std::string> lines;
    for (auto& next : rows_) {
      if (next.is_past && excess > 0)
        --excess;
      else if (lines.size() < kept)
        lines.push_back(std::move(next.bytes));
    }
    if (kept < room)
      lines.push_back(
          indented(1)
              .add(fmt::format("{} rows do not fit", rows_.size() - kept),
                   text_style::faint)
              .bytes());
    return lines;
  }

  const screen& screen_;
  const line_codec& codec_;
  moment now_;
  std::size_t width_;
  bool shows_cost_ = false;
  std::vector<painted> rows_;
};

} // namespace

std::vector<std::string> draw_frame(const run_tree& run, const screen& on,
                                    const line_codec& codec, moment now,
                                    bool is_stopping) {
  return painter{on, codec, now}.paint(run, is_stopping);
}

} // namespace troupe::core::cli
