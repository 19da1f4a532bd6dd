#include "flows/prompt.hpp"

#include <fmt/format.h>

#include "flows/lookup.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Joins texts into the parts of one message.
class prompt_builder {
public:
  void add(std::string_view text) {
    count(text.size());
    open_ += text;
  }

  void add(const shared_value& content) {
    if (!content->is_string())
      return add(to_json(*content));
    if (text_of(content).size() < smallest_shared)
      return add(text_of(content));
    count(text_of(content).size());
    close();
    append(content);
  }

  chat_content finish() && {
    close();
    return parts_ ? std::move(*parts_) : chat_content{share("")};
  }

private:
  static constexpr std::size_t smallest_shared = 4096;
  static constexpr std::size_t longest = 256 * 1024 * 1024;

  void count(std::size_t bytes) {
    if ((size_ += bytes) > longest)
      throw std::length_error{"a prompt grows past 256 MiB when filled in"};
  }

  void close() {
    if (!open_.empty())
      append(share(std::exchange(open_, {})));
  }

  void append(shared_value text) {
    if (parts_)
      parts_->append({std::move(text)});
    else
      parts_.emplace(std::move(text));
  }

  std::optional<chat_content> parts_;
  std::string open_;
  std::size_t size_ = 0;
};

constexpr std::string_view context_heading =
    "\n\nContext from previous step:\n";

void add_outputs(const std::vector<reference>& shown,
                 const step_context& context, prompt_builder& prompt) {
  auto separator = context_heading;
  for (const auto& earlier : shown) {
    // A step that was skipped has left nothing to show.
    const auto output = context.variables.find(earlier.name + "_output");
    if (!output ||
        (shown.size() == 1 && output->is_string() && text_of(output).empty()))
      continue;
    prompt.add(std::exchange(separator, "\n\n"));
    if (shown.size() > 1)
      prompt.add(fmt::format("[{}]\n", earlier.name));
    prompt.add(output);
  }
}

/// Fills in the names that will mean the same when the planned steps run.
std::string filled_outline(const text_template& outline,
                           const step_context& context) {
  const step_context at_opening{.variables = context.opening};
  std::string filled;
  for (const auto& piece : outline.pieces()) {
    const auto root = root_of(piece.name);
    const auto found =
        root.empty() || root == "previous_output" || root == "uuid"
            ? nullptr
            : piece.find(at_opening);
    filled += found ? to_text(*found) : piece.text;
  }
  return filled;
}

} // namespace

std::string persona_prompt(const agent& who, const step_context& context,
                           const warner& warn) {
  const step_context at_opening{.variables = context.opening};
  const auto persona = who.instructions.render(at_opening, warn);
  const auto goal =
      who.goal.empty() ? persona : who.goal.render(at_opening, warn);
  return fmt::format("{}{}Your Role: {}\nYour Goal: {}", trim(persona),
                     trim(persona).empty() ? "" : "\n",
                     trim(who.role.render(at_opening, warn)),
                     trim(goal).empty() ? "Do what you are asked."
                                        : trim(goal));
}

std::string workspace_prompt(std::string_view folder) {
  return fmt::format("\n\nYour tools work on Linux, in the folder {}. Files "
                     "there last from one step to the next.",
                     folder);
}

std::string commands_prompt(const placement& place) {
  const auto& settings = place.asked->settings;
  // The settings of a sandbox that another process serves are not known here.
  const auto network =
      place.has(ability::joins_a_server) ? ""
      : !settings.allowed_hosts.empty()
          ? fmt::format(" Commands can reach only these hosts: {}.",
                        comma_separated(settings.allowed_hosts))
      : settings.network.value_or(place.traits->defaults.network)
          ? " Commands can use the network."
          : " There is no network, so nothing can be downloaded.";
  return fmt::format(
      " Commands run with {}, and have a time limit of {} seconds unless you "
      "set a timeout.{}",
      settings.named.get<std::string>("shell").value_or(
          "/bin/sh, which may not be bash"),
      settings.timeout.count() % 1000 == 0
          ? std::to_string(settings.timeout.count() / 1000)
          : fmt::to_string(
                std::chrono::duration<double>{settings.timeout}.count()),
      network);
}

chat_content user_prompt(const steps::ask& asked, const step_context& context,
                         const warner& warn) {
  const auto& previous = context.previous;
  const bool has_previous = previous.text && !text_of(previous.text).empty();
  prompt_builder prompt;
  if (asked.stepwise)
    prompt.add("Think step by step.\n");

  if (asked.action)
    for (const auto& piece : asked.action->pieces())
      piece.name.empty() ? prompt.add(piece.text)
                         : prompt.add(piece.fill(context, warn));
  else if (has_previous)
    prompt.add(previous.text);
  else if (const auto input = context.variables.find("input"))
    prompt.add(input);

  if (asked.context) {
    add_outputs(*asked.context, context, prompt);
  } else if (has_previous && !previous.withheld && asked.action &&
             !asked.action->reads("previous_output")) {
    prompt.add(context_heading);
    prompt.add(previous.text);
  }
  if (const auto expected = asked.expected_output.render(context, warn);
      !expected.empty())
    prompt.add("\n\nExpected output: " + expected);
  if (context.feedback && !text_of(context.feedback).empty())
    prompt.add("\n\nYour last answer was rejected: " +
               text_of(context.feedback));
  return std::move(prompt).finish();
}

std::string prompt_addendum(const steps::ask& asked,
                            const step_context& context) {
  auto added = filled_outline(asked.outline, context);
  const auto& previous = context.previous;
  const bool sees_previous =
      !asked.context || !asked.action || asked.action->reads("previous_output");
  if (previous.failed_command && sees_previous)
    added += fmt::format("\n\nThe check `{}` failed, and printed {}.",
                         to_text(*previous.failed_command),
                         previous.text && !text_of(previous.text).empty()
                             ? "the output above"
                             : "nothing");
  return added;
}

std::string rounds_notice(std::size_t left) {
  if (left > 3)
    return {};
  return left > 1 ? fmt::format("\n\n[You have {} rounds left, and the last is "
                                "for your answer. Finish your work.]",
                                left)
                  : "\n\n[This is your last round. Call no more tools: answer "
                    "now, and say what is left undone.]";
}

} // namespace troupe::core
