#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "messages/values/value.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::test {

struct http_reply {
  int status = 200; ///< A status of zero hangs up with no reply.
  std::string body;
  std::string headers; ///< Each header ends in CRLF.
  /// This says what the server does after it has sent the body.
  enum class then : std::uint8_t {
    ends,
    hangs_up,
    goes_silent,
    repeats, ///< It sends the body again until the client hangs up.
  } next{};
};

http_reply says(const std::string& text);
http_reply calls(const std::string& tool, const value& arguments);

/// Serves real HTTP/1.1 on loopback, with keep-alive and chunked replies.
class model_server {
public:
  struct request {
    std::string head;
    value body;
  };

  model_server();
  ~model_server();

  /// `answer` is called for one request at a time.
  void answer_with(std::function<http_reply(const value& body)> answer);

  /// Gives these replies in order, and then repeats the last.
  void answer_in_order(std::vector<http_reply> replies);

  std::string url() const;
  std::vector<request> requests() const;
  int connections() const { return connections_; }
  int hung_up() const { return hung_up_; }

private:
  void serve(int socket);

  descriptor listener_;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::function<http_reply(const value&)> answer_;
  std::vector<request> requests_;
  std::vector<std::pair<descriptor, std::thread>> clients_;
  std::atomic<int> connections_ = 0;
  std::atomic<int> hung_up_ = 0;
  std::thread acceptor_;
};

/// Gives the text of the last message of a request.
std::string last_message(const value& body);

} // namespace troupe::core::test
