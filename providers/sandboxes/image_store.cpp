#include "providers/sandboxes/image_store.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include "messages/text/text.hpp"
#include "messages/values/random_uuid.hpp"
#include "messages/values/value.hpp"
#include "messages/values/workspace_prefix.hpp"
#include "providers/io/host_files.hpp"
#include "providers/io/program.hpp"
#include "providers/sandboxes/held_lease.hpp"

namespace troupe::core {
namespace {

/// Removes the containers and images that carry a label. What is made from an
/// image inherits its label, and must go before it. Pruning is off, since it
/// would take a user's own image that has no tag.
constexpr const char* labelled_removal = R"sh(engine=$1 label=label=$2
for pass in 1 2 3 4; do
  left=$($engine ps -aq --filter "$label") || exit
  [ -z "$left" ] || $engine rm --force --volumes $left
  left=$($engine images -aq --filter "$label") || exit
  [ -n "$left" ] || exit 0
  $engine rmi --no-prune $left
done
exit 1)sh";

/// The watchdog runs the commit itself, so that an image which appears after
/// its owner's death is removed too. The commit's command follows the three
/// arguments.
constexpr const char* committing_launcher =
    R"sh(engine=$1 label=$2 removal=$3; shift 3
trap 'stopped=yes' TERM; trap : PIPE
if said=$("$@" 2>&1 </dev/null); then
  echo made
  [ -n "$stopped" ] || read -r verdict
  [ "$verdict" != keep ] || exit 0
else
  printf '%s\n' "$said" | tail -n 1
fi
waits=0
while [ -n "$($engine ps -aq --filter "label=$label")" ] && [ $((waits += 1)) -le 150 ]; do sleep 0.2; done
sh -c "$removal" sh "$engine" "$label" >/dev/null 2>&1 </dev/null || exit 2)sh";

constexpr std::uint64_t seconds_for_a_commit = 3600;

std::string first_line_from(const descriptor& pipe) {
  std::string line;
  for (char next = 0; ::read(pipe.get(), &next, 1) == 1 && next != '\n';)
    line += next;
  return line;
}

std::optional<std::string> volume_in(const value& container,
                                     const sandbox_settings& settings) {
  for (const auto& mount : field(container, "Mounts"))
    if (const auto target = text_field(mount, "Destination");
        target != workspace_in_image(settings) &&
        !target.starts_with("/.troupe"))
      return std::string{target};
  return std::nullopt;
}

} // namespace

result<void> committed_image::end(std::string_view verdict) {
  write_all(watchdog_.requests.get(), verdict);
  const pid_t id = std::exchange(watchdog_, {}).id;
  int status = 0;
  while (::waitpid(id, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0)
    return {};
  return fail(fmt::format("the snapshot {} may still exist; reclaim it with: "
                          "troupe stop {}",
                          name_, terms_.sandbox));
}

std::string image_store::id_of(const std::string& image) const {
  return std::string{trim(io::run_to_its_end({engine_.name, "image", "inspect",
                                              "--format={{.Id}}", "--", image},
                                             host_)
                              .value_or(""))};
}

result<std::shared_ptr<committed_image>>
image_store::commit(const sandbox_spec& running, bool must_be_whole) const {
  const auto& engine = engine_.name;
  const auto container =
      parse_json(io::run_to_its_end({engine, "container", "inspect",
                                     "--format={{json .}}", running.name},
                                    host_)
                     .value_or(""))
          .value_or(value{});
  if (const auto volume = volume_in(container, running.settings);
      volume && must_be_whole)
    return fail(fmt::format(
        "the image declares the volume {}, which a snapshot leaves out",
        *volume));
  const auto id = random_uuid();
  const auto name = "localhost/troupe-snapshot:" + id;
  const auto label = "troupe.snapshot." + id;
  auto terms = lease_for(running, engine + ", a snapshot");
  terms.sandbox =
      fmt::format("troupe-{}-snapshot-{}", running.run, id.substr(0, 8));
  terms.remove = {"/bin/sh", "-c", labelled_removal, "sh", engine, label};
  terms.environment = engine_.variables;

  // A paused sandbox would stop answering the steps beside the fan-out.
  std::vector<std::string> start{"/bin/sh",
                                 "-c",
                                 committing_launcher,
                                 "sh",
                                 engine,
                                 label,
                                 labelled_removal,
                                 engine,
                                 "commit",
                                 "--pause=false",
                                 fmt::format("--change=LABEL {}=yes", label)};
  // The engine's client passes proxies on, and an address may hold a password.
  for (const auto& entry : field(field(container, "Config"), "Env"))
    if (const auto text = to_text(entry),
        variable = text.substr(0, text.find('='));
        lowercase(variable).ends_with("_proxy") && text.find('@') != text.npos)
      start.push_back(fmt::format("--change=ENV {}=", variable));
  start.insert(start.end(), {running.name, name});
  launch_plan plan{.watchdog_config = {.start = std::move(start),
                                       .remove = terms.remove,
                                       .grace_seconds = seconds_for_a_commit},
                   .environment = host_.all()};
  auto watchdog =
      running.leases.empty()
          ? start_watchdog(plan)
          : start_watchdog(plan, {running.leases, terms.sandbox}, terms);
  if (!watchdog)
    return fail(watchdog.error());
  // The watchdog alone holds the lease, and answers a `troupe stop`.
  watchdog->lease = {};
  std::string orders;
  wire::append_frame(orders, wire::watchdog_message{wire::serving{}});
  wire::append_frame(orders, wire::watchdog_message{plan.watchdog_config});
  write_all(watchdog->parent_pipe.get(), orders);
  const auto said = first_line_from(watchdog->responses);
  auto made = std::make_shared<committed_image>(name, std::move(terms),
                                                std::move(*watchdog));
  if (said == "made")
    return made;
  std::ignore = made->remove();
  return fail(fmt::format("{} could not commit the container: {}", engine,
                          excerpt(said, 400)));
}

std::vector<std::string>
image_store::removal_of(const std::string& image) const {
  return {
      "/bin/sh",
      "-c",
      R"sh(left=$($1 images -q "$2") && { [ -z "$left" ] || $1 rmi --no-prune "$2"; })sh",
      "sh",
      engine_.name,
      image};
}

bool image_store::covers_a_folder(const sandbox_spec& running,
                                  const std::string& image) const {
  const auto id = id_of(image);
  const auto memo =
      running.leases.parent_path() / "images" / id.substr(id.find(':') + 1);
  const bool is_kept = !running.leases.empty() && !id.empty();
  if (const auto known = read_bytes(memo, 16); is_kept && known)
    return *known == "yes\n";
  // The engine adds the folder to mount on, unless the image has it.
  const auto changes =
      io::run_to_its_end({engine_.name, "diff", running.name}, host_);
  if (!changes || trim(*changes).empty())
    return false;
  const bool has_one =
      ("\n" + *changes).find(fmt::format("\nA {}\n", workspace_prefix)) ==
      std::string::npos;
  if (is_kept)
    std::ignore = replace_file(memo, has_one ? "yes\n" : "no\n");
  return has_one;
}

} // namespace troupe::core
