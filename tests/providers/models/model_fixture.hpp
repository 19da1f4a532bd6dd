#pragma once

#include <future>

#include "providers/models/http_model.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/model_server.hpp"

namespace troupe::core::test {

/// A model, and the loopback server that stands behind it.
struct model_fixture {
  static std::future<model_result> start(model& model,
                                         const model_request& asked) {
    const auto answered = std::make_shared<std::promise<model_result>>();
    auto answer = answered->get_future();
    model.complete(asked, [answered](model_result given) {
      answered->set_value(std::move(given));
    });
    return answer;
  }

  static model_result ask(model& model, const model_request& asked) {
    return start(model, asked).get();
  }

  /// Asks through a new model each time, as another agent would.
  model_result ask() { return ask(*models.model_for(choice).value(), request); }

  model_server server;
  io::event_loop loop;
  io::http_client http{loop, environment{}};
  http_models models{http, environment{}};
  model_choice choice{
      .name = "m", .base_url = server.url() + "/", .api_key = "secret-key"};
  model_request request{.messages = {{speaker::user, share("hi")}}};
};

} // namespace troupe::core::test
