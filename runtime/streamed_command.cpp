#include "runtime/streamed_command.hpp"

#include <random>

namespace troupe::core {
namespace {

const std::uint64_t first_unique_number = std::uint64_t{std::random_device{}()}
                                          << 31U;

void write_from(const chain_ptr& on, std::uint64_t stream,
                const std::shared_ptr<const std::string>& bytes,
                std::size_t offset, bool closes_input,
                streamed_command::done_callback then) {
  const bool is_sent = offset >= bytes->size();
  if (is_sent && !closes_input)
    return then({});
  on->call(is_sent ? use_stream{stream, use_stream::action::close_input}
                   : use_stream{stream, use_stream::action::write,
                                bytes->substr(offset, largest_piece)},
           [=, then = std::move(then)](const sandbox_reply& reply) {
             if (!reply)
               return then(fail(reply.error()));
             write_from(on, stream, bytes, offset + largest_piece,
                        closes_input && !is_sent, then);
           });
}

} // namespace

std::uint64_t unique_number() {
  static std::atomic<std::uint64_t> made = 0;
  return first_unique_number + ++made;
}

streamed_command::streamed_command(std::shared_ptr<sandbox_port> port,
                                   run_command command)
    : port_(std::move(port)), stream_(command.stream = unique_number()) {
  command.is_direct = true;
  port_->submit(id_, std::move(command), [kept = reply_](sandbox_reply reply) {
    // Every later call fails likewise.
    if (reply || !reply.error().ends_the_run())
      *kept = std::move(reply);
  });
}

void streamed_command::confirm(const chain_ptr& on, done_callback then) const {
  on->call(use_stream{stream_, use_stream::action::write},
           [kept = reply_, then = std::move(then)](const sandbox_reply& reply) {
             if (!reply && reply.error().number != EPIPE)
               return then(fail(reply.error()));
             then(*kept ? (*kept)->map([](const auto&) {}) : result<void>{});
           });
}

void streamed_command::read(const chain_ptr& on,
                            std::function<void(result<output>)> then) const {
  on->call(use_stream{stream_}, [kept = reply_,
                                 then = std::move(then)](sandbox_reply reply) {
    if (!reply)
      return then(fail(reply.error()));
    auto& got = std::get<stream_report>(*reply);
    if (!got.is_over)
      return then(output{std::move(got.out), std::move(got.err)});
    if (!*kept || !**kept)
      return then(*kept
                      ? fail((*kept)->error())
                      : fail("the sandbox did not say how the command ended"));
    auto& ended = std::get<command_outcome>(***kept);
    then(output{std::exchange(ended.out.head, {}),
                std::exchange(ended.err.head, {}),
                command_outcome{ended.how, ended.code}});
  });
}

void streamed_command::write(const chain_ptr& on, std::string bytes,
                             bool closes_input, done_callback then) const {
  write_from(on, stream_, std::make_shared<const std::string>(std::move(bytes)),
             0, closes_input, std::move(then));
}

void streamed_command::tell(const chain_ptr& on, use_stream call,
                            done_callback then) const {
  call.stream = stream_;
  on->call(std::move(call),
           [then = std::move(then)](const sandbox_reply& reply) {
             then(reply.map([](const auto&) {}));
           });
}

} // namespace troupe::core
