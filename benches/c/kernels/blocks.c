// Routines that work on small blocks, as codecs, inference runtimes and geometry libraries write them.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static inline uint8_t to_pixel(int v) { return v < 0 ? 0 : v > 255 ? 255 : v; }

// The squared error of an 8x8 block.
int squared_error_8x8(const uint8_t *a, long a_stride, const uint8_t *b, long b_stride) {
  int sum = 0;
  for (int y = 0; y < 8; y++, a += a_stride, b += b_stride)
    for (int x = 0; x < 8; x++) sum += (a[x] - b[x]) * (a[x] - b[x]);
  return sum;
}

// An integer inverse transform, added to its prediction.
void inverse_4x4(uint8_t *out, long stride, const int16_t *in) {
  int t[16];
  for (int i = 0; i < 4; i++) {
    int even = in[i] + in[8 + i], odd = in[i] - in[8 + i];
    int low = (in[4 + i] >> 1) - in[12 + i], high = in[4 + i] + (in[12 + i] >> 1);
    t[4 * i] = even + high, t[4 * i + 1] = odd + low, t[4 * i + 2] = odd - low, t[4 * i + 3] = even - high;
  }
  for (int i = 0; i < 4; i++, out += stride) {
    int even = t[i] + t[8 + i] + 32, odd = t[i] - t[8 + i] + 32;
    int low = (t[4 + i] >> 1) - t[12 + i], high = t[4 + i] + (t[12 + i] >> 1);
    out[0] = to_pixel(out[0] + ((even + high) >> 6));
    out[1] = to_pixel(out[1] + ((odd + low) >> 6));
    out[2] = to_pixel(out[2] + ((odd - low) >> 6));
    out[3] = to_pixel(out[3] + ((even - high) >> 6));
  }
}

// The transform of the difference of two 4x4 blocks.
void forward_4x4(int16_t *out, const uint8_t *a, const uint8_t *b) {
  int t[16];
  for (int i = 0; i < 4; i++, a += 32, b += 32) {
    int d0 = a[0] - b[0], d1 = a[1] - b[1], d2 = a[2] - b[2], d3 = a[3] - b[3];
    int s0 = d0 + d3, s1 = d1 + d2, m0 = d0 - d3, m1 = d1 - d2;
    t[i] = s0 + s1, t[4 + i] = 2 * m0 + m1, t[8 + i] = s0 - s1, t[12 + i] = m0 - 2 * m1;
  }
  for (int i = 0; i < 4; i++) {
    int *r = t + 4 * i, s0 = r[0] + r[3], s1 = r[1] + r[2], m0 = r[0] - r[3], m1 = r[1] - r[2];
    out[i] = s0 + s1, out[4 + i] = 2 * m0 + m1, out[8 + i] = s0 - s1, out[12 + i] = m0 - 2 * m1;
  }
}

// The energy of a 4x4 block's Walsh coefficients, each with a weight.
int weighted_walsh(const uint8_t *in, long stride, const uint16_t *weight) {
  int t[16], sum = 0;
  for (int i = 0; i < 4; i++, in += stride) {
    int a = in[0] + in[1], b = in[2] + in[3], c = in[0] - in[1], d = in[2] - in[3];
    t[4 * i] = a + b, t[4 * i + 1] = a - b, t[4 * i + 2] = c - d, t[4 * i + 3] = c + d;
  }
  for (int i = 0; i < 4; i++) {
    int a = t[i] + t[4 + i], b = t[8 + i] + t[12 + i], c = t[i] - t[4 + i], d = t[8 + i] - t[12 + i];
    sum += weight[i] * abs(a + b) + weight[4 + i] * abs(a - b) + weight[8 + i] * abs(c - d) + weight[12 + i] * abs(c + d);
  }
  return sum;
}

// Predicts each pixel from the ones above it, to its left, and in the corner.
void predict_gradient_8x8(uint8_t *out, long stride, const uint8_t *top, const uint8_t *left, int corner) {
  for (int y = 0; y < 8; y++, out += stride) {
    int base = left[y] - corner;
    for (int x = 0; x < 8; x++) out[x] = to_pixel(base + top[x]);
  }
}

// Mixes two predictions that are 16 wide.
void weigh_rows_16(uint8_t *out, const uint8_t *a, const uint8_t *b, long stride, int rows, int16_t wa, int16_t wb) {
  for (int y = 0; y < rows; y++, out += stride, a += stride, b += stride)
    for (int x = 0; x < 16; x++) out[x] = to_pixel((a[x] * wa + b[x] * wb + 32) >> 6);
}

void transpose_words_8x8(int16_t *out, const int16_t *in) {
  for (int y = 0; y < 8; y++)
    for (int x = 0; x < 8; x++) out[8 * y + x] = in[8 * x + y];
}

// The second pass of a separable filter.
void filter_columns_6tap(uint8_t *restrict out, const int16_t *in, long stride, int n) {
  for (int i = 0; i < n; i++) {
    const int16_t *p = in + i;
    out[i] = to_pixel((3 * p[0] - 11 * p[stride] + 88 * p[2 * stride] + 58 * p[3 * stride] - 13 * p[4 * stride] +
                       7 * p[5 * stride] + 8192) >> 14);
  }
}

