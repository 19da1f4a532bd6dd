#include <sys/socket.h>
#include <sys/un.h>

#include "tests/cli/cli_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(sandlock)

namespace {

const provider_list confined_providers{"sandlock", "sandlock-bare",
                                       "sandlock-abi2", "sandlock-abi4",
                                       "sandlock-user"};

std::pair<std::string, value> python(const std::string& program) {
  return sh("python3 - <<'END'\nimport os, socket\n" + program + "\nEND");
}

} // namespace

PROVIDER_TEST_CASE(nothing_outside_can_be_read_written_or_signalled,
                   cli_fixture, confined_providers) {
  const auto secret = folder.write("secret", "private").string();
  std::filesystem::permissions(secret, std::filesystem::perms{0666});
  const auto own = std::to_string(::getpid());
  const auto shown =
      results_of({sh("cat " + secret), sh("ls " + folder.root.string()),
                  sh("touch " + secret + ".new"), sh("ln " + secret + " hard"),
                  python("os.truncate('" + secret + "', 0)"),
                  python("os.open('" + secret + "', os.O_RDONLY | os.O_TRUNC)"),
                  python("os.open('" + secret + "', 3 | os.O_TRUNC)"),
                  sh("kill -0 " + own), sh("cat /proc/" + own + "/environ")});
  for (const auto& result : shown)
    BOOST_TEST(result.starts_with("Error"), result);
  BOOST_TEST(folder.read("secret") == "private");
}

PROVIDER_TEST_CASE(compilers_git_and_python_work_inside, cli_fixture,
                   confined_providers) {
  const auto* steps = R"yaml(
    run: 'echo "int main(void) { return 0; }" > m.c && cc m.c && ./a.out',
    run: 'git init -q . && git add m.c && git -c user.name=n -c user.email=e commit -qm m',
    run: 'python3 -c "import asyncio, tempfile; tempfile.TemporaryFile(); asyncio.run(asyncio.sleep(0))"',
    run: 'mkdir a b; echo x > a/f; ln a/f b/g; mv a/f b/h; echo y > b/h; cat b/g')yaml";
  BOOST_TEST(output_of(flow(steps)) == "y");
}

PROVIDER_TEST_CASE(the_network_and_the_host_s_sockets_are_off_unless_asked_for,
                   cli_fixture, confined_providers) {
  const descriptor listener{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto name = folder.root.filename().string();
  name.copy(&address.sun_path[1], name.size());
  BOOST_TEST(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address),
                    static_cast<socklen_t>(name.size() + 3)) == 0);
  const auto port = model.url().substr(17, model.url().size() - 20);
  const std::vector attempts{
      python("socket.create_connection(('127.0.0.1', " + port + "))"),
      python(
          "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', '\\0" +
          name + "')"),
      python("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '\\0" +
             name + "')")};
  // The sandbox's own loopback has nobody on that port.
  const auto* why =
      provider.ends_with("-bare") ? "Permission denied" : "Connection refused";
  for (const auto& result : results_of(attempts))
    BOOST_TEST(has(result, std::exchange(why, "Permission denied")));
  for (const auto& result : results_of(attempts, "network: true"))
    BOOST_TEST(result == "(command succeeded with no output)");
}

BOOST_FIXTURE_TEST_CASE(what_cannot_be_enforced_is_an_error, cli_fixture) {
  const auto marking = "{run_on: native, steps: [run: touch " +
                       (folder.root / "ran").string() + "]}";
  variables["TROUPE_LANDLOCK_ABI"] = "1";
  BOOST_TEST(has(run(marking).err, "needs Landlock ABI 2"));
  variables["TROUPE_LANDLOCK_ABI"] = "5";
  variables["TROUPE_NAMESPACES"] = "off";
  const auto ended = run(marking);
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(!folder.holds("ran"));
  BOOST_TEST(has(ended.err, "Landlock ABI"));
}

BOOST_AUTO_TEST_SUITE_END()
