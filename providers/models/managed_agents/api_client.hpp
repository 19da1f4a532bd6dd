#pragma once

#include "providers/models/destination.hpp"
#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::anthropic {

using hosted::outcome;

/// Of one run at once. Each has a thread and a stream here.
inline constexpr std::size_t most_sessions = 64;

/// The requests of Managed Agents, paced, and retried where that is safe. They
/// block, and may be made from several threads at once.
class account {
public:
  /// Fails, naming the variable, if the address or the key is missing or unfit.
  static result<std::shared_ptr<account>> of(io::http_client& http,
                                             const environment& host);

  account(io::http_client& http, destination to, const environment& host);

  /// Makes one session, whatever replies are lost: `label` and `number` tell it
  /// from all others. `may_exist` is set if an attempt's fate is unknown, and
  /// must be passed on to the next.
  outcome<std::string> create(value persona, const std::string& label,
                              std::uint64_t number, bool& may_exist,
                              const std::stop_token& stop);

  /// One attempt, since only the history can tell if a lost one had an effect.
  outcome<void> send(const std::string& session, const value& events,
                     const std::stop_token& stop);

  outcome<void> read_history(const std::string& session,
                             const std::function<void(const value&)>& take,
                             const std::stop_token& stop);

  /// One attempt. It blocks only until its turn.
  cancellation open_stream(const std::string& session,
                           std::optional<std::chrono::milliseconds> idle_limit,
                           std::shared_ptr<io::http_receiver> receiver,
                           const std::stop_token& stop);

  /// Interrupts it if it is running, and waits until it can be deleted.
  outcome<void> remove(const std::string& session);

  /// All that any troupe has made in the account.
  outcome<std::vector<hosted::listed>>
  sessions(const std::stop_token& stop = {});

  /// One attempt, which changes nothing, to learn whether the key is accepted.
  outcome<void> try_a_listing(const std::stop_token& stop) const;

  outcome<void> remove_labelled(const std::string& label);

  hosted::backoff new_backoff(const std::stop_token& stop) {
    return {requests_, stop};
  }

  /// One sentence for a person, with no key in it.
  error explain(const hosted::api_error& why) const;

  std::string address() const { return to_.shown(); }

  /// The variables that lead here, for a lease: so with no password in them.
  environment::variables whereabouts() const;

private:
  /// What every session needs. They are made once and left in the account.
  struct fixtures {
    std::string environment;
    std::string agent;
  };

  hosted::client api(const std::stop_token& stop) const;
  outcome<value> call(const char* method, const std::string& path,
                      const value& body, const std::stop_token& stop);
  outcome<void> each_in(const std::string& path,
                        const std::function<void(const value&)>& take,
                        const std::stop_token& stop);
  outcome<std::vector<std::string>> ids_in(const std::string& path,
                                           const value& metadata,
                                           const std::stop_token& stop);
  outcome<std::string> make_once(const std::string& path, const value& body,
                                 const std::string& listing, bool& may_exist,
                                 const std::stop_token& stop);
  outcome<fixtures> prepared(const value& model, const std::stop_token& stop);

  io::http_client& http_;
  destination to_;
  hosted::rate_limiter creations_;
  hosted::rate_limiter requests_;
  std::mutex preparing_;
  std::optional<fixtures> fixtures_;
};

} // namespace troupe::core::anthropic
