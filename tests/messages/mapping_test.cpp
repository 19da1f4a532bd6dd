#include "messages/values/mapping.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(large_values)

namespace {

std::string with_numbered_keys(int count, std::string_view more) {
  std::string json = "{";
  for (int key = count; key > 0; --key)
    json.append("\"k" + std::to_string(key)).append(R"(":[{"x":1}],)");
  return json.append(more) + "}";
}

} // namespace

BOOST_AUTO_TEST_CASE(parsing_gives_what_nlohmann_s_own_builder_does) {
  for (const int count : {1, 100}) {
    const auto json = with_numbered_keys(
        count, R"("k1":{"a":[],"b":{},"a":[-1,2.5,null,[true]]},"":"z")");
    BOOST_TEST(to_json(parse_json(json).value()) == value::parse(json).dump());
  }
  BOOST_TEST(parse_json("[[{}]]", 3).has_value());
  for (const auto* broken : {"[[[{}]]]", "", "{} 1", R"({"a":})", "[1"})
    BOOST_TEST(!parse_json(broken, 3));
}

BOOST_AUTO_TEST_CASE(a_key_is_found_exactly_or_else_in_its_only_other_case) {
  for (const int count : {1, 100}) {
    const auto all =
        share(parse_json(with_numbered_keys(count, R"("Ö":1,"ab":2,"AB":3)"))
                  .value());
    BOOST_TEST(to_json(*member_of(all, "ö")) == "1");
    BOOST_TEST(to_json(*member_of(all, "AB")) == "3");
    BOOST_TEST(!member_of(all, "Ab"));
    BOOST_TEST(!member_of(all, "other"));
  }
}

BOOST_AUTO_TEST_CASE(a_long_text_is_parsed_once_wherever_it_is_held) {
  const auto json = with_numbered_keys(100, R"("title":"t")");
  const auto list = share(value::array_t(100, json));
  const auto item = [&](std::size_t at) {
    return shared_value{list, &(*list)[at]};
  };
  const auto first = json_within(item(0));
  BOOST_TEST(first == json_within(item(0)));
  for (std::size_t at = 0; at < list->size(); ++at)
    BOOST_TEST(text_of(member_of(json_within(item(at)), "title")) == "t");
}

BOOST_AUTO_TEST_SUITE_END()
