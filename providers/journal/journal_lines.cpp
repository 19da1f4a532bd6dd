#include "providers/journal/journal_lines.hpp"

#include <algorithm>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "messages/text/checksum.hpp"
#include "messages/text/text.hpp"
#include "messages/values/stored_images.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t seal_size = 18;

std::array<char, seal_size> seal_of(std::uint32_t checksum) {
  std::array<char, seal_size> seal{};
  fmt::format_to(seal.data(), FMT_COMPILE(R"(,"crc":"{:08x}"}})"), checksum);
  return seal;
}

bool is_seal_of(std::string_view text, std::uint32_t checksum) {
  return std::ranges::equal(text, seal_of(checksum));
}

std::uint32_t checksum_of(std::string_view body, std::uint32_t before) {
  std::array<char, 4> chain{};
  for (unsigned byte = 0; byte < chain.size(); ++byte)
    chain.at(byte) = static_cast<char>(before >> (8 * byte));
  return crc32_of(body, crc32_of({chain.data(), chain.size()}));
}

bool is_sealed(std::string_view line, std::uint32_t& checksum) {
  if (line.size() <= seal_size)
    return false;
  const auto body = line.substr(0, line.size() - seal_size);
  const auto expected = checksum_of(body, checksum);
  if (!is_seal_of(line.substr(body.size()), expected))
    return false;
  checksum = expected;
  return true;
}

/// Tells a damaged last line from a torn one. A torn write stops before the
/// line's checksum or within it. A line that continues past its checksum was
/// once whole, and may record a command that was sent.
bool was_whole(std::string_view last_line, std::uint32_t checksum) {
  constexpr std::string_view seal_begins = R"(,"crc":")";
  auto crc = checksum_of("", checksum);
  std::size_t from = 0;
  for (auto at = last_line.find(seal_begins);
       at != last_line.npos && at + seal_size < last_line.size();
       at = last_line.find(seal_begins, at + 1)) {
    crc = crc32_of(last_line.substr(from, at - from), crc);
    from = at;
    // A checkpoint's own content may have a field named `crc`.
    if (last_line.ends_with('\n') ||
        is_seal_of(last_line.substr(at, seal_size), crc))
      return true;
  }
  return false;
}

void track_sandbox(const value& line, std::string_view type,
                   replay_state& earlier) {
  const std::string name{text_field(line, "sandbox")};
  const auto state = text_field(line, "state");
  const auto known = earlier.sandboxes.find(name);
  if (known == earlier.sandboxes.end()) {
    if (state == "ready")
      earlier.sandboxes[name] = earlier_sandbox::saved;
  } else if (state == "discarded") {
    earlier.sandboxes.erase(known);
  } else if (type == "call_sent") {
    known->second = earlier_sandbox::abandoned;
  } else if (state == "closed" && field(line, "changes_lost") != true) {
    known->second = earlier_sandbox::saved;
  }
}

void count_reply(const value& line, replay_state& earlier) {
  if (field(line, "reused") == true) {
    ++earlier.replies_reused;
  } else if (text_field(line, "model") != "replayed") {
    auto used = usage_in(field(line, "usage"));
    used.estimated = count_field(line, "estimated_tokens");
    earlier.usage_by_agent[std::string{text_field(line, "agent")}].add(used);
  }
}

/// Takes a journal's lines, less what a resume has undone.
class line_taker {
public:
  explicit line_taker(const value& undone) {
    for (const auto& range : undone)
      if (range.is_array() && range.size() == 2 &&
          range[0].is_number_unsigned() && range[1].is_number_unsigned())
        undone_.emplace_back(range[0], range[1]);
  }

  void operator()(value line, journal_contents& into) {
    const std::string type{text_field(line, "type")};
    auto& earlier = into.replay;
    const bool is_undone = std::ranges::any_of(undone_, [&](const auto& range) {
      return range.first <= into.size && into.size < range.second;
    });
    into.ending = type == "run_finished" ? line : value{};
    if (const auto& content = field(line, "content");
        type == "settings" && content.is_object()) {
      into.settings.update(content);
      for (const auto& name : field(content, "unstarted"))
        earlier.sandboxes.erase(to_text(name));
    }
    if (type == "run_started")
      into.boot = text_field(line, "boot");
    if (type == "sandbox_changed" || type == "call_sent")
      take_sandbox(line, type, is_undone, into);
    if (type == "model_answered")
      count_reply(line, earlier);
    if (const auto& items = field(into.ending, "items"); items.is_object())
      into.items = {count_field(items, "succeeded"),
                    count_field(items, "failed"),
                    count_field(items, "skipped")};
    if (const std::string name{text_field(line, "note")}; !name.empty())
      take_checkpoint(line, name, type == "call_sent", is_undone, into);
  }

private:
  static void take_sandbox(const value& line, std::string_view type,
                           bool is_undone, journal_contents& into) {
    const std::string name{text_field(line, "sandbox")};
    const bool is_of_a_branch = name.find(fork_mark) != name.npos;
    if (type == "call_sent" && !is_of_a_branch)
      into.replay.calls_sent[name].push_back(is_undone ? 0 : into.size);
    if (is_undone && is_of_a_branch)
      return;
    into.first_heard_of.try_emplace(name, into.size);
    track_sandbox(line, type, into.replay);
  }

