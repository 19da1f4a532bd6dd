#include <fmt/format.h>

#include "config/loading.hpp"
#include "flows/sites.hpp"
#include "flows/suggest.hpp"
#include "flows/validate.hpp"
#include "messages/values/text.hpp"

namespace troupe::config {
namespace {

void read_env(const node& written, sandbox_settings& into, reporter& report) {
  if (!written.is_mapping())
    return report.error(written.where, "'env' must map names to values");
  for (const auto& [name, content] : written.entries) {
    if (content->is_list() || content->is_mapping())
      report.error(content->where, "a variable's value must be text");
    into.env.emplace_back(name->text, content->text);
  }
}

} // namespace

reference read_provider(fields& owner, key_names keys, const catalogue& names,
                        reporter& report) {
  const auto* found = owner.take_entry(keys);
  if (found == nullptr)
    return {};
  const auto& written = *found->content;
  reference named{lowercase(trim(written.text)), written.where};
  if (named.name.empty())
    report.error(written.where,
                 fmt::format("'{}' must be the name of a provider",
                             trim(found->key->text)),
                 suggest("", provider_names(names)));
  return named;
}

void read_sandbox(const node* written, placement& into, reporter& report) {
  fields keys{written, "'sandbox'", report};
  for (const auto* key : {"image", "cpu", "memory_mb", "env", "concurrency"})
    if (const auto* found = keys.peek({key}))
      into.written[key] = found->key->where;
  auto& settings = into.settings;
  if (const auto image = keys.text({"image"}))
    settings.image = trim(*image);
  if (const auto cpu = keys.number({"cpu"}, 0.01, 4096))
    settings.cpu = cpu;
  if (const auto memory = keys.count({"memory_mb"}, 6))
    settings.memory_mb = memory;
  if (const auto* env = keys.take({"env"}))
    read_env(*env, settings, report);
  settings.timeout =
      keys.seconds({"timeout"}, 0.001).value_or(settings.timeout);
  settings.concurrency =
      keys.count({"concurrency"}).value_or(settings.concurrency);
  if (const auto approval = keys.choice({"approval"}, {"auto", "prompt"}))
    settings.needs_approval = approval == "prompt";
  // A sandbox that ignored a setting would not be the one that was asked for.
  keys.finish(severity::error);
}

placement settle_placement(loading& load, reference provider,
                           const node* sandbox) {
  auto settled = load.options.fallback.run_on;
  settled.provider = std::move(provider);
  const auto* traits = find_provider(load.options.names, settled.provider.name);
  const bool runs_images = traits != nullptr && traits->runs_images;
  auto& settings = settled.settings;
  // A default is for the providers that can honour it.
  if (!runs_images) {
    settings.image.reset();
    settings.cpu.reset();
    settings.memory_mb.reset();
  }
  read_sandbox(sandbox, settled, load.report);
  if (runs_images && load.options.image) {
    settings.image = load.options.image;
    load.image_was_used = true;
  }
  validate(settled, load.options.names, load.report.problems);
  return settled;
}

} // namespace troupe::config
