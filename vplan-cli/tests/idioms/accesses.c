// Memory that is not walked one element at a time. Each function has a loop that must be vectorized.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

void reverse_in_place(int32_t *a, long n) {
  for (long i = 0, j = n - 1; i < j; i++, j--) {
    int32_t t = a[i];
    a[i] = a[j];
    a[j] = t;
  }
}

int64_t bitmap_sum(const int32_t *x, const uint8_t *valid, long n) {
  int64_t s = 0;
  for (long i = 0; i < n; i++)
    if (valid[i >> 3] >> (i & 7) & 1) s += x[i];
  return s;
}

void bitmap_set(uint8_t *restrict bits, const int32_t *x, long n) {
  for (long i = 0; i < n; i++) bits[i / 8] |= (x[i] > 0) << (i % 8);
}

void bitmap_set64(uint64_t *restrict bits, const float *x, long n) {
  for (long i = 0; i < n; i++)
    if (x[i] > 0) bits[i >> 6] |= 1ull << (i & 63);
}

void clamped_blur(int32_t *restrict out, const int32_t *x, long n) {
  for (long i = 0; i < n; i++) out[i] = x[i > 0 ? i - 1 : 0] + 2 * x[i] + x[i + 1 < n ? i + 1 : n - 1];
}

void channel_gain(float *restrict out, const float *x, const float *g, long n) {
  for (long i = 0; i < n; i++) out[i] = x[i] * g[i % 4];
}

void xor_mask(uint8_t *x, const uint8_t *key, long n) {
  for (long i = 0; i < n; i++) x[i] ^= key[i & 3];
}

void rgb_gain(uint8_t *restrict out, const uint8_t *x, const uint8_t *g, long n) {
  for (int i = 0; i < n; i++) out[i] = x[i] * g[i % 3] >> 8;
}

void upsample(float *restrict out, const float *x, long n) {
  for (long i = 0; i < n; i++) out[i] = x[i / 2];
}

void yuv(uint8_t *out, const uint8_t *y, const uint8_t *u, const uint8_t *v, long n) {
  for (int i = 0; i < n; i++) {
    int g = y[i] - ((88 * (u[i >> 1] - 128) + 183 * (v[i >> 1] - 128)) >> 8);
    out[i] = g < 0 ? 0 : g > 255 ? 255 : g;
  }
}

void bound_in_memory(int32_t *out, const int32_t *x, const int32_t *len, long n) {
  for (int i = 0; i < *len; i++) out[i] = x[i] * 3;
}

long partition(int32_t *restrict lo, int32_t *restrict hi, const int32_t *x, long n) {
  long a = 0, b = 0;
  for (long i = 0; i < n; i++)
    if (x[i] < 0) lo[a++] = x[i];
    else hi[b++] = x[i];
  return a;
}

void three_way(int32_t *a, int32_t *b, const int32_t *x, long n) {
  for (long i = 0; i < n; i++)
    if (x[i] > 0) a[i] = x[i] * 2;
    else b[i] = -x[i];
}

typedef struct {
  uint8_t r, g, b, a;
} Px;

void chroma_key(uint8_t *p, long n) {
  for (Px *q = (Px *)p, *e = q + n; q < e; q++)
    if (q->g > 128 && q->r < 100) q->a = 0;
}

long branchless_filter(uint32_t *sel, const float *x, long n) {
  uint32_t k = 0;
  for (uint32_t i = 0; i < n; i++) {
    sel[k] = i;
    k += x[i] > 0.3f;
  }
  return k;
}

long run_starts(int32_t *out, const uint8_t *a, long n) {
  long k = 0;
  for (long i = 1; i < n; i++)
    if (a[i] != a[i - 1]) out[k++] = i;
  return k;
}

long filter_backwards(int32_t *out, const int32_t *a, long n) {
  long k = n;
  for (long i = 0; i < n; i++)
    if (a[i] & 1) out[--k] = a[i];
  return k;
}

void merge_by_flag(int32_t *out, const int32_t *a, const int32_t *b, const uint8_t *pick, long n) {
  for (long i = 0; i < n; i++) out[i] = pick[i] ? *a++ : *b++;
}

void unpack_bits(uint8_t *out, const uint8_t *in, long n) {
  for (long i = 0; i < n; i++)
    for (int b = 0; b < 8; b++) out[8 * i + b] = in[i] >> b & 1;
}

void two_bit(uint8_t *out, const uint8_t *in, long n) {
  for (size_t i = 0; i < (size_t)n; i++) out[i] = "ACGT"[in[i / 4] >> 2 * (i % 4) & 3];
}

void dequant(float *out, const uint8_t *q, const float *scale, long n) {
  for (int i = 0; i < n; i++) out[i] = ((i & 1 ? q[i / 2] >> 4 : q[i / 2] & 15) - 8) * scale[i / 32];
}

void pack_nibbles(uint8_t *out, const uint8_t *in, long n) {
  for (long i = 0; i + 1 < n; i += 2) out[i / 2] = in[i] << 4 | (in[i + 1] & 15);
}

static inline int clampi(int v, int lo, int hi) {
  return v < lo ? lo : v > hi ? hi : v;
}

void nv12(uint8_t *out, const uint8_t *y, const uint8_t *uv, long n) {
  for (int i = 0; i < n; i++)
    out[i] = clampi(y[i] + ((uv[i & ~1] - 128) * 90 + (uv[(i & ~1) + 1] - 128) * 45 >> 7), 0, 255);
}

static const uint8_t BAYER[4][4] = {{0, 8, 2, 10}, {12, 4, 14, 6}, {3, 11, 1, 9}, {15, 7, 13, 5}};

void dither(uint8_t *out, const uint8_t *in, int y, long n) {
  for (int x = 0; x < n; x++) out[x] = in[x] > BAYER[y & 3][x & 3] * 16 ? 255 : 0;
}

static const int32_t DAYS[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

void month_days(int32_t *out, const int32_t *m, long n) {
  for (long i = 0; i < n; i++) out[i] = DAYS[m[i]];
}

void backward_dep(float *a, float *b, const float *c, long n) {
  for (long i = 1; i < n; i++) {
    a[i] = b[i - 1] + c[i];
    b[i] = c[i] * 2;
  }
}

void step_two(float *x, float g, long n) {
  for (unsigned i = 0; i < 2 * n; i += 2) {
    float m = (x[i] + x[i + 1]) * g, s = (x[i] - x[i + 1]) * g;
    x[i] = m;
    x[i + 1] = s;
  }
}

void pack_words(uint32_t *out, const float *x, long n) {
  for (long w = 0; w < n / 32; w++) {
    uint32_t m = 0;
    for (int b = 0; b < 32; b++) m |= (uint32_t)(x[w * 32 + b] > 0) << b;
    out[w] = m;
  }
}
