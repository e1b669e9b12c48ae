// Scan scripts for progressive JPEG files, and damage to such files. For C and C++.
#pragma once

#include "jpeg_support.h"

// NOLINTBEGIN(modernize-use-nullptr): this is C as well.

typedef struct {
  jpeg_scan_info scans[256];
  int count;
} jpeg_script;

typedef enum {
  SCRIPT_LIBJPEG,
  SCRIPT_SPLIT_DC,  // As mozjpeg's: a DC scan for each component, and luma split after 8.
  SCRIPT_SPECTRAL,  // As Photoshop's: narrow bands first, and nothing is refined.
  SCRIPT_DRAWN,
  SCRIPT_KINDS
} script_kind;

// `components` has a bit for each. `high_bit` is zero for a first scan.
static inline void add_scan(jpeg_script* script, int components, int first, int last, int high_bit,
                            int low_bit) {
  jpeg_scan_info scan = {0, {0}, first, last, high_bit, low_bit};
  for (int c = 0; c < 3; ++c) {
    if ((components >> c & 1) != 0) scan.component_index[scan.comps_in_scan++] = c;
  }
  if (scan.comps_in_scan != 0) script->scans[script->count++] = scan;
}

static inline int draw_below(uint32_t* state, int limit) {
  return (int)(scramble(++*state) % (uint32_t)limit);
}

// Any components share a DC scan. The AC bands come in any order, and a refinement may span the
// bands of several earlier scans, or a part of one.
static inline void add_drawn_scans(jpeg_script* script, int all, uint32_t seed) {
  uint32_t state = scramble(seed);
  const int dc_bit = draw_below(&state, 3);
  for (int bit = dc_bit; bit >= 0; --bit) {
    const int some = draw_below(&state, 8) & all;
    add_scan(script, some, 0, 0, bit == dc_bit ? 0 : bit + 1, bit);
    add_scan(script, all & ~some, 0, 0, bit == dc_bit ? 0 : bit + 1, bit);
  }
  const int ac_bit = draw_below(&state, 4);
  for (int bit = ac_bit; bit >= 0; --bit) {
    for (int c = 0; c < 3; ++c) {
      const int low = draw_below(&state, 8);
      const int high = low + draw_below(&state, 64 - low);
      const int bands[3][2] = {{1, low}, {low + 1, high}, {high + 1, 63}};
      const int turn = draw_below(&state, 3);
      for (int i = 0; i < 3; ++i) {
        const int* band = bands[(i + turn) % 3];
        if (band[0] > band[1]) continue;
        add_scan(script, all & 1 << c, band[0], band[1], bit == ac_bit ? 0 : bit + 1, bit);
      }
    }
  }
}

// The recipe points into the script.
static inline void use_script(jpeg_recipe* recipe, script_kind kind, jpeg_script* script) {
  const int all = recipe->sampling == 0 ? 1 : 7;
  script->count = 0;
  if (kind == SCRIPT_SPLIT_DC) {
    for (int c = 0; c < 3; ++c) add_scan(script, all & 1 << c, 0, 0, 0, 0);
    add_scan(script, 1, 1, 8, 0, 2);
    for (int c = 1; c < 3; ++c) add_scan(script, all & 1 << c, 1, 8, 0, 0);
    add_scan(script, 1, 9, 63, 0, 2);
    add_scan(script, 1, 1, 63, 2, 1);
    add_scan(script, 1, 1, 63, 1, 0);
    for (int c = 1; c < 3; ++c) add_scan(script, all & 1 << c, 9, 63, 0, 0);
  } else if (kind == SCRIPT_SPECTRAL) {
    add_scan(script, all, 0, 0, 0, 0);
    for (int c = 2; c >= 0; --c) add_scan(script, all & 1 << c, 1, 2, 0, 0);
    for (int c = 0; c < 3; ++c) add_scan(script, all & 1 << c, 3, 63, 0, 0);
  } else if (kind == SCRIPT_DRAWN) {
    add_drawn_scans(script, all, recipe->seed);
  }
  recipe->progressive = true;
  recipe->scans = script->count != 0 ? script->scans : NULL;
  recipe->scan_count = script->count;
}

// A recipe in which all but the size depends on the seed.
static inline jpeg_recipe varied_progressive(uint32_t seed, int width, int height,
                                             jpeg_script* script) {
  const jpeg_pattern patterns[] = {PATTERN_PHOTO, PATTERN_PHOTO, PATTERN_PHOTO, PATTERN_NOISE,
                                   PATTERN_NOISE, PATTERN_FLAT,  PATTERN_TILES};
  const int intervals[] = {0, 0, 0, 0, 1, 5, 128, 300};
  uint32_t state = scramble(seed + 1);
  jpeg_recipe recipe = {.width = width, .height = height, .seed = seed};
  recipe.sampling = kUsualSamplings[draw_below(&state, 6)];
  recipe.quality = draw_below(&state, 8) == 0 ? 100 : 5 + draw_below(&state, 95);
  recipe.restart_interval = intervals[draw_below(&state, 8)];
  recipe.restart_rows = draw_below(&state, 8) == 0 ? 1 : 0;
  recipe.table_pairs = 1 + draw_below(&state, 3);
  recipe.pattern = patterns[draw_below(&state, 7)];
  use_script(&recipe, (script_kind)(seed % SCRIPT_KINDS), script);
  return recipe;
}

// Harms the file in place, and returns its new size, which is no larger.
static inline size_t damage_progressive(uint8_t* file, size_t size, uint32_t seed) {
  uint32_t state = scramble(seed + 2);
  const size_t at = 3 + (size_t)draw_below(&state, (int)size - 11);
  size_t marker = at;  // The next that starts a scan or defines codes, or else the file's end.
  while (marker + 16 < size &&
         (file[marker] != 0xff || (file[marker + 1] != 0xda && file[marker + 1] != 0xc4))) {
    ++marker;
  }
  const size_t in_segment = marker + 1 + (size_t)draw_below(&state, 14);
  const size_t count = 1 + (size_t)draw_below(&state, 8);
  switch (draw_below(&state, 10)) {
    case 0:
      return at;
    case 1:  // The later scans are missing.
      file[marker + 1] = 0xd9;
      return marker + 2;
    case 2:
      file[at] = 0xff;
      file[at + 1] = (uint8_t)(0xd0 + draw_below(&state, 14));
      return size;
    case 3:
      for (size_t i = 0; i < count; ++i) file[at + i] = (uint8_t)draw_below(&state, 255);
      return size;
    case 4:
      memmove(file + at, file + at + count, size - at - count);
      return size - count;
    case 5:
    case 6:
      if (in_segment < size) file[in_segment] ^= 1 << draw_below(&state, 8);
      return size;
    default:
      file[at] ^= 1 << draw_below(&state, 8);
      return size;
  }
}

// NOLINTEND(modernize-use-nullptr)
