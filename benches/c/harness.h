// How a case makes its data and calls the build of its kernel that is under test.
#pragma once
#include <stddef.h>

void add_case(const char *name, void (*run)(void));
// Zeroed memory on a cache line. All of it is compared between builds.
void *allocate(size_t bytes);
// Lets the floats in the allocation `buffer` differ between builds by rounding.
float *approximate(float *buffer);
// The next of a fixed series of numbers in [low, high).
double uniform(double low, double high);
// Start and stop the clock. The first gives the number of calls to make.
long start_calls(void);
int stop_calls(void);
extern void *kernel_under_test;

#define CASE(name)                                                                    \
  static void run_##name(void);                                                       \
  __attribute__((constructor)) static void add_##name(void) { add_case(#name, run_##name); } \
  static void run_##name(void)

#define ZEROS(type, count) ((type *)allocate(sizeof(type) * (count)))
#define RANDOM(type, count, low, high)                                        \
  ({                                                                          \
    type *made = ZEROS(type, count);                                          \
    for (size_t at = 0; at < (count); at++) made[at] = (type)uniform(low, high); \
    made;                                                                     \
  })

#define REPEAT for (long left = start_calls(); left > 0 || stop_calls(); left--)
#define CALL(name, ...) ((__typeof__(&name))kernel_under_test)(__VA_ARGS__)
#define RUN(name, ...) REPEAT CALL(name, __VA_ARGS__)
#define RUN_FOR(type, name, ...) \
  type *result = ZEROS(type, 1); \
  REPEAT *result = CALL(name, __VA_ARGS__)
