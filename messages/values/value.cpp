#include "messages/values/value.hpp"

#include "messages/text/json_text.hpp"
#include "messages/values/mapping.hpp"

template class nlohmann::basic_json<nlohmann::ordered_map>;

namespace troupe::core {
namespace {

/// Builds a value from the events of nlohmann's parser. The parser's own
/// builder scans a mapping for each key that it adds.
class value_builder {
public:
  explicit value_builder(int deepest)
      : deepest_(static_cast<std::size_t>(deepest)) {
    pending_.reserve(16);
  }

  bool null() { return add(nullptr); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) { return add(number); }
  bool number_float(double number, const std::string&) { return add(number); }
  // The text is copied, so that the parser keeps its buffer.
  bool string(const std::string& text) { return add(text); }
  static bool binary(const value::binary_t&) { return false; }

  bool key(const std::string& name) {
    pending_.emplace_back(name, nullptr);
    return true;
  }

  bool start_object(std::size_t) { return open({.first = pending_.size()}); }
  bool start_array(std::size_t) { return open({.list = value::array()}); }

  bool end_object() {
    const auto first = open_.back().first;
    open_.pop_back();
    auto mapping = mapping_of(std::span{pending_}.subspan(first));
    pending_.resize(first);
    return add(std::move(mapping));
  }

  bool end_array() {
    auto list = std::move(open_.back().list);
    open_.pop_back();
    return add(std::move(list));
  }

  static bool parse_error(std::size_t, const std::string&,
                          const std::exception&) {
    return false;
  }

  value whole;

private:
  struct level {
    value list;            ///< Null for a mapping.
    std::size_t first = 0; ///< Where a mapping's members start in `pending_`.
  };

  /// Copying and printing a value both recurse, so the depth of untrusted JSON
  /// needs a limit.
  bool open(level next) {
    open_.push_back(std::move(next));
    return open_.size() <= deepest_;
  }

  bool add(value content) {
    if (open_.empty())
      whole = std::move(content);
    else if (auto& list = open_.back().list; list.is_array())
      list.push_back(std::move(content));
    else
      pending_.back().second = std::move(content);
    return true;
  }

  std::size_t deepest_;
  std::vector<level> open_;
  members pending_;
};

} // namespace

const std::string& text_of(const shared_value& text) {
  return text->get_ref<const std::string&>();
}

std::string to_text(const value& content) {
  return content.is_string() ? content.get<std::string>() : to_json(content);
}

std::string to_json(const value& content) {
  std::string json;
  append_json(json, content);
  return json;
}

std::optional<value> parse_json(std::string_view text, int deepest) {
  // The parser would take a NUL for the end of the text, and ignore the rest.
  value_builder builder{deepest};
  if (text.find('\0') != text.npos || !value::sax_parse(text, &builder))
    return std::nullopt;
  return std::optional<value>{std::in_place, std::move(builder.whole)};
}

const value& field(const value& object, std::string_view name) {
  static const value absent;
  if (object.is_object())
    for (const auto& [key, content] : object.get_ref<const value::object_t&>())
      if (key == name)
        return content;
  return absent;
}

std::string_view text_field(const value& object, std::string_view name) {
  const auto& found = field(object, name);
  if (!found.is_string())
    return {};
  return found.get_ref<const std::string&>();
}

std::uint64_t count_field(const value& object, std::string_view name) {
  const auto& count = field(object, name);
  return count.is_number_unsigned() ? count.get<std::uint64_t>() : 0;
}

} // namespace troupe::core
