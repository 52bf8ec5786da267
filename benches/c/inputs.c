// What each kernel is run on. The kernels are included for their types alone: the code that runs
// comes from the libraries under test.
#include "harness.h"
#include "kernels/audio.c"
#include "kernels/blocks.c"
#include "kernels/database.c"
#include "kernels/image.c"
#include "kernels/learning.c"
#include "kernels/simulation.c"
#include "kernels/text.c"

enum { ROW = 1920, FRAME = 960, BATCH = 2048, TEXT = 3000, LAYER = 1536, CELLS = 1000 };

static uint8_t *bytes(size_t count) { return RANDOM(uint8_t, count, 0, 256); }
static int16_t *pcm(size_t count) { return RANDOM(int16_t, count, -32768, 32768); }
static float *floats(size_t count) { return RANDOM(float, count, -1, 1); }
static double *doubles(size_t count) { return RANDOM(double, count, -1, 1); }

// Words of about five letters, with `separators` between them.
static char *prose(size_t length, const char *separators) {
  char *text = RANDOM(char, length, 'a', 'z' + 1);
  for (size_t i = 0; i < length; i++)
    if (uniform(0, 6) < 1) text[i] = separators[(size_t)uniform(0, strlen(separators))];
  return text;
}

CASE(blend_over) {
  uint8_t *dst = bytes(4 * ROW), *src = bytes(4 * ROW), *back = bytes(4 * ROW);
  RUN(blend_over, dst, src, back, ROW);
}
CASE(rgb_to_luma) {
  uint8_t *luma = bytes(ROW), *rgb = bytes(3 * ROW);
  RUN(rgb_to_luma, luma, rgb, ROW);
}
CASE(yuv420_to_argb) {
  uint32_t *argb = ZEROS(uint32_t, ROW);
  uint8_t *y = bytes(ROW), *u = bytes(ROW / 2), *v = bytes(ROW / 2);
  RUN(yuv420_to_argb, argb, y, u, v, ROW);
}
CASE(sobel_edges) {
  uint8_t *out = bytes(640 * 12), *in = bytes(640 * 12);
  RUN(sobel_edges, out, in, 640, 12, 640);
}
CASE(bipred_cost) {
  uint8_t *block = bytes(128 * 64), *before = bytes(128 * 64), *after = bytes(128 * 64);
  RUN_FOR(unsigned, bipred_cost, block, before, after, 64, 64, 128);
}
CASE(integral_row) {
  uint32_t *row = ZEROS(uint32_t, ROW), *above = RANDOM(uint32_t, ROW, 0, 1e6);
  uint8_t *pixels = bytes(ROW);
  RUN(integral_row, row, above, pixels, ROW);
}
CASE(threshold_to_bitmap) {
  uint8_t *bits = bytes(ROW / 8), *gray = bytes(ROW);
  RUN(threshold_to_bitmap, bits, gray, ROW, 100);
}

CASE(mix_voice) {
  int16_t *out = pcm(FRAME), *bus = pcm(FRAME), *voice = pcm(FRAME);
  RUN(mix_voice, out, bus, voice, 23170, FRAME);
}
CASE(float_to_pcm) {
  int16_t *out = pcm(FRAME);
  float *in = RANDOM(float, FRAME, -1.02, 1.02);
  RUN_FOR(int, float_to_pcm, out, in, FRAME);
}
CASE(fade_stereo) {
  float *out = floats(2 * FRAME), *in = floats(2 * FRAME);
  RUN(fade_stereo, out, in, FRAME, 0.25f, 0.75f);
}
CASE(fir_filter) {
  float *out = floats(FRAME), *in = floats(FRAME + 31), *taps = floats(31);
  RUN(fir_filter, out, in, taps, 31, FRAME);
}
CASE(peak_level) {
  float *samples = floats(FRAME);
  RUN_FOR(float, peak_level, samples, FRAME);
}
CASE(frame_activity) {
  struct activity *out = ZEROS(struct activity, 1);
  int16_t *samples = pcm(FRAME);
  RUN(frame_activity, out, samples, FRAME);
}
CASE(biquad) {
  static const float low_pass[5] = {0.0675f, 0.135f, 0.0675f, -1.143f, 0.413f};
  float *out = floats(FRAME), *in = floats(FRAME);
  RUN(biquad, out, in, low_pass, FRAME);
}

