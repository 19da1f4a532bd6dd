#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>

namespace troupe::core {

/// A way in which a server differs from what is tried first.
enum class quirk : std::uint8_t {
  other_limit_name,  ///< Of `max_tokens` and `max_completion_tokens`.
  low_limit,         ///< Refuses the limit sent when the author set none.
  needs_responses,   ///< Refuses chat completions for this model.
  needs_v1,          ///< Its address was given without `/v1`.
  no_stream_options, ///< So it may report no usage.
  no_temperature,
  no_cache_marks,
  no_encrypted_reasoning,
  no_echoed_reasoning,
  no_schema, ///< Refuses this one, so the prompt has to ask for it.
};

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

/// What every agent has learnt of one model at one address. Habits are only
/// ever added, so any number of requests may learn the same one at once.
///
/// A refused schema says nothing of other schemas, so it is kept by its `hash`,
/// which is zero for none. One that is pushed out is learnt again.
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
