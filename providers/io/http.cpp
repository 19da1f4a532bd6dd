#include "providers/io/http.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include <sys/epoll.h>

#include "providers/io/http_origin.hpp"
#include "providers/io/http_sockets.hpp"
#include "providers/io/http_transfer.hpp"
#include "providers/io/network_settings.hpp"

namespace troupe::core::io {
namespace {

using namespace std::chrono_literals;

/// With fewer requests than this in flight, every chunk is read as it comes.
constexpr std::size_t fewest_to_lag = 16;

/// With more requests than this in flight, memory counts for more than reads.
constexpr std::size_t most_with_roomy_buffers = 512;

/// Chooses how late a trickling reply may be read. Its end is then late by as
/// much, so the lag is a small share of the time that a reply takes.
class lag_chooser {
public:
  using duration = http_transfer::clock::duration;

  void note_reply(duration took) {
    usual_ = usual_ ? (7 * *usual_ + took) / 8 : took;
  }

  std::chrono::milliseconds lag_at(duration age) const {
    // Until a reply has ended, one that has begun is taken to be mostly to
    // come.
    const auto expected = usual_.value_or(std::min<duration>(4 * age, 1s));
    return std::min(100ms, std::chrono::floor<std::chrono::milliseconds>(
                               std::max(age, expected) / 20));
  }

private:
  std::optional<duration> usual_;
};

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
    forget_unused_origins();
    add(id, std::move(request), std::move(receiver));
    settle();
  }

  void cancel(std::uint64_t id) {
    if (remove(id))
      settle();
  }

