#include "messages/schema/schema_document.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <map>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t most_schema_parts = 20'000;
constexpr std::size_t deepest_schema = 200;

/// What a keyword's value must be.
enum class keyword_form : std::uint8_t {
  schema,
  schemas,
  schema_or_schemas,
  named_schemas,
  dependencies,
  names,
  types,
  count,
  number,
  number_or_flag,
  divisor,
  flag,
  text,
  list,
  unchecked,
  label,
};

keyword_form form_of(std::string_view keyword) {
  using enum keyword_form;
  constexpr std::array<std::pair<keyword_form, std::string_view>, 15> forms{{
      {schema, " not if then else contains propertyNames additionalItems "
               "additionalProperties "},
      {schemas, " allOf anyOf oneOf prefixItems "},
      {schema_or_schemas, " items "},
      {named_schemas, " properties patternProperties definitions $defs "},
      {dependencies, " dependencies dependentRequired dependentSchemas "},
      {names, " required "},
      {types, " type "},
      {count, " minLength maxLength minItems maxItems minProperties "
              "maxProperties minContains maxContains "},
      {number, " minimum maximum "},
      {number_or_flag, " exclusiveMinimum exclusiveMaximum "},
      {divisor, " multipleOf "},
      {flag, " uniqueItems nullable "},
      {text, " pattern format $ref $id $anchor "},
      {list, " enum "},
      {unchecked, " unevaluatedProperties unevaluatedItems $dynamicRef "
                  "$recursiveRef extends disallow divisibleBy "},
  }};
  const auto word = fmt::format(" {} ", keyword);
  if (keyword.find(' ') == keyword.npos)
    for (const auto& [form, keywords] : forms)
      if (keywords.find(word) != keywords.npos)
        return form;
  return label;
}

bool is_list_of_names(const value& given) {
  return given.is_array() &&
         std::all_of(given.begin(), given.end(),
                     [](const value& name) { return name.is_string(); });
}

bool is_type_name(const value& name) {
  constexpr std::array<std::string_view, 7> types{
      "string", "integer", "number", "boolean", "array", "object", "null"};
  // YAML reads the last word of `[string, null]` as a null.
  return std::ranges::count(types, to_text(name)) > 0;
}

/// Returns what `given` should have been, or nothing if it has the form.
std::string_view form_missed(keyword_form form, const value& given) {
  const double amount = given.is_number() ? given.get<double>() : -1;
  const auto unless = [](bool fits, std::string_view wanted) {
    return fits ? std::string_view{} : wanted;
  };
  switch (form) {
  case keyword_form::schemas:
    return unless(given.is_array() && !given.empty(), "a list of schemas");
  case keyword_form::named_schemas:
  case keyword_form::dependencies:
    return unless(given.is_object(), "a mapping");
  case keyword_form::names:
    return unless(is_list_of_names(given), "a list of names");
  case keyword_form::types:
    return unless(!given.empty() &&
                      (given.is_array() ? std::all_of(given.begin(),
                                                      given.end(), is_type_name)
                                        : is_type_name(given)),
                  R"(string, integer, number, boolean, array, object or )"
                  R"("null", or a list of those)");
  case keyword_form::count:
    return unless(amount >= 0 && std::trunc(amount) == amount,
                  "a whole number, 0 or more");
  case keyword_form::number:
    return unless(given.is_number(), "a number");
  case keyword_form::number_or_flag:
    return unless(given.is_number() || given.is_boolean(), "a number");
  case keyword_form::divisor:
    return unless(amount > 0, "a number above 0");
  case keyword_form::flag:
    return unless(given.is_boolean(), "true or false");
  case keyword_form::text:
    return unless(given.is_string(), "text");
  case keyword_form::list:
    return unless(given.is_array(), "a list");
  default:
    return {};
  }
}

