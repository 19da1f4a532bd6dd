#include "cli/bench/bench_matrix.hpp"

#include <cmath>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::size_t most_at_once = 10'000;
constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = kibibyte * kibibyte;

std::vector<std::string_view> comma_separated(std::string_view text) {
  std::vector<std::string_view> items;
  for (std::size_t at = 0; at <= text.size();) {
    const auto end = std::min(text.find(',', at), text.size());
    items.push_back(trim(text.substr(at, end - at)));
    at = end + 1;
  }
  return items;
}

std::optional<std::size_t> count_in(std::string_view text, std::size_t most,
                                    std::size_t unit = 1) {
  const auto count =
      to_number(trim(text)).value_or(0) * static_cast<double>(unit);
  if (count < 1 || count > static_cast<double>(most) ||
      std::trunc(count) != count)
    return std::nullopt;
  return static_cast<std::size_t>(count);
}

std::optional<std::size_t> size_in(std::string_view text) {
  const auto lower = lowercase(text);
  const auto unit_at = std::min(lower.find_first_of("bkm"), lower.size());
  const auto unit = lower.substr(unit_at);
  for (const auto& [letter, bytes] :
       {std::pair<std::string, std::size_t>{"", 1},
        {"k", kibibyte},
        {"m", mebibyte}})
    if (unit == letter || unit == letter + "b" || unit == letter + "ib")
      return count_in(lower.substr(0, unit_at), largest_payload, bytes);
  return std::nullopt;
}

template <class Read>
result<std::vector<std::size_t>> list_in(std::string_view text, Read read,
                                         std::string_view rule) {
  std::vector<std::size_t> all;
  for (const auto item : comma_separated(text)) {
    const auto number = read(item);
    if (!number)
      return fail(fmt::format("{}, not '{}'", rule, excerpt(item)));
    all.push_back(*number);
  }
  return all;
}

result<call_mix> mix_in(std::string_view text) {
  call_mix mix{.name = lowercase(trim(text))};
  for (const auto item : comma_separated(mix.name)) {
    const auto equals = item.find('=');
    const auto kind = trim(item.substr(0, equals));
    const auto weight = count_in(
        equals == item.npos ? "1" : item.substr(equals + 1), 1'000'000);
    auto* share = kind == "command" ? &mix.commands
                  : kind == "read"  ? &mix.reads
                  : kind == "write" ? &mix.writes
                                    : nullptr;
    if (share == nullptr || *share != 0 || !weight)
      return fail(fmt::format("--mix takes command, read and write, each once "
                              "and with a whole weight if you like, as in "
                              "read=8,write=1; not '{}'",
                              excerpt(item)));
    *share = static_cast<std::uint32_t>(*weight);
  }
  return mix;
}

result<std::vector<std::string>>
commands_in(const std::vector<std::string>& given) {
  std::vector<std::string> all;
  for (const std::string_view each : given) {
    const auto colon = each.find(':');
    const auto copies = count_in(each.substr(0, colon), most_at_once);
    if (colon == each.npos || !copies || trim(each.substr(colon + 1)).empty())
      return fail(fmt::format("--beside takes N:COMMAND, as in '4:sleep 60', "
                              "not '{}'",
                              excerpt(each)));
    all.insert(all.end(), *copies, std::string{each.substr(colon + 1)});
  }
  return all;
}

} // namespace

result<std::vector<bench_case>> cases_of(const bench_matrix& asked) {
  const auto sizes = list_in(asked.sizes.value_or("1K"), size_in,
                             "--size takes sizes from 1 to 64M, as in 512,64K");
  const auto widths = list_in(
      asked.in_flight.value_or(asked.rate > 0 ? "64" : "1,8,64"),
      [](std::string_view item) { return count_in(item, most_at_once); },
      fmt::format("--in-flight takes whole numbers from 1 to {}",
                  most_at_once));
  const auto beside = commands_in(asked.beside);
  if (!sizes || !widths || !beside)
    return fail(!sizes    ? sizes.error()
                : !widths ? widths.error()
                          : beside.error());
  const std::chrono::milliseconds length{std::llround(asked.seconds * 1000)};
  std::vector<bench_case> all;
  for (const auto& written :
       asked.mixes.empty()
           ? std::vector<std::string>{"command", "read", "write"}
           : asked.mixes) {
    const auto mix = mix_in(written);
    if (!mix)
      return fail(mix.error());
    for (const auto bytes : *sizes) {
      for (const auto width : *widths)
        all.push_back({*mix, bytes, width, length, asked.rate, *beside});
      if (mix->reads + mix->writes == 0)
        break;
    }
  }
  return all;
}

std::string size_name(std::size_t bytes) {
  if (bytes % mebibyte == 0)
    return fmt::format("{}M", bytes / mebibyte);
  return bytes % kibibyte == 0 ? fmt::format("{}K", bytes / kibibyte)
                               : std::to_string(bytes);
}

} // namespace troupe::core::cli
