// Sound and a picture for the codecs, the same every time.

#include "sample.h"
#include <math.h>

enum { RATE = 48000, FRAMES = 12 * RATE, SIDE = 640 };
static int16_t sound[FRAMES][2];
static uint8_t picture[3][SIDE * SIDE];

// Plucked strings: each is a burst of noise that goes round a delay line and is smoothed on the way.
static void make_sound(void) {
  static struct { int line[600], period, at; } strings[3];
  for (int frame = 0; frame < FRAMES; frame++)
    for (int s = 0; s < COUNT(strings); s++) {
      if (frame % (7000 + 4100 * s) == 0) {
        strings[s].period = 60 + roll(540), strings[s].at = 0;
        for (int at = 0; at < strings[s].period; at++) strings[s].line[at] = (int)roll(14000) - 7000;
      }
      int *now = &strings[s].line[strings[s].at];
      strings[s].at = (strings[s].at + 1) % strings[s].period;
      *now = (*now + strings[s].line[strings[s].at]) / 2;
      sound[frame][0] += *now * (3 - s) / 3, sound[frame][1] += *now * (s + 1) / 3;
    }
}

// Rings, tiles with hard edges, and grain.
static void make_picture(void) {
  for (int plane = 0; plane < 3; plane++)
    for (int at = 0; at < SIDE * SIDE; at++) {
      int x = at % SIDE, y = at / SIDE, ring = ((x - 200) * (x - 200) + y * y) / (300 + 90 * plane) % 200;
      picture[plane][at] = abs(ring - 100) + 40 * ((x / 53 + y / 71 + plane) % 4) + roll(4);
    }
}
