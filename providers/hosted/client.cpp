#include "providers/hosted/client.hpp"

#include <variant>

#include <arpa/inet.h>
#include <fmt/format.h>

#include "messages/values/text.hpp"
#include "providers/io/libcurl.hpp"

namespace troupe::core::hosted {
namespace {

constexpr std::size_t largest_reply = 64 * 1024 * 1024;

/// Hands a reply from the I/O thread to the thread that waits for it.
struct waiting_receiver final : io::http_receiver {
  struct header_line {
    std::string name;
    std::string text;
  };

  struct body_part {
    long status = 0;
    std::string bytes;
  };

  struct withdrawn {};

  void header(std::string_view name, std::string_view text) override {
    arrived.push(header_line{std::string{name}, std::string{text}});
  }

  next receive(long status, std::string_view bytes) override {
    arrived.push(body_part{status, std::string{bytes}});
    return next::more;
  }

  void finish(io::http_outcome end) override { arrived.push(std::move(end)); }

  io::inbox<std::variant<withdrawn, header_line, body_part, io::http_outcome>>
      arrived;
};

bool is_success(long status) {
  return status / 100 == 2;
}

outcome<reply> concluded(reply got, const io::http_outcome& end) {
  if (end.broken)
    return snagged(end.broken->kind != fault::transient ? snag::refused
                   : end.unsent                         ? snag::unreached
                                                        : snag::unsure,
                   end.broken->message);
  got.status = end.status;
  got.retry_after = end.retry_after;
  return got;
}

std::string message_in(const reply& refusal) {
  const auto body = refusal.json();
  for (const auto text :
       {text_field(field(body, "error"), "message"),
        text_field(body, "message"), text_field(body, "Message"),
        text_field(body, "error")})
    if (!text.empty())
      return std::string{text};
  return std::string{trim(refusal.body)};
}

snag usual_meaning(long status) {
  switch (status) {
  case 401:
  case 403:
    return snag::refused_key;
  case 402:
    return snag::spent_quota;
  case 404:
  case 410:
    return snag::gone;
  case 408:
    return snag::unsure;
  case 409:
    return snag::duplicate;
  case 429:
    return snag::throttled;
  default:
    return status >= 500 && status != 501 && status != 507 ? snag::unsure
                                                           : snag::refused;
  }
}

/// As libcurl, which will dial it, reads the address.
std::string part_of_url(const std::string& url, CURLUPart which) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed{curl_url(),
                                                        curl_url_cleanup};
  char* part = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), which, &part, 0) != CURLUE_OK)
    return {};
  const std::unique_ptr<char, void (*)(void*)> owned{part, curl_free};
  return lowercase(part);
}

bool is_on_loopback(const std::string& url) {
  const auto name = part_of_url(url, CURLUPART_HOST);
  in_addr number{};
  return name == "localhost" || name == "[::1]" ||
         (name.starts_with("127.") &&
          ::inet_pton(AF_INET, name.c_str(), &number) == 1);
}

} // namespace

std::string reply::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

value reply::json() const {
  return parse_json(body).value_or(value{});
}

outcome<reply> send(io::http_client& http, io::http_request request,
                    const std::stop_token& stop, const body_reader& read) {
  if (stop.stop_requested())
    return snagged(snag::stopped, "cancelled");
  const auto receiver = std::make_shared<waiting_receiver>();
  const auto withdraw = http.post(std::move(request), receiver);
  const std::stop_callback wake{
      stop, [&] { receiver->arrived.push(waiting_receiver::withdrawn{}); }};
  for (reply got;;) {
    auto next = receiver->arrived.take();
    if (const auto* end = std::get_if<io::http_outcome>(&next))
      return concluded(std::move(got), *end);
    if (auto* line = std::get_if<waiting_receiver::header_line>(&next)) {
      got.headers[line->name] = std::move(line->text);
      continue;
    }
    const auto* part = std::get_if<waiting_receiver::body_part>(&next);
    if (part == nullptr) {
      withdraw();
      return snagged(snag::stopped, "cancelled");
    }
    got.status = part->status;
    if (!read || !is_success(got.status)) {
      got.body += part->bytes;
    } else if (!read(part->bytes)) {
      withdraw();
      return got;
    }
    if (got.body.size() > largest_reply) {
      withdraw();
      return snagged(snag::unsure,
                     "the reply is over " + in_mebibytes(largest_reply));
    }
  }
}

trouble trouble_in(const reply& refusal) {
  const auto said = excerpt(message_in(refusal), 400);
  return {usual_meaning(refusal.status),
          fmt::format("HTTP {}{}{}", refusal.status, said.empty() ? "" : ": ",
                      said),
          refusal.retry_after};
}

io::http_request client::request(std::string method, std::string_view path,
                                 const value& body) const {
  io::http_request made{.url = address + std::string{path},
                        .headers = headers,
                        .idle_limit = std::chrono::seconds{75},
                        .method = std::move(method),
                        .signer = signer};
  if (!body.is_null()) {
    made.headers.emplace_back("Content-Type: application/json");
    made.body = to_json(body);
  }
  return made;
}

outcome<reply> client::fetch(io::http_request request,
                             const body_reader& read) const {
  auto got = send(*http, std::move(request), stop, read);
  if (got && !is_success(got->status))
    return snagged(judge(*got));
  return got;
}

outcome<value> client::call(std::string method, std::string_view path,
                            const value& body) const {
  return fetch(request(std::move(method), path, body)).map(&reply::json);
}

outcome<reply> client::fetch_once(io::http_request request) const {
  request.never_resent = true;
  return fetch(std::move(request));
}

outcome<void> client::tell(std::string method, std::string_view path,
                           const value& body) const {
  return fetch(request(std::move(method), path, body)).map([](const reply&) {});
}

outcome<void> client::post_file(std::string_view path,
                                std::string_view text) const {
  auto form = request("POST", path);
  form.headers.emplace_back(
      "Content-Type: multipart/form-data; boundary=troupe");
  form.body = fmt::format(
      "--troupe\r\n"
      "Content-Disposition: form-data; name=\"file\"; filename=\"file\"\r\n"
      "Content-Type: application/octet-stream\r\n\r\n{}\r\n--troupe--\r\n",
      text);
  return fetch(std::move(form)).map([](const reply&) {});
}

std::string url_encoded(std::string_view text) {
  const std::unique_ptr<char, void (*)(void*)> escaped{
      curl_easy_escape(nullptr, std::string{text}.c_str(),
                       static_cast<int>(text.size())),
      curl_free};
  return escaped.get();
}

bool may_carry_keys(const std::string& named, const std::string& configured) {
  const auto scheme = part_of_url(named, CURLUPART_SCHEME);
  return scheme == "https" || (scheme == "http" && is_on_loopback(named) &&
                               is_on_loopback(configured));
}

bool mentions(const trouble& why,
              std::initializer_list<std::string_view> parts) {
  const auto words = lowercase(why.words);
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) {
    return words.find(part) != std::string::npos;
  });
}

} // namespace troupe::core::hosted
