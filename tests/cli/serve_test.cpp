#include <csignal>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(serving)

struct serve_client : cli_fixture {
  static std::string attached(const std::string& settings,
                              const std::string& command) {
    return fmt::format("run_on: remote\nsandbox: {{{}}}\nsteps: [run: {}]\n",
                       settings, to_json(command));
  }
};

/// This client has a network namespace of its own, with a cable to the bridge
/// of tests/with-services.
struct namespaced_client : serve_client {
  explicit namespaced_client(int number)
      : cable("cable" + std::to_string(number)) {
    holder.start_program(
        {"unshare", "--net", "sh", "-c", "echo; exec sleep 9999"});
    BOOST_TEST_REQUIRE(
        eventually([&] { return !holder.folder.read(".out").empty(); }));
    wrapper = {"nsenter", "--net", "--target", std::to_string(holder.process)};
    shell(fmt::format(
        "ip link add {0} master troupe0 up type veth peer eth0 netns {1} && "
        "nsenter -n -t {1} "
        "sh -c 'ip address add 192.0.2.{2}/24 dev eth0 && ip link set eth0 up'",
        cable, holder.process, number));
  }

  static void shell(const std::string& script) {
    process_runner other;
    other.start_program({"sh", "-c", script});
    const auto ended = other.wait();
    BOOST_TEST_REQUIRE(ended.status == 0, ended.err);
  }

  std::string cable;
  process_runner holder;
};

/// Preloads tests/fast_timers.cpp into the programs that `runner` starts.
void speed_up_timers(process_runner& runner) {
  runner.variables["LD_PRELOAD"] = TROUPE_FAST_TIMERS;
  // ASan wants to be loaded first, in case the library replaces malloc.
  runner.variables["ASAN_OPTIONS"] = "verify_asan_link_order=0";
}

BOOST_FIXTURE_TEST_CASE(
    clients_on_other_networks_share_a_workspace_and_a_cut_link_ends_in_errors,
    cli_fixture, *needs_services()) {
  // Each end gives up on the other after half a minute of silence.
  speed_up_timers(*this);
  const auto settings = serve("run_on: local", "192.0.2.1");
  namespaced_client one{201};
  namespaced_client other{202};
  speed_up_timers(one);
  speed_up_timers(other);
  const endless_sleep sleeper;
  one.start(serve_client::attached(settings,
                                   "echo shared > f; " + sleeper.command()));
  BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() == 1; }));
  BOOST_TEST(other.output_of(serve_client::attached(settings, "cat f")) ==
             "shared");
  namespaced_client::shell("ip link set " + one.cable + " nomaster");
  const auto ended = one.wait();
  BOOST_TEST(ended.status == 1, ended.err);
  BOOST_TEST(eventually([&] { return sleeper.running() == 0; }));
  BOOST_TEST(other.output_of(serve_client::attached(settings, "cat f")) ==
             "shared");
}

BOOST_FIXTURE_TEST_CASE(
    the_sandbox_is_made_once_on_the_first_call_and_one_mailbox_orders_all_clients,
    cli_fixture) {
  const auto settings =
      serve("run_on: local\nsandbox: {concurrency: 1, setup: echo >> setups, "
            "env: {PAGER: own, A: server, B: server}}");
  BOOST_TEST(!holds_a_lease());
  std::array<serve_client, 4> all;
  for (auto& each : all)
    each.start(serve_client::attached(
        settings, "mkdir busy && sleep 0.1 && rmdir busy && wc -l < setups"));
  for (auto& each : all)
    BOOST_TEST(each.wait().out == "1\n");
  BOOST_TEST(all[0].output_of(serve_client::attached(
                 settings + "env: {A: client}", "echo $A $B $PAGER")) ==
             "client server own");
  BOOST_TEST(all[1].output_of(serve_client::attached(settings, "echo $A")) ==
             "server");
}

BOOST_FIXTURE_TEST_CASE(
    a_client_that_dies_takes_only_its_commands_and_a_lost_server_fails_the_rest,
    cli_fixture) {
  const auto settings = serve("run_on: local");
  std::array<serve_client, 2> both;
  std::array<endless_sleep, 2> sleepers;
  for (std::size_t at = 0; at < 2; ++at)
    both.at(at).start(
        serve_client::attached(settings, sleepers.at(at).command()));
  both[0].kill_when(
      [&] { return sleepers[0].running() + sleepers[1].running() == 2; });
  BOOST_TEST(eventually([&] { return sleepers[0].running() == 0; }));
  BOOST_TEST(both[0].output_of(serve_client::attached(settings, "echo on")) ==
             "on");
  kill_when([&] { return sleepers[1].running() == 1; });
  const auto ended = both[1].wait();
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "its server has gone"));
  BOOST_TEST(eventually(
      [&] { return sleepers[1].running() == 0 && !holds_a_lease(); }));
  BOOST_TEST(has(both[0].run(serve_client::attached(settings, "true")).err,
                 "nothing is listening there"));
}

