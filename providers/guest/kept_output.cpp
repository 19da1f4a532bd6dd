#include "providers/guest/kept_output.hpp"

#include <cstdio>

#include <sys/sendfile.h>
#include <sys/stat.h>

#include "providers/guest/prefix_mapping.hpp"

namespace troupe::core::guest {

kept_folder::kept_folder(const std::string& scratch)
    : path_(scratch + std::string{kept_prefix}) {}

void kept_folder::make() const {
  // An image may have no /tmp, and a command may have emptied it.
  make_folders(path_);
}

workspace kept_folder::files() const {
  make();
  return workspace{path_, kept_prefix};
}

std::pair<descriptor, std::string> kept_folder::open_draft() {
  make();
  auto draft = path_ + "/.draft-" + std::to_string(++drafts_);
  descriptor file{
      ::open(draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644)};
  return {std::move(file), std::move(draft)};
}

std::string kept_folder::publish(const std::string& draft,
                                 const std::string& name, std::size_t size) {
  auto path = path_ + name;
  if (::rename(draft.c_str(), path.c_str()) != 0)
    return {};
  // The same output again has the same name.
  std::erase_if(published_, [&](const auto& earlier) {
    total_ -= earlier.first == path ? earlier.second : 0;
    return earlier.first == path;
  });
  published_.emplace_back(std::move(path), size);
  for (total_ += size; total_ > most_kept_output; published_.pop_front()) {
    discard(published_.front().first);
    total_ -= published_.front().second;
  }
  return std::string{kept_prefix} + name;
}

void kept_folder::discard(const std::string& draft) const {
  ::unlink(draft.c_str());
}

void kept_folder::map_prefix_in(std::string& script) {
  if (published_.empty() || script.find(kept_prefix) == std::string::npos)
    return;
  auto plain = path_;
  if (!needs_no_quoting(plain)) {
    if (!held_)
      held_ = descriptor{::open(path_.c_str(), O_PATH | O_CLOEXEC)};
    plain = "/proc/" + std::to_string(::getpid()) + "/fd/" +
            std::to_string(held_.get());
  }
  script = map_prefix(script, plain, kept_prefix);
}

command_output::command_output(std::size_t keep_out, std::size_t keep_err)
    : streams_{stream{output_capture{keep_out}},
               stream{output_capture{keep_err}}} {}

command_output::command_output(std::size_t keep, kept_folder& folder,
                               bool is_a_terminal)
    : streams_{stream{output_capture{keep}, terminal_text{!is_a_terminal}},
               stream{output_capture{keep}}},
      keep_(keep), folder_(&folder) {}

void command_output::append(std::size_t index, std::string_view bytes) {
  auto& into = streams_.at(index);
  if (folder_ == nullptr)
    return into.shown.append(bytes);
  into.text.feed(bytes, [&](std::string_view text) { record(into, text); });
}

void command_output::record(stream& into, std::string_view text) {
  into.shown.append(text);
  text = text.substr(0, largest_kept_stream - into.size);
  into.size += text.size();
  into.unwritten += text;
  if (into.size > keep_)
    write_out(into);
}

void command_output::write_out(stream& from) {
  if (from.draft.empty())
    std::tie(from.file, from.draft) = folder_->open_draft();
  // On a full disk nothing is kept, so that no result names half a file.
  if (from.file && !write_all(from.file.get(), from.unwritten))
    from.file = {};
  from.unwritten.clear();
}

std::string command_output::publish(const command_outcome& shown) {
  auto& [out, err] = streams_;
  if (out.size > 0 && err.size > 0 &&
      !(shown.out.tail.empty() ? shown.out.head : shown.out.tail)
           .ends_with('\n'))
    out.unwritten += '\n';
  out.unwritten += err.unwritten;
  write_out(out);
  off_t from = 0;
  const bool is_whole =
      out.file && (err.draft.empty() ||
                   ::sendfile(out.file.get(), err.file.get(), &from,
                              err.size) == static_cast<ssize_t>(err.size));
  if (!err.draft.empty())
    folder_->discard(err.draft);
  if (is_whole)
    return folder_->publish(out.draft, kept_name(shown), out.size + err.size);
  folder_->discard(out.draft);
  return {};
}

command_outcome command_output::take(bool more_may_follow) {
  auto& [out, err] = streams_;
  if (folder_ == nullptr)
    return {.out = out.shown.take(), .err = err.shown.take()};
  for (auto& each : streams_)
    record(each, each.text.flush(more_may_follow));
  command_outcome outcome{.out = out.shown.take(), .err = err.shown.take()};
  if (out.size + err.size > keep_)
    outcome.kept_output = publish(outcome);
  for (auto& each : streams_)
    each = {output_capture{keep_}, std::move(each.text)};
  return outcome;
}

} // namespace troupe::core::guest
