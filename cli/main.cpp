#include "cli/commands.hpp"

int main(int count, char** arguments) {
  return troupe::core::cli::main({arguments + 1, arguments + count});
}
