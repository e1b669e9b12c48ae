// Makes JPEG files for tests, and decodes them with libjpeg-turbo alone. For C and C++.
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// jpeglib.h needs <stdio.h> first.
#include <jpeglib.h>

// NOLINTBEGIN(modernize-use-nullptr): this is C as well.

typedef enum { PATTERN_PHOTO, PATTERN_NOISE, PATTERN_FLAT, PATTERN_TILES } jpeg_pattern;

// Zeros give a baseline gray file of quality 85 with the standard tables.
typedef struct {
  int width;
  int height;
  int sampling;         // Luma's factors as in the file, such as 0x21 for 4:2:2; 0 for gray.
  int chroma_sampling;  // 0 is 0x11.
  int quality;
  int restart_interval;  // In MCUs.
  int restart_rows;      // The same in rows of MCUs, which makes it differ from scan to scan.
  int table_pairs;       // 0 is one for luma and one for chroma. 3 implies `optimize`.
  int orientation;       // The EXIF code; 0 for none.
  bool optimize;
  bool progressive;
  const jpeg_scan_info* scans;  // A progressive file's script; null for libjpeg's own.
  int scan_count;
  jpeg_pattern pattern;
  uint32_t seed;
} jpeg_recipe;

// Gray, 4:4:4, 4:2:2, 4:4:0, 4:2:0 and 4:1:1.
static const int kUsualSamplings[] = {0, 0x11, 0x21, 0x12, 0x22, 0x41};

static inline uint32_t scramble(uint32_t value) {
  value = (value ^ (value >> 16)) * 0x7feb352dU;
  value = (value ^ (value >> 15)) * 0x846ca68bU;
  return value ^ (value >> 16);
}

static inline uint8_t pattern_sample(const jpeg_recipe* recipe, int x, int y, int channel) {
  const uint32_t noise = scramble(scramble(recipe->seed + y) + 3 * x + channel);
  switch (recipe->pattern) {
    case PATTERN_NOISE:
      return (uint8_t)noise;
    case PATTERN_FLAT:
      return (uint8_t)(200 - 60 * channel);
    case PATTERN_TILES:
      return (uint8_t)(x % 8 * 37 + y % 8 * 91 * (channel + 1));
    default:  // Slopes with hard edges, and patches of grain.
      return (uint8_t)(x * (channel + 1) + y * (3 - channel) +
                       noise % (1 + (x / 24 + y / 16) % 40));
  }
}

// The caller frees the result.
static inline uint8_t* make_jpeg(const jpeg_recipe* recipe, size_t* size) {
  struct jpeg_compress_struct info;
  struct jpeg_error_mgr errors;
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  unsigned char* file = NULL;
  unsigned long file_size = 0;
  jpeg_mem_dest(&info, &file, &file_size);
  info.image_width = recipe->width;
  info.image_height = recipe->height;
  info.input_components = 3;
  info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, recipe->quality != 0 ? recipe->quality : 85, TRUE);
  if (recipe->sampling == 0) jpeg_set_colorspace(&info, JCS_GRAYSCALE);
  for (int c = 0; c < info.num_components; ++c) {
    jpeg_component_info* component = &info.comp_info[c];
    const int factors = c == 0 ? recipe->sampling : recipe->chroma_sampling;
    component->h_samp_factor = factors != 0 ? factors / 16 : 1;
    component->v_samp_factor = factors != 0 ? factors % 16 : 1;
    const int last_pair = recipe->table_pairs != 0 ? recipe->table_pairs - 1 : 1;
    component->dc_tbl_no = component->ac_tbl_no = c < last_pair ? c : last_pair;
  }
  info.optimize_coding = recipe->optimize || recipe->table_pairs == 3 ? TRUE : FALSE;
  info.restart_interval = recipe->restart_interval;
  info.restart_in_rows = recipe->restart_rows;
  if (recipe->progressive) jpeg_simple_progression(&info);
  if (recipe->scans != NULL) {
    info.scan_info = recipe->scans;
    info.num_scans = recipe->scan_count;
  }
  jpeg_start_compress(&info, TRUE);
  if (recipe->orientation != 0) {
    uint8_t exif[] = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0\0\0\0";
    exif[25] = (uint8_t)recipe->orientation;
    jpeg_write_marker(&info, JPEG_APP0 + 1, exif, sizeof(exif));
  }
  JSAMPROW row = (JSAMPROW)malloc((size_t)recipe->width * 3);
  for (int y = 0; y < recipe->height; ++y) {
    for (int i = 0; i < recipe->width * 3; ++i) row[i] = pattern_sample(recipe, i / 3, y, i % 3);
    jpeg_write_scanlines(&info, &row, 1);
  }
  free(row);
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  *size = file_size;
  return file;
}

static inline void leave_libjpeg(j_common_ptr info) { longjmp(*(jmp_buf*)info->client_data, 1); }

static inline void ignore_libjpeg_message(j_common_ptr info) { (void)info; }

// RGB as stored, which the caller frees; null if libjpeg-turbo refuses the file.
static inline uint8_t* libjpeg_rgb(const uint8_t* file, size_t size, int* width, int* height) {
  struct jpeg_decompress_struct info;
  struct jpeg_error_mgr errors;
  jmp_buf on_error;
  uint8_t* volatile pixels = NULL;
  info.err = jpeg_std_error(&errors);
  info.client_data = &on_error;
  errors.error_exit = leave_libjpeg;
  errors.output_message = ignore_libjpeg_message;
  jpeg_create_decompress(&info);
  if (setjmp(on_error) != 0) {
    jpeg_destroy_decompress(&info);
    free(pixels);
    return NULL;
  }
  jpeg_mem_src(&info, file, size);
  jpeg_read_header(&info, TRUE);
  info.out_color_space = JCS_RGB;
  jpeg_start_decompress(&info);
  *width = (int)info.output_width;
  *height = (int)info.output_height;
  pixels = (uint8_t*)malloc((size_t)*width * *height * 3);
  while (info.output_scanline < info.output_height) {
    JSAMPROW row = pixels + (size_t)info.output_scanline * *width * 3;
    jpeg_read_scanlines(&info, &row, 1);
  }
  jpeg_finish_decompress(&info);
  jpeg_destroy_decompress(&info);
  return pixels;
}

// NOLINTEND(modernize-use-nullptr)
