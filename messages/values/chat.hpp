#pragma once

// The messages of a conversation with a model. The guest includes this header
// and has no JSON values, so `Text` is a shared value on the host and a string
// in a sandbox.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "messages/values/image.hpp"

namespace troupe::core {

struct tool_call {
  std::string id;
  std::string name;
  std::string arguments; ///< As the model wrote them, so perhaps not JSON.
};

enum class speaker : std::uint8_t { system, user, assistant, tool };

/// One part of a message's content: text, or an image.
template <class Text>
struct content_part {
  Text text; ///< For an image, its bytes in base64.
  image_format image = image_format::none;
};

/// A list of one or more parts. Nearly every message has a single part, which
/// is stored inline and so costs no allocation.
template <class Text>
class message_content {
public:
  using part = content_part<Text>;

  message_content() = default;
  message_content(Text text) : single_{std::move(text)} {}

  message_content(const message_content& other)
      : single_(other.single_),
        several_(other.several_ ? std::make_unique<list>(*other.several_)
                                : nullptr) {}
  message_content& operator=(const message_content& other) {
    if (this != &other)
      *this = message_content{other};
    return *this;
  }

  message_content(message_content&&) noexcept = default;
  message_content& operator=(message_content&&) noexcept = default;

  void append(part next) {
    if (!several_)
      several_ = std::make_unique<list>(1, std::move(single_));
    several_->push_back(std::move(next));
  }

  /// The list is never empty.
  std::span<part> parts() {
    return several_ ? std::span{*several_} : std::span{&single_, 1};
  }
  std::span<const part> parts() const {
    return several_ ? std::span<const part>{*several_} : std::span{&single_, 1};
  }

private:
  using list = std::vector<part>;

  part single_;                   ///< Unused once `several_` is set.
  std::unique_ptr<list> several_; ///< A pointer keeps each message small.
};

template <class Text>
struct basic_message {
  speaker from = speaker::user;
  message_content<Text> content;
  std::vector<tool_call> calls; ///< The calls that an assistant makes.
  std::string answers;          ///< The id of the call that a tool answers.
  bool failed = false;          ///< Whether a tool's call failed.
  Text provider_state;          ///< See `model_reply::provider_state`.
};

} // namespace troupe::core
