#include "actors/base/host_paths.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {

result<std::filesystem::path> host_path(const text_template& written,
                                        const std::string& name,
                                        const std::filesystem::path& launch) {
  if (name == written.written())
    return launch / name;
  const auto& first = written.pieces().front();
  const auto spelt =
      (launch / (first.name.empty() ? first.text : "")).parent_path();
  if (name.find('\0') == std::string::npos &&
      (lies_within(launch / name, launch) || lies_within(launch / name, spelt)))
    return launch / name;
  return fail(fmt::format("a value leads {} out of the launch directory, to {}",
                          written.written(), excerpt(name)));
}

} // namespace troupe::core
