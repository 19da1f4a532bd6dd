#include "providers/models/http_model.hpp"

#include <utility>

#include <fmt/format.h>

#include "messages/values/digest.hpp"
#include "providers/models/cut_prompt.hpp"
#include "providers/models/destination.hpp"
#include "providers/models/request_body.hpp"
#include "providers/models/server_errors.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t largest_refusal = 64 * 1024;

/// What all the requests to one model at one address share.
struct server {
  server(destination reached, std::string named,
         std::shared_ptr<known_quirks> learnt)
      : to(std::move(reached)), origin(std::move(named)),
        quirks(std::move(learnt)) {}

  const wire_format& format(core::quirks assumed) const {
    return assumed.has(quirk::needs_responses) && to.choice.api.empty()
               ? responses_format
               : *to.format;
  }

  request_terms terms(const owned_request& asked, core::quirks assumed,
                      omissions left_out) {
    return {to.choice, asked, assumed, to.newer_limit_name, left_out, &cache};
  }

  const destination to;
  const std::string origin;
  const std::shared_ptr<known_quirks> quirks;
  encoding_cache cache;
  /// A run hears of each of these once for each agent.
  std::atomic<bool> has_told_of_a_cut = false;
  std::atomic<bool> has_told_of_images = false;
};

/// Names a model at one address. Journals keep the name, and even an address's
/// path may be secret, so the name holds only a digest of the address.
std::string origin_of(const destination& to) {
  return fmt::format("{}@{:016x}", to.choice.name, stable_digest(to.shown()));
}

/// The hash also covers whether there are tools, because some servers refuse a
/// schema only together with tools. Zero means no schema.
std::size_t hash_of_schema(const model_request& request) {
  if (!request.output_schema)
    return 0;
  return std::hash<std::string>{}(to_json(*request.output_schema) +
                                  (request.tools.empty() ? "" : "+tools")) |
         1U;
}

/// One turn of a conversation, ready to be sent. It is the only kind of
/// `prepared_request` that there is.
struct encoded_turn : prepared_request {
  encoded_turn(server& to, const model_request& request,
               const encoded_turn* earlier,
               std::shared_ptr<const encoded_tools> tools)
      : asked(request, to.origin, earlier ? &earlier->asked : nullptr,
              tools ? tools->specs : nullptr),
        schema(earlier && earlier->asked.output_schema == asked.output_schema &&
                       earlier->asked.tools == asked.tools
                   ? earlier->schema
                   : hash_of_schema(request)),
        left_out(still_left_out(earlier)),
        body(encode(to, earlier, std::move(tools))), made_for(&to) {
    tokens = body.tokens();
  }

  /// What was refused says nothing of the messages that have changed since.
  omissions still_left_out(const encoded_turn* earlier) const {
    const auto before = earlier ? earlier->left_out.load() : omissions{};
    const auto unchanged = static_cast<std::uint32_t>(asked.unchanged);
    return {std::min(before.images, unchanged),
            std::min(before.thinking, unchanged)};
  }

  request_body encode(server& to, const encoded_turn* earlier,
                      std::shared_ptr<const encoded_tools> tools) const {
    const auto assumed = to.quirks->load(to.to.known, schema);
    const auto terms = to.terms(asked, assumed, left_out);
    if (earlier == nullptr)
      return {to.format(assumed), terms, nullptr, std::move(tools)};
    const request_body::earlier_turn before{earlier->asked, earlier->body};
    return {to.format(assumed), terms, &before, std::move(tools)};
  }

  owned_request asked;
  std::size_t schema;
  /// An attempt adds what it had to leave out, for the turns that follow.
  mutable std::atomic<omissions> left_out;
  request_body body;
  const server* made_for;
};

/// One attempt at a model request. If a refusal reveals a quirk of the server,
/// the attempt sends the request again in a form that suits. Each quirk is
/// tried once, which bounds the requests. Other retries are the model gate's
/// job.
class model_attempt final : public io::http_receiver {
public:
  model_attempt(std::shared_ptr<server> target,
                std::shared_ptr<const encoded_turn> turn,
                std::function<void(model_result)> done)
      : server_(std::move(target)), to_(server_->to), turn_(std::move(turn)),
        assumed_(server_->quirks->load(to_.known, turn_->schema)),
        left_out_(turn_->left_out), done_(std::move(done)) {}

