#include "providers/journal/line_codec.hpp"

#include <algorithm>
#include <cstring>

#include <boost/crc.hpp>

#include "messages/text/json_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

// U+10FF00 and U+10FF01 enclose a secret's name. U+10FE80 to U+10FEFF stand for
// the bytes 0x80 to 0xFF.
constexpr std::string_view private_lead = "\xF4\x8F";
constexpr std::string_view name_begins = "\xF4\x8F\xBC\x80";
constexpr std::string_view name_ends = "\xF4\x8F\xBC\x81";

bool contains(std::string_view text, std::string_view part) {
  return text.size() >= part.size() &&
         ::memmem(text.data(), text.size(), part.data(), part.size()) !=
             nullptr;
}

/// Returns whether `text` is short, and is the same in JSON. Most fields are.
bool is_short_and_plain(std::string_view text) {
  return text.size() <= 64 && std::ranges::all_of(text, [](char next) {
           return next >= ' ' && next <= '~' && next != '"' && next != '\\';
         });
}

void append_exactly(std::string& out, std::string_view bytes) {
  if (is_utf8(bytes) && !contains(bytes, private_lead)) {
    out += bytes;
    return;
  }
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80)
      out.append(private_lead).push_back(byte >= 0xC0 ? '\xBB' : '\xBA');
    out.push_back(static_cast<char>(byte >= 0xC0 ? byte - 0x40 : byte));
  }
}

/// A line wraps values that `parse_json` accepted at its full depth, so a line
/// needs a deeper limit. There is still a limit, because copying a value
/// recurses.
constexpr int deepest_line = 400;

template <class Change>
value with_each_text(const value& content, const Change& change) {
  if (content.is_string())
    return change(content.get_ref<const std::string&>());
  if (content.is_array()) {
    auto list = value::array();
    for (const auto& item : content)
      list.push_back(with_each_text(item, change));
    return list;
  }
  if (!content.is_object())
    return content;
  auto mapping = value::object();
  value::object_t::Container& fields = mapping.get_ref<value::object_t&>();
  fields.reserve(content.size());
  for (const auto& [key, inner] : content.get_ref<const value::object_t&>())
    fields.emplace_back(change(key), with_each_text(inner, change));
  return mapping;
}

} // namespace

line_codec::line_codec(const secrets& known) {
  for (const auto& [name, written] : known.values) {
    const bool is_declared = known.declared.contains(name);
    std::size_t number = 0;
    for (auto& text : forms_of_secret(written, is_declared)) {
      const auto quoted = to_json(text);
      // A 16-bit digest detects a changed secret, and reveals almost nothing
      // about it.
      boost::crc_16_type digest;
      digest.process_bytes(text.data(), text.size());
      auto mark = name + "=" + std::to_string(digest.checksum());
      if (number++ > 0)
        mark += "/" + std::to_string(number);
      secrets_.push_back({name, std::move(text),
                          quoted.substr(1, quoted.size() - 2),
                          std::move(mark)});
    }
  }
  std::stable_sort(secrets_.begin(), secrets_.end(), [](auto& a, auto& b) {
    return a.text.size() > b.text.size();
  });
  secrets declared;
  for (const auto& name : known.declared)
    if (const auto found = known.values.find(name); found != known.values.end())
      declared.values.insert(*found);
  declared.declared = known.declared;
  if (declared.values.empty())
    return;
  declares_all_ = declared.values.size() == known.values.size();
  if (!declares_all_)
    declared_ = std::make_shared<const line_codec>(declared);
}

bool line_codec::holds_a_secret(std::string_view line) const {
  return std::any_of(secrets_.begin(), secrets_.end(),
                     [&](auto& each) { return contains(line, each.in_json); });
}

bool line_codec::finds_a_secret_in(std::string_view text) const {
  return std::any_of(secrets_.begin(), secrets_.end(),
                     [&](auto& each) { return contains(text, each.text); });
}

std::vector<std::string>
line_codec::secrets_found_in(std::string_view text) const {
  std::vector<std::string> found;
  for (const auto& each : secrets_)
    if (contains(text, each.text))
      found.push_back(each.text);
  return found;
}

