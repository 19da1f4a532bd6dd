#include "providers/sandboxes/inheritance.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"
#include "providers/journal/line_codec.hpp"
#include "providers/sandboxes/image_store.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core {
namespace {

/// This file of a sandbox's folder names the entry that the sandbox started
/// from.
constexpr const char* cache_key_file = "cache-key";

} // namespace

cache_entry::image_check inheritance::image_check() const {
  return [images = support_.images](const std::string& image) {
    return images && !images->id_of(image).empty();
  };
}

result<void> inheritance::consult_cache(const std::string& image_id,
                                        const std::atomic<bool>& stop) {
  return digest_files(files_.folder(), stop)
      .and_then([&](file_digests all) {
        return cache_key_of(spec_, image_id, seeded_ = std::move(all));
      })
      .and_then([&](std::string key) {
        return cache_entry::claim(spec_.leases.parent_path(), std::move(key),
                                  seeded_, image_check(), stop);
      })
      .and_then([&](cache_entry claimed) {
        return replace_file(
            spec_.folder / cache_key_file,
            entry_.emplace(std::move(claimed)).folder.filename().native());
      })
      .map_error([](error why) {
        why.message.insert(0, "cannot use the cache: ");
        return why;
      });
}

void inheritance::recall_cache() {
  if (const auto key = read_bytes(spec_.folder / cache_key_file, 4096))
    entry_ = cache_entry::find(spec_.leases.parent_path(), *key, image_check());
}

void inheritance::leave_cache() {
  if (const auto left = std::exchange(entry_, std::nullopt);
      left && !left->facts)
    left->abandon();
  seeded_.clear();
  before_setup_ = {};
}

std::vector<std::string> inheritance::secrets_in_reach() const {
  const auto& settings = spec_.settings;
  secrets named;
  std::string given;
  for (const auto& [name, content] : settings.env) {
    given.append(content) += '\n';
    if (names_a_secret(name))
      named.add(name, content);
  }
  for (const auto& [name, content] : settings.secrets) {
    given.append(content) += '\n';
    named.declared.insert(name);
    named.add(name, content);
  }
  for (const auto& file : settings.files)
    given.append(file.second) += '\n';
  for (const auto& written : settings.setup)
    given.append(written) += '\n';
  for (const auto& filled : settings.filled_commands)
    for (const auto& argument : filled.second.arguments)
      given.append(argument) += '\n';
  auto found = line_codec{named}.secrets_found_in(given);
  if (spec_.codec)
    std::ranges::copy(spec_.codec->secrets_found_in(given),
                      std::back_inserter(found));
  return found;
}

result<void> inheritance::before_setup(bool will_be_forked) {
  obstacle_ = "the provider cannot tell what its setup did";
  if (support_.outside == outside_changes::unknown ||
      !(will_be_forked || is_building()))
    return {};
  const auto& asked = survey_.emplace(
      survey_setup{.looks_outside = support_.outside == outside_changes::lost,
                   .secrets = is_building() ? secrets_in_reach()
                                            : std::vector<std::string>{}});
  if (is_building()) {
    auto listed = sandbox_.workspace.list("");
    if (!listed)
      return fail(listed.error());
    before_setup_ = std::move(*listed);
  } else if (!asked.looks_outside) {
    return {};
  }
  // The call also lets the files' clock tick, so that every change shows.
  return sandbox_.call(survey_setup{.begins = true}).map([](const auto&) {});
}

result<void> inheritance::after_setup(const std::atomic<bool>& stop) {
  if (!survey_)
    return {};
  const auto reply = sandbox_.call(*survey_);
  if (!reply)
    return fail(reply.error());
  const auto& found = std::get<setup_survey>(*reply);
  obstacle_ =
      found.left_processes
          ? "its setup left a process running; start services under 'start'"
      : survey_->looks_outside && !found.changed_outside.empty()
          ? fmt::format("its setup changed {}, which is outside the workspace",
                        excerpt(found.changed_outside))
          : "";
  if (!entry_ || entry_->facts)
    return {};
  const auto built =
      !obstacle_.empty() ? fail(obstacle_)
      : !found.holds_a_secret.empty()
          ? fail(fmt::format(
                "its setup wrote a secret into {}; do that under 'start'",
                excerpt(found.holds_a_secret)))
          : build(*entry_, stop);
  if (!built && !stop)
    files_.warn("the sandbox is not cached: " + built.error().message);
  return {};
}

result<void> inheritance::build(cache_entry& entry,
                                const std::atomic<bool>& stop) {
  cache_facts facts{sandbox_.ready().value_or(sandbox_ready{}).description};
  if (auto kept = entry.keep_changes(sandbox_.workspace, before_setup_, stop);
      !kept)
    return kept;
  if (!support_.images)
    return copy_scratch(entry.folder, sandbox_.scratch, stop).and_then([&] {
      return entry.publish(std::move(facts), seeded_);
    });
  return support_.images->commit(spec_, true).and_then([&](const auto& image) {
    facts.image = image->name();
    facts.remove = support_.images->removal_of(image->name());
    facts.engine_variables = image->terms().environment;
    auto published = entry.publish(std::move(facts), seeded_);
    std::ignore = published ? image->keep() : image->remove();
    return published;
  });
}

result<void> inheritance::copy_the_rest(snapshot& into,
                                        const std::atomic<bool>& stop) {
  const bool has_setup = spec_.settings.has_setup();
  if (!support_.images)
    return has_setup ? copy_scratch(into.folder, sandbox_.scratch, stop)
                     : result<void>{};
  // Before any step has run, only a setup can have changed the container.
  if (!has_setup && !sandbox_.is_serving())
    return {};
  return support_.images->commit(spec_, has_setup).map([&](const auto& image) {
    into.image = image->name();
    into.remove_image = [image] { return image->remove(); };
  });
}

result<void> inheritance::take_snapshot(snapshot& into, bool is_for_others,
                                        const std::filesystem::path& on_host,
                                        const std::atomic<bool>& stop) {
  const auto copied = copy_base(into.folder, sandbox_.workspace, on_host, stop);
  if (!copied)
    return fail("cannot copy the workspace for its branches: " +
                    copied.error().message,
                copied.error().kind);
  into.is_slow_to_copy = *copied;
  into.is_taken = true;
  if (!is_for_others || !obstacle_.empty())
    return {};
  const auto rest = copy_the_rest(into, stop);
  into.is_prepared = rest.has_value();
  if (!rest && !stop)
    files_.warn("branches inherit only the workspace, and are set up anew: " +
                rest.error().message);
  return {};
}

} // namespace troupe::core
