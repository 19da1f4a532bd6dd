#include "runtime/api/extensions.hpp"

#include <cmath>
#include <condition_variable>
#include <mutex>

#include "flows/lookup.hpp"
#include "messages/text/exception_text.hpp"
#include "providers/sandboxes/shell_adapter/adapter.hpp"

namespace troupe {
namespace {

model_request as_public(const core::model_request& request) {
  model_request made{.agent = request.agent,
                     .tool_choice =
                         request.choice == core::tool_choice::none
                             ? tool_choice::none
                         : request.choice == core::tool_choice::required
                             ? tool_choice::required
                             : tool_choice::automatic};
  for (const auto& said : request.messages) {
    auto& next = made.messages.emplace_back(
        message{.role = std::array{"system", "user", "assistant", "tool"}.at(
                    static_cast<std::size_t>(said.from)),
                .text = core::joined_text(said.content),
                .call_id = said.answers});
    for (const auto& part : said.content.parts())
      if (core::is_image(part))
        next.images.push_back({std::string{core::media_type(part.image)},
                               std::string{core::base64_in(part)}});
    for (const auto& call : said.calls)
      next.calls.push_back({call.name,
                            core::parse_json(call.arguments).value_or(value{}),
                            call.id});
  }
  for (const auto* offered : request.tools)
    made.tools.push_back({{"name", offered->name},
                          {"description", offered->description},
                          {"parameters", offered->parameters}});
  if (request.output_schema)
    made.output_schema = *request.output_schema;
  return made;
}

core::model_result as_core(expected<model_reply> reply, std::size_t turn) {
  if (!reply)
    return tl::unexpected{
        core::model_failure{{reply.error().transient ? core::fault::transient
                                                     : core::fault::refused,
                             std::move(reply.error().message)}}};
  core::model_reply made{.text = std::move(reply->text),
                         .usage = {reply->input_tokens, reply->output_tokens}};
  if (reply->cost && std::isfinite(*reply->cost) && *reply->cost >= 0)
    made.usage.cost = reply->cost;
  for (const auto& call : reply->calls)
    made.calls.push_back(
        {call.id.empty() ? fmt::format("troupe_{}_{}", turn, made.calls.size())
                         : call.id,
         call.name,
         call.arguments.is_null() ? "{}" : core::to_text(call.arguments)});
  return made;
}

/// Calls a model of the application's on the pool, since it may block.
class pooled_model final : public core::model {
public:
  pooled_model(std::shared_ptr<troupe::model> own, std::string name,
               std::optional<core::model_price> price, core::executor& executor)
      : own_(std::move(own)), name_(std::move(name)), price_(price),
        executor_(executor) {}

  core::cancellation
  complete(const core::model_request& request,
           std::function<void(core::model_result)> done) override {
    return executor_.compute<core::model_result>(
        [own = own_, asked = as_public(request)](std::stop_token stop) mutable {
          asked.stop = std::move(stop);
          return as_core(own->complete(asked), asked.messages.size());
        },
        [done = std::move(done)](core::result<core::model_result> reply) {
          done(reply
                   ? std::move(*reply)
                   : as_core(fail("the model failed: " + reply.error().message),
                             0));
        });
  }

  std::string endpoint() const override { return "own:" + name_; }
  std::string name() const override { return name_; }
  std::optional<core::model_price> price() const override { return price_; }

private:
  std::shared_ptr<troupe::model> own_;
  std::string name_;
  std::optional<core::model_price> price_;
  core::executor& executor_;
};

/// Calls the application's `provision` on a thread that can be abandoned, since
/// it may ignore its stop token.
class provisioning : public std::enable_shared_from_this<provisioning> {
public:
  /// Gives nothing if the thread was abandoned. The thread then shuts its
  /// sandbox down by itself.
  std::optional<expected<std::string>>
  await(const std::shared_ptr<sandbox_provider>& own,
        const sandbox_request& request) {
    std::thread worker{[self = shared_from_this(), own, request] {
      if (!self->hand_over(caught([&] { return own->provision(request); })))
        std::ignore = caught([&] { return own->shutdown({request.name}); });
    }};
    const auto has_returned = [this] { return made_.has_value(); };
    std::unique_lock lock{guard_};
    is_abandoned_ = !returned_.wait(lock, request.stop, has_returned) &&
                    !returned_.wait_for(lock, time_to_give_up, has_returned);
    if (is_abandoned_)
      worker.detach();
    else
      worker.join();
    return made_;
  }

private:
  static constexpr std::chrono::seconds time_to_give_up{3};

