#include "tests/support/model_server.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "providers/io/thread.hpp"

namespace troupe::core::test {
namespace {

http_reply streamed(const value& delta, const char* finish_reason) {
  return {
      .body = fmt::format(
          "data: {{\"choices\":[{{\"delta\":{}}}]}}\n\n"
          "data: {{\"choices\":[{{\"finish_reason\":\"{}\"}}]}}\n\n"
          "data: {{\"usage\":{{\"prompt_tokens\":7,\"completion_tokens\":3}}}}"
          "\n\ndata: [DONE]\n\n",
          to_json(delta), finish_reason)};
}

bool read_more(int socket, std::string& into) {
  std::array<char, 65536> buffer;
  const auto size = ::read(socket, buffer.data(), buffer.size());
  into.append(buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0);
  return size > 0;
}

void repeat(int socket, const std::string& body) {
  const auto chunk = fmt::format("{:x}\r\n{}\r\n", body.size(), body);
  while (::send(socket, chunk.data(), chunk.size(), MSG_NOSIGNAL) > 0)
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
}

} // namespace

http_reply says(const std::string& text) {
  return streamed({{"content", text}}, "stop");
}

http_reply calls(const std::string& tool, const value& arguments) {
  const value call{
      {"index", 0},
      {"id", "a"},
      {"function", {{"name", tool}, {"arguments", to_json(arguments)}}}};
  return streamed({{"tool_calls", value::array({call})}}, "tool_calls");
}

std::string last_message(const value& body) {
  return std::string{text_field(field(body, "messages").back(), "content")};
}

model_server::model_server()
    : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      answer_([](const value&) { return says("ok"); }) {
  sockaddr_in address{.sin_family = AF_INET,
                      .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(listener_.get(), generic, size) != 0 ||
      ::listen(listener_.get(), 1024) != 0 ||
      ::getsockname(listener_.get(), generic, &size) != 0)
    throw std::runtime_error{"cannot listen on loopback: " + reason()};
  port_ = ntohs(address.sin_port);
  acceptor_ = io::quiet_thread([this] {
    while (descriptor client{
        ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      ++connections_;
      const int socket = client.get();
      clients_.emplace_back(std::move(client),
                            [this, socket] { serve(socket); });
    }
  });
}

model_server::~model_server() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (auto& [socket, thread] : clients_) {
    ::shutdown(socket.get(), SHUT_RDWR);
    thread.join();
  }
}

void model_server::serve(int socket) {
  for (std::string received;;) {
    const auto head_end = received.find("\r\n\r\n");
    const auto length_at = received.find("Content-Length:");
    const auto size = head_end == std::string::npos ? SIZE_MAX / 2
                      : length_at > head_end
                          ? 0
                          : std::stoul(received.substr(length_at + 15, 20));
    if (received.size() < head_end + 4 + size) {
      if (read_more(socket, received))
        continue;
      ++hung_up_;
      return;
    }
    std::unique_lock held{mutex_};
    requests_.push_back(
        {received.substr(0, head_end),
         parse_json(received.substr(head_end + 4, size)).value_or(value{})});
    const auto reply = answer_(requests_.back().body);
    held.unlock();
    if (reply.status == 0) {
      ::shutdown(socket, SHUT_RDWR);
      return;
    }
    received.erase(0, head_end + 4 + size);
    write_all(
        socket,
        fmt::format(
            "HTTP/1.1 {} X\r\nTransfer-Encoding: chunked\r\n{}\r\n{}{}",
            reply.status, reply.headers,
            reply.body.empty()
                ? ""
                : fmt::format("{:x}\r\n{}\r\n", reply.body.size(), reply.body),
            reply.next == http_reply::then::ends ? "0\r\n\r\n" : ""));
    if (reply.next == http_reply::then::repeats)
      repeat(socket, reply.body);
    if (reply.next == http_reply::then::hangs_up)
      ::shutdown(socket, SHUT_RDWR);
  }
}

void model_server::answer_with(std::function<http_reply(const value&)> answer) {
  const std::lock_guard held{mutex_};
  answer_ = std::move(answer);
}

void model_server::answer_in_order(std::vector<http_reply> replies) {
  answer_with([replies = std::move(replies),
               next = std::size_t{0}](const value&) mutable {
    return replies[std::min(next++, replies.size() - 1)];
  });
}

std::string model_server::url() const {
  return fmt::format("http://127.0.0.1:{}/v1", port_);
}

std::vector<model_server::request> model_server::requests() const {
  const std::lock_guard held{mutex_};
  return requests_;
}

} // namespace troupe::core::test
