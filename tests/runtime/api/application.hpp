#pragma once

// An application that sees only the installed headers.

#include <atomic>
#include <future>

#include <troupe/troupe.hpp>

#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

namespace app {

using namespace std::chrono_literals;
using troupe::context;
using troupe::core::test::endless_sleep;
using troupe::core::test::eventually;
using troupe::core::test::has;
using troupe::core::test::scratch;

/// Takes a prompt `TOOL {arguments}` as a call to make, and then says its
/// result. To any other, it says all the prompts that it has been given.
class obedient final : public troupe::model {
public:
  troupe::expected<troupe::model_reply>
  complete(const troupe::model_request& request) override {
    const auto& last = request.messages.back();
    troupe::model_reply reply{.input_tokens = 7, .output_tokens = 3};
    const auto line = last.text.substr(0, last.text.find('\n'));
    if (const auto brace = line.find(" {"); last.role == "tool") {
      reply.text = last.text;
    } else if (brace != std::string::npos) {
      reply.calls = {{.name = line.substr(0, brace),
                      .arguments = troupe::value::parse(line.substr(brace))}};
    } else if (line == "tools?") {
      for (const auto& offered : request.tools)
        reply.text.append(offered["name"]).append(" ");
      if (request.tools.empty())
        reply.text = "none";
    } else {
      for (const auto& said : request.messages)
        if (said.role == "user")
          reply.text.append(said.text.substr(0, said.text.find('\n')))
              .append(";");
    }
    return reply;
  }
};

/// Blocks a function until it is told to stop.
inline void wait_for(const std::stop_token& stop) {
  std::promise<void> stopped;
  const std::stop_callback wake{stop, [&] { stopped.set_value(); }};
  stopped.get_future().wait();
}

struct application {
  troupe::runtime_options settings() const {
    return {.environment = {{{"PATH", "/usr/local/bin:/usr/bin:/bin"},
                             {"TMPDIR", temporary.root},
                             {"OPENAI_BASE_URL", "http://127.0.0.1:1"}}}};
  }

  bool left_nothing() const {
    return std::filesystem::is_empty(temporary.root);
  }

  static std::string output_of(const troupe::run_result& result) {
    BOOST_TEST_REQUIRE(!!result, result.error);
    return result.output;
  }

  scratch temporary;
  scratch folder;
  std::shared_ptr<obedient> model = std::make_shared<obedient>();
};

struct with_runtime : application {
  std::string run(const troupe::workflow& work,
                  std::optional<std::string> input = {},
                  troupe::run_options options = {}) {
    return output_of(runtime.run(work, std::move(input), std::move(options)));
  }

  troupe::runtime runtime{settings()};
};

} // namespace app