CASE(select_between) {
  uint32_t *rows = ZEROS(uint32_t, BATCH);
  int32_t *column = RANDOM(int32_t, BATCH, 0, 1000);
  RUN_FOR(size_t, select_between, rows, column, BATCH, 200, 450);
}
CASE(discounted_revenue) {
  int32_t *day = RANDOM(int32_t, BATCH, 0, 2500), *cents = RANDOM(int32_t, BATCH, 100, 1e7);
  int8_t *discount = RANDOM(int8_t, BATCH, 0, 11);
  int16_t *quantity = RANDOM(int16_t, BATCH, 1, 51);
  RUN_FOR(int64_t, discounted_revenue, day, discount, quantity, cents, BATCH, 730);
}
CASE(decode_dictionary) {
  int32_t *values = ZEROS(int32_t, BATCH), *dictionary = RANDOM(int32_t, 700, -1e9, 1e9);
  uint16_t *codes = RANDOM(uint16_t, BATCH, 0, 700);
  RUN_FOR(int, decode_dictionary, values, codes, BATCH, dictionary, 700);
}
CASE(hash_partition) {
  uint32_t *partition = ZEROS(uint32_t, BATCH), *keys = RANDOM(uint32_t, BATCH, 0, 4e9);
  RUN(hash_partition, partition, keys, BATCH, 97);
}
CASE(decode_deltas) {
  int64_t *times = ZEROS(int64_t, BATCH);
  uint32_t *deltas = RANDOM(uint32_t, BATCH, 0, 5000);
  RUN(decode_deltas, times, deltas, BATCH, 1700000000000);
}
CASE(summarize_zone) {
  struct zone *zone = ZEROS(struct zone, 1);
  int32_t *column = RANDOM(int32_t, BATCH, -1e6, 1e6);
  uint8_t *is_null = RANDOM(uint8_t, BATCH, 0, 1.1);
  RUN(summarize_zone, zone, column, is_null, BATCH);
}
CASE(sum_by_hour) {
  int64_t *totals = ZEROS(int64_t, 24);
  uint32_t *seconds = RANDOM(uint32_t, BATCH, 1.6e9, 1.7e9);
  int32_t *amount = RANDOM(int32_t, BATCH, -1000, 1000);
  RUN(sum_by_hour, totals, seconds, amount, BATCH);
}

CASE(utf16_length) {
  char *text = (char *)bytes(TEXT);
  RUN_FOR(size_t, utf16_length, text, TEXT);
}
CASE(compare_ignoring_case) {
  unsigned char *a = (unsigned char *)prose(400, " -"), *b = ZEROS(unsigned char, 400);
  for (int i = 0; i < 390; i++) b[i] = a[i] >= 'a' && uniform(0, 5) < 1 ? a[i] - 32 : a[i];
  RUN_FOR(int, compare_ignoring_case, a, b, 400);
}
CASE(to_hex) {
  char *out = ZEROS(char, 2 * TEXT);
  uint8_t *in = bytes(TEXT);
  RUN(to_hex, out, in, TEXT);
}
CASE(plain_json_prefix) {
  char *text = prose(TEXT, " ,.");
  text[300] = '"';
  RUN_FOR(size_t, plain_json_prefix, text, text + TEXT);
}
CASE(to_base64) {
  char *out = ZEROS(char, TEXT / 3 * 4);
  uint8_t *in = bytes(TEXT);
  RUN(to_base64, out, in, TEXT);
}
CASE(count_words) {
  struct tally *tally = ZEROS(struct tally, 1);
  char *text = prose(TEXT, "        \t\n");
  RUN(count_words, tally, text, TEXT);
}

