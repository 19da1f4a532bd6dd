#pragma once

#include "providers/journal/event_bus.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core::cli {

/// Shows progress where there is no live view. It prints one plain line as each
/// step ends, and one for each cause of delay.
class progress_view final : public event_reader {
public:
  /// A quiet view shows only warnings.
  progress_view(bool quiet, line_codec codec)
      : quiet_(quiet), codec_(std::move(codec)) {}

  bool wants(const event& happened) const override;
  void read(const event& happened) override;
  void missed(std::size_t count) override;
  void flush() override;

private:
  void add(std::string_view word, std::string text);

  bool quiet_;
  line_codec codec_;
  std::string lines_;
};

} // namespace troupe::core::cli
