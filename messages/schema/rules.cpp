// Turns each keyword into a rule, most of which are valijson's constraints.
// valijson's own reader of schemas is not used. It knows nothing after draft 7,
// runs patterns on std::regex, and follows references without a limit.

#include "messages/schema/rules.hpp"

#include <cmath>
#include <map>
#include <unordered_set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/schema/patterns.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::schema_rules {
namespace {

namespace stock = valijson::constraints;

/// Appends a text that is the same for equal values, and only for those.
void append_identity(std::string& out, const view& given) {
  if (given.isArray()) {
    out += '[';
    for (const auto& item : given.getArray())
      append_identity(out, item);
  } else if (given.isObject()) {
    out += '{';
    for (const auto& member : given.getObject())
      append_identity(out += to_json(member.first), member.second);
  } else if (given.isString()) {
    out += to_json(given.getString());
  } else if (given.isInteger()) {
    out += std::to_string(given.getInteger());
  } else if (given.isNumber()) {
    out += fmt::format("{}", given.getNumber() + 0.0);
  } else {
    out += given.isNull() ? "null" : given.getBool() ? "true" : "false";
  }
  out += ';';
}

bool has_unique_items(const view& list) {
  std::unordered_set<std::string> seen;
  for (const auto& item : list.getArray()) {
    std::string identity;
    append_identity(identity, item);
    left.steps -= std::ssize(identity);
    if (!seen.insert(std::move(identity)).second)
      return false;
  }
  return true;
}

bool is_multiple(const view& number, double divisor) {
  if (number.isInteger() && std::trunc(divisor) == divisor && divisor < 1e18)
    return number.getInteger() % static_cast<std::int64_t>(divisor) == 0;
  // In binary, 19.99 is not quite a multiple of 0.01.
  const double times = number.getNumber() / divisor;
  return std::abs(times - std::round(times)) <= std::abs(times) * 1e-15;
}

/// Lets valijson call a test of ours.
class own_constraint final : public stock::PolyConstraint {
public:
  explicit own_constraint(test passes) : passes_(std::move(passes)) {}

  bool validate(const valijson::adapters::Adapter& target,
                const std::vector<std::string>&,
                valijson::ValidationResults*) const override {
    return passes_(static_cast<const view&>(target));
  }

private:
  Constraint* cloneInto(void* place) const override {
    return new (place) own_constraint{*this};
  }
  std::size_t sizeOf() const override { return sizeof(own_constraint); }

  test passes_;
};

/// Makes the rules of one node.
class rule_maker {
public:
  rule_maker(const schema_document& document, std::deque<node>& nodes,
             std::size_t at)
      : document_(document), nodes_(nodes), part_(document.parts[at]),
        made_(nodes[at]) {}

  result<void> make() {
    made_.whole.addConstraint(own_constraint{
        [&made = made_](const view& given) { return made.fits(given); }});
    if (*part_.written == false)
      add([](const view&) { return false; }, says("is not allowed"));
    if (part_.target != nullptr)
      add_part(*node_of(*part_.target));
    if (part_.target != nullptr && document_.reference_stands_alone)
      return {};
    add_type();
    add_choices();
    add_number_rules();
    add_text_rules();
    add_sizes();
    add_items();
    add_list_rules();
    add_required();
    add_members();
    add_combinations();
    add_condition();
    return outcome_;
  }

private:
  using explanation = std::function<void(const subject&)>;

  const value& written(std::string_view keyword) const {
    return field(*part_.written, keyword);
  }

  const node* node_of(const value& part) const {
    const auto found = document_.index_of.find(&part);
    return found == document_.index_of.end() ? nullptr : &nodes_[found->second];
  }

  std::optional<std::uint64_t> count(std::string_view keyword) const {
    if (!written(keyword).is_number())
      return std::nullopt;
    return static_cast<std::uint64_t>(
        std::min(written(keyword).get<double>(), 1e18));
  }

  static explanation says(std::string words) {
    return
        [words = std::move(words)](const subject& about) { about.say(words); };
  }

