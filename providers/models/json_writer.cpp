#include "providers/models/json_writer.hpp"

#include "messages/values/text.hpp"

namespace troupe::core {
namespace {

void append_escape(std::string& out, unsigned char byte) {
  constexpr std::string_view digits = "0123456789abcdef";
  out += '\\';
  if (byte == '"' || byte == '\\')
    out += static_cast<char>(byte);
  else if (byte == '\n')
    out += 'n';
  else if (byte == '\t')
    out += 't';
  else
    out.append("u00").append({digits[byte / 16], digits[byte % 16]});
}

/// Returns whether all of `text` was ASCII.
bool append_escaped(std::string& out, std::string_view text) {
  unsigned all_bits = 0;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    all_bits |= byte;
    if (byte >= ' ' && byte != '"' && byte != '\\')
      continue;
    out += text.substr(copied, at - copied);
    append_escape(out, byte);
    copied = at + 1;
  }
  out += text.substr(copied);
  return all_bits < 0x80;
}

} // namespace

json_writer& json_writer::quoted(std::string_view text) {
  written_ += '"';
  const auto start = written_.size();
  if (!append_escaped(written_, text) && !is_utf8(text)) {
    written_.resize(start);
    append_escaped(written_, valid_utf8(text));
  }
  written_ += '"';
  return *this;
}

} // namespace troupe::core
