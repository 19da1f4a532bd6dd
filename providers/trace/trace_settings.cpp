#include "providers/trace/trace_settings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <random>

#include <fmt/format.h>

#include "messages/text/pair_list.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

template <std::size_t Size>
bool read_hex(std::string_view digits, std::array<char, Size>& bytes) {
  if (digits.size() != 2 * Size ||
      digits.find_first_not_of("0123456789abcdef") != digits.npos)
    return false;
  for (std::size_t at = 0; at < Size; ++at) {
    unsigned char byte = 0;
    std::from_chars(&digits[2 * at], &digits[2 * at] + 2, byte, 16);
    bytes.at(at) = static_cast<char>(byte);
  }
  return true;
}

/// What W3C's `traceparent` says: `00-TRACE-SPAN-FLAGS`.
struct trace_parent {
  trace_id trace{};
  span_id span{};
  bool is_sampled = false;
};

std::optional<trace_parent> parse_trace_parent(std::string_view text) {
  constexpr std::size_t size = 55;
  trace_parent parent;
  std::array<char, 1> version{};
  std::array<char, 1> flags{};
  if (text.size() < size || text[2] != '-' || text[35] != '-' ||
      text[52] != '-' || !read_hex(text.substr(0, 2), version) ||
      !read_hex(text.substr(3, 32), parent.trace) ||
      !read_hex(text.substr(36, 16), parent.span) ||
      !read_hex(text.substr(53, 2), flags) || text.starts_with("ff") ||
      parent.trace == trace_id{} || parent.span == span_id{})
    return std::nullopt;
  // Only a later version may have more fields.
  if (text.size() > size && (version[0] == 0 || text[size] != '-'))
    return std::nullopt;
  parent.is_sampled = (flags[0] & 1) != 0;
  return parent;
}

bool fits_in_a_header(std::string_view name, std::string_view content) {
  const auto is_control = [](unsigned char next) {
    return (next < ' ' && next != '\t') || next == 0x7F;
  };
  const auto is_in_a_name = [](char next) {
    return next > ' ' && next <= '~' && next != ':' && next != ';';
  };
  return std::ranges::all_of(name, is_in_a_name) &&
         std::ranges::none_of(content, is_control);
}

class trace_variables {
public:
  trace_variables(const environment& host, std::vector<std::string>& warnings)
      : host_(host), warnings_(warnings) {}

  std::optional<trace_settings> read() {
    if (word("OTEL_SDK_DISABLED") == "true" ||
        word("OTEL_TRACES_EXPORTER") == "none")
      return std::nullopt;
    const auto parent = read_parent();
    if (!is_sampled(parent))
      return std::nullopt;
    read_resource();
    read_content();
    read_collector();
    read_headers();
    read_count(of_exporter("TIMEOUT"), made_.request_limit);
    read_count("OTEL_BSP_SCHEDULE_DELAY", made_.batch_delay);
    read_count("OTEL_BSP_EXPORT_TIMEOUT", made_.last_wait);
    read_count("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", made_.batch_size);
    read_count("OTEL_BSP_MAX_QUEUE_SIZE", made_.queue_size);
    made_.batch_size = std::min(made_.batch_size, made_.queue_size);
    return std::move(made_);
  }

private:
  std::string text(const std::string& name) const {
    return std::string{trim(host_.find(name).value_or(""))};
  }

  std::string word(const std::string& name) const {
    return lowercase(text(name));
  }

  /// Names the variable for traces if that is set, and else the general one.
  std::string of_exporter(const std::string& setting) const {
    auto own = "OTEL_EXPORTER_OTLP_TRACES_" + setting;
    if (text(own).empty())
      return "OTEL_EXPORTER_OTLP_" + setting;
    return own;
  }

  /// The warning never quotes the variable, which may hold a key.
  void warn(const std::string& name, std::string_view problem) {
    warnings_.push_back(fmt::format("{} {}", name, problem));
  }

  template <class Count>
  void read_count(const std::string& name, Count& count) {
    const auto written = text(name);
    const auto number = to_number(written).value_or(0);
    if (number >= 1 && std::trunc(number) == number)
      count =
          static_cast<Count>(static_cast<std::int32_t>(std::min(number, 2e9)));
    else if (!written.empty())
      warn(name, "is not a whole number above 0, and is ignored");
  }

  std::optional<trace_parent> read_parent() {
    const auto written = text("TRACEPARENT");
    const auto parent = parse_trace_parent(written);
    if (parent) {
      made_.id = parent->trace;
      made_.parent = parent->span;
      made_.state = valid_utf8(text("TRACESTATE"));
      return parent;
    }
    if (!written.empty())
      warn("TRACEPARENT", "is not of the form 00-TRACE-SPAN-FLAGS, so this run "
                          "starts a new trace");
    std::random_device random;
    std::ranges::generate(made_.id,
                          [&] { return static_cast<char>(random()); });
    return std::nullopt;
  }

