#pragma once

// The differences between CAF 0.17 and CAF 1.x that troupe's actors meet, in
// CAF's public interface. Only caf_scheduler.hpp, caf_network.hpp and the
// public caf.hpp also ask which version they are built with.

#include <exception>
#include <utility>

#include <caf/all.hpp>

#if CAF_MAJOR_VERSION >= 1
#include <caf/anon_mail.hpp>
#endif

namespace troupe::core::compat {

#if CAF_MAJOR_VERSION < 1

/// The handle of an actor that takes these messages and returns no CAF
/// response. Any answer is a separate message.
template <class... Messages>
using receiver = caf::typed_actor<caf::reacts_to<Messages>...>;

/// Sends a message from any thread. A message that wants an answer names the
/// receiver of that answer.
template <class Handle, class... Parts>
void post(const Handle& to, Parts... message) {
  caf::anon_send(to, std::move(message)...);
}

/// Makes a CAF request with no time limit, since a timeout would keep the
/// requester alive until it was due.
template <class Self, class Message>
auto request(Self& self, const caf::actor& to, Message message) {
  return self.request(to, caf::infinite, std::move(message));
}

template <class Block>
bool is_registered() {
  return true; // CAF 0.17 need not know local messages.
}

/// Calls `on_down` on `self` when `other` ends. CAF 0.17 has one down handler
/// for each actor, so all of an actor's calls must pass the same `on_down`.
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

inline void share_work(caf::actor_system_config& config, std::size_t workers) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", workers);
}

#else

template <class... Messages>
using receiver = caf::typed_actor<caf::result<void>(Messages)...>;

template <class Handle, class... Parts>
void post(const Handle& to, Parts... message) {
  caf::anon_mail(std::move(message)...).send(to);
}

template <class Self, class Message>
auto request(Self& self, const caf::actor& to, Message message) {
  return self.mail(std::move(message)).request(to, caf::infinite);
}

template <class Block>
bool is_registered() {
  const auto is_known = [](int type) {
    return !caf::query_type_name(static_cast<caf::type_id_t>(type)).empty();
  };
  return is_known(Block::begin) && is_known(Block::end - 1);
}

template <class Self, class Handle, class OnDown>
void watch(Self& self, const Handle& other, OnDown on_down) {
  self.monitor(other, [on_down, address = other.address()](const caf::error&) {
    on_down(address);
  });
}

template <class Block>
void register_types(caf::actor_system_config&) {
  // CAF's type table is global and running systems read it, so it is written
  // only once.
  [[maybe_unused]] static const bool once = [] {
    caf::init_global_meta_objects<Block>();
    caf::core::init_global_meta_objects();
    return true;
  }();
}

inline void share_work(caf::actor_system_config& config, std::size_t workers) {
  config.set("caf.scheduler.policy", "sharing");
  config.set("caf.scheduler.max-threads", workers);
}

#endif

/// Returns the text that an error was made with, or else CAF's description of
/// the error.
inline std::string text_of(const caf::error& why) {
  const auto& context = why.context();
  return context.match_elements<std::string>() ? context.get_as<std::string>(0)
                                               : to_string(why);
}

/// Replaces CAF's exception handler, which prints, and in 0.17 drops the
/// exception's text. The actor still ends.
template <class Self, class OnThrow>
void on_exception(Self& self, OnThrow on_throw) {
  self.set_exception_handler(
      [on_throw](caf::scheduled_actor*, std::exception_ptr& thrown) {
        on_throw(thrown);
        return caf::make_error(caf::sec::runtime_error);
      });
}

} // namespace troupe::core::compat
