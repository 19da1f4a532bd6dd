#include "providers/io/guest_image.hpp"

asm(".pushsection .rodata\n"
    "troupe_guest_begin: .incbin \"" TROUPE_GUEST_FILE "\"\n"
    "troupe_guest_end:\n"
    "troupe_remote_proxy_begin: .incbin \"" TROUPE_REMOTE_PROXY_FILE "\"\n"
    "troupe_remote_proxy_end:\n"
    ".popsection");

extern "C" {
[[gnu::visibility("hidden")]] extern const char troupe_guest_begin[];
[[gnu::visibility("hidden")]] extern const char troupe_guest_end[];
[[gnu::visibility("hidden")]] extern const char troupe_remote_proxy_begin[];
[[gnu::visibility("hidden")]] extern const char troupe_remote_proxy_end[];
}

namespace troupe::core {

std::string_view guest_image() {
  return {troupe_guest_begin, troupe_guest_end};
}

std::string_view remote_proxy_image() {
  return {troupe_remote_proxy_begin, troupe_remote_proxy_end};
}

} // namespace troupe::core
