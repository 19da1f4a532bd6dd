#pragma once

// How `replace_text` edits a file, and how a model's `write_file` replaces one.
// The guest and the shell adapter share this, so that both answer alike.

#include "messages/values/sandbox_calls.hpp"
#include "providers/guest/nearest_text.hpp"

namespace troupe::core::guest {

inline tl::unexpected<error> too_large_to_edit(const std::string& path) {
  return fail(path + " is too large to edit; use execute_command");
}

/// What a file is to hold, and the `report` of its `file_written`.
struct new_content {
  std::string bytes;
  std::string report;
};

/// The line of a report for a file that had `names` hard links. Writing in
/// place would keep them, but would not be atomic, and could change a package
/// manager's store outside the workspace.
inline std::string report_of_links(std::uint64_t names) {
  return names < 2 ? ""
                   : "\n[The file had " + std::to_string(names) +
                         " hard links. Its other names keep the old content.]";
}

/// Carries out one `replace_text`.
class text_edit {
public:
  text_edit(std::string_view content, const replace_text& call)
      : content_(content), call_(call) {}

  result<new_content> apply() {
    if (call_.old_text.empty())
      return fail("old_str is empty; use write_file to fill " + call_.path);
    const bool is_utf8 = !call_.for_model || is_well_formed(content_);
    if (call_.for_model && has_a_utf16_mark(content_))
      return fail(call_.path + " is UTF-16; convert it with iconv to edit it");
    if (!is_utf8 && std::ranges::any_of(call_.new_text, [](unsigned char next) {
          return next >= 0x80;
        }))
      return fail(call_.path + " is not UTF-8, so new_str must be ASCII; or "
                               "convert the file with iconv");
    choose_line_ends();
    const auto first = find_text(searched_, old_);
    if (first == npos)
      return fail("old_str does not occur in " + call_.path +
                  (is_utf8 ? "; copy the text exactly"
                           : ", which is not UTF-8; match only its ASCII") +
                  nearest_text(content_, old_));
    if (const auto second = find_text(searched_, old_, first + 1);
        second != npos && !call_.replaces_all)
      return fail("old_str occurs more than once in " + call_.path +
                  ", first at lines " + line_at(first) + " and " +
                  line_at(second) +
                  "; include more of the text around it, or set replace_all");
    if (!replace_from(first))
      return too_large_to_edit(call_.path);
    if (call_.for_model)
      report(is_utf8);
    return std::move(made_);
  }

private:
  static constexpr auto npos = std::string_view::npos;
  static constexpr std::size_t places_shown = 5;

  /// A model cannot be trusted to copy line ends, so its edits ignore them,
  /// unless they are all that it changes. An author's do so only after a miss.
  void choose_line_ends() {
    if (!call_.for_model && find_text(content_, old_) != npos)
      return;
    auto bare_old = with_bare_line_ends(old_);
    auto bare_new = with_bare_line_ends(new_);
    if (bare_old == bare_new || old_.ends_with('\r') ||
        content_.find('\n') == npos)
      return;
    old_ = std::move(bare_old);
    new_ = std::move(bare_new);
    has_crlf_ = content_.find("\r\n") != npos;
    if (has_crlf_)
      searched_ = bare_ = with_bare_line_ends(content_);
  }

  std::string line_at(std::size_t at) const {
    return std::to_string(count_line_ends(searched_.substr(0, at)) + 1);
  }

  /// Takes the bytes of the file that stand for `size` bytes of `searched_`.
  std::string_view take(std::size_t size) {
    const auto from = taken_;
    if (!has_crlf_)
      taken_ += size;
    for (; has_crlf_ && size > 0; --size)
      taken_ += content_.substr(taken_).starts_with("\r\n") ? 2 : 1;
    return content_.substr(from, taken_ - from);
  }

  /// Whether the line that holds offset `at` ends in CRLF. A last line with no
  /// end counts as the one before it.
  bool ends_in_crlf(std::size_t at) {
    if (line_end_ == npos || (line_end_ < at && at <= last_line_end_))
      line_end_ = std::min(content_.find('\n', at), last_line_end_);
    if (at > last_line_end_)
      line_end_ = last_line_end_;
    return line_end_ > 0 && content_[line_end_ - 1] == '\r';
  }

  /// Each new line ends as the line that it replaces did.
  void append_in_place_of(std::size_t from) {
    if (!has_crlf_) {
      made_.bytes += new_;
      return;
    }
    for (const char next : new_) {
      if (next == '\n') {
        made_.bytes.append(ends_in_crlf(from) ? 1 : 0, '\r');
        from = std::max(from, std::min(line_end_ + 1, taken_ - 1));
      }
      made_.bytes += next;
    }
  }

