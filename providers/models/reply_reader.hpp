#pragma once

#include "messages/text/sse_parser.hpp"
#include "providers/models/owned_request.hpp"

namespace troupe::core {

/// What is kept of one reply, and what is held of one event. Far more than any
/// model writes, and small enough for many replies at once.
inline constexpr std::size_t largest_reply = 8 * 1024 * 1024;
/// A stream spends hundreds of bytes on each token.
inline constexpr std::size_t longest_stream = 256 * 1024 * 1024;
inline constexpr std::size_t most_calls = 1000;

/// Assembles one reply, whether streamed or sent whole. This class deals with
/// framing, errors and limits; a format says what each event means.
class reply_reader {
public:
  explicit reply_reader(const owned_request& asked);
  reply_reader(const reply_reader&) = delete;
  reply_reader& operator=(const reply_reader&) = delete;
  virtual ~reply_reader() = default;

  /// Returns whether the reply grew, which no comment or ping makes it do.
  bool feed(std::string_view bytes);

  /// The server has said that nothing follows.
  bool ended() const { return ended_; }

  /// Nothing that follows can mend it.
  bool failed() const { return failure_.has_value(); }

  /// A reply that was cut short is a transient failure, never a short success.
  model_result finish();

  /// What the server has said that it charges, even for a reply that failed.
  virtual token_usage usage() const = 0;

protected:
  /// Returns whether the event belongs to this format.
  virtual bool take(std::string_view type, const value& event) = 0;

  /// What all the events come to.
  virtual model_result conclude() = 0;

  void end() { ended_ = true; }
  void give_up(model_failure why);

  /// Counts what is about to be kept towards `largest_reply`.
  void count(std::size_t bytes) { kept_ += bytes; }
  void append(std::string& kept, std::string_view more);
  value keep(const value& part);

  /// Gives up if a reply with so many calls, or blocks, can take no more.
  bool has_room_after(std::size_t parts);

  const owned_request& asked_;

private:
  void take_data(std::string_view data);
  void take_event(const value& event);
  void take_whole();
  model_result with_whole_calls(model_reply reply) const;

  sse_parser events_;
  /// Until its first visible character, a reply could be either form.
  enum class form : std::uint8_t { unknown, stream, whole } form_{};
  std::string whole_;
  std::string start_; ///< To quote, if it is not a reply at all.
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

/// The named field if it is a count, however it is typed, else `otherwise`.
std::uint64_t count_in(const value& object, std::string_view name,
                       std::uint64_t otherwise = 0);

/// The arguments of a call, or a piece of them, whether text or JSON itself.
std::string arguments_in(const value& written);

bool is_json_object(std::string_view text);

} // namespace troupe::core
