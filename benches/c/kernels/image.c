// Rows and blocks of pixels, as in image libraries and video codecs.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static inline uint8_t clamp_pixel(int v) { return v < 0 ? 0 : v > 255 ? 255 : v; }

// Composites premultiplied RGBA over a background.
void blend_over(uint8_t *dst, const uint8_t *src, const uint8_t *back, int width) {
  for (int x = 0; x < width; x++) {
    unsigned transparency = 255 - src[3];
    for (int c = 0; c < 4; c++)
      dst[c] = src[c] + (back[c] * transparency + 127) / 255;
    dst += 4, src += 4, back += 4;
  }
}

void rgb_to_luma(uint8_t *luma, const uint8_t *rgb, int width) {
  for (int x = 0; x < width; x++, rgb += 3)
    luma[x] = (77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2] + 128) >> 8;
}

// Two pixels share each chroma sample.
void yuv420_to_argb(uint32_t *argb, const uint8_t *y, const uint8_t *u, const uint8_t *v, int width) {
  for (int x = 0; x < width; x++) {
    int l = 298 * (y[x] - 16) + 128, cb = u[x / 2] - 128, cr = v[x / 2] - 128;
    uint32_t r = clamp_pixel((l + 409 * cr) >> 8);
    uint32_t g = clamp_pixel((l - 100 * cb - 208 * cr) >> 8);
    uint32_t b = clamp_pixel((l + 516 * cb) >> 8);
    argb[x] = 0xff000000u | r << 16 | g << 8 | b;
  }
}

void sobel_edges(uint8_t *out, const uint8_t *in, int width, int height, ptrdiff_t stride) {
  for (int y = 1; y < height - 1; y++) {
    const uint8_t *up = in + (y - 1) * stride, *mid = up + stride, *down = mid + stride;
    for (int x = 1; x < width - 1; x++) {
      int gx = up[x + 1] - up[x - 1] + 2 * (mid[x + 1] - mid[x - 1]) + down[x + 1] - down[x - 1];
      int gy = down[x - 1] + 2 * down[x] + down[x + 1] - up[x - 1] - 2 * up[x] - up[x + 1];
      int edge = abs(gx) + abs(gy);
      out[y * stride + x] = edge > 255 ? 255 : edge;
    }
  }
}

// How far a block is from the mean of two predictions.
unsigned bipred_cost(const uint8_t *block, const uint8_t *before, const uint8_t *after, int width,
                     int height, ptrdiff_t stride) {
  unsigned cost = 0;
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++)
      cost += abs(block[x] - ((before[x] + after[x] + 1) >> 1));
    block += stride, before += stride, after += stride;
  }
  return cost;
}

void integral_row(uint32_t *row, const uint32_t *above, const uint8_t *pixels, int width) {
  uint32_t run = 0;
  for (int x = 0; x < width; x++) {
    run += pixels[x];
    row[x] = above[x] + run;
  }
}

// One bit a pixel, leftmost pixel in the top bit.
void threshold_to_bitmap(uint8_t *bits, const uint8_t *gray, int width, uint8_t level) {
  for (int x = 0; x < width / 8; x++) {
    uint8_t byte = 0;
    for (int b = 0; b < 8; b++)
      byte = byte << 1 | (gray[8 * x + b] > level);
    bits[x] = byte;
  }
}
