#include "providers/sandboxes/hosted/modal_tasks.hpp"

#include <cmath>

#include <fmt/format.h>

#include "messages/values/random_uuid.hpp"
#include "providers/sandboxes/hosted/grpc.hpp"

namespace troupe::core::hosted {
namespace {

/// gRPC servers take 4 MiB in one message, unless they are told otherwise.
constexpr std::size_t largest_input_chunk = std::size_t{1} << 20;
constexpr std::size_t largest_task_output = std::size_t{16} << 20;
/// A command keeps its sandbox from being idle, so none may last for ever.
constexpr int longest_task_seconds = 120;

/// One command. Every request but `start` names an offset or only reads, so it
/// is safe to repeat, and a cut stream costs nothing.
class modal_exec {
public:
  enum class stream : std::uint8_t { out, err };

  explicit modal_exec(const modal_task& task) : task_(task) {}

  outcome<proto_fields> start(const std::vector<std::string>& arguments) {
    constexpr int piped = 1; // Output is discarded by default.
    auto request = base_request()
                       .number(/*stdout_config*/ 4, piped)
                       .number(/*stderr_config*/ 5, piped)
                       .number(/*timeout_secs*/ 6, longest_task_seconds);
    for (const auto& argument : arguments)
      request.text(/*command_args*/ 3, argument);
    return task_.router.use([&](const client& api) {
      return grpc_call(api, "TaskExecStart", request);
    });
  }

  outcome<execution> finish(std::string_view input) {
    if (const auto fed = feed(input); !fed)
      return api_failure(fed.error());
    execution done;
    if (const auto got = read(stream::out, done.out); !got)
      return api_failure(got.error());
    const auto end = call("TaskExecWait", base_request());
    if (!end)
      return api_failure(end.error());
    if (end->number(/*stop_reason*/ 3) == /*TASK_SHUTDOWN*/ 1)
      return api_failure(api_error_kind::gone, "it was shut down");
    if (!end->has(/*code*/ 1) && !end->has(/*signal*/ 2))
      return api_failure(api_error_kind::unsure,
                         "it did not say how the command ended");
    done.status = static_cast<int>(end->has(1) ? end->number(1)
                                               : 128 + end->number(2) % 128);
    if (done.status != 0)
      if (const auto got = read(stream::err, done.err); !got)
        return api_failure(got.error());
    return done;
  }

private:
  proto base_request() const {
    return proto{}.text(/*task_id*/ 1, task_.id).text(/*exec_id*/ 2, id_);
  }

  template <class Attempt>
  std::invoke_result_t<Attempt, const client&> with_retries(Attempt attempt) {
    return persist(limiter_, task_.stop, resend::harmless,
                   [&] { return task_.router.use(attempt); });
  }

  outcome<proto_fields> call(std::string_view method, const proto& request) {
    return with_retries(
        [&](const client& api) { return grpc_call(api, method, request); });
  }

  outcome<void> feed(std::string_view input) {
    for (std::size_t at = 0; at < input.size(); at += largest_input_chunk) {
      const bool is_last = input.size() - at <= largest_input_chunk;
      const auto written =
          call("TaskExecStdinWrite",
               base_request()
                   .number(/*offset*/ 3, at)
                   .text(/*data*/ 4, input.substr(at, largest_input_chunk))
                   .number(/*eof*/ 5, is_last ? 1 : 0));
      if (!written)
        return api_failure(written.error());
    }
    return {};
  }

  outcome<reply> read(stream which, std::string& text) {
    auto got = with_retries([&](const client& api) {
      const auto request =
          base_request()
              .number(/*offset*/ 3, text.size())
              .number(/*file_descriptor*/ 4, static_cast<unsigned>(which));
      return grpc_stream(api, grpc_request(api, "TaskExecStdioRead", request),
                         [&](const proto_fields& chunk) {
                           text += chunk.text(/*data*/ 1);
                           return text.size() <= largest_task_output;
                         });
    });
    if (text.size() > largest_task_output)
      return api_failure(api_error_kind::unsure, "its output does not end");
    return got;
  }

  const modal_task& task_;
  std::string id_ = random_uuid();
  rate_limiter limiter_;
};

} // namespace

api_error modal_error(const reply& got) {
  auto why = grpc_error(got);
  if (const auto policy = grpc_detail(got, ".RPCRetryPolicy")) {
    const auto seconds = policy.real(/*retry_after_secs*/ 1);
    why.is = api_error_kind::throttled;
    why.retry_after = std::chrono::milliseconds{
        seconds > 0 ? std::llround(std::min(seconds, 1e6) * 1000) : 0};
  }
  return why;
}

outcome<execution> modal_task::run(const std::vector<std::string>& arguments,
                                   std::string_view input) const {
  modal_exec command{*this};
  if (const auto started = command.start(arguments); !started)
    return api_failure(started.error());
  auto done = command.finish(input);
  if (!done && !met(done, api_error_kind::gone) &&
      !met(done, api_error_kind::stopped))
    done.error().is = api_error_kind::unsure;
  return done;
}

} // namespace troupe::core::hosted