CASE(softmax) {
  float *out = approximate(floats(LAYER)), *logits = RANDOM(float, LAYER, -10, 10);
  RUN(softmax, out, logits, LAYER);
}
CASE(dense_int8) {
  int32_t *out = ZEROS(int32_t, 32), *bias = RANDOM(int32_t, 32, -1000, 1000);
  uint8_t *weights = bytes(32 * 784), *in = bytes(784);
  RUN(dense_int8, out, (int8_t *)weights, in, bias, 32, 784);
}
CASE(rms_norm) {
  float *out = approximate(floats(LAYER)), *in = floats(LAYER), *weight = floats(LAYER);
  RUN(rms_norm, out, in, weight, LAYER);
}
CASE(greedy_token) {
  float *logits = floats(5000);
  RUN_FOR(int, greedy_token, logits, 5000);
}
CASE(requantize) {
  int8_t *out = ZEROS(int8_t, LAYER);
  int32_t *acc = RANDOM(int32_t, LAYER, -1e5, 1e5);
  RUN(requantize, out, acc, LAYER, 1518500250, 9, -3);
}
CASE(cross_entropy) {
  float *predicted = RANDOM(float, LAYER, 0.001, 0.999), *loss = approximate(floats(1));
  uint8_t *label = RANDOM(uint8_t, LAYER, 0, 2);
  REPEAT *loss = CALL(cross_entropy, predicted, label, LAYER);
}
CASE(to_bfloat16) {
  uint16_t *out = ZEROS(uint16_t, LAYER);
  float *in = floats(LAYER);
  RUN(to_bfloat16, out, in, LAYER);
}

