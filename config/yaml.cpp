#include "config/yaml.hpp"

#include <sstream>
#include <unordered_map>

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "messages/text/encoding.hpp"
#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core::config {
namespace {

constexpr std::size_t largest_file = 64 * 1024 * 1024;
constexpr std::size_t deepest_nesting = 400;
constexpr std::size_t most_nodes = 8'000'000;

/// The most that aliases may add to a tree, counted as bytes of text plus
/// `node_weight` for each node.
constexpr std::size_t most_alias_weight = 128 * 1024 * 1024;
constexpr std::size_t node_weight = 64;

/// This exception unwinds yaml-cpp's parser, which cannot be stopped otherwise.
struct refusal {
  diagnostic problem;
};

/// Builds nodes from the parser's events. yaml-cpp's own tree would hide
/// duplicate keys, ignore merge keys and put no bound on aliases.
class tree_builder final : public YAML::EventHandler {
public:
  tree_builder(std::shared_ptr<const source_file> file, diagnostics& problems)
      : file_(std::move(file)), problems_(problems) {}

  location at(const YAML::Mark& mark) const {
    return {file_, std::max(mark.line, 0) + 1, std::max(mark.column, 0) + 1};
  }

  node_ptr root;

private:
  struct measured {
    node_ptr built;
    std::size_t weight = node_weight;
    std::size_t depth = 0;
  };

  struct open_node {
    node partial;
    YAML::anchor_t anchor = 0;
    std::size_t weight = node_weight;
    std::size_t depth = 0;
  };

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({std::make_shared<const node>(node{.where = at(mark)})}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag,
                YAML::anchor_t anchor, const std::string& text) override {
    add({std::make_shared<const node>(
             node{.is = node::shape::scalar,
                  .quoted = tag == "!" || tag.ends_with(":str"),
                  .text = text,
                  .where = at(mark)}),
         node_weight + text.size()},
        anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw refusal{{at(mark), "this alias is inside the value it stands for"}};
    if ((alias_weight_ += found->second.weight) > most_alias_weight)
      throw refusal{{at(mark), "aliases expand this file past 128 MiB"}};
    check_depth(found->second.depth, mark);
    add(found->second, 0);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&,
                       YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(node::shape::list, mark, anchor);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string&,
                  YAML::anchor_t anchor, YAML::EmitterStyle::value) override {
    open(node::shape::mapping, mark, anchor);
  }

  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  void check_depth(std::size_t more, const YAML::Mark& mark) const {
    if (open_.size() + more > deepest_nesting)
      throw refusal{{at(mark), fmt::format("this is nested more than {} deep",
                                           deepest_nesting)}};
  }

  void open(node::shape is, const YAML::Mark& mark, YAML::anchor_t anchor) {
    check_depth(1, mark);
    open_.push_back({{.is = is, .where = at(mark)}, anchor});
  }

  void close() {
    auto done = std::move(open_.back());
    open_.pop_back();
    if (done.partial.is_mapping())
      done.partial.entries = pair_up(std::exchange(done.partial.items, {}));
    add({std::make_shared<const node>(std::move(done.partial)), done.weight,
         done.depth + 1},
        done.anchor);
  }

  void add(const measured& next, YAML::anchor_t anchor) {
    if (++nodes_ > most_nodes)
      throw refusal{{next.built->where,
                     fmt::format("the file has over {} values", most_nodes),
                     "keep a long list in a file of its own, with from_file"}};
    if (anchor != YAML::NullAnchor)
      anchors_[anchor] = next;
    if (!open_.empty()) {
      auto& parent = open_.back();
      parent.partial.items.push_back(next.built);
      parent.weight += next.weight;
      parent.depth = std::max(parent.depth, next.depth);
    } else if (!root) {
      root = next.built;
    } else if (next.built->is != node::shape::null) {
      throw refusal{{next.built->where, "a second YAML document starts here",
                     "a file holds one; remove the '---' above"}};
    }
  }

  static bool is_merge(const node& key) {
    return key.text == "<<" && !key.quoted;
  }

  std::vector<node::entry> pair_up(const std::vector<node_ptr>& parts) {
    std::unordered_map<std::string_view, const node*> seen;
    for (std::size_t at = 0; at + 1 < parts.size(); at += 2) {
      const auto& key = *parts[at];
      if (!key.is_scalar())
        throw refusal{{key.where, "a key must be text",
                       key.is_mapping()
                           ? "put quotes round a value that starts with {{"
                           : "put quotes round it"}};
      if (const auto [first, is_new] = seen.emplace(key.text, &key);
          !is_new && !is_merge(key))
        problems_.push_back(
            {key.where, fmt::format("'{}' is given twice", excerpt(key.text)),
             fmt::format("the first is on line {}; keep one",
                         first->second->where.line)});
    }
    std::vector<node::entry> entries;
    for (std::size_t at = 0; at + 1 < parts.size(); at += 2) {
      const auto& content = parts[at + 1];
      if (!is_merge(*parts[at])) {
        if (seen.at(parts[at]->text) == parts[at].get())
          entries.push_back({parts[at], content});
        continue;
      }
      for (const auto& merged :
           content->is_list() ? content->items : std::vector{content}) {
        if (!merged->is_mapping())
          throw refusal{{merged->where, "'<<' merges only mappings"}};
        for (const auto& entry : merged->entries)
          if (seen.emplace(entry.key->text, entry.key.get()).second)
            entries.push_back(entry);
      }
    }
    return entries;
  }

  std::shared_ptr<const source_file> file_;
  diagnostics& problems_;
  std::vector<open_node> open_;
  std::unordered_map<YAML::anchor_t, measured> anchors_;
  std::size_t nodes_ = 0;
  std::size_t alias_weight_ = 0;
};

/// Finds extreme nesting before parsing, because yaml-cpp buffers every bracket
/// of a line before `tree_builder` can count them.
std::optional<int> line_nested_too_deep(std::string_view text) {
  int line = 1;
  int depth = 0;
  for (const char next : text) {
    if (next == '\n')
      ++line;
    else if (next == ']' || next == '}')
      --depth;
    else if ((next == '[' || next == '{') && ++depth > 100'000)
      return line;
  }
  return std::nullopt;
}

/// Finds a tab in the indentation of the line at `last`, or of the line before.
std::optional<location> tab_indent(const location& last) {
  std::istringstream lines{last.file->text};
  std::optional<location> found;
  std::string line;
  for (int number = 1; number <= last.line && std::getline(lines, line);
       ++number)
    if (const auto tab = line.find_first_not_of(' ');
        number + 1 >= last.line && tab != std::string::npos &&
        line[tab] == '\t' && !trim(line).empty())
      found = location{last.file, number, static_cast<int>(tab) + 1};
  return found;
}

diagnostic explain(const location& where, const std::string& complaint) {
  if (const auto tab = tab_indent(where))
    return {*tab, "this line is indented with a tab",
            "YAML allows only spaces there"};
  std::string hint;
  if (complaint == YAML::ErrorMsg::EOF_IN_SCALAR)
    hint = "a quote above is never closed";
  else if (complaint == YAML::ErrorMsg::MAP_VALUE)
    hint = "check the indentation, and put quotes round text that holds ': '";
  else if (complaint == YAML::ErrorMsg::UNKNOWN_TOKEN)
    hint = "put quotes round text that starts with @ or `, or that holds ? "
           "inside brackets";
  else if (complaint == YAML::ErrorMsg::END_OF_MAP)
    hint = "check the indentation, and put quotes round text that starts "
           "with {{";
  return {where, "this is not valid YAML: " + complaint, hint};
}

} // namespace

std::optional<bool> node::boolean() const {
  if (!is_scalar() || quoted || text.size() > 5)
    return std::nullopt;
  const auto word = lowercase(text);
  return word == "true" || word == "false" ? std::optional{word == "true"}
                                           : std::nullopt;
}

bool node::is_empty() const {
  return boolean() == false ||
         (text.empty() && items.empty() && entries.empty());
}

node_ptr read_yaml(const std::filesystem::path& file, const location& named_at,
                   diagnostics& problems) {
  auto read = read_bytes(file, largest_file).and_then(guess_text);
  if (!read) {
    problems.push_back(
        {named_at, fmt::format("cannot read {}: {}", file.string(),
                               read.error().message)});
    return nullptr;
  }
  auto root = parse_yaml({file.string(), std::move(read->text)}, problems);
  if (root && read->foreign_line > 0)
    problems.push_back(
        {{root->where.file, static_cast<int>(read->foreign_line), 1},
         "this line is not UTF-8, so the whole file is taken for Windows-1252",
         "save it as UTF-8",
         severity::warning});
  return root;
}

node_ptr parse_yaml(source_file source, diagnostics& problems) {
  // yaml-cpp leaves a carriage return inside some scalars.
  auto& text = source.text;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at)
    if (text[at] != '\r' || text[at + 1] != '\n')
      text[kept++] = text[at] == '\r' ? '\n' : text[at];
  text.resize(kept);
  // yaml-cpp also accepts an open quote if only white space follows the last
  // line.
  const auto last_line = std::string_view{text}.substr(text.rfind('\n') + 1);
  std::istringstream input{
      trim(last_line).empty()
          ? text.substr(0, text.size() - last_line.size()) + "#"
          : text};

