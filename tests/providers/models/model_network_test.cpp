#include <cstdio>

#include "tests/providers/models/model_fixture.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// The script prints its ports once it listens, and ends when its output is
/// closed.
constexpr std::string_view tls_servers = R"(
import http.server, select, socket, ssl, threading

class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        body = b'{"choices":[{"message":{"content":"secure"}}]}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

class Tunnel(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        with open("tunnelled", "w") as log:
            log.write(str(self.headers))
        far = socket.create_connection(model.server_address)
        self.send_response(200)
        self.end_headers()
        other = {far: self.connection, self.connection: far}
        while True:
            ready = select.select(list(other), [], [])[0][0]
            if not (data := ready.recv(65536)):
                return
            other[ready].sendall(data)

model = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Model)
tunnel = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Tunnel)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("trusted/own.pem", "key.pem")
model.socket = tls.wrap_socket(model.socket, server_side=True)
for server in model, tunnel:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
closed = select.poll()
closed.register(1, 0)
closed.poll()
)";

struct network_fixture : model_fixture {
  std::string ask_with(environment::variables host) {
    io::http_client client{loop, environment{std::move(host)}};
    http_models reached{client, environment{}};
    const auto reply = ask(*reached.model_for(choice).value(), request);
    return reply ? reply->text : reply.error().why.message;
  }
};

struct over_tls : network_fixture {
  over_tls() {
    folder.write("servers.py", tls_servers);
    const auto command =
        "cd '" + folder.root.string() +
        "' && exec 2>log && mkdir trusted && "
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem "
        "-out trusted/own.pem && openssl rehash trusted && exec python3 "
        "servers.py";
    servers.reset(::popen(command.c_str(), "re"));
    choice.base_url = "https://127.0.0.1:" + next_port() + "/v1";
    tunnel = "http://127.0.0.1:" + next_port();
  }

  std::string next_port() const {
    std::array<char, 16> line{};
    BOOST_TEST_REQUIRE(
        (std::fgets(line.data(), line.size(), servers.get()) != nullptr),
        folder.read("log"));
    return std::to_string(std::stoi(line.data()));
  }

  scratch folder;
  std::string trusted = (folder.root / "trusted").string();
  std::unique_ptr<FILE, int (*)(FILE*)> servers{nullptr, ::pclose};
  std::string tunnel;
};

} // namespace

BOOST_AUTO_TEST_SUITE(the_network)

BOOST_FIXTURE_TEST_CASE(a_proxy_carries_requests_to_hosts_that_are_not_exempt,
                        network_fixture) {
  model_server proxy;
  proxy.answer_in_order({says("proxied")});
  const auto address = proxy.url().substr(0, proxy.url().rfind('/'));
  BOOST_TEST(ask_with({{"http_proxy", address}}) == "proxied");
  BOOST_TEST(proxy.requests().at(0).head.starts_with("POST " + server.url()));
  BOOST_TEST(ask_with({{"ALL_PROXY", address}}) == "proxied");
  BOOST_TEST(ask_with({{"https_proxy", address}}) == "ok");
  BOOST_TEST(ask_with({{"http_proxy", address}, {"no_proxy", "a,127.0.0.1"}}) ==
             "ok");
}

BOOST_FIXTURE_TEST_CASE(a_certificate_is_trusted_only_when_a_variable_names_it,
                        over_tls) {
  const auto untrusted = ask().error().why;
  BOOST_TEST((untrusted.kind == fault::refused));
  BOOST_TEST(has(untrusted.message, "certificate"));
  BOOST_TEST(ask_with({{"SSL_CERT_FILE", trusted + "/own.pem"}}) == "secure");
  BOOST_TEST(ask_with({{"SSL_CERT_DIR", trusted}}) == "secure");
  BOOST_TEST(ask_with({{"CURL_CA_BUNDLE", trusted + "/own.pem"},
                       {"SSL_CERT_FILE", trusted + "/absent"}}) == "secure");
}

BOOST_FIXTURE_TEST_CASE(a_proxy_tunnels_tls_and_never_sees_the_key, over_tls) {
  BOOST_TEST(ask_with({{"HTTPS_PROXY", tunnel}, {"SSL_CERT_DIR", trusted}}) ==
             "secure");
  BOOST_TEST(has(folder.read("tunnelled"), "Host: 127.0.0.1"));
  BOOST_TEST(!has(folder.read("tunnelled"), "secret-key"));
}

BOOST_AUTO_TEST_SUITE_END()
