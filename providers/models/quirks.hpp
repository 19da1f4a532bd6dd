#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>

namespace troupe::core {

/// A way in which a server differs from what is tried first.
enum class habit : std::uint8_t {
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

class habits {
public:
  habits(std::initializer_list<habit> all = {}) {
    for (const auto each : all)
      add(each);
  }

  bool has(habit one) const { return (bits_ & bit(one)) != 0; }
  void add(habit one) { bits_ |= bit(one); }

private:
  friend class known_habits;

  static std::uint32_t bit(habit one) {
    return 1U << static_cast<unsigned>(one);
  }

  std::uint32_t bits_ = 0;
};

/// What every agent has learnt of one model at one address. Habits are only
/// ever added, so any number of requests may learn the same one at once.
///
/// A refused schema says nothing of other schemas, so it is kept by its `hash`,
/// which is zero for none. One that is pushed out is learnt again.
class known_habits {
public:
  habits recall(std::size_t hash) const {
    habits known;
    known.bits_ = bits_;
    if (hash != 0 && refused_schemas_[hash % refused_schemas_.size()] == hash)
      known.add(habit::no_schema);
    return known;
  }

  void remember(habits learnt, std::size_t hash) {
    bits_ |= learnt.bits_ & ~habits::bit(habit::no_schema);
    if (learnt.has(habit::no_schema))
      refused_schemas_[hash % refused_schemas_.size()] = hash;
  }

private:
  std::atomic<std::uint32_t> bits_ = 0;
  std::array<std::atomic<std::size_t>, 61> refused_schemas_{};
};

} // namespace troupe::core
