#include "providers/io/http_transfer.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/io/network_settings.hpp"

namespace troupe::core::io {
namespace {

using namespace std::chrono_literals;

/// Pieces of no more than this in all are joined, since libcurl can then send
/// the headers and the body with one write.
constexpr std::size_t largest_joined_body = std::size_t{16} * 1024;

/// libcurl holds a buffer in each direction for as long as a request lasts. It
/// adds a byte to the one that receives, which would round a power of two up to
/// the allocator's next size.
struct buffer_sizes {
  long receiving;
  long sending;
};
constexpr buffer_sizes roomy_buffers{64L * 1024 - 1, 64L * 1024};
constexpr buffer_sizes small_buffers{4L * 1024 - 1, 16L * 1024};

std::chrono::milliseconds in_milliseconds(double count) {
  return std::chrono::milliseconds{std::llround(std::clamp(count, 0.0, 1e10))};
}

/// Parses `Retry-After`, which is a number of seconds or a date.
std::optional<std::chrono::milliseconds> parse_wait(std::string_view text) {
  auto seconds = to_number(text);
  if (!seconds)
    if (const auto date = curl_getdate(std::string{text}.c_str(), nullptr);
        date > 0)
      seconds = std::difftime(date, std::time(nullptr));
  if (!seconds)
    return std::nullopt;
  return in_milliseconds(*seconds * 1000);
}

bool is_transient(CURLcode code) {
  return code != CURLE_UNSUPPORTED_PROTOCOL && code != CURLE_URL_MALFORMAT &&
         code != CURLE_PEER_FAILED_VERIFICATION &&
         code != CURLE_SSL_CACERT_BADFILE;
}

bool is_cleartext_http2(const http_request& request) {
  return request.http2 && !is_secure(request.url);
}

error out_of_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return {
      fault::transient,
      fmt::format("{}, of which it may have {}: raise 'ulimit -n', or lower "
                  "max_workers or --max-model-calls",
                  no_descriptors, limit.rlim_cur)};
}

} // namespace

bool needs_own_connection(const http_request& request) {
  // libcurl 7.88 fails when it reuses a cleartext HTTP/2 connection.
  return request.at_most_once || is_cleartext_http2(request);
}

http_transfer::http_transfer(event_loop& owner, std::uint64_t number,
                             http_request asked,
                             std::shared_ptr<http_receiver> taker,
                             transfer_news& news, std::function<void()> on_idle)
    : id(number), request(std::move(asked)), receiver(std::move(taker)),
      news_(news), idle_(owner, std::move(on_idle)) {
  wait_for(request.first_limit.value_or(request.idle_limit));
}

CURL* http_transfer::open(bool crowded) {
  easy_.reset(curl_easy_init());
  request.headers.emplace_back("Expect:"); // This saves a round trip.
  for (const auto& header : std::exchange(request.headers, {}))
    headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
  CURL* handle = easy();
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers_.get());
  const long alone = needs_own_connection(request) ? 1 : 0;
  curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, alone);
  curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, alone);
  if (is_cleartext_http2(request))
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION,
                     long{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
  curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, on_sending);
  curl_easy_setopt(handle, CURLOPT_PREREQDATA, this);
  curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, on_new_socket);
  curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, this);
  if (request.stays_open ||
      (request.method != "GET" && request.method != "DELETE"))
    configure_body();
  if (request.method != "POST")
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (const auto& signer = request.signer) {
    const auto scope = "aws:amz:" + signer->region + ":" + signer->service;
    curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, scope.c_str());
    curl_easy_setopt(handle, CURLOPT_USERNAME, signer->key_id.c_str());
    curl_easy_setopt(handle, CURLOPT_PASSWORD, signer->secret.c_str());
  }
  const auto& buffers = crowded ? small_buffers : roomy_buffers;
  if (request.may_lag) {
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, buffers.receiving);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, buffers.sending);
  }
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "troupe");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 15L);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail_.data());
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, this);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, this);
  curl_easy_setopt(handle, CURLOPT_PRIVATE, this);
  return handle;
}

void http_transfer::configure_body() {
  body_size_ = request.body.size();
  for (const auto& piece : request.pieces)
    body_size_ += piece->size();
  // libcurl signs only a body that it has whole.
  if (body_size_ <= largest_joined_body || request.signer) {
    request.body.reserve(body_size_);
    for (const auto& piece : std::exchange(request.pieces, {}))
      request.body += *piece;
  }
  if (request.stays_open || !request.pieces.empty()) {
    curl_easy_setopt(easy(), CURLOPT_POST, 1L);
    curl_easy_setopt(easy(), CURLOPT_READFUNCTION, on_upload);
    curl_easy_setopt(easy(), CURLOPT_READDATA, this);
  } else {
    curl_easy_setopt(easy(), CURLOPT_POSTFIELDS, request.body.data());
  }
  if (request.stays_open)
    return;
  curl_easy_setopt(easy(), CURLOPT_POSTFIELDSIZE_LARGE,
                   static_cast<curl_off_t>(body_size_));
  curl_easy_setopt(easy(), CURLOPT_SEEKFUNCTION, on_rewind);
  curl_easy_setopt(easy(), CURLOPT_SEEKDATA, this);
}

