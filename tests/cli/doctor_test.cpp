#include <csignal>

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "messages/text/text.hpp"
#include "providers/state/leases.hpp"
#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// Holds a loopback port that refuses every connection.
struct refusing_port {
  refusing_port() {
    sockaddr_in address{.sin_family = AF_INET,
                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    BOOST_TEST_REQUIRE((::bind(held.get(), generic, size) == 0 &&
                        ::getsockname(held.get(), generic, &size) == 0));
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  }

  descriptor held{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::string url;
};

http_reply lists_models(const words& names) {
  auto data = value::array();
  for (const auto& name : names)
    data.push_back({{"id", name}});
  return {.body = to_json({{"object", "list"}, {"data", data}})};
}

http_reply error_reply(int status, const std::string& message) {
  return {status, to_json({{"error", {{"message", message}}}})};
}

/// troupe has no program on its PATH until the case installs one, and every
/// address that the doctor could dial is the test's own.
struct doctor_fixture : cli_fixture {
  doctor_fixture() {
    for (const auto* name : {"bin", "tmp"})
      create_directory(folder.root / name);
    variables["PATH"] = folder.root / "bin";
    variables["TMPDIR"] = folder.root / "tmp";
    variables["OLLAMA_HOST"] = closed_port.url;
    variables["KUBECONFIG"] = folder.root / "kubeconfig";
    variables["CONTAINER_HOST"] = variables["DOCKER_HOST"];
    model.answer_in_order({lists_models({"gpt-6-luna", "other"})});
  }

  /// Puts one of this machine's programs on troupe's PATH.
  void install(const std::string& program) {
    const auto file = find_program(program);
    BOOST_TEST_REQUIRE(!file.empty(), program << " is not installed");
    create_symlink(file, folder.root / "bin" / program);
  }

  void install_a_docker_that_hangs() {
    permissions(folder.write("bin/docker", "#!/bin/sh\n" + sleeper.command()),
                std::filesystem::perms::owner_all);
    install("sleep");
  }

  void configure(const std::string& yaml) {
    folder.write(".config/troupe/config.yaml", yaml);
  }

  int run_doctor() {
    const auto ended = troupe({"doctor"});
    BOOST_TEST(ended.err == "");
    BOOST_TEST(left_nothing());
    report = ended.out;
    return ended.status;
  }

  bool left_nothing() const { return is_empty(folder.root / "tmp"); }

  /// Checks that the report's first line for `name` has the state `word`, and
  /// gives the rest of that line.
  std::string line(const std::string& name, const std::string& word) const {
    for (auto each : nonblank_lines(report))
      if (each.starts_with(name + " ")) {
        each = trim(each.substr(name.size()));
        BOOST_TEST(each.starts_with(word + " "), name << ": " << each);
        return std::string{trim(each.substr(word.size()))};
      }
    BOOST_ERROR("there is no line for " << name << " in: " << report);
    return {};
  }

  refusing_port closed_port;
  endless_sleep sleeper;
  std::string report;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(doctor, doctor_fixture)

BOOST_AUTO_TEST_CASE(a_bare_machine_is_told_what_works_and_is_left_as_it_was) {
  BOOST_TEST(run_doctor() == 0);
  for (const auto* name : {"local", "subprocess", "inplace", "sandlock"})
    BOOST_TEST(has(line(name, "ok"), "ran a command"));
  for (const auto* name :
       {"docker", "podman", "container", "ssh", "kubernetes"})
    BOOST_TEST(has(line(name, "no"), "is not on PATH: install"));
  for (const auto& name : hosted_providers)
    BOOST_TEST(line(name, "unset").starts_with("set "));
  BOOST_TEST(line("modal", "unset") ==
             "set MODAL_TOKEN_ID and MODAL_TOKEN_SECRET");
  BOOST_TEST(has(line("others", "unset"), "ANTHROPIC_API_KEY, GEMINI_API_KEY"));
  BOOST_TEST(has(line("ollama/", "no"), "ollama serve"));
  BOOST_TEST(has(line("script:", "ok"), "no key"));
  BOOST_TEST(has(line("state", "ok"), "can be made"));
  BOOST_TEST(!exists(state()));
}

BOOST_AUTO_TEST_CASE(it_says_when_the_workspace_is_only_mapped,
                     *needs_services()) {
  run_doctor();
  BOOST_TEST(line("local", "ok") == "ran a command; forks by overlay");
  variables["TROUPE_NAMESPACES"] = "off";
  run_doctor();
  BOOST_TEST(has(line("local", "ok"), "mapped, not mounted"));
  BOOST_TEST(has(line("local", "ok"), "unset TROUPE_NAMESPACES"));
  BOOST_TEST(line("inplace", "ok") == "ran a command");
}

BOOST_AUTO_TEST_CASE(a_broken_provider_fails_it_only_as_the_default) {
  variables["TROUPE_LANDLOCK_ABI"] = "1";
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line("sandlock", "no"), "needs Landlock ABI 2"));
  for (const auto& [yaml, word, why] :
       {std::tuple{"run_on: native", "no", "needs Landlock ABI 2"},
        {"run_on: e2b", "no", "set E2B_API_KEY"},
        {"run_on: anthropic", "no", "set ANTHROPIC_API_KEY"},
        {"run_on: dokcer", "no", "'docker'"},
        {"{run_on: local, sandbox: {network: false}}", "no", "cannot honour"},
        {"run_on: local", "ok", "ran a command"}}) {
    configure(yaml);
    BOOST_TEST(run_doctor() == (word == std::string{"no"} ? 1 : 0), yaml);
    BOOST_TEST(has(line("run_on", word), why));
  }
}

BOOST_AUTO_TEST_CASE(ssh_is_not_dialled_and_says_what_a_workflow_must_give,
                     *needs_program("ssh")) {
  install("ssh");
  configure("run_on: ssh");
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line("ssh", "untried"), "{host: NAME}"));
}

