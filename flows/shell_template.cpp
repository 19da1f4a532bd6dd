#include "flows/shell_template.hpp"

#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {

/// Follows POSIX quoting through a script in which a NUL marks each hole.
class script_rewriter {
public:
  script_rewriter(std::string_view marked, shell_template& target)
      : in_(marked), out_(target.script_), holes_(target.holes_) {}

  void run() {
    while (!in_.empty()) {
      if (in_.front() == '\0')
        put_hole();
      else if (!step_in_document() && !step_in_single_quotes() &&
               !step_over_expansion())
        step();
    }
  }

private:
  enum class quoting : std::uint8_t {
    code,
    parentheses,
    case_body,
    braces,
    backticks,
    arithmetic,
    single_quotes,
    double_quotes,
    document,
    literal_document,
  };

  struct document {
    std::string delimiter;
    bool literal = false;
    bool strips_tabs = false;
  };

  static constexpr std::string_view own_delimiter = "troupe_end_of_text";

  struct level {
    quoting is = quoting::code;
    bool in_arithmetic = false; ///< Quotes and braces inherit this.
  };

  quoting here() const { return levels_.back().is; }

  void push(quoting inside, std::size_t opener_size = 0) {
    const bool inherits =
        inside == quoting::double_quotes || inside == quoting::braces;
    levels_.push_back({inside, inherits ? levels_.back().in_arithmetic
                                        : inside == quoting::arithmetic});
    copy(opener_size);
  }

  void copy(std::size_t count) {
    out_ += in_.substr(0, count);
    in_.remove_prefix(std::min(count, in_.size()));
  }

  bool enter(std::string_view opener, quoting inside) {
    if (!in_.starts_with(opener))
      return false;
    push(inside, opener.size());
    return true;
  }

  void leave() {
    levels_.pop_back();
    copy(1);
  }

  void put_hole() {
    in_.remove_prefix(1);
    const auto name = fmt::format("troupe_{}", ++holes_seen_);
    const bool in_arithmetic = levels_.back().in_arithmetic;
    holes_.at(holes_seen_ - 1).in_arithmetic = in_arithmetic;
    // This form is one whole word both bare and inside double quotes.
    const auto whole = fmt::format("${{{0}+\"${0}\"}}", name);
    if (in_arithmetic || here() >= quoting::document)
      out_ += "${" + name + "}";
    else
      out_ += here() == quoting::single_quotes ? "'" + whole + "'" : whole;
  }

  bool step_in_single_quotes() {
    if (here() != quoting::single_quotes)
      return false;
    in_.front() == '\'' ? leave() : copy(1);
    return true;
  }

  /// Handles the escapes and expansions that code, double quotes and
  /// here-documents share.
  bool step_over_expansion() {
    const char next = in_.front();
    const bool before_hole = in_.size() > 1 && in_[1] == '\0';
    if ((next == '\\' || next == '$') && before_hole) {
      out_ += '\\';
      copy(1);
    } else if (next == '\\' || in_.starts_with("$$")) {
      copy(2);
      escape_ends_at_ = out_.size();
    } else if (next == '`' && here() == quoting::backticks) {
      leave();
    } else if (enter("$((", quoting::arithmetic)) {
      push(quoting::arithmetic); // Each of the two parentheses is a level.
    } else {
      return (here() <= quoting::backticks && enter("${", quoting::braces)) ||
             enter("$(", quoting::parentheses) ||
             enter("`", quoting::backticks);
    }
    return true;
  }

  void step() {
    const char next = in_.front();
    if (here() == quoting::document)
      return copy(1);
    if (here() == quoting::double_quotes)
      return next == '"' ? leave() : copy(1);
    const bool in_arithmetic = here() == quoting::arithmetic;
    if ((next == ')' && (in_arithmetic || here() == quoting::parentheses)) ||
        (next == '}' && here() == quoting::braces))
      return leave();
    if (enter("'", quoting::single_quotes) ||
        enter("\"", quoting::double_quotes))
      return;
    if (here() == quoting::braces)
      return copy(1);
    if (enter("(", in_arithmetic ? here() : quoting::parentheses))
      return;
    if (starts_a_word() && !in_arithmetic) {
      if (next == '#')
        return skip_comment();
      // In a `case`, a pattern's lone parenthesis closes nothing.
      if (in_.starts_with("case ") && starts_a_command())
        return push(quoting::case_body, 5);
      if (here() == quoting::case_body && in_.starts_with("esac"))
        return leave();
    }
    if (in_.starts_with("<<<"))
      return copy(3);
    if (in_.starts_with("<<") && !in_arithmetic)
      return announce_document();
    copy(1);
    if (next == '\n')
      begin_document();
  }

