#include <stdio.h>

int sum(const int* numbers, int count);

static int fails(int count, int expected) {
  const int numbers[] = {2, 3, 4};
  const int found = sum(numbers, count);
  printf("%s: the first %d make %d\n", found == expected ? "ok" : "wrong", count, found);
  return found != expected;
}

int main(void) {
  const int failures = fails(0, 0);
  return failures + fails(3, 9);
}