  io::http_request build_request() {
    reply_ = format().read(turn_->asked);
    refusal_.clear();
    io::http_request request{to_.url(format(), assumed_),
                             to_.headers(format())};
    // The body is made afresh only if something has been learnt since its turn
    // was prepared.
    const auto& body = turn_->body;
    request.pieces =
        body.suits(format(), assumed_, left_out_)
            ? body.pieces()
            : request_body{format(), terms(), nullptr, body.tools()}.pieces();
    request.idle_limit = to_.choice.idle_timeout.value_or(request.idle_limit);
    request.may_lag = true;
    return request;
  }

  next receive(long status, std::string_view bytes) override {
    if (status != 200) {
      refusal_ += bytes;
      return refusal_.size() > largest_refusal ? next::abandon
                                               : next::still_waiting;
    }
    remember();
    const bool grew = reply_->feed(bytes);
    return reply_->failed()  ? next::abandon
           : reply_->ended() ? next::satisfied
           : grew            ? next::more
                             : next::still_waiting;
  }

  std::optional<io::http_request>
  follow_up(const io::http_outcome& outcome) override {
    if (outcome.status < 400)
      return std::nullopt;
    const auto shown =
        quirk_behind(outcome.status, refusal_body(), format(), terms());
    if (!shown || !may_assume(*shown))
      return std::nullopt;
    if (*shown == quirk::needs_responses || *shown == quirk::needs_v1)
      first_refusal_ = refusal(outcome.status);
    const auto all = static_cast<std::uint32_t>(turn_->asked.message_count);
    if (*shown == quirk::stale_thinking)
      left_out_.thinking = all;
    if (*shown == quirk::bad_image)
      left_out_.images = all;
    if (*shown == quirk::bad_image || *shown == quirk::no_images)
      image_refusal_ =
          to_.quoted(read_error(outcome.status, refusal_body()).why.message);
    assumed_.add(*shown);
    has_learnt_ = true;
    return build_request();
  }

  void finish(io::http_outcome outcome) override {
    auto reply = conclude(outcome);
    if (!reply && outcome.retry_after)
      reply.error().retry_after = outcome.retry_after;
    if (reply)
      reply->warning = warning_about(*reply);
    done_(std::move(reply));
  }

private:
  const wire_format& format() const { return server_->format(assumed_); }

  request_terms terms() const {
    return server_->terms(turn_->asked, assumed_, left_out_);
  }

  bool may_assume(quirk shown) const {
    if (shown == quirk::needs_responses)
      return to_.choice.api.empty();
    return shown != quirk::needs_v1 || (!first_refusal_ && to_.may_lack_v1());
  }

  /// Shares the assumed quirks only once the server has accepted a request, so
  /// that a wrong guess does not spread.
  void remember() {
    if (!std::exchange(has_learnt_, false))
      return;
    server_->quirks->remember(assumed_, turn_->schema);
    turn_->left_out = left_out_;
  }

  std::string warning_about(const model_reply& reply) const {
    if (image_refusal_ && !server_->has_told_of_images.exchange(true))
      return fmt::format("the model '{}' did not see an image, and was told "
                         "so. Its server said: {}",
                         to_.choice.name, *image_refusal_);
    const auto sent = turn_->body.tokens_of_text();
    if (was_prompt_cut(to_, sent, reply.usage.input) &&
        !server_->has_told_of_a_cut.exchange(true))
      return cut_prompt_warning(to_, sent, reply.usage.input);
    return {};
  }

  model_result conclude(const io::http_outcome& outcome) {
    if (outcome.broken && outcome.lacked_descriptors())
      return stopped(outcome.broken->message, outcome.broken->kind);
    if (outcome.status == 0 && outcome.broken)
      return stopped(fmt::format("cannot reach the model at {}: check that the "
                                 "server is up and that {} is right ({})",
                                 to_.shown(), to_.address_settings(),
                                 to_.quoted(outcome.broken->message)),
                     outcome.broken->kind);
    // If the second path does not exist either, the first refusal says more.
    if (first_refusal_ &&
        (outcome.status == 404 || outcome.status == 405 ||
         outcome.status == 501) &&
        !names_the_model())
      return tl::unexpected{*first_refusal_};
    if (outcome.status != 200)
      return tl::unexpected{refusal(outcome.status)};
    // A reader that gave up broke the transfer itself, so the network is not to
    // blame.
    const bool was_broken = outcome.broken && !reply_->failed();
    auto reply = reply_->finish();
    if (reply)
      return reply;
    reply.error().usage = reply_->usage();
    auto& why = reply.error().why;
    if (was_broken && why.kind == fault::transient)
      why.message += " (" + outcome.broken.value_or(error{}).message + ")";
    why.message = fmt::format("the model '{}' failed: {}", to_.choice.name,
                              to_.quoted(why.message));
    return reply;
  }

