// Everyday loops over samples, pixels, text and tables.
#include <stdint.h>

void mix(float *out, const float *left, const float *right, float balance, long n) {
  for (long i = 0; i < n; i++) out[i] = left[i] * balance + right[i] * (1 - balance);
}

void amplify(int16_t *samples, long n) {
  for (long i = 0; i < n; i++) {
    int louder = samples[i] * 3 >> 1;
    samples[i] = louder > 32767 ? 32767 : louder < -32768 ? -32768 : louder;
  }
}

int32_t energy(const int16_t *samples, long n) {
  uint32_t sum = 0;
  for (long i = 0; i < n; i++) sum += samples[i] * samples[i];
  return sum;
}

void deltas(int32_t *out, const int32_t *in, long n) {
  int32_t before = 0;
  for (long i = 0; i < n; i++) {
    int32_t now = in[i];
    out[i] = now - before;
    before = now;
  }
}

void average_rows(uint8_t *out, const uint8_t *above, const uint8_t *below, long n) {
  for (long i = 0; i < n; i++) out[i] = (above[i] + below[i] + 1) >> 1;
}

// @ rgba[4*n]
void to_gray(uint8_t *gray, const uint8_t *rgba, long n) {
  for (long i = 0; i < n; i++) gray[i] = (77 * rgba[4 * i] + 150 * rgba[4 * i + 1] + 29 * rgba[4 * i + 2]) >> 8;
}

void lower_case(uint8_t *text, long n) {
  for (long i = 0; i < n; i++) text[i] += (uint8_t)(text[i] - 'A') < 26 ? 32 : 0;
}

int32_t count_lines(const uint8_t *text, long n) {
  int32_t lines = 0;
  for (long i = 0; i < n; i++) lines += text[i] == '\n';
  return lines;
}

// @ text=97..122 text:some=44
long field_length(const uint8_t *text, long n) {
  long i = 0;
  while (i < n && text[i] != ',') i++;
  return i;
}

int32_t largest(const int32_t *column, long n) {
  int32_t most = INT32_MIN;
  for (long i = 0; i < n; i++) most = column[i] > most ? column[i] : most;
  return most;
}

// @ grid[n*n] next[n*n] bench_n=60
void relax(double *next, const double *grid, long n) {
  for (long y = 1; y < n - 1; y++)
    for (long x = 1; x < n - 1; x++)
      next[y * n + x] = 0.25 * (grid[y * n + x - 1] + grid[y * n + x + 1] + grid[(y - 1) * n + x] + grid[(y + 1) * n + x]);
}

// @ table[n*n] bench_n=60
void column_totals(float *totals, const float *table, long n) {
  for (long column = 0; column < n; column++) {
    float total = 0;
    for (long row = 0; row < n; row++) total += table[row * n + column];
    totals[column] = total;
  }
}
