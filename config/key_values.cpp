#include "config/key_values.hpp"

#include <fmt/format.h>

#include "flows/host_references.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

template <class Read, class T>
bool assign_if_read(std::optional<Read> read, T& into) {
  if (read)
    into = std::move(*read);
  return read.has_value();
}

} // namespace

bool read_value(const key_source& from, const key& wanted, std::string& into) {
  if (wanted.type.words.empty())
    return assign_if_read(from.keys.text(wanted), into);
  const auto index = from.keys.choice(wanted);
  if (index)
    into = choices_of(wanted)[*index];
  return index.has_value();
}

bool read_value(const key_source& from, const key& wanted,
                std::filesystem::path& into) {
  return assign_if_read(from.keys.text(wanted), into);
}

bool read_value(const key_source& from, const key& wanted, bool& into) {
  if (wanted.type.words.empty())
    return assign_if_read(from.keys.flag(wanted), into);
  const auto index = from.keys.choice(wanted);
  if (index)
    into = *index + 1 == choices_of(wanted).size();
  return index.has_value();
}

bool read_value(const key_source& from, const key& wanted, std::size_t& into) {
  return assign_if_read(from.keys.count(wanted), into);
}

bool read_value(const key_source& from, const key& wanted, double& into) {
  return assign_if_read(from.keys.number(wanted), into);
}

bool read_value(const key_source& from, const key& wanted,
                std::chrono::milliseconds& into) {
  return assign_if_read(from.keys.seconds(wanted), into);
}

bool read_value(const key_source& from, const key& wanted,
                text_template& into) {
  const auto written = from.keys.text(wanted);
  if (!written || written->empty())
    return false;
  into = text_template{*written, from.is_team};
  return true;
}

bool read_value(const key_source& from, const key& wanted,
                std::vector<std::string>& into) {
  const bool is_present = from.keys.peek(wanted) != nullptr;
  if (is_present)
    into.clear();
  for (const auto* item : from.keys.list(wanted)) {
    if (!item->is_scalar())
      from.keys.report().error(item->where,
                               fmt::format("'{}' must list text", wanted.name),
                               "put quotes round it");
    into.push_back(item->text);
  }
  return is_present;
}

bool read_value(const key_source& from, const key& wanted, text_pairs& into) {
  const auto* written = from.keys.take(wanted);
  if (written == nullptr)
    return false;
  auto& report = from.keys.report();
  if (!written->is_mapping()) {
    report.error(written->where,
                 fmt::format("'{}' must map names to text", wanted.name));
    return false;
  }
  for (const auto& [name, content] : written->entries) {
    if (content->is_list() || content->is_mapping())
      report.error(content->where,
                   fmt::format("'{}' must be text", excerpt(name->text)));
    into.emplace_back(name->text, content->text);
  }
  return true;
}

command_secrets read_secrets(fields& keys, const key& wanted) {
  command_secrets read;
  if (const auto* found = keys.peek(wanted))
    read.where = found->content->where;
  read_value({keys}, wanted, read.written);
  for (const auto& [name, text] : read.written)
    if (const auto why = objection_to_secret(name, text); !why.empty())
      keys.report().error(read.where, why);
  return read;
}

} // namespace troupe::core::config
