#pragma once

// All that one hosted service has to say for itself. Pacing, retries, polling,
// paging, leases and the wrapper round commands are the same for all.

#include "messages/interfaces/catalogue.hpp"
#include "providers/sandboxes/hosted/api_client.hpp"
#include "providers/sandboxes/hosted/retry.hpp"

namespace troupe::core::hosted {

/// What a sandbox is to be. Its `env` is no business of the service's.
struct create_request {
  /// Unique, of 32 characters from `[a-z0-9-]`, and already in the lease.
  std::string label;
  /// The start of the label, shared by all sandboxes of one state folder.
  std::string owner;
  sandbox_settings settings;
  /// Until the service removes it, unless it is renewed.
  std::chrono::seconds life{};
};

struct listed {
  std::string id;
  std::string label;
};

struct page {
  std::vector<listed> sandboxes;
  std::string next; ///< Empty on the last page.
};

using execution = plain_sandbox::execution;

/// Translates, for one sandbox. Each method blocks, makes one attempt, and is
/// safe to repeat unless it says otherwise. After `attach`, `run`, `upload`
/// and `renew` are called from several threads at once. `attach`, `list`,
/// `named` and `remove` are also called on a vendor that has done nothing else.
class vendor {
public:
  virtual ~vendor() = default;

  /// Makes what must exist first, such as an app or an image.
  virtual outcome<void> prepare(const create_request&) { return {}; }

  /// Gives the sandbox's id. After `unsure` or `duplicate` it is looked for by
  /// its label before this is called again.
  virtual outcome<std::string> create(const create_request& wanted) = 0;

  /// Learns how to reach it, which may be all that is known after a lost reply.
  /// Asked again for as long as it says false: still starting. It changes
  /// nothing, and gives `gone` for a sandbox that has ended.
  virtual outcome<bool> attach(const std::string& id) = 0;

  /// Runs ASCII text with `sh -c`, with no input, as the sandbox's usual user.
  /// It ends within 20 s, and prints only ASCII. What it leaves running has a
  /// session of its own and holds none of its streams. Never repeated after
  /// `unsure`. `gone` means that the sandbox is.
  virtual outcome<execution> run(const std::string& script) = 0;

  /// Writes a file directly in `profile::spool`. Only if `profile::uploads`.
  virtual outcome<void> upload(const std::string& /*path*/,
                               const std::string& /*text*/) {
    return api_failure(api_error_kind::refused, "it takes no files");
  }

  /// Puts the expiry at `life` from now. Only if `profile::renews`.
  virtual outcome<void> renew(std::chrono::seconds /*life*/) { return {}; }

  /// Sandboxes that have not ended. It may include those of other owners.
  virtual outcome<page> list(const std::string& owner,
                             const std::string& cursor) = 0;

  /// For a service whose list lags: the id of the sandbox with this label.
  virtual outcome<std::string> named(const std::string& /*label*/) {
    return api_failure(api_error_kind::gone, "it has no names");
  }

  /// `gone` counts as success. `duplicate` means that it is busy: ask again.
  virtual outcome<void> remove(const std::string& id) = 0;
};

/// What a vendor works with. Every request of its own takes `stop`.
struct vendor_context {
  io::http_client& http;
  environment variables;
  std::stop_token stop;

  /// The first of these variables that is set.
  std::string variable(std::initializer_list<const char*> names,
                       const std::string& otherwise = {}) const {
    auto found = variables.first_of(names);
    return found.empty() ? otherwise : found;
  }

  /// An API at `address`, less any slash at its end.
  client api(std::string address, std::vector<std::string> headers) const {
    address.erase(address.find_last_not_of('/') + 1);
    return {&http, stop, std::move(address), std::move(headers)};
  }
};

struct profile {
  provider_traits traits;
  std::string title; ///< As the service writes its name.
  /// Every entry is needed, and any one of an entry's variables will do.
  std::vector<std::vector<std::string>> credentials;
  /// The variables that say where its sandboxes are. They go into the lease.
  std::vector<std::string> addresses;
  /// What else is wrong with the variables. Asked before a run starts.
  std::function<result<void>(const environment&)> check;
  /// Sends nothing.
  std::function<std::unique_ptr<vendor>(const vendor_context&)> open;

  /// Made with `sudo` if need be. Failing that, or if this is empty, it is
  /// `workspace` in the folder where commands start.
  std::string workspace = "/workspace";
  /// For troupe's own files. It exists, and may be relative to that folder.
  std::string spool = "/tmp";
  bool uploads = false;
  std::size_t longest_script = 100'000;   ///< That `run` takes.
  std::size_t longest_output = 2'000'000; ///< That `run` gives back.

  bool serial = false; ///< Only one `run` should be in flight.
  /// That one `run` waits for a script to end.
  std::chrono::milliseconds longest_wait = std::chrono::seconds{5};

  /// A script to run in place of `vendor::renew`.
  std::function<std::string(std::chrono::seconds)> renewal;
  /// If so, a sandbox's life is its `ttl` within these bounds. If not, it is
  /// the longest.
  bool renews = true;
  std::chrono::seconds shortest_life{1};
  std::chrono::seconds longest_life = std::chrono::hours{24};

  rate creations; ///< Of the account.
  rate requests;  ///< Of the account: all but `create`, `run` and `upload`.
  rate commands;  ///< Of one sandbox: `run` and `upload`.
};

} // namespace troupe::core::hosted
