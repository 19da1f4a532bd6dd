// Converts frozen files to and from the form in a journal, which holds no
// secrets such as API keys.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/frozen_files.hpp"
#include "flows/host_references.hpp"
#include "messages/text/text.hpp"
#include "messages/values/digest.hpp"

namespace troupe::core::config {
namespace {

/// The keys and indexes that lead from the top of a file to one value.
using node_path = std::vector<std::string>;

std::string placeholder_for(std::string_view variable) {
  return fmt::format(R"("\0{}")", variable);
}

/// Quotes text as JSON does, and escapes the few more characters that YAML
/// needs escaped.
std::string in_quotes(std::string_view text) {
  auto json = to_json(text);
  for (const auto& [raw, escaped] :
       {std::pair<std::string_view, std::string_view>{"\x7F", "\\x7F"},
        {"\xC2\x85", "\\u0085"}})
    for (std::size_t at = 0; (at = json.find(raw, at)) != json.npos;)
      json.replace(at, raw.size(), escaped);
  return json;
}

/// Whether a mapping's `secrets` is troupe's key, and not a name in the user's
/// own data.
bool declares_secrets(const node_path& path, const node& mapping) {
  const auto is = [](const std::string& written, std::string_view name) {
    return lowercase(trim(written)) == name;
  };
  return std::ranges::none_of(path,
                              [&](const std::string& name) {
                                return is(name, "variables") ||
                                       is(name, "args") || is(name, "over") ||
                                       is(name, "output_json") ||
                                       is(name, "parameters");
                              }) &&
         ((!path.empty() && is(path.back(), "sandbox")) ||
          std::ranges::any_of(mapping.entries, [&](const auto& entry) {
            return is(entry.key->text, "run");
          }));
}

bool is_declaration(const node_path& path, const node& mapping,
                    const node& key) {
  return lowercase(trim(key.text)) == "secrets" &&
         declares_secrets(path, mapping);
}

/// Whether a `${NAME}` at this place hands a host's variable to a program.
bool passes_a_variable(const node_path& path) {
  const auto part = [&](std::size_t from_end) {
    return path.size() > from_end
               ? lowercase(trim(path[path.size() - 1 - from_end]))
               : "";
  };
  return part(1) == "env" || part(2) == "mcp" || part(3) == "mcp";
}

bool may_hold_a_secret(const node_path& path, const std::string& text,
                       bool (*is_named_so)(std::string_view)) {
  const auto part = [&](std::size_t from_end) {
    return path.size() > from_end
               ? lowercase(trim(path[path.size() - 1 - from_end]))
               : "";
  };
  const auto name = part(0);
  const bool has_a_password =
      text.find("://") != text.npos &&
      text.substr(0, text.find('?')) != without_secrets(text);
  const bool is_a_mere_setting =
      text == "true" || text == "false" || (text.size() < 8 && to_number(text));
  const bool is_an_address =
      name == "base_url" || (name == "url" && part(2) == "mcp");
  const bool is_of_a_model = part(2) == "model" || part(2).ends_with("llm");
  // A server's `env` holds no templates. In a sandbox's, braces amid other text
  // may be part of a password that was written before it could hold any.
  const bool is_a_template =
      part(2) == "sandbox"
          ? text.starts_with("{{") && text.ends_with("}}")
          : text.find("{{") != text.npos && text.find("}}") != text.npos &&
                part(3) != "mcp";
  return name == "api_key" ||
         (part(1) == "headers" && (part(3) == "mcp" || is_of_a_model)) ||
         (part(1) == "env" &&
          (has_a_password ||
           (is_named_so(name) && !is_a_mere_setting && !is_a_template))) ||
         (is_an_address && without_secrets(text) != text);
}

void add_unless_a_path(secrets& found, const std::string& name,
                       const std::string& content) {
  if (!is_a_path(content) || found.declared.contains(name))
    found.add(name, content);
}

/// Writes a tree as YAML in flow style, each value on the line that it had.
class freezer {
public:
  freezer(const environment& host, secrets& found)
      : host_(host), found_(found) {}

  std::string freeze(const std::string& file, const node& root) {
    file_ = file;
    line_ = 1;
    text_.clear();
    write(root, nullptr);
    return text_;
  }