/// Resolves a URI that has no fragment. The result only has to be equal for
/// equal places, since nothing is fetched.
std::string resolved_uri(const std::string& base, std::string_view relative) {
  if (relative.empty())
    return base;
  const auto normal = [](const std::filesystem::path& path) {
    return path.lexically_normal().string();
  };
  if (relative.find(':') < relative.find('/'))
    return normal(relative);
  const auto scheme_end = base.find(":/");
  const auto kept = !relative.starts_with('/') ? base.rfind('/') + 1
                    : scheme_end == base.npos  ? 0
                                               : base.find('/', scheme_end + 2);
  return normal(base.substr(0, kept).append(relative));
}

class document_reader {
public:
  result<schema_document> read(const value& whole) {
    const auto draft = text_field(whole, "$schema");
    made_.reference_stands_alone = draft.find("/draft-0") != draft.npos;
    made_.formats_are_labels = draft.find("/draft/20") != draft.npos;
    id_keyword_ = draft.find("/draft-04") != draft.npos ? "id" : "$id";
    named_[""] = &whole;
    add(whole, "#", "", 0);
    // A target may be a part that no keyword holds, so the list can grow.
    for (std::size_t at = 0; at < made_.parts.size() && !failure_; ++at)
      resolve(at);
    visits_.resize(made_.parts.size());
    for (std::size_t at = 0; at < made_.parts.size() && !failure_; ++at)
      refuse_circles(at, 0);
    if (failure_)
      return fail(*failure_);
    return std::move(made_);
  }

private:
  enum class visit : std::uint8_t { none, open, done };

  void refuse(std::string_view place, std::string_view why) {
    if (!failure_)
      failure_ = error{.message = fmt::format("{} {}", excerpt(place), why)};
  }

  void add(const value& part, const std::string& place, std::string base,
           std::size_t depth) {
    if (failure_ || made_.index_of.contains(&part))
      return;
    if (!part.is_object() && !part.is_boolean())
      return refuse(place, fmt::format("must be a schema, such as "
                                       R"({{"type": "string"}}, not {})",
                                       excerpt(to_json(part), 60)));
    if (depth > deepest_schema || made_.parts.size() >= most_schema_parts)
      return refuse("#", fmt::format("has over {} parts, or {} levels",
                                     most_schema_parts, deepest_schema));
    base = take_names(part, std::move(base));
    made_.index_of.emplace(&part, made_.parts.size());
    made_.parts.push_back({&part, excerpt(place, 400)});
    bases_.push_back(base);
    if (part.is_object())
      for (const auto& [keyword, given] :
           part.get_ref<const value::object_t&>())
        add_keyword(keyword, given, excerpt(place, 400) + "/" + keyword, base,
                    depth + 1);
  }

  /// Notes the names that a part gives itself, and returns its base URI.
  std::string take_names(const value& part, std::string base) {
    if (made_.reference_stands_alone && !field(part, "$ref").is_null())
      return base;
    const auto id = text_field(part, id_keyword_);
    const auto hash = std::min(id.find('#'), id.size());
    if (hash > 0) {
      base = excerpt(resolved_uri(base, id.substr(0, hash)), 2000);
      named_.emplace(base, &part);
    }
    if (hash + 1 < id.size())
      named_.emplace(base + std::string{id.substr(hash)}, &part);
    for (const char* keyword : {"$anchor", "$dynamicAnchor"})
      if (const auto anchor = text_field(part, keyword); !anchor.empty())
        named_.emplace(fmt::format("{}#{}", base, anchor), &part);
    return base;
  }

  void add_keyword(std::string_view keyword, const value& given,
                   const std::string& place, const std::string& base,
                   std::size_t depth) {
    using enum keyword_form;
    const auto form = form_of(keyword);
    if (form == unchecked && given != true)
      return refuse(place, "is a keyword that troupe cannot check");
    if (const auto wanted = form_missed(form, given); !wanted.empty())
      return refuse(place, fmt::format("must be {}, not {}", wanted,
                                       excerpt(to_json(given), 60)));
    if (form == schema || (form == schema_or_schemas && !given.is_array()))
      return add(given, place, base, depth);
    if (form > dependencies)
      return;
    for (const auto& each : given.items()) {
      const auto inner = place + "/" + each.key();
      if (form != dependencies ||
          (keyword != "dependentRequired" && !each.value().is_array()))
        add(each.value(), inner, base, depth);
      else if (!is_list_of_names(each.value()))
        refuse(inner, "must be a list of names");
    }
  }

