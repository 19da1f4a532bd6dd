#include "config/fields.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "flows/suggest.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

/// No real mapping of settings comes near this limit.
constexpr std::size_t most_keys = 1000;

std::optional<std::string_view> placement_key_near(std::string key) {
  std::erase_if(key, [](char next) { return next < 'a' || next > 'z'; });
  struct near_miss {
    std::string_view name;
    std::string_view letters;
    std::size_t edits;
  };
  for (const auto& [name, letters, edits] :
       {near_miss{"run_on", "runon", 1}, near_miss{"compute", "compute", 1},
        near_miss{"tools_run_on", "toolsrunon", 2},
        near_miss{"sandbox", "sandbox", 2}})
    if (edit_distance(key, letters) <= edits)
      return name;
  return std::nullopt;
}

} // namespace

void reporter::error(const location& where, std::string what,
                     std::string hint) {
  if (problems.size() < 100'000 || problems.back().level != severity::error)
    problems.push_back({where, std::move(what), std::move(hint)});
}

void reporter::warn(const location& where, std::string what, std::string hint) {
  if (!has_too_many())
    problems.push_back(
        {where, std::move(what), std::move(hint), severity::warning});
}

void reporter::unsupported(const location& where, std::string_view what,
                           std::string_view advice) {
  if (skip_unsupported_)
    return warn(where,
                fmt::format("{} is not supported, and is dropped", what));
  error(where, fmt::format("{} is not supported", what),
        fmt::format("{}{}pass --skip-unsupported to run without it", advice,
                    advice.empty() ? "" : " Or "));
}

std::vector<std::string> choices_of(const key& wanted) {
  std::vector<std::string> words(1);
  for (const char next : wanted.type.words)
    if (next == ' ')
      words.emplace_back();
    else
      words.back() += next;
  return words;
}

fields::fields(const node* mapping, std::string_view what, reporter& report)
    : report_(report) {
  // A step knows about this many keys, and a flow may have millions of steps.
  if (mapping != nullptr)
    known_.reserve(48);
  absorb(mapping, what);
}

void fields::absorb(const node* more, std::string_view what) {
  if (more == nullptr || more->is == node::shape::null)
    return;
  if (!more->is_mapping() || more->entries.size() > most_keys)
    return report_.error(more->where,
                         fmt::format("{} must be a mapping of settings", what));
  for (const auto& entry : more->entries) {
    auto key = lowercase(trim(entry.key->text));
    for (const auto& earlier : slots_)
      if (earlier.key == key && !earlier.taken)
        report_.error(entry.key->where, fmt::format("'{}' is given twice", key),
                      fmt::format("the other is on line {}; keep one",
                                  earlier.written->key->where.line));
    slots_.push_back({std::move(key), &entry});
  }
}

const node::entry* fields::peek(key_list keys) const {
  const node::entry* found = nullptr;
  for (const auto names : keys)
    for (const auto name : names)
      for (const auto& each : slots_)
        if (each.key == name && !each.taken &&
            each.written->content->is != node::shape::null &&
            (found == nullptr || (found->content->is_empty() &&
                                  !each.written->content->is_empty())))
          found = each.written;
  return found;
}

void fields::accept(key_list keys) {
  for (const auto names : keys)
    for (const auto name : names) {
      known_.push_back(name);
      for (auto& each : slots_)
        each.taken = each.taken || each.key == name;
    }
}

const node::entry* fields::take_entry(key_list keys) {
  const auto* found = peek(keys);
  accept(keys);
  return found;
}

const node* fields::take(key_names names) {
  const auto* found = take_entry(names);
  return found == nullptr ? nullptr : found->content.get();
}

void fields::expected(const node::entry& written, std::string_view what) {
  report_.error(written.content->where,
                fmt::format("'{}' must be {}", trim(written.key->text), what),
                what == "text" ? "if that is text, put quotes round it" : "");
}

std::optional<std::string> fields::text(const key& wanted) {
  const auto* found = take_entry(wanted);
  if (found != nullptr && found->content->is_scalar())
    return wanted.type.is_trimmed ? std::string{trim(found->content->text)}
                                  : found->content->text;
  if (found != nullptr)
    expected(*found, "text");
  return std::nullopt;
}

std::optional<bool> fields::flag(const key& wanted) {
  const auto* found = take_entry(wanted);
  if (found != nullptr && !found->content->boolean())
    expected(*found, "true or false");
  return found == nullptr ? std::nullopt : found->content->boolean();
}

std::optional<double> fields::number(const key& wanted) {
  const auto* found = take_entry(wanted);
  if (found == nullptr)
    return std::nullopt;
  const auto& type = wanted.type;
  const auto read = to_number(trim(found->content->text));
  if (read && *read >= type.least && *read <= type.most)
    return read;
  expected(*found,
           fmt::format("a number from {} to {}", type.least, type.most));
  return std::nullopt;
}

std::optional<std::size_t> fields::count(const key& wanted, key_names also) {
  const auto* found = take_entry({wanted, also});
  if (found == nullptr)
    return std::nullopt;
  const auto least = wanted.type.least;
  const auto read = to_number(trim(found->content->text)).value_or(-1);
  if (read >= least && read <= 1e12 && std::trunc(read) == read)
    return static_cast<std::size_t>(read);
  expected(*found, fmt::format("a whole number, {} or more", least));
  return std::nullopt;
}

std::optional<std::chrono::milliseconds> fields::seconds(const key& wanted) {
  const auto read = number(wanted);
  if (!read)
    return std::nullopt;
  return std::chrono::milliseconds{std::llround(*read * 1000)};
}

std::optional<std::size_t> fields::choice(const key& wanted) {
  const auto* found = take_entry(wanted);
  if (found == nullptr)
    return std::nullopt;
  const auto word = lowercase(trim(found->content->text));
  const auto words = choices_of(wanted);
  if (const auto at = std::ranges::find(words, word); at != words.end())
    return at - words.begin();
  report_.error(found->content->where,
                fmt::format("'{}' cannot be '{}'", wanted.name, excerpt(word)),
                words.size() == 1 ? "its only value is " + words.front()
                                  : suggest(word, words));
  return std::nullopt;
}

std::vector<const node*> fields::list(key_names names) {
  std::vector<const node*> items;
  const auto add = [&](const node& item) {
    if (item.is_list() || item.is_mapping() || !trim(item.text).empty())
      items.push_back(&item);
  };
  const auto* found = take(names);
  if (found != nullptr && !found->is_list() && !found->is_empty())
    add(*found);
  if (found != nullptr)
    for (const auto& item : found->items)
      add(*item);
  return items;
}

bool fields::unsupported(const key& wanted) {
  const auto* found = take_entry(wanted);
  if (found == nullptr || found->content->is_empty())
    return false;
  report_.unsupported(found->key->where,
                      fmt::format("the key '{}'", wanted.name));
  return true;
}

void fields::refuse(key_names names, std::string_view hint) {
  for (const auto& name : names)
    if (const auto* found = take_entry(key_names{&name, 1}))
      report_.error(
          found->key->where,
          fmt::format("the key '{}' is not supported here, and cannot "
                      "be dropped",
                      name),
          std::string{hint});
}

void fields::refuse_misspellings_of(const key& wanted) {
  const std::string_view name = wanted.name;
  for (auto& each : slots_) {
    if (!each.taken && edit_distance(each.key, name) == 1) {
      each.taken = true;
      report_.error(each.written->key->where,
                    fmt::format("unknown key '{}'", each.key),
                    fmt::format("did you mean '{}'?", name));
    }
  }
}

void fields::finish(std::optional<severity> level) {
  for (const auto& each : slots_) {
    if (each.taken)
      continue;
    const auto& where = each.written->key->where;
    const auto what = fmt::format("unknown key '{}'", excerpt(each.key));
    if (const auto meant = placement_key_near(each.key)) {
      const bool belongs =
          std::find(known_.begin(), known_.end(), *meant) != known_.end();
      report_.error(where, what,
                    belongs
                        ? fmt::format("did you mean '{}'?", *meant)
                        : "where tools run is set by 'run_on' and 'sandbox' "
                          "at the top level, or 'compute' on an agent");
    } else if (level &&
               !(report_.has_too_many() && level == severity::warning)) {
      const std::vector<std::string> known{known_.begin(), known_.end()};
      const auto near = closest(each.key, known);
      if (level == severity::error)
        report_.error(where, what, suggest(each.key, known));
      else
        report_.warn(where, what + " is ignored",
                     near ? fmt::format("did you mean '{}'?", *near) : "");
    }
  }
}

} // namespace troupe::core::config