BOOST_AUTO_TEST_CASE(a_bad_config_is_placed_and_the_rest_is_still_tried) {
  configure("llm: {api_key: canary-3, temperature: hot}");
  BOOST_TEST(run_doctor() == 1);
  BOOST_TEST(has(line("config.yaml", "no"), "config.yaml:1:"));
  BOOST_TEST(has(line("local", "ok"), "ran a command"));
  BOOST_TEST(!has(report, "canary"));
}

BOOST_AUTO_TEST_CASE(a_state_folder_that_cannot_be_made_fails_it) {
  variables["TROUPE_HOME"] = folder.write("file", "") / "state";
  BOOST_TEST(run_doctor() == 1);
  BOOST_TEST(has(line("state", "no"), "set TROUPE_HOME"));
}

BOOST_AUTO_TEST_CASE(a_stray_is_counted_and_left_for_gc) {
  folder.write(state() / "leases/troupe-lost.json",
               to_json({{"format", "troupe-lease"},
                        {"v", 1},
                        {"sandbox", "troupe-lost"},
                        {"machine", lease::name_of_this_machine()}}));
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line("strays", "no"), "1 sandbox was left behind"));
  BOOST_TEST(holds_a_lease());
  BOOST_TEST(troupe({"gc"}).status == 0);
  run_doctor();
  BOOST_TEST(line("strays", "ok") == "no sandbox was left behind");
}