  template <class Work>
  static auto caught(Work work) -> decltype(work()) {
    try {
      return work();
    } catch (...) {
      return fail(core::text_of(std::current_exception()));
    }
  }

  bool hand_over(expected<std::string> made) {
    const std::scoped_lock lock{guard_};
    made_ = std::move(made);
    returned_.notify_one();
    return !is_abandoned_;
  }

  std::mutex guard_;
  std::condition_variable_any returned_;
  std::optional<expected<std::string>> made_;
  bool is_abandoned_ = false;
};

/// One sandbox of an application's provider, as the shell adapter needs it.
class own_sandbox final : public core::managed_sandbox {
public:
  explicit own_sandbox(std::shared_ptr<troupe::sandbox_provider> own)
      : own_(std::move(own)) {}

  core::result<std::string> provision(const core::sandbox_spec& spec) override {
    const auto& wanted = spec.settings;
    name_ = spec.name;
    const auto made = std::make_shared<provisioning>()->await(
        own_, {name_, wanted.image, wanted.cpu, wanted.memory_mb,
               wanted.network.value_or(true), wanted.ttl, stop_.get_token()});
    is_abandoned_ = !made;
    return made.value_or(fail("cancelled")).map_error(as_core_error);
  }

  void interrupt() override { stop_.request_stop(); }

  core::result<execution> execute(const std::string& script) override {
    auto done = own_->execute({name_, script});
    if (!done)
      return core::fail(std::move(done.error().message));
    return execution{done->exit_status, std::move(done->out),
                     std::move(done->err)};
  }

  core::result<void> shutdown() override {
    if (is_abandoned_)
      return core::fail("its provider is still making it, and will be told to "
                        "shut it down when it has");
    return own_->shutdown({name_}).map_error(as_core_error);
  }

private:
  static core::error as_core_error(const error& why) {
    return {.message = why.message};
  }

  std::shared_ptr<troupe::sandbox_provider> own_;
  std::string name_;
  std::stop_source stop_;
  bool is_abandoned_ = false;
};

/// Calls the application's `approve` on the pool, since it may block.
class pooled_approver final : public core::approver {
public:
  pooled_approver(std::function<bool(const approval_request&)> own,
                  core::executor& executor)
      : own_(std::make_shared<decltype(own)>(std::move(own))),
        executor_(executor) {}

  core::cancellation ask(core::approval_request asked,
                         std::function<void(core::decision)> answer) override {
    return executor_.compute<core::decision>(
        [own = own_, asked = std::move(asked)](std::stop_token stop) {
          return (*own)({asked.path, asked.subject, asked.new_content,
                         std::move(stop)})
                     ? core::decision::yes
                     : core::decision::no;
        },
        [answer = std::move(answer)](const core::result<core::decision>& made) {
          answer(made.value_or(core::decision::no));
        });
  }

private:
  std::shared_ptr<std::function<bool(const approval_request&)>> own_;
  core::executor& executor_;
};

} // namespace

value context::operator[](std::string_view name) const {
  const auto found =
      core::look_up(name, *static_cast<const core::step_context*>(inner_));
  return found ? *found : value{};
}

std::string context::text(std::string_view name) const {
  const auto found =
      core::look_up(name, *static_cast<const core::step_context*>(inner_));
  return found ? core::to_text(*found) : "";
}

core::own_model as_core_model(std::shared_ptr<model> own) {
  std::optional<core::model_price> price;
  if (const auto given = own->token_price())
    price = core::model_price{given->input, given->output, given->cached,
                              given->cache_write};
  return [name = own->name(), own, price](core::executor& executor) {
    return std::make_shared<pooled_model>(own, name, price, executor);
  };
}

core::plain_sandbox_maker
plain_sandboxes_of(std::shared_ptr<sandbox_provider> own) {
  return [own = std::move(own)] { return std::make_unique<own_sandbox>(own); };
}

std::shared_ptr<core::approver>
as_approver(std::function<bool(const approval_request&)> own,
            core::executor& executor) {
  return own ? std::make_shared<pooled_approver>(std::move(own), executor)
             : nullptr;
}

} // namespace troupe
