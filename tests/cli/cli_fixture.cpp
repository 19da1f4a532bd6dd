#include "tests/cli/user.hpp"

#include <csignal>
#include <sstream>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include "messages/text/text.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core::test {

namespace {

std::string suite_setting(const char* name) {
  return environment::of_this_process().first_of({name});
}

std::string service_file(const std::string& name) {
  return suite_setting("TROUPE_TEST_SERVICES") + "/" + name;
}

bool suite_is_live() {
  return !suite_setting("TROUPE_TEST_LIVE").empty();
}

} // namespace

bool has_services(const std::string& file) {
  return (service_file("") != "/" &&
          std::filesystem::exists(service_file(file))) ||
         skip("with-services has not provided " +
              (file.empty() ? "anything" : file));
}

user::user()
    : variables{
          {"PATH", environment::of_this_process().first_of({"PATH"})},
          {"HOME", folder.root},
          // As awkward a name as a user might have.
          {"TROUPE_HOME", folder.root / "st,a\"te it's"},
          {"DOCKER_HOST", "unix://" + (folder.root / "no-engine").string()},
          {"OPENAI_BASE_URL", model.url()},
          {"OPENAI_API_KEY", "canary-1"},
          {"DEPLOY_TOKEN", "canary-2"}} {}

user::~user() {
  if (server && server->process > 0)
    stop_its_server();
  if (process > 0) {
    ::kill(process, SIGKILL);
    wait();
  }
}

bool user::use(const std::string& place) {
  if (const auto only = suite_setting("TROUPE_TEST_ONLY");
      only != place && (!only.empty() || place == "kubernetes")) {
    BOOST_TEST(true); // Or the case is reported for checking nothing.
    return false;
  }
  provider_ = place.substr(0, place.find('-'));
  if (is_hosted(place))
    return use_service();
  if (place.ends_with("-bare"))
    variables["TROUPE_NAMESPACES"] = "off";
  if (place.find("-abi") != std::string::npos)
    variables["TROUPE_LANDLOCK_ABI"] = place.back();
  if (place.ends_with("-user") && ::geteuid() == 0) {
    BOOST_TEST(::chown(folder.root.c_str(), 4242, 4242) == 0);
    // From a descriptor, since that user may not be able to reach the build.
    wrapper = {"sh", "-c",
               "exec 9<\"$0\"; exec setpriv --reuid=4242 --regid=4242 "
               "--clear-groups /proc/self/fd/9 \"$@\""};
  }
  if (provider_ == "subprocess")
    settings_ = "command_policy: open, ";
  if (provider_ == "inplace")
    settings_ =
        fmt::format("approval: auto, project: {}, ",
                    folder.write("place/.keep", "").parent_path().string());
  std::filesystem::remove(folder.root / "place/.keep");
  if (provider_ == "ssh") {
    settings_ = "host: box, ssh_config: " + service_file("ssh_config") + ", ";
    return has_services("ssh_config");
  }
  if (provider_ == "remote") {
    server = std::make_shared<user>();
    settings_ = server->serve("run_on: local");
    return true;
  }
  if (provider_ == "kubernetes") {
    settings_ = fmt::format("image: '{}', ", test_image);
    engine_ = "kubectl";
    variables["KUBECONFIG"] = suite_setting("TROUPE_TEST_CLUSTER");
    return !variables["KUBECONFIG"].empty() ||
           skip("with-cluster has not provided a cluster");
  }
  if (provider_ == "adapter")
    program_ = TROUPE_ADAPTED;
  else if (provider_ == "docker" || provider_ == "podman" ||
           provider_ == "container")
    settings_ = fmt::format("image: '{}', ", test_image);
  else
    return true;
  engine_ = provider_ == "podman" ? "podman" : "docker";
  variables["DOCKER_HOST"] = place.ends_with("-remote")
                                 ? "tcp://127.0.0.1:2375"
                                 : "unix://" + service_file("docker.sock");
  variables["CONTAINERS_CONF"] = service_file("containers.conf");
  variables["CONTAINERS_STORAGE_CONF"] = service_file("storage.conf");
  return has_services(engine_ == "docker" ? "docker.sock" : "containers.conf");
}

std::string user::serve(const std::string& yaml, const std::string& host) {
  if (!folder.holds("keys"))
    BOOST_TEST_REQUIRE(troupe({"certs", "keys"}).status == 0);
  folder.write("served.yaml", yaml);
  start_program({program_, "serve", "served.yaml", "--certificates=keys",
                 "--listen=" + host + ":0"});
  BOOST_TEST_REQUIRE(
      eventually([&] { return folder.read(".out").ends_with('\n'); }),
      folder.read(".err"));
  return fmt::format("address: '{}', certificates: {}, ",
                     trim(folder.read(".out")),
                     (folder.root / "keys").string());
}

void user::stop_its_server() {
  if (!server)
    return;
  ::kill(server->process, SIGTERM);
  BOOST_TEST(server->wait().status == 143);
}

bool user::use_in_sight(const std::string& place) {
  return use(place) &&
         (!suite_is_live() || skip("it cannot see into a live service"));
}

