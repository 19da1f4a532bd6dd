#include "runtime/resume.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/text.hpp"
#include "providers/reclaim_lease.hpp"
#include "providers/state/runs.hpp"
#include "runtime/rewind.hpp"

namespace troupe::core {
namespace {

error journal_error(const claimed_run& run, const error& why) {
  return run.refusal(why.kind == fault::transient
                         ? why.message
                         : fmt::format("{}: {}",
                                       (run.folder / journal_name).string(),
                                       why.message));
}

result<void> read_contents(claimed_run& run, const line_codec& codec) {
  auto contents = read_journal(run.file.get(), codec);
  if (!contents)
    return fail(journal_error(run, contents.error()));
  run.contents = std::move(*contents);
  return {};
}

result<void> check_origin(const claimed_run& run, const run_origin& claimant) {
  const auto& settings = run.contents.settings;
  const bool is_from_library = field(settings, "embedded") == true;
  if (claimant.is != run_origin::kind::library) {
    if (is_from_library)
      return fail(run.refusal("a program began it through the library, and "
                              "only that program has its flow"));
    if (field(settings, "offered") == true)
      return fail(run.refusal("it only offered a sandbox, and has no steps"));
    return {};
  }
  if (!is_from_library)
    return fail(
        fmt::format("the command began {0}; use: troupe resume {0}", run.id));
  // Checkpoints are found by a step's path, so an edited step would be given
  // the result of the old one.
  if (const auto digest = text_field(settings, "digest");
      !digest.empty() && digest != claimant.digest)
    return fail(run.refusal("the workflow has changed since it began"));
  return {};
}

/// A mistyped id must not look like an answer that was taken.
result<void> check_answers(const claimed_run& run,
                           const std::map<std::string, bool>& answers) {
  std::set<std::string, std::less<>> open;
  for (const auto& question : field(run.contents.ending, "waiting"))
    open.emplace(text_field(question, "id"));
  for (const auto& answer : answers)
    if (!open.contains(answer.first))
      return fail(
          run.refusal(fmt::format("it is not waiting for '{}'; resume it with "
                                  "no answer to see its questions",
                                  excerpt(answer.first))));
  return {};
}

} // namespace

void restore_inputs(const value& settings, run_options& options) {
  const auto& input = field(settings, "input");
  options.input = input.is_null() ? nullptr : share(input);
  options.variables.clear();
  for (const auto& each : field(settings, "variables").items())
    options.variables[each.key()] = share(each.value());
}

void run_origin::write_into(value& settings) const {
  if (is == kind::server)
    settings["offered"] = true;
  if (is == kind::library) {
    settings["embedded"] = true;
    settings["digest"] = digest;
  }
}

result<claimed_run> claimed_run::claim(const std::filesystem::path& state,
                                       const std::string& name,
                                       const run_origin& claimant,
                                       const line_codec& codec,
                                       const environment& host) {
  const auto id = find_run(state, name);
  if (!id)
    return fail(id.error());
  claimed_run run{.id = *id, .folder = run_folder(state, *id)};
  auto locked = claim_journal(run.folder);
  if (!locked)
    return fail(journal_error(run, locked.error()));
  run.file = std::move(*locked);
  if (const auto read = read_contents(run, codec); !read)
    return fail(read.error());
  if (const auto fits = check_origin(run, claimant); !fits)
    return fail(fits.error());
  if (const auto gone = end_sandboxes_of(run.id, leases_folder(state), host);
      !gone)
    return fail(run.refusal(gone.error().message).message, fault::sandbox_lost);
  return run;
}

result<claimed_run> claimed_run::only_read(const std::filesystem::path& state,
                                           const std::string& id,
                                           const line_codec& codec) {
  claimed_run run{.id = id, .folder = run_folder(state, id), .purpose = "open"};
  run.file = descriptor{
      ::open((run.folder / journal_name).c_str(), O_RDONLY | O_CLOEXEC)};
  if (!run.file)
    return fail(journal_error(run, {.message = reason()}));
  if (is_in_use(run.file.get()))
    return fail(
        run.refusal("it is starting or ending, or the troupe that runs it "
                    "takes no commands"));
  return read_contents(run, codec)
      .and_then([&] { return check_origin(run, {}); })
      .map([&] { return std::move(run); });
}

result<void> claimed_run::restore_secrets(const line_codec& codec) {
  if (contents.lost_from_settings.empty() &&
      contents.lost_from_checkpoints.empty())
    return {};
  return read_contents(*this, codec);
}

result<void> claimed_run::check_secrets() const {
  if (contents.lost_from_settings.empty())
    return {};
  for (std::string_view name : contents.lost_from_settings)
    if (name.starts_with(variable_secret_prefix)) {
      name.remove_prefix(variable_secret_prefix.size());
      return fail(refusal(fmt::format(
          "its variable '{0}' held a secret, which was not stored: give it the "
          "value it had, as in --var {0}=VALUE",
          name.substr(0, name.find('.')))));
    }
  return fail(refusal(fmt::format(
      "its workflow or input held the value of {}, which was taken for a "
      "key and not stored: give that the value it had",
      fmt::join(contents.lost_from_settings, " and "))));
}

std::optional<run_result> claimed_run::earlier_success() const {
  if (text_field(contents.ending, "status") != to_string(status::succeeded))
    return std::nullopt;
  run_result result{.run = id,
                    .state = status::succeeded,
                    .usage_by_agent = contents.replay.usage_by_agent,
                    .items = contents.items,
                    .replies_reused = contents.replay.replies_reused};
  if (const auto output = contents.replay.lookup("", output_checkpoint))
    result.output = to_text(*output);
  for (const auto& [agent, used] : result.usage_by_agent)
    result.usage.add(used.tokens, used.calls);
  return result;
}

std::vector<std::string> claimed_run::gaps() const {
  std::vector<std::string> warnings;
  warnings.reserve(contents.lost_from_checkpoints.size() + 1);
  for (const auto& name : contents.lost_from_checkpoints)
    warnings.push_back(
        fmt::format("an earlier result held the value of {0}, which has "
                    "changed or is not set; it now reads withheld:{0}",
                    name));
  if (contents.ending.is_null() && !contents.boot.empty() &&
      contents.boot != boot_id())
    warnings.emplace_back("the machine has restarted since this run was "
                          "interrupted, so its last moments may be missing "
                          "from its journal or from its files");
  return warnings;
}

result<std::shared_ptr<journal>> claimed_run::reopen(value changed_settings,
                                                     const line_codec& codec,
                                                     run_options& options) && {
  if (const auto whole = check_secrets(); !whole)
    return fail(whole.error());
  if (const auto asked = check_answers(*this, options.answers); !asked)
    return fail(asked.error());
  const auto warnings = rewind_to_saves(*this, codec, changed_settings);
  if (!warnings)
    return fail(journal_error(*this, warnings.error()));
  options.warnings.insert(options.warnings.end(), warnings->begin(),
                          warnings->end());
  options.id = id;
  const auto limit = count_field(contents.settings, "item_limit");
  options.item_limit =
      limit > 0 ? std::optional<std::size_t>{limit} : std::nullopt;
  options.approves_later = options.approves_later ||
                           field(contents.settings, "approves_later") == true;
  restore_inputs(contents.settings, options);
  options.resumed =
      std::make_shared<const replay_state>(std::move(contents.replay));
  return std::make_shared<journal>(std::move(file), contents,
                                   std::move(changed_settings), codec);
}

error claimed_run::refusal(std::string_view why) const {
  return {.message = fmt::format("cannot {} {}: {}", purpose, id, why)};
}

} // namespace troupe::core
