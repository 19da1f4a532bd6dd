// The remote proxy's command line: `certify FOLDER [HOST...]`, or `listen` or
// `connect` followed by `HOST PORT CERTIFICATES [SERVER_NAME]`.

#include <csignal>
#include <vector>

#include "actors/remote/proxy/remote_proxy.hpp"
#include "providers/io/descriptor.hpp"

void troupe::core::remote_proxy::give_up(const std::string& why) {
  write_all(STDERR_FILENO, why + "\n");
  ::_exit(1);
}

int main(int count, char** arguments) {
  using namespace troupe::core;
  std::signal(SIGPIPE, SIG_IGN);
  const std::vector<std::string> words{arguments + 1, arguments + count};
  if (words.size() >= 2 && words[0] == "certify") {
    remote_proxy::certify(words[1], {words.begin() + 2, words.end()});
    return 0;
  }
  if (words.size() == 5)
    remote_proxy::expect_server(words[4]);
  else if (words.size() != 4)
    remote_proxy::give_up("troupe starts this program; do not run it.");
  const auto port = static_cast<std::uint16_t>(std::stoi(words[2]));
  (words[0] == "listen" ? remote_proxy::listen
                        : remote_proxy::connect)(words[1], port, words[3]);
}