  bool replace_from(std::size_t first) {
    made_.bytes.reserve(content_.size() + new_.size());
    std::size_t done = 0;
    for (auto at = first; at != npos; ++count_) {
      made_.bytes += take(at - done);
      const auto start = made_.bytes.size();
      const auto from = taken_;
      take(old_.size());
      append_in_place_of(from);
      if (count_ < places_shown)
        places_.emplace_back(start, made_.bytes.size());
      if (made_.bytes.size() > call_.max_bytes)
        return false;
      done = at + old_.size();
      at = call_.replaces_all ? find_text(searched_, old_, done) : npos;
    }
    made_.bytes += content_.substr(taken_);
    return made_.bytes.size() <= call_.max_bytes;
  }

  void report(bool is_utf8) {
    auto& said = made_.report;
    if (call_.replaces_all)
      said += "\n[Occurrences replaced: " + std::to_string(count_) + ".]";
    if (!is_utf8 || is_binary(content_))
      said += "\n[The file is not UTF-8 text. Its other bytes are unchanged.]";
    constexpr int margin = 2;
    constexpr std::size_t most_lines = 40;
    const std::string_view all = made_.bytes;
    std::size_t shown_to = 0;
    std::size_t lines = 0;
    for (const auto& [start, end] : places_) {
      auto at = start_of_line(all, start);
      for (int step = 0; step < margin && at > 0; ++step)
        at = start_of_line(all, at - 1);
      at = std::max(at, shown_to);
      auto number = count_line_ends(all.substr(0, at));
      auto rest = all.substr(at);
      for (int after = 0; !rest.empty(); at = all.size() - rest.size()) {
        if (at > start && at >= end && ++after > margin)
          break;
        if (++lines > most_lines) {
          said += "\n[...]";
          return;
        }
        said += "\n" + std::to_string(++number) + "\t" +
                shown_line(take_line(rest), start - std::min(start, at));
      }
      shown_to = at;
    }
  }

  std::string_view content_;
  const replace_text& call_;
  std::string old_ = call_.old_text;
  std::string new_ = call_.new_text;
  std::string bare_;
  std::string_view searched_ = content_;
  bool has_crlf_ = false; ///< `searched_` is `bare_`, and not the file.
  std::size_t taken_ = 0;
  std::size_t line_end_ = npos;
  std::size_t last_line_end_ = content_.rfind('\n');
  std::size_t count_ = 0;
  /// The start and the end in the new file of each of the first replacements.
  std::vector<std::pair<std::size_t, std::size_t>> places_;
  new_content made_;
};

/// How much of a file `fit_rewrite` is given.
inline constexpr std::size_t judged_before_a_rewrite = 4 * 1024 * 1024;

/// Fits a model's `write_file` to the file that it replaces, which held `old`.
/// The result's `bytes` are empty if the content is to be written as it is.
inline result<new_content> fit_rewrite(std::string_view old,
                                       const write_file& call) {
  const std::string_view content = call.content;
  if (old.size() == judged_before_a_rewrite)
    old = old.substr(0, old.rfind('\n') + 1);
  new_content made;
  if (!is_well_formed(old) || is_binary(old)) {
    if (content.find("\xEF\xBF\xBD") != content.npos)
      return fail(call.path + " is not UTF-8, and U+FFFD would take the place "
                              "of its bytes; use str_replace, or iconv");
    made.report = "\n[The old content was binary or in another encoding. The "
                  "file is now UTF-8.]";
    return made;
  }
  const auto has_a_bare_end = [](std::string_view text) {
    return text.size() - with_bare_line_ends(text).size() <
           count_line_ends(text);
  };
  if (old.find("\r\n") != old.npos && has_a_bare_end(content)) {
    if (!has_a_bare_end(old)) {
      for (const char next : with_bare_line_ends(content))
        made.bytes.append(next == '\n' ? 1 : 0, '\r') += next;
      made.report = "\n[The file keeps its CRLF line ends.]";
    } else if (content.find("\r\n") == content.npos) {
      made.report = "\n[The file had both CRLF and LF line ends, and now has "
                    "only LF.]";
    }
  }
  if (old.starts_with(utf8_mark) && !content.starts_with(utf8_mark) &&
      !content.empty()) {
    made.bytes = std::string{utf8_mark}.append(
        made.bytes.empty() ? content : std::string_view{made.bytes});
    made.report += "\n[The file keeps its byte order mark.]";
  }
  return made;
}

} // namespace troupe::core::guest
