// Encodes the picture as JPEG 2000, without loss and with, and decodes each stream again.

#include "media.h"
#include "openjpeg.h"

static size_t written, consumed;

static OPJ_SIZE_T put(void *bytes, OPJ_SIZE_T count, void *data) {
  REQUIRE(count <= sizeof packed - written);
  memcpy(packed + written, bytes, count), written += count;
  return count;
}

static OPJ_SIZE_T get(void *bytes, OPJ_SIZE_T count, void *data) {
  if (count > written - consumed) count = written - consumed;
  memcpy(bytes, packed + consumed, count), consumed += count;
  return count ? count : -1;
}

static void encode(int is_lossy) {
  opj_image_cmptparm_t plane = {.dx = 1, .dy = 1, .w = SIDE, .h = SIDE, .prec = 8}, planes[] = {plane, plane, plane};
  opj_image_t *image = opj_image_create(3, planes, OPJ_CLRSPC_SRGB);
  image->x1 = image->y1 = SIDE;
  for (int c = 0; c < 3; c++)
    for (int at = 0; at < SIDE * SIDE; at++) image->comps[c].data[at] = picture[c][at];
  opj_cparameters_t wishes;
  opj_set_default_encoder_parameters(&wishes);
  wishes.tcp_numlayers = wishes.cp_disto_alloc = wishes.tcp_mct = 1;
  wishes.irreversible = is_lossy, wishes.tcp_rates[0] = is_lossy ? 20 : 0;
  opj_codec_t *codec = opj_create_compress(OPJ_CODEC_J2K);
  opj_stream_t *stream = opj_stream_default_create(OPJ_FALSE);
  opj_stream_set_write_function(stream, put);
  REQUIRE(opj_setup_encoder(codec, &wishes, image) && opj_start_compress(codec, image, stream));
  REQUIRE(opj_encode(codec, stream) && opj_end_compress(codec, stream));
  opj_stream_destroy(stream), opj_destroy_codec(codec), opj_image_destroy(image);
}

static void decode(int is_lossy) {
  opj_dparameters_t wishes;
  opj_set_default_decoder_parameters(&wishes);
  opj_codec_t *codec = opj_create_decompress(OPJ_CODEC_J2K);
  opj_stream_t *stream = opj_stream_default_create(OPJ_TRUE);
  opj_stream_set_read_function(stream, get);
  opj_stream_set_user_data_length(stream, written);
  opj_image_t *image;
  REQUIRE(opj_setup_decoder(codec, &wishes) && opj_read_header(stream, codec, &image));
  REQUIRE(opj_decode(codec, stream, image) && opj_end_decompress(codec, stream));
  for (int c = 0; c < 3; c++) {
    for (int at = 0; at < SIDE * SIDE; at++) unpacked[at] = image->comps[c].data[at];
    REQUIRE(is_lossy || !memcmp(unpacked, picture[c], SIDE * SIDE));
    fwrite(unpacked, 1, SIDE * SIDE, stdout);
  }
  opj_stream_destroy(stream), opj_destroy_codec(codec), opj_image_destroy(image);
}

int main(void) {
  make_picture();
  for (int is_lossy = 0; is_lossy < 2; is_lossy++) {
    written = consumed = 0;
    encode(is_lossy), decode(is_lossy);
    fwrite(packed, 1, written, stdout);
  }
}
