#include <csignal>

#include <sys/wait.h>

#include "providers/io/spawn.hpp"
#include "tests/runtime/api/application.hpp"

BOOST_FIXTURE_TEST_SUITE(sharing, app::with_runtime)

BOOST_AUTO_TEST_CASE(
    private_workspaces_merge_into_an_owned_sandbox_and_leave_nothing) {
  troupe::sandbox owned{runtime, {.name = "local"}};
  BOOST_TEST(owned.add_files({{"base", "0"}}).has_value());
  const auto each = troupe::loop(
      troupe::run("ls > {{item}}"),
      {.over = {"x", "y"}, .parallel = true, .private_workspaces = true});
  run(troupe::flow{.steps = {each}, .run_on = owned});
  BOOST_TEST(owned.execute_code("cat x y", "sh").value().out ==
             "base\nx\nbase\ny\n");
  const auto failing = troupe::parallel(
      {troupe::run("touch z"), troupe::run("sleep 0.1; false")},
      {.private_workspaces = true});
  BOOST_TEST(!runtime.run(troupe::flow{.steps = {failing}, .run_on = owned}));
  BOOST_TEST(owned.stop().has_value());
  BOOST_TEST(app::eventually([&] { return left_nothing(); }));
}

BOOST_AUTO_TEST_CASE(a_flow_and_an_owned_sandbox_attach_to_a_server) {
  using troupe::core::c_strings;
  const std::vector<std::string> command{
      "sh", "-c",
      R"(cd "$1" && "$0" certs keys && exec "$0" serve --run-on local --certificates keys --listen 127.0.0.1:0 > address)",
      TROUPE_PROGRAM, folder.root};
  const std::vector<std::string> variables{
      "PATH=/usr/bin:/bin", "TROUPE_HOME=" + folder.root.string()};
  const troupe::core::descriptor nothing{
      ::open("/dev/null", O_RDWR | O_CLOEXEC)};
  const pid_t server = troupe::core::spawn_process(
      "/bin/sh", c_strings(command).data(), c_strings(variables).data(),
      {nothing.get(), nothing.get(), nothing.get()});
  BOOST_TEST_REQUIRE(server > 0);
  BOOST_TEST(app::eventually([&] {
    return folder.holds("address") && folder.read("address").ends_with('\n');
  }));
  const troupe::provider served{.name = "remote",
                                .address = folder.read("address"),
                                .certificates = folder.root / "keys"};
  troupe::sandbox attached{runtime, served};
  BOOST_TEST(attached.add_files({{"f", "shared"}}).has_value());
  BOOST_TEST(
      runtime
          .run(troupe::flow{.steps = {troupe::run("cat f")}, .run_on = served})
          .output == "shared");
  BOOST_TEST(attached.stop().has_value());
  BOOST_TEST(left_nothing());
  ::kill(server, SIGTERM);
  ::waitpid(server, nullptr, 0);
}

BOOST_AUTO_TEST_SUITE_END()
