#include "providers/sandboxes/remote/proxy_process.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include "messages/text/text.hpp"
#include "messages/values/host_list.hpp"
#include "providers/io/guest_image.hpp"
#include "providers/io/host_files.hpp"
#include "providers/io/program.hpp"
#include "providers/io/spawn.hpp"

namespace troupe::core {

environment proxy_environment(const environment& host) {
  auto passed = host.all();
  std::erase_if(passed, [](const auto& variable) {
    return variable.first != "LD_LIBRARY_PATH" &&
           !variable.first.starts_with("OPENSSL_");
  });
  return environment{std::move(passed)};
}

result<void> make_certificates(const std::filesystem::path& folder,
                               const std::vector<std::string>& hosts,
                               const environment& host) {
  std::vector<std::string> words{"", "certify", folder};
  for (const auto& written : hosts) {
    const auto rule = host_rule::parse(written);
    if (!rule || rule->to.port != 0)
      return fail(
          fmt::format("--host takes a name or an address, not '{}'", written));
    words.push_back(rule->is_for_subdomains ? rule->written() : rule->to.host);
  }
  if (remote_proxy_image().empty())
    return fail(std::string{no_remote_proxy});
  if (!make_private_folders(folder)) {
    const auto why = reason();
    return fail(fmt::format("cannot create {}: {}", folder.string(), why));
  }
  const auto program = executable_in_memory(remote_proxy_image());
  words.front() = program.path();
  return io::run_to_its_end(words, proxy_environment(host))
      .map([](const std::string&) {});
}

result<listening_proxy>
start_listening(const network_address& address,
                const std::filesystem::path& certificates,
                const environment& host) {
  if (remote_proxy_image().empty())
    return fail(std::string{no_remote_proxy});
  const auto program = executable_in_memory(remote_proxy_image());
  const auto stderr_text = memory_file("complaints", "");
  pipe_ends in;
  pipe_ends out;
  const std::vector<std::string> words{"troupe-courier", "listen", address.host,
                                       std::to_string(address.port),
                                       certificates};
  const pid_t id =
      spawn_process(program.path().c_str(), c_strings(words).data(),
                    c_strings(proxy_environment(host).entries()).data(),
                    {in.reading.get(), out.writing.get(), stderr_text.get()});
  if (id < 0)
    return fail("cannot start the courier: " + reason());
  out.writing = {};
  std::string line;
  for (char next = 0; ::read(out.reading.get(), &next, 1) == 1 && next != '\n';)
    line += next;
  if (const auto port = to_number(line))
    return listening_proxy{id, static_cast<std::uint16_t>(*port),
                           std::move(in.writing), std::move(out.reading)};
  in.writing = {};
  ::waitpid(id, nullptr, 0);
  return fail(excerpt(trim(contents_of(stderr_text.path())), 500));
}

} // namespace troupe::core
