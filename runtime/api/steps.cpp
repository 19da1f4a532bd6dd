// Lowers each kind of step to the keys that a file would have for it.

#include "runtime/api/public_fields.hpp"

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

/// Returns a mapping with one key. Braces would copy everything beneath the
/// key.
value keyed(const core::config::key& only, value content) {
  auto keys = value::object();
  // The mapping gets room for the step's options now, because it copies its
  // members whenever it grows.
  keys.get_ref<value::object_t&>().reserve(12);
  keys[only.name] = std::move(content);
  return keys;
}

/// Two flags stand for the one key `on_failure`.
template <class Options>
void write_fan_out(lowering& low, const Options& options, value& keys) {
  write_fields(low, keys_of::fan_out<Options>, options, keys);
  if (options.continue_on_failure && options.finish_on_failure)
    low.problems.push_back(
        {.what = "set continue_on_failure or finish_on_failure, not both"});
  else if (options.continue_on_failure)
    keys[keys_of::fan_out<>["on_failure"].name] = "continue";
}

value included(lowering& low, const std::string& name,
               const include_options& options) {
  auto keys = keyed(keys_of::include<>["recipe"], name);
  write_fields(low, keys_of::include<include_options>, options, keys);
  return keyed(keys_of::leaf<>["include"], std::move(keys));
}

} // namespace

step::step(agent who) : step(task{.agent = std::move(who)}) {}

step::step(task asked)
    : parts_(parts_for([asked = std::move(asked)](lowering& low) {
        auto keys = keyed(keys_of::leaf<>["action"], asked.action);
        write_fields(low, keys_of::step<task>, asked, keys);
        if (asked.agent)
          keys[keys_of::leaf<>["agent"].name] = low.define(*asked.agent);
        write_fields(low, keys_of::ask<task>, asked, keys);
        keys[keys_of::ask<>["tools"].name] = asked.agent || !asked.tools.empty()
                                                 ? low.define(asked.tools)
                                                 : low.bound_names();
        return keys;
      })) {}

step step::calling(expression function) {
  return written_by([function = std::move(function)](lowering& low) {
    return keyed(keys_of::leaf<>["run"], low.write(function));
  });
}

step step::with(step_options options) const {
  return written_by(
      [inner = parts_, options = std::move(options)](lowering& low) {
        auto keys = inner->write(low);

        static constexpr auto fields = public_fields<step_options>(
            "name output_variable output_file condition guardrail max_retries "
            "retry_delay skip_on_failure",
            keys_of::step<step_options>, keys_of::attempts<step_options>,
            keys_of::common<step_options>);
        fields.write(low, options, keys);
        return keys;
      });
}

step sequence(body steps) {
  return written_by([steps = std::move(steps)](lowering& low) {
    auto keys = keyed(keys_of::attached<>["sequence"], low.sequence_marker());
    keys[keys_of::rounds<>["steps"].name] = low.write(steps);
    return keys;
  });
}

step parallel(std::vector<step> branches, parallel_options options) {
  return written_by([branches = std::move(branches),
                     options = std::move(options)](lowering& low) {
    auto keys = keyed(keys_of::step<>["parallel"], low.write(branches));
    write_fan_out(low, options, keys);
    return keys;
  });
}

step route(routes choices) {
  return detail::route_by({}, std::move(choices));
}

step detail::route_by(expression label, routes choices) {
  return written_by([label = std::move(label),
                     choices = std::move(choices)](lowering& low) {
    auto targets = value::object();
    for (const auto& [name, taken] : choices) {
      if (targets.contains(name))
        low.problems.push_back(
            {.what = fmt::format("two routes are labelled '{}'", name)});
      targets[name] = low.write(taken);
    }
    auto keys = keyed(keys_of::step<>["route"], std::move(targets));
    set_if_given(keys, keys_of::attached<>["route_by"].name, low.write(label));
    return keys;
  });
}

step repeat(body steps, repeat_options options) {
  return written_by(
      [steps = std::move(steps), options = std::move(options)](lowering& low) {
        auto keys = keyed(keys_of::rounds<>["steps"], low.write(steps));

        static constexpr auto fields = public_fields<repeat_options>(
            "until until_run max_iterations", keys_of::rounds<repeat_options>,
            keys_of::repeat<repeat_options>);
        fields.write(low, options, keys);
        return keyed(keys_of::step<>["repeat"], std::move(keys));
      });
}

step when(expression condition, body then, body otherwise) {
  return written_by([condition = std::move(condition), then = std::move(then),
                     otherwise = std::move(otherwise)](lowering& low) {
    auto keys = keyed(keys_of::if_else<>["condition"], low.write(condition));
    keys[keys_of::if_else<>["then"].name] = low.write(then);
    keys[keys_of::if_else<>["else"].name] = low.write(otherwise);
    return keyed(keys_of::step<>["if"], std::move(keys));
  });
}

step loop(body steps, loop_options options) {
  return written_by(
      [steps = std::move(steps), options = std::move(options)](lowering& low) {
        auto keys = keyed(keys_of::rounds<>["steps"], low.write(steps));

        write_fields(low, keys_of::items<loop_options>, options, keys);
        write_fields(low, keys_of::loop<loop_options>, options, keys);
        write_fan_out(low, options, keys);
        write_fields(low, keys_of::rounds<loop_options>, options, keys);
        return keyed(keys_of::step<>["loop"], std::move(keys));
      });
}

step run(std::string command, std::string input) {
  return run(std::move(command), std::move(input), {});
}

step run(std::string command, std::string input, command_options options) {
  return written_by([command = std::move(command), input = std::move(input),
                     options = std::move(options)](lowering& low) {
    auto keys = keyed(keys_of::leaf<>["run"], command);
    set_if_given(keys, keys_of::run<>["stdin"].name, input);
    write_fields(low, keys_of::run<command_options>, options, keys);
    return keys;
  });
}

step call(tool_ref used, value arguments) {
  return written_by([used = std::move(used), arguments = core::share(std::move(
                                                 arguments))](lowering& low) {
    auto keys =
        keyed(keys_of::leaf<>["tool"], low.define(std::vector{used}).front());
    set_if_given(keys, keys_of::call<>["args"].name, *arguments);
    return keys;
  });
}

step include(std::string file, include_options options) {
  return written_by(
      [file = std::move(file), options = std::move(options)](lowering& low) {
        return included(low, file, options);
      });
}

step include(flow inner, include_options options) {
  return written_by(
      [inner = std::move(inner), options = std::move(options)](lowering& low) {
        return included(low, low.add(inner), options);
      });
}

step approve(std::string description, approve_options options) {
  return written_by(
      [description = std::move(description), options](lowering& low) {
        auto keys = keyed(keys_of::approve<>["description"], description);
        // Unlike other flags, this one is written when it is false too.
        keys[keys_of::approve<>["auto_approve"].name] = options.automatic;
        write_fields(low, keys_of::approve<approve_options>, options, keys);
        return keyed(keys_of::step<>["approve"], std::move(keys));
      });
}

} // namespace troupe
