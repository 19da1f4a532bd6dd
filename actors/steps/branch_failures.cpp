#include "actors/steps/branch_failures.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t failures_named = 100;
constexpr std::string_view given_up = "given-up";

std::string failure_checkpoint(std::uint64_t times_given_up,
                               std::size_t index) {
  return fmt::format("failed-{}-{}", times_given_up, index);
}

} // namespace

void branch_failures::attach(const checkpoints& stored,
                             const steps::fan_out& together,
                             std::size_t branches, bool approves_later) {
  stored_ = &stored;
  branches_ = branches;
  are_results_ =
      together.on_failure == steps::on_failure::go_on ||
      (approves_later && together.on_failure != steps::on_failure::stop);
  if (const auto& limit = together.max_failures)
    most_ = static_cast<std::size_t>(
        limit->is_percentage
            ? limit->amount * static_cast<double>(branches) / 100
            : limit->amount);
  if (const auto before = stored.lookup(given_up);
      before && before->is_number_unsigned())
    times_given_up_ = before->get<std::uint64_t>();
}

std::optional<error> branch_failures::restored(std::size_t index) const {
  if (are_results_)
    if (const auto why =
            stored_->lookup(failure_checkpoint(times_given_up_, index)))
      return error{.message = to_text(*why)};
  return std::nullopt;
}

void branch_failures::add(std::size_t index, const error& why,
                          bool is_restored) {
  ++count_;
  first_.emplace(index, excerpt(why.message, 2000));
  if (first_.size() > failures_named)
    first_.erase(std::prev(first_.end()));
  if (are_results_ && !is_restored)
    stored_->record(failure_checkpoint(times_given_up_, index),
                    share(why.message));
}

error branch_failures::give_up(const std::string& path) const {
  if (are_results_)
    stored_->record(given_up, share(times_given_up_ + 1));
  auto message = fmt::format(
      "step {} failed in {} of its {} branches{}:", path, count_, branches_,
      are_too_many()
          ? fmt::format(", and was stopped, since max_failures allows {}",
                        most_)
          : "");
  for (const auto& failure : first_)
    message.append("\n  ").append(failure.second);
  if (count_ > first_.size())
    message += fmt::format("\n  and {} more", count_ - first_.size());
  return {.message = std::move(message)};
}

} // namespace troupe::core
