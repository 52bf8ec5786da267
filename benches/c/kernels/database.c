// Columns of a table, as in an analytical query engine.
#include <stddef.h>
#include <stdint.h>

// The numbers of the rows that pass a BETWEEN.
size_t select_between(uint32_t *rows, const int32_t *column, size_t count, int32_t low, int32_t high) {
  size_t found = 0;
  for (size_t row = 0; row < count; row++)
    if (column[row] >= low && column[row] <= high) rows[found++] = (uint32_t)row;
  return found;
}

int64_t discounted_revenue(const int32_t *day, const int8_t *discount, const int16_t *quantity,
                           const int32_t *cents, size_t count, int32_t first_day) {
  int64_t revenue = 0;
  for (size_t i = 0; i < count; i++) {
    if (day[i] < first_day || day[i] >= first_day + 365) continue;
    if (discount[i] >= 5 && discount[i] <= 7 && quantity[i] < 24)
      revenue += (int64_t)cents[i] * discount[i];
  }
  return revenue;
}

// Returns 0 if a code lies outside the dictionary.
int decode_dictionary(int32_t *values, const uint16_t *codes, size_t count, const int32_t *dictionary,
                      uint32_t entries) {
  for (size_t i = 0; i < count; i++) {
    if (codes[i] >= entries) return 0;
    values[i] = dictionary[codes[i]];
  }
  return 1;
}

void hash_partition(uint32_t *partition, const uint32_t *keys, size_t count, uint32_t partitions) {
  for (size_t i = 0; i < count; i++) {
    uint32_t h = keys[i] * 0x9e3779b1u;
    h ^= h >> 15;
    partition[i] = h % partitions;
  }
}

// Timestamps stored as zigzag-coded differences.
void decode_deltas(int64_t *times, const uint32_t *deltas, size_t count, int64_t start) {
  for (size_t i = 0; i < count; i++) {
    start += (int32_t)(deltas[i] >> 1) ^ -(int32_t)(deltas[i] & 1);
    times[i] = start;
  }
}

struct zone { int32_t min, max; uint32_t nulls; };

void summarize_zone(struct zone *zone, const int32_t *column, const uint8_t *is_null, size_t count) {
  struct zone z = {INT32_MAX, INT32_MIN, 0};
  for (size_t i = 0; i < count; i++) {
    if (is_null[i]) {
      z.nulls++;
    } else {
      if (column[i] < z.min) z.min = column[i];
      if (column[i] > z.max) z.max = column[i];
    }
  }
  *zone = z;
}

// SUM(amount) GROUP BY the hour of the day.
void sum_by_hour(int64_t totals[24], const uint32_t *seconds, const int32_t *amount, size_t count) {
  for (size_t i = 0; i < count; i++)
    totals[seconds[i] / 3600 % 24] += amount[i];
}
