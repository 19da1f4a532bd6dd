#pragma once

#include "providers/models/encoding_cache.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {

/// The body of one request. A conversation is sent again on every turn, so a
/// body shares each piece that still holds with the body of the turn before,
/// and each message is encoded once.
///
///   settings | tools | system text | passage | passage | ... | ending
class request_body {
public:
  /// What an earlier turn of the conversation asked, and the body of that.
  struct earlier_turn {
    const owned_request& asked;
    const request_body& body;
  };

  /// `tools` may hold the request's tools, encoded already.
  request_body(const wire_format& format, const request_terms& terms,
               const earlier_turn* earlier = nullptr,
               std::shared_ptr<const encoded_tools> tools = nullptr);

  /// Whether this body is what these terms would give for the same request.
  bool suits(const wire_format& format, quirks server,
             omissions left_out) const {
    return format_ == &format && server_ == server && left_out_ == left_out;
  }

  const body_pieces& pieces() const { return pieces_; }
  const std::shared_ptr<const encoded_tools>& tools() const { return tools_; }

  /// Estimates the request's tokens, with and without its tools and images.
  std::uint64_t tokens() const { return end().tokens + tools_->tokens; }
  std::uint64_t tokens_of_text() const { return end().tokens_of_text; }

private:
  /// Where the writing stands after a passage.
  struct position {
    std::size_t pieces = 0; ///< Counted from the first passage's first piece.
    std::size_t messages = 0;
    std::size_t last_reply = 0; ///< The number of the model's latest message.
    std::uint64_t tokens = 0;
    std::uint64_t tokens_of_text = 0;
    last_speaker last;
  };

  position end() const { return ends_.empty() ? position{} : ends_.back(); }
  void write_head(const request_terms& terms);
  void write_passage(const std::vector<chat_message>& messages,
                     const request_terms& terms);

  const wire_format* format_;
  quirks server_;
  omissions left_out_;
  std::shared_ptr<const encoded_tools> tools_;
  body_pieces pieces_;
  std::size_t head_size_ = 0; ///< The pieces before the first passage.
  std::vector<position> ends_;
};

} // namespace troupe::core
