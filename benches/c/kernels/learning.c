// Layers of a neural network at inference time. Built with -ffast-math, as such code is.
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void softmax(float *out, const float *logits, int count) {
  float top = logits[0], total = 0;
  for (int i = 1; i < count; i++)
    if (logits[i] > top) top = logits[i];
  for (int i = 0; i < count; i++) {
    out[i] = expf(logits[i] - top);
    total += out[i];
  }
  for (int i = 0; i < count; i++) out[i] /= total;
}

// A quantized fully connected layer.
void dense_int8(int32_t *out, const int8_t *weights, const uint8_t *in, const int32_t *bias, int rows,
                int columns) {
  for (int r = 0; r < rows; r++) {
    int32_t acc = bias[r];
    for (int c = 0; c < columns; c++) acc += weights[r * columns + c] * in[c];
    out[r] = acc;
  }
}

void rms_norm(float *out, const float *in, const float *weight, int size) {
  float squares = 0;
  for (int i = 0; i < size; i++) squares += in[i] * in[i];
  float scale = 1.0f / sqrtf(squares / size + 1e-5f);
  for (int i = 0; i < size; i++) out[i] = weight[i] * (scale * in[i]);
}

int greedy_token(const float *logits, int vocabulary) {
  int best = 0;
  float top = logits[0];
  for (int i = 1; i < vocabulary; i++)
    if (logits[i] > top) top = logits[i], best = i;
  return best;
}

// Scales accumulators back to bytes by a Q31 multiplier and a shift.
void requantize(int8_t *out, const int32_t *acc, size_t count, int32_t multiplier, int shift, int zero) {
  for (size_t i = 0; i < count; i++) {
    int32_t v = (int32_t)(((int64_t)acc[i] * multiplier + (1 << 30)) >> 31);
    v = (v >> shift) + zero;
    out[i] = v < -128 ? -128 : v > 127 ? 127 : v;
  }
}

float cross_entropy(const float *predicted, const uint8_t *label, size_t count) {
  float loss = 0;
  for (size_t i = 0; i < count; i++) loss -= logf(label[i] ? predicted[i] : 1.0f - predicted[i]);
  return loss / count;
}

// Rounds to the nearest even bfloat16, and keeps a NaN a NaN.
void to_bfloat16(uint16_t *out, const float *in, size_t count) {
  for (size_t i = 0; i < count; i++) {
    uint32_t bits;
    memcpy(&bits, &in[i], sizeof bits);
    if ((bits & 0x7fffffff) > 0x7f800000) out[i] = bits >> 16 | 0x40;
    else out[i] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
}
