#include <cstdio>
#include <future>

#include <sys/epoll.h>
#include <sys/socket.h>

#include "providers/io/http.hpp"
#include "providers/io/http_origin.hpp"
#include "providers/io/http_sockets.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_server.hpp"
#include "tests/support/requirement.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// Gives the reply's body, or else why there is none.
std::future<std::string> body_from(io::http_client& http,
                                   io::http_request request) {
  struct collector final : io::http_receiver {
    next receive(long, std::string_view bytes) override {
      body += bytes;
      return next::more;
    }
    void finish(io::http_outcome outcome) override {
      ended.set_value(outcome.broken ? outcome.broken->message : body);
    }
    std::string body;
    std::promise<std::string> ended;
  };
  const auto collecting = std::make_shared<collector>();
  auto body = collecting->ended.get_future();
  http.post(std::move(request), collecting);
  return body;
}

std::vector<std::string>
bodies_from(io::http_client& http, const std::string& url, std::size_t count) {
  std::vector<std::future<std::string>> coming(count);
  for (auto& each : coming)
    each = body_from(http, {.url = url, .body = "{}"});
  std::vector<std::string> bodies;
  bodies.reserve(count);
  for (auto& each : coming)
    bodies.push_back(each.get());
  return bodies;
}

struct cleartext_client {
  model_server server;
  io::event_loop loop;
  io::http_client http{loop, environment{}};
};

struct http2_client {
  /// Starts a server that answers once `count` requests are open.
  std::string serve(int count) {
    const auto command =
        "cd '" + folder.root.string() +
        "' && exec 2>log && mkdir trusted && "
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem "
        "-out trusted/own.pem && openssl rehash trusted && exec "
        "\"$TROUPE_TEST_PYTHON\" '" TROUPE_SOURCE
        "/tests/support/http2_server.py' " +
        std::to_string(count);
    server.reset(::popen(command.c_str(), "re"));
    std::array<char, 16> line{};
    BOOST_TEST_REQUIRE(
        (std::fgets(line.data(), line.size(), server.get()) != nullptr),
        folder.read("log"));
    return "https://127.0.0.1:" + std::to_string(std::stoi(line.data()));
  }

  scratch folder;
  std::string trusted = (folder.root / "trusted").string();
  std::unique_ptr<FILE, int (*)(FILE*)> server{nullptr, ::pclose};
  io::event_loop loop;
  io::http_client http{loop, environment{environment::variables{
                                 {"SSL_CERT_FILE", trusted + "/own.pem"}}}};
};

/// A watched socket, whose reports are counted. Its lag is an hour.
struct lagging_socket {
  lagging_socket() {
    std::array<int, 2> ends{};
    BOOST_TEST_REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    near = descriptor{ends[0]};
    far = descriptor{ends[1]};
    on_the_loop([this] {
      sockets = std::make_unique<io::http_sockets>(
          loop, [this](int socket, std::uint32_t) {
            std::array<char, 16> bytes{};
            const auto size = ::read(socket, bytes.data(), bytes.size());
            reads.emplace_back(bytes.data(), static_cast<std::size_t>(size));
          });
      sockets->watch(near.get(), EPOLLIN);
    });
  }

  ~lagging_socket() {
    on_the_loop([this] { sockets.reset(); });
  }

  /// Returns once the loop has run `work` and then polled its descriptors.
  void on_the_loop(const std::function<void()>& work) {
    for (const auto& each : {work, {[] {}}, {[] {}}}) {
      std::promise<void> done;
      auto finished = done.get_future();
      loop.post([&each,
                 done = std::make_shared<std::promise<void>>(std::move(done))] {
        each();
        done->set_value();
      });
      finished.wait();
    }
  }

  void send(std::string_view bytes) {
    on_the_loop([&] { write_all(far.get(), bytes); });
  }

  void lag() { sockets->lag(near.get(), std::chrono::hours{1}); }

  descriptor near;
  descriptor far;
  io::event_loop loop;
  std::unique_ptr<io::http_sockets> sockets;
  std::vector<std::string> reads;
};

std::size_t release_all(io::http_origin& origin) {
  std::size_t released = 0;
  while (origin.release())
    ++released;
  return released;
}

} // namespace

BOOST_AUTO_TEST_SUITE(http_connections)

