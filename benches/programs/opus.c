// Encodes the sound as speech at a low bit rate and as music at a high one, and decodes each packet again.

#include "media.h"
#include "opus.h"

enum { PACKET_FRAMES = RATE / 50 };

int main(void) {
  make_sound();
  for (int is_speech = 0; is_speech < 2; is_speech++) {
    OpusEncoder *encoder = opus_encoder_create(RATE, 2, is_speech ? OPUS_APPLICATION_VOIP : OPUS_APPLICATION_AUDIO, NULL);
    OpusDecoder *decoder = opus_decoder_create(RATE, 2, NULL);
    REQUIRE(encoder && decoder);
    opus_encoder_ctl(encoder, OPUS_SET_BITRATE(is_speech ? 20000 : 128000));
    opus_encoder_ctl(encoder, OPUS_SET_SIGNAL(is_speech ? OPUS_SIGNAL_VOICE : OPUS_SIGNAL_MUSIC));
    for (int at = 0; at < FRAMES; at += PACKET_FRAMES) {
      int16_t heard[PACKET_FRAMES][2];
      int size = opus_encode(encoder, sound[at], PACKET_FRAMES, packed, 1500);
      REQUIRE(size > 0 && opus_decode(decoder, packed, size, heard[0], PACKET_FRAMES, 0) == PACKET_FRAMES);
      fwrite(packed, 1, size, stdout);
      fwrite(heard, 1, sizeof heard, stdout);
    }
    opus_encoder_destroy(encoder);
    opus_decoder_destroy(decoder);
  }
}
