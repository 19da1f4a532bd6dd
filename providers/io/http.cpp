#include "providers/io/http.hpp"

#include <cmath>

#include "messages/text/text.hpp"
#include "providers/io/libcurl.hpp"

namespace troupe::core::io {
namespace {

using namespace std::chrono_literals;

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

bool is_secure(std::string_view url) {
  return lowercase(url.substr(0, 6)) == "https:";
}

bool is_transient(CURLcode code) {
  return code != CURLE_UNSUPPORTED_PROTOCOL && code != CURLE_URL_MALFORMAT &&
         code != CURLE_PEER_FAILED_VERIFICATION &&
         code != CURLE_SSL_CACERT_BADFILE;
}

/// The proxies and certificate authorities that an environment names. libcurl
/// by itself would read the proxies from the process's environment, and would
/// ignore the authorities.
struct network_settings {
  explicit network_settings(const environment& host)
      : http_proxy(host.first_of({"http_proxy", "all_proxy", "ALL_PROXY"})),
        https_proxy(host.first_of(
            {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})),
        no_proxy(host.first_of({"no_proxy", "NO_PROXY"})),
        authority_file(host.first_of({"CURL_CA_BUNDLE", "SSL_CERT_FILE"})),
        authority_folder(host.first_of({"CURL_CA_BUNDLE"}).empty()
                             ? host.first_of({"SSL_CERT_DIR"})
                             : "") {}

  void apply_to(CURL* easy, std::string_view url) const {
    curl_easy_setopt(easy, CURLOPT_PROXY,
                     (is_secure(url) ? https_proxy : http_proxy).c_str());
    curl_easy_setopt(easy, CURLOPT_NOPROXY, no_proxy.c_str());
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    // A burst of requests waits for one handshake, to learn whether one HTTP/2
    // connection can carry them all.
    curl_easy_setopt(easy, CURLOPT_PIPEWAIT, is_secure(url) ? 1L : 0L);
    if (!authority_file.empty())
      for (const auto option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO})
        curl_easy_setopt(easy, option, authority_file.c_str());
    if (!authority_folder.empty())
      for (const auto option : {CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH})
        curl_easy_setopt(easy, option, authority_folder.c_str());
  }

  std::string http_proxy;
  std::string https_proxy;
  std::string no_proxy;
  std::string authority_file;
  std::string authority_folder;
};

struct transfer {
  transfer(event_loop& owner, std::function<void()> on_idle)
      : idle(owner, std::move(on_idle)) {}

  std::uint64_t id = 0;
  http_request request;
  std::shared_ptr<http_receiver> receiver;
  http_outcome outcome;
  bool satisfied = false;
  int sendings = 0;
  std::size_t uploaded = 0; ///< Counted only for a request that stays open.
  std::array<char, CURL_ERROR_SIZE> detail{};
  timer idle;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers{
      nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy{curl_easy_init(),
                                              curl_easy_cleanup};
};

std::size_t on_header(char* bytes, std::size_t, std::size_t size, void* self) {
  auto& active = *static_cast<transfer*>(self);
  const std::string_view line{bytes, size};
  const auto colon = line.find(':');
  if (colon == std::string_view::npos)
    return size;
  const auto name = lowercase(line.substr(0, colon));
  const auto text = trim(line.substr(colon + 1));
  if (auto& wait = active.outcome.retry_after; name == "retry-after" && !wait)
    wait = parse_wait(text);
  else if (name == "retry-after-ms" && to_number(text))
    wait = in_milliseconds(to_number(text).value_or(0));
  active.receiver->header(name, text);
  if (active.request.stays_open && name == "grpc-status") {
    active.satisfied = true;
    active.idle.start(50ms); // The delay lets the remaining headers arrive.
  }
  return size;
}

std::size_t on_body(char* bytes, std::size_t, std::size_t size, void* self) {
  auto& active = *static_cast<transfer*>(self);
  if (active.satisfied)
    return size;
  long status = 0;
  curl_easy_getinfo(active.easy.get(), CURLINFO_RESPONSE_CODE, &status);
  const auto next = active.receiver->receive(status, {bytes, size});
  active.satisfied = next == http_receiver::next::satisfied;
  if (next != http_receiver::next::still_waiting)
    active.idle.start(active.satisfied ? 500ms : active.request.idle_limit);
  return next == http_receiver::next::abandon ? 0 : size;
}

int on_sending(void* self, char*, char*, int, int) {
  auto& active = *static_cast<transfer*>(self);
  return ++active.sendings > 1 && active.request.never_resent
             ? CURL_PREREQFUNC_ABORT
             : CURL_PREREQFUNC_OK;
}

std::size_t on_upload(char* bytes, std::size_t, std::size_t room, void* self) {
  auto& active = *static_cast<transfer*>(self);
  const auto size = active.request.body.copy(bytes, room, active.uploaded);
  active.uploaded += size;
  return size > 0 ? size : CURL_READFUNC_PAUSE;
}

void configure_body(transfer& active) {
  const auto& request = active.request;
  CURL* easy = active.easy.get();
  if (request.stays_open) {
    curl_easy_setopt(easy, CURLOPT_POST, 1L);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_upload);
    curl_easy_setopt(easy, CURLOPT_READDATA, &active);
  } else if (request.method != "GET" && request.method != "DELETE") {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body.size()));
  }
}

