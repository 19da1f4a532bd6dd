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
  no_schema, ///< Refuses this schema, so the prompt has to ask for it.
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
  quirks load(std::size_t hash) const {
    quirks known;
    known.bits_ = bits_;
    if (hash != 0 && refused_schemas_[hash % refused_schemas_.size()] == hash)
      known.add(quirk::no_schema);
    return known;
  }

  void remember(quirks learnt, std::size_t hash) {
    bits_ |= learnt.bits_ & ~quirks::bit(quirk::no_schema);
    if (learnt.has(quirk::no_schema))
      refused_schemas_[hash % refused_schemas_.size()] = hash;
  }

private:
  std::atomic<std::uint32_t> bits_ = 0;
  std::array<std::atomic<std::size_t>, 61> refused_schemas_{};
};

} // namespace troupe::core
