// These cases check what every hosted provider promises beyond the conformance
// suite, when its service is slow, throttles, loses replies or refuses.

#include <csignal>
#include <random>

#include <fmt/format.h>

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

namespace fs = std::filesystem;

constexpr std::array<const char*, 3> unknown_fates{"lose_reply", "cut_stream",
                                                   "500"};

struct hosted_fixture : cli_fixture {
  std::size_t ever_made() const {
    return service->get("/sandboxes?all").size();
  }

  value listing() {
    const auto ended = troupe_meanwhile({"ps", "--json"});
    BOOST_TEST_REQUIRE(ended.status == 0, ended.err);
    return parse_json(ended.out).value();
  }

  void start_sleeping(const endless_sleep& sleeper,
                      const std::string& settings = "") {
    start(flow("run: " + sleeper.command(), settings));
    BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 1; }));
  }

  /// Stops a process that the test started and all below it, and lists them.
  void freeze(pid_t parent, std::vector<pid_t>& frozen) {
    ::kill(parent, SIGSTOP);
    frozen.push_back(parent);
    std::error_code ended;
    for (const auto& thread :
         fs::directory_iterator{fmt::format("/proc/{}/task", parent), ended}) {
      std::istringstream children{folder.read(thread.path() / "children")};
      for (pid_t child = 0; children >> child;)
        freeze(child, frozen);
    }
  }

  /// Kills troupe and its watchdog before either can tidy up.
  void lose_power() {
    std::vector<pid_t> frozen;
    freeze(process, frozen);
    for (const auto each : frozen)
      ::kill(each, SIGKILL);
    wait();
  }

  boost::test_tools::predicate_result is_free_of_keys(std::string_view text) {
    for (const auto& name : service->secrets)
      if (auto found = has(text, service->variables.at(name))) {
        boost::test_tools::predicate_result leaked{false};
        leaked.message() << "it holds " << name;
        return leaked;
      }
    return true;
  }
};

} // namespace

BOOST_AUTO_TEST_SUITE(hosted_sandboxes)

PROVIDER_TEST_CASE(a_run_that_calls_no_tool_never_calls_the_service,
                   hosted_fixture, only("e2b"), not_live()) {
  model.answer_in_order({says("fine")});
  BOOST_TEST(output_of(flow("action: go")) == "fine");
  BOOST_TEST(service->get("/requests?brief").empty());
}

PROVIDER_TEST_CASE(a_large_file_goes_in_and_comes_out_exactly, hosted_fixture,
                   hosted_providers) {
  std::string noise(3'000'001, '\0');
  std::minstd_rand next{std::random_device{}()};
  std::ranges::generate(noise, [&] { return static_cast<char>(next() >> 8U); });
  folder.write("repo/in", noise);
  output_of(flow("run: cat in in > out", "seed_from: repo, collect: [out]"));
  BOOST_TEST((folder.read("artifacts/out") == noise + noise));
}

// Some services drop a call after 30 s. Here they do so after 10 s, which is
// stricter. All of the services wait together, to save time.
BOOST_AUTO_TEST_CASE(a_quiet_command_may_outlast_any_one_call_and_the_ttl,
                     *needs_provider("modal") * not_live()) {
  std::vector<cli_fixture> all(hosted_providers.size());
  for (std::size_t at = 0; at < all.size(); ++at) {
    auto& each = all.at(at);
    each.use(hosted_providers.at(at));
    each.service->post("/longest_call", {{"seconds", 10}});
    each.start(each.flow(fmt::format("run: sleep 12; echo {}", at), "ttl: 8"));
  }
  for (std::size_t at = 0; at < all.size(); ++at) {
    const auto ended = all.at(at).wait();
    BOOST_TEST(ended.out == fmt::format("{}\n", at), hosted_providers.at(at)
                                                         << ": " << ended.err);
  }
}

PROVIDER_TEST_CASE(kill_9_leaves_the_service_with_no_sandbox, hosted_fixture,
                   hosted_providers) {
  std::atomic<bool> working = false;
  model.answer_with([&](const value&) {
    working = true;
    return calls("execute_command", {{"command", "sleep 999"}});
  });
  start(flow("run: touch f, action: go"));
  BOOST_TEST_REQUIRE(eventually([&] { return working.load(); }));
  BOOST_TEST(listing().size() == 1U);
  kill_when([] { return true; });
  BOOST_TEST(eventually([&] { return !holds_a_lease(); }));
  BOOST_TEST(sandboxes_left() == "");
  BOOST_TEST(eventually([&] { return listing().empty(); }));
}

