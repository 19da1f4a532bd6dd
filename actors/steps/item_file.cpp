#include "actors/steps/item_file.hpp"

#include "flows/loop_items.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {

result<shared_value> read_item_file(const item_source& source,
                                    const std::filesystem::path& file,
                                    const warner& warn) {
  // A pipe could block a thread that nothing can cancel.
  std::error_code ignored;
  if (std::filesystem::is_other(file, ignored))
    return fail("it is not a regular file");
  return read_text(file, largest_loop_file).and_then([&](std::string text) {
    return items_from(source, share(std::move(text)), warn);
  });
}

} // namespace troupe::core
