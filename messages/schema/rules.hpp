#pragma once

// What a schema is compiled into: a node of rules for each of its parts.

#include <algorithm>
#include <deque>
#include <functional>

#define VALIJSON_USE_EXCEPTIONS 1
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/validator.hpp>

#include "messages/schema/schema_document.hpp"

namespace troupe::core::schema_rules {

/// valijson reads this type, in which a key is found without a scan.
using json = nlohmann::json;
using view = valijson::adapters::NlohmannJsonAdapter;
using test = std::function<bool(const view&)>;

constexpr std::size_t most_problems = 8;
constexpr std::int64_t steps_for_a_part = 10;

/// What the check on this thread may still use. valijson gives a constraint no
/// way to carry it.
struct allowance {
  std::int64_t steps = 0;
  int depth = 0;
};
inline thread_local allowance left;

/// A value under examination, with the list that its problems go to.
struct subject {
  void say(std::string_view what) const;
  subject member(const view& inner, std::string_view name) const;
  std::string shown() const;

  const view& given;
  std::string path;
  std::vector<std::string>& problems;
};

struct rule {
  test passes;
  std::function<void(const subject&)> explain; ///< Runs only after a failure.
};

/// The rules of one part of a schema.
struct node {
  bool fits(const view& given) const {
    left.steps -= steps_for_a_part;
    if (left.depth == 0)
      left.steps = -1;
    if (left.steps < 0)
      return false;
    --left.depth;
    const bool all = std::ranges::all_of(
        rules, [&](const rule& each) { return each.passes(given); });
    ++left.depth;
    return all;
  }

  void explain(const subject& about) const {
    if (left.depth == 0)
      return;
    --left.depth;
    for (const auto& each : rules)
      if (left.steps > 0 && about.problems.size() < most_problems &&
          !each.passes(about.given) && left.steps > 0)
        each.explain(about);
    ++left.depth;
  }

  std::vector<rule> rules;
  /// The node as valijson's constraints see it. It calls `fits`.
  valijson::Subschema whole;
};

/// Fills `nodes`, whose first is that of the whole schema.
result<void> make_rules(const schema_document& document,
                        std::deque<node>& nodes);

} // namespace troupe::core::schema_rules
