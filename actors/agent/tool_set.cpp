#include "actors/agent/tool_user.hpp"

#include <fmt/format.h>

#include "flows/suggest.hpp"

namespace troupe::core {

void tool_user::gather_tools() {
  if (access() == nullptr)
    return on_tools();
  session_ = new_tool_session();
  tools_.reserve(access()->tools.size());
  for (const auto* each : access()->tools)
    tools_.push_back({&each->spec(), each});
  // All start at once, though their tools are taken in the written order.
  if (access()->served.size() > 1)
    for (const auto* served : access()->served)
      plan().servers.at(served->server_key())->list([](const auto&) {});
  list_server(0);
}

void tool_user::list_server(std::size_t index) {
  if (index == access()->served.size())
    return on_tools();
  const auto* bound = access()->served[index];
  auto& server = *plan().servers.at(bound->server_key());
  await([&](auto done) { return server.list(done); },
        [this, bound, index](const result<tool_list>& listed) {
          const auto offered = listed.and_then(
              [&](const tool_list& all) { return offer(*bound, all); });
          offered ? list_server(index + 1) : fail_step(offered.error());
        });
}

result<void> tool_user::offer(const bound_tool& bound,
                              const tool_list& listed) {
  auto* server = plan().servers.at(bound.server_key()).get();
  const bool wants_all = bound.served_as.empty();
  specs_.push_back(listed);
  std::vector<std::string> others;
  for (const auto& spec : *listed) {
    if (!wants_all && spec.name != bound.served_as) {
      others.push_back(spec.name);
      continue;
    }
    auto name = wants_all ? fit_tool_name(spec.name) : bound.name;
    const auto* taken = tool_named(name);
    const bool is_replaced = find_tool(*plan().catalogue, name) != nullptr &&
                             (access()->reserves_names ||
                              (taken != nullptr && taken->server == nullptr));
    const bool is_there = taken != nullptr && taken->server == server &&
                          taken->served_as == spec.name;
    if (taken != nullptr)
      name = fit_tool_name(fmt::format(
          "{}_{}", bound.server ? bound.server->name : "own", name));
    if (is_replaced || is_there || tool_named(name) != nullptr)
      continue;
    tools_.push_back({&spec, nullptr, server, spec.name});
    if (name != spec.name) {
      auto renamed = std::make_shared<tool_spec>(spec);
      renamed->name = std::move(name);
      tools_.back().spec = renamed.get();
      specs_.push_back(std::move(renamed));
    }
  }
  if (wants_all || others.size() < listed->size())
    return {};
  return fail(fmt::format("the MCP server '{}' has no tool named '{}': {}",
                          bound.server->name, bound.served_as,
                          suggest(bound.served_as, others)));
}

const offered_tool* tool_user::tool_named(std::string_view name) const {
  for (const auto& offered : tools_)
    if (offered.spec->name == name)
      return &offered;
  return nullptr;
}

void tool_user::send_call(std::size_t slot, const offered_tool& used,
                          shared_value arguments, sandbox_call call,
                          const std::string& checkpoint) {
  open_.push_back(
      {call_sandbox(std::move(call), used.spec->only_reads ? "" : checkpoint),
       slot, used.in_sandbox, std::move(arguments)});
}

void tool_user::send_call(std::size_t slot, const offered_tool& used,
                          shared_value arguments,
                          const std::string& checkpoint) {
  const auto send = [this, slot, &used, arguments = std::move(arguments)] {
    await(
        [&](auto done) {
          return used.server->call(
              std::string{used.served_as},
              share(with_schema_s_types(*arguments, used.spec->parameters)),
              done);
        },
        [this, slot](tool_result shown) { on_result(slot, std::move(shown)); });
  };
  if (!plan().options.journaled || used.spec->only_reads)
    return send();
  publish(events::call_sent{checkpoint});
  await(
      [&](auto stored) {
        plan().options.events->when_stored(stored);
        return [] {};
      },
      send);
}

void tool_user::on_call(request_id id, sandbox_reply reply) {
  const auto found = std::find_if(open_.begin(), open_.end(),
                                  [id](auto& each) { return each.id == id; });
  std::iter_swap(found, open_.end() - 1);
  const auto done = std::move(open_.back());
  open_.pop_back();
  if (reply)
    on_result(done.slot,
              done.used->present(*done.arguments, std::move(*reply), session_));
  else if (reply.error().kind == fault::refused)
    on_result(done.slot, tool_failure(reply.error().message));
  else
    fail_step(reply.error());
}

} // namespace troupe::core
