// Reads the keys that give a loop its items.

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "config/loading.hpp"
#include "messages/text/encoding.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

using source = item_source::source;

void read_source(file_scope& file, fields& keys, const location& where,
                 item_source& into) {
  int sources = 0;
  for (const auto& [wanted, from] :
       {std::pair{&keys_of::items<>["over"], source::over},
        std::pair{&keys_of::items<>["lines"], source::lines},
        std::pair{&keys_of::items<>["from_file"], source::file},
        std::pair{&keys_of::items<>["from_csv"], source::csv},
        std::pair{&keys_of::items<>["from_jsonl"], source::jsonl},
        std::pair{&keys_of::items<>["glob"], source::glob}}) {
    const auto* found = keys.peek(*wanted);
    if (found != nullptr && ++sources > 1)
      file.report.error(found->key->where, "a loop has one source of items");
    if (found != nullptr && from == source::over && found->content->is_list()) {
      into.list = share(to_value(*keys.take(*wanted)));
    } else if (const auto written = keys.text(*wanted)) {
      auto name = trim(*written);
      const bool is_variable = from == source::over || from == source::lines;
      if (is_variable && name.starts_with("{{") && name.ends_with("}}"))
        name = trim(name.substr(2, name.size() - 4));
      into.from = from;
      into.named = is_variable ? text_template::literal(std::string{name})
                               : file.parse(name);
    }
  }
  if (sources == 0)
    file.report.error(
        where, "this loop has no items",
        "give it over, lines, glob, from_file, from_csv or from_jsonl");
}

void read_header(const node& written, csv_format& into, reporter& report) {
  const double line = to_number(trim(written.text)).value_or(0);
  std::set<std::string_view> names;
  for (const auto& name : written.items)
    if (!trim(name->text).empty() && names.insert(trim(name->text)).second)
      into.names.emplace_back(trim(name->text));
  if (const auto has_one = written.boolean())
    into.header_line = *has_one ? 1 : 0;
  else if (line >= 1 && line <= 1e12 && std::trunc(line) == line)
    into.header_line = static_cast<std::size_t>(line);
  else if (!names.empty() && names.size() == written.items.size())
    into.header_line = 0;
  else
    report.error(written.where,
                 "'header' must be true, false, the header's line number, or a "
                 "list of different names");
}

void read_file_format(fields& keys, item_source& into) {
  auto& report = keys.report();
  // Returns the key's value, if it has one and the loop has a use for it.
  const auto take = [&](const key& wanted, bool applies, const char* sources) {
    const auto* found = keys.take_entry(wanted);
    if (found != nullptr && !applies)
      report.error(found->key->where,
                   fmt::format("'{}' is only for {}", wanted.name, sources));
    return found != nullptr && applies ? found->content.get() : nullptr;
  };
  const bool is_table = into.from == source::csv;
  if (const auto* name = take(keys_of::items<>["encoding"],
                              is_table || into.from == source::file ||
                                  into.from == source::jsonl,
                              "from_file, from_csv and from_jsonl")) {
    into.encoding = trim(name->text);
    if (!is_known_encoding(into.encoding))
      report.error(
          name->where,
          fmt::format("'{}' is not an encoding", excerpt(name->text)),
          "try utf-8, utf-16, windows-1252 or cp932; iconv -l lists them all");
  }
  if (const auto* written =
          take(keys_of::items<>["delimiter"], is_table, "from_csv")) {
    const auto& text = written->text;
    if (text == "\\t" || lowercase(text) == "tab")
      into.format.delimiter = '\t';
    else if (text.size() == 1 && text[0] != '\0' &&
             text.find_first_of("\"\r\n") == text.npos)
      into.format.delimiter = text[0];
    else
      report.error(
          written->where,
          "'delimiter' must be one ASCII character, or the word tab",
          "put quotes round it; a quote or a line break cannot be one");
  }
  if (const auto* written =
          take(keys_of::items<>["header"], is_table, "from_csv"))
    read_header(*written, into.format, report);
}

