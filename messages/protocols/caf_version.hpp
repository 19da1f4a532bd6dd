#pragma once

// Every difference between CAF 0.17 and CAF 1.x that troupe's actors meet. Only
// caf_network.hpp and the public caf.hpp also ask which one it is built with.

#include <exception>
#include <utility>

#include <caf/all.hpp>

#if CAF_MAJOR_VERSION >= 1
#include <caf/anon_mail.hpp>
#include <caf/detail/meta_object.hpp>
#endif

namespace troupe::core::compat {

#if CAF_MAJOR_VERSION < 1

using worker = caf::execution_unit;

/// An actor that takes these messages and answers, if at all, with its own.
template <class... Messages>
using receiver = caf::typed_actor<caf::reacts_to<Messages>...>;

/// Sends from any thread. Where an answer is due, the message says to whom.
template <class Handle, class... Parts>
void post(const Handle& to, Parts... message) {
  caf::anon_send(to, std::move(message)...);
}

/// Takes the scheduler's place for `post_through`: if the message wakes its
/// receiver, `delay` gets that, and has to pass it to `schedule`.
class go_between : public worker {
public:
  virtual void delay(caf::resumable* woken) = 0;
  void exec_later(caf::resumable* woken) final { delay(woken); }
};

template <class Handle, class Message>
void post_through(go_between& first, const Handle& to, Message message) {
  to->eq_impl(caf::make_message_id(), nullptr, &first, std::move(message));
}

inline void schedule(caf::actor_system& system, caf::resumable* woken) {
  system.scheduler().enqueue(woken);
}

/// With no time limit, since a timeout would hold the asker until it was due.
template <class Self, class Message>
auto request(Self& self, const caf::actor& to, Message message) {
  return self.request(to, caf::infinite, std::move(message));
}

template <class Block>
bool is_registered() {
  return true; // Messages that stay in the process need no registration here.
}

/// An actor may call this more than once, but with the same `on_down`.
template <class Self, class Handle, class OnDown>
void watch(Self& self, const Handle& other, OnDown on_down) {
  self.set_down_handler(
      [on_down](caf::down_msg& down) { on_down(down.source); });
  self.monitor(other);
}

template <class Block>
void register_types(caf::actor_system_config& config) {
  config.add_message_types<Block>();
}

inline void share_work(caf::actor_system_config& config) {
  config.set("scheduler.policy", caf::atom("sharing"));
}

#else

using worker = caf::scheduler;

template <class... Messages>
using receiver = caf::typed_actor<caf::result<void>(Messages)...>;

template <class Handle, class... Parts>
void post(const Handle& to, Parts... message) {
  caf::anon_mail(std::move(message)...).send(to);
}

class go_between : public worker {
public:
  void schedule(caf::resumable* woken) final { delay(woken); }
  void start() final {}
  void stop() final {}
};

template <class Handle, class Message>
void post_through(go_between& first, const Handle& to, Message message) {
  caf::actor_cast<caf::abstract_actor*>(to)->enqueue(
      caf::make_mailbox_element(nullptr, caf::make_message_id(),
                                std::move(message)),
      &first);
}

inline void schedule(caf::actor_system& system, caf::resumable* woken) {
  system.scheduler().schedule(woken);
}

template <class Self, class Message>
auto request(Self& self, const caf::actor& to, Message message) {
  return self.mail(std::move(message)).request(to, caf::infinite);
}

template <class Block>
bool is_registered() {
  const auto all = caf::detail::global_meta_objects();
  return all.size() >= Block::end && !all[Block::begin].type_name.empty();
}

template <class Self, class Handle, class OnDown>
void watch(Self& self, const Handle& other, OnDown on_down) {
  self.monitor(other, [on_down, address = other.address()](const caf::error&) {
    on_down(address);
  });
}

template <class Block>
void register_types(caf::actor_system_config&) {
  // The table is the process's, and a system that is running reads it.
  [[maybe_unused]] static const bool once = [] {
    caf::init_global_meta_objects<Block>();
    caf::core::init_global_meta_objects();
    return true;
  }();
}

inline void share_work(caf::actor_system_config& config) {
  config.set("caf.scheduler.policy", "sharing");
}

#endif

/// The text that an error was made with, or else all that CAF can say of it.
inline std::string text_of(const caf::error& why) {
  const auto& context = why.context();
  return context.match_elements<std::string>() ? context.get_as<std::string>(0)
                                               : to_string(why);
}

/// Replaces CAF's own handler, which prints, and in 0.17 drops the text.
template <class Self, class OnThrow>
void on_exception(Self& self, OnThrow on_throw) {
  self.set_exception_handler(
      [on_throw](caf::scheduled_actor*, std::exception_ptr& thrown) {
        on_throw(thrown);
        return caf::make_error(caf::sec::runtime_error);
      });
}

} // namespace troupe::core::compat