PROVIDER_TEST_CASE(a_kill_before_create_has_answered_leaks_nothing,
                   hosted_fixture, hosted_providers, not_live()) {
  service->inject("create", "hold_reply");
  start(flow("run: x=1"));
  kill_when([&] { return ever_made() == 1; });
  BOOST_TEST(eventually([&] { return !holds_a_lease(); }));
  BOOST_TEST(sandboxes_left() == "");
}

PROVIDER_TEST_CASE(a_lost_reply_to_create_makes_no_second_sandbox,
                   hosted_fixture, hosted_providers, not_live()) {
  service->post("/foreign", {{"count", 3}});
  for (const std::string kind : unknown_fates)
    BOOST_TEST_CONTEXT(kind) {
      const auto before = ever_made();
      service->inject("create", kind);
      BOOST_TEST(output_of(flow("run: echo up")) == "up");
      BOOST_TEST(ever_made() == before + 1);
      BOOST_TEST(sandboxes_left() == "");
    }
  BOOST_TEST(service->get("/sandboxes").size() == 3U);
}

PROVIDER_TEST_CASE(a_command_whose_reply_is_lost_runs_only_once, hosted_fixture,
                   hosted_providers, not_live()) {
  model.answer_with([&, turn = std::size_t{0}](const value&) mutable {
    if (turn == unknown_fates.size())
      return says("done");
    const std::string kind = unknown_fates.at(turn++);
    // The second fault strikes the call that asks what became of the first.
    service->inject("exec", kind, 2);
    return calls("execute_command", {{"command", "echo " + kind + " >> log"}});
  });
  BOOST_TEST(output_of(flow("run: touch log, action: go, run: cat log")) ==
             "lose_reply\ncut_stream\n500");
  BOOST_TEST(std::ranges::count_if(service->calls_of("exec"), [](auto& call) {
               return !call.at("fault").is_null();
             }) == 6);
}

PROVIDER_TEST_CASE(ps_stop_and_gc_find_strays_on_every_page, hosted_fixture,
                   hosted_providers, not_live()) {
  const endless_sleep spared;
  hosted_fixture neighbour;
  neighbour.service = service;
  neighbour.use(provider);
  neighbour.start_sleeping(spared);
  const auto theirs = sandboxes_left();
  const std::array<endless_sleep, 4> sleepers;
  for (const auto& sleeper : sleepers) {
    // Only the last sandbox keeps its lease, so only the service knows of the
    // others.
    fs::remove_all(state() / "leases");
    service->post("/foreign", {{"count", 1}});
    start_sleeping(sleeper);
    lose_power();
  }
  BOOST_TEST(eventually([&] {
    return std::ranges::count_if(listing(), [](auto& each) {
             return text_field(each, "state") == "stray";
           }) == 4;
  }));
  const auto strays = listing();
  BOOST_TEST_REQUIRE(strays.size() == 4U);
  const std::string id{text_field(strays.at(2), "id")};
  BOOST_TEST(troupe({"stop", id}).out == "stopped " + id + "\n");
  BOOST_TEST(troupe({"gc", "--dry-run"}).status == 0);
  BOOST_TEST(service->sandboxes().size() == 4U);
  BOOST_TEST(troupe({"gc"}).status == 0);
  BOOST_TEST(sandboxes_left() == theirs);
  BOOST_TEST(service->get("/sandboxes").size() == 5U);
  BOOST_TEST(listing().empty());
  BOOST_TEST(spared.running() == 1U);
  ::kill(neighbour.process, SIGTERM);
  neighbour.wait();
}

PROVIDER_TEST_CASE(a_wide_fan_out_waits_when_it_is_told_to, hosted_fixture,
                   hosted_providers, not_live()) {
  service->inject("create", "429");
  service->inject("exec", "429", 3, 10);
  service->inject("delete", "429");
  service->inject("delete", "500");
  BOOST_TEST(output_of(flow("parallel: [" + times(40, "run: echo >> log,") +
                            "], run: wc -l < log")) == "40");
  BOOST_TEST(ever_made() == 1U);
  BOOST_TEST(sandboxes_left() == "");
  BOOST_TEST(service->calls_of("create").size() == 2U);
  BOOST_TEST(service->calls_of("delete").size() == 3U);
}

