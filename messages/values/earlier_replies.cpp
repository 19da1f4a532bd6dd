#include "messages/values/earlier_replies.hpp"

#include <algorithm>

namespace troupe::core {
namespace {

template <class Visit>
void for_each_reply(const replay_state& run, const Visit& visit) {
  for (const auto& [path, checkpoints] : run.checkpoints)
    for (const auto& [name, content] : checkpoints)
      if (checkpoint_names::is_reply(name))
        visit(path, content, std::string{text_field(*content, "request")});
}

/// Puts `[9]` before `[10]`.
std::pair<std::size_t, std::string_view> path_order(const std::string& path) {
  return {path.size(), path};
}

/// What a reused reply has in common with its original, and with no other.
std::string substance_of(const value& checkpoint) {
  return to_json(
      value::array({field(checkpoint, "request"), field(checkpoint, "text"),
                    field(checkpoint, "calls")}));
}

} // namespace

earlier_replies::earlier_replies(const replay_state& earlier,
                                 const replay_state* resumed)
    // A journal holds the run's output only if the run succeeded.
    : had_succeeded_(earlier.lookup("", "output") != nullptr) {
  for_each_reply(earlier,
                 [this](const std::string& path, const shared_value& checkpoint,
                        const std::string& digest) {
                   ++(digest.empty() ? undigested_ : size_);
                   if (!digest.empty())
                     by_digest_[digest].entries.push_back({path, checkpoint});
                 });
  for (auto& [digest, equal] : by_digest_) {
    std::ranges::sort(equal.entries, {},
                      [](const entry& each) { return path_order(each.path); });
    equal.taken = std::vector<std::atomic<bool>>(equal.entries.size());
  }
  if (resumed != nullptr)
    withdraw_those_taken(*resumed);
}

void earlier_replies::withdraw_those_taken(const replay_state& resumed) {
  std::unordered_map<std::string, std::size_t> times_taken;
  for_each_reply(resumed, [&](const std::string&, const shared_value& reply,
                              const std::string&) {
    if (field(*reply, "reused") == true)
      ++times_taken[substance_of(*reply)];
  });
  for (auto& [digest, equal] : by_digest_)
    for (std::size_t at = 0; at < equal.entries.size(); ++at)
      if (const auto found =
              times_taken.find(substance_of(*equal.entries[at].checkpoint));
          found != times_taken.end() && found->second > 0) {
        --found->second;
        equal.taken[at] = true;
      }
}

std::size_t
earlier_replies::equal_requests::index_of(const std::string& path) const {
  const auto found = std::ranges::lower_bound(
      entries, path_order(path), {},
      [](const entry& each) { return path_order(each.path); });
  return found != entries.end() && found->path == path
             ? static_cast<std::size_t>(found - entries.begin())
             : entries.size();
}

std::optional<model_reply>
earlier_replies::take(const std::string& request_digest,
                      const std::string& path) {
  const auto found = by_digest_.find(request_digest);
  if (found == by_digest_.end())
    return std::nullopt;
  auto& equal = found->second;
  const auto count = equal.entries.size();
  auto at = equal.index_of(path);
  while (at == count || equal.taken[at].exchange(true))
    if (at = equal.next++; at >= count)
      return std::nullopt;
  auto reply = reply_in(*equal.entries[at].checkpoint);
  reply.is_reused = true;
  reply.usage = {.cost = 0};
  return reply;
}

void add_replies_not_taken(replay_state& run, const replay_state& older,
                           const std::string& older_id) {
  std::unordered_map<std::string, std::size_t> held;
  for_each_reply(run,
                 [&](const std::string&, const shared_value& reply,
                     const std::string&) { ++held[substance_of(*reply)]; });
  std::size_t added = 0;
  for_each_reply(older, [&](const std::string& path, const shared_value& reply,
                            const std::string& digest) {
    if (auto& copies = held[substance_of(*reply)]; copies > 0)
      --copies;
    else if (!digest.empty())
      run.checkpoints[older_id + "/" + path][checkpoint_names::reply(++added)] =
          reply;
  });
}

} // namespace troupe::core
