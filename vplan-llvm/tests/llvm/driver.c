// Runs the cases that `native.rs` writes to standard input, with each object at its own address.
// Numbers travel as eight bytes, the lowest first.

#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RETURNED, FAULTED, WROTE_OUTSIDE, UNMAPPABLE };
enum { PAGE = 4096, WORDS = 64, FILLER = 0xa5, SECONDS = 20 };

struct object {
  uint8_t *start, *bytes, *first_page;
  uint64_t size, span;
};

extern void (*const functions[])(const uint64_t *arguments, uint64_t *results);
static sigjmp_buf escape;

static uint64_t get(void) {
  uint64_t word = 0;
  for (int shift = 0; shift < 64; shift += 8)
    word |= (uint64_t)(uint8_t)getchar() << shift;
  return word;
}

static void put(uint64_t word) {
  for (int shift = 0; shift < 64; shift += 8)
    putchar(word >> shift);
}

static void fault(int signal) { siglongjmp(escape, signal); }

static int map(struct object *object, const struct object *previous) {
  uint8_t *first = (uint8_t *)((uintptr_t)object->start & -PAGE), *end = object->start + object->size;
  if (previous && first < previous->first_page + previous->span)
    first = previous->first_page + previous->span;
  uint64_t span = end > first && object->size ? (end - first + PAGE - 1) & -PAGE : 0;
  object->first_page = first;
  if (!span)
    return 1;
  void *got = mmap(first, span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (got != first) {
    munmap(got, span);
    return 0;
  }
  memset(first, FILLER, object->span = span);
  return 1;
}

static int run(uint64_t function, const uint64_t *arguments, uint64_t *results, struct object *all, int count) {
  for (int i = 0; i < count; i++) {
    if (!map(&all[i], i ? &all[i - 1] : NULL))
      return UNMAPPABLE;
    memcpy(all[i].start, all[i].bytes, all[i].size);
  }
  if (sigsetjmp(escape, 1))
    return FAULTED;
  alarm(SECONDS);
  functions[function](arguments, results);
  alarm(0);
  for (int i = 0; i < count; i++) {
    memcpy(all[i].bytes, all[i].start, all[i].size);
    memset(all[i].start, FILLER, all[i].size);
  }
  for (int i = 0; i < count; i++)
    for (uint64_t at = 0; at < all[i].span; at++)
      if (all[i].first_page[at] != FILLER)
        return WROTE_OUTSIDE;
  return RETURNED;
}

int main(void) {
  const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGALRM};
  for (int i = 0; i < sizeof signals / sizeof *signals; i++)
    signal(signals[i], fault);
  for (uint64_t cases = get(); cases; cases--) {
    uint64_t function = get(), arguments[WORDS], results[WORDS] = {0};
    for (uint64_t i = 0, count = get(); i < count; i++)
      arguments[i] = get();
    int wanted = get(), count = get();
    struct object *all = calloc(count, sizeof *all);
    for (struct object *object = all; object < all + count; object++) {
      object->start = (uint8_t *)get();
      object->bytes = malloc(object->size = get());
      fread(object->bytes, 1, object->size, stdin);
    }
    put(run(function, arguments, results, all, count));
    for (int i = 0; i < wanted; i++)
      put(results[i]);
    for (struct object *object = all; object < all + count; object++) {
      fwrite(object->bytes, 1, object->size, stdout);
      free(object->bytes);
      munmap(object->first_page, object->span);
    }
    free(all);
  }
}
