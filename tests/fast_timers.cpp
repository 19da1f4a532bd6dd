// A library to preload into troupe. It makes the timers of the I/O thread run
// five times as fast, so that a test need not wait half a minute for troupe to
// give up on a silent peer. The code and the limits under test stay the same.

#include <dlfcn.h>
#include <uv.h>

extern "C" int uv_timer_start(uv_timer_t* handle, uv_timer_cb cb,
                              uint64_t timeout, uint64_t repeat) {
  constexpr uint64_t speed = 5;
  static const auto real = reinterpret_cast<decltype(&uv_timer_start)>(
      ::dlsym(RTLD_NEXT, "uv_timer_start"));
  return real(handle, cb, (timeout + speed - 1) / speed, repeat);
}
