// The library's side of the benchmarks that no workflow file can express:
//   embedded branches N   a parallel loop of N lambdas that do nothing
//   embedded runs N       N runs at once on one runtime, of 100 lambdas each
//   embedded idle         holds a live sandbox until its input ends

#include <atomic>
#include <cstdio>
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

} // namespace

int main(int count, char** words) {
  const std::string_view work = count > 1 ? words[1] : "";
  const auto size = count > 2 ? std::strtoul(words[2], nullptr, 10) : 0;
  troupe::runtime runtime;
  const bool is_right = work == "idle"   ? hold_a_sandbox(runtime)
                        : work == "runs" ? run_branches(runtime, size, 100)
                                         : run_branches(runtime, 1, size);
  return is_right ? 0 : 1;
}
