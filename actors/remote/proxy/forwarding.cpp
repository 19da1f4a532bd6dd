// Forwards bytes between the remote proxy's standard streams and the other
// machine. The nodes exchange only these messages, whose types every CAF has:
//
//   to the server:  (revision, client, its actor), and then (client, bytes)
//   to a client:    (bytes), and at the end (true, why)

#include <csignal>
#include <random>

#include "actors/remote/proxy/remote_proxy.hpp"
#include "messages/protocols/caf_network.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/io/mpsc_queue.hpp"
#include "providers/sandboxes/remote/proxy_frame.hpp"

namespace troupe::core::remote_proxy {
namespace {

struct node {
  static caf::actor_system_config& secured(caf::actor_system_config& config,
                                           const credentials& own) {
    compat::use_mutual_tls(config, own.authority, own.certificate, own.key);
    return config;
  }

  explicit node(const credentials& own) : system(secured(config, own)) {}

  caf::actor_system_config config;
  caf::actor_system system;
};

template <class Take>
void read_to_the_end(Take take) {
  std::array<char, 256 * 1024> buffer;
  for (ssize_t size = 0;
       (size = ::read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;)
    take(std::string_view{buffer.data(), static_cast<std::size_t>(size)});
}

/// The connected clients. The published actor adds and removes them. The thread
/// that reads standard input looks them up in a copy, so neither takes a lock.
class client_table {
public:
  bool add(std::uint64_t client, const caf::actor& handle) {
    const bool is_new = of_actor_.emplace(client, handle).second;
    if (is_new)
      changes_.push({client, handle});
    return is_new;
  }

  /// Removes the client with this address, and gives its number.
  std::optional<std::uint64_t> remove(const caf::actor_addr& address) {
    for (auto each = of_actor_.begin(); each != of_actor_.end(); ++each)
      if (each->second.address() == address) {
        changes_.push({each->first, caf::actor{}});
        return of_actor_.extract(each).key();
      }
    return std::nullopt;
  }

  caf::actor find(std::uint64_t client) {
    catch_up();
    const auto found = of_reader_.find(client);
    return found == of_reader_.end() ? caf::actor{} : found->second;
  }

  bool is_empty() {
    catch_up();
    return of_reader_.empty();
  }

private:
  void catch_up() {
    changes_.drain([this](auto& change) {
      if (change.second)
        of_reader_[change.first] = std::move(change.second);
      else
        of_reader_.erase(change.first);
    });
  }

  std::unordered_map<std::uint64_t, caf::actor> of_actor_;
  std::unordered_map<std::uint64_t, caf::actor> of_reader_;
  /// A null handle stands for a client that has gone.
  io::mpsc_queue<std::pair<std::uint64_t, caf::actor>> changes_;
};

/// The write may block, which is the back-pressure on a client. Only this
/// program's own actor system waits for it.
void send_to_parent(wire::proxy_frame next) {
  std::string frame;
  wire::append_frame(frame, std::move(next));
  write_all(STDOUT_FILENO, frame);
}

/// The published actor, which passes what clients send to standard output.
caf::behavior server_actor(caf::event_based_actor* self,
                           client_table* clients) {
  return {
      [=](std::uint64_t revision, std::uint64_t client,
          const caf::actor& handle) {
        if (!handle)
          return;
        if (revision < wire::oldest_revision_served ||
            revision > wire::revision)
          return compat::post(handle, true,
                              std::string{"the server is of another release of "
                                          "troupe; use one on both sides"});
        if (!clients->add(client, handle))
          return;
        compat::watch(*self, handle, [clients](const caf::actor_addr& address) {
          if (const auto gone = clients->remove(address))
            send_to_parent({.client = *gone, .is_last = true});
        });
        send_to_parent({client});
      },
      [](std::uint64_t client, std::string& bytes) {
        if (!bytes.empty())
          send_to_parent({client, std::move(bytes)});
      },
  };
}

/// A client's actor, which passes what the server sends to standard output.
caf::behavior client_actor(caf::event_based_actor* self,
                           const caf::actor& server) {
  compat::watch(*self, server,
                [](const caf::actor_addr&) { give_up("its server has gone"); });
  return {
      [](const std::string& bytes) { write_all(STDOUT_FILENO, bytes); },
      [](bool, const std::string& why) { give_up(why); },
  };
}

} // namespace

void listen(const std::string& host, std::uint16_t port,
            const std::string& certificates) {
  client_table clients;
  node own{credentials_in(certificates, "server")};
  const auto published = own.system.spawn(server_actor, &clients);
  const auto bound = caf::openssl::publish(published, port, host.c_str(), true);
  if (!bound)
    give_up("the port is taken, or the address is not this machine's (" +
            to_string(bound.error()) + ")");
  write_all(STDOUT_FILENO, std::to_string(*bound) + "\n");
  wire::frame_reader<wire::proxy_frame> frames;
  read_to_the_end([&](std::string_view bytes) {
    frames.feed(bytes, [&](wire::proxy_frame next) {
      const auto to = clients.find(next.client);
      if (to && next.is_last) {
        compat::post(to, true, std::move(next.bytes));
      } else if (to) {
        compat::post(to, std::move(next.bytes));
      }
    });
  });
  // Each client disconnects once it has been told why, so give them a moment.
  for (int waited = 0; waited < 100 && !clients.is_empty(); ++waited)
    ::usleep(5000);
  ::_exit(0);
}

void connect(const std::string& host, std::uint16_t port,
             const std::string& certificates) {
  // Without the alarm, CAF would wait for ever for a server that says nothing.
  std::signal(SIGALRM, [](int) {
    constexpr std::string_view why = "it has not answered in 15 s\n";
    std::ignore = ::write(STDERR_FILENO, why.data(), why.size());
    ::_exit(1);
  });
  ::alarm(15);
  node own{credentials_in(certificates, "client")};
  const auto server = caf::openssl::remote_actor(own.system, host, port);
  if (!server && server.error() == caf::sec::cannot_connect_to_node &&
      last_tls_error().empty())
    give_up("nothing is listening there: is troupe serve running?");
  if (!server)
    give_up("it and we do not trust each other's certificates, or it is not a "
            "troupe serve (" +
            (last_tls_error().empty() ? to_string(server.error())
                                      : last_tls_error()) +
            ")");
  ::alarm(0);
  std::random_device entropy;
  const auto client = std::uniform_int_distribution<std::uint64_t>{}(entropy);
  const auto receiver = own.system.spawn(client_actor, *server);
  compat::post(*server, wire::revision, client, receiver);
  read_to_the_end([&](std::string_view bytes) {
    compat::post(*server, client, std::string{bytes});
  });
  ::_exit(0);
}

} // namespace troupe::core::remote_proxy
