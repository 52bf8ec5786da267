// Compresses and decompresses the sample at every level, with and without a trained dictionary.

#include "sample.h"
#include "zdict.h"
#include "zstd.h"

int main(void) {
  make_sample();
  static char dictionary[16384];
  size_t pieces[256];
  for (int i = 0; i < COUNT(pieces); i++)
    pieces[i] = 1000 + roll(2000);
  size_t trained = ZDICT_trainFromBuffer(dictionary, sizeof dictionary, sample, pieces, COUNT(pieces));
  REQUIRE(!ZDICT_isError(trained));
  fwrite(dictionary, 1, trained, stdout);

  ZSTD_CCtx *packer = ZSTD_createCCtx();
  ZSTD_DCtx *unpacker = ZSTD_createDCtx();
  for (int i = 0; i < COUNT(lengths); i++)
    for (int level = -2; level <= 19; level++)
      for (size_t used = 0; used <= trained; used += trained) {
        size_t size = ZSTD_compress_usingDict(packer, packed, sizeof packed, sample, lengths[i], dictionary, used, level);
        REQUIRE(!ZSTD_isError(size));
        report(size, ZSTD_decompress_usingDict(unpacker, unpacked, sizeof unpacked, packed, size, dictionary, used),
               lengths[i]);
      }
}
