#pragma once

// What the parts of the module `troupe._core` share. No thread of troupe's
// scheduler ever takes the GIL, or holds a Python object.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <semaphore.h>
#include <unistd.h>

#include <troupe/troupe.hpp>

namespace troupe::python {

namespace nb = nanobind;

/// Holds an object of troupe's for Python. It ends without the GIL, since its
/// end may wait for a thread that runs a Python tool. In a child of `os.fork`,
/// which has none of troupe's threads, it is neither used nor ended.
template <class T>
class held {
public:
  template <class... Arguments>
  explicit held(std::in_place_t, Arguments&&... arguments)
      : object_(std::make_unique<T>(std::forward<Arguments>(arguments)...)) {}
  held(held&&) noexcept = default;
  ~held() { close(); }

  T& get() const {
    if (owner_ != ::getpid())
      throw std::runtime_error{
          "this belongs to another process: a child of fork must make its own"};
    if (!object_)
      throw std::runtime_error{"the runtime has been closed"};
    return *object_;
  }

  void close() {
    auto last = std::move(object_);
    if (!last || owner_ != ::getpid()) {
      std::ignore = last.release();
      return;
    }
    const nb::gil_scoped_release released;
    last.reset();
  }

private:
  std::unique_ptr<T> object_;
  pid_t owner_ = ::getpid();
};

/// A value that any thread gives once, and that one Python thread waits for.
template <class T>
class awaited {
public:
  awaited() { ::sem_init(&given_, 0, 0); }
  awaited(const awaited&) = delete;
  awaited& operator=(const awaited&) = delete;
  ~awaited() { ::sem_destroy(&given_); }

  void give(T made) {
    value_ = std::move(made);
    ::sem_post(&given_);
  }

  /// Waits without the GIL. If a signal's handler raises, as Ctrl-C's does,
  /// this returns nothing and leaves the exception set.
  std::optional<T> take() {
    while (!wait_a_while())
      if (PyErr_CheckSignals() != 0)
        return std::nullopt;
    return std::move(value_);
  }

private:
  /// A signal that lands on another thread does not interrupt the wait.
  bool wait_a_while() {
    constexpr long second = 1'000'000'000;
    const nb::gil_scoped_release released;
    timespec until{};
    ::clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += second / 10;
    until = {until.tv_sec + until.tv_nsec / second, until.tv_nsec % second};
    return ::sem_clockwait(&given_, CLOCK_MONOTONIC, &until) == 0;
  }

  sem_t given_{};
  std::optional<T> value_;
};

/// Writes JSON for Python, with U+FFFD for bytes that are not UTF-8.
inline std::string as_json(const value& of) {
  return of.dump(-1, ' ', false, value::error_handler_t::replace);
}

/// Reads a provider's name, and its other keys as JSON.
inline provider as_provider(std::string name, const std::string& keys) {
  return {.name = std::move(name), .keys = value::parse(keys)};
}

void bind_calls(nb::module_& into);
void bind_sandbox(nb::module_& into);
void bind_runs(nb::module_& into);

} // namespace troupe::python
