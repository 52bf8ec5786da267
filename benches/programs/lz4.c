// Compresses and decompresses the sample as blocks and as frames, at every level.

#include "lz4.h"
#include "lz4frame.h"
#include "lz4hc.h"
#include "sample.h"

int main(void) {
  make_sample();
  LZ4F_dctx *unpacker;
  REQUIRE(!LZ4F_isError(LZ4F_createDecompressionContext(&unpacker, LZ4F_VERSION)));
  for (int i = 0; i < COUNT(lengths); i++)
    for (int level = -3; level <= LZ4HC_CLEVEL_MAX; level++) {
      char *from = (char *)sample, *to = (char *)packed;
      size_t size = level < 1 ? LZ4_compress_fast(from, to, lengths[i], sizeof packed, 1 - level)
                              : LZ4_compress_HC(from, to, lengths[i], sizeof packed, level);
      report(size, LZ4_decompress_safe(to, (char *)unpacked, size, sizeof unpacked), lengths[i]);

      LZ4F_preferences_t wishes = {.frameInfo.contentChecksumFlag = 1, .compressionLevel = level};
      size_t room = sizeof unpacked;
      size = LZ4F_compressFrame(packed, sizeof packed, sample, lengths[i], &wishes);
      REQUIRE(!LZ4F_isError(size) && !LZ4F_decompress(unpacker, unpacked, &room, packed, &size, NULL));
      report(size, room, lengths[i]);
    }
}
