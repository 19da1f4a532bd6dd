#include "actors/agent/tool_set.hpp"

#include <fmt/format.h>

#include "flows/suggest.hpp"
#include "messages/values/workspace_prefix.hpp"

namespace troupe::core {

void tool_set::gather(std::function<void()> then) {
  const auto* access = step_.access();
  tools_.clear();
  if (access != nullptr) {
    tools_.reserve(access->tools.size());
    for (const auto* each : access->tools)
      tools_.push_back({&each->spec(), each});
  }
  const auto& delegations = step_.plan().map.delegations;
  if (const auto own = delegations.find(&step_.definition());
      own != delegations.end())
    tools_.push_back({&own->second->tool});
  if (access == nullptr)
    return then();
  if (versions_gathered_ = list_versions(); !was_gathered_) {
    session_ = step_.new_tool_session();
    session_.verbatim =
        std::holds_alternative<steps::use_tool>(step_.definition().kind);
  }
  // All the servers start at once, but their tools are added in written order.
  if (access->served.size() > 1)
    for (const auto* served : access->served)
      step_.plan().servers.at(served->server_key())->list([](const auto&) {});
  list_server(0, std::move(then));
}

/// Each version only grows, so the sum changes when any of them does.
std::uint64_t tool_set::list_versions() const {
  std::uint64_t sum = 0;
  if (const auto* access = step_.access())
    for (const auto* served : access->served)
      sum += step_.plan().servers.at(served->server_key())->list_version();
  return sum;
}

void tool_set::list_server(std::size_t index, std::function<void()> then) {
  const auto& served = step_.access()->served;
  if (index == served.size()) {
    for (const auto& offered : tools_)
      if (const auto& why = offered.spec->schema_problem; !why.empty())
        step_.warnings()(
            fmt::format("the parameters of '{}' are checked only in part: {}",
                        offered.spec->name, why));
    was_gathered_ = true;
    return then();
  }
  const auto* bound = served[index];
  auto& server = *step_.plan().servers.at(bound->server_key());
  step_.await([&](auto done) { return server.list(done); },
              [this, bound, index,
               then = std::move(then)](const result<tool_list>& listed) {
                const auto added = listed.and_then([&](const tool_list& tools) {
                  return add_served(*bound, tools);
                });
                added ? list_server(index + 1, then)
                      : step_.fail_step(added.error());
              });
}

result<void> tool_set::add_served(const bound_tool& bound,
                                  const tool_list& listed) {
  auto* server = step_.plan().servers.at(bound.server_key()).get();
  const bool wants_all = bound.served_as.empty();
  specs_.push_front(listed);
  std::vector<std::string> others;
  for (const auto& spec : *listed) {
    if (!wants_all && spec.name != bound.served_as) {
      others.push_back(spec.name);
      continue;
    }
    auto name = wants_all ? fit_tool_name(spec.name) : bound.name;
    const auto* built_in = find_tool(*step_.plan().catalogue, name);
    if (built_in != nullptr && built_in->spec().yields_its_name)
      std::erase_if(tools_, [yielding = std::exchange(built_in, nullptr)](
                                const offered_tool& offered) {
        return offered.in_sandbox == yielding;
      });
    const auto* taken = find(name);
    // Any other workspace tool hides a served tool of its name. Other clashes
    // give the later tool its server's name as a prefix.
    const bool is_shadowed =
        built_in != nullptr && (step_.access()->reserves_names ||
                                (taken != nullptr && taken->server == nullptr));
    const bool is_repeated = taken != nullptr && taken->server == server &&
                             taken->served_as == spec.name;
    if (taken != nullptr)
      name = fit_tool_name(fmt::format(
          "{}_{}", bound.server ? bound.server->name : "own", name));
    if (is_shadowed || is_repeated || find(name) != nullptr)
      continue;
    tools_.push_back({&spec, nullptr, server, spec.name});
    if (name != spec.name) {
      auto renamed = std::make_shared<tool_spec>(spec);
      renamed->name = std::move(name);
      tools_.back().spec = renamed.get();
      specs_.push_front(std::move(renamed));
    }
  }
  // A tool that the server has withdrawn since is simply no longer offered.
  if (wants_all || was_gathered_ || others.size() < listed->size())
    return {};
  return fail(fmt::format("the MCP server '{}' has no tool named '{}': {}",
                          bound.server->name, bound.served_as,
                          suggest(bound.served_as, others)));
}

const offered_tool* tool_set::find(std::string_view name) const {
  for (const auto& offered : tools_)
    if (offered.spec->name == name)
      return &offered;
  return nullptr;
}

bool tool_set::starts_a_process(const model_reply& reply) const {
  return std::ranges::any_of(reply.calls, [this](const tool_call& call) {
    const auto* used = call.name == "start_process" ? find(call.name) : nullptr;
    return used != nullptr && used->spec->yields_its_name;
  });
}

void tool_set::send_to_sandbox(const offered_tool& used, shared_value arguments,
                               sandbox_call call, const std::string& checkpoint,
                               result_handler then) {
  const auto id = step_.call_sandbox(std::move(call),
                                     used.spec->only_reads ? "" : checkpoint);
  open_.emplace(
      id, open_call{used.in_sandbox, std::move(arguments), std::move(then)});
}

void tool_set::send_to_server(const offered_tool& used, shared_value arguments,
                              const std::string& checkpoint,
                              result_handler then) {
  const auto send = [this, &used, arguments = std::move(arguments),
                     then = std::move(then)] {
    step_.await(
        [&](auto done) {
          return used.server->call(
              std::string{used.served_as},
              share(coerced_to_schema(*arguments, used.spec->parameters)),
              done);
        },
        then);
  };
  const auto& options = step_.plan().options;
  if (!options.journaled || used.spec->only_reads)
    return send();
  step_.publish(events::call_sent{checkpoint});
  step_.await(
      [&](auto stored) {
        options.events->when_stored(stored);
        return [] {};
      },
      send);
}

void tool_set::on_sandbox_reply(request_id id, sandbox_reply reply) {
  const auto done = std::move(open_.extract(id).mapped());
  if (reply)
    done.then(done.used->present(*done.arguments, std::move(*reply), session_));
  else if (reply.error().kind == fault::refused)
    done.then(tool_failure(reply.error().message));
  else
    step_.fail_step(reply.error());
}

std::vector<chat_part> as_parts(std::vector<image> images) {
  std::vector<chat_part> parts;
  parts.reserve(images.size());
  for (auto& each : images)
    parts.push_back({share(std::move(each.base64)), each.format});
  return parts;
}

std::string workspace_of(const step_actor& step) {
  const auto* access = step.access();
  if (access == nullptr || access->tools.empty())
    return {};
  // Build trees store absolute paths, so a folder of the user's or the image's
  // goes by its real path.
  const auto& settings = step.settings_of_sandbox();
  if (step.branch_sandbox() == nullptr &&
      step.plan().map.placements[access->placement_index].is_in_place())
    return settings.project;
  return settings.workdir.empty() ? std::string{workspace_prefix}
                                  : settings.workdir;
}

} // namespace troupe::core
