// The least that agents which stream can cost: libcurl's multi interface and
// simdjson's On Demand parser, with no actors, journal or sandbox.
//
//   bare_client URL AGENTS PAUSE [CA_FILE]
//
// Each agent reads the files that it is asked for, and appends to its request
// instead of encoding it again. The URL's end chooses the wire format. With a
// PAUSE, the client sleeps that many milliseconds before each poll, so that one
// read takes many chunks. It prints each agent's answer.

#include <array>
#include <chrono>
#include <cstdio>
#include <deque>
#include <stdexcept>
#include <thread>

#include <curl/curl.h>
#include <fmt/format.h>
#include <simdjson.h>

#include "providers/io/descriptor.hpp"

namespace {

using simdjson::ondemand::document;

enum class wire : std::uint8_t { chat, messages, responses };

std::string json_string(std::string_view text) {
  std::string out = "\"";
  for (std::size_t plain = 0; !text.empty(); text.remove_prefix(plain + 1)) {
    for (plain = 0; plain < text.size() && text[plain] != '"' &&
                    text[plain] != '\\' &&
                    static_cast<unsigned char>(text[plain]) >= ' ';)
      ++plain;
    out += text.substr(0, plain);
    if (plain == text.size())
      break;
    if (text[plain] == '\n')
      out += "\\n";
    else
      out += fmt::format("\\u{:04x}", int{text[plain]});
  }
  return out + '"';
}

std::string content_of(const std::string& path) {
  const troupe::core::descriptor file{::open(path.c_str(), O_RDONLY)};
  std::array<char, 65536> bytes; // NOLINT: `read` fills it.
  const auto size = ::read(file.get(), bytes.data(), bytes.size());
  if (size < 0)
    throw std::runtime_error{"cannot read " + path};
  return {bytes.data(), static_cast<std::size_t>(size)};
}

void append_text(simdjson::simdjson_result<simdjson::ondemand::value> field,
                 std::string& to) {
  if (std::string_view text; field.get(text) == simdjson::SUCCESS)
    to += text;
}

class agent {
public:
  agent(wire format, simdjson::ondemand::parser& parser)
      : format_(format), parser_(parser),
        body_(fmt::format(
            R"({{"model":"m","stream":true,"{}":[{{"role":"user","content":"go"}}]}})",
            format == wire::responses ? "input" : "messages")) {
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, this);
    offer_body();
  }
  agent(const agent&) = delete;
  agent& operator=(const agent&) = delete;
  ~agent() { curl_easy_cleanup(easy); }

  /// Makes the reply's tool call. Returns false if there was none.
  bool take_turn() {
    if (call_.empty())
      return false;
    const simdjson::padded_string given{arguments_};
    document parsed = parser_.iterate(given);
    const auto file =
        json_string(content_of(std::string{std::string_view{parsed["path"]}}));
    body_.resize(body_.size() - 2);
    append_turn(file);
    body_ += "]}";
    text.clear();
    call_.clear();
    arguments_.clear();
    offer_body();
    return true;
  }