  value keys = value::array();
  value variables = value::array();
  value declared = value::array();

private:
  void move_to(const node& next) {
    for (; line_ < next.where.line; ++line_)
      text_ += "\n ";
  }

  void write(const node& next, const node* parent) {
    move_to(next);
    if (next.is_scalar())
      return write_scalar(next, parent);
    if (!next.is_list() && !next.is_mapping()) {
      text_ += '~';
      return;
    }
    text_ += next.is_list() ? '[' : '{';
    for (std::size_t at = 0; at < next.items.size(); ++at)
      write_below(std::to_string(at), *next.items[at], next);
    for (const auto& [key, content] : next.entries) {
      move_to(*key);
      // YAML limits the length of a key that is not marked with `?`.
      text_.append(key->text.size() > 100 ? "? " : "")
          .append(in_quotes(key->text))
          .append(": ");
      const bool was_declaring = std::exchange(
          is_declaring_, is_declaring_ || is_declaration(path_, next, *key));
      write_below(key->text, *content, next);
      is_declaring_ = was_declaring;
    }
    text_ += next.is_list() ? ']' : '}';
  }

  void write_below(std::string name, const node& next, const node& parent) {
    path_.push_back(std::move(name));
    write(next, &parent);
    path_.pop_back();
    text_ += ", ";
  }

  void write_scalar(const node& next, const node* parent) {
    const bool is_secret = !trim(next.text).empty() && is_a_secret(next.text);
    const bool refers = next.text.find("${") != std::string::npos &&
                        (is_secret || passes_a_variable(path_)) &&
                        refers_to_variables(next.text);
    if (is_secret && !refers)
      text_ += placeholder_for(withhold(next.text, *parent));
    else if (!next.quoted && (next.boolean() || to_number(next.text)))
      text_ += next.text;
    else
      text_ += in_quotes(next.text);
  }

  bool is_a_secret(const std::string& text) const {
    const bool is_a_variable =
        path_.size() == 2 && path_.front() == "variables";
    return is_declaring_ || may_hold_a_secret(path_, text, names_a_secret) ||
           (is_a_variable && names_a_credential(path_.back()) &&
            text.find("{{") == text.npos && !to_number(text) &&
            !forms_of_secret(text, false).empty());
  }

  void note(const std::string& name, const std::string& content) {
    if (is_declaring_ && found_.declared.insert(name).second)
      declared.push_back(name);
    add_unless_a_path(found_, name, content);
  }

  bool refers_to_variables(const std::string& text) {
    bool refers = false;
    std::ignore = fill_host_references(text, [&](const std::string& name) {
      refers = true;
      variables.push_back(name);
      note(name, host_.find(name).value_or(""));
      return std::optional{std::string{}};
    });
    return refers;
  }

  std::string withhold(const std::string& key, const node& beside) {
    auto variable = fmt::format("TROUPE_KEY_{}", keys.size() + 1);
    note(variable, key);
    found_.add(variable, key);
    // The vendor's key variable may replace the secret only at the vendor's own
    // address.
    const bool has_a_default =
        lowercase(trim(path_.back())) == "api_key" &&
        std::none_of(beside.entries.begin(), beside.entries.end(),
                     [](const auto& entry) {
                       return lowercase(trim(entry.key->text)) == "base_url";
                     }) &&
        std::any_of(beside.entries.begin(), beside.entries.end(),
                    [](const auto& entry) {
                      return lowercase(trim(entry.key->text)) == "model";
                    });
    keys.push_back({{"variable", variable},
                    {"file", file_},
                    {"at", path_},
                    {"optional", has_a_default}});
    return variable;
  }