  void resolve(std::size_t at) {
    const auto& written = *made_.parts[at].written;
    if (field(written, "$ref").is_null())
      return;
    const auto reference = text_field(written, "$ref");
    const auto hash = std::min(reference.find('#'), reference.size());
    const auto uri = resolved_uri(bases_[at], reference.substr(0, hash));
    const auto fragment =
        reference.substr(std::min(hash + 1, reference.size()));
    const bool is_anchor = !fragment.empty() && !fragment.starts_with('/');
    const auto found =
        named_.find(is_anchor ? fmt::format("{}#{}", uri, fragment) : uri);
    const value* target = found == named_.end() ? nullptr : found->second;
    if (target != nullptr && !is_anchor)
      target = at_pointer(*target, fragment);
    if (target == nullptr)
      return refuse(made_.parts[at].place + "/$ref",
                    fmt::format("names '{}', which is not in the schema{}",
                                excerpt(reference),
                                hash > 0 ? ", and troupe fetches none" : ""));
    made_.parts[at].target = target;
    add(*target, std::string{reference}, uri, 0);
  }

  /// Follows the keywords that apply another schema to the same value. A circle
  /// of those has no answer.
  void refuse_circles(std::size_t at, std::size_t depth) {
    const auto& part = made_.parts[at];
    if (failure_ || visits_[at] == visit::done)
      return;
    if (visits_[at] == visit::open)
      return refuse(part.place, "refers to itself without end");
    if (depth > deepest_schema)
      return refuse(part.place, "ends too long a chain of references");
    visits_[at] = visit::open;
    const auto follow = [&](const value* next) {
      if (const auto found = made_.index_of.find(next);
          found != made_.index_of.end())
        refuse_circles(found->second, depth + 1);
    };
    follow(part.target);
    for (const char* keyword : {"not", "if", "then", "else"})
      follow(&field(*part.written, keyword));
    for (const char* keyword :
         {"allOf", "anyOf", "oneOf", "dependencies", "dependentSchemas"})
      for (const auto& each : field(*part.written, keyword))
        follow(&each);
    visits_[at] = visit::done;
  }

  schema_document made_;
  std::string_view id_keyword_;
  std::vector<std::string> bases_; ///< The base URI of each part.
  std::map<std::string, const value*> named_;
  std::vector<visit> visits_;
  std::optional<error> failure_;
};

/// Undoes the escapes of a URI, and then those of a JSON Pointer.
std::string pointer_token(std::string_view written) {
  std::string token;
  for (std::size_t at = 0; at < written.size(); ++at) {
    unsigned byte = static_cast<unsigned char>(written[at]);
    if (byte == '%' && at + 2 < written.size()) {
      std::from_chars(&written[at + 1], &written[at + 1] + 2, byte, 16);
      at += 2;
    }
    token += static_cast<char>(byte);
  }
  for (auto at = token.find('~'); at != token.npos;
       at = token.find('~', at + 1))
    token.replace(at, 2, token[at + 1] == '1' ? "/" : "~");
  return token;
}

} // namespace

result<schema_document> read_schema_document(const value& whole) {
  return document_reader{}.read(whole);
}

const value* at_pointer(const value& root, std::string_view pointer) {
  const value* found = &root;
  while (pointer.starts_with('/')) {
    pointer.remove_prefix(1);
    const auto written = pointer.substr(0, pointer.find('/'));
    pointer.remove_prefix(written.size());
    const auto token = pointer_token(written);
    std::size_t index = SIZE_MAX;
    std::from_chars(token.data(), token.data() + token.size(), index);
    found = found->is_array() && index < found->size() ? &(*found)[index]
                                                       : &field(*found, token);
  }
  return pointer.empty() && !found->is_null() ? found : nullptr;
}

} // namespace troupe::core
