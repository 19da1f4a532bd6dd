#include "flows/flow.hpp"

#include "flows/lookup.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t most_variable_bytes = 256 * 1024 * 1024;

/// Collects the variables that the templates inside a value read.
void collect_names(const value& written, std::vector<std::string>& names) {
  if (written.is_structured()) {
    for (const auto& inner : written)
      collect_names(inner, names);
  } else if (written.is_string()) {
    const text_template text{written.get_ref<const std::string&>()};
    for (const auto& piece : text.pieces())
      if (!piece.name.empty())
        names.emplace_back(root_of(piece.name));
  }
}

step_context with_variables(step_context context, bindings more) {
  context.variables = context.variables.with(std::move(more));
  return context;
}

/// Renders the flow's variables. Each variable sees the earlier variables
/// rendered and the later variables as written. Its own name stands for the
/// built-in value of that name.
void fill_variables(const flow& opened, const variables& outer,
                    const step_context& fallback, const warner& warn,
                    bindings& own) {
  for (const auto& [name, written] : opened.variables)
    if (!outer.find(name))
      own.insert_or_assign(name, written);
  std::size_t total = 0;
  for (const auto& [name, written] : opened.variables) {
    std::vector<std::string> names;
    collect_names(*written, names);
    if (names.empty() || outer.find(name))
      continue;
    bindings used;
    for (const auto& other : names)
      if (const auto found = own.find(other);
          found != own.end() && other != name)
        used.insert(*found);
    const auto& filled = own[name] = share(
        render_all(*written, with_variables(fallback, std::move(used)), warn));
    if ((total += to_text(*filled).size()) > most_variable_bytes)
      throw std::length_error{"the variables grow past 256 MiB when filled in"};
  }
}

} // namespace

step_context open_flow(const flow& opened, const variables& outer,
                       const shared_value& input, const warner& warn,
                       bindings& defined, builtin_source* builtins) {
  // Variables are filled in first, so they see the file's input as written.
  bindings as_written;
  if (const auto& text = opened.input ? opened.input : opened.topic;
      input || text)
    as_written["input"] = input ? input : share(text->written());
  if (!as_written.empty())
    as_written[implied_topic] =
        opened.topic ? share(opened.topic->written()) : as_written["input"];
  fill_variables(
      opened, outer,
      {.variables = outer.with(std::move(as_written)), .builtins = builtins},
      warn, defined);

  step_context context{.variables = outer.with(defined), .builtins = builtins};
  const auto rendered = [&](const std::optional<text_template>& text,
                            bindings known) -> shared_value {
    if (!text)
      return nullptr;
    std::erase_if(known, [](const auto& bound) { return !bound.second; });
    return share(text->render(with_variables(context, std::move(known)), warn));
  };
  const auto topic_key =
      rendered(opened.topic, {{"input", input}, {implied_topic, input}});
  auto chosen = input;
  if (!chosen)
    chosen = rendered(opened.input, {{implied_topic, topic_key}});
  for (const auto& next :
       {topic_key, context.variables.find("input"), share("")})
    chosen = chosen ? chosen : next;
  defined["input"] = chosen;
  bindings visible = defined;
  visible[implied_topic] = topic_key ? topic_key : chosen;
  context.variables = outer.with(std::move(visible));

  // The built-in values are frozen, so that a persona reads the same in every
  // request.
  auto frozen = builtin_values(builtins);
  std::erase_if(frozen, [&](const auto& builtin) {
    return context.variables.find(builtin.first) != nullptr;
  });
  context.opening = context.variables.with(std::move(frozen));
  return context;
}

} // namespace troupe::core
