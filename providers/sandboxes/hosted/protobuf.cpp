#include "providers/sandboxes/hosted/protobuf.hpp"

#include <algorithm>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace troupe::core::hosted {

proto& proto::text(std::uint32_t tag, std::string_view bytes) {
  protozero::pbf_writer{bytes_}.add_bytes(tag, bytes.data(), bytes.size());
  return *this;
}

proto& proto::part(std::uint32_t tag, const proto& inner) {
  return text(tag, inner.bytes());
}

proto& proto::number(std::uint32_t tag, std::uint64_t count) {
  protozero::pbf_writer{bytes_}.add_uint64(tag, count);
  return *this;
}

proto& proto::float32(std::uint32_t tag, float amount) {
  protozero::pbf_writer{bytes_}.add_float(tag, amount);
  return *this;
}

proto& proto::float64(std::uint32_t tag, double amount) {
  protozero::pbf_writer{bytes_}.add_double(tag, amount);
  return *this;
}

proto_fields::proto_fields(std::string_view bytes) {
  using enum protozero::pbf_wire_type;
  try {
    for (protozero::pbf_reader in{bytes.data(), bytes.size()}; in.next();) {
      auto& field = entries_.emplace_back(entry{.tag = in.tag()});
      if (in.wire_type() == varint)
        field.number = in.get_int64();
      else if (in.wire_type() == length_delimited)
        field.text = in.get_bytes();
      else
        field.real =
            in.wire_type() == fixed32 ? in.get_float() : in.get_double();
    }
    is_sound_ = true;
  } catch (const protozero::exception&) {
    entries_.clear();
  }
}

const proto_fields::entry& proto_fields::last(std::uint32_t tag) const {
  static const entry absent;
  const auto found =
      std::find_if(entries_.rbegin(), entries_.rend(),
                   [&](const entry& field) { return field.tag == tag; });
  return found == entries_.rend() ? absent : *found;
}

bool proto_fields::has(std::uint32_t tag) const {
  return last(tag).tag == tag;
}

std::string proto_fields::text(std::uint32_t tag) const {
  return last(tag).text;
}

proto_fields proto_fields::part(std::uint32_t tag) const {
  return has(tag) ? proto_fields{last(tag).text} : proto_fields{};
}

std::int64_t proto_fields::number(std::uint32_t tag) const {
  return last(tag).number;
}

double proto_fields::real(std::uint32_t tag) const {
  return last(tag).real;
}

std::vector<proto_fields> proto_fields::parts(std::uint32_t tag) const {
  std::vector<proto_fields> all;
  for (const auto& field : entries_)
    if (field.tag == tag)
      all.emplace_back(field.text);
  return all;
}

} // namespace troupe::core::hosted
