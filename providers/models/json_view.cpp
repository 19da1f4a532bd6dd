#include "providers/models/json_view.hpp"

#include <algorithm>
#include <vector>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Parses one text at a time, in buffers that it reuses.
class tape_parser {
public:
  simdjson::simdjson_result<simdjson::dom::element>
  parse(std::string_view text) {
    const auto size = text.size();
    // The buffers shrink again after a large text.
    if (const auto wanted = std::max(size, usual_room);
        room_ < wanted || room_ > 16 * wanted) {
      room_ = 0;
      padded_ = std::vector<char>(wanted + simdjson::SIMDJSON_PADDING);
      parser_ = simdjson::dom::parser{};
      if (const auto failed = parser_.allocate(wanted, deepest))
        return failed;
      room_ = wanted;
    }
    text.copy(padded_.data(), size);
    return parser_.parse(padded_.data(), size, false);
  }

private:
  static constexpr std::size_t usual_room = std::size_t{16} * 1024;
  static constexpr std::size_t deepest = 200;

  simdjson::dom::parser parser_;
  std::vector<char> padded_;
  std::size_t room_ = 0;
};

} // namespace

std::optional<json_view> json_view::parse(std::string_view text) {
  thread_local tape_parser parser;
  simdjson::dom::element root;
  if (parser.parse(text).get(root) == simdjson::SUCCESS)
    return json_view{root};
  // simdjson refuses a whole number of over 64 bits, which `parse_json` rounds.
  if (const auto tree = parse_json(text);
      tree && parser.parse(to_json(*tree)).get(root) == simdjson::SUCCESS)
    return json_view{root};
  return std::nullopt;
}

std::optional<double> json_view::number() const {
  if (exists_ && element_.is_number())
    return element_.get_double().value_unsafe();
  return is_string() ? to_number(text()) : std::nullopt;
}

value json_view::to_value() const {
  value tree;
  if (is_object()) {
    tree = value::object();
    for_each_member([&](std::string_view name, json_view content) {
      tree[std::string{name}] = content.to_value();
    });
  } else if (is_array()) {
    tree = value::array();
    for_each_item([&](json_view item) { tree.push_back(item.to_value()); });
  } else if (is_string()) {
    tree = text();
  } else if (is_null()) {
    return tree;
  } else if (element_.is_bool()) {
    tree = element_.get_bool().value_unsafe();
  } else if (element_.is_uint64()) {
    tree = element_.get_uint64().value_unsafe();
  } else if (element_.is_int64()) {
    tree = element_.get_int64().value_unsafe();
  } else {
    tree = element_.get_double().value_unsafe();
  }
  return tree;
}

bool json_view::equals(const value& other) const {
  return other.is_string()
             ? is_string() && text() == other.get_ref<const std::string&>()
             : to_value() == other;
}

std::string_view json_view::to_text(std::string& room) const {
  if (is_null() || is_string())
    return text();
  room = to_json(to_value());
  return room;
}

} // namespace troupe::core