  static explanation must_be(std::string wanted) {
    return [wanted = std::move(wanted)](const subject& about) {
      about.say(fmt::format("must be {}, not {}", wanted, about.shown()));
    };
  }

  /// `steps` is the work of the constraint itself, without that of its parts.
  static test by(const stock::Constraint& constraint, std::size_t steps = 1) {
    const auto alone = std::make_shared<valijson::Subschema>();
    alone->addConstraint(constraint);
    return [alone, steps](const view& given) {
      left.steps -= static_cast<std::int64_t>(steps);
      return valijson::Validator{}.validate(*alone, given, nullptr);
    };
  }

  void add(test passes, explanation explain) {
    // OpenAPI's `nullable` lets null through, whatever else the part says.
    if (written("nullable") == true)
      passes = [passes](const view& given) {
        return given.isNull() || passes(given);
      };
    made_.rules.push_back({std::move(passes), std::move(explain)});
  }

  void add_part(const node& part) {
    add([&part](const view& given) { return part.fits(given); },
        [&part](const subject& about) { part.explain(about); });
  }

  schema_pattern pattern_at(std::string_view keyword, std::string_view text) {
    auto made = schema_pattern::compile(text);
    if (!made)
      outcome_ = fail(fmt::format(
          "{}/{} has '{}', which is not a regular expression that troupe can "
          "check: {}",
          part_.place, keyword, excerpt(text), made.error().message));
    return std::move(made).value_or(schema_pattern{});
  }

  void add_type() {
    if (written("type").is_null())
      return;
    stock::TypeConstraint types;
    std::vector<std::string> names;
    bool takes_integers = false;
    for (const auto& each : written("type")) {
      const auto name = to_text(each);
      types.addNamedType(stock::TypeConstraint::jsonTypeFromString(name));
      takes_integers = takes_integers || name == "integer";
      const bool has_vowel = name[0] == 'a' || name[0] == 'i' || name[0] == 'o';
      names.push_back((name == "null" ? "" : has_vowel ? "an " : "a ") + name);
    }
    // JSON Schema counts 1.0 as an integer, and valijson does not.
    add(
        [has_type = by(types), takes_integers](const view& given) {
          return has_type(given) ||
                 (takes_integers && given.isDouble() &&
                  std::trunc(given.getDouble()) == given.getDouble());
        },
        must_be(fmt::format("{}", fmt::join(names, " or "))));
  }

  void add_choices() {
    const auto add_among = [&](const value& choices, const std::string& words) {
      stock::EnumConstraint among;
      std::int64_t size = 0;
      for (const auto& each : choices) {
        const json choice = copy_of(each, size);
        among.addValue(view{choice});
      }
      add(by(among, static_cast<std::size_t>(size) / 256),
          must_be(excerpt(words, 1000)));
    };
    if (const auto& choices = written("enum"); choices.is_array())
      add_among(choices, "one of " + to_json(choices));
    if (part_.written->contains("const"))
      add_among(value::array_t(1, written("const")), to_json(written("const")));
  }

  void add_number_rules() {
    const auto at_least = [&](const value& limit, bool is_excluded) {
      stock::MinimumConstraint least;
      least.setMinimum(limit.get<double>());
      least.setExclusiveMinimum(is_excluded);
      add(by(least),
          must_be((is_excluded ? "above " : "at least ") + to_json(limit)));
    };
    const auto at_most = [&](const value& limit, bool is_excluded) {
      stock::MaximumConstraint most;
      most.setMaximum(limit.get<double>());
      most.setExclusiveMaximum(is_excluded);
      add(by(most),
          must_be((is_excluded ? "below " : "at most ") + to_json(limit)));
    };
    // In draft 4, `exclusiveMinimum` is a flag on `minimum`.
    if (written("minimum").is_number())
      at_least(written("minimum"), written("exclusiveMinimum") == true);
    if (written("exclusiveMinimum").is_number())
      at_least(written("exclusiveMinimum"), true);
    if (written("maximum").is_number())
      at_most(written("maximum"), written("exclusiveMaximum") == true);
    if (written("exclusiveMaximum").is_number())
      at_most(written("exclusiveMaximum"), true);
    if (const auto& divisor = written("multipleOf"); divisor.is_number())
      add(
          [divisor = divisor.get<double>()](const view& given) {
            return !given.isNumber() || is_multiple(given, divisor);
          },
          must_be("a multiple of " + to_json(divisor)));
  }