// Stereo to mono, with gains of 14 fraction bits.
void downmix_pairs(int16_t *restrict out, const int16_t *in, int16_t left, int16_t right, int n) {
  for (int i = 0; i < n; i++) out[i] = (in[2 * i] * left + in[2 * i + 1] * right) >> 14;
}

void round_to_pcm(int16_t *restrict out, const float *in, int n) {
  for (int i = 0; i < n; i++) {
    int v = lrintf(in[i] * 32768.0f);
    out[i] = v < -32768 ? -32768 : v > 32767 ? 32767 : v;
  }
}

// Undoes the prediction of each RGBA pixel by the mean of those to its left and above it.
void undo_mean_rgba(uint8_t *row, const uint8_t *above, int pixels) {
  uint8_t r = 0, g = 0, b = 0, a = 0;
  for (int i = 0; i < pixels; i++, row += 4, above += 4) {
    r = row[0] += (r + above[0]) >> 1;
    g = row[1] += (g + above[1]) >> 1;
    b = row[2] += (b + above[2]) >> 1;
    a = row[3] += (a + above[3]) >> 1;
  }
}

// One recursive filter for each of eight interleaved channels.
void smooth_8_channels(float *restrict frames, float *restrict state, const float *restrict pole, int n) {
  for (int i = 0; i < n; i++, frames += 8)
    for (int c = 0; c < 8; c++) frames[c] = state[c] += pole[c] * (frames[c] - state[c]);
}

// Values of five bits, 32 to five words.
void unpack_5_bits(uint32_t *out, const uint32_t *in, int groups) {
  for (int g = 0; g < groups; g++, in += 5, out += 32) {
#pragma GCC unroll 32
    for (int i = 0; i < 32; i++) {
      int word = 5 * i / 32, bit = 5 * i % 32;
      out[i] = (in[word] >> bit | (bit > 27 ? in[word + 1] << (32 - bit) : 0)) & 31;
    }
  }
}

// Weights of four bits: the low halves of 16 bytes, and then the high ones.
void expand_nibbles(float *out, const uint8_t *packed, const float *scale, const float *least, int blocks) {
  for (int b = 0; b < blocks; b++, out += 32, packed += 16) {
    float s = scale[b], m = least[b];
    for (int i = 0; i < 16; i++) {
      out[i] = (packed[i] & 15) * s + m;
      out[16 + i] = (packed[i] >> 4) * s + m;
    }
  }
}

// Weights of two bits, four to a byte, against 64 activations.
float dot_crumbs(const uint8_t *packed, const int8_t *x, const float *scale, int blocks) {
  float total = 0;
  for (int b = 0; b < blocks; b++, packed += 16, x += 64) {
    int sum = 0;
    for (int part = 0; part < 4; part++)
      for (int i = 0; i < 16; i++) sum += (packed[i] >> 2 * part & 3) * x[16 * part + i];
    total += sum * scale[b];
  }
  return total;
}

// Which of the 16 slots of each probed group of a hash table hold this tag.
void match_tags(uint16_t *restrict matches, const uint8_t *tags, const uint16_t *group, uint8_t tag, int n) {
  for (int i = 0; i < n; i++) {
    const uint8_t *slots = tags + 16 * group[i];
    unsigned bits = 0;
    for (int s = 0; s < 16; s++) bits |= (unsigned)(slots[s] == tag) << s;
    matches[i] = bits;
  }
}

void multiply_4x4(float *out, const float *a, const float *b) {
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++)
      out[4 * i + j] = a[4 * i] * b[j] + a[4 * i + 1] * b[4 + j] + a[4 * i + 2] * b[8 + j] + a[4 * i + 3] * b[12 + j];
}

// Blends the bone matrices of each vertex.
void blend_bones(float *out, const float *bones, const uint8_t *index, const float *weight, int n) {
  for (int v = 0; v < n; v++, out += 12) {
    const float *a = bones + 12 * index[2 * v], *b = bones + 12 * index[2 * v + 1], w = weight[v];
    for (int i = 0; i < 12; i++) out[i] = a[i] * w + b[i] * (1 - w);
  }
}

// The sums of the products of each two of four features.
void second_moments(double *restrict out, const double *rows, int n) {
  double sum[16] = {0};
  for (int r = 0; r < n; r++, rows += 4)
    for (int i = 0; i < 4; i++)
      for (int j = 0; j < 4; j++) sum[4 * i + j] += rows[i] * rows[j];
  for (int i = 0; i < 16; i++) out[i] = sum[i];
}

// One stage of a Fourier transform.
void twiddle_halves(float *restrict low, float *restrict high, const float *restrict twiddle, int n) {
  for (int i = 0; i < 2 * n; i += 2) {
    float re = high[i] * twiddle[i] - high[i + 1] * twiddle[i + 1];
    float im = high[i] * twiddle[i + 1] + high[i + 1] * twiddle[i];
    high[i] = low[i] - re, high[i + 1] = low[i + 1] - im;
    low[i] += re, low[i + 1] += im;
  }
}
