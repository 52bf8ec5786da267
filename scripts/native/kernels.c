// Usage: program FIRST
//
// The benchmark's kernels and their inputs as one program. It runs each kernel from the one numbered FIRST
// on, and prints its name and a digest of all memory.
#include "../../benches/c/harness.h"
#include <stdio.h>
#include <stdlib.h>

// The pointer keeps the kernel apart from its caller, whose arguments are constants.
#undef CALL
#define CALL(name, ...) ({ __typeof__(&name) volatile kernel = name; kernel; })(__VA_ARGS__)
#include "../../benches/c/inputs.c"

#define SUPPORT __attribute__((noinline, optnone))

static _Alignas(64) uint64_t arena[1 << 17];
static size_t words_used;
static uint64_t state;

static struct { const char *name; void (*run)(void); } cases[256];
static int case_count;

SUPPORT void add_case(const char *name, void (*run)(void)) {
  if (case_count == sizeof cases / sizeof *cases) abort();
  cases[case_count].name = name, cases[case_count++].run = run;
}

// The spare words catch a write past the end.
SUPPORT void *allocate(size_t bytes) {
  size_t words = bytes / 64 * 8 + 16;
  if (words > sizeof arena / 8 - words_used) abort();
  words_used += words;
  return memset(arena + words_used - words, 0, 8 * words);
}

// Without flags that relax floats, every result is exact.
SUPPORT float *approximate(float *buffer) { return buffer; }

SUPPORT double uniform(double low, double high) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return low + (high - low) * (uint32_t)(state >> 32) / 4294967296.0;
}

SUPPORT long start_calls(void) { return 1; }
SUPPORT int stop_calls(void) { return 0; }

SUPPORT int main(int argc, char **argv) {
  for (int number = atoi(argv[1]); number < case_count; number++) {
    words_used = 0, state = 1;
    cases[number].run();
    uint64_t digest = 0;
    for (size_t at = 0; at < words_used; at++) digest = ((digest << 23 | digest >> 41) ^ arena[at]) * 0x9e3779b97f4a7c15u;
    printf("%s %016llx\n", cases[number].name, (unsigned long long)digest);
    fflush(stdout);
  }
}
