#include "providers/sandboxes/hosted/hosted_providers.hpp"

#include <shared_mutex>

#include <fmt/format.h>

#include "messages/text/shell_text.hpp"
#include "messages/text/text.hpp"
#include "providers/sandboxes/hosted/exec_poller.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/shell_adapter/adapter.hpp"
#include "providers/sandboxes/watched_lease.hpp"
#include "providers/sandboxes/workspace_sync.hpp"

namespace troupe::core::hosted {
namespace {

using namespace std::chrono_literals;

/// Nothing renews a sandbox while it starts.
constexpr std::chrono::seconds least_first_life = 60s;

/// A release waits this long for a request to create, since the reply says what
/// to remove.
constexpr auto time_to_finish_creating = 10s;

/// A script that makes the workspace and prints its path.
std::string workspace_script(const std::string& preferred) {
  return fmt::format(R"sh(
for tool in setsid base64; do command -v $tool >/dev/null || {{ echo "the sandbox has no $tool"; exit 1; }}; done
exec 2>/dev/null; w={}
[ -z "$w" ] || {{ mkdir -p "$w" && [ -w "$w" ]; }} || sudo -n sh -c 'mkdir -p "$0" && chown "$1" "$0"' "$w" "$(id -u):$(id -g)"
[ -w "$w" ] || w=${{PWD%/}}/workspace
echo; echo "$w")sh",
                     shell_quoted(preferred));
}

} // namespace

/// One sandbox on a service, in the form that the shell adapter needs.
class hosted_providers::hosted_sandbox final : public managed_sandbox {
public:
  hosted_sandbox(hosted_providers& pool, const profile& service)
      : pool_(pool), service_(service),
        limiters_(pool.limiters_.at(service.traits.name)),
        account_(service, {pool.http_, pool.host_, stop_.get_token()},
                 limiters_) {}

  adapter_options describe_lease(const sandbox_spec& spec,
                                 lease& terms) override {
    name_ = spec.name;
    life_ = !service_.renews
                ? service_.longest_life
                : std::clamp(std::chrono::ceil<std::chrono::seconds>(
                                 spec.settings.ttl),
                             service_.shortest_life, service_.longest_life);
    const auto owner = owner_for(spec.leases, service_.traits.name);
    wanted_ = {new_label(owner), owner, spec.settings,
               std::max(life_, least_first_life)};
    terms.label = wanted_.label;
    terms.description =
        fmt::format("{}, as {}", service_.traits.name, wanted_.label);
    terms.remove = stop_command(pool_.program_, spec.name);
    for (const auto& name : service_.addresses)
      terms.environment[name] = pool_.host_.first_of({name.c_str()});
    return {.watchdog_variables = pool_.host_,
            .longest_script = 2'000'000,
            .life = service_.renews ? std::optional{life_} : std::nullopt};
  }

  result<std::string> provision(const sandbox_spec&) override {
    pool_.count_users(+1);
    return account_.prepare(wanted_)
        .and_then([&] {
          const std::scoped_lock lock{creating_};
          return account_.create(wanted_);
        })
        .and_then([&](std::string id) {
          id_ = std::move(id);
          return account_.await_ready(id_);
        })
        .and_then([&] {
          return persist(
              limiters_.requests, stop_.get_token(), resend::harmless,
              [&] { return run(workspace_script(service_.workspace)); });
        })
        .map_error([&](const api_error& why) { return as_error(why); })
        .and_then([&](const execution& done) -> result<std::string> {
          const auto lines = nonblank_lines(done.out);
          if (done.status != 0 || lines.empty())
            return fail(excerpt(trim(done.err + done.out)));
          open_poller();
          return std::string{lines.back()};
        });
  }

  std::string remote_id() const override {
    return account_.may_have_unnamed_sandbox() ? "" : id_;
  }

  result<execution> execute(const std::string& script) override {
    const std::shared_lock lock{in_use_};
    if (stop_.stop_requested() || !poller_)
      return fail("cancelled");
    return poller_->execute(script).map_error(
        [&](const api_error& why) { return as_error(why); });
  }

