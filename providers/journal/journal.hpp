#pragma once

// A run's journal file, which `resume` and `report` read. journal_lines.hpp
// describes the format.

#include "providers/journal/journal_lines.hpp"
#include "providers/journal/line_file.hpp"
#include "providers/journal/stored_line.hpp"

namespace troupe::core {

inline constexpr const char* journal_name = "journal.jsonl";

/// The name of the checkpoint, under the empty path, that holds a finished
/// run's output.
inline constexpr std::string_view output_checkpoint = "output";

/// Returns an id that changes whenever the machine boots, or empty text if the
/// kernel has none.
std::string boot_id();

/// Returns whether a process holds this journal's lock. Asking does not take
/// the lock.
bool is_in_use(int journal);

/// Opens a run's journal and locks it, for as long as the descriptor is open.
/// Fails as `fault::transient` if another process holds it.
result<descriptor> claim_journal(const std::filesystem::path& run_folder);

/// Deletes the journal of a run that did not start after all.
void discard_journal(const std::filesystem::path& run_folder);

result<journal_contents> read_journal(int file, const line_codec& codec,
                                      const value& undone = {});

/// Writes one run's events to its folder. Nothing is synced to disk: a line
/// survives the process once it is flushed, and survives the machine once the
/// kernel writes it.
class journal final : public line_file {
public:
  /// Makes the run's folder, and a journal there that holds the header and
  /// `settings`.
  static result<std::shared_ptr<journal>>
  create(const std::filesystem::path& run_folder, const std::string& name,
         const value& settings, line_codec codec);

  /// Makes a journal for a benchmark. It costs as much as any journal, but
  /// leaves no file.
  static result<std::shared_ptr<journal>>
  create_unnamed(const std::filesystem::path& state, line_codec codec);

  /// Continues the journal `so_far`, with the settings in `changed` replaced.
  /// The file is not touched until the first event.
  journal(descriptor claimed, const journal_contents& so_far, value changed,
          line_codec codec);

  bool wants(const event& happened) const override;
  void read(const event& happened) override;
  void flush() override;

  /// If the journal cannot be written, this is called once, on the journal's
  /// thread.
  std::function<void()> on_failure;

private:
  /// Adds a line with the fields that `add_fields` adds.
  template <class AddFields>
  void add(AddFields add_fields);
  /// Adds a checkpoint of the run itself.
  void add_text(std::string_view name, std::string_view text);
  void add_new_images(const std::vector<chat_part>& images);
  void add_briefing(const events::briefed& given, stored_line& line);

  line_codec codec_;
  std::size_t size_before_;
  std::uint32_t checksum_;
  value changed_settings_;
  std::size_t briefed_bytes_ = 0;
  std::set<std::string> images_; ///< The checkpoints that hold images.
  bindings personas_;            ///< The persona last written for each agent.
  bool has_a_name_;
};

} // namespace troupe::core
