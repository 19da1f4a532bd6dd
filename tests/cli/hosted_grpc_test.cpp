// These cases check the traps that only Modal and Tenki have.

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

const provider_list grpc_providers{"modal", "tenki"};

struct grpc_fixture : cli_fixture {
  /// Runs `before`, lets `meanwhile` act on the service, and runs `after`.
  std::string output_around(const std::string& before,
                            const std::function<void()>& meanwhile,
                            const std::string& after,
                            const std::string& settings = "") {
    model.answer_with([&](const value&) {
      meanwhile();
      return says("done");
    });
    return output_of(
        flow("run: " + before + ", action: go, run: " + after, settings));
  }

  /// Gives the body of the first request whose path ends in `method`.
  value sent_to(std::string_view method) const {
    for (const auto& call : service->get("/requests"))
      if (text_field(call, "path").ends_with(method))
        return parse_json(text_field(call, "body")).value();
    return {};
  }

  double seconds_left() const {
    const auto all = service->sandboxes();
    return all.empty() ? 0 : all.front().at("expires_in").get<double>();
  }

  void expect_load_error(const std::string& key, const std::string& given) {
    folder.write("flow.yaml", flow("run: x=1", key + ": " + given));
    const auto ended = troupe({"validate", "flow.yaml"});
    BOOST_TEST(ended.status == 2, key << ": " << given);
    BOOST_TEST(has(ended.err, "'" + key + "'"));
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(sandboxes_over_grpc, grpc_fixture)

PROVIDER_TEST_CASE(a_token_that_has_expired_is_replaced, grpc_fixture,
                   grpc_providers, not_live()) {
  BOOST_TEST(output_around(
                 "echo 1 > log",
                 [&] {
                   service->post("/advance", {{"seconds", 700}});
                 },
                 "echo 2 >> log; cat log") == "1\n2");
  BOOST_TEST(service->calls_of("credential").back().at("status") == 200);
  BOOST_TEST(service->calls_of("credential").size() > 1U);
  BOOST_TEST(sandboxes_left() == "");
}

PROVIDER_TEST_CASE(an_upload_whose_reply_is_lost_is_repeated, grpc_fixture,
                   grpc_providers, not_live()) {
  folder.write("repo/in", times(500'000, "abc\n"));
  service->inject("upload", "lose_reply", 2);
  BOOST_TEST(output_of(flow("run: grep -c abc in; wc -c < in",
                            "seed_from: repo")) == "500000\n2000000");
  BOOST_TEST(service->calls_of("upload").at(1).at("fault") == "lose_reply");
}

PROVIDER_TEST_CASE(modal_s_output_is_resumed_where_it_was_cut, grpc_fixture,
                   only("modal"), not_live()) {
  BOOST_TEST(output_around(
                 "x=1", [&] { service->inject("output", "cut_stream", 2); },
                 "echo whole") == "whole");
  const auto reads = service->calls_of("output").size();
  BOOST_TEST(reads == service->calls_of("exec").size() + 2);
}

PROVIDER_TEST_CASE(modal_is_told_the_image_and_the_sizes, grpc_fixture,
                   only("modal"), not_live()) {
  output_of(flow("run: x=1", "image: 'alpine:3', cpu: 0.5, memory_mb: 256, "
                             "pull: true, ttl: 300"));
  const auto image = sent_to("ImageGetOrCreate");
  BOOST_TEST(to_json(image.at("image").at("dockerfile_commands")) ==
             R"(["FROM alpine:3","ENTRYPOINT []"])");
  BOOST_TEST(image.at("force_build").get<bool>());
  const auto sandbox = sent_to("SandboxCreateV2").at("definition");
  BOOST_TEST(sandbox.at("idle_timeout_secs").get<int>() == 300);
  BOOST_TEST(
      to_json(sandbox.at("resources")) ==
      R"({"memory_mb":256,"milli_cpu":500,"memory_mb_max":256,"milli_cpu_max":500})");
}

PROVIDER_TEST_CASE(an_image_that_modal_cannot_build_says_why, grpc_fixture,
                   only("modal"), not_live()) {
  const auto ended = run(flow("run: x=1", "image: missing.invalid/image"));
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "could not be built: manifest unknown"));
  BOOST_TEST(service->calls_of("create").empty());
  BOOST_TEST(!holds_a_lease());
}

PROVIDER_TEST_CASE(a_waiting_run_keeps_its_modal_sandbox_from_being_idle,
                   grpc_fixture, only("modal"), not_live()) {
  std::atomic<int> renewals = 0;
  const auto pass_two_minutes = [&] {
    for (int round = 0; round < 4; ++round) {
      service->post("/advance", {{"seconds", 30}});
      renewals += eventually([&] { return seconds_left() > 30; }) ? 1 : 0;
    }
  };
  BOOST_TEST(output_around("touch f", pass_two_minutes, "ls", "ttl: 1") == "f");
  BOOST_TEST(renewals == 4);
}

PROVIDER_TEST_CASE(a_tenki_session_is_not_extended_twice_for_a_lost_reply,
                   grpc_fixture, only("tenki"), not_live()) {
  service->inject("renew", "lose_reply");
  double left = 0;
  bool looked_again = false;
  const auto await_renewal = [&] {
    service->post("/advance", {{"seconds", 20}});
    eventually([&] { return !service->calls_of("renew").empty(); });
    const auto looks = service->calls_of("get").size();
    looked_again =
        eventually([&] { return service->calls_of("get").size() > looks; });
    left = seconds_left();
  };
  BOOST_TEST(output_around("touch f", await_renewal, "ls", "ttl: 50") == "f");
  BOOST_TEST(service->calls_of("renew").at(0).at("fault") == "lose_reply");
  BOOST_TEST(looked_again);
  BOOST_TEST(left <= 51);
}

PROVIDER_TEST_CASE(tenki_is_told_the_image_and_the_sizes, grpc_fixture,
                   only("tenki"), not_live()) {
  output_of(flow("run: x=1", "image: team/tools, cpu: 2, memory_mb: 512"));
  const auto session = sent_to("CreateSession");
  BOOST_TEST(text_field(session, "registry_ref") == "team/tools");
  BOOST_TEST(session.at("cpu_cores").get<int>() == 2);
  BOOST_TEST(session.at("memory_mb").get<int>() == 512);
  BOOST_TEST(text_field(session, "max_duration") == "3600s");
  BOOST_TEST(!session.at("allow_inbound").get<bool>());
}

PROVIDER_TEST_CASE(what_modal_cannot_give_is_a_load_error, grpc_fixture,
                   only("modal"), not_live()) {
  expect_load_error("image", R"("alpine AS base")");
  expect_load_error("cpu", "0.1");
  expect_load_error("memory_mb", "100");
}

PROVIDER_TEST_CASE(what_tenki_cannot_give_is_a_load_error, grpc_fixture,
                   only("tenki"), not_live()) {
  expect_load_error("cpu", "1.5");
  expect_load_error("cpu", "129");
  expect_load_error("memory_mb", "513");
  expect_load_error("pull", "true");
}

BOOST_AUTO_TEST_SUITE_END()
