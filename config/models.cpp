// Reads `llm`, and the script of a scripted model.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/loading.hpp"
#include "messages/text/text.hpp"
#include "providers/models/vendors.hpp"

namespace troupe::core::config {
namespace {

constexpr std::string_view script_prefix = "script:";

shared_value read_extra_body(const node& written, reporter& report) {
  if (!written.is_mapping()) {
    report.error(written.where, "'extra_body' must be a mapping");
    return nullptr;
  }
  auto body = to_value(written, numbers::always);
  for (const auto* name : conversation_fields)
    if (body.contains(name))
      report.error(
          written.where,
          fmt::format(
              "'extra_body' cannot set '{}', which troupe writes itself",
              name));
  return share(std::move(body));
}

std::optional<model_price> read_price(const node& written, reporter& report) {
  fields keys{&written, "'price'", report};
  const bool is_whole = keys.peek(keys_of::price<>["input"]) != nullptr &&
                        keys.peek(keys_of::price<>["output"]) != nullptr;
  model_price price;
  keys_of::price<>.read({keys}, price);
  keys.finish(severity::error);
  if (is_whole)
    return price;
  if (written.is_mapping())
    report.error(written.where, "'price' needs both 'input' and 'output'",
                 "give each in US dollars for a million tokens");
  return std::nullopt;
}

value read_turn(const node& written, reporter& report) {
  if (written.is_scalar())
    return {{"say", written.text}};
  fields keys{&written, "a turn", report};
  const auto say = keys.text(keys_of::turn<>["say"]);
  const auto call = keys.text(keys_of::turn<>["call"]);
  const auto* arguments = keys.take(keys_of::turn<>["args"]);
  keys.finish(severity::error);
  if (say.has_value() == call.has_value())
    report.error(written.where, "a turn has either 'say' or 'call'");
  if (!call)
    return {{"say", say.value_or("")}};
  return {{"call", *call},
          {"args", arguments ? to_value(*arguments) : value::object()}};
}

shared_value read_script(file_scope& file, std::string_view name,
                         const location& where) {
  auto& files = *file.load.files;
  auto path = file.folder / trim(name);
  if (!files.has(path))
    path = file.load.options.launch_directory / trim(name);
  auto script = value::object();
  const auto root = files.read(path, where, file.report.problems);
  if (root && !root->is_mapping())
    file.report.error(root->where, "a script maps each agent's id, or "
                                   "'default', to a list of turns");
  for (const auto& [id, turns] :
       root ? root->entries : std::vector<node::entry>{}) {
    auto& played = script[id->text] = value::array();
    for (const auto& turn :
         turns->is_list() ? turns->items : std::vector{turns})
      played.push_back(read_turn(*turn, file.report));
    if (played.empty() || !played.back().contains("say"))
      file.report.error(id->where, "the last turn must be a 'say'");
  }
  return share(std::move(script));
}

} // namespace

std::string last_resort_model() {
  return default_model(environment{});
}

model_choice read_model(const node& written, model_choice base,
                        reporter& report) {
  if (const auto* own = attachment<own_model>(&written))
    return {.name = written.text, .own = *own};
  if (written.is_scalar())
    return trim(written.text).empty()
               ? base
               : model_choice{.name = std::string{trim(written.text)}};
  fields keys{&written, "'llm'", report};
  const auto name = keys.text(keys_of::llm<>["model"]);
  const bool is_named = name && !trim(*name).empty();
  if (is_named)
    base = {.name = std::string{trim(*name)}};
  keys_of::llm<>.read({keys}, base);
  if (const auto* extra = keys.take(keys_of::llm<>["extra_body"]))
    base.extra_body = read_extra_body(*extra, report);
  if (const auto* price = keys.take(keys_of::llm<>["price"])) {
    base.price = read_price(*price, report);
    base.is_price_of_name = is_named;
  }
  for (const auto& header : base.headers)
    if (!is_header_name(header.first))
      report.error(written.where,
                   fmt::format("'{}' cannot be the name of a header",
                               excerpt(header.first, 60)));
  keys.finish();
  return base;
}

model_choice settle_model(file_scope& file, model_choice choice,
                          const location& written_at) {
  const auto& options = file.load.options;
  if (options.whole_model)
    choice = *options.whole_model;
  if (choice.own)
    return choice;
  const auto where = options.model ? location{} : written_at;
  const auto supported = [&](const std::string& name) {
    const auto& known = options.catalogue.model_prefixes;
    return name.starts_with(script_prefix) ||
           std::find(known.begin(), known.end(), prefix_of(name)) !=
               known.end();
  };
  if (options.model)
    rename_model(choice, *options.model);
  if (!supported(choice.name)) {
    file.report.unsupported(
        where, fmt::format("the model '{}'", choice.name),
        fmt::format("the known prefixes are {}. For another server that speaks "
                    "OpenAI's API, write openai/NAME and give its base_url; or "
                    "use --model.",
                    fmt::join(options.catalogue.model_prefixes, ", ")));
    for (const auto& next : {file.default_llm.name, options.fallback.llm.name,
                             last_resort_model()})
      if (!supported(choice.name))
        rename_model(choice, next);
  }
  if (choice.name.starts_with(script_prefix))
    choice.script = read_script(
        file, std::string_view{choice.name}.substr(script_prefix.size()),
        where);
  return choice;
}

} // namespace troupe::core::config
