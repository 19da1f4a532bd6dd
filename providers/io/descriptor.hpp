#pragma once

// Small POSIX helpers that the guest shares with the host.

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace troupe::core {

/// Owns a file descriptor.
class descriptor {
public:
  descriptor() = default;
  explicit descriptor(int number) : number_(number) {}
  descriptor(descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)) {}
  descriptor& operator=(descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~descriptor() {
    // Callers read `errno` after the scope of a failed call has ended.
    const int before = errno;
    if (number_ >= 0)
      ::close(number_);
    errno = before;
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

  /// Returns a path by which this process can open or run the file again.
  std::string path() const {
    return "/proc/self/fd/" + std::to_string(number_);
  }

private:
  int number_ = -1;
};

inline descriptor duplicate(const descriptor& file) {
  return descriptor{::fcntl(file.get(), F_DUPFD_CLOEXEC, 3)};
}

/// A new pipe. Both ends are empty if the pipe could not be made.
struct pipe_ends {
  pipe_ends() {
    std::array<int, 2> ends{-1, -1};
    if (::pipe2(ends.data(), O_CLOEXEC) == 0) {
      reading = descriptor{ends[0]};
      writing = descriptor{ends[1]};
    }
  }

  descriptor reading;
  descriptor writing;
};

/// Whether an open file or folder has no name left.
inline bool is_deleted(const descriptor& file) {
  struct stat facts {};
  return ::fstat(file.get(), &facts) == 0 && facts.st_nlink == 0;
}

inline void stop_blocking(const descriptor& file) {
  ::fcntl(file.get(), F_SETFL, O_NONBLOCK);
}

/// Doubles the soft limit on open files if a descriptor has come within
/// `margin` of it. Raising it only then spares the programs that inherit it,
/// some of which break on a large one.
inline void make_room_above(int newest_descriptor, int margin) {
  rlimit limit{};
  if (newest_descriptor > 128 && ::getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
      static_cast<rlim_t>(newest_descriptor) + margin > limit.rlim_cur) {
    limit.rlim_cur = std::min(limit.rlim_cur * 2, limit.rlim_max);
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

/// Writes all of `bytes`. Returns false, with `errno` set, if a write fails.
inline bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = ::write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      return false;
    if (written > 0)
      bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

/// Returns all of a small file, such as one in /proc, or empty text if the file
/// cannot be read.
inline std::string contents_of(const std::string& path) {
  const descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t size = 0;
       (size = ::read(file.get(), buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), static_cast<std::size_t>(size));
  return text;
}

/// Makes a file in memory that holds `bytes` and is ready to be read.
inline descriptor memory_file(const char* name, std::string_view bytes) {
  descriptor file{::memfd_create(name, MFD_CLOEXEC)};
  if (!file || !write_all(file.get(), bytes) ||
      ::lseek(file.get(), 0, SEEK_SET) != 0)
    return {};
  return file;
}

/// Buffers bytes on their way into a non-blocking descriptor.
class send_buffer {
public:
  std::string& pending() { return bytes_; }
  bool empty() const { return bytes_.empty(); }

  /// Writes as much as fits. Returns false if the reader has gone.
  bool flush(int file) {
    while (sent_ < bytes_.size()) {
      const auto written =
          ::write(file, bytes_.data() + sent_, bytes_.size() - sent_);
      if (written < 0)
        break;
      sent_ += static_cast<std::size_t>(written);
    }
    const bool open = sent_ == bytes_.size() || errno == EAGAIN;
    // The buffer is compacted only once half is sent, which keeps the total
    // cost of moving bytes linear.
    if (sent_ >= bytes_.size() / 2)
      bytes_.erase(0, std::exchange(sent_, 0));
    return open;
  }

private:
  std::string bytes_;
  std::size_t sent_ = 0;
};

/// Returns the words in the form that `execve` takes. `words` must outlive the
/// result.
inline std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words)
    pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// Returns the system's text for an error number.
inline std::string reason(int code = errno) {
  std::array<char, 128> buffer{};
  return ::strerror_r(code, buffer.data(), buffer.size());
}

} // namespace troupe::core