  CURL* const easy = curl_easy_init();
  std::string text;

private:
  void offer_body() const {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body_.data());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(body_.size()));
  }

  void append_turn(const std::string& file) {
    const auto said = json_string(text);
    if (format_ == wire::chat)
      body_ += fmt::format(
          R"(,{{"role":"assistant","content":{0},"tool_calls":[{{"id":"{1}","type":"function",)"
          R"("function":{{"name":"read_file","arguments":{2}}}}}]}},)"
          R"({{"role":"tool","tool_call_id":"{1}","content":{3}}})",
          said, call_, json_string(arguments_), file);
    else if (format_ == wire::messages)
      body_ += fmt::format(
          R"(,{{"role":"assistant","content":[{{"type":"text","text":{0}}},)"
          R"({{"type":"tool_use","id":"{1}","name":"read_file","input":{2}}}]}},)"
          R"({{"role":"user","content":[{{"type":"tool_result","tool_use_id":"{1}","content":{3}}}]}})",
          said, call_, arguments_, file);
    else
      body_ += fmt::format(
          R"(,{{"role":"assistant","content":{0}}},)"
          R"({{"type":"function_call","call_id":"{1}","name":"read_file","arguments":{2}}},)"
          R"({{"type":"function_call_output","call_id":"{1}","output":{3}}})",
          said, call_, json_string(arguments_), file);
  }

  static std::size_t on_bytes(char* bytes, std::size_t, std::size_t size,
                              void* self) {
    try {
      static_cast<agent*>(self)->feed({bytes, size});
    } catch (const std::exception&) {
      return 0;
    }
    return size;
  }

  void feed(std::string_view bytes) {
    pending_.reserve(pending_.size() + bytes.size() +
                     simdjson::SIMDJSON_PADDING);
    std::string_view rest = pending_ += bytes;
    for (auto end = rest.find('\n'); end != rest.npos; end = rest.find('\n')) {
      if (rest.starts_with("data: {")) {
        document event = parser_.iterate(rest.data() + 6, end - 6,
                                         end - 6 + simdjson::SIMDJSON_PADDING);
        if (format_ == wire::chat)
          read_chat(event);
        else if (format_ == wire::messages)
          read_messages(event);
        else
          read_responses(event);
      }
      rest.remove_prefix(end + 1);
    }
    pending_.erase(0, pending_.size() - rest.size());
  }

  void read_chat(document& event) {
    for (auto choice : event["choices"])
      for (auto field : choice["delta"].get_object()) {
        if (field.key() == "content")
          append_text(field.value(), text);
        else if (field.key() == "tool_calls")
          for (auto call : field.value()) {
            append_text(call["id"], call_);
            append_text(call["function"]["arguments"], arguments_);
          }
      }
  }

  void read_messages(document& event) {
    const std::string_view type = event["type"];
    if (type == "content_block_start") {
      append_text(event["content_block"]["id"], call_);
    } else if (type == "content_block_delta") {
      auto delta = event["delta"];
      if (std::string_view{delta["type"]} == "text_delta")
        append_text(delta["text"], text);
      else
        append_text(delta["partial_json"], arguments_);
    }
  }

  void read_responses(document& event) {
    const std::string_view type = event["type"];
    if (type == "response.output_text.delta") {
      append_text(event["delta"], text);
    } else if (type == "response.output_item.done") {
      auto item = event["item"];
      if (std::string_view{item["type"]} == "function_call") {
        append_text(item["call_id"], call_);
        append_text(item["arguments"], arguments_);
      }
    }
  }

  wire format_;
  simdjson::ondemand::parser& parser_;
  std::string body_;
  std::string pending_;
  std::string call_;
  std::string arguments_;
};

void drive(CURLM* multi, long agents, std::chrono::milliseconds pause) {
  while (agents > 0) {
    int count = 0;
    std::this_thread::sleep_for(pause);
    curl_multi_poll(multi, nullptr, 0, 1000, nullptr);
    curl_multi_perform(multi, &count);
    while (const CURLMsg* done = curl_multi_info_read(multi, &count)) {
      if (done->data.result != CURLE_OK)
        throw std::runtime_error{curl_easy_strerror(done->data.result)};
      agent* whose = nullptr;
      curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &whose);
      curl_multi_remove_handle(multi, whose->easy);
      if (whose->take_turn())
        curl_multi_add_handle(multi, whose->easy);
      else
        --agents;
    }
  }
}

void run(const std::string& url, long count, std::chrono::milliseconds pause,
         const char* authority) {
  const auto format = url.ends_with("/messages")    ? wire::messages
                      : url.ends_with("/responses") ? wire::responses
                                                    : wire::chat;
  CURLM* multi = curl_multi_init();
  curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, count);
  curl_slist* headers = curl_slist_append(curl_slist_append(nullptr, "Expect:"),
                                          "Content-Type: application/json");
  simdjson::ondemand::parser parser;
  std::deque<agent> agents;
  for (long made = 0; made < count; ++made) {
    CURL* easy = agents.emplace_back(format, parser).easy;
    curl_easy_setopt(easy, CURLOPT_URL, url.c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 65536L);
    if (authority != nullptr) {
      // These settings share connections, and read the authority once.
      curl_multi_setopt(multi, CURLMOPT_MAX_HOST_CONNECTIONS,
                        (count + 99) / 100);
      curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L);
      curl_easy_setopt(easy, CURLOPT_CAINFO, authority);
      curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
    }
    curl_multi_add_handle(multi, easy);
  }
  drive(multi, count, pause);
  for (const auto& each : agents)
    fmt::print("{}\n", each.text);
  agents.clear();
  curl_multi_cleanup(multi);
  curl_slist_free_all(headers);
}

} // namespace

int main(int count, char** words) try {
  if (count < 4)
    throw std::runtime_error{"usage: bare_client URL AGENTS PAUSE [CA_FILE]"};
  run(words[1], std::stol(words[2]),
      std::chrono::milliseconds{std::stol(words[3])}, words[4]);
  return 0;
} catch (const std::exception& why) {
  std::fprintf(stderr, "bare_client: %s\n", why.what());
  return 1;
}