  void add_text_rules() {
    const auto add_pattern = [&](const schema_pattern& pattern,
                                 std::string wanted) {
      add(
          [pattern](const view& given) {
            return !given.isString() ||
                   pattern.is_found_in(given.getString(), left.steps);
          },
          must_be(std::move(wanted)));
    };
    if (written("pattern").is_string()) {
      const auto text = text_field(*part_.written, "pattern");
      add_pattern(pattern_at("pattern", text),
                  "text that matches " + excerpt(text, 400));
    }
    const std::string format{text_field(*part_.written, "format")};
    if (!document_.formats_are_labels)
      if (const auto pattern = schema_pattern::of_format(format))
        add_pattern(*pattern, fmt::format("in the format '{}'", format));
    // valijson stops counting characters at a NUL.
    const auto add_length = [&](std::uint64_t least, std::uint64_t most,
                                const std::string& wanted) {
      add(
          [least, most](const view& given) {
            if (!given.isString())
              return true;
            const auto text = given.getString();
            left.steps -= std::ssize(text) / 8;
            const auto length = count_characters(text);
            return length >= least && length <= most;
          },
          [wanted](const subject& about) {
            about.say(fmt::format("must have {} characters, not {}", wanted,
                                  count_characters(about.given.getString())));
          });
    };
    if (const auto least = count("minLength"))
      add_length(*least, UINT64_MAX, fmt::format("at least {}", *least));
    if (const auto most = count("maxLength"))
      add_length(0, *most, fmt::format("at most {}", *most));
  }

  template <class Size>
  void add_size(std::string_view keyword, void (Size::*set)(std::uint64_t)) {
    const auto limit = count(keyword);
    if (!limit)
      return;
    Size size;
    (size.*set)(*limit);
    add(by(size), [keyword, limit = *limit](const subject& about) {
      const bool is_list = about.given.isArray();
      about.say(fmt::format("must have at {} {} {}, not {}",
                            keyword.starts_with("min") ? "least" : "most",
                            limit, is_list ? "items" : "fields",
                            is_list ? about.given.getArraySize()
                                    : about.given.getObjectSize()));
    });
  }

  void add_sizes() {
    add_size("minItems", &stock::MinItemsConstraint::setMinItems);
    add_size("maxItems", &stock::MaxItemsConstraint::setMaxItems);
    add_size("minProperties",
             &stock::MinPropertiesConstraint::setMinProperties);
    add_size("maxProperties",
             &stock::MaxPropertiesConstraint::setMaxProperties);
  }

  void add_items() {
    // Before draft 2020-12, a list under `items` meant `prefixItems`.
    const bool is_old_tuple = written("items").is_array();
    const auto* rest =
        node_of(written(is_old_tuple ? "additionalItems" : "items"));
    std::vector<const node*> first;
    stock::LinearItemsConstraint items;
    for (const auto& each : written(is_old_tuple ? "items" : "prefixItems"))
      items.addItemSubschema(&first.emplace_back(node_of(each))->whole);
    if (first.empty() && rest == nullptr)
      return;
    items.setAdditionalItemsSubschema(&(rest ? *rest : nodes_.back()).whole);
    add(by(items), [first, rest](const subject& about) {
      std::size_t at = 0;
      for (const auto& item : about.given.getArray()) {
        if (const auto* part = at < first.size() ? first[at] : rest)
          part->explain(
              {item, fmt::format("{}[{}]", about.path, at), about.problems});
        ++at;
      }
    });
  }

