#include "providers/guest/searches.hpp"

#include <csignal>

#include <dirent.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "providers/guest/file_search.hpp"
#include "providers/guest/framing.hpp"
#include "providers/guest/waits.hpp"

namespace troupe::core::guest {
namespace {

class tree_on_disk final : public searched_tree {
public:
  explicit tree_on_disk(int root) : root_(root) {}

  entries entries_in(const std::string& folder) override {
    entries all;
    auto opened = open_folder(
        root_, folder.empty() ? "." : folder.substr(0, folder.size() - 1));
    DIR* stream = ::fdopendir(opened.release());
    if (stream == nullptr)
      return all;
    while (const auto* next = ::readdir(stream)) {
      const std::string_view name = next->d_name;
      unsigned type = next->d_type;
      if (struct stat facts{};
          type == DT_UNKNOWN && ::fstatat(::dirfd(stream), next->d_name, &facts,
                                          AT_SYMLINK_NOFOLLOW) == 0)
        type = IFTODT(facts.st_mode);
      if (name != "." && name != ".." &&
          (type == DT_REG || type == DT_DIR || type == DT_LNK))
        all.emplace_back(name, type == DT_REG   ? entry_kind::file
                               : type == DT_DIR ? entry_kind::folder
                                                : entry_kind::link);
    }
    ::closedir(stream);
    return all;
  }

  std::string_view text_of(const std::string& path) override {
    if (!mapped_.empty())
      ::munmap(const_cast<char*>(mapped_.data()), mapped_.size());
    mapped_ = {};
    const descriptor file{
        ::openat(root_, path.c_str(),
                 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    const auto size = ::read(file.get(), buffer_.data(), buffer_.size());
    const std::string_view start{
        buffer_.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
    struct stat facts {};
    if (start.size() < buffer_.size() ||
        (is_binary(start) && path != git_index) ||
        ::fstat(file.get(), &facts) != 0)
      return start;
    const auto whole = static_cast<std::size_t>(facts.st_size);
    void* memory =
        ::mmap(nullptr, whole, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (memory == MAP_FAILED)
      return start;
    return mapped_ = {static_cast<const char*>(memory), whole};
  }

private:
  int root_;
  std::string buffer_ = std::string(256 * 1024, '\0');
  std::string_view mapped_;
};

sandbox_reply search_in(const workspace& files, search_files call) {
  // A glob may begin with the workspace's real path.
  if (const auto inside = files.relative(call.glob);
      inside && call.glob.starts_with('/'))
    call.glob = "." + std::string{*inside};
  file_search search{call};
  const auto target = search.prepare().and_then(
      [&] { return files.resolve(call.path, parents::must_exist); });
  if (!target)
    return fail(target.error());
  struct stat facts {};
  if (::fstatat(target->folder, target->name.c_str(), &facts,
                AT_SYMLINK_NOFOLLOW) != 0)
    return fail_on(call.path);
  tree_on_disk tree{files.root()};
  const auto visit = [&](const std::string& file) {
    const auto name = files.name_of(file);
    return call.pattern ? search.search(name, tree.text_of(file))
                        : search.add(name);
  };
  auto start = target->path;
  if (call.pattern && S_ISREG(facts.st_mode) &&
      is_binary(tree.text_of(start).substr(0, 1024 * 1024)))
    return fail(call.path + " is binary or UTF-16, so it was not searched");
  if (S_ISDIR(facts.st_mode))
    search.walk(tree,
                target->name == "." ? start.erase(start.size() - 1)
                                    : start.append("/"),
                visit);
  else if (S_ISREG(facts.st_mode))
    visit(start);
  else
    return fail(call.path + " is not a regular file");
  return std::move(search.found);
}

[[noreturn]] void search_and_exit(const workspace& files,
                                  const search_files& call, int pipe) {
  ::prctl(PR_SET_NAME, "troupe-search");
  // The guest then takes a core from the search whenever it has a call.
  const sched_param usual{};
  ::sched_setscheduler(0, SCHED_BATCH, &usual);
  // A copy of the guest's descriptors would keep its streams and pipes open.
  const auto low = static_cast<unsigned>(std::min(files.root(), pipe));
  const auto high = static_cast<unsigned>(std::max(files.root(), pipe));
  ::syscall(SYS_close_range, 3U, low - 1, 0);
  ::syscall(SYS_close_range, low + 1, high - 1, 0);
  ::syscall(SYS_close_range, high + 1, ~0U, 0);
  std::string frame;
  wire::append_reply(frame, 0, search_in(files, call));
  write_all(pipe, frame);
  ::_exit(0);
}

} // namespace

void searches::start(request_id id, const workspace& files,
                     const search_files& call) {
  pipe_ends results;
  const pid_t process = results.reading ? ::fork() : -1;
  if (process == 0)
    search_and_exit(files, call, results.writing.get());
  if (process < 0)
    return answer_(id, fail("cannot start a search: " + reason()));
  const int pipe = results.reading.get();
  stop_blocking(results.reading);
  epoll_event readable{.events = EPOLLIN, .data = {.fd = pipe}};
  ::epoll_ctl(events_, EPOLL_CTL_ADD, pipe, &readable);
  running_.emplace(pipe, running{id, process, std::move(results.reading),
                                 clock::now() + std::chrono::milliseconds{
                                                    call.time_limit_ms}});
}

bool searches::on_ready(int pipe) {
  const auto found = running_.find(pipe);
  if (found == running_.end())
    return false;
  std::array<char, 64 * 1024> buffer;
  const auto size = ::read(pipe, buffer.data(), buffer.size());
  if (size > 0)
    found->second.received.append(buffer.data(),
                                  static_cast<std::size_t>(size));
  if (size != 0)
    return true;
  sandbox_reply reply = fail("the search was killed; try a narrower one");
  wire::frame_reader<wire::response>{}.feed(
      found->second.received, [&](wire::response said) {
        if (auto* answer = std::get_if<wire::answer>(&said))
          reply = std::move(answer->what);
        else if (auto* refusal = std::get_if<wire::refusal>(&said))
          reply = fail(std::move(refusal->why));
      });
  finish(pipe, std::move(reply));
  return true;
}

void searches::finish(int pipe, sandbox_reply reply) {
  ::epoll_ctl(events_, EPOLL_CTL_DEL, pipe, nullptr);
  answer_(running_.extract(pipe).mapped().id, std::move(reply));
}

void searches::abandon(int pipe, sandbox_reply reply) {
  // The number of a process that has been reaped may be another's by now.
  const pid_t process = running_.at(pipe).process;
  if (::waitpid(process, nullptr, WNOHANG) == 0)
    ::kill(process, SIGKILL);
  finish(pipe, std::move(reply));
}

void searches::cancel(request_id id) {
  for (const auto& [pipe, search] : running_)
    if (search.id == id)
      return abandon(pipe, fail("cancelled", fault::cancelled));
}

int searches::enforce_limits() {
  int soonest = -1;
  for (auto next = running_.begin(); next != running_.end();) {
    const auto each = next++;
    if (const int left = milliseconds_until(each->second.deadline); left > 0)
      soonest = sooner(soonest, left);
    else
      abandon(each->first, search_took_too_long());
  }
  return soonest;
}

} // namespace troupe::core::guest
