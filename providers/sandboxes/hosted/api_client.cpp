#include "providers/sandboxes/hosted/api_client.hpp"

#include <variant>

#include <fmt/format.h>

#include "messages/text/text.hpp"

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

  struct cancelled {};

  void header(std::string_view name, std::string_view text) override {
    arrived.push(header_line{std::string{name}, std::string{text}});
  }

  next receive(long status, std::string_view bytes) override {
    arrived.push(body_part{status, std::string{bytes}});
    return next::more;
  }

  void finish(io::http_outcome end) override { arrived.push(std::move(end)); }

  io::inbox<std::variant<cancelled, header_line, body_part, io::http_outcome>>
      arrived;
};

bool is_success(long status) {
  return status / 100 == 2;
}

outcome<reply> concluded(reply got, const io::http_outcome& end) {
  if (end.broken)
    return api_failure(end.broken->kind != fault::transient
                           ? api_error_kind::refused
                       : end.unsent ? api_error_kind::unreached
                                    : api_error_kind::unsure,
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

api_error_kind usual_meaning(long status) {
  switch (status) {
  case 401:
  case 403:
    return api_error_kind::refused_key;
  case 402:
    return api_error_kind::spent_quota;
  case 404:
  case 410:
    return api_error_kind::gone;
  case 408:
    return api_error_kind::unsure;
  case 409:
    return api_error_kind::duplicate;
  case 429:
    return api_error_kind::throttled;
  default:
    return status >= 500 && status != 501 && status != 507
               ? api_error_kind::unsure
               : api_error_kind::refused;
  }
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
    return api_failure(api_error_kind::stopped, "cancelled");
  const auto receiver = std::make_shared<waiting_receiver>();
  const auto cancel = http.post(std::move(request), receiver);
  const std::stop_callback wake{
      stop, [&] { receiver->arrived.push(waiting_receiver::cancelled{}); }};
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
      cancel();
      return api_failure(api_error_kind::stopped, "cancelled");
    }
    got.status = part->status;
    if (!read || !is_success(got.status)) {
      got.body += part->bytes;
    } else if (!read(part->bytes)) {
      cancel();
      return got;
    }
    if (got.body.size() > largest_reply) {
      cancel();
      return api_failure(api_error_kind::unsure,
                         "the reply is over " + in_mebibytes(largest_reply));
    }
  }
}

api_error error_in(const reply& refusal) {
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
    return api_failure(judge(*got));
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

bool mentions(const api_error& why,
              std::initializer_list<std::string_view> parts) {
  const auto words = lowercase(why.words);
  return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) {
    return words.find(part) != std::string::npos;
  });
}

} // namespace troupe::core::hosted
