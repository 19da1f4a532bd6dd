#include <assert.h>

int sum(const int* numbers, int count);

int main(void) {
  const int numbers[] = {2, 3, 4};
  assert(sum(numbers, 0) == 0);
  assert(sum(numbers, 3) == 9);
  return 0;
}
