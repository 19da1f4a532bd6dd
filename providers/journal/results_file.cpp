#include "providers/journal/results_file.hpp"

#include <algorithm>
#include <fcntl.h>
#include <sys/file.h>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// The byte order mark makes Excel read the table as UTF-8.
constexpr std::string_view table_header =
    "\xEF\xBB\xBFindex,item,status,output,error,usage,seconds\r\n";

/// Whether a spreadsheet would evaluate this text. Some skip leading space,
/// and some take the full-width signs too.
bool looks_like_a_formula(std::string_view text) {
  constexpr std::array<std::string_view, 8> signs{"=",  "+",  "-",  "@",
                                                  "＝", "＋", "－", "＠"};
  return text.starts_with('\t') || text.starts_with('\r') ||
         std::ranges::any_of(signs,
                             [start = trim(text)](std::string_view sign) {
                               return start.starts_with(sign);
                             });
}

void add_quoted_cell(std::string& out, std::string_view text) {
  out += looks_like_a_formula(text) ? "\"'" : "\"";
  for (const char next : text)
    out.append(next == '"' ? 2 : 1, next);
  out += '"';
}

/// Writes the fields of `as_json(model_usage)`. Building that tree for each
/// record would cost more than all the rest of it.
void add_record_usage(std::string& out, const model_usage& used) {
  const auto& tokens = used.tokens;
  fmt::format_to(
      std::back_inserter(out),
      FMT_COMPILE(
          R"({{"input_tokens":{},"output_tokens":{},"total_tokens":{},"cached_tokens":{},"model_calls":{},"cost":)"),
      tokens.input, tokens.output, tokens.input + tokens.output, tokens.cached,
      used.calls);
  if (tokens.cost)
    out += fmt::format("{:.12g}}}", *tokens.cost);
  else // An item that got no reply is known to have cost nothing.
    out += used.calls == 0 && !tokens.is_unpriced() ? "0}" : "null}";
}

void add_record_seconds(std::string& out, std::chrono::microseconds took) {
  fmt::format_to(std::back_inserter(out), FMT_COMPILE("{}.{:06}"),
                 took.count() / 1'000'000, took.count() % 1'000'000);
}

} // namespace

result<std::shared_ptr<const results_file>>
results_file::create(const std::filesystem::path& path,
                     std::span<const std::filesystem::path> in_use,
                     std::shared_ptr<const line_codec> codec) {
  std::error_code ignored;
  create_directories(path.parent_path(), ignored);
  auto made = std::make_shared<results_file>();
  made->codec_ = codec ? std::move(codec) : std::make_shared<line_codec>();
  made->is_table_ = lowercase(path.extension().string()) == ".csv";
  // Without O_NONBLOCK, a named pipe that nobody reads would hold a thread that
  // nothing can cancel.
  made->file_ = descriptor{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666)};
  const int file = made->file_.get();
  if (!made->file_ || ::fcntl(file, F_SETFL, O_APPEND) != 0)
    return fail(reason());
  if (is_regular_file(path, ignored)) {
    // Only a file that exists can be told from others, however it is named.
    for (const auto& other : in_use)
      if (equivalent(path, other, ignored))
        return fail("it is also the job's input, or another file of this run");
    if (::flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      return fail("another step or run is writing it");
    if (::ftruncate(file, 0) != 0)
      return fail(reason());
  }
  if (made->is_table_ && !write_all(file, table_header))
    return fail(reason());
  return made;
}

result<void> results_file::append(std::span<const item_record> records) const {
  std::string out;
  for (const auto& record : records)
    is_table_ ? add_row(out, record) : add_line(out, record);
  const auto size_before = ::lseek(file_.get(), 0, SEEK_END);
  if (write_all(file_.get(), out))
    return {};
  const auto why = reason();
  // A full disk must not leave half a record.
  std::ignore = ::ftruncate(file_.get(), size_before);
  return fail(why);
}

void results_file::add_line(std::string& out, const item_record& record) const {
  fmt::format_to(std::back_inserter(out),
                 FMT_COMPILE(R"({{"index":{},"item":)"), record.index);
  out.append(codec_->to_show(*record.item))
      .append(R"(,"status":")")
      .append(to_string(record.state))
      .append(R"(","output":)")
      .append(record.output ? codec_->to_show(*record.output) : "null")
      .append(R"(,"error":)")
      .append(record.error.empty() ? "null" : codec_->to_show(record.error))
      .append(R"(,"usage":)");
  add_record_usage(out, record.usage);
  add_record_seconds(out.append(R"(,"seconds":)"), record.took);
  out += "}\n";
}

void results_file::add_row(std::string& out, const item_record& record) const {
  out.append(std::to_string(record.index)).push_back(',');
  add_cell(out, *record.item);
  out.append(",").append(to_string(record.state)).push_back(',');
  if (record.output)
    add_cell(out, *record.output);
  out += ',';
  if (!record.error.empty())
    add_cell(out, record.error);
  std::string usage;
  add_record_usage(usage, record.usage);
  add_quoted_cell(out.append(","), usage);
  add_record_seconds(out.append(","), record.took);
  out += "\r\n";
}

void results_file::add_cell(std::string& out, const value& content) const {
  if (content.is_number())
    out += to_json(content);
  else if (content.is_string())
    add_quoted_cell(
        out, valid_utf8(codec_->shown(content.get_ref<const std::string&>())));
  else
    add_quoted_cell(out, codec_->to_show(content));
}

} // namespace troupe::core
