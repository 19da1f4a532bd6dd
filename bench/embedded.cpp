// The library's side of the benchmarks that no workflow file can express:
//   embedded branches N   a parallel loop of N lambdas that do nothing
//   embedded runs N       N runs at once on one runtime, of 100 lambdas each
//   embedded idle         holds a live sandbox until its input ends
//   embedded exec|read N  prints the calls a second in Docker, with N in flight

#include <atomic>
#include <cstdio>
#include <latch>
#include <thread>

#include <troupe/troupe.hpp>

namespace {

bool run_branches(troupe::runtime& runtime, std::size_t runs,
                  std::size_t branches) {
  std::atomic<std::size_t> called = 0;
  std::atomic<std::size_t> succeeded = 0;
  const troupe::step nothing = [&](const troupe::context&) { ++called; };
  const troupe::workflow wide = troupe::flow{
      .steps = {troupe::loop(
          nothing, {.over = std::vector<int>(branches), .parallel = true})}};
  {
    std::vector<std::jthread> callers(runs);
    for (auto& each : callers)
      each = std::jthread{[&] {
        succeeded +=
            runtime.run(wide).status == troupe::status::succeeded ? 1 : 0;
      }};
  }
  return called == runs * branches && succeeded == runs;
}

bool hold_a_sandbox(troupe::runtime& runtime) {
  troupe::sandbox held{runtime, {.name = "local"}};
  if (!held.start())
    return false;
  fmt::print("ready\n");
  return std::fflush(stdout) == 0 && std::getchar() == EOF && held.flush();
}

/// Keeps calls in flight for a second. One alone is made by a blocking method.
template <class Call, class Blocking>
bool count_calls(troupe::runtime& runtime, std::size_t in_flight,
                 const Call& call, Blocking blocking) {
  using clock = std::chrono::steady_clock;
  troupe::sandbox box{runtime, {.name = "docker", .image = "troupe-debian:1"}};
  std::atomic<bool> is_right = !!box.write_file("f", std::string(1024, 'x'));
  std::atomic<std::size_t> made = 0;
  const auto began = clock::now();
  const auto goes_on = [&](bool succeeded) {
    ++made;
    if (!succeeded)
      is_right = false;
    return clock::now() < began + std::chrono::seconds{1};
  };
  std::latch ended{static_cast<std::ptrdiff_t>(in_flight)};
  const std::function<void()> next = [&] {
    box.submit(call,
               [&](const troupe::expected<typename Call::answer>& answer) {
                 goes_on(!!answer) ? next() : ended.count_down();
               });
  };
  if (in_flight == 1) {
    while (goes_on(blocking(box))) {
    }
  } else {
    for (std::size_t lane = 0; lane < in_flight; ++lane)
      next();
    ended.wait();
  }
  fmt::print("{}\n",
             static_cast<double>(made) /
                 std::chrono::duration<double>{clock::now() - began}.count());
  return is_right && box.stop();
}

bool count_calls(troupe::runtime& runtime, std::string_view kind,
                 std::size_t in_flight) {
  const troupe::command nothing{.words = {"true"}};
  return kind == "exec"
             ? count_calls(runtime, in_flight, troupe::calls::exec{nothing},
                           [&](auto& box) { return !!box.exec(nothing); })
             : count_calls(runtime, in_flight, troupe::calls::read_file{"f"},
                           [](auto& box) { return !!box.read_file("f"); });
}

} // namespace

int main(int count, char** words) {
  const std::string_view work = count > 1 ? words[1] : "";
  const auto size = count > 2 ? std::strtoul(words[2], nullptr, 10) : 0;
  troupe::runtime runtime;
  if (work == "exec" || work == "read")
    return count_calls(runtime, work, size) ? 0 : 1;
  const bool is_right = work == "idle"   ? hold_a_sandbox(runtime)
                        : work == "runs" ? run_branches(runtime, size, 100)
                                         : run_branches(runtime, 1, size);
  return is_right ? 0 : 1;
}
