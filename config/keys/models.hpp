#pragma once

// The keys that choose or script a model.

#include "config/key_table.hpp"
#include "flows/step.hpp"

namespace troupe::core::config::keys_of {

/// The mapping form of `llm`. The public struct is `llm_settings`.
template <class Given = void>
inline constexpr auto llm = make_table<model_choice, Given>({
    {key{"model", types::shape(R"({"allOf": ["@text", "@model_name"]})"),
         "PREFIX/NAME, a name of OpenAI's, or script:FILE."},
     own_reader, TROUPE_FIELD(model)},
    {key{"temperature", types::number(0, 2),
         "How freely it samples, from 0 to 2."},
     member<&model_choice::temperature>, TROUPE_FIELD(temperature)},
    {key{"max_tokens", types::count, "The most tokens in one reply."},
     member<&model_choice::max_tokens>, TROUPE_FIELD(max_tokens)},
    {key{"base_url", types::text,
         "The server's address. It beats the vendor's variables."},
     member<&model_choice::base_url>, TROUPE_FIELD(base_url)},
    {key{"api_key", types::text,
         "The key. ${NAME} reads a variable of the host."},
     member<&model_choice::api_key>, TROUPE_FIELD(api_key)},
    {key{"api", types::one_of("chat responses messages"),
         "The format. By default messages for anthropic/, else chat."},
     member<&model_choice::api>, TROUPE_FIELD(api)},
    {key{"idle_timeout", types::seconds, "Seconds in which a reply must grow."}
         .by_default("600"),
     member<&model_choice::idle_timeout>, TROUPE_FIELD(idle_timeout)},
    {key{"extra_body",
         types::shape(R"({"type": ["object", "null"], "patternProperties": )"
                      R"({"^(messages|input|system|tools)$": false}})"),
         "Merged into every request. A null removes a field."},
     own_reader, TROUPE_FIELD(extra_body)},
    {key{"headers", types::pairs,
         "More headers, kept secret. ${NAME} reads a variable of the host."},
     member<&model_choice::headers>, TROUPE_FIELD(headers)},
    {key{"price",
         types::shape(
             R"({"type": ["object", "null"], "required": ["input", "output"], )"
             R"("additionalProperties": false, "patternProperties": )"
             R"({"^(input|output|cached|cache_write)$": )"
             R"({"type": ["number", "string"], "minimum": 0}}})"),
         "US dollars for a million tokens: input, output, cached, "
         "cache_write."},
     own_reader, TROUPE_FIELD(price)},
});

/// The keys of `llm.price`, whose row above gives their schema.
template <class Given = void>
inline constexpr auto price = make_table<model_price, Given>({
    {key{"input", types::number(0, 1e9), "Tokens that the model reads."},
     member<&model_price::input>},
    {key{"output", types::number(0, 1e9), "Tokens that the model writes."},
     member<&model_price::output>},
    {key{"cached", types::number(0, 1e9), "Input that a cache served."},
     member<&model_price::cached>},
    {key{"cache_write", types::number(0, 1e9), "Input that went into a cache."},
     member<&model_price::cache_write>},
});

/// One turn of a scripted model. The schema does not cover scripts.
template <class Given = void>
inline constexpr auto turn = make_table<no_target, Given>({
    {key{"say", types::text, "The reply."}},
    {key{"call", types::text, "The tool to call."}},
    {key{"args", types::anything, "The arguments of the call."}},
});

} // namespace troupe::core::config::keys_of
