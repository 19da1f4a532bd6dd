#include "providers/io/guest_image.hpp"

asm(".pushsection .rodata\n"
    "troupe_guest_begin: .incbin \"" TROUPE_GUEST_FILE "\"\n"
    "troupe_guest_end:\n"
    "troupe_courier_begin: .incbin \"" TROUPE_REMOTE_PROXY_FILE "\"\n"
    "troupe_courier_end:\n"
    ".popsection");

extern "C" {
[[gnu::visibility("hidden")]] extern const char troupe_guest_begin[];
[[gnu::visibility("hidden")]] extern const char troupe_guest_end[];
[[gnu::visibility("hidden")]] extern const char troupe_courier_begin[];
[[gnu::visibility("hidden")]] extern const char troupe_courier_end[];
}

namespace troupe::core {

std::string_view guest_image() {
  return {troupe_guest_begin, troupe_guest_end};
}

std::string_view courier_image() {
  return {troupe_courier_begin, troupe_courier_end};
}

} // namespace troupe::core