// This case runs at the vendor's own limit: a burst of three calls, and then
// one a second. A slow machine only raises the bound on the calls.
PROVIDER_TEST_CASE(a_fan_out_on_fly_shares_the_machine_s_few_calls,
                   hosted_fixture, only("flyio"), not_live()) {
  service = std::make_shared<fake_service>("flyio", 1);
  for (const auto& [name, text] : service->variables)
    variables[name] = text;
  const auto began = std::chrono::steady_clock::now();
  BOOST_TEST(
      output_of(flow("parallel: [" + times(40, "run: sleep 1; echo >> log,") +
                     "], run: wc -l < log")) == "40");
  const std::chrono::duration<double> took =
      std::chrono::steady_clock::now() - began;
  const auto sent = service->calls_of("exec").size();
  BOOST_TEST(static_cast<double>(sent) <= 3 + took.count());
  BOOST_TEST(sent < 40U);
}

PROVIDER_TEST_CASE(the_service_removes_a_sandbox_whose_owner_died,
                   hosted_fixture, hosted_providers, not_live()) {
  const endless_sleep sleeper;
  if (provider == "flyio") {
    // The first renewal puts `ttl` in place of a new machine's minute.
    start(flow("run: 'until test -s /tmp/.troupe-life; do sleep 0.01; done; " +
                   sleeper.command() + "'",
               "ttl: 4"));
    BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 1; }));
  } else {
    start_sleeping(sleeper);
  }
  lose_power();
  // docs/hosted.md promises these lifetimes. A machine on Fly.io counts down
  // by itself, so moving the service's clock does not end it.
  const std::map<std::string, int> hours{{"agentcore", 8}, {"modal", 24}};
  service->post("/advance",
                {{"seconds",
                  3600 * (hours.contains(provider) ? hours.at(provider) : 1)}});
  BOOST_TEST(eventually([&] { return sandboxes_left().empty(); }));
  BOOST_TEST(troupe({"gc"}).status == 0);
  BOOST_TEST(!holds_a_lease());
}

PROVIDER_TEST_CASE(the_expiry_moves_on_while_a_run_only_waits, hosted_fixture,
                   hosted_providers, not_live()) {
  // With no call open, only a renewal can put the expiry off. On Fly.io a
  // renewal is a command that writes a file.
  const auto expiry = [&] {
    return provider == "flyio" ? value(service->calls_of("exec").size())
                               : service->sandboxes().at(0).at("deadline");
  };
  const bool is_fixed = provider == "agentcore";
  model.answer_with([&](const value&) {
    // A new sandbox has a minute. Tenki's must run down; elsewhere the first
    // renewal may cut it to `ttl`, which does not count.
    const double spare =
        provider == "tenki"
            ? service->sandboxes().at(0).at("expires_in").get<double>() - 10
            : 1;
    service->post("/advance", {{"seconds", spare}});
    auto earliest = expiry();
    const auto has_moved_on = [&] {
      const auto now = expiry();
      earliest = std::min(earliest, now);
      return now > earliest;
    };
    return says(is_fixed || eventually(has_moved_on) ? "kept" : "not renewed");
  });
  BOOST_TEST(output_of(flow("run: touch f, action: wait, "
                            "run: 'ls; echo {{previous_output}}'",
                            "ttl: 8")) == "f\nkept");
}

PROVIDER_TEST_CASE(an_expired_sandbox_fails_the_run_and_says_so, hosted_fixture,
                   hosted_providers, not_live()) {
  const endless_sleep sleeper;
  start_sleeping(sleeper);
  service->post("/expire");
  const auto ended = wait();
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "expired"));
  BOOST_TEST(ever_made() == 1U);
  BOOST_TEST(!holds_a_lease());
}