  bool is_sampled(const std::optional<trace_parent>& parent) {
    constexpr std::string_view follows = "parentbased_";
    const auto written = word("OTEL_TRACES_SAMPLER");
    const auto rule =
        written.substr(written.starts_with(follows) ? follows.size() : 0);
    const bool is_known =
        rule == "always_on" || rule == "always_off" || rule == "traceidratio";
    if (!is_known && !written.empty())
      warn("OTEL_TRACES_SAMPLER", "names no sampler that troupe has, so "
                                  "parentbased_always_on is used");
    if (parent && (!is_known || written.starts_with(follows)))
      return parent->is_sampled;
    return rule == "traceidratio" ? is_within_the_ratio()
                                  : rule != "always_off";
  }

  /// The trace's id decides, so that every process in a trace agrees.
  bool is_within_the_ratio() {
    const auto written = text("OTEL_TRACES_SAMPLER_ARG");
    const auto ratio = written.empty() ? 1 : to_number(written).value_or(-1);
    if (ratio < 0 || ratio > 1)
      warn("OTEL_TRACES_SAMPLER_ARG", "is not from 0 to 1, and is ignored");
    std::uint64_t last_half = 0;
    for (std::size_t at = 8; at < made_.id.size(); ++at)
      last_half = last_half << 8U | static_cast<unsigned char>(made_.id.at(at));
    return ratio < 0 || ratio >= 1 ||
           static_cast<double>(last_half) < std::ldexp(ratio, 64);
  }

  void read_resource() {
    auto& resource = made_.resource = {{"service.name", "troupe"},
                                       {"telemetry.sdk.name", "troupe"},
                                       {"telemetry.sdk.language", "cpp"}};
    const auto list = parse_pair_list(text("OTEL_RESOURCE_ATTRIBUTES"));
    if (!list.is_whole)
      warn("OTEL_RESOURCE_ATTRIBUTES",
           "has a part that is not NAME=VALUE, which is left out");
    for (const auto& [name, content] : list.pairs)
      resource[name] = content;
    if (const auto service = text("OTEL_SERVICE_NAME"); !service.empty())
      resource["service.name"] = service;
  }

  void read_content() {
    const auto asked =
        word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
    made_.captures_content =
        asked == "true" || asked == "span_only" || asked == "span_and_event";
    read_count("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", made_.longest_content);
    read_count("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", made_.longest_content);
  }

  void read_collector() {
    auto& url = made_.url = text("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT");
    if (url.empty()) {
      url = text("OTEL_EXPORTER_OTLP_ENDPOINT");
      if (url.empty())
        url = "http://localhost:4318";
      const auto query = std::min(url.find('?'), url.size());
      url.insert(query, std::string_view{url}.substr(0, query).ends_with('/')
                            ? "v1/traces"
                            : "/v1/traces");
    }
    if (const auto name = of_exporter("PROTOCOL");
        !word(name).empty() && word(name) != "http/protobuf")
      warn(name, "is ignored: troupe sends http/protobuf, which collectors "
                 "take on port 4318");
    const auto compression = of_exporter("COMPRESSION");
    const auto method = word(compression);
    made_.compresses = method == "gzip";
    if (!made_.compresses && !method.empty() && method != "none")
      warn(compression, "is neither gzip nor none, and is ignored");
    if (const auto name = of_exporter("CLIENT_CERTIFICATE");
        !text(name).empty())
      warn(name, "is ignored: troupe presents no certificate to a collector");
    auto variables = host_.all();
    if (const auto file = text(of_exporter("CERTIFICATE")); !file.empty())
      variables["CURL_CA_BUNDLE"] = file;
    made_.network = environment{std::move(variables)};
  }

  void read_headers() {
    const auto variable = of_exporter("HEADERS");
    auto list = parse_pair_list(text(variable));
    for (const auto& [name, content] : list.pairs) {
      if (fits_in_a_header(name, content))
        made_.headers.push_back(fmt::format("{}: {}", name, content));
      else
        list.is_whole = false;
    }
    if (!list.is_whole)
      warn(variable, "has a part that cannot be a header, which is left out");
  }

  const environment& host_;
  std::vector<std::string>& warnings_;
  trace_settings made_;
};

} // namespace

std::optional<trace_settings>
read_trace_settings(const environment& host,
                    std::vector<std::string>& warnings) {
  return trace_variables{host, warnings}.read();
}

} // namespace troupe::core
