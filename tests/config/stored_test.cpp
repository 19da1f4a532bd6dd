#include "providers/journal/journal_lines.hpp"
#include "providers/journal/stored_line.hpp"
#include "tests/config/loading.hpp"
#include "tests/support/property.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

const line_codec codec{
    {.values = {{"KEY", "sk-\"1234567"}, {"PLAIN", "password"}}}};

std::string journal_of(const std::vector<std::string>& events,
                       int version = 1) {
  std::uint32_t checksum = 0;
  auto text = sealed(to_json({{"format", journal_format_name}, {"v", version}}),
                     checksum);
  text.append("\n")
      .append(sealed(R"({"type":"settings","content":{}})", checksum))
      .append("\n");
  for (const auto& name : events)
    text.append(sealed(to_json({{"note", name}, {"content", 1}}), checksum))
        .append("\n");
  return text;
}

/// `parts`, with secrets and the characters that stand for them in between.
std::string awkward_text(const std::vector<std::string>& parts,
                         const std::vector<unsigned char>& picks) {
  const std::array<std::string, 5> awkward{"sk-\"1234567", "\xF4\x8F\xBC\x80",
                                           "\xF4\x8F\xBA\x80", "\xEF\xBF\xBD",
                                           "${KEY}"};
  std::string text;
  for (std::size_t at = 0; at < parts.size(); ++at)
    text.append(parts[at]).append(at < picks.size() ? awkward.at(picks[at] % 5U)
                                                    : "");
  return text;
}

} // namespace

BOOST_AUTO_TEST_SUITE(a_stored_line)

BOOST_AUTO_TEST_CASE(gives_back_every_byte_and_holds_no_secret) {
  for_all([](const std::vector<std::string>& parts,
             const std::vector<unsigned char>& picks) {
    const auto text = awkward_text(parts, picks);
    const value content{{text, value::array({text})}};
    const auto line = codec.to_store(content);
    RC_ASSERT(line.find("1234567") == std::string::npos);
    RC_ASSERT(codec.restore(line).value() == content);
  });
}

BOOST_AUTO_TEST_CASE(is_the_same_when_written_a_field_at_a_time) {
  for_all([](const std::vector<std::string>& parts,
             const std::vector<unsigned char>& picks, int number) {
    const auto text = awkward_text(parts, picks);
    const value mapping{{text, value::array({text})}};
    stored_line line{codec, "left over"};
    line["text"] = text;
    line.nest("empty", [] {});
    line.nest("inner", [&] {
      line["number"] = number;
      line["mapping"] = mapping;
    });
    line["flag"] = true;
    const value whole{{"text", text},
                      {"empty", value::object()},
                      {"inner", {{"number", number}, {"mapping", mapping}}},
                      {"flag", true}};
    RC_ASSERT(std::move(line).finish() == codec.to_store(whole));
  });
}

BOOST_AUTO_TEST_CASE(shows_a_secret_by_its_name_and_leaves_plain_words_alone) {
  const value said = "a password and sk-\"1234567";
  BOOST_TEST(codec.to_show(said) == "\"a password and ${KEY}\"");
  BOOST_TEST(to_text(line_codec{}.restore(codec.to_store(said)).value()) ==
             "a password and withheld:KEY");
  std::set<std::string> lost;
  line_codec{{.values = {{"KEY", "sk-changed-1"}}}}.restore(
      codec.to_store(said), &lost);
  BOOST_TEST(lost.contains("KEY"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(a_journal)

BOOST_AUTO_TEST_CASE(cut_at_any_byte_keeps_its_whole_lines) {
  const auto whole = journal_of({"a", "b"});
  for (auto size = journal_of({}).size(); size <= whole.size(); ++size) {
    const auto read = parse_journal(whole.substr(0, size), codec);
    BOOST_TEST_REQUIRE(read.has_value());
    BOOST_TEST(read->size == whole.rfind('\n', size - 1) + 1);
    BOOST_TEST(!!read->replay.lookup("", "b") == (size == whole.size()));
  }
}

BOOST_AUTO_TEST_CASE(damaged_at_any_byte_before_its_last_seal_is_refused) {
  const auto whole = journal_of({"a", "b"});
  for (std::size_t at = 0; at < whole.rfind(",\"crc"); ++at) {
    auto damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 4);
    BOOST_TEST(!parse_journal(damaged, codec), "byte " << at);
  }
}

BOOST_AUTO_TEST_CASE(that_has_lost_a_line_or_is_newer_is_refused) {
  auto shorter = journal_of({"a", "b", "c"});
  shorter.erase(journal_of({}).size(),
                journal_of({"a"}).size() - journal_of({}).size());
  BOOST_TEST(parse_journal(shorter, codec).error().message ==
             "line 3 is damaged");
  BOOST_TEST(has(parse_journal(journal_of({}, 2), codec).error().message,
                 "format version 2, which needs a newer troupe"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(frozen_files, loading)

BOOST_AUTO_TEST_CASE(are_thawed_with_the_same_values_on_the_same_lines) {
  const auto file = folder.write("f.yaml", R"(# old: sk-comment
base: &b {n: 1.10, t: true, q: "true", none: ~, e: "", w: yes, m: -5}
merged: {<<: *b, n: 2}
text: |
  two "lines" \ é
  {{here}}: [x] #
)" + times(300, "k") + R"(: ["\x7F\u0085\u2028\0\t", [], {}]
last: here
)");
  config::frozen_files files;
  diagnostics problems;
  const auto before = files.read(file, {}, problems);
  secrets found;
  const auto stored = files.stored(environment{}, found);
  BOOST_TEST(!has(to_json(stored), "sk-comment"));
  std::filesystem::remove(file);
  const auto after =
      config::frozen_files::thaw(stored, {}).value().read(file, {}, problems);
  for (const auto policy :
       {config::numbers::always, config::numbers::keep_spelling})
    BOOST_TEST(to_json(to_value(*after, policy)) ==
               to_json(to_value(*before, policy)));
  BOOST_TEST(after->entries.back().key->where.line == 8);
}

BOOST_AUTO_TEST_CASE(hold_no_key_and_fetch_each_again) {
  const auto file = folder.write("f.yaml", R"(
llm: {base_url: "http://u:sk-1@h", api_key: "sk\x2d2"}
mcp: {s: {headers: {X-Auth: sk-3, Y: "Bearer ${ODD}"}}, t: {env: {A_TOKEN: sk-4, B: plain, MAX_TOKENS: 100, DB: 'pg://u:sk-6@h'}}})");
  config::frozen_files files;
  diagnostics problems;
  const auto before = to_json(to_value(*files.read(file, {}, problems)));
  secrets found;
  const auto stored = files.stored(environment{{{"ODD", "sk-5"}}}, found);
  BOOST_TEST(!has(to_json(stored), "sk"));
  BOOST_TEST(found.values.size() == 8U);
  const auto thawed = [&](const environment& host) {
    return config::frozen_files::fetch_keys(stored, host)
        .and_then([&](const secrets& keys) {
          return config::frozen_files::thaw(stored, keys);
        })
        .map([&](auto again) {
          return to_json(to_value(*again.read(file, {}, problems)));
        });
  };
  BOOST_TEST(thawed(environment{}).value() == before);
  std::filesystem::remove(file);
  BOOST_TEST(has(thawed(environment{}).error().message,
                 "at llm.base_url: put it back, or export it as TROUPE_KEY_1"));
  BOOST_TEST(thawed(environment{found.values}).value() == before);
}

BOOST_AUTO_TEST_SUITE_END()
