// Data for the compressors: text, records, runs and noise, the same every time.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_BYTES = 1 << 20 };
static unsigned char sample[SAMPLE_BYTES], packed[2 * SAMPLE_BYTES], unpacked[SAMPLE_BYTES];
static const int lengths[] = {0, 1, 15, 100, 257, 4099, 70001, SAMPLE_BYTES};

#define COUNT(array) (int)(sizeof array / sizeof *array)
#define REQUIRE(condition) ((condition) || (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1), 0))

static uint32_t roll(uint32_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005 + 1442695040888963407;
  return (state >> 33) % limit;
}

static void make_sample(void) {
  for (int at = 0; at < SAMPLE_BYTES;) {
    int kind = roll(5), back = 1 + roll(at < 40000 ? at + 1 : 40000), end = at + 1 + roll(600);
    for (; at < end && at < SAMPLE_BYTES; at++)
      sample[at] = kind == 0   ? roll(256)
                   : kind == 1 ? "eeetaoin shrdlu\n"[roll(16)]
                   : kind == 2 ? (at % 8 < 2 ? at >> 3 >> at % 8 * 8 : at % 8)
                   : kind == 3 && back <= at ? sample[at - back]
                                             : back;
  }
}

// Writes `size` packed bytes, once they are seen to unpack to the first `length` of the sample.
static void report(size_t size, size_t unpacked_size, int length) {
  REQUIRE(unpacked_size == length && !memcmp(unpacked, sample, length));
  fwrite(packed, 1, size, stdout);
}