  const environment& host_;
  secrets& found_;
  std::string file_;
  std::string text_;
  int line_ = 1;
  node_path path_;
  bool is_declaring_ = false;
};

const node* below(const node* parent, const std::string& name) {
  if (parent == nullptr)
    return nullptr;
  for (const auto& [key, content] : parent->entries)
    if (key->text == name)
      return content.get();
  const auto index = to_number(name).value_or(-1);
  return index >= 0 && index < static_cast<double>(parent->items.size())
             ? parent->items[static_cast<std::size_t>(index)].get()
             : nullptr;
}

result<std::string> fetch_key(const value& key, const node* root,
                              const environment& host) {
  const std::string variable{text_field(key, "variable")};
  if (auto given = host.find(variable))
    return std::move(*given);
  node_path path;
  for (const auto& name : field(key, "at"))
    root = below(root, path.emplace_back(to_text(name)));
  if (root != nullptr && root->is_scalar())
    return root->text;
  if (field(key, "optional") == true)
    return "";
  return fail(fmt::format("keys are not stored, and {} no longer has the one "
                          "at {}: put it back, or export it as {}",
                          text_field(key, "file"), fmt::join(path, "."),
                          variable));
}

/// Writes a tree as text for the digest, without secrets and layout.
void append_for_digest(const node& next, node_path& path, std::string& into) {
  if (next.is_scalar() &&
      !may_hold_a_secret(path, next.text, named_a_secret_in_first_release))
    into += to_json(next.text);
  into += next.is_list() ? '[' : '(';
  const auto append_child = [&](std::string name, const node& inner) {
    into += to_json(name);
    path.push_back(std::move(name));
    append_for_digest(inner, path, into);
    path.pop_back();
  };
  for (const auto& item : next.items)
    append_child("", *item);
  for (const auto& [key, content] : next.entries)
    if (!is_declaration(path, next, *key))
      append_child(key->text, *content);
  into += ')';
}

} // namespace

secrets frozen_files::variables_read(const value& stored,
                                     const environment& host) {
  secrets found;
  for (const auto& name : field(stored, "declared"))
    found.declared.insert(to_text(name));
  for (const auto& name : field(stored, "variables"))
    add_unless_a_path(found, to_text(name),
                      host.find(to_text(name)).value_or(""));
  return found;
}

result<secrets> frozen_files::fetch_keys(const value& stored,
                                         const environment& host) {
  auto found = variables_read(stored, host);
  frozen_files as_they_are_now;
  diagnostics ignored;
  for (const auto& key : field(stored, "keys")) {
    const auto root =
        as_they_are_now.read(text_field(key, "file"), {}, ignored);
    auto fetched = fetch_key(key, root.get(), host);
    if (!fetched)
      return fail(fetched.error());
    found.add(std::string{text_field(key, "variable")}, *fetched);
  }
  return found;
}

result<frozen_files> frozen_files::thaw(const value& stored,
                                        const secrets& keys) {
  frozen_files thawed;
  thawed.is_thawed_ = true;
  for (const auto& path : field(stored, "paths").items())
    thawed.real_paths_[path.key()] = to_text(path.value());
  for (const auto& file : field(stored, "texts").items()) {
    auto text = to_text(file.value());
    diagnostics problems;
    for (const auto& [variable, key] : keys.values) {
      const auto hole = placeholder_for(variable);
      if (const auto at = text.find(hole); at != text.npos)
        text.replace(at, hole.size(), in_quotes(key));
    }
    auto& root = thawed.files_[file.key()] =
        parse_yaml({file.key(), std::move(text)}, problems);
    if (!root)
      return fail(fmt::format("its copy of {} cannot be read: {}", file.key(),
                              problems.back().what));
  }
  return thawed;
}

value frozen_files::stored(const environment& host, secrets& found) const {
  freezer writer{host, found};
  auto texts = value::object();
  for (const auto& [file, root] : files_)
    texts[file] = writer.freeze(file, *root);
  auto paths = value::object();
  for (const auto& [written, real] : real_paths_)
    paths[written] = real;
  return {{"keys", std::move(writer.keys)},
          {"variables", std::move(writer.variables)},
          {"declared", std::move(writer.declared)},
          {"paths", std::move(paths)},
          {"texts", std::move(texts)}};
}

secrets frozen_files::secrets_named(const environment& host) const {
  secrets found;
  stored(host, found);
  return found;
}

std::uint64_t frozen_files::digest() const {
  std::string all;
  node_path path;
  for (const auto& file : files_)
    append_for_digest(*file.second, path, all);
  return stable_digest(all);
}

} // namespace troupe::core::config
