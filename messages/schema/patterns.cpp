#include "messages/schema/patterns.hpp"

#include <array>
#include <cstdlib>
#include <string>

#include <fmt/format.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

namespace troupe::core {
namespace {

constexpr std::uint32_t most_backtracking_kibibytes = 64 * 1024;

struct search_meter {
  std::int64_t* steps_left = nullptr;
  std::int64_t position = 0;
};

/// Runs before each item of a pattern. PCRE2's own limit starts again at each
/// position and ignores the length of a repeat, so it does not bound the time.
int charge_for_search(pcre2_callout_block* state, void* data) {
  auto& meter = *static_cast<search_meter*>(data);
  const auto position = static_cast<std::int64_t>(state->current_position);
  *meter.steps_left -= 1 + std::abs(position - meter.position) / 8;
  meter.position = position;
  return *meter.steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

std::string source_of_format(std::string_view name) {
  constexpr std::string_view date =
      R"((\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30))"
      R"(|(0[13578]|1[02])-31)|(\d\d(0[48]|[2468][048]|[13579][26]))"
      R"(|([02468][048]|[13579][26])00)-02-29))";
  constexpr std::string_view time =
      R"(([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?)"
      // pydantic and zod give these formats to local times too.
      R"(([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)?)";
  if (name == "date")
    return std::string{date};
  if (name == "time")
    return std::string{time};
  if (name == "date-time")
    return fmt::format("{}[Tt]{}", date, time);
  if (name == "email")
    return R"(("[^"]*"|[^\s@]+)@[^\s@]+)";
  if (name == "uri")
    return R"([A-Za-z][A-Za-z\d+.-]*:\S*)";
  if (name == "uuid")
    return R"([\dA-Fa-f]{8}(-[\dA-Fa-f]{4}){3}-[\dA-Fa-f]{12})";
  if (name == "ipv4")
    return R"(((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4})";
  return {};
}

} // namespace

result<schema_pattern> schema_pattern::compile(std::string_view written) {
  const std::unique_ptr<pcre2_compile_context,
                        decltype(&pcre2_compile_context_free)>
      context{pcre2_compile_context_create(nullptr),
              pcre2_compile_context_free};
  if (!context)
    return fail("there is no memory for it");
  pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_ALT_BSUX);
  pcre2_set_newline(context.get(), PCRE2_NEWLINE_ANYCRLF);
  const std::string source{written};
  int why = 0;
  PCRE2_SIZE offset = 0;
  auto* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.c_str()), source.size(),
                    PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_AUTO_CALLOUT |
                        PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS |
                        PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C,
                    &why, &offset, context.get());
  if (code == nullptr) {
    std::array<PCRE2_UCHAR, 256> words{};
    pcre2_get_error_message(why, words.data(), words.size());
    return fail(reinterpret_cast<const char*>(words.data()));
  }
  schema_pattern made;
  made.code_ = std::shared_ptr<pcre2_code>{code, pcre2_code_free};
  return made;
}

result<schema_pattern> schema_pattern::of_format(std::string_view name) {
  const auto source = source_of_format(name);
  if (source.empty())
    return fail("the format is only a label");
  return compile(fmt::format("^(?:{})$", source));
}

bool schema_pattern::is_found_in(std::string_view text,
                                 std::int64_t& steps_left) const {
  const std::unique_ptr<pcre2_match_context,
                        decltype(&pcre2_match_context_free)>
      context{pcre2_match_context_create(nullptr), pcre2_match_context_free};
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)>
      match{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  int outcome = PCRE2_ERROR_NOMEMORY;
  steps_left -= 1 + std::ssize(text) / 8;
  if (context && match && steps_left >= 0) {
    search_meter meter{&steps_left};
    pcre2_set_callout(context.get(), charge_for_search, &meter);
    pcre2_set_heap_limit(context.get(), most_backtracking_kibibytes);
    pcre2_set_match_limit(context.get(), UINT32_MAX);
    outcome = pcre2_match(
        static_cast<const pcre2_code*>(code_.get()),
        reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()),
        text.size(), 0, 0, match.get(), context.get());
  }
  if (outcome < PCRE2_ERROR_NOMATCH)
    steps_left = -1;
  return outcome >= 0;
}

} // namespace troupe::core
