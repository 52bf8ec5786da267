// Encodes the sound at three levels, and decodes each stream again.

#include "FLAC/stream_decoder.h"
#include "FLAC/stream_encoder.h"
#include "media.h"

static FLAC__int32 wide[FRAMES][2];
static unsigned char stream[sizeof sound];
static size_t written, consumed, decoded;

static FLAC__StreamEncoderWriteStatus put(const FLAC__StreamEncoder *encoder, const FLAC__byte *bytes, size_t count,
                                          uint32_t samples, uint32_t frame, void *data) {
  REQUIRE(count <= sizeof stream - written);
  memcpy(stream + written, bytes, count), written += count;
  return FLAC__STREAM_ENCODER_WRITE_STATUS_OK;
}

static FLAC__StreamDecoderReadStatus get(const FLAC__StreamDecoder *decoder, FLAC__byte *bytes, size_t *count, void *data) {
  if (*count > written - consumed) *count = written - consumed;
  memcpy(bytes, stream + consumed, *count), consumed += *count;
  return *count ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static FLAC__StreamDecoderWriteStatus compare(const FLAC__StreamDecoder *decoder, const FLAC__Frame *frame,
                                              const FLAC__int32 *const channels[], void *data) {
  for (uint32_t at = 0; at < frame->header.blocksize; at++, decoded++)
    REQUIRE(channels[0][at] == sound[decoded][0] && channels[1][at] == sound[decoded][1]);
  return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void fail(const FLAC__StreamDecoder *decoder, FLAC__StreamDecoderErrorStatus status, void *data) { exit(1); }

int main(void) {
  make_sound();
  for (int at = 0; at < FRAMES; at++) wide[at][0] = sound[at][0], wide[at][1] = sound[at][1];
  for (int level = 2; level <= 8; level += 3) {
    written = consumed = decoded = 0;
    FLAC__StreamEncoder *encoder = FLAC__stream_encoder_new();
    FLAC__stream_encoder_set_sample_rate(encoder, RATE);
    FLAC__stream_encoder_set_compression_level(encoder, level);
    REQUIRE(!FLAC__stream_encoder_init_stream(encoder, put, NULL, NULL, NULL, NULL));
    REQUIRE(FLAC__stream_encoder_process_interleaved(encoder, wide[0], FRAMES) && FLAC__stream_encoder_finish(encoder));
    FLAC__stream_encoder_delete(encoder);

    FLAC__StreamDecoder *decoder = FLAC__stream_decoder_new();
    REQUIRE(!FLAC__stream_decoder_init_stream(decoder, get, NULL, NULL, NULL, NULL, compare, NULL, fail, NULL));
    REQUIRE(FLAC__stream_decoder_process_until_end_of_stream(decoder) && decoded == FRAMES);
    FLAC__stream_decoder_delete(decoder);
    fwrite(stream, 1, written, stdout);
  }
}
