// Values that one iteration hands to the next. Each function has a loop that must be vectorized.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

void prefix_in_place(int32_t *a, long n) {
  for (long i = 1; i < n; i++) a[i] += a[i - 1];
}

int longest_run(const int32_t *x, long n) {
  int run = 0, best = 0;
  for (long i = 0; i < n; i++) {
    run = x[i] > 0 ? run + 1 : 0;
    if (run > best) best = run;
  }
  return best;
}

void float_running_max(float *restrict out, const float *x, long n) {
  float m = -2;
  for (long i = 0; i < n; i++) {
    if (x[i] > m) m = x[i];
    out[i] = m;
  }
}

float drawdown(const float *x, long n) {
  float peak = -2, worst = 0;
  for (long i = 0; i < n; i++) {
    if (x[i] > peak) peak = x[i];
    float d = peak - x[i];
    if (d > worst) worst = d;
  }
  return worst;
}

uint32_t lcg(uint32_t *out, uint32_t s, long n) {
  for (long i = 0; i < n; i++) {
    s = s * 1664525u + 1013904223u;
    out[i] = s >> 8;
  }
  return s;
}

void prefix_hash(uint32_t *restrict out, const uint8_t *s, long n) {
  uint32_t h = 7;
  for (long i = 0; i < n; i++) out[i] = h = h * 31 + s[i];
}

long argmin_indirect(const int32_t *x, long n) {
  long b = 0;
  for (long i = 1; i < n; i++)
    if (x[i] < x[b]) b = i;
  return b;
}

int32_t top2(const int32_t *x, long n) {
  int32_t a = -9999, b = -9999;
  for (long i = 0; i < n; i++) {
    if (x[i] > a) b = a, a = x[i];
    else if (x[i] > b) b = x[i];
  }
  return a * 3 + b;
}

int word_count(const uint8_t *s, long n) {
  int in = 0, words = 0;
  for (long i = 0; i < n; i++) {
    if (s[i] <= 32) in = 0;
    else if (!in) in = 1, words++;
  }
  return words;
}

int csv_commas(const uint8_t *s, long n) {
  int quoted = 0, commas = 0;
  for (long i = 0; i < n; i++) {
    if (s[i] == '"') quoted = !quoted;
    else if (s[i] == ',' && !quoted) commas++;
  }
  return commas;
}

int paren_depth(const uint8_t *s, long n) {
  int d = 0, m = 0;
  for (long i = 0; i < n; i++) {
    if (s[i] == '(') d++;
    else if (s[i] == ')') d--;
    if (d > m) m = d;
  }
  return m;
}

int line_col(const uint8_t *s, long n) {
  int line = 1, col = 0;
  for (long i = 0; i < n; i++) {
    if (s[i] == '\n') line++, col = 0;
    else col++;
  }
  return line * 1000 + col;
}

void sliding_sum(int32_t *restrict out, const int16_t *x, long n) {
  int32_t s = 0;
  for (long i = 0; i < n; i++) {
    s += x[i + 16] - x[i];
    out[i] = s >> 4;
  }
}

uint32_t adler(const uint8_t *s, long n) {
  uint32_t a = 1, b = 0;
  for (long i = 0; i < n; i++) {
    a += s[i];
    b += a;
  }
  return (b % 65521) << 16 | a % 65521;
}

void suffix_min(int32_t *x, long n) {
  for (long i = n - 2; i >= 0; i--)
    if (x[i + 1] < x[i]) x[i] = x[i + 1];
}

void short_counter(int32_t *out, long n) {
  int8_t c = 3;
  for (long i = 0; i < n; i++) {
    out[i] = c;
    c += 5;
  }
}

int64_t horner(const uint8_t *s, long n) {
  uint64_t v = 0, p = 1;
  for (long i = 0; i < n; i++) {
    v += s[i] * p;
    p *= 131;
  }
  return v;
}
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
typedef struct {
  float x, y, z;
} V3;
typedef struct {
  uint8_t r, g, b, a;
} Px;
typedef struct {
  int32_t key;
  float value;
} KV;
typedef struct {
  int64_t id;
  int32_t qty;
  int16_t kind;
  uint8_t flag;
} Row;
static inline int clampi(int v, int lo, int hi) {
  return v < lo ? lo : v > hi ? hi : v;
}

void dense_rank(int32_t *out, const int32_t *a, long n) {
  int r = 0;
  for (long i = 0; i < n; i++) {
    if (i == 0 || a[i] != a[i - 1]) r++;
    out[i] = r;
  }
}

void exclusive_in_place(uint32_t *c, long n) {
  uint32_t t = 0;
  for (int i = 0; i < n; i++) {
    uint32_t v = c[i];
    c[i] = t;
    t += v;
  }
}

void byte_delta(uint8_t *x, long n) {
  uint8_t p = 0;
  while (n--) {
    p += *x;
    *x++ = p;
  }
}

int32_t max_profit(const int32_t *p, long n) {
  int32_t lo = INT32_MAX / 2, best = 0;
  for (long i = 0; i < n; i++) {
    if (p[i] < lo) lo = p[i];
    if (p[i] - lo > best) best = p[i] - lo;
  }
  return best;
}

long count_records(const int32_t *p, long n) {
  int32_t hi = -9999;
  long c = 0;
  for (long i = 0; i < n; i++)
    if (p[i] > hi) hi = p[i], c++;
  return c;
}

uint64_t djb(const uint8_t *s, long n) {
  uint64_t h = 5381;
  for (const uint8_t *e = s + n; s != e; s++) h = ((h << 5) + h) + *s;
  return h;
}

uint32_t fletcher(const uint16_t *s, long n) {
  uint16_t a = 0, b = 0;
  for (int i = 0; i < n; i++) {
    a += s[i];
    b += a;
  }
  return b << 16 | a;
}

long min_element(const float *x, long n) {
  const float *b = x;
  for (const float *p = x + 1; p != x + n; p++)
    if (*p < *b) b = p;
  return b - x;
}

int iamax(const double *x, long n) {
  int b = 0;
  for (int i = 1; i < n; i++)
    if (fabs(x[i]) > fabs(x[b])) b = i;
  return b;
}

void both_args(int32_t *out, const int16_t *x, long n) {
  int lo = x[0], hi = x[0], a = 0, b = 0;
  for (int i = 1; i < n; i++) {
    if (x[i] <= lo) lo = x[i], a = i;
    if (x[i] > hi) hi = x[i], b = i;
  }
  out[0] = lo, out[1] = hi, out[2] = a, out[3] = b;
}

void cond_sum_to_memory(int32_t *s, const int32_t *x, long n) {
  for (long i = 0; i < n; i++)
    if (x[i] > 0) *s += x[i];
}

void stats_in_memory(int32_t *st, const int16_t *x, long n) {
  for (long i = 0; i < n; i++) {
    if (x[i] > 0) st[0]++;
    else st[1] += x[i];
    if (x[i] > st[2]) st[2] = x[i];
  }
}

void hold_last_positive(float *restrict out, const float *restrict x, long n) {
  float last = 0;
  for (long i = 0; i < n; i++) out[i] = last = x[i] > 0 ? x[i] : last;
}
