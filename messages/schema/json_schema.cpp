#include "messages/schema/json_schema.hpp"

#include "messages/schema/rules.hpp"

namespace troupe::core {
namespace schema_rules {
namespace {

constexpr int deepest_check = 300;
constexpr std::int64_t steps_for_any_value = 2'000'000;
constexpr std::int64_t steps_for_each_byte = 50;

/// Copies a value, and adds roughly its size in bytes to `size`.
json copy_of(const value& given, std::int64_t& size) {
  size += 16;
  if (given.is_object()) {
    json::object_t members;
    for (const auto& [name, inner] : given.get_ref<const value::object_t&>()) {
      size += std::ssize(name);
      members.emplace(name, copy_of(inner, size));
    }
    return members;
  }
  if (given.is_array()) {
    auto items = json::array();
    for (const auto& inner : given)
      items.push_back(copy_of(inner, size));
    return items;
  }
  if (given.is_string()) {
    size += std::ssize(given.get_ref<const std::string&>());
    return given.get<std::string>();
  }
  if (given.is_boolean())
    return given.get<bool>();
  if (!given.is_number())
    return nullptr;
  // valijson reads every integer as a signed one.
  if (given.is_number_float() ||
      (given.is_number_unsigned() && given.get<std::uint64_t>() > INT64_MAX))
    return given.get<double>();
  return given.get<std::int64_t>();
}

struct compiled final : json_schema {
  std::vector<std::string> problems(const value& given) const override {
    std::int64_t size = 0;
    const json copy = copy_of(given, size);
    const view whole{copy};
    const allowance full{steps_for_any_value + steps_for_each_byte * size,
                         deepest_check};
    left = full;
    // A check that gave up inside a `not` would look like a pass.
    if (const bool fits = nodes.front().fits(whole); left.steps < 0)
      return {"the value is too deep or too costly to check against its "
              "schema"};
    else if (fits)
      return {};
    left = full;
    std::vector<std::string> found;
    nodes.front().explain({whole, "", found});
    if (found.empty())
      found.emplace_back("the value does not fit its schema");
    return found;
  }

  std::deque<node> nodes;
};

} // namespace
} // namespace schema_rules

result<std::shared_ptr<const json_schema>>
json_schema::compile(const value& written) {
  auto made = std::make_shared<schema_rules::compiled>();
  const auto outcome =
      read_schema_document(written).and_then([&](const auto& document) {
        return schema_rules::make_rules(document, made->nodes);
      });
  if (!outcome)
    return fail(outcome.error());
  return made;
}

} // namespace troupe::core
