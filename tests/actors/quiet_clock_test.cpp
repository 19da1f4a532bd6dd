#include "messages/protocols/caf_clock.hpp"

#include <boost/test/unit_test.hpp>

#if CAF_MAJOR_VERSION < 1

#include <caf/detail/test_actor_clock.hpp>

namespace {

struct system_with_quiet_clock {
  struct quiet_config : caf::actor_system_config {
    quiet_config() { troupe::core::compat::use_quiet_clock(*this); }
  };

  static caf::behavior never_answer(caf::event_based_actor* self) {
    return {[self, held = caf::response_promise{}](int) mutable {
      held = self->make_response_promise();
    }};
  }

  quiet_config config;
  caf::actor_system system{config};
  caf::scoped_actor self{system};
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_quiet_clock, system_with_quiet_clock)

BOOST_AUTO_TEST_CASE(still_delivers_late_messages_and_timeouts) {
  const std::chrono::milliseconds soon{1};
  self->delayed_send(self, soon, 7);
  self->receive([](int sent) { BOOST_TEST(sent == 7); });

  const auto silent = system.spawn(never_answer);
  caf::error why;
  self->request(silent, soon, 1)
      .receive([](int) {}, [&](caf::error& given) { why = given; });
  BOOST_TEST((why == caf::sec::request_timeout));
  self->send_exit(silent, caf::exit_reason::kill);
}

BOOST_AUTO_TEST_CASE(cancels_only_once_a_timeout_has_been_set) {
  caf::detail::test_actor_clock real;
  troupe::core::compat::quiet_clock quiet{real};
  auto* actor = caf::actor_cast<caf::abstract_actor*>(self);
  const auto due = real.now() + std::chrono::hours{1};
  real.set_request_timeout(due, actor, caf::make_message_id(1));
  quiet.cancel_timeouts(actor);
  BOOST_TEST(real.schedule().size() == 1U);

  quiet.set_request_timeout(due, actor, caf::make_message_id(2));
  BOOST_TEST(real.schedule().size() == 2U);
  quiet.cancel_timeouts(actor);
  BOOST_TEST(real.schedule().empty());
}

BOOST_AUTO_TEST_SUITE_END()

#endif
