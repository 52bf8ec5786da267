// Nests whose outer loop fills the lanes. Each function has a loop that must be vectorized.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

void conv2d(float *restrict out, const float *x, const float *w, int k, long n) {
  for (long i = 0; i < n; i++) {
    float s = 0;
    for (int r = 0; r < k; r++)
      for (int c = 0; c < k; c++) s += x[r * (n + 8) + i + c] * w[r * k + c];
    out[i] = s;
  }
}

void column_scan(float *m, int rows, long n) {
  for (long j = 0; j < n; j++)
    for (int r = 1; r < rows; r++) m[r * n + j] += m[(r - 1) * n + j];
}

void nearest(int32_t *out, const float *x, const float *c, int k, long n) {
  for (long i = 0; i < n; i++) {
    float best = 9;
    int at = 0;
    for (int j = 0; j < k; j++) {
      float d = fabsf(x[i] - c[j]);
      if (d < best) best = d, at = j;
    }
    out[i] = at;
  }
}

void gcd(uint32_t *out, const uint32_t *x, long n) {
  for (long i = 0; i < n; i++) {
    uint32_t a = x[i], b = 360;
    while (b) {
      uint32_t t = a % b;
      a = b;
      b = t;
    }
    out[i] = a;
  }
}

void digits(int32_t *out, const uint32_t *x, long n) {
  for (long i = 0; i < n; i++) {
    int d = 1;
    for (uint32_t v = x[i]; v >= 10; v /= 10) d++;
    out[i] = d;
  }
}

void poly(float *out, const float *x, const float *c, int k, long n) {
  for (long i = 0; i < n; i++) {
    float s = 0;
    for (int j = k - 1; j >= 0; j--) s = s * x[i] + c[j];
    out[i] = s;
  }
}

void col_argmax(int32_t *out, const float *m, int rows, long n) {
  for (int j = 0; j < n; j++) {
    int b = 0;
    float v = m[j];
    for (int r = 1; r < rows; r++)
      if (m[r * n + j] > v) v = m[r * n + j], b = r;
    out[j] = b;
  }
}

void window_max(int16_t *out, const int16_t *x, int w, long n) {
  for (int i = 0; i < n; i++) {
    int16_t m = x[i];
    for (int k = 1; k < w; k++)
      if (x[i + k] > m) m = x[i + k];
    out[i] = m;
  }
}

void fir_in_memory(float *y, const float *x, const float *h, int w, long n) {
  for (int i = 0; i < n; i++) {
    y[i] = 0;
    for (int k = 0; k < w; k++) y[i] += h[k] * x[i + k];
  }
}

void causal_fir(float *restrict y, const float *x, const float *h, int w, long n) {
  for (int i = 0; i < n; i++) {
    float s = 0;
    for (int k = 0; k < w; k++)
      if (i - k >= 0) s += h[k] * x[i - k];
    y[i] = s;
  }
}
