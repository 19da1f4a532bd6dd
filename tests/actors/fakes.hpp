#pragma once

// Fakes of everything outside the actors. Nothing happens in them until a test
// makes it happen.

#include <deque>
#include <map>

#include "messages/interfaces/approver.hpp"
#include "messages/interfaces/catalogue.hpp"
#include "messages/interfaces/event_sink.hpp"
#include "messages/interfaces/sandbox_provider.hpp"
#include "messages/values/event.hpp"

namespace troupe::core::test {

/// The callbacks that the fakes are about to make. The fixture chooses their
/// order.
using callback_queue = std::deque<std::function<void()>>;

class manual_clock final : public executor {
public:
  explicit manual_clock(callback_queue& due) : due_(due) {}

  cancellation after(std::chrono::milliseconds delay,
                     std::function<void()> then) override {
    const std::pair key{now_ + delay, ++made_};
    timers.emplace(key, std::move(then));
    return [this, key, held = tokens_] { timers.erase(key); };
  }

  cancellation offload(std::function<void(std::stop_token)> work,
                       std::function<void()> done) override {
    due_.emplace_back([work = std::move(work), done = std::move(done)] {
      work({});
      done();
    });
    return [held = tokens_] {};
  }

  /// How many of the cancellations that this clock gave out still exist.
  long cancellations_held() const { return tokens_.use_count() - 1; }

  std::chrono::steady_clock::time_point now() const override { return now_; }

  /// Moves to the next timer before `limit` and fires it, or moves to `limit`.
  bool step_towards(std::chrono::steady_clock::time_point limit) {
    const bool fires = !timers.empty() && timers.begin()->first.first <= limit;
    now_ = fires ? timers.begin()->first.first : limit;
    if (fires)
      timers.extract(timers.begin()).mapped()();
    return fires;
  }

  std::map<std::pair<std::chrono::steady_clock::time_point, int>,
           std::function<void()>>
      timers;

private:
  callback_queue& due_;
  std::chrono::steady_clock::time_point now_;
  int made_ = 0;
  std::shared_ptr<int> tokens_ = std::make_shared<int>();
};

inline sandbox_reply prints(std::string text, std::uint64_t code = 0) {
  return command_outcome{.code = code, .out = {std::move(text)}};
}

/// Names a call by a command's arguments if it has any, else by its script, or
/// by a file call's path. The two calls of a save are named so that they wait.
inline std::string name_of(const sandbox_call& call) {
  if (const auto* command = std::get_if<run_command>(&call)) {
    std::string joined;
    for (const auto& argument : command->arguments)
      joined.append(joined.empty() ? "" : " ").append(argument);
    return command->arguments.empty() ? command->script : joined;
  }
  if (const auto* read = std::get_if<read_file>(&call))
    return read->path;
  if (const auto* list = std::get_if<list_tree>(&call); list && list->settles)
    return "hang listing";
  if (const auto* on_host = std::get_if<host_call>(&call)) {
    if (std::holds_alternative<save_workspace>(*on_host))
      return "hang copy";
    if (std::holds_alternative<discard_merged>(*on_host))
      return "discard";
  }
  return std::holds_alternative<write_file>(call)
             ? std::get<write_file>(call).path
             : "";
}

/// Answers each call with the call's name. A call named `hang...` waits for
/// `finish`, and a command with `fail` in its name exits 1.
class fake_sandbox final : public sandbox_session {
public:
  fake_sandbox(callback_queue& due, sandbox_spec given,
               sandbox_provider::listener listener)
      : spec(std::move(given)), notify(std::move(listener)), due_(due) {}

  void submit(request_id id, sandbox_call call) override {
    const auto name = name_of(call);
    started.push_back(name);
    open.emplace(id, name);
    most_open = std::max(most_open, open.size());
    if (name.starts_with("hang"))
      return;
    sandbox_reply reply = prints(name, name.find("fail") == name.npos ? 0 : 1);
    if (std::holds_alternative<read_file>(call))
      reply = file_text{name};
    if (std::holds_alternative<write_file>(call))
      reply = file_written{};
    if (std::holds_alternative<start_process>(call))
      reply = process_report{.is_running = true};
    due_.emplace_back([this, id, reply] { answer(id, reply); });
  }

  void cancel(request_id id) override {
    if (!ignores_cancels)
      due_.emplace_back(
          [this, id] { answer(id, fail("cancelled", fault::cancelled)); });
  }

  void release() override {
    ++releases;
    if (!slow_to_release)
      due_.emplace_back([this] { notify(sandbox_released{}); });
  }

  void answer(request_id id, sandbox_reply reply) {
    if (open.erase(id) > 0)
      notify(calls_answered{{{id, std::move(reply)}}});
  }

  void finish(const std::string& name) {
    for (const auto& [id, called] : open)
      if (called == name)
        return answer(id, prints(name));
  }

  sandbox_spec spec;
  sandbox_provider::listener notify;
  std::vector<std::string> started;
  std::map<request_id, std::string> open;
  std::size_t most_open = 0;
  int releases = 0;
  bool slow_to_release = false;
  bool ignores_cancels = false;

private:
  callback_queue& due_;
};

class fake_provider final : public sandbox_provider {
public:
  explicit fake_provider(callback_queue& due) : due_(due) {}