  bool starts_a_word() const {
    return out_.size() != escape_ends_at_ &&
           std::string_view{" \t\n;&|(`"}.find(out_.back()) !=
               std::string_view::npos;
  }

  bool starts_a_command() const {
    std::string_view before = out_;
    before = before.substr(0, before.find_last_not_of(" \t") + 1);
    return std::string_view{"\n;&|(){`"}.find(before.back()) !=
               std::string_view::npos ||
           before.ends_with("then") || before.ends_with("do") ||
           before.ends_with("else");
  }

  void skip_comment() {
    while (!in_.empty() && in_.front() != '\n')
      in_.front() == '\0' ? put_hole() : copy(1);
  }

  /// A here-document with a quoted delimiter expands nothing, so it is
  /// rewritten as an expanding document in which everything but the holes is
  /// escaped.
  void announce_document() {
    document next{.strips_tabs = in_.starts_with("<<-")};
    copy(next.strips_tabs ? 3 : 2);
    copy(std::min(in_.find_first_not_of(" \t"), in_.size()));
    std::size_t size = 0;
    for (char quote = 0; size < in_.size() && in_[size] != '\0'; ++size) {
      const char letter = in_[size];
      if (quote == 0 &&
          std::string_view{" \t\n;&|<>()"}.find(letter) != std::string::npos)
        break;
      if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"')))
        quote = quote == 0 ? letter : '\0';
      else if (letter != '\\' || quote != 0)
        next.delimiter += letter;
    }
    next.literal = next.delimiter.size() != size;
    out_ += next.literal ? own_delimiter : in_.substr(0, size);
    in_.remove_prefix(size);
    documents_.push_back(std::move(next));
  }

  void begin_document() {
    if (!documents_.empty() && !in_document_) {
      in_document_ = true;
      push(documents_.front().literal ? quoting::literal_document
                                      : quoting::document);
    }
  }

  bool step_in_document() {
    if (here() < quoting::document)
      return false;
    if (out_.back() == '\n' && end_document())
      return true;
    if (here() == quoting::document)
      return false;
    if (std::string_view{"\\$`"}.find(in_.front()) != std::string_view::npos)
      out_ += '\\';
    copy(1);
    return true;
  }

  bool end_document() {
    const auto& open = documents_.front();
    const auto line = in_.substr(0, in_.find('\n'));
    const auto tabs = open.strips_tabs ? line.find_first_not_of('\t') : 0;
    if (line.substr(std::min(tabs, line.size())) != open.delimiter)
      return false;
    out_ += open.literal ? own_delimiter : line;
    in_.remove_prefix(line.size());
    copy(1);
    documents_.pop_front();
    levels_.pop_back();
    in_document_ = false;
    begin_document();
    return true;
  }

  std::string_view in_;
  std::string& out_;
  std::vector<shell_template::hole>& holes_;
  std::size_t holes_seen_ = 0;
  std::size_t escape_ends_at_ = 0;
  std::vector<level> levels_{level{}};
  std::deque<document> documents_;
  bool in_document_ = false;
};

shell_template::shell_template(const text_template& written)
    : written_(written.written()) {
  std::string marked;
  for (const auto& piece : written.pieces()) {
    marked += piece.name.empty() ? piece.text : std::string(1, '\0');
    if (!piece.name.empty())
      holes_.push_back({piece});
  }
  // A NUL that the author wrote is left for the sandbox to refuse.
  if (holes_.empty() || written_.find('\0') != std::string::npos) {
    script_ = written_;
    return;
  }
  // The arguments are copied to named variables, which outlive `shift` and mean
  // the same inside a function. The copies are all on the first line, so that
  // the shell's line numbers stay right.
  for (std::size_t number = 1; number <= holes_.size(); ++number)
    script_ += fmt::format("troupe_{0}=${{{0}}} ", number);
  script_ += "; set --; ";
  script_rewriter{marked, *this}.run();
}

result<run_command> shell_template::render(const step_context& context,
                                           const warner& warn) const {
  run_command command{.script = script_};
  command.arguments.reserve(holes_.size());
  for (const auto& [source, in_arithmetic] : holes_) {
    const auto& text =
        command.arguments.emplace_back(to_text(*source.fill(context, warn)));
    if (in_arithmetic && !to_number(trim(text)))
      return fail(fmt::format("{} is inside $(( )), so it must be a number, "
                              "not '{}'",
                              source.text, excerpt(text)));
  }
  return command;
}

std::string shell_template::described(const run_command& rendered) const {
  auto text = written_;
  for (std::size_t at = 0; at < holes_.size(); ++at)
    text.append("\n")
        .append(holes_[at].source.text)
        .append(" = ")
        .append(rendered.arguments[at]);
  return text;
}

} // namespace troupe::core