std::string line_codec::withheld(std::string_view text, bool reversibly) const {
  if (!reversibly && !finds_a_secret_in(text))
    return std::string{text};
  std::vector<std::size_t> found_at;
  found_at.reserve(secrets_.size());
  for (const auto& each : secrets_)
    found_at.push_back(text.find(each.text));
  std::string out;
  for (std::size_t from = 0;;) {
    const auto first = std::min_element(found_at.begin(), found_at.end());
    const auto at = first == found_at.end() ? text.npos : *first;
    const auto plain = text.substr(from, at - from);
    reversibly ? append_exactly(out, plain) : void(out += plain);
    if (at == text.npos)
      return out;
    const auto& found =
        secrets_[static_cast<std::size_t>(first - found_at.begin())];
    out.append(reversibly ? name_begins : "${")
        .append(reversibly ? found.mark : found.name)
        .append(reversibly ? name_ends : "}");
    from = at + found.text.size();
    for (std::size_t each = 0; each < secrets_.size(); ++each)
      if (found_at[each] < from)
        found_at[each] = text.find(secrets_[each].text, from);
  }
}

std::string line_codec::restored(std::string_view text,
                                 std::set<std::string>* lost) const {
  std::string out;
  // Once one search for the end of a name has failed, every later search would
  // fail too.
  bool a_name_can_end = true;
  for (auto at = text.find(private_lead);
       at != text.npos && at + 4 <= text.size(); at = text.find(private_lead)) {
    out += text.substr(0, at);
    const auto mark = text.substr(at, 4);
    text.remove_prefix(at + 4);
    const auto end = mark == name_begins && a_name_can_end
                         ? text.find(name_ends)
                         : text.npos;
    a_name_can_end =
        a_name_can_end && (mark != name_begins || end != text.npos);
    if (end != text.npos) {
      const auto written = text.substr(0, end);
      const auto name = written.substr(0, written.find('='));
      const auto known = std::find_if(
          secrets_.begin(), secrets_.end(),
          [&](const secret& each) { return each.mark == written; });
      if (known != secrets_.end())
        out += known->text;
      else
        out.append("withheld:").append(name);
      if (known == secrets_.end() && lost != nullptr)
        lost->emplace(name);
      text.remove_prefix(end + name_ends.size());
    } else if (mark[2] == '\xBA' || mark[2] == '\xBB') {
      out.push_back(
          static_cast<char>(mark[3] + (mark[2] == '\xBB' ? 0x40 : 0)));
    } else {
      out += mark;
    }
  }
  return out.append(text);
}

std::string line_codec::shown(std::string_view text, std::size_t limit) const {
  if (text.size() <= limit)
    return shown(text);
  auto cut = limit;
  for (std::size_t checked = 0; std::exchange(checked, cut) != cut;)
    for (const auto& each : secrets_) {
      const auto at =
          text.substr(0, cut + each.text.size() - 1).rfind(each.text);
      if (at != text.npos && at + each.text.size() > cut)
        cut = at;
    }
  return shown(without_cut_end(text.substr(0, cut))) + "...";
}

std::string line_codec::to_show(const value& content) const {
  auto line = to_json(content);
  if (!holds_a_secret(line))
    return line;
  return to_json(with_each_text(
      content, [&](std::string_view text) { return withheld(text, false); }));
}

bool line_codec::can_be_stored(std::string_view json) const {
  constexpr std::string_view in_place_of_a_stray_byte = "\xEF\xBF\xBD";
  // `find` is faster than `contains` where the first byte is rare.
  return !holds_a_secret(json) && json.find(private_lead) == json.npos &&
         json.find(in_place_of_a_stray_byte) == json.npos;
}

std::string line_codec::to_store(const value& content) const {
  std::string line;
  append_stored(line, content);
  return line;
}

void line_codec::append_stored(std::string& out, const value& content) const {
  if (content.is_string())
    return append_stored_text(out, content.get_ref<const std::string&>());
  const auto start = out.size();
  append_json(out, content);
  if (!can_be_stored(std::string_view{out}.substr(start)))
    append_json(out.erase(start),
                with_each_text(content, [&](std::string_view text) {
                  return withheld(text, true);
                }));
}

void line_codec::append_stored_text(std::string& out,
                                    std::string_view text) const {
  if (is_short_and_plain(text) && !finds_a_secret_in(text))
    return void(((out += '"') += text) += '"');
  const auto start = out.size();
  append_json_text(out, text);
  if (!can_be_stored(std::string_view{out}.substr(start)))
    append_json_text(out.erase(start), withheld(text, true));
}

std::optional<value> line_codec::restore(std::string_view line,
                                         std::set<std::string>* lost) const {
  auto content = parse_json(line, deepest_line);
  if (content && contains(line, private_lead))
    content = with_each_text(
        *content, [&](std::string_view text) { return restored(text, lost); });
  return content;
}

} // namespace troupe::core
