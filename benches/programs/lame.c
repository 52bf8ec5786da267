// Encodes the sound as MP3, at a constant and at a variable bit rate.

#include "lame.h"
#include "media.h"

int main(void) {
  make_sound();
  for (int varies = 0; varies < 2; varies++) {
    lame_t encoder = lame_init();
    lame_set_in_samplerate(encoder, RATE);
    lame_set_VBR(encoder, varies ? vbr_default : vbr_off);
    REQUIRE(lame_init_params(encoder) >= 0);
    int size = lame_encode_buffer_interleaved(encoder, sound[0], FRAMES, packed, sizeof packed);
    REQUIRE(size > 0);
    size += lame_encode_flush(encoder, packed + size, sizeof packed - size);
    fwrite(packed, 1, size, stdout);
    lame_close(encoder);
  }
}
