// Generates the schema from the table of keys and from schema_shapes.json,
// which says how mappings nest and which groups of keys can stand together.
// The shapes hold three kinds of placeholder:
// - `"<keys>": ["TABLE", ...]` becomes the properties of those tables.
// - `"<LIST>"`, as an item or a key, is repeated for each name in the list.
// - `<LIST>` inside a pattern becomes `name|name|...`.
// A list is the names of a table's keys, or some names from the catalogue.

#include "config/schema.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/keys.hpp"

namespace troupe::core::config {
namespace {

constexpr std::string_view schema_shapes =
#include "schema_shapes.json.inc"
    ;

std::string pattern_for(const std::vector<std::string_view>& names) {
  return names.size() == 1 ? fmt::format("^{}$", names.front())
                           : fmt::format("^({})$", fmt::join(names, "|"));
}

value json_number(double number) {
  return std::trunc(number) == number ? value(std::llround(number))
                                      : value(number);
}

class schema_writer {
public:
  explicit schema_writer(const catalogue& catalogue) {
    add_table("top", keys_of::top<>);
    add_table("workflow", keys_of::workflow<>);
    add_table("praison_config", keys_of::praison_config<>);
    add_table("agent", keys_of::agent<>);
    add_table("llm", keys_of::llm<>);
    add_table("sandbox", keys_of::sandbox<>);
    add_table("packages", keys_of::packages<>);
    add_table("step", keys_of::step<>);
    add_table("leaf", keys_of::leaf<>);
    add_table("ask", keys_of::ask<>);
    add_table("run", keys_of::run<>);
    add_table("call", keys_of::call<>);
    add_table("attempts", keys_of::attempts<>);
    add_table("common", keys_of::common<>);
    add_table("fan_out", keys_of::fan_out<>);
    add_table("items", keys_of::items<>);
    add_table("loop", keys_of::loop<>);
    add_table("rounds", keys_of::rounds<>);
    add_table("repeat", keys_of::repeat<>);
    add_table("if_else", keys_of::if_else<>);
    add_table("approve", keys_of::approve<>);
    add_table("include", keys_of::include<>);
    add_table("tool", keys_of::tool<>);
    add_table("mcp", keys_of::mcp<>);
    add_catalogue(catalogue);
  }

  /// Replaces every placeholder and every `@name` in a part of the schema.
  value expand(const value& shape) const {
    if (shape.is_array())
      return expand_list(shape);
    if (shape.is_object())
      return expand_mapping(shape);
    if (!shape.is_string())
      return shape;
    const auto& text = shape.get_ref<const std::string&>();
    if (text.starts_with('@'))
      return {{"$ref", "#/definitions/" + text.substr(1)}};
    return expand_pattern(text);
  }

private:
  template <class Table>
  void add_table(const std::string& name, const Table& table) {
    for (const auto& row : table.rows) {
      tables_[name].push_back(&row.key);
      for (const auto spelling : key_names{row.key})
        lists_["<" + name + ">"].emplace_back(spelling);
    }
  }

  void add_catalogue(const catalogue& catalogue) {
    for (const auto& traits : catalogue.providers) {
      lists_["<providers>"].push_back(traits.name);
      for (const auto& alias : traits.aliases)
        lists_["<provider_aliases>"].push_back(alias);
      if (traits.has(ability::runs_agent_loops))
        lists_["<loop_providers>"].push_back(traits.name);
    }
    lists_["<loop_service>"] = {catalogue.loop_service.name};
    lists_["<tool_names>"] = tool_names(catalogue);
    for (const auto& prefix : catalogue.model_prefixes)
      lists_["<model_prefixes>"].push_back(prefix + "/");
  }

  std::string expand_pattern(std::string text) const {
    for (const auto& [placeholder, names] : lists_)
      if (const auto at = text.find(placeholder); at != std::string::npos)
        text.replace(at, placeholder.size(),
                     fmt::to_string(fmt::join(names, "|")));
    return text;
  }

  value expand_list(const value& shape) const {
    auto made = value::array();
    for (const auto& item : shape)
      if (const auto list = lists_.find(to_text(item)); list != lists_.end())
        for (const auto& name : list->second)
          made.push_back(name);
      else
        made.push_back(expand(item));
    return made;
  }

  value expand_mapping(const value& shape) const {
    auto made = value::object();
    for (const auto& [name, content] : shape.get_ref<const value::object_t&>())
      if (name == "<keys>")
        for (const auto& table : content)
          add_properties(tables_.at(to_text(table)), made);
      else if (const auto list = lists_.find(name); list != lists_.end())
        for (const auto& each : list->second)
          made[each] = expand(content);
      else if (name == "patternProperties")
        made[name].update(expand(content));
      else
        made[expand_pattern(name)] = expand(content);
    return made;
  }

  value schema_of(const key& described) const {
    const auto& type = described.type;
    if (!type.words.empty())
      return expand(
          {{"anyOf", value::array({value{{"enum", choices_of(described)}},
                                   "@unchecked"})}});
    auto made =
        expand(type.schema.starts_with('@') ? value(type.schema)
                                            : value::parse(type.schema));
    if (type.schema_lacks_range)
      made["minimum"] = json_number(type.least);
    if (type.schema_lacks_range && type.most > type.least)
      made["maximum"] = json_number(type.most);
    return made;
  }

  /// Aliases and hidden keys become `patternProperties`, which editors do not
  /// suggest. A hidden key replaces an earlier alias of the same name.
  void add_properties(const std::vector<const key*>& keys, value& into) const {
    std::map<std::string_view, std::vector<std::string_view>> undescribed;
    for (const auto* each : keys) {
      if (each->description.empty()) {
        undescribed[each->type.schema].emplace_back(each->name);
        continue;
      }
      auto schema = schema_of(*each);
      if (each->is_suggested)
        for (const auto alias : each->aliases()) {
          auto& copy = into["patternProperties"][pattern_for({alias})] = schema;
          copy["description"] = fmt::format("Another name for {}.", each->name);
        }
      schema["description"] = each->description;
      if (!each->default_json.empty())
        schema["default"] = value::parse(each->default_json);
      const key_names names = *each;
      if (each->is_suggested)
        into["properties"][each->name] = std::move(schema);
      else
        into["patternProperties"][pattern_for({names.begin(), names.end()})] =
            std::move(schema);
    }
    for (const auto& [shape, names] : undescribed)
      into["patternProperties"][pattern_for(names)] = expand(shape);
  }

  std::map<std::string, std::vector<const key*>> tables_;
  std::map<std::string, std::vector<std::string>> lists_; ///< By placeholder.
};

} // namespace

value workflow_schema(const catalogue& catalogue) {
  return schema_writer{catalogue}.expand(value::parse(schema_shapes));
}

} // namespace troupe::core::config
