#include "providers/journal/journal.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "messages/text/text.hpp"
#include "messages/values/stored_images.hpp"
#include "providers/io/host_files.hpp"
#include "providers/journal/event_log.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

/// Locks the open file and not the process. The lock then ends with its holder,
/// however the holder ends, and a second open in the same process is refused
/// too.
bool lock(int file) {
  flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return ::fcntl(file, F_OFD_SETLK, &whole) == 0;
}

tl::unexpected<error> cannot_write_in(const fs::path& folder,
                                      std::string_view why) {
  return fail(fmt::format("cannot write the run's journal in {} ({}): set "
                          "TROUPE_HOME to a folder that you can write to",
                          folder.string(), why));
}

value settings_line(const value& settings) {
  return {{"type", "settings"}, {"content", settings}};
}

} // namespace

std::string boot_id() {
  return std::string{
      trim(read_bytes("/proc/sys/kernel/random/boot_id", 4096).value_or(""))};
}

bool is_in_use(int journal) {
  flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return ::fcntl(journal, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

result<descriptor> claim_journal(const fs::path& run_folder) {
  descriptor file{::open((run_folder / journal_name).c_str(),
                         O_RDWR | O_APPEND | O_CLOEXEC)};
  if (!file)
    return fail(reason());
  if (!lock(file.get()))
    return errno == EAGAIN || errno == EACCES
               ? fail("it is already running", fault::transient)
               : fail(reason());
  if (is_deleted(file))
    return fail("it has just been pruned");
  return file;
}

void discard_journal(const fs::path& run_folder) {
  ::unlink((run_folder / journal_name).c_str());
  ::rmdir(run_folder.c_str());
}

result<journal_contents> read_journal(int file, const line_codec& codec,
                                      const value& undone) {
  ::lseek(file, 0, SEEK_SET);
  return read_all(file, SIZE_MAX).and_then([&](const std::string& bytes) {
    return parse_journal(bytes, codec, undone);
  });
}

result<std::shared_ptr<journal>> journal::create(const fs::path& run_folder,
                                                 const std::string& name,
                                                 const value& settings,
                                                 line_codec codec) {
  using namespace std::chrono_literals;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  journal_contents begun;
  auto lines = sealed(codec.to_store({{"format", journal_format_name},
                                      {"v", journal_format_version},
                                      {"run", run_folder.filename().string()},
                                      {"name", name},
                                      {"time", now / 1s},
                                      {"microseconds", now % 1s / 1us}}),
                      begun.checksum);
  lines.append("\n")
      .append(sealed(codec.to_store(settings_line(settings)), begun.checksum))
      .append("\n");
  begun.size = lines.size();
  // The journal has another name until it is complete and locked.
  const auto draft = run_folder / "journal.new";
  descriptor file;
  if (make_private_folders(run_folder))
    file = descriptor{::open(
        draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600)};
  if (file && lock(file.get()) && write_all(file.get(), lines) &&
      ::rename(draft.c_str(), (run_folder / journal_name).c_str()) == 0)
    return std::make_shared<journal>(std::move(file), begun, value{},
                                     std::move(codec));
  const auto why = reason();
  ::unlink(draft.c_str());
  ::rmdir(run_folder.c_str());
  return cannot_write_in(run_folder, why);
}

result<std::shared_ptr<journal>> journal::create_unnamed(const fs::path& state,
                                                         line_codec codec) {
  auto name = (state / "journal-XXXXXX").string();
  descriptor file;
  if (make_private_folders(state))
    file = descriptor{::mkostemp(name.data(), O_APPEND | O_CLOEXEC)};
  if (const auto why = reason(); !file)
    return cannot_write_in(state, why);
  ::unlink(name.c_str());
  return std::make_shared<journal>(std::move(file), journal_contents{}, value{},
                                   std::move(codec));
}

journal::journal(descriptor claimed, const journal_contents& so_far,
                 value changed, line_codec codec)
    : line_file(std::move(claimed)), codec_(std::move(codec)),
      size_before_(so_far.size), checksum_(so_far.checksum),
      changed_settings_(std::move(changed)), images_(so_far.images),
      has_a_name_(!is_deleted(file())) {}

bool journal::wants(const event& happened) const {
  const auto* recorded =
      std::get_if<events::checkpoint_recorded>(&happened.body);
  return recorded != nullptr
             ? recorded->name != checkpoint_names::prompt
             : !std::holds_alternative<events::branches_counted>(happened.body);
}

void journal::add_briefing(const events::briefed& given, stored_line& line) {
  // Briefings are clipped, because only the report reads them and a wide
  // fan-out may repeat a long context.
  constexpr std::size_t allowance = 16 * 1024 * 1024;
  const auto clipped = [this](const value& whole) {
    const std::size_t longest = briefed_bytes_ < allowance ? 8 * 1024 : 256;
    auto text = whole.is_string()
                    ? codec_.shown(whole.get_ref<const std::string&>(), longest)
                    : excerpt(codec_.to_show(whole), longest);
    briefed_bytes_ += text.size();
    return text;
  };
  line["text"] = clipped(*given.text);
  if (!given.persona)
    return;
  if (auto& last = personas_[given.agent]; !last || *last != *given.persona) {
    last = given.persona;
    line["persona"] = clipped(*last);
  }
}

template <class AddFields>
void journal::add(AddFields add_fields) {
  const auto start = lines().size();
  auto line = stored_line::after(codec_, std::move(lines()));
  add_fields(line);
  lines() = std::move(line).finish();
  seal_last(lines(), start, checksum_);
  end_line();
}

void journal::add_text(std::string_view name, std::string_view text) {
  // Growing by doubling would need several times the size of a long text.
  lines().reserve(lines().size() + text.size() + text.size() / 8 + 256);
  add([&](stored_line& line) {
    add_in_brief(line, {.body = events::checkpoint_recorded{}});
    line["note"] = name;
    line["content"] = text;
  });
}

void journal::add_new_images(const std::vector<chat_part>& images) {
  if (images.empty())
    return;
  const auto references = references_to(images);
  for (std::size_t at = 0; at < images.size(); ++at)
    if (const auto [name, is_new] =
            images_.insert(std::string{image_checkpoint_prefix}.append(
                text_field(references[at], "digest")));
        is_new)
      add_text(*name, base64_in(images[at]));
}

void journal::read(const event& happened) {
  const auto& body = happened.body;
  const bool starts = std::holds_alternative<events::run_started>(body);
  const auto* given = std::get_if<events::briefed>(&body);
  if (starts) {
    // Truncating drops a torn last line.
    std::ignore = ::ftruncate(file().get(), static_cast<off_t>(size_before_));
    if (!changed_settings_.empty())
      add_line(
          sealed(codec_.to_store(settings_line(changed_settings_)), checksum_));
  }
  // The output gets a line of its own, so that listing runs need not read it.
  if (const auto* ended = std::get_if<events::run_finished>(&body);
      ended != nullptr && ended->result.state == status::succeeded)
    add_text(output_checkpoint, ended->result.output);
  // An image precedes what refers to it, so a kill cannot part the two.
  if (const auto* done = std::get_if<events::tool_finished>(&body))
    add_new_images(done->images);
  if (given != nullptr)
    add_new_images(given->images);
  add([&](stored_line& line) {
    add_in_brief(line, happened);
    if (starts)
      line["boot"] = boot_id();
    if (given != nullptr)
      add_briefing(*given, line);
    add_any_checkpoint(line, happened);
  });
}

void journal::flush() {
  line_file::flush();
  if (has_a_name_ && is_deleted(file()))
    give_up("it was deleted during the run");
  if (failure() && on_failure)
    std::exchange(on_failure, nullptr)();
}

} // namespace troupe::core
