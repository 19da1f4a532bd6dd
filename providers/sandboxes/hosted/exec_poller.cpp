#include "providers/sandboxes/hosted/exec_poller.hpp"

#include <sstream>

#include <fmt/format.h>

#include "messages/text/base64.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::hosted {
namespace {

using namespace std::chrono_literals;

/// A hosted sandbox may fail for as long as a guest may stay silent.
constexpr auto patience_with_a_sandbox = 30s;

constexpr std::size_t room_for_functions = 4000;
constexpr std::size_t room_for_a_job = 150;
constexpr std::size_t most_swept_at_once = 32;

/// Each shell function takes a job's number and its attempt. Whoever first
/// makes an attempt's `id` file decides its fate: `start` runs the attempt, and
/// `fence` makes sure that it never runs. The file lists the processes that
/// work on the attempt.
constexpr std::string_view functions = R"sh(
exec 2>/dev/null
claim() { (set -C; echo $3 >$s$1.id$2); }
fence() { claim $1 $2 void; }
start() {
  claim $1 $2 $$ || return
  [ -z "$3" ] || echo $3 >$s$1.in
  setsid sh -c 'exec 2>$0.err; cat $0.in* | base64 -d >$0.sh && sh $0.sh >$0.out; echo $? >$0.end' $s$1 </dev/null >/dev/null 2>&1 &
  echo $! >>$s$1.id$2
}
busy() {
  [ ! -s $s$1.end ] || return
  while read id; do
    read id name state rest </proc/$id/stat && [ $state != Z ] && return
  done <$s$1.id$2
  false
}
nap() {
  if [ $waited -lt 100 ]; then sleep 0.01; waited=$((waited + 10))
  elif [ $waited -lt 1000 ]; then sleep 0.04; waited=$((waited + 40))
  else sleep 0.1; waited=$((waited + 100)); fi
}
report() {
  busy $1 $2 && return
  id=; read id <$s$1.id$2
  [ "$id" = void ] && echo "@ $1 void" && return
  read status <$s$1.end || { echo "@ $1 killed"; return; }
  [ $room -gt 0 ] || return
  size=$(($(wc -c <$s$1.out) - $3)); part=$((size < room ? size : room)); err=
  [ -s $s$1.err ] && err=$(head -c 1000 $s$1.err | base64 | tr -d '\n')
  room=$((room - part - ${#err} - 50))
  echo "@ $1 ended $status $size $part .$err"
  if [ $part = $size ] && [ $3 = 0 ]; then cat $s$1.out; else tail -c +$(($3 + 1)) $s$1.out | head -c $part; fi
  echo @
}
sweep() {
  for job; do shift; set -- "$@" $s$job.in* $s$job.sh $s$job.out $s$job.e*; true >$s$job.id0; done
  rm -f "$@"
}
)sh";

constexpr std::string_view report_begins = "@ begin\n";
constexpr std::string_view report_ends = "@ over";

} // namespace

outcome<execution> exec_poller::execute(const std::string& script) {
  const auto own =
      std::make_shared<job>(job{++last_number_, to_base64(script)});
  if (own->payload.size() + room_for_a_job + room_for_functions >
      limits_.longest_script) {
    if (auto sent = send_ahead(*own); !sent)
      return api_failure(sent.error());
    own->payload.clear();
  }
  std::unique_lock lock{guard_};
  const auto position = open_.insert(open_.end(), own);
  while (!own->finished && !broken_) {
    if (own->watched || gathering_)
      changed_.wait(lock);
    else
      run_batch(lock, own);
  }
  open_.erase(position);
  if (!own->finished)
    return api_failure(broken_.value_or(api_error{}));
  collected_.push_back(own->number);
  return std::move(own->done);
}

outcome<void> exec_poller::send_ahead(const job& large) {
  const auto path = fmt::format("{}{}.in", prefix_, large.number);
  if (limits_.uploads)
    return persist(limiter_, stop_, resend::harmless,
                   [&] { return channel_.upload(path, large.payload); });
  const auto size = limits_.longest_script - room_for_functions;
  outcome<void> sent;
  for (std::size_t at = 0; sent && at < large.payload.size(); at += size)
    sent = persist(limiter_, stop_, resend::harmless, [&] {
      return channel_
          .run(fmt::format("echo {} >{}{:09}", large.payload.substr(at, size),
                           path, at))
          .and_then([](const execution& done) -> outcome<void> {
            if (done.status != 0)
              return api_failure(api_error_kind::refused,
                                 excerpt(done.err + done.out));
            return {};
          });
    });
  return sent;
}

void exec_poller::run_batch(std::unique_lock<std::mutex>& lock,
                            const std::shared_ptr<job>& first) {
  gathering_ = true;
  lock.unlock();
  limiter_.await_turn(stop_);
  lock.lock();
  // `first` is still free, since only the gathering thread takes jobs.
  const auto batch = gather(first);
  const auto script = script_for(batch);
  gathering_ = limits_.serial;
  changed_.notify_all();

  lock.unlock();
  auto got = stop_.stop_requested()
                 ? api_failure(api_error_kind::stopped, "cancelled")
                 : channel_.run(script);
  lock.lock();
  const auto taken = std::move(got).and_then(
      [&](execution report) { return take_report(batch, std::move(report)); });
  if (!taken) {
    auto& waits = first->waits ? *first->waits
                               : first->waits.emplace(limiter_, stop_,
                                                      patience_with_a_sandbox);
    // The jobs stay watched during the wait, so that no other thread retries
    // them sooner.
    lock.unlock();
    const bool goes_on = waits.allows_another(taken.error());
    lock.lock();
    if (!goes_on && !broken_)
      broken_ = taken.error();
  }
  for (const auto& each : batch) {
    each->watched = false;
    if (taken)
      each->waits.reset();
    else if (each->is == job::stage::unsent &&
             met(taken, api_error_kind::unsure))
      each->is = job::stage::in_doubt;
  }
  if (limits_.serial)
    gathering_ = false;
  changed_.notify_all();
}

exec_poller::jobs exec_poller::gather(const std::shared_ptr<job>& first) {
  jobs batch;
  auto room = limits_.longest_script - room_for_functions;
  const auto take = [&](const std::shared_ptr<job>& next) {
    const auto size =
        room_for_a_job +
        (next->is == job::stage::unsent ? next->payload.size() : 0);
    if (next->watched || next->finished || size > room)
      return;
    room -= size;
    next->watched = true;
    batch.push_back(next);
  };
  take(first);
  std::for_each(open_.begin(), open_.end(), take);
  return batch;
}

std::string exec_poller::script_for(const jobs& batch) {
  auto script =
      fmt::format("s={}; waited=0; room={}{}", prefix_,
                  limits_.longest_output - room_for_functions, functions);
  std::string all_busy;
  std::string reports;
  for (const auto& each : batch) {
    const auto name = fmt::format("{} {}", each->number, each->attempt);
    if (each->is == job::stage::unsent)
      script += fmt::format("start {} {}\n", name, each->payload);
    else if (each->is == job::stage::in_doubt)
      script += fmt::format("fence {}\n", name);
    all_busy += " && busy " + name;
    reports += fmt::format("report {} {}\n", name, each->done.out.size());
  }
  if (!collected_.empty()) {
    script += "sweep";
    for (auto left = most_swept_at_once; left > 0 && !collected_.empty();
         --left, collected_.pop_back())
      script += fmt::format(" {}", collected_.back());
  }
  return script + fmt::format("\nwhile [ $waited -lt {} ]{}; do nap; done\n"
                              "printf '{}'\n{}echo {}",
                              limits_.longest_wait.count(), all_busy,
                              report_begins, reports, report_ends);
}

outcome<void> exec_poller::take_report(const jobs& batch, execution report) {
  std::erase(report.out, '\r'); // Some services run the script on a terminal.
  const auto garbled = [&] {
    return api_failure(api_error_kind::unsure,
                       fmt::format("the sandbox's shell gave exit {}: {}",
                                   report.status,
                                   excerpt(trim(report.err + report.out))));
  };
  std::string_view rest = report.out;
  const auto begin = rest.find(report_begins);
  if (begin == std::string_view::npos || !trim(rest).ends_with(report_ends))
    return garbled();
  rest.remove_prefix(begin + report_begins.size());
  for (const auto& each : batch) {
    each->is = job::stage::started;
    const auto opening = fmt::format("@ {} ", each->number);
    if (!rest.starts_with(opening))
      continue;
    const auto line = rest.substr(0, rest.find('\n') + 1);
    rest.remove_prefix(line.size());
    std::istringstream words{
        std::string{line.substr(std::min(opening.size(), line.size()))}};
    std::string fate;
    std::string err;
    std::size_t left = 0;
    std::size_t part = 0;
    auto& done = each->done;
    if (words >> fate && fate == "void") {
      each->is = job::stage::unsent;
      ++each->attempt;
    } else if (fate == "killed") {
      done = {137, "",
              "what ran the call in the sandbox was killed, or the "
              "sandbox's disk is full"};
      each->finished = true;
    } else if (words >> done.status >> left >> part >> err &&
               part < rest.size() && rest.substr(part).starts_with("@\n") &&
               done.out.size() + part <= 2 * largest_payload) {
      auto decoded = from_base64(err.substr(1)); // A dot precedes it.
      if (!decoded)
        return garbled();
      done.out += rest.substr(0, part);
      done.err = std::move(*decoded);
      rest.remove_prefix(part + 2);
      each->finished = part == left;
    } else {
      return garbled();
    }
  }
  return {};
}

} // namespace troupe::core::hosted