void configure(transfer& active) {
  auto& request = active.request;
  for (const auto& piece : std::exchange(request.pieces, {}))
    request.body += *piece;
  request.headers.emplace_back("Expect:"); // This saves a round trip.
  for (const auto& header : request.headers)
    active.headers.reset(
        curl_slist_append(active.headers.release(), header.c_str()));
  CURL* easy = active.easy.get();
  curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, active.headers.get());
  // libcurl 7.88 fails when it reuses a cleartext HTTP/2 connection.
  const bool cleartext_http2 = request.http2 && !is_secure(request.url);
  const long alone = request.at_most_once || cleartext_http2 ? 1 : 0;
  curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, alone);
  curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, alone);
  if (cleartext_http2)
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
                     long{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_sending);
  curl_easy_setopt(easy, CURLOPT_PREREQDATA, &active);
  configure_body(active);
  if (request.method != "POST")
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (const auto& signer = request.signer) {
    const auto scope = "aws:amz:" + signer->region + ":" + signer->service;
    curl_easy_setopt(easy, CURLOPT_AWS_SIGV4, scope.c_str());
    curl_easy_setopt(easy, CURLOPT_USERNAME, signer->key_id.c_str());
    curl_easy_setopt(easy, CURLOPT_PASSWORD, signer->secret.c_str());
  }
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "troupe");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, 15L);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, active.detail.data());
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, &active);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &active);
  curl_easy_setopt(easy, CURLOPT_PRIVATE, &active);
}

} // namespace

/// The requests in flight. Every method runs on the I/O thread.
class http_client::transfers {
public:
  transfers(event_loop& owner, const environment& host)
      : loop_(owner), network_(host) {}

  void start(std::uint64_t id, http_request request,
             std::shared_ptr<http_receiver> receiver) {
    // libcurl is not started before the first request, since starting TLS takes
    // milliseconds.
    try {
      if (multi_ == nullptr)
        open();
    } catch (const std::runtime_error& why) {
      http_outcome unopened;
      unopened.broken = error{fault::refused, why.what()};
      unopened.unsent = true;
      return receiver->finish(std::move(unopened));
    }
    auto& active = active_[id] = std::make_unique<transfer>(loop_, [this, id] {
      finish(id, error{fault::transient, "the server went silent"});
    });
    active->id = id;
    active->request = std::move(request);
    active->receiver = std::move(receiver);
    configure(*active);
    network_.apply_to(active->easy.get(), active->request.url);
    active->idle.start(
        active->request.first_limit.value_or(active->request.idle_limit));
    curl_multi_add_handle(multi_, active->easy.get());
  }

  std::unique_ptr<transfer> remove_transfer(std::uint64_t id) {
    auto held = active_.extract(id);
    if (!held)
      return nullptr;
    curl_multi_remove_handle(multi_, held.mapped()->easy.get());
    return std::move(held.mapped());
  }

