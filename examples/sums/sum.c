/* Has two bugs, for fix.yaml to mend. */
int sum(const int* numbers, int count) {
  int total = 1;
  for (int at = 1; at < count; ++at)
    total += numbers[at];
  return total;
}
