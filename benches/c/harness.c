// Usage: harness PATTERN ROUNDS LIBRARY...
//
// Runs each case whose name matches against each library. Prints a line a case: its name, then for
// each library the best nanoseconds a call, or `wrong` if memory ends up unlike the first library's.
#include "harness.h"
#include <dlfcn.h>
#include <err.h>
#include <math.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_CASES = 256, ARENA = 1 << 20, LINE = 64, BATCH_NS = 300000 };

static struct test { const char *name; void (*run)(void); } cases[MAX_CASES];
static int case_count;

static _Alignas(4096) unsigned char arena[ARENA], expected[ARENA];
static size_t used;
// For each cache line of the arena: whether an allocation starts there, and whether it is approximate.
static char starts[ARENA / LINE], rounded[ARENA / LINE];
static uint64_t seed;
static long calls;
static double elapsed;
void *kernel_under_test;

void add_case(const char *name, void (*run)(void)) {
  if (case_count == MAX_CASES) errx(2, "too many cases");
  cases[case_count++] = (struct test){name, run};
}

void *allocate(size_t bytes) {
  // The spare line catches a write past the end.
  size_t at = used, size = (bytes + 2 * LINE - 1) / LINE * LINE;
  if (size > ARENA - at) errx(2, "a case needs more than %d bytes", ARENA);
  used += size;
  starts[at / LINE] = 1;
  return memset(arena + at, 0, size);
}

float *approximate(float *buffer) {
  size_t line = ((unsigned char *)buffer - arena) / LINE;
  do rounded[line++] = 1;
  while (line < used / LINE && !starts[line]);
  return buffer;
}

double uniform(double low, double high) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return low + (high - low) * ldexp(seed >> 11, -53);
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}

long start_calls(void) {
  elapsed = -now();
  return calls;
}

int stop_calls(void) {
  elapsed += now();
  return 0;
}

// Makes the case's data afresh and returns the nanoseconds a call.
static double run(const struct test *test, void *library, long count) {
  kernel_under_test = dlsym(library, test->name);
  if (!kernel_under_test) errx(2, "%s", dlerror());
  memset(starts, 0, sizeof starts);
  memset(rounded, 0, sizeof rounded);
  used = 0, seed = 1, calls = count;
  test->run();
  return elapsed / count;
}

static int as_expected(void) {
  for (size_t at = 0; at < used; at += sizeof(float)) {
    if (!memcmp(arena + at, expected + at, sizeof(float))) continue;
    float got, want;
    memcpy(&got, arena + at, sizeof got);
    memcpy(&want, expected + at, sizeof want);
    if (!rounded[at / LINE] || !(fabsf(got - want) <= 1e-4f * fabsf(want))) return 0;
  }
  return 1;
}

static void measure(const struct test *test, void **libraries, int count, int rounds) {
  double best[count];
  int right[count];
  for (int l = 0; l < count; l++) {
    best[l] = run(test, libraries[l], 1);
    if (l == 0) memcpy(expected, arena, used);
    right[l] = as_expected();
  }
  // The builds take turns, so that a busy moment slows them all.
  for (int round = 0; round < rounds; round++)
    for (int l = 0; l < count; l++)
      best[l] = fmin(best[l], run(test, libraries[l], 1 + BATCH_NS / (1 + best[l])));
  printf("%s", test->name);
  for (int l = 0; l < count; l++) right[l] ? printf(" %.1f", best[l]) : printf(" wrong");
  puts("");
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (argc < 4) errx(2, "usage: harness PATTERN ROUNDS LIBRARY...");
  regex_t pattern;
  if (regcomp(&pattern, argv[1], REG_EXTENDED | REG_NOSUB)) errx(2, "bad pattern `%s`", argv[1]);
  int count = argc - 3;
  void *libraries[count];
  for (int l = 0; l < count; l++)
    if (!(libraries[l] = dlopen(argv[3 + l], RTLD_NOW))) errx(2, "%s", dlerror());
  for (int c = 0; c < case_count; c++)
    if (!regexec(&pattern, cases[c].name, 0, NULL, 0)) measure(&cases[c], libraries, count, atoi(argv[2]));
}
