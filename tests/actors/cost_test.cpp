#include <cmath>

#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// The fixture's model, at the price that the workflow gives it.
class model_at_a_price final : public model {
public:
  model_at_a_price(std::shared_ptr<model> inner,
                   std::optional<model_price> price)
      : inner_(std::move(inner)), price_(price) {}

  cancellation complete(const model_request& request,
                        std::function<void(model_result)> done) override {
    return inner_->complete(request, std::move(done));
  }

  std::string endpoint() const override { return inner_->endpoint(); }
  std::string name() const override { return inner_->name(); }
  std::optional<model_price> price() const override { return price_; }

private:
  std::shared_ptr<model> inner_;
  std::optional<model_price> price_;
};

struct cost_fixture : actor_fixture {
  cost_fixture() {
    services.model_for = [this](const model_choice& choice) {
      return std::make_shared<model_at_a_price>(model, choice.price);
    };
    model->answer = [this](const auto&) {
      return model_reply{.text = "a", .usage = each_reply};
    };
  }

  /// A workflow in which the usual reply costs two cents.
  static std::string priced(const std::string& steps) {
    return "{llm: {price: {input: 1000, output: 2000, cached: 100, "
           "cache_write: 3000}}, steps: [" +
           steps + "]}";
  }

  /// Gives -1 if the cost is unknown.
  long micro_dollars() const {
    const auto cost = result.value().usage.tokens.cost;
    return cost ? std::lround(*cost * 1e6) : -1;
  }

  token_usage each_reply{10, 5};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_run_s_cost, cost_fixture)

BOOST_AUTO_TEST_CASE(counts_each_kind_of_token_at_its_own_price) {
  each_reply = {.input = 10, .output = 5, .cached = 4, .cache_written = 1};
  output_of(priced("action: a, action: b"));
  BOOST_TEST(micro_dollars() == 2 * (5000 + 400 + 3000 + 10000));
}

BOOST_AUTO_TEST_CASE(is_higher_for_a_long_input_where_the_vendor_says_so) {
  const model_price price{.input = 1, .output = 2, .long_input = {10, 2, 3}};
  BOOST_TEST(std::lround(price.cost_of({10, 1}) * 1e6) == 12);
  BOOST_TEST(std::lround(price.cost_of({11, 1}) * 1e6) == 28);
}

BOOST_AUTO_TEST_CASE(is_the_server_s_figure_if_it_gives_one) {
  each_reply.cost = 0.5;
  output_of(priced("action: a"));
  BOOST_TEST(micro_dollars() == 500000);
}

BOOST_AUTO_TEST_CASE(includes_an_attempt_that_failed) {
  model->replies = {tl::unexpected{
      model_failure{.why = {fault::transient, "cut"}, .usage = {10, 0}}}};
  output_of(priced("action: a"));
  BOOST_TEST(micro_dollars() == 30000);
}

BOOST_AUTO_TEST_CASE(is_unknown_without_a_price) {
  output_of("steps: [action: a]");
  BOOST_TEST(micro_dollars() == -1);
}

BOOST_AUTO_TEST_CASE(is_unknown_if_one_reply_had_no_usage) {
  model->replies = {model_reply{"a"}};
  output_of(priced("action: a, action: b"));
  BOOST_TEST(micro_dollars() == -1);
}

BOOST_AUTO_TEST_CASE(stops_a_wide_fan_out_at_its_budget) {
  options.max_cost = 0.06;
  BOOST_TEST(
      has(error_of(priced("parallel: [" + times(60, "action: a,") + "]")),
          "the cost budget is spent: $0.06 used, and --max-cost is 0.06"));
  BOOST_TEST(model->requests.size() == 3U);
}

BOOST_AUTO_TEST_CASE(holds_nothing_back_under_a_large_budget) {
  options.max_cost = 1000;
  start(priced("parallel: [" + times(60, "action: hang,") + "]"));
  BOOST_TEST(model->requests.size() == 60U);
}

BOOST_AUTO_TEST_CASE(is_estimated_for_a_budget_if_no_usage_is_reported) {
  options.max_cost = 0.001;
  each_reply = {};
  BOOST_TEST(has(error_of(priced("action: a, action: b")), "budget is spent"));
  BOOST_TEST(has(warnings().at(0), "cost budget counts an estimate"));
}

BOOST_AUTO_TEST_SUITE_END()