PROVIDER_TEST_CASE(a_real_engine_is_asked_for_the_image_alone, doctor_fixture,
                   container_engines) {
  const auto name = provider.substr(0, provider.find('-'));
  install(name);
  if (name == "podman") {
    variables.erase("CONTAINER_HOST");
    install("runc");
  }
  configure(fmt::format("{{run_on: {}, sandbox: {{image: '{}'}}}}", name,
                        test_image));
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line(name, "ok"), "has the image troupe-test:1"));
  BOOST_TEST(has(line("container", "ok"), "as " + name));

  const auto images = engine({"images", "-q"}).size();
  configure("sandbox: {image: 'troupe-test:absent', pull: false}");
  run_doctor();
  BOOST_TEST(has(line(name, "no"), name + " pull troupe-test:absent"));
  configure("");
  run_doctor();
  BOOST_TEST(has(line(name, "ok"), "lacks the image python"));
  BOOST_TEST(engine({"images", "-q"}).size() == images);
  BOOST_TEST(sandboxes_left() == "");
}

BOOST_AUTO_TEST_CASE(a_stopped_engine_is_to_be_started,
                     *needs_program("docker") * needs_program("podman")) {
  install("docker");
  install("podman");
  configure("run_on: docker");
  BOOST_TEST(run_doctor() == 1);
  BOOST_TEST(has(line("docker", "no"), "Docker is not running: start it"));
  BOOST_TEST(has(line("podman", "no"), "Podman is not running: start it"));
}

PROVIDER_TEST_CASE(a_forbidden_engine_has_another_remedy, doctor_fixture,
                   only("docker-user")) {
  install("docker");
  install("setpriv");
  BOOST_TEST(::chown((folder.root / "tmp").c_str(), 4242, 4242) == 0);
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line("docker", "no"), "join the 'docker' group"));
}

BOOST_AUTO_TEST_CASE(a_cluster_that_is_down_is_told_from_none_at_all,
                     *needs_program("kubectl")) {
  install("kubectl");
  variables["KUBERNETES_MASTER"] = closed_port.url;
  run_doctor();
  BOOST_TEST(has(line("kubernetes", "unset"), "no current context"));
  folder.write("kubeconfig", "current-context: c\n"
                             "contexts: [{name: c, context: {cluster: c}}]\n"
                             "clusters: [{name: c, cluster: {server: '" +
                                 closed_port.url + "'}}]");
  run_doctor();
  BOOST_TEST(has(line("kubernetes", "no"), "cannot ask the cluster"));
}

BOOST_AUTO_TEST_CASE(whatever_hangs_is_given_up_on_and_ended) {
  install_a_docker_that_hangs();
  model.answer_in_order({{.body = " ", .next = http_reply::then::repeats}});
  variables["E2B_API_KEY"] = "canary-3";
  variables["E2B_API_URL"] = model.url();
  // This link makes the search for strays ask the service too.
  create_directories(state() / "services");
  std::filesystem::create_symlink("0", state() / "services/e2b");
  BOOST_TEST(run_doctor() == 0);
  for (const auto* name : {"docker", "e2b", "openai/"})
    BOOST_TEST(has(line(name, "no"), "did not answer"));
  BOOST_TEST(has(line("strays", "untried"), "gave no list"));
  BOOST_TEST(has(line("local", "ok"), "ran a command"));
  BOOST_TEST(eventually([&] { return sleeper.running() == 0; }));
}

BOOST_AUTO_TEST_CASE(an_interruption_leaves_no_process_and_no_file) {
  install_a_docker_that_hangs();
  start_program({TROUPE_PROGRAM, "doctor"});
  BOOST_TEST_REQUIRE(eventually([&] { return sleeper.running() > 0; }));
  ::killpg(process, SIGINT);
  const auto ended = wait();
  BOOST_TEST(ended.status == 130);
  BOOST_TEST(ended.out == "");
  BOOST_TEST(left_nothing());
  BOOST_TEST(eventually([&] { return sleeper.running() == 0; }));
}

PROVIDER_TEST_CASE(a_hosted_key_is_tried_and_nothing_is_made, doctor_fixture,
                   hosted_providers, not_live()) {
  configure(std::string{"run_on: "} + provider);
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line(provider, "ok"), "accepts the credentials"));
  for (const auto& name : service->secrets)
    variables[name] += "00";
  BOOST_TEST(run_doctor() == 1);
  BOOST_TEST(has(line(provider, "no"), "the credentials were refused"));
  BOOST_TEST(!has(report, service->variables[service->secrets.back()]));
  BOOST_TEST(service->calls_of("create").empty());
  BOOST_TEST(service->get("/sandboxes?all").empty());
  BOOST_TEST(!exists(state()));
}