  void close() {
    if (multi_ == nullptr)
      return;
    while (!active_.empty())
      remove_transfer(active_.begin()->first);
    curl_multi_cleanup(multi_);
    sockets_.clear();
    timeout_.reset();
    curl_global_cleanup();
  }

private:
  void open() {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    multi_ = curl_multi_init();
    timeout_.emplace(loop_, [this] { advance(CURL_SOCKET_TIMEOUT, 0); });
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timeout);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
    // By default, libcurl shrinks its pool whenever few requests are in flight.
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 4096L);
  }

  static int on_socket(CURL*, curl_socket_t socket, int wanted, void* self,
                       void*) {
    auto& all = *static_cast<transfers*>(self);
    if (wanted == CURL_POLL_REMOVE) {
      all.sockets_.erase(socket);
      return 0;
    }
    const auto on_ready = [&all, socket](int ready) {
      all.advance(socket, ((ready & UV_READABLE) ? CURL_CSELECT_IN : 0) |
                              ((ready & UV_WRITABLE) ? CURL_CSELECT_OUT : 0));
    };
    all.sockets_.try_emplace(socket, all.loop_, socket, on_ready)
        .first->second.want(((wanted & CURL_POLL_IN) ? UV_READABLE : 0) |
                            ((wanted & CURL_POLL_OUT) ? UV_WRITABLE : 0));
    return 0;
  }

  static int on_timeout(CURLM*, long milliseconds, void* self) {
    auto& timeout = *static_cast<transfers*>(self)->timeout_;
    if (milliseconds < 0)
      timeout.stop();
    else
      timeout.start(std::chrono::milliseconds{milliseconds});
    return 0;
  }

  void advance(curl_socket_t socket, int ready) {
    int count = 0;
    curl_multi_socket_action(multi_, socket, ready, &count);
    while (const CURLMsg* done = curl_multi_info_read(multi_, &count)) {
      transfer* ended = nullptr;
      curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &ended);
      std::optional<error> broken;
      if (const auto code = done->data.result;
          code == CURLE_ABORTED_BY_CALLBACK)
        broken = error{fault::transient, "the connection closed with no reply"};
      else if (code != CURLE_OK)
        broken = error{is_transient(code) ? fault::transient : fault::refused,
                       ended->detail[0] != '\0' ? ended->detail.data()
                                                : curl_easy_strerror(code)};
      finish(ended->id, std::move(broken));
    }
  }

  void finish(std::uint64_t id, std::optional<error> broken) {
    const auto ended = remove_transfer(id);
    curl_easy_getinfo(ended->easy.get(), CURLINFO_RESPONSE_CODE,
                      &ended->outcome.status);
    ended->outcome.unsent = ended->sendings == 0;
    if (!ended->satisfied)
      ended->outcome.broken = std::move(broken);
    if (auto next = ended->receiver->follow_up(ended->outcome))
      start(id, std::move(*next), std::move(ended->receiver));
    else
      ended->receiver->finish(std::move(ended->outcome));
  }

  event_loop& loop_;
  network_settings network_;
  CURLM* multi_ = nullptr;
  std::optional<timer> timeout_;
  std::unordered_map<curl_socket_t, watcher> sockets_;
  std::unordered_map<std::uint64_t, std::unique_ptr<transfer>> active_;
};

http_client::http_client(event_loop& owner, const environment& host)
    : loop_(owner), transfers_(std::make_shared<transfers>(owner, host)) {}

http_client::~http_client() {
  loop_.post([all = std::move(transfers_)] { all->close(); });
}

cancellation http_client::post(http_request request,
                               std::shared_ptr<http_receiver> receiver) {
  const auto id = ++last_id_;
  loop_.post([all = transfers_, id, request = std::move(request),
              receiver = std::move(receiver)]() mutable {
    all->start(id, std::move(request), std::move(receiver));
  });
  return [&owner = loop_, all = transfers_, id] {
    owner.post([all, id] { all->remove_transfer(id); });
  };
}

} // namespace troupe::core::io
