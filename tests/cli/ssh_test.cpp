#include <csignal>

#include "tests/cli/user.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_AUTO_TEST_SUITE(ssh)

BOOST_FIXTURE_TEST_CASE(twenty_branches_share_one_connection_and_each_runs_once,
                        user) {
  if (!use("ssh"))
    return;
  BOOST_TEST(output_of(flow("parallel: [" +
                            times(20, "run: 'echo >> log; until [ $(wc -l < "
                                      "log) = 20 ]; do sleep 0.05; done',") +
                            "], run: wc -l < log")) == "20");
}

BOOST_FIXTURE_TEST_CASE(a_folder_that_the_user_named_stays_and_one_of_ours_goes,
                        user) {
  if (!use("ssh"))
    return;
  BOOST_TEST(!std::filesystem::exists(output_of(flow("run: dirname $PWD"))));
  const auto named =
      folder.write("far away/old", "was there").parent_path().string();
  BOOST_TEST(output_of(flow("run: echo new > /workspace/new; pwd",
                            "collect: [old], workdir: " + named)) == named);
  BOOST_TEST(folder.read("far away/old") == "was there");
  BOOST_TEST(folder.read("artifacts/old") == "was there");
  const auto patch = troupe({"diff", "last"}).out;
  BOOST_TEST(has(patch, "+new"));
  BOOST_TEST(!has(patch, "old"));
}

BOOST_FIXTURE_TEST_CASE(a_host_that_never_answers_fails_with_its_name, user) {
  const auto port = model.url().substr(17, model.url().size() - 20);
  folder.write("config", "Host mute\nHostName 127.0.0.1\nPort " + port + "\n");
  const auto ended = run("{run_on: ssh, sandbox: {host: mute, ssh_config: "
                         "config}, steps: [run: x]}");
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "cannot start a sandbox on mute"));
}

BOOST_FIXTURE_TEST_CASE(
    a_link_that_drops_without_a_word_ends_the_remote_commands, user) {
  if (!use("ssh"))
    return;
  std::filesystem::permissions(
      folder.write(
          "bin/ssh",
          "#!/bin/sh\necho $$ > pid\nPATH=${PATH#*:} exec ssh \"$@\"\n"),
      std::filesystem::perms{0755});
  variables["PATH"].insert(0, (folder.root / "bin:").string());
  const endless_sleep nap;
  start(flow("run: " + nap.command()));
  BOOST_TEST(eventually([&] { return nap.running() == 1; }));
  const pid_t client = std::stoi(folder.read("pid"));
  ::kill(client, SIGSTOP);
  const auto gone = [&] { return nap.running() == 0; };
  const bool in_the_first_wait = eventually(gone);
  BOOST_TEST((in_the_first_wait || eventually(gone)));
  ::kill(client, SIGCONT);
  const auto ended = wait();
  BOOST_TEST(ended.status == 1);
  BOOST_TEST(has(ended.err, "error: the sandbox"));
}

BOOST_AUTO_TEST_SUITE_END()