bool user::use_service() {
  if (suite_is_live()) {
    std::istringstream names{suite_setting("TROUPE_TEST_LIVE")};
    for (std::string name; names >> name;)
      variables[name] = suite_setting(name.c_str());
    return true;
  }
  if (!has_services())
    return false;
  if (!service)
    service = std::make_shared<fake_service>(provider_);
  variables.insert(service->variables.begin(), service->variables.end());
  return true;
}

std::string user::flow(const std::string& steps,
                       const std::string& settings) const {
  return fmt::format("run_on: {}\nsandbox: {{{}{}}}\nsteps: [{}]\n", provider_,
                     settings_, settings, steps);
}

std::filesystem::path user::state() {
  return variables["TROUPE_HOME"];
}

std::filesystem::path user::last_run() {
  return state() / "runs" / trim(folder.read(state() / "last"));
}

bool user::holds_a_lease() {
  return exists(state() / "leases") && !is_empty(state() / "leases");
}

bool user::kept_nothing() {
  std::error_code ignored;
  for (std::filesystem::recursive_directory_iterator each{state() / "runs",
                                                          ignored};
       each != end(each); each.increment(ignored))
    if (const auto name = each->path().filename();
        each.depth() > 0 && name != "journal.jsonl" && name != "workspace")
      return false;
  return !holds_a_lease();
}

bool user::state_holds(std::string_view text) {
  for (const auto& each :
       std::filesystem::recursive_directory_iterator{state()})
    if (each.is_regular_file() && has(folder.read(each.path()), text))
      return true;
  return false;
}

void user::start_program(words command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.root.c_str());
  posix_spawn_file_actions_addopen(&actions, 0,
                                   terminal.empty() ? ".in" : terminal.c_str(),
                                   O_RDWR | O_CREAT, 0600);
  for (const int stream : {1, 2})
    posix_spawn_file_actions_addopen(&actions, stream,
                                     stream == 1 ? ".out" : ".err",
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int failure =
      posix_spawnp(&process, command.front().c_str(), &actions, &attributes,
                   c_strings(command).data(),
                   c_strings(environment{variables}.entries()).data());
  posix_spawn_file_actions_destroy(&actions);
  BOOST_TEST_REQUIRE(failure == 0);
}

ran user::wait() {
  int status = 0;
  ::waitpid(std::exchange(process, -1), &status, 0);
  ran ended{WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
            folder.read(".out"), folder.read(".err")};
  // A sanitizer exits with 1, which could pass for the failure that was
  // expected.
  BOOST_TEST(!has(ended.err, "Sanitizer"), ended.err);
  BOOST_TEST(!has(ended.err, "runtime error"), ended.err);
  return ended;
}

void user::start(const std::string& yaml, const words& options) {
  folder.write("flow.yaml", yaml);
  auto command = wrapper;
  command.insert(command.end(), {program_, "run", "flow.yaml"});
  command.insert(command.end(), options.begin(), options.end());
  start_program(command);
}

ran user::run(const std::string& yaml, const words& options) {
  start(yaml, options);
  return wait();
}

ran user::troupe(words arguments) {
  arguments.insert(arguments.begin(), program_);
  arguments.insert(arguments.begin(), wrapper.begin(), wrapper.end());
  start_program(arguments);
  return wait();
}

ran user::troupe_meanwhile(words arguments) {
  user other;
  other.variables = variables;
  other.program_ = program_;
  return other.troupe(std::move(arguments));
}

void user::kill_when(const std::function<bool()>& holds) {
  BOOST_TEST_REQUIRE(eventually(holds));
  ::killpg(process, SIGKILL);
  wait();
}

std::string user::output_of(const std::string& yaml, const words& options) {
  const auto ended = run(yaml, options);
  BOOST_TEST_REQUIRE(ended.status == 0, ended.err);
  return ended.out.substr(0, ended.out.size() - 1);
}

words user::results_of(const std::vector<std::pair<std::string, value>>& wanted,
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

std::string user::docker(words arguments) {
  if (engine_.empty())
    return {};
  user other;
  other.variables = variables;
  arguments.insert(arguments.begin(), engine_);
  other.start_program(arguments);
  const auto ended = other.wait();
  BOOST_TEST(ended.status == 0, ended.err);
  return ended.out;
}

std::string user::sandboxes_left() {
  if (engine_ == "kubectl")
    return docker({"get", "pods", "--all-namespaces", "--output=name"});
  if (!service)
    return docker({"ps", "-aq"});
  std::string ids;
  for (const auto& each : service->sandboxes())
    ids += fmt::format("{}\n", text_field(each, "id"));
  return ids;
}

pseudo_terminal::pseudo_terminal()
    : master_(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
  ::unlockpt(master_.get());
  name = ::ptsname(master_.get());
  held_open_ = descriptor{::open(name.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC)};
  stop_blocking(master_);
}

void pseudo_terminal::type(std::string_view keys) {
  write_all(master_.get(), keys);
}

bool pseudo_terminal::shows(std::string_view text) {
  return eventually([&] {
    for (char next = 0; ::read(master_.get(), &next, 1) == 1;)
      unread_ += next;
    const auto at = unread_.find(text);
    if (at != std::string::npos)
      unread_.erase(0, at + text.size());
    return at != std::string::npos;
  });
}

} // namespace troupe::core::test
