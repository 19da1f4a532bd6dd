#pragma once

// What each hosted service has to implement. Pacing, retries, polling, paging,
// leases and the wrapper round commands are shared by all.

#include "messages/interfaces/catalogue.hpp"
#include "providers/sandboxes/hosted/api_client.hpp"
#include "providers/sandboxes/hosted/retry.hpp"

namespace troupe::core::hosted {

/// What a new sandbox is to be. The service is not given `settings.env`.
struct create_request {
  /// The label is unique, has 32 characters from `[a-z0-9-]`, and is already in
  /// the lease.
  std::string label;
  /// The start of the label, shared by all sandboxes of one state folder.
  std::string owner;
  sandbox_settings settings;
  /// How long until the service removes the sandbox, unless it is renewed.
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

/// Translates one sandbox's operations into a service's API. Each method
/// blocks, makes one attempt, and is safe to repeat unless it says otherwise.
/// After `attach`, the methods `run`, `upload` and `renew` are called from
/// several threads at once. `attach`, `list`, `named` and `remove` are also
/// called on a vendor that has done nothing else.
class vendor {
public:
  virtual ~vendor() = default;

  /// Makes what must exist first, such as an app or an image.
  virtual outcome<void> prepare(const create_request&) { return {}; }

  /// Returns the new sandbox's id. After `unsure` or `duplicate`, the sandbox
  /// is looked for by its label before `create` is called again.
  virtual outcome<std::string> create(const create_request& wanted) = 0;

  /// Learns how to reach the sandbox from its id, which may be all that is
  /// known after a lost reply. False means that the sandbox is still starting,
  /// and `attach` is then called again. The method changes nothing, and returns
  /// `gone` for a sandbox that has ended.
  virtual outcome<bool> attach(const std::string& id) = 0;

  /// Runs ASCII text with `sh -c`, with no input, as the sandbox's usual user.
  /// The script ends within 20 s, and prints only ASCII. What the script leaves
  /// running has a session of its own and holds none of its streams. A run is
  /// never repeated after `unsure`. `gone` means that the sandbox is gone.
  virtual outcome<execution> run(const std::string& script) = 0;

  /// Writes a file directly in `profile::spool`. It is called only if
  /// `profile::uploads` is set.
  virtual outcome<void> upload(const std::string& /*path*/,
                               const std::string& /*text*/) {
    return api_failure(api_error_kind::refused, "it takes no files");
  }

  /// Puts the expiry at `life` from now. It is called only if `profile::renews`
  /// is set.
  virtual outcome<void> renew(std::chrono::seconds /*life*/) { return {}; }

  /// Lists sandboxes that have not ended. The page may include those of other
  /// owners.
  virtual outcome<page> list(const std::string& owner,
                             const std::string& cursor) = 0;

  /// Returns the id of the sandbox with this label. A service whose list lags
  /// needs this.
  virtual outcome<std::string> named(const std::string& /*label*/) {
    return api_failure(api_error_kind::gone, "it has no names");
  }

  /// Removes a sandbox. `gone` counts as success, and `duplicate` means that
  /// the sandbox is busy and the call is to be repeated.
  virtual outcome<void> remove(const std::string& id) = 0;
};

/// What a vendor works with. Every request that the vendor sends must take
/// `stop`.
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

/// The facts and limits of one hosted service.
struct profile {
  provider_traits traits;
  std::string title; ///< The service's name, as it spells it.
  /// Every entry is needed, and any one of an entry's variables will do.
  std::vector<std::vector<std::string>> credentials;
  /// The variables that say where the service's sandboxes are. They go into the
  /// lease.
  std::vector<std::string> addresses;
  /// Finds what else is wrong with the variables, before a run starts.
  std::function<result<void>(const environment&)> check;
  /// Makes a vendor, and sends no request.
  std::function<std::unique_ptr<vendor>(const vendor_context&)> open;

  /// The workspace's path, which is made with `sudo` if need be. If that fails,
  /// or the path is empty, the workspace is `workspace` in the folder where
  /// commands start.
  std::string workspace = "/workspace";
  /// An existing folder for troupe's own files. It may be relative to the
  /// folder where commands start.
  std::string spool = "/tmp";
  bool uploads = false;
  std::size_t longest_script = 100'000;   ///< The most that `run` takes.
  std::size_t longest_output = 2'000'000; ///< The most that `run` returns.

  bool serial = false; ///< Only one `run` should be in flight.
  /// How long one `run` waits for a script to end.
  std::chrono::milliseconds longest_wait = std::chrono::seconds{5};

  /// A script to run in place of `vendor::renew`.
  std::function<std::string(std::chrono::seconds)> renewal;
  /// If the service renews, a sandbox's life is its `ttl` within the bounds
  /// below. Otherwise its life is `longest_life`.
  bool renews = true;
  std::chrono::seconds shortest_life{1};
  std::chrono::seconds longest_life = std::chrono::hours{24};

  rate creations; ///< The account's limit on `create`.
  /// The account's limit on all but `create`, `run` and `upload`.
  rate requests;
  rate commands; ///< One sandbox's limit on `run` and `upload`.
};

} // namespace troupe::core::hosted