CASE(gravity) {
  float *ax = floats(100), *ay = floats(100), *x = floats(100), *y = floats(100);
  float *mass = RANDOM(float, 100, 0.1, 1);
  RUN(gravity, ax, ay, x, y, mass, 100);
}
CASE(relax_heat) {
  double *next = doubles(130 * 14), *now = doubles(130 * 14);
  RUN_FOR(double, relax_heat, next, now, 130, 14);
}
CASE(bounce_particles) {
  struct particle *particles = (struct particle *)floats(4 * CELLS);
  RUN(bounce_particles, particles, CELLS, 0.02f, 0.99f);
}
CASE(sparse_product) {
  int *row_start = ZEROS(int, 201), *column = RANDOM(int, 200 * 16, 0, 200);
  for (int r = 0; r < 200; r++) row_start[r + 1] = row_start[r] + (int)uniform(3, 16);
  double *y = doubles(200), *value = doubles(200 * 16), *x = doubles(200);
  RUN(sparse_product, y, row_start, column, value, x, 200);
}
CASE(life_row) {
  uint8_t *next = ZEROS(uint8_t, CELLS), *grid = RANDOM(uint8_t, 3 * CELLS, 0, 1.5);
  RUN(life_row, next, grid, grid + CELLS, grid + 2 * CELLS, CELLS);
}
CASE(upwind_advect) {
  double *out = doubles(CELLS), *q = doubles(CELLS), *wind = doubles(CELLS);
  RUN(upwind_advect, out, q, wind, CELLS, 0.4);
}
CASE(squared_error_8x8) {
  uint8_t *a = bytes(8 * 64), *b = bytes(8 * 32);
  RUN_FOR(int, squared_error_8x8, a, 64, b, 32);
}
CASE(inverse_4x4) {
  uint8_t *out = bytes(4 * 32);
  int16_t *in = RANDOM(int16_t, 16, -900, 900);
  RUN(inverse_4x4, out, 32, in);
}
CASE(forward_4x4) {
  int16_t *out = pcm(16);
  uint8_t *a = bytes(4 * 32), *b = bytes(4 * 32);
  RUN(forward_4x4, out, a, b);
}
CASE(weighted_walsh) {
  uint8_t *in = bytes(4 * 32);
  uint16_t *weight = RANDOM(uint16_t, 16, 1, 40);
  RUN_FOR(int, weighted_walsh, in, 32, weight);
}
CASE(predict_gradient_8x8) {
  uint8_t *out = bytes(8 * 32), *top = bytes(8), *edge = bytes(8);
  RUN(predict_gradient_8x8, out, 32, top, edge, 120);
}
CASE(weigh_rows_16) {
  uint8_t *out = bytes(16 * 64), *a = bytes(16 * 64), *b = bytes(16 * 64);
  RUN(weigh_rows_16, out, a, b, 64, 16, 45, 19);
}
CASE(transpose_words_8x8) {
  int16_t *out = pcm(64), *in = pcm(64);
  RUN(transpose_words_8x8, out, in);
}
CASE(filter_columns_6tap) {
  uint8_t *out = bytes(640);
  int16_t *in = pcm(6 * 640);
  RUN(filter_columns_6tap, out, in, 640, 640);
}
CASE(downmix_pairs) {
  int16_t *out = pcm(FRAME), *in = pcm(2 * FRAME);
  RUN(downmix_pairs, out, in, 9000, 7000, FRAME);
}
CASE(round_to_pcm) {
  int16_t *out = pcm(FRAME);
  float *in = RANDOM(float, FRAME, -1.1, 1.1);
  RUN(round_to_pcm, out, in, FRAME);
}
CASE(undo_mean_rgba) {
  uint8_t *row = bytes(4 * 640), *above = bytes(4 * 640);
  RUN(undo_mean_rgba, row, above, 640);
}
CASE(smooth_8_channels) {
  float *frames = floats(8 * 256), *state = floats(8), *pole = RANDOM(float, 8, 0.1, 0.9);
  RUN(smooth_8_channels, frames, state, pole, 256);
}
CASE(unpack_5_bits) {
  uint32_t *out = ZEROS(uint32_t, 32 * 64), *in = RANDOM(uint32_t, 5 * 64, 0, 4e9);
  RUN(unpack_5_bits, out, in, 64);
}
CASE(expand_nibbles) {
  float *out = floats(32 * 48), *scale = floats(48), *least = floats(48);
  uint8_t *packed = bytes(16 * 48);
  RUN(expand_nibbles, out, packed, scale, least, 48);
}
CASE(dot_crumbs) {
  uint8_t *packed = bytes(16 * 48);
  int8_t *x = RANDOM(int8_t, 64 * 48, -128, 128);
  float *scale = floats(48);
  RUN_FOR(float, dot_crumbs, packed, x, scale, 48);
}
CASE(match_tags) {
  uint16_t *matches = ZEROS(uint16_t, 256), *group = RANDOM(uint16_t, 256, 0, 200);
  uint8_t *tags = RANDOM(uint8_t, 16 * 200, 0, 12);
  RUN(match_tags, matches, tags, group, 5, 256);
}
CASE(multiply_4x4) {
  float *out = floats(16), *a = floats(16), *b = floats(16);
  RUN(multiply_4x4, out, a, b);
}
CASE(blend_bones) {
  float *out = floats(12 * 200), *bones = floats(12 * 50), *weight = floats(200);
  uint8_t *index = RANDOM(uint8_t, 2 * 200, 0, 50);
  RUN(blend_bones, out, bones, index, weight, 200);
}
CASE(second_moments) {
  double *out = doubles(16), *rows = doubles(4 * 500);
  RUN(second_moments, out, rows, 500);
}
CASE(twiddle_halves) {
  // The values grow with each call, so each starts from the same. GCC fuses here whatever its flags say.
  float *halves = approximate(floats(4 * 256)), *start = floats(4 * 256), *twiddle = floats(2 * 256);
  REPEAT CALL(twiddle_halves, memcpy(halves, start, 16 * 256), halves + 2 * 256, twiddle, 256);
}