void http_transfer::wait_for(std::chrono::milliseconds limit) {
  // The cap keeps the sum from overflowing.
  limit_ = clock::now() + std::min<std::chrono::milliseconds>(limit, 100'000h);
  if (limit_ < timer_due_) {
    timer_due_ = limit_;
    idle_.start(limit);
  }
}

bool http_transfer::is_silent() {
  const auto left = limit_ - clock::now();
  if (left <= 0ms)
    return true;
  timer_due_ = limit_;
  idle_.start(std::chrono::ceil<std::chrono::milliseconds>(left));
  return false;
}

bool http_transfer::is_uploading() const {
  curl_off_t sent = 0;
  curl_easy_getinfo(easy(), CURLINFO_SIZE_UPLOAD_T, &sent);
  return wake_ups_ == 0 && static_cast<std::size_t>(sent) < body_size_;
}

std::optional<error> http_transfer::explain(CURLcode code) const {
  if (code == CURLE_OK)
    return std::nullopt;
  if (lacks_descriptors_ || (sendings_ == 0 && !pipe_ends{}.reading))
    return out_of_descriptors();
  if (code == CURLE_ABORTED_BY_CALLBACK)
    return error{fault::transient, "the connection closed with no reply"};
  return error{is_transient(code) ? fault::transient : fault::refused,
               detail_[0] != '\0' ? detail_.data() : curl_easy_strerror(code)};
}

http_outcome http_transfer::conclude(std::optional<error> broken) {
  if (easy_)
    curl_easy_getinfo(easy(), CURLINFO_RESPONSE_CODE, &outcome_.status);
  outcome_.unsent = sendings_ == 0;
  if (!satisfied_)
    outcome_.broken = std::move(broken);
  return std::move(outcome_);
}

void http_transfer::note_bytes() {
  if (std::exchange(last_wake_up_, news_.wake_up) != news_.wake_up)
    ++wake_ups_;
  if (request.may_lag && trickles() && !satisfied_)
    news_.trickling_since =
        std::max(began, news_.trickling_since.value_or(began));
  else
    news_.is_urgent = true;
}

std::size_t http_transfer::copy_body(char* into, std::size_t room) {
  std::size_t copied = 0;
  while (copied < room && piece_ <= request.pieces.size()) {
    const auto& from = piece_ == 0 ? request.body : *request.pieces[piece_ - 1];
    const auto size = from.copy(into + copied, room - copied, offset_);
    copied += size;
    offset_ += size;
    if (offset_ == from.size()) {
      ++piece_;
      offset_ = 0;
    }
  }
  return copied;
}

std::size_t http_transfer::on_header(char* bytes, std::size_t, std::size_t size,
                                     void* self) {
  auto& active = *static_cast<http_transfer*>(self);
  const std::string_view line{bytes, size};
  const auto colon = line.find(':');
  if (colon == std::string_view::npos)
    return size;
  const auto name = lowercase(line.substr(0, colon));
  const auto text = trim(line.substr(colon + 1));
  if (auto& wait = active.outcome_.retry_after; name == "retry-after" && !wait)
    wait = parse_wait(text);
  else if (name == "retry-after-ms" && to_number(text))
    wait = in_milliseconds(to_number(text).value_or(0));
  active.receiver->header(name, text);
  if (active.request.stays_open && name == "grpc-status") {
    active.satisfied_ = true;
    active.wait_for(50ms); // The delay lets the remaining headers arrive.
  }
  return size;
}

std::size_t http_transfer::on_body(char* bytes, std::size_t, std::size_t size,
                                   void* self) {
  using next = http_receiver::next;
  auto& active = *static_cast<http_transfer*>(self);
  if (active.satisfied_)
    return size;
  auto& status = active.outcome_.status;
  if (status == 0)
    curl_easy_getinfo(active.easy(), CURLINFO_RESPONSE_CODE, &status);
  const auto wanted = active.receiver->receive(status, {bytes, size});
  active.satisfied_ = wanted == next::satisfied;
  active.note_bytes();
  // The clock is read once for all the chunks of a wake-up.
  if (active.satisfied_)
    active.wait_for(500ms);
  else if (wanted != next::still_waiting &&
           std::exchange(active.last_progress_, active.news_.wake_up) !=
               active.news_.wake_up)
    active.wait_for(active.request.idle_limit);
  return wanted == next::abandon ? 0 : size;
}

std::size_t http_transfer::on_upload(char* bytes, std::size_t, std::size_t room,
                                     void* self) {
  auto& active = *static_cast<http_transfer*>(self);
  const auto size = active.copy_body(bytes, room);
  return size == 0 && active.request.stays_open ? CURL_READFUNC_PAUSE : size;
}

int http_transfer::on_rewind(void* self, curl_off_t offset, int whence) {
  if (offset != 0 || whence != SEEK_SET)
    return CURL_SEEKFUNC_CANTSEEK;
  auto& active = *static_cast<http_transfer*>(self);
  active.piece_ = 0;
  active.offset_ = 0;
  return CURL_SEEKFUNC_OK;
}

curl_socket_t http_transfer::on_new_socket(void* self, curlsocktype,
                                           curl_sockaddr* to) {
  const int made =
      ::socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
  static_cast<http_transfer*>(self)->lacks_descriptors_ =
      made < 0 && (errno == EMFILE || errno == ENFILE);
  make_room_above(made, 64);
  return made;
}

int http_transfer::on_sending(void* self, char*, char*, int, int port) {
  auto& active = *static_cast<http_transfer*>(self);
  active.news_.sent.emplace_back(active.id, port);
  return ++active.sendings_ > 1 && active.request.never_resent
             ? CURL_PREREQFUNC_ABORT
             : CURL_PREREQFUNC_OK;
}

} // namespace troupe::core::io
