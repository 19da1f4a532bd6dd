// One agent writes a file in a container, and two more read it at once.

#include <troupe/troupe.hpp>

int main() {
  troupe::agent writer{.name = "writer",
                       .instructions = "Write /workspace/data.txt"};
  troupe::agent reader{.name = "reader", .instructions = "Read it back"};
  troupe::flow flow{.steps = {writer, troupe::parallel({reader, reader})},
                    .run_on = "docker"};

  troupe::runtime runtime;
  auto result = runtime.run(flow, "go");
  fmt::print("{}\n", result ? result.output : result.error);
  return result ? 0 : 1;
}