  result<void> renew() override {
    if (service_.renewal)
      return execute(service_.renewal(life_)).map([](const execution&) {});
    const std::shared_lock lock{in_use_};
    if (stop_.stop_requested())
      return {};
    // A failure other than `gone` is ignored, since there is time for three
    // more tries.
    if (const auto done = account_.renew(life_);
        met(done, api_error_kind::gone))
      return fail(as_error(done.error()));
    return {};
  }

  void interrupt() override {
    for (auto deadline =
             std::chrono::steady_clock::now() + time_to_finish_creating;
         std::chrono::steady_clock::now() < deadline &&
         !std::unique_lock{creating_, std::try_to_lock};)
      pause_for(10ms, {});
    stop_.request_stop();
  }

  result<void> shutdown() override {
    stop_.request_stop();
    const std::scoped_lock lock{in_use_};
    auto removed = remove();
    pool_.count_users(-1);
    return removed;
  }

private:
  void open_poller() {
    poller_.emplace(
        exec_poller::channel{[this](const auto& script) { return run(script); },
                             [this](const auto& path, const auto& text) {
                               return diagnosed(
                                   account_.direct().upload(path, text));
                             }},
        service_, allowed(service_.commands, pool_.host_),
        service_.spool + "/." + wanted_.label + "-", stop_.get_token());
  }

  outcome<execution> run(const std::string& script) {
    return diagnosed(account_.direct().run(script));
  }

  /// Turns an error into `gone` if the sandbox has ended. Each service has its
  /// own obscure way to say so.
  template <class T>
  outcome<T> diagnosed(outcome<T> got) const {
    if (!got && !met(got, api_error_kind::throttled) &&
        !met(got, api_error_kind::gone) && account_.is_gone(id_))
      got.error().is = api_error_kind::gone;
    return got;
  }

  result<void> remove() const {
    account fresh{service_, {pool_.http_, pool_.host_, {}}, limiters_};
    auto removed = id_.empty() ? outcome<void>{} : fresh.remove(id_);
    if (removed && account_.may_have_unnamed_sandbox())
      removed = fresh.remove_labelled(wanted_.label, id_.empty());
    if (!removed)
      return fail(fmt::format("{}; reclaim it with: troupe stop {}",
                              fresh.describe(removed.error()), name_));
    return {};
  }

  error as_error(api_error why) const {
    if (why.is == api_error_kind::gone && id_.empty())
      why.is = api_error_kind::refused;
    return {.message = account_.describe(why)};
  }

  hosted_providers& pool_;
  const profile& service_;
  shared_limiters& limiters_;
  std::stop_source stop_;
  account account_;
  std::string name_;
  std::chrono::seconds life_{};
  create_request wanted_;
  std::string id_;
  std::optional<exec_poller> poller_;
  std::mutex creating_;
  std::shared_mutex in_use_; ///< Shutting down waits for the calls to give up.
};

hosted_providers::hosted_providers(io::event_loop& loop, io::http_client& http,
                                   const environment& host, std::string program)
    : loop_(loop), http_(http), host_(host), program_(std::move(program)) {
  for (const auto& service : profiles())
    limiters_.try_emplace(service.traits.name, service, host);
}

hosted_providers::~hosted_providers() {
  std::unique_lock lock{guard_};
  left_.wait(lock, [this] { return users_ == 0; });
}

void hosted_providers::count_users(int more) {
  const std::scoped_lock lock{guard_};
  users_ += more;
  left_.notify_all();
}

std::shared_ptr<sandbox_provider>
hosted_providers::provider(const std::string& name) {
  const auto* service = profile_named(name);
  if (service == nullptr)
    return nullptr;
  return with_workspace_sync(loop_,
                             adapted(
                                 loop_,
                                 [this, service] {
                                   return std::make_unique<hosted_sandbox>(
                                       *this, *service);
                                 },
                                 check_variables(*service, host_)),
                             workspace_is::elsewhere);
}

} // namespace troupe::core::hosted
