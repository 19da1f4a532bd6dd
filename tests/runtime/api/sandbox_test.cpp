#include <fstream>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/api/application.hpp"

using namespace app;
using troupe::flow;

namespace {

struct owning : with_runtime {
  std::string sh(const std::string& code) {
    return box.execute_code(code, "sh").value().out;
  }

  std::future<troupe::run_result> start(const std::string& command) {
    return std::async(std::launch::async, [this, command] {
      return runtime.run(flow{.steps = {troupe::run(command)}, .run_on = box});
    });
  }

  troupe::sandbox box{runtime, {.name = "local"}};
  endless_sleep nap;
};

struct in_folder : scratch {
  in_folder() { current_path(root); }
  ~in_folder() { current_path(before); }

  std::filesystem::path before = std::filesystem::current_path();
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(an_owned_sandbox, owning)

BOOST_AUTO_TEST_CASE(is_made_lazily_and_is_shared_by_flows_that_it_outlives) {
  BOOST_TEST(!!box.flush());
  BOOST_TEST(left_nothing());
  auto waiting = start("until [ -e go ]; do sleep 0.01; done; cat go");
  BOOST_TEST(!!start("echo met > g; mv g go").get());
  BOOST_TEST(output_of(waiting.get()) == "met");
  BOOST_TEST(sh("cat go") == "met\n");
  BOOST_TEST(!!box.stop());
  BOOST_TEST(left_nothing());
}

BOOST_AUTO_TEST_CASE(takes_and_loses_files_inside_its_workspace_only) {
  folder.write("outside/kept", "");
  BOOST_TEST(
      !!box.add_files({{"a/b", "1"}, {"/workspace/-c $(x)", "2"}, {"d", "3"}}));
  sh("ln -s " + (folder.root / "outside").string() + " link");
  BOOST_TEST(!box.add_files({{"../x", ""}}));
  for (const auto* path : {"link/kept", "../x", "/etc", ".", ""})
    BOOST_TEST(!box.delete_files({path}), path);
  BOOST_TEST(!!box.delete_files({"a/", "-c $(x)", "never/there", "link"}));
  BOOST_TEST(sh("ls") == "d\n");
  BOOST_TEST(folder.holds("outside/kept"));
}

BOOST_AUTO_TEST_CASE(runs_code_and_tells_its_streams_apart) {
  const auto done =
      box.execute_code("import sys\nprint('out')\nsys.exit('err')").value();
  BOOST_TEST(done.out + done.err == "out\nerr\n");
  BOOST_TEST(done.exit_status == 1);
  BOOST_TEST(
      has(box.execute_code("", "cobol").error().message, "is not a language"));
  troupe::sandbox hasty{runtime, {.name = "local", .timeout = 50ms}};
  BOOST_TEST(has(hasty.execute_code(nap.command(), "sh").error().message,
                 "timed out"));
}

BOOST_AUTO_TEST_CASE(flush_waits_for_earlier_calls_and_collects) {
  const in_folder launch;
  launch.write("project/seed", "seeded");
  box = {runtime,
         {.name = "local", .seed_from = "project", .collect = {"*.out"}}};
  auto slow = start("touch " + (launch.root / "began").string() +
                    "; sleep 0.3; cp seed a.out");
  BOOST_TEST(eventually([&] { return launch.holds("began"); }));
  BOOST_TEST(!!box.flush());
  BOOST_TEST(launch.read("artifacts/a.out") == "seeded");
  BOOST_TEST(!!slow.get());
  sh("echo late > b.out");
  BOOST_TEST(!!box.stop());
  BOOST_TEST(launch.read("artifacts/b.out") == "late\n");
}

BOOST_AUTO_TEST_CASE(is_never_replaced_quietly_once_it_has_ended) {
  auto cut = start("touch f; " + nap.command());
  BOOST_TEST(eventually([&] { return nap.running() == 1; }));
  BOOST_TEST(!!box.stop());
  BOOST_TEST(nap.running() == 0U);
  BOOST_TEST(has(cut.get().error, "has been stopped"));
  BOOST_TEST(has(start("x").get().error, "has been stopped"));
  BOOST_TEST(!box.flush());
  BOOST_TEST(!!box.stop());
  BOOST_TEST(!!box.start());
  BOOST_TEST(sh("ls") == "");
}

BOOST_AUTO_TEST_CASE(expires_when_idle_but_not_while_a_run_has_it) {
  box = {runtime, {.name = "local", .ttl = 4s}};
  BOOST_TEST(run(flow{.steps = {troupe::run(nap.command() + " & echo x > f"),
                                [](const context&) {
                                  std::this_thread::sleep_for(5s);
                                },
                                troupe::run("cat f")},
                      .run_on = box}) == "x");
  BOOST_TEST(eventually([&] { return nap.running() == 0 && left_nothing(); }));
  BOOST_TEST(has(box.execute_code("").error().message, "has expired"));
}

BOOST_AUTO_TEST_CASE(goes_with_its_last_copy) {
  sh(nap.command() + " &");
  box = {runtime, {.name = "local"}};
  BOOST_TEST(eventually([&] { return nap.running() == 0 && left_nothing(); }));
}

BOOST_AUTO_TEST_CASE(goes_with_its_runtime_and_serves_no_other) {
  {
    troupe::runtime second{settings()};
    box = {second, {.name = "local"}};
    sh(nap.command() + " &");
    BOOST_TEST(has(start("x").get().error, "only the flows of the runtime"));
  }
  BOOST_TEST(nap.running() == 0U);
  BOOST_TEST(left_nothing());
  BOOST_TEST(has(box.start().error().message, "has been destroyed"));
  BOOST_TEST(run(flow{.steps = {troupe::run("echo first")},
                      .run_on = "local"}) == "first");
}

BOOST_AUTO_TEST_CASE(refuses_local_dev_and_under_off_attaches_nothing) {
  box = {runtime, {.name = "local", .mode = troupe::mode::local_dev}};
  BOOST_TEST(has(box.start().error().message, "local_dev"));
  BOOST_TEST(has(start("x").get().error, "local_dev"));
  box = {runtime, {.name = "local", .mode = troupe::mode::off}};
  BOOST_TEST(run(troupe::agent{.llm = model, .compute = box}, "tools?") ==
             "none");
}

BOOST_AUTO_TEST_CASE(a_code_sandbox_serves_the_application_and_not_the_model) {
  troupe::agent coder{.llm = model};
  BOOST_TEST(has(runtime.execute_code(coder, "1").error().message,
                 "has no code_sandbox"));
  coder.code_sandbox = true;
  BOOST_TEST(runtime.execute_code(coder, "print(6 * 7)").value().out == "42\n");
  BOOST_TEST(run(coder, "tools?") == "none");
  BOOST_TEST(left_nothing());
}

BOOST_AUTO_TEST_CASE(
    it_leaves_the_host_s_signals_children_and_descriptors_alone) {
  const auto handlers = [] {
    std::ifstream status{"/proc/self/status"};
    std::string found;
    for (std::string line; std::getline(status, line);)
      if (line.starts_with("SigCgt") || line.starts_with("SigIgn"))
        found += line;
    return found;
  };
  const auto before = handlers();
  const int inheritable = ::fcntl(STDERR_FILENO, F_DUPFD, 77);
  const pid_t child = ::fork();
  if (child == 0)
    ::_exit(9);
  BOOST_TEST(sh("[ -e /proc/self/fd/" + std::to_string(inheritable) +
                " ] || echo closed") == "closed\n");
  BOOST_TEST(handlers() == before);
  BOOST_TEST(!!box.stop());
  int status = 0;
  BOOST_TEST(::waitpid(child, &status, 0) == child);
  BOOST_TEST(WEXITSTATUS(status) == 9);
  ::close(inheritable);
}

BOOST_AUTO_TEST_SUITE_END()
