// The guest: one static program that serves a sandbox's calls from inside it
// (`serve`), and keeps watch over that sandbox from outside (`keep`).

#include <string_view>

#include "providers/guest/keeper.hpp"
#include "providers/guest/server.hpp"
#include "providers/io/descriptor.hpp"

int main(int count, char** arguments) {
  using namespace troupe;
  const std::string_view role = count == 2 ? arguments[1] : "";
  if (role == "keep")
    return guest::keep();
  if (role == "serve")
    return guest::serve(guest::setting::container);
  write_all(STDERR_FILENO, "troupe starts this program; do not run it.\n");
  return 2;
}