BOOST_AUTO_TEST_CASE(the_hosted_loop_is_only_asked_for_a_list,
                     *needs_services()) {
  const fake_service host{"anthropic"};
  variables.insert(host.variables.begin(), host.variables.end());
  configure("run_on: anthropic");
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line("anthropic", "ok"), "accepts the credentials"));
  BOOST_TEST(has(report, "anthropic/claude-"));
  variables["ANTHROPIC_API_KEY"] += "00";
  BOOST_TEST(run_doctor() == 1);
  for (const auto& each : host.get("/requests?brief"))
    BOOST_TEST(text_field(each, "method") == "GET");
}

BOOST_AUTO_TEST_CASE(models_are_listed_with_their_own_key_and_never_asked) {
  const model_server other;
  variables["GEMINI_API_BASE"] = other.url();
  variables["GOOGLE_API_KEY"] = "canary-3";
  run_doctor();
  BOOST_TEST(line("openai/", "ok") == model.url() + " lists 2 models");
  BOOST_TEST(line("llm", "ok") == "gpt-6-luna: " + model.url() + " lists it");
  for (const auto& [server, key] :
       {std::pair{&std::as_const(model), "canary-1"}, {&other, "canary-3"}}) {
    BOOST_TEST(!server->requests().empty());
    for (const auto& each : server->requests()) {
      BOOST_TEST(each.head.starts_with("GET /v1/models "), each.head);
      BOOST_TEST(has(each.head, std::string{"Bearer "} + key));
    }
  }
}

BOOST_AUTO_TEST_CASE(each_way_for_a_model_s_server_to_fail_is_told_apart) {
  for (const auto& [reply, word, why] :
       {std::tuple{error_reply(401, "who?"), "no", "key: set OPENAI_API_KEY"},
        {error_reply(400, "API key not valid"), "no", "refused the key"},
        {error_reply(404, "what?"), "untried", "has no list of models"},
        {{.body = "<html>"}, "untried", "has no list of models"},
        {error_reply(429, "slowly"), "untried", "try again later"},
        {error_reply(503, "resting"), "no", "HTTP 503: resting"}}) {
    model.answer_in_order({reply});
    BOOST_TEST(run_doctor() == 0);
    BOOST_TEST(has(line("openai/", word), why));
    BOOST_TEST(has(line("llm", word), why));
  }
  variables["OPENAI_BASE_URL"] = closed_port.url;
  run_doctor();
  BOOST_TEST(has(line("openai/", "no"), "cannot reach " + closed_port.url));
}

BOOST_AUTO_TEST_CASE(an_address_without_v1_is_completed_as_in_a_run) {
  variables["MODEL_NAME"] = "script:turns.yaml";
  variables["OPENAI_BASE_URL"].resize(model.url().size() - 3);
  model.answer_in_order({error_reply(404, "no"), lists_models({"one"})});
  run_doctor();
  BOOST_TEST(has(line("openai/", "ok"), "lists 1 model"));
  BOOST_TEST(model.requests().back().head.starts_with("GET /v1/models "));
  BOOST_TEST(line("llm", "ok") == "script:turns.yaml: it is scripted");
}

