// Loops that can end early. Each function has a loop that must be vectorized.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

long rfind(const uint8_t *s, long n) {
  for (long i = n - 1; i >= 0; i--)
    if (s[i] == 254) return i;
  return -1;
}

int compare_strings(const uint8_t *a, const uint8_t *b, long n) {
  while (*a && *a == *b) a++, b++;
  return *a - *b;
}

long strcpy_upper(uint8_t *d, const uint8_t *s, long n) {
  long i = 0;
  for (; s[i]; i++) d[i] = s[i] >= 'a' && s[i] <= 'z' ? s[i] - 32 : s[i];
  d[i] = 0;
  return i;
}

int32_t strided_search(const int32_t *kv, long n) {
  for (long i = 0; i < n; i++)
    if (kv[2 * i] == 5000) return kv[2 * i + 1];
  return -1;
}

long until_budget(const int32_t *w, int32_t limit, long n) {
  int32_t s = 0;
  for (long i = 0; i < n; i++) {
    s += w[i];
    if (s > limit) return i;
  }
  return n;
}

int is_sorted(const int32_t *x, long n) {
  for (long i = 1; i < n; i++)
    if (x[i - 1] > x[i]) return 0;
  return 1;
}

int palindrome(const uint8_t *x, long n) {
  for (long i = 0; i < n / 2; i++)
    if (x[i] != x[n - 1 - i]) return 0;
  return 1;
}

long rtrim(const uint8_t *x, long n) {
  while (n > 0 && x[n - 1] == ' ') n--;
  return n;
}

long validate_convert(uint8_t *out, const uint8_t *s, long n) {
  for (long i = 0; i < n; i++) {
    if (s[i] < '0' || s[i] > '9') return i;
    out[i] = s[i] - '0';
  }
  return n;
}

long checked_div(int32_t *out, const int32_t *x, const int32_t *d, long n) {
  for (long i = 0; i < n; i++) {
    if (!d[i]) return -1;
    out[i] = x[i] / d[i];
  }
  return 0;
}

long and_exit(const int32_t *a, const int32_t *b, long n) {
  for (long i = 0; i < n; i++)
    if (a[i] > 50 && b[i] > 100) return i;
  return -1;
}

long find_pair(const uint8_t *s, long n) {
  for (long i = 0; i + 1 < n; i++)
    if (s[i] == 'q' && s[i + 1] == '\n') return i;
  return -1;
}

long stats_until(float *out, const float *x, long n) {
  float lo = 9, hi = -9;
  long i;
  for (i = 0; i < n; i++) {
    if (x[i] > 2) break;
    lo = fminf(lo, x[i]);
    hi = fmaxf(hi, x[i]);
  }
  out[0] = lo;
  out[1] = hi;
  return i;
}

long checked_add(int32_t *out, const int32_t *a, const int32_t *b, long n) {
  for (long i = 0; i < n; i++)
    if (__builtin_add_overflow(a[i], b[i], &out[i])) return i;
  return -1;
}

long ident_end(const uint8_t *s, long n) {
  long i = 0;
  while (i < n && ((s[i] >= 'a' && s[i] <= 'z') || (s[i] >= '0' && s[i] <= '9') || s[i] == '_')) i++;
  return i;
}

long switch_exit(const uint8_t *s, long n) {
  for (long i = 0; i < n; i++) switch (s[i]) {
    case '\n': return i;
    case '\r': return -i;
    case 0: return -1;
    }
  return n;
}

long copy_string(uint8_t *d, const uint8_t *s, long n) {
  long i = 0;
  while (i < n && (d[i] = s[i]) != 0) i++;
  return i;
}

long last_slash(const uint8_t *s, long n) {
  const uint8_t *last = 0, *p = s;
  for (; *p; p++)
    if (*p == '/') last = p;
  return last ? last - s : -1;
}

uint32_t sdbm_cstr(const uint8_t *s, long n) {
  uint32_t h = 0;
  int c;
  while ((c = *s++)) h = c + (h << 6) + (h << 16) - h;
  return h;
}

long compress_limit(int32_t *out, const int32_t *x, long limit, long n) {
  long k = 0;
  for (long i = 0; i < n && k < limit; i++)
    if (x[i] > 0) out[k++] = i;
  return k;
}

int all_small(const int32_t *a, long n) {
  int ok = 1;
  for (long i = 0; i < n; i++) ok = ok && a[i] < 999;
  return ok;
}

long first_flagged(const int32_t *a, int32_t x, long n) {
  long at = 0;
  int found = 0;
  for (long i = 0; i < n; i++)
    if (!found && a[i] == x) found = 1, at = i;
  return at;
}
