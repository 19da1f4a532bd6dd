#include "providers/trace/trace_settings.hpp"

#include "providers/journal/line_codec.hpp"
#include "tests/support/checks.hpp"

using namespace troupe::core;

namespace {

struct otel_variables {
  std::optional<trace_settings> read(environment::variables given) {
    warnings.clear();
    return read_trace_settings(environment{std::move(given)}, warnings);
  }

  static std::string parent_with(const std::string& last_half,
                                 const std::string& flags) {
    return "00-0af7651916cd43dd" + last_half + "-b7ad6b7169203331-" + flags;
  }

  std::vector<std::string> warnings;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(the_settings_of_a_trace, otel_variables)

BOOST_AUTO_TEST_CASE(only_the_general_endpoint_gets_a_path) {
  const std::string general = "OTEL_EXPORTER_OTLP_ENDPOINT";
  const auto url = [&](environment::variables given) {
    return read(std::move(given)).value().url;
  };
  BOOST_TEST(url({{general, " "}}) == "http://localhost:4318/v1/traces");
  BOOST_TEST(url({{general, "http://a/b/"}}) == "http://a/b/v1/traces");
  BOOST_TEST(url({{general, "http://a?k=1"}}) == "http://a/v1/traces?k=1");
  BOOST_TEST(url({{general, "http://a"},
                  {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://b"}}) ==
             "http://b");
}

BOOST_AUTO_TEST_CASE(a_header_is_decoded_and_cannot_begin_another) {
  const auto made =
      read({{"OTEL_EXPORTER_OTLP_HEADERS",
             "a=Basic%20Yg==, b = 5%,c=1%0d%0aHost: x,bare-key"}});
  BOOST_TEST(made.value().headers ==
             (std::vector<std::string>{"a: Basic Yg==", "b: 5%"}));
  BOOST_TEST(warnings.at(0).find("bare-key") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(the_keys_in_the_headers_are_secrets) {
  const line_codec codec{secrets_in(environment{
      {{"OTEL_EXPORTER_OTLP_HEADERS",
        "Authorization=Bearer%20abcd1234,project=my-own-project"}}})};
  BOOST_TEST(codec.shown("abcd1234 my-own-project") ==
             "${OTEL_EXPORTER_OTLP_HEADERS.Authorization} my-own-project");
}

BOOST_AUTO_TEST_CASE(the_sampler_and_the_parent_decide_whether_to_trace) {
  const auto low = std::string(15, '0') + "1";
  const auto high = std::string(16, 'f');
  const auto is_traced = [&](const char* sampler, const std::string& parent) {
    return read({{"OTEL_TRACES_SAMPLER", sampler},
                 {"OTEL_TRACES_SAMPLER_ARG", "0.5"},
                 {"TRACEPARENT", parent}})
        .has_value();
  };
  BOOST_TEST(is_traced("", ""));
  BOOST_TEST(!is_traced("", parent_with(low, "00")));
  BOOST_TEST(is_traced("always_on", parent_with(low, "00")));
  BOOST_TEST(!is_traced("always_off", parent_with(low, "01")));
  BOOST_TEST(is_traced("parentbased_always_off", parent_with(low, "03")));
  BOOST_TEST(!is_traced("parentbased_always_off", ""));
  BOOST_TEST(is_traced("traceidratio", parent_with(low, "00")));
  BOOST_TEST(!is_traced("traceidratio", parent_with(high, "01")));
  BOOST_TEST(!read({{"OTEL_SDK_DISABLED", "TRUE"}}));
  BOOST_TEST(!read({{"OTEL_TRACES_EXPORTER", "none"}}));
}

BOOST_AUTO_TEST_CASE(a_setting_that_makes_no_sense_is_named_and_left_alone) {
  const auto good = parent_with(std::string(16, 'a'), "01");
  for (const auto& [name, text] :
       std::vector<std::pair<std::string, std::string>>{
           {"TRACEPARENT", good + "-more"},
           {"TRACEPARENT", good.substr(1)},
           {"TRACEPARENT", "00-" + std::string(32, '0') + good.substr(35)},
           {"OTEL_BSP_MAX_QUEUE_SIZE", "-1"},
           {"OTEL_EXPORTER_OTLP_TIMEOUT", "10s"},
           {"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"},
           {"OTEL_TRACES_SAMPLER", "xray"}}) {
    const auto made = read({{name, text}}).value();
    BOOST_TEST((made.parent == span_id{}));
    BOOST_TEST(made.queue_size == trace_settings{}.queue_size);
    BOOST_TEST(warnings.at(0).starts_with(name));
  }
}

BOOST_AUTO_TEST_SUITE_END()
