// Deflates and inflates the sample at every level and with every strategy.

#include "sample.h"
#include "zlib.h"

int main(void) {
  make_sample();
  for (int i = 0; i < COUNT(lengths); i++) {
    printf("%lx %lx\n", crc32(0, sample, lengths[i]), adler32(1, sample, lengths[i]));
    for (int level = 0; level <= 9; level++)
      for (int strategy = Z_DEFAULT_STRATEGY; strategy <= Z_FIXED; strategy++) {
        z_stream stream = {.next_in = sample, .avail_in = lengths[i], .next_out = packed, .avail_out = sizeof packed};
        REQUIRE(deflateInit2(&stream, level, Z_DEFLATED, 15 - strategy, 9 - level / 2, strategy) == Z_OK);
        REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
        uLongf size = sizeof unpacked;
        REQUIRE(uncompress(unpacked, &size, packed, stream.total_out) == Z_OK);
        report(stream.total_out, size, lengths[i]);
        deflateEnd(&stream);
      }
  }
}
