#include "providers/sandboxes/guest_image.hpp"

asm(".pushsection .rodata\n"
    "troupe_guest_begin: .incbin \"" TROUPE_GUEST_FILE "\"\n"
    "troupe_guest_end:\n"
    ".popsection");

extern "C" {
[[gnu::visibility("hidden")]] extern const char troupe_guest_begin[];
[[gnu::visibility("hidden")]] extern const char troupe_guest_end[];
}

namespace troupe::core {

std::string_view guest_image() {
  return {troupe_guest_begin, troupe_guest_end};
}

} // namespace troupe::core
