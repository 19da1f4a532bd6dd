#include "tests/cli/cli_fixture.hpp"

#include <csignal>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core::test {

cli_fixture::cli_fixture() {
  variables.insert(
      {// The state folder has as awkward a name as a user might give it.
       {"TROUPE_HOME", folder.root / "st,a\"te it's"},
       {"DOCKER_HOST", "unix://" + (folder.root / "no-engine").string()},
       {"OPENAI_BASE_URL", model.url()},
       {"OPENAI_API_KEY", "canary-1"},
       {"DEPLOY_TOKEN", "canary-2"}});
}

cli_fixture::~cli_fixture() {
  if (server && server->process > 0)
    stop_server();
  // troupe must end before the model server and the fake that it talks to.
  if (process > 0) {
    ::kill(process, SIGKILL);
    wait();
  }
}

void cli_fixture::use(const std::string& provider) {
  if (const auto missing = needs_provider(provider).missing(); !missing.empty())
    BOOST_FAIL("the case does not declare that it needs " << provider << ": "
                                                          << missing);
  setup_ = set_up_provider(provider, folder.root);
  if (setup_.name == "remote") {
    server = std::make_shared<cli_fixture>();
    setup_.settings = server->serve("run_on: local");
  }
  if (is_hosted(provider) && !suite_is_live()) {
    if (!service)
      service = std::make_shared<fake_service>(provider);
    setup_.variables = service->variables;
  }
  for (const auto& [name, text] : setup_.variables)
    variables[name] = text;
  wrapper = setup_.wrapper;
}

std::string cli_fixture::flow(const std::string& steps,
                              const std::string& settings) const {
  return fmt::format("run_on: {}\nsandbox: {{{}{}}}\nsteps: [{}]\n",
                     setup_.name, setup_.settings, settings, steps);
}

void cli_fixture::start_troupe(words arguments) {
  words command{setup_.program};
  if (!wrapper.empty()) {
    // A wrapper may give up the right to enter the folders that hold the build,
    // such as a private home folder. So the program is opened first, and is
    // run from its descriptor.
    command = {"sh", "-c", R"(exec "$@" 9<"$0")", setup_.program};
    command.insert(command.end(), wrapper.begin(), wrapper.end());
    command.emplace_back("/proc/self/fd/9");
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  start_program(std::move(command));
}

process_result cli_fixture::troupe(words arguments) {
  start_troupe(std::move(arguments));
  return wait();
}

process_result cli_fixture::troupe_meanwhile(words arguments) {
  cli_fixture other;
  other.variables = variables;
  other.setup_.program = setup_.program;
  return other.troupe(std::move(arguments));
}

void cli_fixture::start(const std::string& yaml, const words& options) {
  folder.write("flow.yaml", yaml);
  words arguments{"run", "flow.yaml"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  start_troupe(std::move(arguments));
}

process_result cli_fixture::run(const std::string& yaml, const words& options) {
  start(yaml, options);
  return wait();
}

std::string cli_fixture::output_of(const std::string& yaml,
                                   const words& options) {
  const auto ended = run(yaml, options);
  BOOST_TEST_REQUIRE(ended.status == 0, ended.err);
  return ended.out.substr(0, ended.out.size() - 1);
}

words cli_fixture::results_of(
    const std::vector<std::pair<std::string, value>>& wanted,
    const std::string& settings) {
  std::vector<http_reply> replies(wanted.size() + 1, says("done"));
  for (std::size_t turn = 0; turn < wanted.size(); ++turn)
    replies[turn] = calls(wanted[turn].first, wanted[turn].second);
  model.answer_in_order(replies);
  output_of(flow("action: go", settings));
  words shown;
  const auto last = model.requests().back().body;
  for (const auto& message : field(last, "messages"))
    if (text_field(message, "role") == "tool")
      shown.emplace_back(text_field(message, "content"));
  BOOST_TEST_REQUIRE(shown.size() == wanted.size());
  return shown;
}

std::string cli_fixture::serve(const std::string& yaml,
                               const std::string& host) {
  if (!folder.holds("keys"))
    BOOST_TEST_REQUIRE(troupe({"certs", "keys"}).status == 0);
  folder.write("served.yaml", yaml);
  start_program({setup_.program, "serve", "served.yaml", "--certificates=keys",
                 "--listen=" + host + ":0"});
  BOOST_TEST_REQUIRE(
      eventually([&] { return folder.read(".out").ends_with('\n'); }),
      folder.read(".err"));
  return fmt::format("address: '{}', certificates: {}, ",
                     trim(folder.read(".out")),
                     (folder.root / "keys").string());
}

void cli_fixture::stop_server() {
  if (!server)
    return;
  ::kill(server->process, SIGTERM);
  BOOST_TEST(server->wait().status == 143);
}

std::filesystem::path cli_fixture::state() {
  return variables["TROUPE_HOME"];
}

std::filesystem::path cli_fixture::last_run() {
  return state() / "runs" / trim(folder.read(state() / "last"));
}

bool cli_fixture::holds_a_lease() {
  return exists(state() / "leases") && !is_empty(state() / "leases");
}

bool cli_fixture::kept_nothing() {
  std::error_code ignored;
  for (std::filesystem::recursive_directory_iterator each{state() / "runs",
                                                          ignored};
       each != end(each); each.increment(ignored))
    if (const auto name = each->path().filename();
        each.depth() > 0 && name != "journal.jsonl" && name != "workspace" &&
        name != "saved")
      return false;
  return !holds_a_lease();
}

bool cli_fixture::state_holds(std::string_view text) {
  for (const auto& each :
       std::filesystem::recursive_directory_iterator{state()})
    if (each.is_regular_file() && has(folder.read(each.path()), text))
      return true;
  return false;
}

std::string cli_fixture::engine(words arguments) {
  if (setup_.engine.empty())
    return {};
  process_runner client;
  client.variables = variables;
  arguments.insert(arguments.begin(), setup_.engine);
  client.start_program(arguments);
  const auto ended = client.wait();
  BOOST_TEST(ended.status == 0, ended.err);
  return ended.out;
}

std::string cli_fixture::running_container() {
  std::string id;
  BOOST_TEST(eventually([&] { return !(id = engine({"ps", "-q"})).empty(); }));
  return id.substr(0, 12);
}

std::string cli_fixture::sandboxes_left() {
  if (setup_.engine == "kubectl")
    return engine({"get", "pods", "--all-namespaces", "--output=name"});
  if (!service)
    return engine({"ps", "-aq"});
  std::string ids;
  for (const auto& each : service->sandboxes())
    ids += fmt::format("{}\n", text_field(each, "id"));
  return ids;
}

} // namespace troupe::core::test
