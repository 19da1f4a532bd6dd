#pragma once

#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::hosted {

/// The limits that all sandboxes of one account share.
struct shared_limiters {
  shared_limiters(const profile& service, const environment& host);

  rate_limiter creations;
  rate_limiter requests;
};

/// Scales a service's stated limit by `TROUPE_HOSTED_RATE`.
rate allowed(rate stated, const environment& host);

/// Fails, naming the variable, if a credential or an address is missing or
/// unfit.
result<void> check_variables(const profile& service, const environment& host);

/// Makes, finds and removes sandboxes on one service, despite single requests
/// that fail or get lost. Every method blocks.
class account {
public:
  account(const profile& service, vendor_context context,
          shared_limiters& limiters)
      : service_(service), context_(std::move(context)), limiters_(limiters),
        vendor_(service.open(context_)) {}

  outcome<void> prepare(const create_request& wanted);

  /// Creates a sandbox and returns its id. After a lost reply, the account
  /// looks for the sandbox before it asks again.
  outcome<std::string> create(const create_request& wanted);

  /// Whether a request to create may have made a sandbox without naming it.
  bool may_have_unnamed_sandbox() const { return may_have_unnamed_sandbox_; }

  outcome<void> await_ready(const std::string& id);
  outcome<void> renew(std::chrono::seconds life);

  /// Returns false if the service does not say.
  bool is_gone(const std::string& id) const;

  /// Lists the owner's sandboxes, from every page.
  outcome<std::vector<listed>> owned_by(const std::string& owner);

  outcome<void> remove(const std::string& id);

  /// Removes every sandbox with the label. If one `may_yet_appear`, the search
  /// goes on for a while.
  outcome<void> remove_labelled(const std::string& label, bool may_yet_appear);

  /// Words an error for a person, with no credential in it.
  std::string describe(const api_error& why) const;

  vendor& direct() { return *vendor_; }

private:
  template <class Attempt>
  auto with_retries(Attempt attempt) const {
    return persist(limiters_.requests, context_.stop, resend::harmless,
                   attempt);
  }

  outcome<std::vector<std::string>> labelled(const std::string& label,
                                             bool may_yet_appear);

  const profile& service_;
  vendor_context context_;
  shared_limiters& limiters_;
  std::unique_ptr<vendor> vendor_;
  bool may_have_unnamed_sandbox_ = false;
};

} // namespace troupe::core::hosted
