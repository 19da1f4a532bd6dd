// Fuzzes the journal. The input is used as a whole journal, as lines that have
// no checksums yet, and as a value for the codec to store.

#include "messages/text/text.hpp"
#include "providers/journal/journal_lines.hpp"
#include "tests/fuzz/fuzzing.hpp"

using namespace troupe::core;
using namespace troupe::core::fuzz;

namespace {

constexpr std::string_view key = "sk-12345678";

const line_codec& codec() {
  static const line_codec knowing{
      {.values = {{"KEY", std::string{key}},
                  {"LONGER", std::string{key} + "-9"},
                  {"ODD", "pa\"ss\\w\xC3\xB6rd\xFF-1"}}}};
  return knowing;
}

void check_codec(const value& content) {
  const auto line = codec().to_store(content);
  for (const auto& written : {line, codec().to_show(content)}) {
    require(is_utf8(written) && written.find('\n') == std::string::npos,
            "a value is one line of UTF-8");
    require(written.find(key) == std::string::npos, "no secret is written");
  }
  const auto restored = codec().restore(line);
  require(restored && *restored == content, "every byte is restored");
}

/// Checks a value nested as an event nests a checkpoint.
void check_checkpoint(const value& content) {
  check_codec({{"note", "n"}, {"content", {{"carried", content}}}});
}

result<journal_contents> checked_reading(std::string_view bytes) {
  auto read = parse_journal(bytes, codec());
  if (!read)
    return read;
  const auto kept = bytes.substr(0, read->size);
  auto dropped = bytes.substr(read->size);
  take_line(dropped);
  require(kept.ends_with('\n') && dropped.empty(),
          "at most the last line is dropped");
  // A line is appended, as a resume would do.
  auto checksum = read->checksum;
  const auto longer =
      std::string{kept} +
      sealed(R"({"path":"p","note":"n","content":7})", checksum) + '\n';
  const auto resumed = parse_journal(longer, codec());
  require(resumed && resumed->size == longer.size() &&
              *resumed->replay.lookup("p", "n") == 7,
          "a journal that can be read can be continued");
  return read;
}

std::string with_seals(std::string_view lines) {
  std::string journal;
  std::uint32_t checksum = 0;
  while (!lines.empty())
    if (const auto line = take_line(lines); !line.empty())
      journal.append(sealed(std::string{line}, checksum)).append("\n");
  return journal;
}

void check_damage(std::string journal, std::size_t whole_size) {
  const auto at = std::hash<std::string>{}(journal) % whole_size;
  const auto second_line_end = journal.find('\n', journal.find('\n') + 1);
  const auto cut = parse_journal(journal.substr(0, at), codec());
  require(at > second_line_end
              ? cut && cut->size == journal.rfind('\n', at - 1) + 1
              : !cut,
          "a cut after the settings loses only the line that it tears");
  journal[at] = static_cast<char>(journal[at] ^ 4);
  const auto damaged = parse_journal(journal, codec());
  require(!damaged || damaged->size <= at, "no damaged line is believed");
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const auto bytes = as_text(data, size);
  std::ignore = checked_reading(bytes);
  const auto journal = with_seals(bytes);
  if (const auto read = checked_reading(journal))
    check_damage(journal, read->size);

  auto mapping = value::object();
  mapping[std::string{bytes}] = value::array({bytes});
  check_checkpoint(mapping);
  if (const auto json = parse_json(bytes))
    check_checkpoint(*json);
  return 0;
}
