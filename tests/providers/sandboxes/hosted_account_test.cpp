#include "providers/sandboxes/hosted/account.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"
#include "providers/sandboxes/hosted/urls.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

using namespace troupe::core;
using namespace troupe::core::hosted;
using namespace std::chrono_literals;

namespace {

/// A service in memory, which lists one sandbox on each page.
struct toy_service {
  std::vector<listed> running;
  std::deque<api_error_kind> losses; ///< How the next requests to create fail.
  int creations = 0;
};

struct toy_vendor final : hosted::vendor {
  explicit toy_vendor(toy_service& given) : state(given) {}

  outcome<std::string> create(const create_request& wanted) override {
    auto id = std::to_string(++state.creations);
    if (state.losses.empty() || state.losses.front() == api_error_kind::unsure)
      state.running.push_back({id, wanted.label});
    if (state.losses.empty())
      return id;
    const auto loss = state.losses.front();
    state.losses.pop_front();
    return api_failure(loss, "no, key-0123456789");
  }

  outcome<bool> attach(const std::string&) override { return true; }
  outcome<execution> run(const std::string&) override { return execution{}; }

  outcome<page> list(const std::string&, const std::string& cursor) override {
    const auto at = cursor.size();
    if (at == state.running.size())
      return page{};
    return page{{state.running.at(at)}, cursor + "+"};
  }

  outcome<void> remove(const std::string& id) override {
    std::erase_if(state.running, [&](auto& each) { return each.id == id; });
    return {};
  }

  toy_service& state;
};

struct with_account {
  toy_service state;
  profile service{.title = "Toy",
                  .credentials = {{"TOY_TOKEN", "TOY_KEY"}},
                  .addresses = {"TOY_URL"},
                  .open = [this](const vendor_context&) {
                    return std::make_unique<toy_vendor>(state);
                  }};
  environment host{{{"TOY_KEY", "key-0123456789"}}};
  io::event_loop loop;
  io::http_client http{loop, host};
  shared_limiters limiters{service, host};
  account at{service, {http, host, {}}, limiters};
  std::string owner = owner_for({}, "toy");
  create_request wanted{new_label(owner), owner};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(hosted_accounts, with_account)

BOOST_AUTO_TEST_CASE(a_lost_reply_is_made_good_from_a_later_page) {
  state.running = {{"a", "another program's"}, {"b", new_label(owner)}};
  state.losses = {api_error_kind::throttled, api_error_kind::unsure};
  BOOST_TEST(at.create(wanted).value() == "2");
  BOOST_TEST(state.creations == 2);
  BOOST_TEST(at.may_have_unnamed_sandbox());
  BOOST_TEST(at.owned_by(owner).value().size() == 2U);
  state.running.push_back({"late twin", wanted.label});
  BOOST_TEST(at.remove_labelled(wanted.label, false).has_value());
  BOOST_TEST(state.running.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_refusal_is_final_and_never_repeats_the_key) {
  state.losses = {api_error_kind::refused_key};
  BOOST_TEST(at.describe(at.create(wanted).error()) ==
             "Toy refused the key in TOY_KEY (no, ${TOY_KEY})");
  BOOST_TEST(state.creations == 1);
  BOOST_TEST(!at.may_have_unnamed_sandbox());
}

BOOST_AUTO_TEST_CASE(unfit_variables_are_named) {
  const auto problem_with = [&](environment::variables set) {
    return check_variables(service, environment{std::move(set)})
        .error()
        .message;
  };
  BOOST_TEST(test::has(problem_with({}), "set TOY_TOKEN or TOY_KEY"));
  BOOST_TEST(problem_with({{"TOY_KEY", "k\nHost: x"}}).starts_with("TOY_KEY"));
  BOOST_TEST(
      problem_with({{"TOY_KEY", "k"}, {"TOY_URL", "http://u:p@localhost"}})
          .starts_with("TOY_URL"));
  BOOST_TEST(problem_with({{"TOY_KEY", "k"}, {"TROUPE_HOSTED_RATE", "0"}})
                 .starts_with("TROUPE_HOSTED_RATE"));
}

BOOST_AUTO_TEST_CASE(a_rate_limiter_allows_its_burst_and_then_its_rate) {
  rate_limiter limit{{2, 3}};
  const moment start{1h};
  for (int turn = 0; turn < 3; ++turn)
    BOOST_TEST(!limit.claim_turn(start));
  BOOST_TEST((limit.claim_turn(start) == start + 500ms));
  BOOST_TEST(!limit.claim_turn(start + 500ms));
  BOOST_TEST((limit.claim_turn(start + 500ms) == start + 1s));
  limit.hold_until(start + 1min);
  BOOST_TEST((limit.claim_turn(start + 30s) == start + 1min));
}

BOOST_AUTO_TEST_CASE(a_key_goes_in_clear_only_from_loopback_to_loopback) {
  const std::string near = "http://127.0.0.1:1";
  BOOST_TEST(may_carry_keys("https://proxy.example", near));
  BOOST_TEST(may_carry_keys("http://localhost:2/x", near));
  BOOST_TEST(!may_carry_keys(near, "https://api.example"));
  for (const auto* named :
       {"http://proxy.example", "http://127.0.0.1.example",
        "http://127.0.0.1@proxy.example", "ftp://localhost", ""})
    BOOST_TEST(!may_carry_keys(named, near), named);
}

BOOST_AUTO_TEST_CASE(each_state_folder_is_one_owner_and_its_copy_another) {
  const test::scratch folder;
  const auto leases = folder.root / "a/leases";
  BOOST_TEST(!recorded_owner(leases, "toy"));
  const auto first = owner_for(leases, "toy");
  BOOST_TEST(owner_for(leases, "toy") == first);
  BOOST_TEST(new_label(first).size() == 32U);
  using options = std::filesystem::copy_options;
  copy(folder.root / "a", folder.root / "b",
       options::recursive | options::copy_symlinks);
  BOOST_TEST(recorded_owner(folder.root / "b/leases", "toy").value() != first);
}

BOOST_AUTO_TEST_SUITE_END()
