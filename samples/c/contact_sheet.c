#include "contact_sheet.h"

#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 8, GAP = 4 };

int write_contact_sheet(const char* path, const float* images, int count, int side,
                        const double mean[3], const double std[3]) {
  const int cell = side + GAP;
  png_image sheet = {.version = PNG_IMAGE_VERSION,
                     .width = (count < COLUMNS ? count : COLUMNS) * cell + GAP,
                     .height = (count + COLUMNS - 1) / COLUMNS * cell + GAP,
                     .format = PNG_FORMAT_RGB};
  png_byte* pixels = calloc(PNG_IMAGE_SIZE(sheet), 1);
  if (pixels == NULL) return 0;
  for (int i = 0; i < count; ++i) {
    const size_t left = i % COLUMNS * cell + GAP;
    const size_t top = i / COLUMNS * cell + GAP;
    for (int c = 0; c < 3; ++c) {
      for (int at = 0; at < side * side; ++at) {
        const size_t pixel = (top + at / side) * sheet.width + left + at % side;
        const double rounded = *images++ * std[c] + mean[c] + 0.5;
        pixels[pixel * 3 + c] = (png_byte)rounded;
      }
    }
  }
  const int written = png_image_write_to_file(&sheet, path, 0, pixels, 0, NULL);
  if (!written) fprintf(stderr, "error: cannot write %s: %s\n", path, sheet.message);
  free(pixels);
  return written;
}
