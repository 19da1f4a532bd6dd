#include "actors/steps/item_file.hpp"

#include <fmt/format.h>

#include "flows/loop_items.hpp"
#include "messages/text/encoding.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {
namespace {

result<std::string> text_of_item_file(const item_source& source,
                                      std::string bytes, const warner& warn) {
  if (!source.encoding.empty())
    return to_utf8(std::move(bytes), source.encoding);
  const auto advised = [](error why) {
    why.message += ", or give the loop its 'encoding'";
    return why;
  };
  if (source.from == item_source::source::jsonl) {
    const auto encoding = marked_encoding(bytes);
    return to_utf8(std::move(bytes), encoding).map_error([&](error why) {
      why.message += "; save it as UTF-8";
      return advised(std::move(why));
    });
  }
  auto guessed = guess_text(std::move(bytes));
  if (!guessed)
    return fail(advised(guessed.error()));
  if (guessed->foreign_line > 0)
    warn(fmt::format("line {} is not UTF-8, so the whole file is taken for "
                     "Windows-1252; give the loop its 'encoding'",
                     guessed->foreign_line));
  return std::move(guessed->text);
}

} // namespace

result<shared_value> read_item_file(const item_source& source,
                                    const std::filesystem::path& file,
                                    const warner& warn) {
  // A pipe could block a thread that nothing can cancel.
  std::error_code ignored;
  if (std::filesystem::is_other(file, ignored))
    return fail("it is not a regular file");
  return read_bytes(file, largest_loop_file)
      .and_then([&](std::string bytes) {
        return text_of_item_file(source, std::move(bytes), warn);
      })
      .and_then([&](std::string text) {
        return items_from(source, share(std::move(text)), warn);
      });
}

} // namespace troupe::core
