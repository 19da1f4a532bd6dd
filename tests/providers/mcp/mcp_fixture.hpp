#pragma once

#include <future>

#include <sys/wait.h>

#include "messages/text/text.hpp"
#include "providers/io/spawn.hpp"
#include "providers/mcp/client.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

namespace troupe::core::test {

/// One result from another thread. Waiting too long for the result fails the
/// test rather than hanging.
template <class T>
class awaited {
public:
  auto receiver() const {
    return
        [promise = promise_](T given) { promise->set_value(std::move(given)); };
  }

  bool has_come() const {
    return future_.wait_for(std::chrono::seconds{0}) ==
           std::future_status::ready;
  }

  T get() {
    BOOST_REQUIRE(future_.wait_for(std::chrono::seconds{90}) ==
                  std::future_status::ready);
    return future_.get();
  }

  cancellation cancel;

private:
  std::shared_ptr<std::promise<T>> promise_ =
      std::make_shared<std::promise<T>>();
  std::future<T> future_ = promise_->get_future();
};

/// An MCP client and its server. The client is made from `settings` at its
/// first use.
class mcp_fixture {
public:
  using words = std::vector<std::string>;

  ~mcp_fixture() {
    if (listener_ > 0) {
      ::kill(listener_, SIGKILL);
      ::waitpid(listener_, nullptr, 0);
    }
  }

  /// Runs a server that will write its port to the file `port`.
  std::string listen(const words& command) {
    const descriptor null{::open("/dev/null", O_RDWR | O_CLOEXEC)};
    listener_ =
        spawn_process(command.front().c_str(), c_strings(command).data(),
                      environ, {null.get(), null.get(), null.get()});
    BOOST_REQUIRE(listener_ > 0);
    BOOST_REQUIRE(
        eventually([&] { return folder.read("port").ends_with('\n'); }));
    return "http://127.0.0.1:" + std::string{trim(folder.read("port"))};
  }

  void script(const std::string& transport, const std::string& quirk = "") {
    const std::string file = TROUPE_SOURCE "/tests/support/mcp_scripted.py";
    const words command{"python3", "-S", file, transport, folder.root, quirk};
    if (transport == "http")
      settings.url = listen(command);
    else
      settings.command = command;
  }

  tool_server& server() {
    if (!client)
      client = mcp_server(loop, http, settings, host);
    return *client;
  }

  awaited<tool_result> begin_call(const std::string& name,
                                  const value& arguments = {}) {
    awaited<tool_result> answer;
    answer.cancel = server().call(name, share(arguments), answer.receiver());
    return answer;
  }

  tool_result call(const std::string& name, const value& arguments = {}) {
    return begin_call(name, arguments).get();
  }

  /// Makes a call that must fail, and returns the failure's text.
  std::string failure_of(const std::string& name, const value& arguments = {}) {
    const auto outcome = call(name, arguments);
    BOOST_TEST(outcome.failed);
    BOOST_TEST(outcome.text.starts_with("Error"));
    return outcome.text;
  }

  awaited<result<tool_list>> begin_list() {
    awaited<result<tool_list>> answer;
    answer.cancel = server().list(answer.receiver());
    return answer;
  }

  result<tool_list> list() { return begin_list().get(); }

  std::string why_no_list() {
    const auto listed = list();
    return listed ? "it was listed" : listed.error().message;
  }

  void stop() {
    awaited<bool> stopped;
    server().stop([tell = stopped.receiver()] { tell(true); });
    stopped.get();
    client.reset();
  }

  /// Returns how often the scripted server has received `part`.
  int heard(std::string_view part) const {
    const auto all = folder.read("heard");
    int count = 0;
    for (auto at = all.find(part); at != all.npos; at = all.find(part, at + 1))
      ++count;
    return count;
  }

  bool hears(std::string_view part, int count = 1) const {
    return eventually([&] { return heard(part) == count; });
  }

  scratch folder;
  io::event_loop loop;
  io::http_client http{loop, environment{}};
  environment host{{{"PATH", environment::of_this_process().first_of({"PATH"})},
                    {"OPENAI_API_KEY", "canary"}}};
  mcp_settings settings{.name = "box"};
  std::shared_ptr<tool_server> client;

private:
  pid_t listener_ = -1;
};

} // namespace troupe::core::test