  void add_list_rules() {
    // valijson compares every pair of items.
    if (written("uniqueItems") == true)
      add(
          [](const view& given) {
            return !given.isArray() || has_unique_items(given);
          },
          says("must not have the same item twice"));
    const auto* wanted = node_of(written("contains"));
    if (wanted == nullptr)
      return;
    const auto least = count("minContains").value_or(1);
    const auto most = count("maxContains");
    add(
        [wanted, least, most](const view& given) {
          if (!given.isArray())
            return true;
          std::uint64_t found = 0;
          for (const auto& item : given.getArray())
            found += wanted->fits(item) ? 1 : 0;
          return found >= least && found <= most.value_or(found);
        },
        says(fmt::format("must have at least {}{} of its items fit {}", least,
                         most ? fmt::format(" and at most {}", *most) : "",
                         excerpt(to_json(written("contains"))))));
  }

  static bool has(const view& object, const std::string& name) {
    const auto members = object.getObject();
    return members.find(name) != members.end();
  }

  static rule required_rule(const value& listed, const std::string& reason) {
    const auto names = listed.get<std::vector<std::string>>();
    stock::RequiredConstraint required;
    for (const auto& name : names)
      required.addRequiredProperty(name);
    return {by(required, names.size()), [names, reason](const subject& about) {
              for (const auto& name : names)
                if (!has(about.given, name))
                  about.member(about.given, name).say("is required" + reason);
            }};
  }

  void add_required() {
    if (written("required").is_array())
      made_.rules.push_back(required_rule(written("required"), ""));
    for (const char* keyword :
         {"dependencies", "dependentRequired", "dependentSchemas"})
      for (const auto& each : written(keyword).items()) {
        const auto* part = node_of(each.value());
        const auto then =
            part == nullptr
                ? required_rule(each.value(),
                                fmt::format(" beside '{}'", each.key()))
                : rule{[part](const view& given) { return part->fits(given); },
                       [part](const subject& about) { part->explain(about); }};
        add(
            [name = each.key(), passes = then.passes](const view& given) {
              --left.steps;
              return !given.isObject() || !has(given, name) || passes(given);
            },
            then.explain);
      }
  }

  /// Finds the parts that apply to each member of an object.
  struct member_parts {
    std::map<std::string, const node*> named;
    std::vector<std::pair<schema_pattern, const node*>> matched;
    const node* others = nullptr;

    std::vector<const node*> of(const std::string& name) const {
      std::vector<const node*> parts;
      if (const auto found = named.find(name); found != named.end())
        parts.push_back(found->second);
      for (const auto& [pattern, part] : matched)
        if (pattern.is_found_in(name, left.steps))
          parts.push_back(part);
      if (parts.empty() && others != nullptr)
        parts.push_back(others);
      return parts;
    }

    bool all_fit(const view& object) const {
      for (const auto& member : object.getObject()) {
        --left.steps;
        for (const auto* part : of(member.first))
          if (!part->fits(member.second))
            return false;
      }
      return true;
    }
  };

  void add_members() {
    const auto parts = std::make_shared<member_parts>();
    parts->others = node_of(written("additionalProperties"));
    stock::PropertiesConstraint properties;
    for (const auto& each : written("properties").items()) {
      const auto* part = parts->named[each.key()] = node_of(each.value());
      properties.addPropertySubschema(each.key(), &part->whole);
    }
    properties.setAdditionalPropertiesSubschema(
        &(parts->others ? *parts->others : nodes_.back()).whole);
    for (const auto& each : written("patternProperties").items())
      parts->matched.emplace_back(pattern_at("patternProperties", each.key()),
                                  node_of(each.value()));
    const test by_pattern = [parts](const view& given) {
      return !given.isObject() || parts->all_fit(given);
    };
    if (!parts->named.empty() || !parts->matched.empty() || parts->others)
      add(parts->matched.empty() ? by(properties, parts->named.size())
                                 : by_pattern,
          [parts](const subject& about) {
            for (const auto& member : about.given.getObject())
              for (const auto* part : parts->of(member.first))
                part->explain(about.member(member.second, member.first));
          });
    const auto* names = node_of(written("propertyNames"));
    if (names == nullptr)
      return;
    const auto first_misfit = [names](const view& given) {
      if (given.isObject())
        for (const auto& member : given.getObject())
          if (const json name = member.first; !names->fits(view{name}))
            return std::optional{member.first};
      return std::optional<std::string>{};
    };
    add([first_misfit](const view& given) { return !first_misfit(given); },
        [first_misfit, wanted = excerpt(to_json(written("propertyNames")))](
            const subject& about) {
          about.member(about.given, first_misfit(about.given).value_or(""))
              .say("must have a name that fits " + wanted);
        });
  }

