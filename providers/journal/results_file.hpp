#pragma once

// The `results` file of a fan-out. Everything here blocks.

#include <filesystem>
#include <span>

#include "messages/values/event.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core {

/// How one item ended.
struct item_record {
  std::size_t index = 0;
  shared_value item;
  status state = status::succeeded;
  shared_value output; ///< Null unless the item succeeded.
  std::string error;
  model_usage usage;
  std::chrono::microseconds took{};
};

/// Writes records as JSON Lines, or as a table if the name ends in `.csv`.
class results_file {
public:
  /// Empties the file, unless it is one of `in_use` or has another writer.
  /// `codec` may be null.
  static result<std::shared_ptr<const results_file>>
  create(const std::filesystem::path& path,
         std::span<const std::filesystem::path> in_use,
         std::shared_ptr<const line_codec> codec);

  /// Each call is one write, so several threads may call this at once.
  result<void> append(std::span<const item_record> records) const;

private:
  void add_line(std::string& out, const item_record& record) const;
  void add_row(std::string& out, const item_record& record) const;
  void add_cell(std::string& out, const value& content) const;

  descriptor file_;
  std::shared_ptr<const line_codec> codec_;
  bool is_table_ = false;
};

} // namespace troupe::core
