#pragma once

#include "providers/models/destination.hpp"
#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::anthropic {

using hosted::outcome;

/// The most sessions that one run has at once. Each has a thread and a stream
/// on this machine.
inline constexpr std::size_t most_sessions = 64;

/// The HTTP client of Anthropic's Managed Agents. Requests are rate-limited,
/// and retried where that is safe. The methods block, and several threads may
/// call them at once.
class api_client {
public:
  /// Fails, naming the variable to set, if the address or the key is missing or
  /// invalid.
  static result<std::shared_ptr<api_client>> of(io::http_client& http,
                                                const environment& host);

  api_client(io::http_client& http, destination to, const environment& host);

  /// Creates exactly one session, even if replies are lost: `label` and
  /// `number` identify it. `may_exist` is set if an attempt's fate is unknown,
  /// and the caller must pass it to the next call.
  outcome<std::string> create(value persona, const std::string& label,
                              std::uint64_t number, bool& may_exist,
                              const std::stop_token& stop);

  /// Sends events with no retry, since only the session's history can tell
  /// whether a lost request had an effect.
  outcome<void> send(const std::string& session, const value& events,
                     const std::stop_token& stop);

  outcome<void> read_history(const std::string& session,
                             const std::function<void(const value&)>& take,
                             const std::stop_token& stop);

  /// Opens the event stream with no retry. The call blocks only for the rate
  /// limit.
  cancellation open_stream(const std::string& session,
                           std::optional<std::chrono::milliseconds> idle_limit,
                           std::shared_ptr<io::http_receiver> receiver,
                           const std::stop_token& stop);

  /// Deletes a session. A running session is interrupted first, and the call
  /// waits until it can be deleted.
  outcome<void> remove(const std::string& session);

  /// Lists every session that any troupe has made in the account.
  outcome<std::vector<hosted::listed>>
  sessions(const std::stop_token& stop = {});

  /// Makes one request that changes nothing, to learn whether the key is
  /// accepted.
  outcome<void> try_a_listing(const std::stop_token& stop) const;

  outcome<void> remove_labelled(const std::string& label);

  hosted::backoff new_backoff(const std::stop_token& stop) {
    return {requests_, stop};
  }

  /// Turns an API error into one sentence for a person, with no key in it.
  error explain(const hosted::api_error& why) const;

  std::string address() const { return to_.shown(); }

  /// The variables that give this address. A lease stores them, so they hold no
  /// password.
  environment::variables lease_variables() const;

private:
  /// The ids of the environment and the agent that every session needs. Both
  /// are made once and left in the account.
  struct shared_ids {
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
  outcome<shared_ids> prepared(const value& model, const std::stop_token& stop);

  io::http_client& http_;
  destination to_;
  hosted::rate_limiter creations_;
  hosted::rate_limiter requests_;
  std::mutex preparing_;
  std::optional<shared_ids> shared_ids_;
};

} // namespace troupe::core::anthropic
