// Commits the fault that the named sanitizer exists to find.

#include <climits>
#include <string_view>
#include <thread>
#include <vector>

int main(int count, char** arguments) {
  const std::string_view sanitizer = count == 2 ? arguments[1] : "";
  std::vector<int> numbers{count};
  if (sanitizer == "address") {
    const int* first = numbers.data();
    numbers.resize(1000);
    return *first;
  }
  if (sanitizer == "undefined")
    return INT_MAX - 1 + numbers.front();
  std::thread other{[&] { ++numbers.front(); }};
  ++numbers.front();
  other.join();
  return 0;
}
