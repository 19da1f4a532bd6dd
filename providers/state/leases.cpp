#include "providers/state/leases.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "messages/values/replay_state.hpp"
#include "providers/io/host_files.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view format_name = "troupe-lease";

value as_json(const lease& terms) {
  return {{"format", format_name},        {"v", lease_format_version},
          {"sandbox", terms.sandbox},     {"run", terms.run},
          {"provider", terms.provider},   {"description", terms.description},
          {"project", terms.project},     {"machine", terms.machine},
          {"owner", terms.owner},         {"created", terms.created},
          {"remove", terms.remove},       {"environment", terms.environment},
          {"leftovers", terms.leftovers}, {"foreign", terms.foreign},
          {"label", terms.label},         {"remote_id", terms.remote_id}};
}

result<lease> lease_in(const std::string& text, const std::string& sandbox) {
  const auto stored = line_codec{}.restore(text).value_or(value{});
  if (text_field(stored, "format") == format_name &&
      count_field(stored, "v") != lease_format_version)
    return fail(fmt::format("it is in format {}, which needs a newer troupe",
                            to_json(field(stored, "v"))));
  if (text_field(stored, "format") != format_name ||
      text_field(stored, "sandbox") != sandbox)
    return fail("it is damaged");
  const auto text_at = [&](const char* name) {
    return std::string{text_field(stored, name)};
  };
  lease terms{.sandbox = sandbox,
              .run = text_at("run"),
              .provider = text_at("provider"),
              .description = text_at("description"),
              .project = text_at("project"),
              .machine = text_at("machine"),
              .owner = count_field(stored, "owner"),
              .created =
                  static_cast<std::time_t>(count_field(stored, "created")),
              .foreign = field(stored, "foreign") == true,
              .label = text_at("label"),
              .remote_id = text_at("remote_id")};
  for (const auto& word : field(stored, "remove"))
    terms.remove.push_back(to_text(word));
  for (const auto& path : field(stored, "leftovers"))
    terms.leftovers.push_back(to_text(path));
  for (const auto& variable : field(stored, "environment").items())
    terms.environment[variable.key()] = to_text(variable.value());
  return terms;
}

result<void> write_record(const lease_files& files, const lease& terms) {
  return replace_file(files.record,
                      line_codec{}.to_store(as_json(terms)) + "\n");
}

std::string cannot_lease(const lease_files& files, const std::string& why) {
  return fmt::format("cannot write the sandbox's lease in {} ({}): set "
                     "TROUPE_HOME to a folder that you can write to",
                     files.line.parent_path().string(), why);
}

} // namespace

std::string lease::name_of_this_machine() {
  utsname here{};
  ::uname(&here);
  return here.nodename;
}

void lease_files::remove() const {
  ::unlink(record.c_str());
  ::unlink(line.c_str());
}

result<descriptor> open_lease(const lease_files& files) {
  if (!make_private_folders(files.line.parent_path()) ||
      (::mkfifo(files.line.c_str(), 0600) != 0 && errno != EEXIST))
    return fail(cannot_lease(files, reason()));
  descriptor line{::open(files.line.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)};
  if (line)
    return line;
  const auto why = reason();
  files.remove();
  return fail(cannot_lease(files, why));
}

result<void> record_lease(const lease_files& files, const lease& terms) {
  const auto written = write_record(files, terms);
  if (written)
    return {};
  files.remove();
  return fail(cannot_lease(files, written.error().message));
}

void amend_lease(const lease_files& files, const lease& terms) {
  if (std::error_code ignored; fs::exists(files.record, ignored))
    std::ignore = write_record(files, terms);
}

descriptor line_to_holders(const lease_files& files) {
  return descriptor{
      ::open(files.line.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
}

std::string_view to_string(found_lease::standing is) {
  constexpr std::array<std::string_view, 4> names{"live", "stray", "elsewhere",
                                                  "unreadable"};
  return names.at(static_cast<std::size_t>(is));
}

std::vector<found_lease> list_leases(const fs::path& folder) {
  using standing = found_lease::standing;
  std::vector<found_lease> all;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator{folder, ignored}) {
    const auto name = entry.path().stem().string();
    if (entry.path().extension() != ".json" || !name.starts_with("troupe-") ||
        !entry.is_regular_file(ignored))
      continue;
    found_lease found{{folder, name},
                      {.sandbox = name, .owner = 0, .created = 0}};
    const bool is_held = static_cast<bool>(line_to_holders(found.files));
    auto terms = read_text(entry.path(), 1U << 20U).and_then([&](auto text) {
      return lease_in(text, name);
    });
    // The sandbox was released while its lease was being read.
    if (!fs::exists(entry.path(), ignored))
      continue;
    if (terms)
      found.terms = std::move(*terms);
    else
      found.problem =
          fmt::format("{}: {}", entry.path().string(), terms.error().message);
    found.is = is_held  ? standing::live
               : !terms ? standing::unreadable
               : found.terms.machine != lease::name_of_this_machine()
                   ? standing::elsewhere
                   : standing::stray;
    all.push_back(std::move(found));
  }
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) {
    return a.terms.sandbox < b.terms.sandbox;
  });
  return all;
}

} // namespace troupe::core
