#pragma once

#include <atomic>
#include <latch>
#include <memory>

namespace troupe::core {

/// Lets the owner of an object wait until nobody uses it. The users take no
/// lock, so an actor may be one.
template <class T>
class keep_alive {
public:
  explicit keep_alive(T& object)
      : own_(&object, [unused = unused_](T*) { unused->count_down(); }) {}

  /// The object stays for as long as a copy of the result is held. The result
  /// is null once `close_and_wait` has been called.
  std::shared_ptr<T> share() const {
    return is_closed_ ? nullptr : shared_.lock();
  }

  /// Blocks until every result of `share` has gone.
  void close_and_wait() {
    is_closed_ = true;
    own_.reset();
    unused_->wait();
  }

private:
  const std::shared_ptr<std::latch> unused_ = std::make_shared<std::latch>(1);
  std::shared_ptr<T> own_;
  const std::weak_ptr<T> shared_ = own_;
  std::atomic<bool> is_closed_ = false;
};

} // namespace troupe::core
