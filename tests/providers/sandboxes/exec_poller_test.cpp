#include <future>

#include <fmt/format.h>
#include <sys/wait.h>

#include "providers/io/host_files.hpp"
#include "providers/io/spawn.hpp"
#include "providers/sandboxes/hosted/exec_poller.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::hosted;
using namespace std::chrono_literals;

namespace {

/// A poller that reaches this machine's shell through small calls.
struct poller_fixture {
  execution in_shell(const std::string& script) const {
    const auto out = memory_file("out", "");
    const std::vector<std::string> words{
        "sh", "-c", "cd \"$0\" || exit\n" + script, folder.root};
    ::waitpid(spawn_process("sh", c_strings(words).data(), environ,
                            {out.get(), out.get()}),
              nullptr, 0);
    ::lseek(out.get(), 0, SEEK_SET);
    return {0, read_all(out.get(), limits.longest_output).value()};
  }

  test::scratch folder;
  profile limits{
      .longest_script = 20'000, .longest_output = 20'000, .longest_wait = 50ms};
  std::atomic<int> calls = 0;
  std::function<outcome<execution>(const std::string&)> service =
      [this](const std::string& script) { return in_shell(script); };
  exec_poller far{{[this](const std::string& script) -> outcome<execution> {
                    ++calls;
                    if (script.size() > limits.longest_script)
                      return api_failure(api_error_kind::refused, "too long");
                    return service(script);
                  }},
                  limits,
                  {},
                  "./.relay-",
                  {}};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(the_exec_poller, poller_fixture)

BOOST_AUTO_TEST_CASE(a_script_and_its_output_may_outgrow_a_call) {
  const auto text = test::times(9000, "@ 1 void\n");
  const auto done =
      far.execute("printf '" + text + "'; echo é >&2; exit 7").value();
  BOOST_TEST(done.out == text);
  BOOST_TEST(done.err == "é\n");
  BOOST_TEST(done.status == 7);
  BOOST_TEST(far.execute("true").value().out == "");
  BOOST_TEST(!exists(folder.root / ".relay-1.out"));
}

BOOST_AUTO_TEST_CASE(a_script_whose_reply_is_lost_is_not_sent_again) {
  std::string later;
  service = [&](const std::string& script) -> outcome<execution> {
    auto done = in_shell(script);
    later += calls > 1 ? script : "";
    if (calls == 1)
      return api_failure(api_error_kind::unsure, "lost");
    done.out.resize(done.out.size() / (calls == 2 ? 2 : 1));
    return done;
  };
  BOOST_TEST(far.execute("echo ran | tee -a log").value().out == "ran\n");
  BOOST_TEST(folder.read("log") == "ran\n");
  BOOST_TEST(later.find("\nstart 1") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(
    a_request_that_arrives_after_it_was_given_up_does_nothing) {
  std::string delayed;
  service = [&](const std::string& script) -> outcome<execution> {
    if (calls > 1)
      return in_shell(script);
    delayed = script;
    return api_failure(api_error_kind::unsure, "lost");
  };
  BOOST_TEST(far.execute("echo ran | tee -a log").value().out == "ran\n");
  BOOST_TEST(far.execute("true").has_value());
  in_shell(delayed);
  BOOST_TEST(folder.read("log") == "ran\n");
}

BOOST_AUTO_TEST_CASE(a_report_with_invalid_base64_is_asked_for_again) {
  bool spoilt = false;
  service = [&](const std::string& script) {
    auto done = in_shell(script);
    if (const auto at = done.out.find(".b29wcwo=");
        at != std::string::npos && !std::exchange(spoilt, true))
      done.out[at + 2] = '*';
    return done;
  };
  const auto done = far.execute("echo out; echo oops >&2").value();
  BOOST_TEST(spoilt);
  BOOST_TEST(done.out == "out\n");
  BOOST_TEST(done.err == "oops\n");
}

BOOST_AUTO_TEST_CASE(a_script_that_kills_its_runner_is_still_answered) {
  BOOST_TEST(far.execute("kill -9 $PPID").value().status == 137);
  BOOST_TEST(far.execute("echo on").value().out == "on\n");
}

BOOST_AUTO_TEST_CASE(
    one_call_at_a_time_serves_scripts_that_wait_for_each_other) {
  limits.serial = true;
  std::atomic<int> in_flight = 0;
  std::atomic<bool> overlapped = false;
  service = [&](const std::string& script) {
    overlapped = ++in_flight > 1 || overlapped;
    auto done = in_shell(script);
    --in_flight;
    return done;
  };
  std::array<std::future<outcome<execution>>, 8> all;
  for (std::size_t at = 0; at < all.size(); ++at)
    all.at(at) = std::async(std::launch::async, [this, at] {
      return far.execute(fmt::format(
          "touch up{0}; until set -- up*; [ $# = 8 ]; do sleep 0.02; done; "
          "printf {0}",
          at));
    });
  for (std::size_t at = 0; at < all.size(); ++at)
    BOOST_TEST(all.at(at).get().value().out == std::to_string(at));
  BOOST_TEST(!overlapped);
}

BOOST_AUTO_TEST_CASE(a_sandbox_that_is_gone_is_asked_no_more) {
  service = [](const std::string&) {
    return api_failure(api_error_kind::gone, "no more");
  };
  BOOST_TEST(met(far.execute("true"), api_error_kind::gone));
  BOOST_TEST(met(far.execute("true"), api_error_kind::gone));
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_SUITE_END()
