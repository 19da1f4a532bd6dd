#include "providers/io/workers.hpp"

#include <condition_variable>
#include <list>
#include <mutex>

#include "providers/io/descriptor.hpp"
#include "providers/io/thread.hpp"

namespace troupe::core::io {
namespace {

using namespace std::chrono_literals;

constexpr auto time_between_reviews = 2ms;

/// The pool sometimes grows although every core is busy, so that work that
/// spins for ever cannot shut out all other work.
constexpr int reviews_before_growing_anyway = 50;

std::size_t cores() {
  // The count is cached, because the C library reads a file to get it.
  static const auto count = std::max(2U, std::thread::hardware_concurrency());
  return count;
}

bool is_computing(pid_t thread) {
  const auto facts =
      contents_of("/proc/self/task/" + std::to_string(thread) + "/stat");
  const auto name_ends = facts.rfind(')');
  return name_ends != facts.npos && facts.compare(name_ends, 3, ") R") == 0;
}

} // namespace

struct workers::shared : std::enable_shared_from_this<shared> {
  ~shared() {
    if (last_ended.joinable())
      last_ended.detach();
  }

  /// The caller must hold the mutex.
  void add_threads(std::size_t count) {
    try {
      for (; count > 0; --count) {
        auto made =
            quiet_thread([self = shared_from_this()] { self->serve(); });
        const auto id = made.get_id();
        handles.emplace(id, std::move(made));
        ++threads;
      }
    } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch)
      // The system allows no more threads. The existing ones will get to the
      // work.
    }
  }

  void serve() {
    const pid_t self = ::gettid();
    std::unique_lock held{mutex};
    while (has_work.wait_for(held, 1s, [&] {
      return closing || !waiting.empty();
    }) && !waiting.empty()) {
      auto next = std::move(waiting.front());
      waiting.pop_front();
      const auto entry = running.emplace(running.begin(), next, self);
      const bool is_more = !waiting.empty();
      held.unlock();
      if (is_more)
        has_work.notify_one();
      run_job(*next);
      held.lock();
      running.erase(entry);
      ++ended_since_review;
    }
    if (--threads == 0)
      is_empty.notify_all();
    auto earlier = std::exchange(
        last_ended,
        std::move(handles.extract(std::this_thread::get_id()).mapped()));
    held.unlock();
    if (earlier.joinable())
      earlier.join();
  }

  static void run_job(job& next) {
    try {
      if (const auto work = std::exchange(next.work, nullptr);
          next.done != nullptr)
        work(next.stop.get_token());
    } catch (...) { // NOLINT(bugprone-empty-catch)
      // Plain `offload` work has no result. `compute` reports its own throws.
    }
    if (const auto done = next.take_done())
      (*done)();
  }

  std::mutex mutex;
  std::condition_variable has_work;
  std::condition_variable is_empty;
  std::deque<std::shared_ptr<job>> waiting;
  /// The latest is first.
  std::list<std::pair<std::shared_ptr<job>, pid_t>> running;
  std::unordered_map<std::thread::id, std::thread> handles;
  /// Each thread that ends joins the one before, and `finish` joins the last. A
  /// library's thread-local data is then freed before the process exits.
  std::thread last_ended;
  std::size_t threads = 0;
  std::size_t ended_since_review = 0;
  bool closing = false;
};

workers::workers(event_loop& owner)
    : loop_(owner), shared_(std::make_shared<shared>()) {}

void workers::add(std::shared_ptr<job> next) {
  auto& all = *shared_;
  {
    const std::lock_guard held{all.mutex};
    all.waiting.push_back(std::move(next));
    if (all.running.size() + all.waiting.size() > all.threads &&
        (all.threads < cores() || !may_review_))
      all.add_threads(1);
  }
  has_new_jobs_ = true;
  if (!review_ && may_review_) {
    review_ = std::make_unique<timer>(loop_, [this] { grow_if_blocked(); });
    review_->start(time_between_reviews);
  }
}

void workers::wake() {
  if (std::exchange(has_new_jobs_, false))
    shared_->has_work.notify_one();
}

void workers::grow_if_blocked() {
  auto& all = *shared_;
  const std::lock_guard held{all.mutex};
  const bool is_quick = std::exchange(all.ended_since_review, 0) > all.threads;
  if (all.waiting.empty())
    return review_.reset();
  review_->start(time_between_reviews);
  if (is_quick || all.running.size() < all.threads)
    return;
  std::size_t looked_at = 0;
  std::size_t computing = 0;
  for (auto each = all.running.begin();
       each != all.running.end() && looked_at++ < 2 * cores(); ++each)
    computing += is_computing(each->second) ? 1 : 0;
  if (computing < cores())
    all.add_threads(
        std::min({all.threads + 1, all.waiting.size(), std::size_t{32}}));
  else if (++reviews_without_growth_ % reviews_before_growing_anyway == 0 &&
           all.threads < 16 * cores())
    all.add_threads(1);
}

void workers::stop_growing() {
  may_review_ = false;
  review_.reset();
  // No further review will free the jobs that wait behind blocked work, so they
  // get a thread now.
  const std::lock_guard held{shared_->mutex};
  if (!shared_->waiting.empty())
    shared_->add_threads(1);
}

void workers::finish() {
  auto& all = *shared_;
  std::unique_lock held{all.mutex};
  all.closing = true;
  all.has_work.notify_all();
  all.is_empty.wait_for(held, 2s, [&] { return all.threads == 0; });
  for (const auto& stuck : all.running)
    stuck.first->take_done();
  all.waiting.clear();
  auto last = std::move(all.last_ended);
  held.unlock();
  if (last.joinable())
    last.join();
}

} // namespace troupe::core::io
