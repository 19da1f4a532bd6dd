// A model on loopback that streams, in all three wire formats. It prints its
// port, and ends with its input. A request's path says what it does:
//
//   /TURNS/CHUNKS/PACE/WINDOW/v1/{chat/completions,messages,responses}
//
// Each reply is CHUNKS deltas of " word", PACE milliseconds apart. It also
// calls read_file on call_1.txt, call_2.txt and so on, until the request holds
// the last line of TURNS such files. If WINDOW is not 0, a request of more
// bytes than that overflows the context.

#include <chrono>
#include <cstdio>
#include <map>
#include <memory>
#include <queue>
#include <tuple>

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <strings.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "providers/io/descriptor.hpp"

namespace {

using troupe::core::descriptor;
using clock_type = std::chrono::steady_clock;

constexpr std::string_view last_line = "END OF FILE";

/// A call's arguments, as a JSON string.
std::string arguments_of(const std::string& call) {
  return R"("{\"path\":\")" + call + R"(.txt\"}")";
}

/// The events of one reply. `word` comes once for each chunk.
struct reply {
  std::string start;
  std::string word;
  std::string end;
};

std::string chat_event(std::string_view rest) {
  return fmt::format(
      R"(data: {{"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk",)"
      R"("created":1760000000,"model":"m","service_tier":"default",)"
      R"("system_fingerprint":"fp_0123456789",{}}})"
      "\n\n",
      rest);
}

std::string chat_delta(std::string_view delta,
                       std::string_view finish = "null") {
  return chat_event(fmt::format(
      R"("usage":null,"choices":[{{"index":0,"delta":{},"logprobs":null,"finish_reason":{}}}])",
      delta, finish));
}

reply chat_reply(const std::string& call) {
  std::string end;
  if (!call.empty())
    end =
        chat_delta(fmt::format(
            R"({{"tool_calls":[{{"index":0,"id":"{}","type":"function",)"
            R"("function":{{"name":"read_file","arguments":""}}}}]}})",
            call)) +
        chat_delta(fmt::format(
            R"({{"tool_calls":[{{"index":0,"function":{{"arguments":{}}}}}]}})",
            arguments_of(call)));
  end += chat_delta("{}", call.empty() ? R"("stop")" : R"("tool_calls")");
  end += chat_event(
      R"("choices":[],"usage":{"prompt_tokens":9,"completion_tokens":5,"total_tokens":14})");
  return {chat_delta(R"({"role":"assistant","content":""})"),
          chat_delta(R"({"content":" word"})"), end + "data: [DONE]\n\n"};
}

std::string named_event(std::string_view type, std::string_view rest) {
  return fmt::format("event: {0}\ndata: {{\"type\":\"{0}\"{1}{2}}}\n\n", type,
                     rest.empty() ? "" : ",", rest);
}

reply messages_reply(const std::string& call) {
  reply made;
  made.start =
      named_event(
          "message_start",
          R"("message":{"id":"msg_1","type":"message","role":"assistant","model":"m",)"
          R"("content":[],"usage":{"input_tokens":9,"output_tokens":1}})") +
      named_event("content_block_start",
                  R"("index":0,"content_block":{"type":"text","text":""})");
  made.word =
      named_event("content_block_delta",
                  R"("index":0,"delta":{"type":"text_delta","text":" word"})");
  made.end = named_event("content_block_stop", R"("index":0)");
  if (!call.empty())
    made.end +=
        named_event(
            "content_block_start",
            fmt::format(
                R"("index":1,"content_block":{{"type":"tool_use","id":"{}","name":"read_file","input":{{}}}})",
                call)) +
        named_event(
            "content_block_delta",
            fmt::format(
                R"("index":1,"delta":{{"type":"input_json_delta","partial_json":{}}})",
                arguments_of(call))) +
        named_event("content_block_stop", R"("index":1)");
  made.end +=
      named_event(
          "message_delta",
          fmt::format(
              R"("delta":{{"stop_reason":"{}"}},"usage":{{"output_tokens":5}})",
              call.empty() ? "end_turn" : "tool_use")) +
      named_event("message_stop", "");
  return made;
}

reply responses_reply(const std::string& call, std::size_t chunks) {
  constexpr std::string_view id =
      "msg_0123456789abcdef0123456789abcdef01234567";
  std::string text;
  for (std::size_t at = 0; at < chunks; ++at)
    text += " word";
  auto items = fmt::format(
      R"({{"id":"{}","type":"message","status":"completed","role":"assistant",)"
      R"("content":[{{"type":"output_text","annotations":[],"text":"{}"}}]}})",
      id, text);
  reply made;
  made.start = named_event(
      "response.created",
      R"("response":{"id":"resp_1","status":"in_progress","output":[]})");
  made.word = named_event(
      "response.output_text.delta",
      fmt::format(
          R"("sequence_number":1,"item_id":"{}","output_index":0,"content_index":0,"delta":" word","logprobs":[])",
          id));
  made.end = named_event("response.output_item.done",
                         R"("output_index":0,"item":)" + items);
  if (!call.empty()) {
    const auto item = fmt::format(
        R"({{"id":"fc_1","type":"function_call","status":"completed","call_id":"{}","name":"read_file","arguments":{}}})",
        call, arguments_of(call));
    made.end += named_event("response.output_item.done",
                            R"("output_index":1,"item":)" + item);
    items += "," + item;
  }
  made.end += named_event(
      "response.completed",
      fmt::format(
          R"("response":{{"id":"resp_1","status":"completed","output":[{}],)"
          R"("usage":{{"input_tokens":9,"output_tokens":5,"total_tokens":14}}}})",
          items));
  return made;
}

std::string http_chunk(std::string_view bytes) {
  return fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

struct client {
  descriptor socket;
  std::string received;
  std::string unsent;
  bool waits_to_write = false;
  const reply* replying = nullptr;
  std::size_t words_left = 0;
  std::chrono::milliseconds pace{};
};

class server {
public:
  /// Returns false if the server cannot listen.
  bool run() {
    sockaddr_in address{.sin_family = AF_INET,
                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (::bind(listener_.get(), generic, size) != 0 ||
        ::listen(listener_.get(), 65535) != 0 ||
        ::getsockname(listener_.get(), generic, &size) != 0)
      return false;
    fmt::print("{}\n", ntohs(address.sin_port));
    std::fflush(stdout);
    watch(EPOLL_CTL_ADD, STDIN_FILENO, EPOLLIN);
    watch(EPOLL_CTL_ADD, listener_.get(), EPOLLIN);
    while (poll())
      send_due_words();
    return true;
  }

private:
  using appointment =
      std::pair<clock_type::time_point, std::shared_ptr<client>>;

  void watch(int operation, int file, std::uint32_t events) const {
    epoll_event wanted{.events = events, .data = {.fd = file}};
    ::epoll_ctl(poller_.get(), operation, file, &wanted);
  }

  bool poll() {
    std::array<epoll_event, 256> ready{};
    const int count = ::epoll_wait(poller_.get(), ready.data(), ready.size(),
                                   due_.empty() ? -1 : 1);
    for (int at = 0; at < count; ++at) {
      const int file = ready[static_cast<std::size_t>(at)].data.fd;
      if (file == STDIN_FILENO)
        return false;
      if (file == listener_.get())
        accept_all();
      else if (const auto from = clients_.at(file); !serve(from)) {
        from->socket = {};
        clients_.erase(file);
      }
    }
    return true;
  }

  void accept_all() {
    while (descriptor socket{
        ::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK)}) {
      const int number = socket.get();
      const int on = 1;
      ::setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      watch(EPOLL_CTL_ADD, number, EPOLLIN);
      clients_[number] = std::make_shared<client>(client{std::move(socket)});
    }
  }

  /// Returns false if the client has gone.
  bool serve(const std::shared_ptr<client>& from) {
    flush(*from);
    const auto size =
        ::read(from->socket.get(), buffer_.data(), buffer_.size());
    if (size <= 0)
      return size < 0 && errno == EAGAIN;
    auto& bytes = from->received;
    bytes.append(buffer_.data(), static_cast<std::size_t>(size));
    const auto head_end = bytes.find("\r\n\r\n");
    if (head_end == std::string::npos)
      return true;
    const auto head = bytes.substr(0, head_end);
    const char* length = ::strcasestr(head.c_str(), "content-length:");
    const auto body = std::string_view{bytes}.substr(head_end + 4);
    if (length != nullptr && body.size() < std::strtoul(length + 15, {}, 10))
      return true;
    answer(from, head.substr(0, head.find('\r')), body);
    bytes = std::string{};
    return true;
  }

  void answer(const std::shared_ptr<client>& to, const std::string& line,
              std::string_view body) {
    std::array<std::size_t, 4> numbers{};
    std::size_t slash = 0;
    for (auto& number : numbers) {
      slash = line.find('/', slash) + 1;
      number = std::strtoul(line.c_str() + slash, nullptr, 10);
    }
    const auto [turns, chunks, pace, window] = numbers;
    if (window != 0 && body.size() > window)
      return refuse(*to);
    const auto turn = files_in(body);
    to->replying = &reply_for(line, turn < turns ? turn + 1 : 0, chunks);
    to->words_left = chunks;
    to->pace = std::chrono::milliseconds{pace};
    to->unsent += to->replying->start;
    go_on(to, clock_type::now());
  }

  static std::size_t files_in(std::string_view body) {
    std::size_t count = 0;
    while (const void* found = ::memmem(body.data(), body.size(),
                                        last_line.data(), last_line.size())) {
      body = {static_cast<const char*>(found) + 1, body.data() + body.size()};
      ++count;
    }
    return count;
  }

  void refuse(client& to) const {
    constexpr std::string_view why =
        R"({"error":{"code":"context_length_exceeded","message":"This model's maximum context length is exceeded."}})";
    to.unsent +=
        fmt::format("HTTP/1.1 400 Bad Request\r\nContent-Length: {}\r\n\r\n{}",
                    why.size(), why);
    flush(to);
  }

  /// Gives the reply as HTTP. A `call` of 0 means none.
  const reply& reply_for(const std::string& line, std::size_t call,
                         std::size_t chunks) {
    auto [found, is_new] = replies_.try_emplace({line, call});
    auto& made = found->second;
    if (!is_new)
      return made;
    const auto id = call == 0 ? "" : fmt::format("call_{}", call);
    made = line.find("/messages") != line.npos    ? messages_reply(id)
           : line.find("/responses") != line.npos ? responses_reply(id, chunks)
                                                  : chat_reply(id);
    made = {"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
            "Transfer-Encoding: chunked\r\n\r\n" +
                http_chunk(made.start),
            http_chunk(made.word), http_chunk(made.end) + http_chunk("")};
    return made;
  }

  /// Sends the next word, or all of them if there is no pace.
  void go_on(const std::shared_ptr<client>& to, clock_type::time_point now) {
    const bool is_paced = to->pace.count() > 0;
    if (is_paced && to->words_left > 0) {
      --to->words_left;
      to->unsent += to->replying->word;
      due_.emplace(now + to->pace, to);
    } else {
      for (; to->words_left > 0; --to->words_left)
        to->unsent += to->replying->word;
      to->unsent += to->replying->end;
    }
    flush(*to);
  }

  void send_due_words() {
    for (const auto now = clock_type::now();
         !due_.empty() && due_.top().first <= now;) {
      const auto next = due_.top();
      due_.pop();
      if (next.second->socket)
        go_on(next.second, next.first);
    }
  }

  void flush(client& to) const {
    if (to.unsent.empty())
      return;
    const auto sent = ::send(to.socket.get(), to.unsent.data(),
                             to.unsent.size(), MSG_NOSIGNAL);
    if (sent > 0)
      to.unsent = to.unsent.substr(static_cast<std::size_t>(sent));
    const bool waits = !to.unsent.empty();
    if (std::exchange(to.waits_to_write, waits) != waits)
      watch(EPOLL_CTL_MOD, to.socket.get(),
            waits ? EPOLLIN | EPOLLOUT : EPOLLIN);
  }

  descriptor listener_{::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)};
  descriptor poller_{::epoll_create1(0)};
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 20U);
  std::map<int, std::shared_ptr<client>> clients_;
  std::map<std::pair<std::string, std::size_t>, reply> replies_;
  std::priority_queue<appointment, std::vector<appointment>, std::greater<>>
      due_;
};

} // namespace

int main() {
  return server{}.run() ? 0 : 1;
}
