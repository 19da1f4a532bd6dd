#include "providers/journal/secrets.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>
#include <unistd.h>

#include "messages/text/pair_list.hpp"
#include "messages/text/text.hpp"
#include "messages/values/value.hpp"
#include "messages/values/workspace_prefix.hpp"

namespace troupe::core {
namespace {

bool is_alphanumeric(char next) {
  return static_cast<unsigned char>(next) < 0x80 && std::isalnum(next) != 0;
}

/// Writes `dbPass2` as `_db_pass_`.
std::string words_of_name(std::string_view name) {
  std::string words = "_";
  bool was_lower_case = false;
  for (const char next : name) {
    const bool is_upper_case = next >= 'A' && next <= 'Z';
    const bool is_lower_case = next >= 'a' && next <= 'z';
    if (words.back() != '_' && !is_lower_case &&
        (was_lower_case || !is_upper_case))
      words += '_';
    if (is_upper_case || is_lower_case)
      words += next;
    was_lower_case = is_lower_case;
  }
  return lowercase(words.back() == '_' ? words : words + '_');
}

bool holds_any_of(std::string_view text,
                  std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return text.find(part) != text.npos;
  });
}

/// Adds a list of OTLP headers, which usually holds a collector's key. A header
/// that only names a project or a tenant is no secret by itself.
void add_collector_keys(const std::string& variable, const std::string& list,
                        secrets& found) {
  found.values[variable] = list;
  for (const auto& [header, content] : parse_pair_list(list).pairs) {
    // What follows a word such as `Bearer` is the key.
    const auto key = content.substr(content.rfind(' ') + 1);
    if (names_a_secret(header) ||
        (key.size() >= 16 && key.find_first_of("0123456789") != key.npos))
      found.values[std::string{variable}.append(".").append(header)] = key;
  }
}

std::string without_percent_escapes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = text[at];
    if (const auto digits = text.substr(at + 1, 2);
        byte == '%' && digits.size() == 2 &&
        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr ==
            digits.end())
      at += 2;
    else
      byte = text[at];
    plain += static_cast<char>(byte);
  }
  return plain;
}

template <class Escape>
std::string with_each_byte(std::string_view text, Escape escape) {
  std::string escaped;
  for (const char next : text)
    escaped += escape(next);
  return escaped;
}

std::string as_in_json(const std::string& text) {
  const auto quoted = to_json(text);
  return quoted.substr(1, quoted.size() - 2);
}

bool could_be_ordinary(std::string_view text, bool is_declared) {
  if (text.size() >= 12)
    return false;
  if (is_declared)
    return text.size() < 4 ||
           text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == text.npos;
  return text.size() < 8 || text.find_first_of("0123456789") == text.npos;
}

/// The stretches that no way of quoting changes.
std::vector<std::string_view> unescaped_stretches(std::string_view text) {
  std::vector<std::string_view> found;
  while (!text.empty()) {
    const auto end = std::ranges::find_if(text, [](char next) {
      return next < ' ' || next > '~' || next == '"' || next == '\'' ||
             next == '\\';
    });
    const std::string_view stretch{text.begin(), end};
    // Every key in PEM has the same first and last lines.
    if (!stretch.starts_with("-----"))
      found.push_back(trim(stretch));
    text.remove_prefix(std::min(stretch.size() + 1, text.size()));
  }
  return found;
}

} // namespace

void secrets::add(const std::string& name, const std::string& content) {
  values[name] = content;
  add_passwords_in(name, content);
}