BOOST_AUTO_TEST_CASE(the_default_model_is_the_one_that_a_run_would_get) {
  variables.erase("OPENAI_API_KEY");
  variables.erase("OPENAI_BASE_URL");
  variables["OLLAMA_HOST"] = model.url();
  run_doctor();
  BOOST_TEST(has(line("llm", "no"), "ollama pull llama3.2"));
  model.answer_in_order({lists_models({"llama3.2:latest"})});
  run_doctor();
  BOOST_TEST(line("llm", "ok").starts_with("ollama/llama3.2: "));

  configure("llm: {model: mine, api_key: '${MINE}', base_url: '" + model.url() +
            "'}");
  run_doctor();
  BOOST_TEST(has(line("llm", "no"), "MINE, which is not set"));
  variables["MINE"] = "canary-3";
  run_doctor();
  BOOST_TEST(has(line("llm", "untried"), "does not list it"));
  configure("llm: groq/any");
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line("llm", "no"), "set GROQ_API_KEY"));
}

BOOST_AUTO_TEST_CASE(a_small_context_in_ollama_is_named_with_its_remedy) {
  variables.erase("OPENAI_API_KEY");
  variables.erase("OPENAI_BASE_URL");
  variables["OLLAMA_HOST"] = model.url();
  const auto with = [this](const std::string& more) {
    model.answer_in_order(
        {{.body = R"({"data":[{"id":"llama3.2:latest"}],)" + more + "}"}});
    run_doctor();
  };
  with(R"("models":[{"name":"llama3.2:latest","context_length":4096}])");
  BOOST_TEST(has(line("llm", "untried"), "context is only 4096 tokens"));
  BOOST_TEST(has(report, "OLLAMA_CONTEXT_LENGTH"));
  with(R"("parameters":"top_k 1\nnum_ctx    65536")");
  BOOST_TEST(has(line("llm", "ok"), "a context of 65536 tokens"));
}

BOOST_AUTO_TEST_CASE(a_server_s_words_hold_no_key_and_stay_short_text) {
  variables["E2B_API_KEY"] = "canary-3-of-some-length";
  variables["E2B_API_URL"] = model.url();
  model.answer_in_order({error_reply(
      500, "canary-1 \x1b[2J\ncanary-3-of-some-length" + times(900, "x"))});
  run_doctor();
  BOOST_TEST(has(line("openai/", "no"), "HTTP 500: [key] \\x1b[2J "));
  BOOST_TEST(line("openai/", "no").size() < 400U);
  BOOST_TEST(!has(report, "canary"), report);
  BOOST_TEST(!has(report, "\x1b"));

  // A service's words are clipped at 400 bytes, here in the middle of its key.
  const auto long_key = "canary-4" + times(500, "k");
  variables["E2B_API_KEY"] = long_key;
  model.answer_in_order({error_reply(500, "not " + long_key)});
  run_doctor();
  BOOST_TEST(has(line("e2b", "no"), "HTTP 500: not ..."));
  BOOST_TEST(!has(report, "canary"), report);
}

BOOST_AUTO_TEST_CASE(a_password_in_an_address_is_never_shown) {
  variables.erase("OPENAI_API_KEY");
  variables["OPENAI_BASE_URL"].insert(7, "me:pw9@");
  // The reply holds the password twice: "bWU6cHc5" is "me:pw9" in Base64.
  model.answer_in_order({error_reply(403, "not pw9, nor bWU6cHc5")});
  run_doctor();
  BOOST_TEST(has(line("openai/", "no"), "HTTP 403"));
  BOOST_TEST(!has(report, "pw9"));
  BOOST_TEST(!has(report, "bWU6cHc5"));
}

PROVIDER_TEST_CASE(it_says_whether_a_context_may_create_pods, doctor_fixture,
                   only("kubernetes")) {
  install("kubectl");
  configure("run_on: kubernetes");
  BOOST_TEST(run_doctor() == 0);
  BOOST_TEST(has(line("kubernetes", "ok"), "--context=admin"));
  configure("{run_on: kubernetes, sandbox: {context: limited}}");
  BOOST_TEST(run_doctor() == 1);
  BOOST_TEST(has(line("kubernetes", "no"), "may not create pods"));
  BOOST_TEST(!folder.holds(".kube"));
  BOOST_TEST(sandboxes_left() == "");
}

BOOST_AUTO_TEST_SUITE_END()
