#pragma once

#include <fmt/format.h>

#include "config/load.hpp"
#include "providers/builtin.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

namespace troupe::core::test {

struct loading {
  const config::loaded& load(const std::string& text) {
    return last = config::load_flow(folder.write("flow.yaml", text), options);
  }

  std::string problems_of(const std::string& text) {
    std::string all;
    for (const auto& [where, what, hint, level] : load(text).problems)
      all += fmt::format("{}:{} {}: {}{}\n", where.line, where.column,
                         level == severity::error ? "error" : "warning", what,
                         hint.empty() ? "" : " | " + hint);
    return all;
  }

  const flow& valid(const std::string& text) {
    const auto problems = problems_of(text);
    BOOST_TEST_REQUIRE(!!last.flow, problems);
    return *last.flow;
  }

  static const agent& first_agent(const flow& whole) {
    return *std::get<steps::ask>(children_of(*whole.body).at(0)->kind).agent;
  }

  scratch folder;
  config::load_options options{.catalogue = builtin_catalogue(),
                               .launch_directory = folder.root};
  config::loaded last;
};

} // namespace troupe::core::test
