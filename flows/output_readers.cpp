#include "flows/output_readers.hpp"

#include <algorithm>

#include "flows/sandbox_template.hpp"
#include "messages/values/overloaded.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view previous_output = "previous_output";

/// Returns every text of the step's own in which a variable can be named.
std::string own_texts(const step& any) {
  std::string all;
  const auto add = overloaded{
      [&](const std::string& text) { all.append(text).push_back('\n'); },
      [&](const text_template& text) {
        all.append(text.written()).push_back('\n');
      },
      [&](const shared_value& texts) { all += texts ? to_json(*texts) : ""; },
  };
  const auto add_any = [&](const std::optional<text_template>& text) {
    if (text)
      add(*text);
  };
  std::visit(overloaded{
                 [&](const steps::ask& kind) {
                   add_any(kind.action);
                   add(kind.expected_output);
                   for (const auto& image : kind.images)
                     add(image);
                   if (kind.context)
                     for (const auto& shown : *kind.context)
                       add(shown.name + "_output");
                 },
                 [&](const steps::run& kind) {
                   add(kind.command.written());
                   add(kind.input);
                   add(kind.cwd);
                   for (const auto& variable : kind.env)
                     add(variable.second);
                 },
                 [&](const steps::use_tool& kind) { add(kind.arguments); },
                 [&](const steps::loop& kind) {
                   add(kind.named);
                   add(kind.list);
                   add_any(kind.until);
                 },
                 [&](const steps::repeat& kind) { add_any(kind.until); },
                 [&](const steps::when& kind) { add(kind.test.written()); },
                 [&](const steps::include& kind) {
                   add_any(kind.input);
                   add(kind.overrides);
                 },
                 [&](const steps::approve& kind) { add(kind.description); },
                 [](const auto&) {},
             },
             any.kind);
  if (const auto* together = fan_out_of(any)) {
    add(together->max_workers);
    add(together->results);
    add(together->score);
    if (together->sandbox)
      for (const auto& text : texts_with_holes(together->sandbox->settings))
        add(text);
  }
  if (any.policy.only_if)
    add(any.policy.only_if->written());
  add_any(any.policy.output_file);
  return all;
}

/// Whether the step can read variables that its own texts do not name.
bool may_read_anything(const step& any) {
  const auto is_function = [](const std::optional<condition>& test) {
    return test && test->function();
  };
  return is_function(any.policy.only_if) ||
         std::visit(overloaded{
                        [](const steps::function&) { return true; },
                        [](const steps::custom&) { return true; },
                        [](const steps::include&) { return true; },
                        [](const steps::route& kind) {
                          return kind.chooser != nullptr;
                        },
                        [](const steps::when& kind) {
                          return kind.test.function() != nullptr;
                        },
                        [&](const steps::loop& kind) {
                          return is_function(kind.until_test);
                        },
                        [&](const steps::repeat& kind) {
                          return is_function(kind.until_test);
                        },
                        [](const auto&) { return false; },
                    },
                    any.kind);
}

template <class Test>
bool holds_anywhere_in(const step& any, const Test& test) {
  return test(any) ||
         std::ranges::any_of(children_of(any), [&](const step* child) {
           return holds_anywhere_in(*child, test);
         });
}

bool may_see_previous_output(const step& any) {
  const auto* asked = std::get_if<steps::ask>(&any.kind);
  return (asked != nullptr && !asked->context) || may_read_anything(any) ||
         reads_previous_output(any);
}

bool surely_gives_an_output(const step& any) {
  return !any.policy.only_if && !any.policy.skip_on_failure &&
         !any.policy.on_error && !any.aside &&
         (std::holds_alternative<steps::ask>(any.kind) ||
          std::holds_alternative<steps::run>(any.kind) ||
          std::holds_alternative<steps::use_tool>(any.kind) ||
          fan_out_of(any) != nullptr);
}

/// Fills `chain` with `wanted` and the steps that enclose it, innermost first.
bool find_chain(const step& from, const step& wanted,
                std::vector<const step*>& chain) {
  const bool found =
      &from == &wanted ||
      std::ranges::any_of(children_of(from), [&](const step* child) {
        return find_chain(*child, wanted, chain);
      });
  if (found)
    chain.push_back(&from);
  return found;
}

/// Follows the output outwards, until a later step replaces it. `names` gets
/// the variables that keep it on the way.
bool is_read_as_previous_output(const std::vector<const step*>& chain,
                                std::vector<std::string>& names) {
  const auto note_names = [&](const step& keeper) {
    if (!keeper.name.empty())
      names.push_back(keeper.name + "_output");
    if (!keeper.output_variable.empty())
      names.push_back(keeper.output_variable);
  };
  for (std::size_t at = 0; at < chain.size(); ++at) {
    const auto& next = *chain[at];
    if (const auto* list = std::get_if<steps::sequence>(&next.kind)) {
      auto later =
          std::ranges::find(list->steps, chain[at - 1], &step_ptr::get);
      if (later == list->steps.end())
        return true;
      while (++later != list->steps.end()) {
        if (holds_anywhere_in(**later, may_see_previous_output))
          return true;
        if (surely_gives_an_output(**later))
          return false;
        note_names(**later);
      }
    }
    const auto& policy = next.policy;
    if (policy.output_file || policy.guardrail || policy.reviewer ||
        (policy.finally &&
         holds_anywhere_in(*policy.finally, may_see_previous_output)))
      return true;
    note_names(next);
  }
  return false;
}

} // namespace

bool reads_previous_output(const step& any) {
  return own_texts(any).find(previous_output) != std::string::npos ||
         std::visit(overloaded{
                        [](const steps::ask& kind) { return !kind.action; },
                        [](const steps::route& kind) { return !kind.chooser; },
                        [](const steps::include& kind) { return !kind.input; },
                        [](const auto&) { return false; },
                    },
                    any.kind);
}

bool is_output_read(const step& writer, const step& root) {
  std::vector<const step*> chain;
  std::vector<std::string> names{std::string{kind_of(writer)} + "_outputs"};
  if (!find_chain(root, writer, chain) ||
      is_read_as_previous_output(chain, names))
    return true;
  const auto reads_a_name = [&](const step& next) {
    const auto texts = own_texts(next);
    return may_read_anything(next) ||
           std::ranges::any_of(names, [&](const std::string& name) {
             return texts.find(name) != std::string::npos;
           });
  };
  if (std::any_of(chain.begin() + 1, chain.end(), [](const step* outer) {
        return fan_out_of(*outer) != nullptr ||
               std::holds_alternative<steps::repeat>(outer->kind);
      }))
    return true;
  // Only what is written after the writer can run after it.
  for (std::size_t at = 0; at < chain.size(); ++at) {
    const auto children = children_of(*chain[at]);
    const auto* finally = chain[at]->policy.finally.get();
    const auto later = at == 0 ? std::ranges::find(children, finally)
                               : std::ranges::find(children, chain[at - 1]) + 1;
    if (std::any_of(later, children.end(), [&](const step* child) {
          return holds_anywhere_in(*child, reads_a_name);
        }))
      return true;
  }
  return false;
}

} // namespace troupe::core