  void close() {
    if (multi_ == nullptr)
      return;
    while (!active_.empty())
      remove(active_.begin()->first);
    stirred_.clear();
    origins_.clear();
    curl_multi_cleanup(multi_);
    sockets_.reset();
    timeout_.reset();
    curl_global_cleanup();
  }

private:
  void open() {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    sockets_ = std::make_unique<http_sockets>(
        loop_,
        [this](int socket, std::uint32_t events) { on_ready(socket, events); });
    multi_ = curl_multi_init();
    timeout_ = std::make_unique<timer>(loop_, [this] {
      advance(CURL_SOCKET_TIMEOUT, 0);
      settle();
    });
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, sockets_.get());
    curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timeout);
    curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, timeout_.get());
    // By default, libcurl shrinks its pool whenever few requests are in flight.
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 4096L);
  }

  static int on_socket(CURL*, curl_socket_t socket, int wanted, void* sockets,
                       void*) {
    auto& all = *static_cast<http_sockets*>(sockets);
    if (wanted == CURL_POLL_REMOVE)
      all.forget(socket);
    else
      all.watch(socket,
                ((wanted & CURL_POLL_IN) ? unsigned{EPOLLIN} : 0U) |
                    ((wanted & CURL_POLL_OUT) ? unsigned{EPOLLOUT} : 0U));
    return 0;
  }

  static int on_timeout(CURLM*, long milliseconds, void* timeout) {
    auto& due = *static_cast<timer*>(timeout);
    if (milliseconds < 0)
      due.stop();
    else
      due.start(std::chrono::milliseconds{milliseconds});
    return 0;
  }

  void on_ready(int socket, std::uint32_t events) {
    news_.is_urgent = false;
    news_.trickling_since.reset();
    advance(socket, ((events & EPOLLIN) ? CURL_CSELECT_IN : 0) |
                        ((events & EPOLLOUT) ? CURL_CSELECT_OUT : 0));
    auto lag = 0ms;
    if (news_.trickling_since && !news_.is_urgent && allows_lag())
      lag = lags_.lag_at(http_transfer::clock::now() - *news_.trickling_since);
    if (lag >= 2ms)
      sockets_->lag(socket, lag);
    else
      sockets_->end_lag(socket);
    settle();
  }

  void on_idle(std::uint64_t id) {
    // Bytes that wait on a lagging socket are no silence of the server's.
    if (active_.at(id)->is_silent())
      sockets_->catch_up();
    if (auto* late = find(id); late != nullptr && late->is_silent())
      finish(id, error{fault::transient, "the server went silent"});
    settle();
  }

  /// An HTTP/2 upload goes on only as the server's grants are read, and they
  /// come on a socket that it shares with replies.
  bool allows_lag() {
    for (; !uploads_.empty(); uploads_.pop_front())
      if (const auto* first = find(uploads_.front());
          first != nullptr && first->easy() != nullptr && first->is_uploading())
        return false;
    return active_.size() >= fewest_to_lag;
  }

  void add(std::uint64_t id, http_request request,
           std::shared_ptr<http_receiver> receiver) {
    auto& added = *(active_[id] = std::make_unique<http_transfer>(
                        loop_, id, std::move(request), std::move(receiver),
                        news_, [this, id] { on_idle(id); }));
    if (needs_own_connection(added.request))
      return launch(added);
    const std::string name{origin_in(added.request.url)};
    added.origin = &origins_.try_emplace(name, is_secure(name)).first->second;
    added.origin->hold(id);
    stirred_.push_back(added.origin);
  }

  void launch(http_transfer& next) {
    CURL* easy = next.open(active_.size() > most_with_roomy_buffers);
    network_.apply_to(easy, next.request.url);
    if (next.origin != nullptr)
      next.pool = next.origin->join_pool(easy);
    curl_multi_add_handle(multi_, easy);
  }

  /// Launches the requests that the origins no longer hold back. Whatever calls
  /// into libcurl ends with this.
  void settle() {
    while (!stirred_.empty()) {
      auto* origin = stirred_.back();
      stirred_.pop_back();
      while (const auto id = origin->release()) {
        launch(*active_.at(*id));
        advance(CURL_SOCKET_TIMEOUT, 0);
      }
    }
    if (!allows_lag())
      sockets_->end_every_lag();
  }

  void advance(curl_socket_t socket, int ready) {
    int count = 0;
    ++news_.wake_up;
    curl_multi_socket_action(multi_, socket, ready, &count);
    while (const CURLMsg* done = curl_multi_info_read(multi_, &count)) {
      http_transfer* whose = nullptr;
      curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &whose);
      finish(whose->id, whose->explain(done->data.result));
    }
    // Those that ended have gone first, so a reused connection does not look
    // like a shared one.
    for (const auto& [id, port] : news_.sent)
      if (const auto* sent = find(id); sent != nullptr && sent->pool) {
        sent->origin->note_sent(id, port);
        stirred_.push_back(sent->origin);
        if (sent->origin->multiplexes())
          uploads_.push_back(id);
      }
    news_.sent.clear();
  }

  void finish(std::uint64_t id, std::optional<error> broken) {
    const auto ended = remove(id);
    auto outcome = ended->conclude(std::move(broken));
    if (ended->request.may_lag && ended->trickles() && !outcome.broken)
      lags_.note_reply(http_transfer::clock::now() - ended->began);
    if (ended->pool && outcome.unsent) {
      ended->origin->note_unreachable();
    } else if (ended->pool && outcome.status != 0) {
      long version = 0;
      curl_easy_getinfo(ended->easy(), CURLINFO_HTTP_VERSION, &version);
      ended->origin->note_protocol(version >= CURL_HTTP_VERSION_2_0);
    }
    if (auto next = ended->receiver->follow_up(outcome))
      add(id, std::move(*next), std::move(ended->receiver));
    else
      ended->receiver->finish(std::move(outcome));
  }

  std::unique_ptr<http_transfer> remove(std::uint64_t id) {
    auto held = active_.extract(id);
    if (!held)
      return nullptr;
    auto& gone = *held.mapped();
    if (gone.easy() != nullptr)
      curl_multi_remove_handle(multi_, gone.easy());
    if (gone.origin != nullptr) {
      gone.origin->remove(id, gone.pool);
      stirred_.push_back(gone.origin);
    }
    return std::move(held.mapped());
  }

  void forget_unused_origins() {
    const auto now = http_transfer::clock::now();
    if (now < next_sweep_)
      return;
    next_sweep_ = now + 1min;
    for (auto each = origins_.begin(); each != origins_.end();)
      each = each->second.shrink() ? origins_.erase(each) : std::next(each);
  }

  http_transfer* find(std::uint64_t id) const {
    const auto found = active_.find(id);
    return found == active_.end() ? nullptr : found->second.get();
  }

  event_loop& loop_;
  network_settings network_;
  CURLM* multi_ = nullptr;
  std::unique_ptr<timer> timeout_;
  std::unique_ptr<http_sockets> sockets_;
  transfer_news news_;
  lag_chooser lags_;
  std::map<std::string, http_origin> origins_;
  /// The origins that may have requests to release. `settle` empties this.
  std::vector<http_origin*> stirred_;
  /// Requests on HTTP/2 whose bodies may not have gone yet, oldest first.
  std::deque<std::uint64_t> uploads_;
  http_transfer::clock::time_point next_sweep_;
  std::unordered_map<std::uint64_t, std::unique_ptr<http_transfer>> active_;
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
    owner.post([all, id] { all->cancel(id); });
  };
}

} // namespace troupe::core::io