BOOST_FIXTURE_TEST_CASE(a_body_in_pieces_arrives_whole_even_when_sent_again,
                        cleartext_client) {
  for (const std::size_t size : {10U, 100'000U}) {
    const auto shared = std::make_shared<const std::string>(size, 'x');
    const io::http_request request{
        .url = server.url(),
        .body = "\"a",
        .pieces = {shared, std::make_shared<const std::string>(), shared,
                   std::make_shared<const std::string>("z\"")}};
    // libcurl sends a request again when a reused connection closes on it.
    server.answer_in_order({{.body = "1"}, {.status = 0}, {.body = "2"}});
    BOOST_TEST(body_from(http, request).get() == "1");
    BOOST_TEST(body_from(http, request).get() == "2");
    for (const auto& each :
         {server.requests().back(), server.requests().rbegin()[2]})
      BOOST_TEST((each.body == "a" + *shared + *shared + "z"));
  }
}

BOOST_FIXTURE_TEST_CASE(many_connections_are_all_kept_for_reuse,
                        cleartext_client) {
  // No request is answered before its whole round has been posted.
  const auto round = [this] {
    std::promise<void> posted;
    loop.post([all = posted.get_future().share()] { all.wait(); });
    std::vector<std::future<std::string>> coming(150);
    for (auto& each : coming)
      each = body_from(http, {.url = server.url(), .body = "{}"});
    posted.set_value();
    for (auto& each : coming)
      BOOST_TEST(each.get() == "ok");
  };
  server.answer_in_order({{.body = "ok"}});
  for (int number = 0; number < 3; ++number)
    round();
  BOOST_TEST(server.connections() <= 150);
}

BOOST_FIXTURE_TEST_CASE(a_thousand_requests_at_once_share_ten_connections,
                        http2_client, *needs_variable("TROUPE_TEST_PYTHON")) {
  const auto bodies = bodies_from(http, serve(1000), 1000);
  BOOST_TEST(std::ranges::count(bodies, bodies.front()) == 1000);
  BOOST_TEST(std::stoi(bodies.front()) <= 12);
}

BOOST_FIXTURE_TEST_CASE(the_file_of_authorities_is_read_once, http2_client,
                        *needs_variable("TROUPE_TEST_PYTHON")) {
  const io::http_request request{.url = serve(1), .at_most_once = true};
  BOOST_TEST(body_from(http, request).get() == "1");
  std::filesystem::remove_all(trusted);
  BOOST_TEST(body_from(http, request).get() == "2");
}

BOOST_FIXTURE_TEST_CASE(a_folder_of_authorities_serves_every_connection,
                        http2_client, *needs_variable("TROUPE_TEST_PYTHON")) {
  io::http_client by_folder{
      loop, environment{environment::variables{{"SSL_CERT_DIR", trusted}}}};
  const io::http_request request{.url = serve(1), .at_most_once = true};
  BOOST_TEST(body_from(by_folder, request).get() == "1");
  BOOST_TEST(body_from(by_folder, request).get() == "2");
}

BOOST_FIXTURE_TEST_CASE(held_requests_all_fail_if_the_server_is_unreachable,
                        cleartext_client) {
  const auto closed = "https" + model_server{}.url().substr(4);
  for (const auto& why : bodies_from(http, closed, 20))
    BOOST_TEST(has(why, "connect"));
}

BOOST_AUTO_TEST_CASE(requests_are_held_only_while_a_connection_may_carry_them) {
  for (const bool shares : {false, true}) {
    io::http_origin origin{true};
    for (std::uint64_t id = 1; id <= 302; ++id)
      origin.hold(id);
    BOOST_TEST(release_all(origin) == 1U);
    origin.note_sent(1, 5000);
    BOOST_TEST((origin.release() == 2U));
    if (shares)
      origin.note_sent(2, 5000);
    BOOST_TEST(release_all(origin) == (shares ? 3U : 300U));
    origin.note_unreachable();
    BOOST_TEST(release_all(origin) == (shares ? 297U : 0U));
  }
}

BOOST_FIXTURE_TEST_CASE(a_lagging_socket_gives_many_chunks_in_one_read,
                        lagging_socket) {
  send("a");
  on_the_loop([this] { lag(); });
  send("b");
  send("c");
  on_the_loop([this] { sockets->catch_up(); });
  send("d");
  on_the_loop([this] { sockets->end_every_lag(); });
  send("e");
  BOOST_TEST(reads == (std::vector<std::string>{"a", "bc", "d", "e"}));
}

BOOST_FIXTURE_TEST_CASE(a_socket_with_unread_bytes_does_not_lag,
                        lagging_socket) {
  on_the_loop([this] {
    write_all(far.get(), "a");
    lag();
  });
  BOOST_TEST(reads.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_lagging_socket_is_read_when_its_time_comes,
                        lagging_socket) {
  on_the_loop(
      [this] { sockets->lag(near.get(), std::chrono::milliseconds{2}); });
  send("a");
  BOOST_TEST(eventually([this] {
    bool was_read = false;
    on_the_loop([&] { was_read = !reads.empty(); });
    return was_read;
  }));
}

BOOST_AUTO_TEST_SUITE_END()