  bool names_the_model() const {
    return !assumed_.has(quirk::needs_responses) &&
           refusal_.find(to_.choice.name) != std::string::npos;
  }

  value refusal_body() const {
    return parse_json(refusal_).value_or(value(refusal_));
  }

  model_failure refusal(long status) const {
    const auto body = refusal_body();
    auto failure = read_error(status, body);
    failure.why.message =
        fmt::format("{} refused a request for '{}'{} (HTTP {}: {})",
                    to_.shown(), to_.choice.name, advice(status, body), status,
                    to_.quoted(failure.why.message));
    return failure;
  }

  std::string advice(long status, const value& body) const {
    if (status == 401 || status == 403)
      return fmt::format(": set {} to a key that it accepts",
                         to_.key_settings());
    if (quirk_behind(status, body, format(), {to_.choice, turn_->asked}) ==
        quirk::needs_responses)
      return ": set llm.api to responses, with a server that has /responses, "
             "or choose another model";
    if (status == 404 || status / 100 == 3)
      return ": check the model's name, and " + to_.address_settings();
    return {};
  }

  std::shared_ptr<server> server_;
  const destination& to_;
  std::shared_ptr<const encoded_turn> turn_;
  quirks assumed_;
  omissions left_out_;
  bool has_learnt_ = false;
  std::function<void(model_result)> done_;
  std::unique_ptr<reply_reader> reply_;
  std::string refusal_;
  /// The refusal that led to another path.
  std::optional<model_failure> first_refusal_;
  std::optional<std::string> image_refusal_;
};

class http_model final : public model {
public:
  http_model(io::http_client& http, std::shared_ptr<server> reached)
      : http_(http), server_(std::move(reached)) {}

  void prepare(const model_request& request) override {
    request.prepared = encode(request);
  }

  cancellation complete(const model_request& request,
                        std::function<void(model_result)> done) override {
    auto turn = prepared_turn(request);
    auto attempt = std::make_shared<model_attempt>(
        server_, turn ? std::move(turn) : encode(request), std::move(done));
    auto first = attempt->build_request();
    return http_.post(std::move(first), std::move(attempt));
  }

  std::string endpoint() const override { return server_->to.shown(); }
  std::string name() const override { return server_->to.choice.name; }
  std::optional<model_price> price() const override {
    return server_->to.choice.price;
  }

private:
  std::shared_ptr<const encoded_turn>
  prepared_turn(const model_request& request) const {
    auto turn = std::static_pointer_cast<const encoded_turn>(request.prepared);
    return turn && turn->made_for == server_.get() ? turn : nullptr;
  }

  std::shared_ptr<const encoded_turn> encode(const model_request& request) {
    const auto earlier = prepared_turn(request);
    auto tools = earlier && are_the_same(*earlier->asked.tools, request.tools)
                     ? earlier->body.tools()
                     : server_->cache.find_tools(request.tools);
    return std::make_shared<const encoded_turn>(
        *server_, request, earlier.get(), std::move(tools));
  }

  io::http_client& http_;
  std::shared_ptr<server> server_;
};

} // namespace

http_models::~http_models() {
  for (auto* known = known_servers_.load(); known != nullptr;)
    delete std::exchange(known, known->next);
}

result<std::shared_ptr<model>> http_models::model_for(model_choice choice) {
  auto to = destination::of(std::move(choice), host_);
  if (!to)
    return fail(std::move(to.error()));
  auto origin = origin_of(*to);
  auto known = quirks_of(origin);
  return std::make_shared<http_model>(
      http_, std::make_shared<server>(std::move(*to), std::move(origin),
                                      std::move(known)));
}

std::shared_ptr<known_quirks>
http_models::quirks_of(const std::string& origin) {
  for (auto* first = known_servers_.load();;) {
    for (const auto* known = first; known != nullptr; known = known->next)
      if (known->origin == origin)
        return known->quirks;
    auto added = std::make_unique<known_server>(
        known_server{origin, std::make_shared<known_quirks>(), first});
    if (known_servers_.compare_exchange_strong(first, added.get()))
      return added.release()->quirks;
  }
}

} // namespace troupe::core
