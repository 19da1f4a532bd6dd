#include "cli/frozen_settings.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/models/vendors.hpp"

namespace troupe::core::cli {
namespace {

template <class Options>
auto named_texts(Options& loading) {
  return std::array{std::pair{"run_on", &loading.run_on},
                    std::pair{"image", &loading.image},
                    std::pair{"model", &loading.model},
                    std::pair{"project", &loading.project}};
}

std::optional<std::string> text_if_any(const value& object, const char* name) {
  const auto& found = field(object, name);
  return found.is_string() ? std::optional{to_text(found)} : std::nullopt;
}

void thaw_limits(const value& settings, arguments& given) {
  if (const auto most = count_field(settings, "max_model_calls");
      most > 0 && !given.max_model_calls)
    given.max_model_calls = most;
  if (const auto most = count_field(settings, "max_tokens_total");
      most > 0 && !given.max_tokens_total)
    given.max_tokens_total = most;
  if (const auto& most = field(settings, "max_cost");
      most.is_number() && !given.max_cost)
    given.max_cost = most.get<double>();
  given.trace = given.trace || field(settings, "trace") == true;
  if (const auto most = count_field(settings, "timeout_ms");
      most > 0 && !given.timeout)
    given.timeout = std::chrono::milliseconds{most};
}

} // namespace

bindings read_variables(const arguments& given, diagnostics& problems) {
  bindings all;
  for (const std::string_view pair : given.variables) {
    const auto equals = pair.find('=');
    const auto name = trim(pair.substr(0, equals));
    if (equals == std::string_view::npos || name.empty())
      problems.push_back(
          {.what = fmt::format("--var takes NAME=VALUE, not '{}'", pair)});
    else
      all.insert_or_assign(std::string{name}, share(pair.substr(equals + 1)));
  }
  return all;
}

value frozen_limits(const arguments& given) {
  auto limits = value::object();
  if (given.max_model_calls)
    limits["max_model_calls"] = *given.max_model_calls;
  if (given.max_tokens_total)
    limits["max_tokens_total"] = *given.max_tokens_total;
  if (given.timeout)
    limits["timeout_ms"] = given.timeout->count();
  if (given.max_cost)
    limits["max_cost"] = *given.max_cost;
  if (given.trace)
    limits["trace"] = true;
  return limits;
}

value freeze(const arguments& given, const run_options& options,
             const environment& host, secrets& found) {
  auto settings = frozen_limits(given);
  // Reserving matters, because a mapping copies its members whenever it grows.
  settings.get_ref<value::object_t&>().reserve(24);
  const auto& loading = given.loading;
  settings["file"] = given.files.front();
  settings["launch_directory"] = options.launch_directory.string();
  for (const auto& [name, text] : named_texts(loading))
    if (*text)
      settings[name] = **text;
  if (given.replay)
    settings["replay"] = *given.replay;
  settings["collect"] = loading.collect;
  settings["skip_unsupported"] = loading.skip_unsupported;
  settings["yes"] = given.yes;
  settings["defaults"] = {{"file", given.defaults_from.file.string()},
                          {"model", given.defaults_from.model},
                          {"last_resort", given.defaults_from.last_resort}};
  settings["files"] = loading.files->stored(host, found);
  auto& addresses = settings["addresses"] = value::object();
  for (const auto& name : address_variables())
    if (const auto url = host.find(name);
        url && without_secrets(*url) == *url && !found.values.contains(name))
      addresses[name] = *url;
  return settings;
}

result<secrets> recall_secrets(claimed_run& run, const bindings& given_again,
                               const environment& host) {
  // Even the launch directory's path may hold the value of one of these.
  auto known = config::frozen_files::variables_read(
      field(run.contents.settings, "files"), host);
  known.merge(secrets_in(host));
  add_secrets_among(given_again, known);
  return run.restore_secrets(line_codec{known}).map([&] { return known; });
}

result<secrets> enter_run(claimed_run& run, secrets known,
                          const bindings& given_again,
                          const environment& host) {
  const auto& settings = run.contents.settings;
  const std::string launch{text_field(settings, "launch_directory")};
  if (::chdir(launch.c_str()) != 0) {
    const auto why = reason();
    return fail(run.refusal(fmt::format(
        "cannot enter {}, where it was launched: {}", launch, why)));
  }
  auto keys = config::frozen_files::fetch_keys(field(settings, "files"), host);
  if (!keys)
    return fail(run.refusal(keys.error().message));
  keys->merge(secrets_in(host));
  keys->merge(std::move(known));
  if (const auto restored =
          run.restore_secrets(line_codec{*keys}).and_then([&] {
            return run.check_secrets();
          });
      !restored)
    return fail(restored.error());
  for (const auto& [name, content] : given_again)
    if (field(field(settings, "variables"), name) != *content)
      return fail(run.refusal(fmt::format(
          "--var only gives a secret again, and the run did not begin with "
          "this value of '{}'",
          name)));
  return keys;
}

result<environment> thaw(const value& settings, const environment& host,
                         const secrets& keys, arguments& given,
                         run_options& options) {
  options.launch_directory = text_field(settings, "launch_directory");
  auto files = config::frozen_files::thaw(field(settings, "files"), keys);
  if (!files)
    return fail(files.error());
  auto& loading = given.loading;
  loading.files = std::make_shared<config::frozen_files>(std::move(*files));
  given.files = {std::string{text_field(settings, "file")}};
  for (const auto& [name, text] : named_texts(loading))
    *text = text_if_any(settings, name);
  given.replay = text_if_any(settings, "replay");
  for (const auto& pattern : field(settings, "collect"))
    loading.collect.push_back(to_text(pattern));
  loading.skip_unsupported = field(settings, "skip_unsupported") == true;
  given.yes = given.yes || field(settings, "yes") == true;
  thaw_limits(settings, given);
  const auto& defaults = field(settings, "defaults");
  given.defaults_from = {text_field(defaults, "file"),
                         std::string{text_field(defaults, "model")},
                         std::string{text_field(defaults, "last_resort")}};

  // Without its stored address, a run on a local server would go on at the
  // vendor's. But if the user has set any address of that vendor, the stored
  // one is left out, since it might outrank theirs.
  auto variables = host.all();
  const auto names = address_variables();
  const auto vendor_of = [](std::string_view name) {
    return name.substr(0, name.find('_'));
  };
  for (const auto& each : field(settings, "addresses").items())
    if (std::none_of(names.begin(), names.end(), [&](const std::string& name) {
          return vendor_of(name) == vendor_of(each.key()) && host.find(name);
        }))
      variables[each.key()] = to_text(each.value());
  return environment{std::move(variables)};
}

} // namespace troupe::core::cli
