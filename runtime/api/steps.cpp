// Each kind of step, as the keys that a file would have for it.

#include "runtime/api/lowering.hpp"

namespace troupe {
namespace {

using core::private_access;

std::shared_ptr<const private_access::step_parts>
parts_for(std::function<value(lowering&)> write) {
  return std::make_shared<private_access::step_parts>(
      private_access::step_parts{std::move(write)});
}

step written_by(std::function<value(lowering&)> write) {
  return private_access::make<step>(parts_for(std::move(write)));
}

/// The only key of a step. Braces would copy all beneath it.
value keyed(const char* key, value content) {
  auto keys = value::object();
  // With room for the options, since a mapping copies its members as it grows.
  keys.get_ref<value::object_t&>().reserve(12);
  keys[key] = std::move(content);
  return keys;
}

value included(const std::string& name, const include_options& options) {
  auto keys = keyed("recipe", name);
  set_if_given(keys, "input", options.input);
  set_if_given(keys, "variables", options.variables);
  return keyed("include", std::move(keys));
}

} // namespace

step::step(agent who) : step(task{.agent = std::move(who)}) {}

step::step(task asked)
    : parts_(parts_for([asked = std::move(asked)](lowering& low) {
        auto keys = keyed("action", asked.action);
        set_if_given(keys, "name", asked.name);
        if (asked.agent)
          keys["agent"] = low.enlist(*asked.agent);
        set_if_given(keys, "expected_output", asked.expected_output);
        set_if_given(keys, "context", asked.context);
        set_if_given(keys, "output_json", asked.output_json);
        keys["tools"] = asked.agent || !asked.tools.empty()
                            ? low.enlist(asked.tools)
                            : low.bound_names();
        return keys;
      })) {}

step step::calling(expression function) {
  return written_by([function = std::move(function)](lowering& low) {
    return keyed("run", low.write(function));
  });
}

step step::with(step_options options) const {
  return written_by(
      [inner = parts_, options = std::move(options)](lowering& low) {
        auto keys = inner->write(low);
        set_if_given(keys, "name", options.name);
        set_if_given(keys, "output_variable", options.output_variable);
        set_if_given(keys, "output_file", options.output_file);
        set_if_given(keys, "condition", low.write(options.condition));
        set_if_given(keys, "guardrail", options.guardrail);
        set_if_given(keys, "max_retries", options.max_retries);
        set_if_given(keys, "retry_delay", options.retry_delay);
        set_if_given(keys, "skip_on_failure", options.skip_on_failure);
        return keys;
      });
}

step sequence(body steps) {
  return written_by([steps = std::move(steps)](lowering& low) {
    auto keys = keyed("sequence", low.mark_of_a_sequence());
    keys["steps"] = low.write(steps);
    return keys;
  });
}

step parallel(std::vector<step> branches, parallel_options options) {
  return written_by([branches = std::move(branches),
                     options = std::move(options)](lowering& low) {
    auto keys = keyed("parallel", low.write(branches));
    set_if_given(keys, "max_workers", options.max_workers);
    if (options.finish_on_failure)
      keys["on_failure"] = "finish";
    if (options.private_workspaces)
      keys["workspace"] = "private";
    return keys;
  });
}

step route(routes choices) {
  return detail::route_by({}, std::move(choices));
}

step detail::route_by(expression label, routes choices) {
  return written_by(
      [label = std::move(label), choices = std::move(choices)](lowering& low) {
        auto targets = value::object();
        for (const auto& [name, taken] : choices) {
          if (targets.contains(name))
            low.problems.push_back(
                {.what = fmt::format("two routes are labelled '{}'", name)});
          targets[name] = low.write(taken);
        }
        auto keys = keyed("route", std::move(targets));
        set_if_given(keys, "route_by", low.write(label));
        return keys;
      });
}

step repeat(body steps, repeat_options options) {
  return written_by(
      [steps = std::move(steps), options = std::move(options)](lowering& low) {
        auto keys = keyed("steps", low.write(steps));
        set_if_given(keys, "until", low.write(options.until));
        set_if_given(keys, "until_run", options.until_run);
        set_if_given(keys, "max_iterations", options.max_iterations);
        return keyed("repeat", std::move(keys));
      });
}

step when(expression condition, body then, body otherwise) {
  return written_by([condition = std::move(condition), then = std::move(then),
                     otherwise = std::move(otherwise)](lowering& low) {
    auto keys = keyed("condition", low.write(condition));
    keys["then"] = low.write(then);
    keys["else"] = low.write(otherwise);
    return keyed("if", std::move(keys));
  });
}

step loop(body steps, loop_options options) {
  return written_by(
      [steps = std::move(steps), options = std::move(options)](lowering& low) {
        auto keys = keyed("steps", low.write(steps));
        set_if_given(keys, "over", options.over);
        set_if_given(keys, "lines", options.lines);
        set_if_given(keys, "glob", options.glob);
        set_if_given(keys, "from_file", options.from_file);
        set_if_given(keys, "from_csv", options.from_csv);
        set_if_given(keys, "var_name", options.var_name);
        set_if_given(keys, "parallel", options.parallel);
        set_if_given(keys, "max_workers", options.max_workers);
        if (options.finish_on_failure)
          keys["on_failure"] = "finish";
        if (options.private_workspaces)
          keys["workspace"] = "private";
        set_if_given(keys, "until", low.write(options.until));
        set_if_given(keys, "max_iterations", options.max_iterations);
        return keyed("loop", std::move(keys));
      });
}

step run(std::string command, std::string input) {
  return written_by(
      [command = std::move(command), input = std::move(input)](lowering&) {
        auto keys = keyed("run", command);
        set_if_given(keys, "stdin", input);
        return keys;
      });
}

step call(tool_ref used, value arguments) {
  return written_by([used = std::move(used), arguments = core::share(std::move(
                                                 arguments))](lowering& low) {
    auto keys = keyed("tool", low.enlist(std::vector{used}).front());
    set_if_given(keys, "args", *arguments);
    return keys;
  });
}

step include(std::string file, include_options options) {
  return written_by([file = std::move(file), options = std::move(options)](
                        lowering&) { return included(file, options); });
}

step include(flow inner, include_options options) {
  return written_by(
      [inner = std::move(inner), options = std::move(options)](lowering& low) {
        return included(low.add(inner), options);
      });
}

step approve(std::string description, approve_options options) {
  return written_by([description = std::move(description), options](lowering&) {
    return keyed("approve", {{"description", description},
                             {"auto_approve", options.automatic}});
  });
}

} // namespace troupe