PROVIDER_TEST_CASE(a_missing_credential_stops_only_a_run, hosted_fixture,
                   hosted_providers, not_live()) {
  for (const auto& name : service->secrets)
    variables.erase(name);
  const auto ended = run(flow("action: go"));
  BOOST_TEST(ended.status == 2);
  BOOST_TEST(has(ended.err, service->secrets.front()));
  BOOST_TEST(troupe({"validate", "flow.yaml"}).status == 0);
  BOOST_TEST(has(troupe({"where", "flow.yaml"}).out, provider));
  BOOST_TEST(model.requests().empty());
  BOOST_TEST(service->get("/requests?brief").empty());
}

PROVIDER_TEST_CASE(a_refused_key_and_a_spent_quota_each_say_so, hosted_fixture,
                   hosted_providers, not_live()) {
  const auto good = variables;
  for (const auto& name : service->secrets)
    variables[name] += "00";
  auto ended = run(flow("run: x=1"));
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "refused the key"));
  BOOST_TEST(has(ended.err, service->secrets.front()));
  BOOST_TEST(is_free_of_keys(ended.err));

  variables = good;
  service->inject("create", "quota", -1);
  ended = run(flow("run: x=1"));
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "is spent"));
  BOOST_TEST(ever_made() == 0U);
  BOOST_TEST(!holds_a_lease());
}

PROVIDER_TEST_CASE(network_false_is_honoured_or_a_load_error, hosted_fixture,
                   hosted_providers, not_live()) {
  const auto ended = run(flow("run: x=1", "network: false"));
  if (provider == "flyio" || provider == "agentcore") {
    BOOST_TEST(ended.status == 2);
    BOOST_TEST(has(ended.err, "network"));
    BOOST_TEST(troupe({"validate", "flow.yaml"}).status == 2);
    BOOST_TEST(ever_made() == 0U);
    return;
  }
  BOOST_TEST(ended.status == 0, ended.err);
  BOOST_TEST(!service->get("/sandboxes?all").at(0).at("network").get<bool>());
}

PROVIDER_TEST_CASE(a_list_of_hosts_is_the_service_s_own_or_a_load_error,
                   hosted_fixture, hosted_providers, not_live()) {
  for (const auto& [written, sent] :
       {std::pair{"'*.a.test', b.test", R"(["*.a.test","b.test"])"},
        {"11.0.0.1", R"(["11.0.0.1/32"])"}}) {
    const auto ended = run(flow("run: 'env | grep -ci _proxy; true'",
                                "network: [" + std::string{written} + "]"));
    if (provider == "flyio" || provider == "agentcore" ||
        (provider == "novita" && has(written, "test"))) {
      BOOST_TEST(ended.status == 2);
      BOOST_TEST(has(ended.err, "cannot honour 'network'"));
      continue;
    }
    BOOST_TEST(ended.out == "0\n", ended.err);
    const auto made = service->get("/sandboxes?all").back();
    BOOST_TEST(to_json(made.at("allowed")) == sent);
    BOOST_TEST(made.at("network").get<bool>());
  }
}

PROVIDER_TEST_CASE(a_credential_reaches_no_command_event_or_file,
                   hosted_fixture, hosted_providers, not_live()) {
  std::string leases;
  model.answer_with([&](const value&) {
    for (const auto& each : fs::directory_iterator{state() / "leases"})
      if (each.is_regular_file())
        leases += folder.read(each.path());
    return says("done");
  });
  const auto ended = run(
      flow("run: 'cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr \"\\0\" "
           "\" \"; find /tmp ~ -type f -exec cat {} + | head -c 999999', "
           "action: 'read {{previous_output}}'"),
      {"--events", "log"});
  BOOST_TEST(ended.status == 0, ended.err);
  BOOST_TEST(has(leases, provider));
  BOOST_TEST(has(folder.read("log"), "PATH="));
  // Had a credential reached an event, its name would stand in for it there.
  BOOST_TEST(!has(folder.read("log"), "withheld"));
  BOOST_TEST(is_free_of_keys(folder.read("log") + leases + ended.err));
  BOOST_TEST(is_free_of_keys(to_json(model.requests().at(0).body)));
  for (const auto& name : service->secrets)
    BOOST_TEST(!state_holds(service->variables.at(name)), name);
  for (const auto& request : service->get("/requests"))
    BOOST_TEST(is_free_of_keys(to_json(field(request, "body")) +
                               to_json(field(request, "query"))));
}

BOOST_AUTO_TEST_SUITE_END()
