#include "cli/report/page.hpp"

#include <random>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace troupe::core::cli {
namespace {

constexpr std::string_view page_markup =
#include "page.html.inc"
    ;

constexpr std::string_view page_style =
#include "page.css.inc"
    ;

// These scripts form one module, in this order.
// clang-format off
constexpr std::string_view page_script =
#include "run.js.inc"
#include "elements.js.inc"
#include "charts.js.inc"
#include "timeline.js.inc"
#include "conversation.js.inc"
#include "failures.js.inc"
#include "items.js.inc"
#include "page.js.inc"
    ;
// clang-format on

template <class Items, class Append>
void append_json_list(std::string& json, const Items& items, Append append) {
  json += '[';
  const char* separator = "";
  for (const auto& item : items) {
    json += std::exchange(separator, ",");
    append(item);
  }
  json += ']';
}

std::int64_t row_or_none(std::optional<std::size_t> row) {
  return row ? static_cast<std::int64_t>(*row) : -1;
}

std::string cost_or_null(const token_usage& used) {
  return used.cost ? fmt::format("{}", *used.cost) : "null";
}

void append_entry(std::string& json, const timeline_entry& entry) {
  json += fmt::format(R"(["{}",{},{},{},{},{},{})", entry.kind, entry.start,
                      entry.end - entry.start,
                      entry.sent ? entry.end - *entry.sent : -1, entry.state,
                      entry.name, entry.text);
  if (entry.kind == "model")
    json +=
        fmt::format(",[{},{},{},{:d}]", entry.tokens.input, entry.tokens.output,
                    cost_or_null(entry.tokens), entry.is_reused);
  else if (!entry.arguments.empty() || !entry.images.empty())
    append_json_list(json += ',', entry.arguments, [&](const auto& each) {
      json += fmt::format("[{},{}]", each.first, each.second);
    });
  if (!entry.images.empty())
    json += fmt::format(",[{}]", fmt::join(entry.images, ","));
  json += ']';
}

/// Writes the timeline as run.js reads it. Records are written as lists, which
/// take a third of the space.
std::string timeline_as_json(const timeline& whole) {
  auto json = fmt::format(
      R"({{"name":{},"id":{},"state":{},"error":{},"output":{},"segments":)",
      whole.name, whole.run, whole.state, whole.error, whole.output);
  append_json_list(json, whole.segments, [&](const timeline_segment& each) {
    json += fmt::format("[{},{},{}]", each.began, each.start, each.end);
  });
  append_json_list(json += R"(,"rows":)", whole.rows, [&](const auto& row) {
    json += fmt::format("[{},{},{},{},", row_or_none(row.parent), row.label,
                        row.kind, row.agent);
    append_json_list(json, row.entries,
                     [&](const auto& entry) { append_entry(json, entry); });
    json += ']';
  });
  append_json_list(
      json += R"(,"warnings":)", whole.warnings, [&](const auto& each) {
        json += fmt::format("[{},{}]", row_or_none(each.first), each.second);
      });
  append_json_list(json += R"(,"usage":)", whole.usage_by_agent,
                   [&](const auto& each) {
                     const auto& [tokens, calls] = each.second;
                     json += fmt::format("[{},{},{},{},{},{}]", each.first,
                                         calls, tokens.input, tokens.output,
                                         tokens.cached, cost_or_null(tokens));
                   });
  append_json_list(json += R"(,"waiting":)", whole.waiting,
                   [&](const auto& each) {
                     json += fmt::format("[{},{},{}]", row_or_none(each.row),
                                         each.id, each.subject);
                   });
  append_json_list(json += R"(,"images":)", whole.images.urls(),
                   [&](const auto& url) { ((json += '"') += url) += '"'; });
  return json.append(R"(,"texts":)").append(whole.texts.as_json()).append("}");
}

/// Escapes every `<`. Only that character can end a script element or begin a
/// comment there, and JSON has it only inside strings.
std::string inert_in_html(std::string_view json) {
  std::string inert;
  inert.reserve(json.size());
  for (auto at = json.find('<'); at != json.npos; at = json.find('<')) {
    inert.append(json.substr(0, at)).append("\\u003c");
    json.remove_prefix(at + 1);
  }
  return inert.append(json);
}

} // namespace

std::string report_page(const timeline& whole) {
  std::random_device random;
  const auto nonce = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(),
                                 random(), random());
  return fmt::format(fmt::runtime(page_markup), fmt::arg("nonce", nonce),
                     fmt::arg("style", page_style),
                     fmt::arg("script", page_script),
                     fmt::arg("run", inert_in_html(timeline_as_json(whole))));
}

} // namespace troupe::core::cli
