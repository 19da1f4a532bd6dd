#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>

namespace troupe::core {

/// A way in which a server differs from what troupe tries first.
enum class quirk : std::uint8_t {
  /// Wants the other of `max_tokens` and `max_completion_tokens`.
  other_limit_name,
  low_limit,         ///< Refuses the default token limit.
  needs_responses,   ///< Refuses chat completions for this model.
  needs_v1,          ///< Was given an address that lacks `/v1`.
  no_stream_options, ///< Refuses them, so may report no usage.
  no_temperature,
  no_cache_marks,
  no_encrypted_reasoning,
  no_echoed_reasoning,
  no_schema,          ///< Refuses this schema, so the prompt has to ask for it.
  no_strict_schema,   ///< Refuses to hold a reply strictly to this schema.
  schema_stops_calls, ///< Calls no tool while it enforces a schema.
  no_forced_call,     ///< Refuses `tool_choice: required`.
  no_images,
  plain_ids, ///< Refuses the id of a call.
  // The rest are faults of one conversation, and teach nothing of the server.
  bad_image,
  stale_thinking, ///< Refuses signed thinking, since an earlier turn changed.
};

/// A set of quirks.
class quirks {
public:
  quirks(std::initializer_list<quirk> all = {}) {
    for (const auto each : all)
      add(each);
  }

  bool has(quirk one) const { return (bits_ & bit(one)) != 0; }
  void add(quirk one) { bits_ |= bit(one); }

  bool operator==(const quirks&) const = default;

private:
  friend class known_quirks;

  static std::uint32_t bit(quirk one) {
    return 1U << static_cast<unsigned>(one);
  }

  std::uint32_t bits_ = 0;
};

/// The quirks that all agents have learnt of one model at one address. Quirks
/// are only ever added, so any number of requests may learn the same quirk at
/// once.
///
/// A refused schema says nothing of other schemas, so each is remembered by its
/// `hash`, which is zero for no schema. A schema that another pushes out of the
/// table is learnt again.
class known_quirks {
public:
  /// Adds what has been learnt to what was `known` beforehand.
  quirks load(quirks known, std::size_t hash) const {
    known.bits_ |= bits_;
    if (hash != 0 && loose_schemas_[hash % loose_schemas_.size()] == hash)
      known.add(quirk::no_strict_schema);
    if (hash != 0 && refused_schemas_[hash % refused_schemas_.size()] == hash)
      known.add(quirk::no_schema);
    return known;
  }

  void remember(quirks learnt, std::size_t hash) {
    const quirks not_general{quirk::no_schema, quirk::no_strict_schema,
                             quirk::bad_image, quirk::stale_thinking};
    bits_ |= learnt.bits_ & ~not_general.bits_;
    if (learnt.has(quirk::no_strict_schema))
      loose_schemas_[hash % loose_schemas_.size()] = hash;
    if (learnt.has(quirk::no_schema))
      refused_schemas_[hash % refused_schemas_.size()] = hash;
  }

private:
  std::atomic<std::uint32_t> bits_ = 0;
  std::array<std::atomic<std::size_t>, 61> refused_schemas_{};
  std::array<std::atomic<std::size_t>, 61> loose_schemas_{};
};

} // namespace troupe::core