  const auto file = std::make_shared<const source_file>(std::move(source));
  tree_builder builder{file, problems};
  try {
    if (const auto line = line_nested_too_deep(file->text))
      throw refusal{{{file, *line, 1}, "this is nested too deep"}};
    YAML::Parser parser{input};
    // The count is bounded, because on a stray comma the parser finds empty
    // documents for ever.
    for (int count = 0; parser.HandleNextDocument(builder); ++count)
      if (count == 8)
        throw refusal{{{file, 1, 1}, "this is not valid YAML"}};
    return builder.root
               ? builder.root
               : std::make_shared<const node>(node{.where = {file, 1, 1}});
  } catch (const refusal& stopped) {
    problems.push_back(stopped.problem);
  } catch (const YAML::Exception& broken) {
    problems.push_back(explain(builder.at(broken.mark), broken.msg));
  }
  return nullptr;
}

value to_value(const node& written, numbers policy) {
  if (written.is_list()) {
    auto list = value::array();
    for (const auto& item : written.items)
      list.push_back(to_value(*item, policy));
    return list;
  }
  if (written.is_mapping()) {
    auto mapping = value::object();
    // Keys are known to differ, so the mapping's own slow search is skipped.
    value::object_t::Container& fields = mapping.get_ref<value::object_t&>();
    fields.reserve(written.entries.size());
    for (const auto& [key, content] : written.entries)
      fields.emplace_back(key->text, to_value(*content, policy));
    return mapping;
  }
  if (!written.is_scalar())
    return nullptr;
  if (const auto flag = written.boolean())
    return *flag;
  if (!written.quoted && to_number(written.text))
    if (auto number = parse_json(written.text);
        number &&
        (policy == numbers::always || to_json(*number) == written.text))
      return std::move(*number);
  return written.text;
}

} // namespace troupe::core::config