/// Finds the fields of its item that a loop's body reads.
class field_finder {
public:
  field_finder(const file_scope& file, const node& whole,
               const std::string& variable)
      : file_(file), variable_(variable),
        is_batched_(setting(whole, "batch") != nullptr) {
    const bool lists_its_body = setting(whole, "steps") != nullptr;
    for_each_setting(whole, [&](const std::string& key, const node& content) {
      const bool stays_with_loop =
          lists_its_body && (key == "condition" || key == "output_file");
      if (!is_outside_item(key) && !stays_with_loop)
        visit_setting(key, content);
    });
  }

  /// Returns none if a step of the body gives the variable another value.
  std::vector<std::string> found() const {
    return is_rebound_ ? std::vector<std::string>{}
                       : std::vector<std::string>{found_.begin(), found_.end()};
  }

private:
  /// A loop's keys may stand inside `loop` or beside it.
  template <class Take>
  static void for_each_setting(const node& step, Take take) {
    for (const auto& [key, content] : step.entries) {
      if (const auto name = lowercase(trim(key->text)); name != "loop")
        take(name, *content);
      else
        for (const auto& inner : content->entries)
          take(lowercase(trim(inner.key->text)), *inner.content);
    }
  }

  static const node* setting(const node& step, std::string_view wanted) {
    const node* found = nullptr;
    for_each_setting(step, [&](const std::string& key, const node& content) {
      if (key == wanted && !content.is_empty())
        found = &content;
    });
    return found;
  }

  static bool is_outside_item(std::string_view key) {
    constexpr std::array<std::string_view, 14> keys{
        "over",       "lines", "glob",        "from_file",      "from_csv",
        "from_jsonl", "until", "max_workers", "results",        "on_error",
        "finally",    "name",  "description", "output_variable"};
    return std::ranges::count(keys, key) > 0;
  }

  bool names_the_variable(const node* written) const {
    return written != nullptr && trim(written->text) == variable_;
  }

  void visit(const node& written) {
    const text_template text{written.text};
    for (const auto& piece : text.pieces())
      note(piece.name);
    for (const auto& item : written.items)
      visit(*item);
    is_rebound_ = is_rebound_ || names_the_variable(setting(written, "name")) ||
                  names_the_variable(setting(written, "output_variable"));
    const auto* inner_variable = setting(written, "var_name");
    const bool hides_the_item =
        std::ranges::any_of(written.entries,
                            [](const node::entry& each) {
                              return lowercase(trim(each.key->text)) == "loop";
                            }) &&
        (inner_variable ? names_the_variable(inner_variable)
                        : variable_ == "item");
    for_each_setting(written, [&](const std::string& key, const node& content) {
      if (key == "over" || key == "lines")
        note(trim(content.text));
      if (!hides_the_item || is_outside_item(key))
        visit_setting(key, content);
    });
  }

  void visit_setting(std::string_view key, const node& content) {
    if (key == "agent")
      note_persona(content.text);
    // A step may be nothing but an agent's id.
    if (key == "steps")
      for (const auto& item : content.items)
        note_persona(item->text);
    visit(content);
  }

  void note_persona(std::string_view id) {
    const auto known = file_.agent_index.find(trim(id));
    if (known == file_.agent_index.end())
      return;
    const auto& who = *file_.agents[known->second];
    for (const auto* text : {&who.role, &who.goal, &who.instructions})
      for (const auto& piece : text->pieces())
        note(piece.name);
  }

  void note(std::string_view name) {
    if (!name.starts_with(variable_ + "."))
      return;
    name.remove_prefix(variable_.size() + 1);
    // The item of a batch is a list of rows, so a field follows a position.
    if (is_batched_ && name.find('.') == name.npos)
      return;
    found_.emplace(name.substr(is_batched_ ? name.find('.') + 1 : 0));
  }

  const file_scope& file_;
  const std::string& variable_;
  bool is_batched_;
  bool is_rebound_ = false;
  std::set<std::string> found_;
};

} // namespace

void read_item_source(file_scope& file, const node& whole, fields& keys,
                      const location& where, step& into, item_source& loop) {
  read_source(file, keys, where, loop);
  loop.var_name =
      keys.text(keys_of::items<>["var_name"]).value_or(loop.var_name);
  read_file_format(keys, loop);
  keys_of::items<>.read(file.source(keys), into);
  if (loop.from == source::csv || loop.from == source::jsonl)
    loop.fields_read = field_finder{file, whole, loop.var_name}.found();
}

} // namespace troupe::core::config
