// Buffers of samples, as in mixers, meters and speech codecs.
#include <math.h>
#include <stddef.h>
#include <stdint.h>

// Adds a voice to a bus at a Q15 volume.
void mix_voice(int16_t *out, const int16_t *bus, const int16_t *voice, int16_t volume, size_t frames) {
  for (size_t i = 0; i < frames; i++) {
    int32_t sample = bus[i] + (voice[i] * volume >> 15);
    if (sample > INT16_MAX) sample = INT16_MAX;
    else if (sample < INT16_MIN) sample = INT16_MIN;
    out[i] = (int16_t)sample;
  }
}

// Returns how many samples clipped.
int float_to_pcm(int16_t *pcm, const float *in, int count) {
  int clipped = 0;
  for (int i = 0; i < count; i++) {
    float x = in[i] * 32768.0f;
    if (x > 32767.0f) x = 32767.0f, clipped++;
    if (x < -32768.0f) x = -32768.0f, clipped++;
    pcm[i] = (int16_t)rintf(x);
  }
  return clipped;
}

void fade_stereo(float *out, const float *in, int frames, float from, float to) {
  float step = (to - from) / frames;
  for (int i = 0; i < frames; i++) {
    float gain = from + step * i;
    out[2 * i] = in[2 * i] * gain;
    out[2 * i + 1] = in[2 * i + 1] * gain;
  }
}

void fir_filter(float *restrict out, const float *in, const float *taps, int order, int count) {
  for (int i = 0; i < count; i++) {
    float acc = 0;
    for (int t = 0; t < order; t++)
      acc += taps[t] * in[i + t];
    out[i] = acc;
  }
}

float peak_level(const float *samples, size_t count) {
  float peak = 0;
  while (count--) {
    float level = fabsf(*samples++);
    if (level > peak) peak = level;
  }
  return peak;
}

struct activity { int64_t energy; int64_t crossings; };

// What a voice detector wants to know of a frame.
void frame_activity(struct activity *out, const int16_t *pcm, int count) {
  int64_t energy = 0;
  int crossings = 0;
  int16_t last = 0;
  for (int i = 0; i < count; i++) {
    energy += pcm[i] * pcm[i];
    crossings += (pcm[i] ^ last) < 0;
    last = pcm[i];
  }
  out->energy = energy;
  out->crossings = crossings;
}

// A second-order section. Each output needs the two before it.
void biquad(float *out, const float *in, const float k[5], int count) {
  float x1 = 0, x2 = 0, y1 = 0, y2 = 0;
  for (int i = 0; i < count; i++) {
    float x = in[i], y = k[0] * x + k[1] * x1 + k[2] * x2 - k[3] * y1 - k[4] * y2;
    x2 = x1, x1 = x, y2 = y1, y1 = y;
    out[i] = y;
  }
}