  void take_checkpoint(value& line, const std::string& name, bool is_an_intent,
                       bool is_undone, journal_contents& into) {
    const std::string path{text_field(line, "path")};
    if (name.starts_with(image_checkpoint_prefix)) {
      into.images.insert(name);
    } else if (is_undone) {
      // Only the result of a call that was sent before the range is kept.
      if (is_an_intent)
        undone_calls_.emplace(path, name);
      if (undone_calls_.contains({path, name}) ||
          into.replay.lookup(path, name) != interrupted_call())
        return;
    } else if (!undone_calls_.empty()) {
      undone_calls_.erase({path, name});
    }
    auto& checkpoint = into.replay.checkpoints[path][name];
    if (is_an_intent)
      checkpoint = interrupted_call();
    else
      checkpoint = share(std::move(line["content"]));
  }

  std::vector<std::pair<std::size_t, std::size_t>> undone_;
  std::set<std::pair<std::string, std::string>> undone_calls_;
};

} // namespace

void seal_last(std::string& lines, std::size_t start, std::uint32_t& checksum) {
  lines.pop_back();
  checksum = checksum_of(std::string_view{lines}.substr(start), checksum);
  const auto seal = seal_of(checksum);
  lines.append(seal.data(), seal.size());
}

std::string sealed(std::string line, std::uint32_t& checksum) {
  seal_last(line, 0, checksum);
  return line;
}

token_usage usage_in(const value& usage) {
  token_usage used{.input = count_field(usage, "input_tokens"),
                   .output = count_field(usage, "output_tokens"),
                   .cached = count_field(usage, "cached_tokens"),
                   .cache_written = count_field(usage, "cache_write_tokens")};
  if (const auto& cost = field(usage, "cost"); cost.is_number())
    used.cost = std::clamp(cost.get<double>(), 0.0, 1e15);
  return used;
}

result<value> parse_journal_header(std::string_view line) {
  auto header = parse_json(line).value_or(value{});
  if (text_field(header, "format") != journal_format_name)
    return fail("line 1 is damaged, or it is not a journal");
  if (count_field(header, "v") != journal_format_version)
    return fail(
        fmt::format("it is in format version {}, which needs a newer troupe",
                    excerpt(to_json(field(header, "v")))));
  return result<value>{tl::in_place, std::move(header)};
}

result<journal_contents> visit_journal(std::string_view bytes,
                                       const line_codec& codec,
                                       const journal_visitor& visit) {
  journal_contents found;
  auto header = parse_journal_header(bytes.substr(0, bytes.find('\n')));
  if (!header)
    return fail(header.error());
  found.header = std::move(*header);
  for (std::size_t number = 1; found.size < bytes.size() || number <= 2;
       ++number) {
    const auto rest = bytes.substr(found.size);
    const auto end = rest.find('\n');
    const auto text = rest.substr(0, end);
    auto checksum = found.checksum;
    auto line =
        end != rest.npos && is_sealed(text, checksum)
            ? codec.restore(text, number == 2 ? &found.lost_from_settings
                                              : &found.lost_from_checkpoints)
            : std::nullopt;
    if (!line) {
      if (end >= rest.size() - 1 && number > 2 &&
          !was_whole(rest, found.checksum))
        break;
      return fail(fmt::format("line {} is damaged", number));
    }
    visit(std::move(*line), found);
    found.size += end + 1;
    found.checksum = checksum;
  }
  return found;
}

result<journal_contents> parse_journal(std::string_view bytes,
                                       const line_codec& codec,
                                       const value& undone) {
  auto read = visit_journal(bytes, codec, line_taker{undone});
  // The setting comes after the lines that it undoes.
  if (read && undone.is_null() && read->settings.contains("undone"))
    return visit_journal(bytes, codec, line_taker{read->settings["undone"]});
  return read;
}

} // namespace troupe::core