  template <class Choice>
  void add_choice(std::string_view keyword) {
    Choice choice;
    std::vector<const node*> parts;
    for (const auto& each : written(keyword))
      choice.addSubschema(&parts.emplace_back(node_of(each))->whole);
    if (parts.empty())
      return;
    add(by(choice), [parts](const subject& about) {
      std::vector<std::string> reasons;
      for (const auto* part : parts) {
        if (part->fits(about.given))
          return about.say("must fit only one of its choices, and fits more");
        std::vector<std::string> own;
        if (reasons.size() < most_problems)
          part->explain({about.given, about.path, own});
        if (!own.empty())
          reasons.push_back(excerpt(own.front(), 300));
      }
      about.say(fmt::format("fits none of its choices: {}",
                            fmt::join(reasons, "; or ")));
    });
  }

  void add_combinations() {
    for (const auto& each : written("allOf"))
      add_part(*node_of(each));
    add_choice<stock::AnyOfConstraint>("anyOf");
    add_choice<stock::OneOfConstraint>("oneOf");
    if (const auto* part = node_of(written("not"))) {
      stock::NotConstraint opposite;
      opposite.setSubschema(&part->whole);
      add(by(opposite),
          says("must not fit " + excerpt(to_json(written("not")))));
    }
  }

  void add_condition() {
    const auto* asked = node_of(written("if"));
    if (asked == nullptr)
      return;
    const auto or_anything = [&](const char* keyword) {
      const auto* part = node_of(written(keyword));
      return part != nullptr ? part : &nodes_.back();
    };
    const auto* then = or_anything("then");
    const auto* otherwise = or_anything("else");
    stock::ConditionalConstraint condition;
    condition.setIfSubschema(&asked->whole);
    condition.setThenSubschema(&then->whole);
    condition.setElseSubschema(&otherwise->whole);
    add(by(condition), [asked, then, otherwise](const subject& about) {
      (asked->fits(about.given) ? then : otherwise)->explain(about);
    });
  }

  const schema_document& document_;
  std::deque<node>& nodes_;
  const schema_part& part_;
  node& made_;
  result<void> outcome_;
};

} // namespace

void subject::say(std::string_view what) const {
  if (problems.size() < most_problems)
    problems.push_back(path.empty()
                           ? fmt::format("the value {}", what)
                           : fmt::format("'{}' {}", excerpt(path), what));
}

subject subject::member(const view& inner, std::string_view name) const {
  return {inner, fmt::format("{}{}{}", path, path.empty() ? "" : ".", name),
          problems};
}

std::string subject::shown() const {
  if (given.isArray() || given.isObject())
    return given.isArray() ? "an array" : "an object";
  if (given.isString())
    return to_json(excerpt(given.getString(), 60));
  std::string text;
  append_identity(text, given);
  text.pop_back();
  return text;
}

result<void> make_rules(const schema_document& document,
                        std::deque<node>& nodes) {
  // One more node, which has no rules, stands for a part that is left out.
  while (nodes.size() <= document.parts.size())
    nodes.emplace_back();
  nodes.back().whole.addConstraint(
      own_constraint{[](const view&) { return --left.steps >= 0; }});
  for (std::size_t at = 0; at < document.parts.size(); ++at)
    if (auto made = rule_maker{document, nodes, at}.make(); !made)
      return made;
  return {};
}

} // namespace troupe::core::schema_rules