  std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                             listener notify) override {
    if (throws)
      throw std::runtime_error{"no capacity"};
    if (!slow)
      due_.emplace_back([notify] { notify(sandbox_ready{}); });
    return made.emplace_back(
        std::make_shared<fake_sandbox>(due_, std::move(spec), notify));
  }

  std::vector<std::shared_ptr<fake_sandbox>> made;
  bool slow = false;
  bool throws = false;

private:
  callback_queue& due_;
};

inline model_result says(std::string text) {
  return model_reply{.text = std::move(text), .usage = {7, 3}};
}

inline model_result calls(std::vector<tool_call> wanted) {
  return model_reply{.calls = std::move(wanted)};
}

inline model_result breaks(fault kind,
                           std::optional<std::chrono::milliseconds> wait = {}) {
  return tl::unexpected{model_failure{{kind, "the server said no"}, wait}};
}

/// Gives its `replies` in order, and then whatever `answer` returns, which by
/// default is the first line of the last message. A prompt that starts with
/// `hang` is never answered.
class fake_model final : public model {
public:
  explicit fake_model(callback_queue& due) : due_(due) {}

  cancellation complete(const model_request& request,
                        std::function<void(model_result)> done) override {
    for (auto& offered : requests.emplace_back(request).tools)
      offered = &tools_.emplace_back(*offered);
    if (!prompt(requests.size() - 1).starts_with("hang")) {
      auto reply = replies.empty() ? answer(request) : replies.front();
      if (!replies.empty())
        replies.pop_front();
      due_.emplace_back([done, reply] { done(reply); });
    }
    return [this] { ++cancelled; };
  }

  std::string endpoint() const override { return "fake"; }
  std::string name() const override { return "fake"; }

  std::string prompt(std::size_t index) const {
    return joined_text(requests.at(index).messages.back().content);
  }

  std::string system(std::size_t index) const {
    return joined_text(requests.at(index).messages.front().content);
  }

  std::deque<model_result> replies;
  std::function<model_result(const model_request&)> answer =
      [](const model_request& request) {
        const auto& last = joined_text(request.messages.back().content);
        return says(last.substr(0, last.find('\n')));
      };
  std::vector<model_request> requests;
  int cancelled = 0;

private:
  callback_queue& due_;
  /// Copies of the tools that `requests` point to, which would end with a run.
  std::deque<tool_spec> tools_;
};

inline model_result
is_busy(std::optional<std::chrono::milliseconds> wait = {}) {
  return tl::unexpected{model_failure{
      {fault::transient, "slow down"}, wait, model_error_kind::rate_limit}};
}

inline model_result overflows() {
  return tl::unexpected{model_failure{
      {.message = "too long"}, {}, model_error_kind::context_overflow}};
}

/// Offers `web.find` and `read_file`, and answers a call with its arguments.
class fake_server final : public tool_server {
public:
  explicit fake_server(callback_queue& due) : due_(due) {}

  cancellation list(std::function<void(result<tool_list>)> done) override {
    ++listings;
    due_.emplace_back([this, done] { done(offered); });
    return [] {};
  }

  std::uint64_t list_version() const override { return version; }

  cancellation call(std::string name, shared_value arguments,
                    std::function<void(tool_result)> done) override {
    called.push_back(name);
    if (!arguments->contains("hang"))
      due_.emplace_back([=, shown = images] {
        done({name + to_json(*arguments), false, shown});
      });
    return [this] { ++cancelled; };
  }

  void stop(std::function<void()> done) override {
    ++stops;
    due_.insert(due_.end(), stop_reports, done);
  }

  result<tool_list> offered =
      std::make_shared<const std::vector<tool_spec>>(std::vector<tool_spec>{
          {"web.find", "", {{"properties", {{"n", {{"type", "integer"}}}}}}},
          {"read_file"}});
  std::vector<std::string> called;
  std::vector<image> images; ///< Every result has these.
  std::uint64_t version = 0;
  int listings = 0;
  int cancelled = 0;
  int stops = 0;
  std::size_t stop_reports = 1; ///< How often `stop` calls back.

private:
  callback_queue& due_;
};

class recorded_events final : public event_sink {
public:
  void publish(event happened) override {
    if (on_publish)
      on_publish(happened);
    all.push_back(std::move(happened));
  }
  bool lagging() const override { return behind; }
  void when_caught_up(std::function<void()> then) override {
    waiting.push_back(std::move(then));
  }
  void when_stored(std::function<void()> then) override {
    slow_to_store ? waiting.push_back(std::move(then)) : then();
  }

  template <class Body>
  std::vector<std::pair<std::string, Body>> of() const {
    std::vector<std::pair<std::string, Body>> found;
    for (const auto& each : all)
      if (const auto* body = std::get_if<Body>(&each.body))
        found.emplace_back(each.path, *body);
    return found;
  }

  std::vector<event> all;
  std::function<void(const event&)> on_publish;
  bool behind = false;
  bool slow_to_store = false;
  callback_queue waiting;
};

class fake_approver final : public approver {
public:
  cancellation ask(approval_request asked,
                   std::function<void(decision)> answer) override {
    subjects.push_back(std::move(asked.subject));
    reply = std::move(answer);
    return [] {};
  }

  std::vector<std::string> subjects;
  std::function<void(decision)> reply;
};

} // namespace troupe::core::test
