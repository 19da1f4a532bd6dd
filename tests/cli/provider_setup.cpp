#include "tests/cli/provider_setup.hpp"

#include <sstream>

#include <fmt/format.h>
#include <unistd.h>

#include "tests/cli/provider_lists.hpp"

namespace troupe::core::test {
namespace {

void apply_variation(const std::string& provider,
                     const std::filesystem::path& folder,
                     provider_setup& setup) {
  if (provider.ends_with("-bare"))
    setup.variables["TROUPE_NAMESPACES"] = "off";
  if (provider.find("-abi") != std::string::npos)
    setup.variables["TROUPE_LANDLOCK_ABI"] = provider.back();
  if (provider.ends_with("-remote"))
    setup.variables["DOCKER_HOST"] = "tcp://127.0.0.1:2375";
  if (provider.ends_with("-user") && ::geteuid() == 0) {
    BOOST_TEST_REQUIRE(::chown(folder.c_str(), 4242, 4242) == 0);
    setup.wrapper = {"setpriv", "--reuid=4242", "--regid=4242",
                     "--clear-groups"};
  }
}

void use_container_engine(const std::string& engine, provider_setup& setup) {
  setup.engine = engine;
  setup.variables = {{"DOCKER_HOST", "unix://" + service_file("docker.sock")},
                     {"CONTAINERS_CONF", service_file("containers.conf")},
                     {"CONTAINERS_STORAGE_CONF", service_file("storage.conf")}};
}

} // namespace

provider_setup set_up_provider(const std::string& provider,
                               const std::filesystem::path& folder) {
  provider_setup setup{.name = provider.substr(0, provider.find('-'))};
  const auto& name = setup.name;
  const auto image = fmt::format("image: '{}', ", test_image);
  if (name == "subprocess") {
    setup.settings = "command_policy: open, ";
  } else if (name == "inplace") {
    create_directory(folder / "place");
    setup.settings = fmt::format("approval: auto, project: {}, ",
                                 (folder / "place").string());
  } else if (name == "ssh") {
    setup.settings =
        "host: box, ssh_config: " + service_file("ssh_config") + ", ";
  } else if (name == "kubernetes") {
    setup.settings = image;
    setup.engine = "kubectl";
    setup.variables["KUBECONFIG"] = suite_variable("TROUPE_TEST_CLUSTER");
  } else if (name == "adapter") {
    setup.program = TROUPE_ADAPTED;
    use_container_engine("docker", setup);
  } else if (name == "docker" || name == "podman" || name == "container") {
    setup.settings = image;
    use_container_engine(name == "podman" ? "podman" : "docker", setup);
  } else if (is_hosted(name)) {
    // tests/live lists the variables that hold the service's credentials.
    std::istringstream names{suite_variable("TROUPE_TEST_LIVE")};
    for (std::string variable; names >> variable;)
      setup.variables[variable] = suite_variable(variable);
  }
  apply_variation(provider, folder, setup);
  return setup;
}

} // namespace troupe::core::test