BOOST_FIXTURE_TEST_CASE(
    a_peer_without_a_trusted_certificate_is_refused_and_disturbs_nobody,
    cli_fixture) {
  const auto settings = serve("run_on: local");
  const std::string address{trim(folder.read(".out"))};
  serve_client honest;
  honest.start(serve_client::attached(
      settings, "touch up; until [ -e go ]; do sleep 0.01; "
                "done; yes | head -c 2000000 | tr -d '\\n'"));
  serve_client other;
  other.output_of(
      serve_client::attached(settings, "until [ -e up ]; do sleep 0.01; done"));
  other.troupe({"certs", "foreign"});
  const auto is_refused = [&] {
    return has(other
                   .run(serve_client::attached(
                       "certificates: foreign, address: '" + address + "'",
                       "touch intruded"))
                   .err,
               "do not trust each other's certificates");
  };
  BOOST_TEST(is_refused());
  other.folder.write("foreign/ca.pem", folder.read("keys/ca.pem"));
  BOOST_TEST(is_refused());
  for (const std::string ending : {".pem", ".key"})
    other.folder.write("foreign/client" + ending,
                       folder.read("keys/server" + ending));
  BOOST_TEST(is_refused());
  other.start_program({"openssl", "s_client", "-quiet", "-connect", address});
  BOOST_TEST(has(other.wait().err, "certificate required"));
  BOOST_TEST(other.output_of(
                 serve_client::attached(settings, "ls; touch go")) == "up");
  const auto ended = honest.wait();
  BOOST_TEST(ended.out.size() == 1'000'001U, ended.err);
}

BOOST_FIXTURE_TEST_CASE(a_client_is_told_why_the_server_s_sandbox_failed,
                        cli_fixture) {
  const auto settings = serve("run_on: local\nsandbox: {setup: exit 7}");
  BOOST_TEST(
      has(serve_client{}.run(serve_client::attached(settings, "true")).err,
          "setup failed (exit 7)"));
  BOOST_TEST(wait().status == 1);
  BOOST_TEST(has(troupe({"resume", "last"}).err, "it only offered a sandbox"));
}

BOOST_FIXTURE_TEST_CASE(a_client_can_collect_but_cannot_seed_or_fork,
                        cli_fixture) {
  use("remote");
  output_of(flow("run: echo made > f", "collect: [f]"));
  BOOST_TEST(folder.read("artifacts/f") == "made\n");
  BOOST_TEST(has(run(flow("run: ls", "files: {a: b}")).err,
                 "remote cannot honour 'files'"));
  BOOST_TEST(has(run(flow("{workspace: private, parallel: [run: ls]}")).err,
                 "a server has only one"));
}

BOOST_FIXTURE_TEST_CASE(what_cannot_be_served_starts_nothing, cli_fixture) {
  cli_fixture busy;
  busy.serve("run_on: local");
  const auto keys = "--certificates=" + (busy.folder.root / "keys").string();
  const std::string any = "--listen=127.0.0.1:0";
  for (const auto& [options, why] : std::vector<std::pair<words, std::string>>{
           {{"serve", "--run-on=local", any}, "--certificates is required"},
           {{"serve", "--run-on=local", any, "--certificates=none"},
            "cannot use none/ca.pem"},
           {{"serve", keys, any}, "nothing says where tools run"},
           {{"serve", keys, any, "-C", "."}, "pass --yes"},
           {{"serve", "--run-on=local", keys, "--listen=7"}, "HOST:PORT"},
           {{"serve", "--run-on=local", keys, "--listen",
             std::string{trim(busy.folder.read(".out"))}},
            "the port is taken"},
           {{"certs", busy.folder.root / "keys"}, "is there already"}}) {
    const auto ended = troupe(options);
    BOOST_TEST(ended.status == 2);
    BOOST_TEST(has(ended.err, why));
  }
  BOOST_TEST((std::filesystem::status(busy.folder.root / "keys/client.key")
                  .permissions() == std::filesystem::perms{0600}));
}

BOOST_FIXTURE_TEST_CASE(it_listens_on_loopback_unless_told_otherwise,
                        cli_fixture, *needs_services()) {
  troupe({"certs", "keys"});
  start_program(
      {TROUPE_PROGRAM, "serve", "--run-on=local", "--certificates=keys"});
  BOOST_TEST(
      eventually([&] { return folder.read(".out") == "127.0.0.1:7878\n"; }));
  const auto at = [&](const std::string& host) {
    return serve_client{}
        .run(serve_client::attached(
            fmt::format("address: '{}:7878', certificates: {}/keys", host,
                        folder.root.string()),
            "true"))
        .status;
  };
  BOOST_TEST(at("127.0.0.1") == 0);
  BOOST_TEST(at("192.0.2.1") == 1);
}

BOOST_AUTO_TEST_SUITE_END()
