#pragma once

#include "messages/text/sse_parser.hpp"
#include "providers/models/event_pattern.hpp"
#include "providers/models/owned_request.hpp"

namespace troupe::core {

class json_view;

/// The limit on what is kept of one reply, and on what is buffered of one
/// event. It is far more than any model writes, and small enough for many
/// replies at once.
inline constexpr std::size_t largest_reply = 8 * 1024 * 1024;
/// The limit on a stream is higher, since a stream spends hundreds of bytes on
/// each token.
inline constexpr std::size_t longest_stream = 256 * 1024 * 1024;
inline constexpr std::size_t most_calls = 1000;

/// Assembles one reply, whether streamed or sent whole. This class deals with
/// framing, errors and limits. A subclass for each format says what the events
/// mean.
class reply_reader {
public:
  explicit reply_reader(const owned_request& asked);
  reply_reader(const reply_reader&) = delete;
  reply_reader& operator=(const reply_reader&) = delete;
  virtual ~reply_reader() = default;

  /// Returns whether the reply grew. Comments and pings do not count as growth.
  bool feed(std::string_view bytes);

  /// Whether the server has said that nothing follows.
  bool ended() const { return ended_; }

  /// Whether the reply has failed, whatever bytes may follow.
  bool failed() const { return failure_.has_value(); }

  /// A reply that was cut short is a transient failure, never a short success.
  model_result finish();

  /// The usage that the server has reported, even for a reply that failed.
  virtual token_usage usage() const = 0;

protected:
  /// Returns whether the event belongs to this format.
  virtual bool take(std::string_view type, json_view event) = 0;

  /// Builds the reply, or the failure, from all the events taken.
  virtual model_result conclude() = 0;

  void end() { ended_ = true; }
  void give_up(model_failure why);

  /// Counts bytes that are about to be kept towards `largest_reply`.
  void count(std::size_t bytes) { kept_ += bytes; }
  void append(std::string& kept, std::string_view more);
  value keep(json_view part);

  /// Appends to the text that is the member `name` of an object.
  /// Returns that text.
  std::string& append(value& object, std::string_view name,
                      std::string_view more);

  /// Says that this event only added the text of its member `name` to `kept`,
  /// as would any event that differs from it only in that text.
  void may_recur(std::string& kept, std::string_view name) {
    growing_ = &kept;
    growing_name_ = name;
  }

  /// Takes note of the model and the cost that a reply names.
  void take_model(json_view name);
  static void take_cost(json_view usage, token_usage& into);

  /// Whether a reply with this many calls or blocks can take another. If not,
  /// the reply fails.
  bool has_room_after(std::size_t parts);

  const owned_request& asked_;

private:
  void take_data(std::string_view data);
  void take_event(json_view event);
  void take_whole();
  model_result with_whole_calls(model_reply reply) const;

  sse_parser events_;
  /// The form is unknown until the reply's first visible character.
  enum class form : std::uint8_t { unknown, stream, whole } form_{};
  std::string whole_;
  std::string start_; ///< The first bytes, to quote if this is no reply.
  /// See `may_recur`. Each event that is parsed resets these, since it may move
  /// the text.
  std::string* growing_ = nullptr;
  std::string_view growing_name_;
  event_pattern pattern_;
  std::string pattern_event_name_;
  std::string served_by_;
  std::size_t received_ = 0;
  std::size_t kept_ = 0;
  bool is_recognised_ = false;
  bool ended_ = false;
  std::optional<model_failure> failure_;
};

tl::unexpected<model_failure> cut_short();
tl::unexpected<model_failure>
stopped(std::string why, fault kind,
        model_error_kind remedy = model_error_kind::other);

/// The failure of a reply that the model refused to give, or that a filter
/// stopped for this `reason`. Both quote the model's `words`.
tl::unexpected<model_failure> refused_with(std::string_view words);
tl::unexpected<model_failure> filtered(std::string_view reason,
                                       std::string_view words);

/// Whether a reason for stopping, in lower case, is any server's name for a
/// content filter.
bool names_a_filter(std::string_view reason);

/// A call's arguments, or a fragment of them, as text, whether the server sent
/// text or JSON.
std::string arguments_in(const value& written);

bool is_json_object(std::string_view text);

} // namespace troupe::core
