#pragma once

#include <functional>
#include <thread>
#include <unordered_map>

#include <uv.h>

#include "messages/interfaces/executor.hpp"
#include "providers/io/mpsc_queue.hpp"

namespace troupe::core::io {

class timer;
class workers;

/// The one thread that does all waiting. It knows nothing of actors.
class event_loop final : public executor {
public:
  event_loop();

  /// Drops the timers of `after`, and waits for every other handle to close:
  /// that is, for every sandbox to be released.
  ~event_loop() override;

  /// Runs `work` on the loop's thread, in the order of posting.
  void post(std::function<void()> work);

  /// Runs `work` on a thread of its own, which the loop's end waits for. Unlike
  /// `offload`, it may block for as long as a sandbox lives.
  void run_apart(std::function<void()> work);

  cancellation after(std::chrono::milliseconds delay,
                     std::function<void()> then) override;
  cancellation offload(std::function<void(std::stop_token)> work,
                       std::function<void()> done) override;
  std::chrono::steady_clock::time_point now() const override;

  /// Only on the loop's thread, as is all use of `timer` and `watcher`.
  uv_loop_t* native() { return &native_; }

private:
  void run_posted();

  uv_loop_t native_{};
  uv_async_t wake_{};
  mpsc_queue<std::function<void()>> posted_;
  std::atomic<std::uint64_t> last_alarm_ = 0;
  std::unordered_map<std::uint64_t, std::unique_ptr<timer>> alarms_;
  std::unique_ptr<workers> workers_;
  std::thread thread_;
};

namespace detail {

/// Owns a libuv handle. libuv frees it later, so a callback may destroy its
/// own handle.
template <class Native, class Callback>
class handle {
public:
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;

protected:
  struct state {
    Native native{};
    Callback callback;
  };

  explicit handle(Callback callback)
      : state_(new state{.callback = std::move(callback)}) {
    state_->native.data = state_;
  }

  ~handle() {
    uv_close(
        reinterpret_cast<uv_handle_t*>(&state_->native),
        [](uv_handle_t* closed) { delete static_cast<state*>(closed->data); });
  }

  state* state_;
};

} // namespace detail

class timer : detail::handle<uv_timer_t, std::function<void()>> {
public:
  timer(event_loop& owner, std::function<void()> on_time);

  /// Replaces any earlier time.
  void start(std::chrono::milliseconds delay);
  void stop();
};

/// Tells when a descriptor is ready. Destroy it before closing the descriptor.
class watcher : detail::handle<uv_poll_t, std::function<void(int)>> {
public:
  /// `on_ready` gets the UV_READABLE and UV_WRITABLE bits; after an error on
  /// the descriptor, both.
  watcher(event_loop& owner, int file, std::function<void(int)> on_ready);

  void want(int events);

private:
  int wanted_ = 0;
};

} // namespace troupe::core::io
