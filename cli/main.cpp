#include "cli/commands.hpp"

int main(int count, char** arguments) {
  return troupe::cli::main({arguments + 1, arguments + count});
}
