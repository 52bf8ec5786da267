// Usage: program FIRST [any-zero]
//
// Calls each generated function from the one numbered FIRST on, on a fixed series of inputs, and prints
// a line for each: a digest of its results and memory for each input. With a second argument, the sign
// of a zero in memory does not count.
#include "runtime.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef __wasm__
#include <sys/mman.h>
#endif

enum { ARRAYS = 5, FIELDS = 8, PAGE = 1 << 16, SLOT = 4 * PAGE, ROOM = 40 };
enum Filling { ANY_BITS, SMALL, SPARSE, EXTREME, NEVER_RARE, FILLINGS };

static const int counts[] = {0, 1, 2, 3, 5, 8, 15, 16, 17, 31, 33, 64, 65, 100, 127, 129, 200, 256, 299, 300, 300};

static _Alignas(PAGE) unsigned char slots[ARRAYS][SLOT + PAGE];
static struct array {
  unsigned char *start;
  size_t length, size, fields;
  struct { size_t offset, width; } floats[FIELDS];
} arrays[ARRAYS];
static int array_count, overlaps, is_fresh;
static enum Filling filling;
static uint64_t state, digest;

static uint64_t next(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state ^ state >> 29;
}

static unsigned below(unsigned bound) { return (uint32_t)(next() >> 32) % bound; }

static uint64_t word(size_t bytes) {
  uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
  switch (filling) {
  case SMALL: return below(16);
  case SPARSE: return below(12) ? 0 : next();
  case EXTREME: return (below(2) ? sign : 0) + below(4) - 2;
  case NEVER_RARE: return below(150) ? 16 + below(100) : 13 * below(2);
  default: return next();
  }
}

long longest(const long *lengths, int count) {
  long most = 1;
  while (count--) most = lengths[count] > most ? lengths[count] : most;
  return most;
}

void *make_array(long length, size_t size, size_t alignment) {
  size_t bytes = length * size;
  if (bytes > SLOT || array_count == ARRAYS) abort();
  unsigned char *start = slots[array_count] + SLOT - bytes;
  arrays[array_count++] = (struct array){start, length, size};
  for (size_t at = 0; at < bytes; at += alignment) {
    uint64_t bits = word(alignment);
    int is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    memcpy(start + at, (char *)&bits + is_big_endian * (8 - alignment), alignment);
  }
  is_fresh = 1;
  return start;
}

void holds_floats(size_t offset, size_t width, int are_whole) {
  if (!is_fresh) return;
  struct array *array = &arrays[array_count - 1];
  array->floats[array->fields].offset = offset, array->floats[array->fields++].width = width;
  for (size_t at = 0; at < array->length; at++) {
    double wide = filling == SMALL ? below(5) - 1.0 : filling == SPARSE && below(8) ? 0 : below(199) - 99.0;
    if (!are_whole && filling != SMALL) wide *= below(1000) / 1001.0;
    float narrow = wide;
    memcpy(array->start + at * array->size + offset, width == 4 ? (void *)&narrow : &wide, width);
  }
}

long overlap_room(void) { return overlaps * ROOM; }

long overlap_offset(void) {
  // The array that was last made has its floats, and the one at this offset is not a new one.
  is_fresh = 0;
  return overlaps ? below(below(2) ? 4 : ROOM) : 0;
}

void see(uint64_t number) { digest = ((digest << 23 | digest >> 41) ^ number) * 0x9e3779b97f4a7c15u; }

void see_float(double number) {
  number += 0;
  see_bytes(&number, sizeof number);
}

void see_bytes(const void *start, size_t count) {
  for (size_t at = 0; at < count; at += 8) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)start + at, count - at < 8 ? count - at : 8);
    see(bits);
  }
}

static void drop_signs_of_zeros(const struct array *array) {
  for (size_t field = 0; field < array->fields; field++)
    for (size_t at = 0; at < array->length; at++) {
      unsigned char *place = array->start + at * array->size + array->floats[field].offset;
      size_t width = array->floats[field].width;
      if (!memcmp(place, width == 4 ? (void *)&(float){-0.0f} : &(double){-0.0}, width)) memset(place, 0, width);
    }
}

int main(int argc, char **argv) {
#ifndef __wasm__
  for (int slot = 0; slot < ARRAYS; slot++)
    if (mprotect(slots[slot] + SLOT, PAGE, PROT_NONE)) abort();
#endif
  for (Caller *const *caller = callers + atoi(argv[1]); *caller; caller++) {
    for (size_t round = 0; round < sizeof counts / sizeof *counts; round++) {
      state = round + 1, digest = 0, array_count = 0, filling = round % FILLINGS, overlaps = round % 3 == 1;
      int m = below(10), stride = below(2) ? 1 : 2 + below(2);
      int32_t k = word(4);
      (*caller)(counts[round], m, stride, k, below(9) - 4.0f);
      for (struct array *array = arrays; array < arrays + array_count; array++) {
        if (argc > 2) drop_signs_of_zeros(array);
        see_bytes(array->start, array->length * array->size);
      }
      printf("%08x ", (unsigned)(digest >> 32));
    }
    puts("");
    fflush(stdout);
  }
}