void secrets::add_passwords_in(const std::string& name,
                               std::string_view content) {
  const auto add_part = [&](std::string_view part, std::string_view text) {
    const auto whole = fmt::format("{}.{}", name, part);
    values[whole] = text;
    if (auto plain = without_percent_escapes(text); plain != text)
      values[whole + ".decoded"] = std::move(plain);
    if (declared.contains(name))
      declared.insert({whole, whole + ".decoded"});
  };
  if (const auto scheme = content.find("://"); scheme != content.npos) {
    auto user = content.substr(scheme + 3);
    user = user.substr(0, user.find_first_of(" ?"));
    // A token often stands in a URL as a user with no password.
    if (const auto end = user.rfind('@');
        end != user.npos && user.find('/') > std::min(end, user.find(':')))
      add_part("password",
               user.substr(0, end).substr(user.substr(0, end).find(':') + 1));
  }
  // A query or a connection string has its password as one of its pairs.
  for (auto equals = content.find('='); equals != content.npos;
       equals = content.find('=', equals + 1)) {
    const auto before =
        content.substr(equals - std::min<std::size_t>(equals, 40),
                       std::min<std::size_t>(equals, 40));
    const auto key = before.substr(before.find_last_of("?&; ") + 1);
    if (key.size() < before.size() && names_a_credential(key)) {
      const auto rest = content.substr(equals + 1);
      add_part(key, rest.substr(0, rest.find_first_of("&; ")));
    }
  }
}

void secrets::add_variable(std::string_view name, const std::string& content) {
  const auto own = std::string{variable_secret_prefix}.append(name);
  if (names_a_credential(name) && !is_a_path(content))
    add(own, content);
  else if (content.find_first_of(" \n") == content.npos)
    add_passwords_in(own, content);
}

void secrets::merge(secrets other) {
  values.merge(other.values);
  declared.merge(other.declared);
}

bool is_a_path(const std::string& content) {
  const auto top = content.substr(0, content.find_first_of("/:", 1));
  return content.starts_with('/') &&
         (top == workspace_prefix || ::access(top.c_str(), F_OK) == 0);
}

bool named_a_secret_in_first_release(std::string_view name) {
  auto words = lowercase(name) + "_";
  std::ranges::replace(words, '-', '_');
  return holds_any_of(words, {"key_", "keys_", "token_", "secret_", "password_",
                              "passwd_", "credential_", "credentials_",
                              "authorization_", "cookie_"});
}

bool names_a_credential(std::string_view name) {
  return holds_any_of(words_of_name(name),
                      {"api_key_", "apikey_", "access_key_", "private_key_",
                       "token_", "secret_", "secrets_", "password_", "passwd_",
                       "passphrase_", "credential_", "credentials_", "_pass_",
                       "_pwd_", "_pat_"});
}

bool names_a_secret(std::string_view name) {
  return names_a_credential(name) ||
         named_a_secret_in_first_release(words_of_name(name)) ||
         named_a_secret_in_first_release(name);
}

secrets secrets_in(const environment& host) {
  secrets found;
  for (const auto& [name, content] : host.all())
    if (name.starts_with("OTEL_") && name.ends_with("_HEADERS"))
      add_collector_keys(name, content, found);
    else if (names_a_secret(name) && !is_a_path(content))
      found.add(name, content);
    else
      found.add_passwords_in(name, content);
  return found;
}

std::vector<std::string> forms_of_secret(std::string_view written,
                                         bool is_declared) {
  const std::string text{trim(written)};
  if (could_be_ordinary(text, is_declared))
    return {};
  std::vector forms{text};
  const auto add = [&](std::string form) {
    if (std::ranges::find(forms, form) == forms.end())
      forms.push_back(std::move(form));
  };
  add(as_in_json(text));
  add(as_in_json(as_in_json(text)));
  for (const char* quote : {R"('\'')", R"('"'"')"})
    add(with_each_byte(text, [&](char next) {
      return next == '\'' ? quote : std::string(1, next);
    }));
  add(with_each_byte(text, [](char next) {
    return is_alphanumeric(next) ||
                   std::string_view{"-._~"}.find(next) != std::string_view::npos
               ? std::string(1, next)
               : fmt::format("%{:02X}", static_cast<unsigned char>(next));
  }));
  for (const auto stretch : unescaped_stretches(text))
    if (!could_be_ordinary(stretch, false))
      add(std::string{stretch});
  return forms;
}

} // namespace troupe::core
