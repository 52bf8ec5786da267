// stb's JPEG and PNG decoders, on a picture that the module draws and encodes when it starts.
// @flags -idirafter /usr/include/stb
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_NO_THREAD_LOCALS
#include <stb_image.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb_image_write.h>

enum { WIDTH = 512, HEIGHT = 384, BYTES = 3 * WIDTH * HEIGHT };

static struct file {
  int size;
  unsigned char bytes[2 * BYTES];
} jpeg_file, png_file;

static void append(void *to, void *bytes, int size) {
  struct file *file = to;
  memcpy(file->bytes + file->size, bytes, size);
  file->size += size;
}

__attribute__((constructor)) static void encode(void) {
  static unsigned char picture[BYTES];
  unsigned noise = 1;
  for (int at = 0; at < BYTES; at++) {
    int x = at / 3 % WIDTH, y = at / 3 / WIDTH, channel = at % 3;
    noise = noise * 1664525 + 1013904223;
    picture[at] = 120 + 90 * sinf(x * 0.01f * (channel + 1)) * cosf(y * 0.02f) + ((x / 40 ^ y / 30) & 1) * 20 + (noise >> 29);
  }
  stbi_write_jpg_to_func(append, &jpeg_file, WIDTH, HEIGHT, 3, picture, 85);
  stbi_write_png_to_func(append, &png_file, WIDTH, HEIGHT, 3, picture, 3 * WIDTH);
}

// The pixels stay in memory, where the runner compares them.
static void *decode(const struct file *file) {
  int width, height, channels;
  void *pixels = stbi_load_from_memory(file->bytes, file->size, &width, &height, &channels, 4);
  if (!pixels) __builtin_trap();
  return pixels;
}

__attribute__((export_name("jpeg"))) void *jpeg(void) { return decode(&jpeg_file); }
__attribute__((export_name("png"))) void *png(void) { return decode(&png_file); }
