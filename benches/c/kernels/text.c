// Strings and byte streams, as in parsers, encoders and compressors.
#include <stddef.h>
#include <stdint.h>

// How many UTF-16 units some valid UTF-8 needs.
size_t utf16_length(const char *text, size_t length) {
  size_t units = 0;
  for (size_t i = 0; i < length; i++) {
    unsigned char c = text[i];
    if ((c & 0xc0) != 0x80) units++;
    if (c >= 0xf0) units++;
  }
  return units;
}

static inline int lower(int c) { return c >= 'A' && c <= 'Z' ? c + 32 : c; }

int compare_ignoring_case(const unsigned char *a, const unsigned char *b, size_t length) {
  for (size_t i = 0; i < length; i++) {
    int difference = lower(a[i]) - lower(b[i]);
    if (difference) return difference;
  }
  return 0;
}

void to_hex(char *out, const unsigned char *bytes, size_t length) {
  static const char digits[] = "0123456789abcdef";
  for (size_t i = 0; i < length; i++) {
    *out++ = digits[bytes[i] >> 4];
    *out++ = digits[bytes[i] & 15];
  }
}

// How much of a JSON string can be copied as it stands.
size_t plain_json_prefix(const char *start, const char *end) {
  const char *p = start;
  while (p < end && *p != '"' && *p != '\\' && (unsigned char)*p >= 0x20) p++;
  return p - start;
}

void to_base64(char *out, const uint8_t *in, size_t length) {
  static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (; length >= 3; length -= 3, in += 3, out += 4) {
    uint32_t group = in[0] << 16 | in[1] << 8 | in[2];
    out[0] = alphabet[group >> 18];
    out[1] = alphabet[group >> 12 & 63];
    out[2] = alphabet[group >> 6 & 63];
    out[3] = alphabet[group & 63];
  }
}

struct tally { size_t lines, words; };

void count_words(struct tally *tally, const char *text, size_t length) {
  size_t lines = 0, words = 0;
  int in_word = 0;
  for (size_t i = 0; i < length; i++) {
    char c = text[i];
    if (c == '\n') lines++;
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
      in_word = 0;
    } else if (!in_word) {
      in_word = 1;
      words++;
    }
  }
  tally->lines = lines;
  tally->words = words;
}
