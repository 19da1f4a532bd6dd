// tests/library has what each call does on each provider. These cases cover the
// ways in that only C++ has.

#include <troupe/caf.hpp>

#include "tests/runtime/api/application.hpp"

namespace direct_calls {

using namespace app;
using troupe::error_kind;
namespace calls = troupe::calls;

struct with_a_box : with_runtime {
  troupe::sandbox box{runtime, {.name = "local"}};
  endless_sleep nap;
};

struct with_an_actor : application {
  struct own_types : caf::actor_system_config {
    own_types() { troupe::register_types(*this); }
  };

  template <class Message>
  auto request(Message message) {
#if CAF_MAJOR_VERSION < 1
    return self->request(box, caf::infinite, std::move(message));
#else
    return self->mail(std::move(message)).request(box, caf::infinite);
#endif
  }

  template <class Answer, class Pending>
  static troupe::expected<Answer> reply_to(Pending pending) {
    troupe::reply<Answer> got;
    std::move(pending).receive(
        [&](troupe::reply<Answer>& given) { got = given; },
        [](const caf::error&) {});
    return got;
  }

  own_types config;
  caf::actor_system system{config};
  troupe::runtime runtime{system, settings()};
  caf::scoped_actor self{system};
  troupe::sandbox_actor box =
      make_actor(troupe::sandbox{runtime, {.name = "local"}});
  endless_sleep nap;
};

BOOST_AUTO_TEST_SUITE(a_sandbox_s_calls)

BOOST_FIXTURE_TEST_CASE(each_method_blocks_for_its_answer, with_a_box) {
  BOOST_TEST(!!box.make_folder("d"));
  BOOST_TEST(!!box.copy_in(folder.write("f", "one"), "d/f"));
  auto fork = box.fork().value();
  BOOST_TEST(!!fork.write_file("d/g", "two"));
  BOOST_TEST(!!fork.copy_out("d", folder.root / "out"));
  BOOST_TEST(folder.read("out/f") + folder.read("out/g") == "onetwo");
  BOOST_TEST(box.list("d").value().size() == 1U);
  BOOST_TEST(box.stat("d/f").value().size == 3U);
  BOOST_TEST((box.read_file("d/f", 2).error().kind == error_kind::too_large));
  BOOST_TEST(!!box.remove("d"));
  BOOST_TEST((box.read_file("d/f").error().kind == error_kind::not_found));
  BOOST_TEST((box.exec({.words = {"true"}, .script = "true"}).error().kind ==
              error_kind::invalid));
  BOOST_TEST((box.exec({.script = nap.command(), .timeout = 1ms})->ending ==
              troupe::ending::timed_out));
}

BOOST_FIXTURE_TEST_CASE(a_flush_does_not_wait_for_a_process, with_a_box) {
  auto echo = box.spawn({.words = {"cat"}}).value();
  BOOST_TEST(!!box.flush());
  BOOST_TEST(!!echo.write("said"));
  BOOST_TEST(echo.read().value().out == "said");
  BOOST_TEST(!!echo.signal(9));
  BOOST_TEST(
      echo.read().value().ended.value_or(troupe::execution{}).exit_status ==
      137);
  BOOST_TEST((echo.write("late").error().kind == error_kind::input_closed));
  BOOST_TEST((troupe::process{}.read().error().kind == error_kind::invalid));
}

BOOST_FIXTURE_TEST_CASE(a_stop_token_kills_the_command, with_a_box) {
  for (const std::size_t input : {0, 1'000'000}) {
    std::stop_source stop;
    auto ended = std::async(std::launch::async, [&] {
      return box.exec(
          {.script = nap.command(), .input = std::string(input, 'x')},
          stop.get_token());
    });
    BOOST_TEST(eventually([&] { return nap.running() == 1; }));
    stop.request_stop();
    BOOST_TEST((ended.get().error().kind == error_kind::cancelled));
    BOOST_TEST(eventually([&] { return nap.running() == 0; }));
  }
}

BOOST_FIXTURE_TEST_CASE(every_callback_is_called_however_the_runtime_ends,
                        application) {
  std::atomic<int> called = 0;
  std::optional<troupe::runtime> runtime{settings()};
  troupe::sandbox box{*runtime, {.name = "local"}};
  const auto count = [&](const troupe::expected<calls::any_answer>&) {
    ++called;
    throw std::runtime_error{"a callback's own fault"};
  };
  BOOST_TEST(!!box.write_file("f", "x"));
  const std::vector<calls::any> all{
      calls::exec{{.script = "sleep 600"}}, calls::fork{3},
      calls::write_file{"g", std::string(5'000'000, 'x')},
      calls::copy_out{".", folder.root}, calls::spawn{{.script = "sleep 600"}}};
  for (const auto& call : all)
    box.submit(call, count);
  runtime.reset();
  for (const auto& call : all)
    box.submit(call, count);
  BOOST_TEST(called == 10);
  BOOST_TEST(left_nothing());
}

BOOST_FIXTURE_TEST_CASE(a_runtime_may_end_on_another_thread, application) {
  auto runtime = std::make_unique<troupe::runtime>(settings());
  BOOST_TEST(
      !!troupe::sandbox(*runtime, {.name = "local"}).write_file("f", ""));
  BOOST_TEST(!!runtime->run(troupe::flow{.steps = {troupe::run("true")}}));
  std::async(std::launch::async, [&] { runtime.reset(); }).get();
  BOOST_TEST(left_nothing());
}

BOOST_FIXTURE_TEST_CASE(the_actor_keeps_the_order_and_replies_with_kinds,
                        with_an_actor) {
  auto written = request(calls::write_file{"f", "in order"});
  auto read = request(calls::read_file{"f"});
  BOOST_TEST(!!reply_to<void>(written));
  BOOST_TEST(reply_to<std::string>(read).value() == "in order");
  BOOST_TEST(
      (reply_to<std::string>(request(calls::read_file{"."})).error().kind ==
       error_kind::is_a_folder));
  const auto forks =
      reply_to<std::vector<troupe::sandbox>>(request(calls::fork{}));
  box = make_actor(forks.value().front());
  const auto running =
      reply_to<troupe::process>(request(calls::spawn{{.words = {"cat", "f"}}}))
          .value();
  BOOST_TEST(reply_to<troupe::process_output>(request(calls::read{running}))
                 .value()
                 .out == "in order");
  BOOST_TEST(!!reply_to<void>(request(calls::stop{})));
}

BOOST_FIXTURE_TEST_CASE(the_actor_cancels_when_told_or_killed, with_an_actor) {
  for (const bool is_killed : {false, true}) {
    auto pending = request(calls::exec{{.script = nap.command()}});
    BOOST_TEST(eventually([&] { return nap.running() == 1; }));
    if (is_killed)
      caf::anon_send_exit(box, caf::exit_reason::kill);
    else
      request(troupe::cancel_atom_v).receive([] {}, [](const caf::error&) {});
    BOOST_TEST((reply_to<troupe::execution>(pending).error().kind ==
                error_kind::cancelled));
    BOOST_TEST(eventually([&] { return nap.running() == 0; }));
  }
}

BOOST_FIXTURE_TEST_CASE(the_actor_ends_with_its_runtime, with_an_actor) {
  std::optional<troupe::runtime> brief{std::in_place, system, settings()};
  const auto held = make_actor(troupe::sandbox{*brief, {.name = "local"}});
  brief.reset();
  self->wait_for(held);
  BOOST_TEST(left_nothing());
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace direct_calls
