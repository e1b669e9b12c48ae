// The logic of the progressive CUDA JPEG decoder, run on the host and compared with libjpeg-turbo.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "codec/image_window.h"
#include "jpeg_files.h"
#include "progressive_emulator.h"
#include "progressive_support.h"

// Last, because it defines `fail` as a macro.
#include <cmocka.h>

namespace feedline::jpeg::progressive {
namespace {

constexpr DecodeOptions kAsStored = {.adjust_orientation = false};

void expect_pixels(const Emulated& result, const Bytes& expected, const std::string& name) {
  if (!result.attempted) fail_msg("%s: not attempted", name.c_str());
  if (!result.accepted) fail_msg("%s: not accepted", name.c_str());
  if (result.pixels != expected) fail_msg("%s: the pixels differ", name.c_str());
  if (result.wrote_outside) fail_msg("%s: wrote outside the output", name.c_str());
}

void expect_exact(const Bytes& file, const std::string& name) {
  expect_pixels(emulate(file, kAsStored, file.size() % 16), reference(file), name);
}

Bytes varied(uint32_t seed, int width, int height) {
  jpeg_script script;
  return encode(varied_progressive(seed, width, height, &script));
}

Bytes scripted(jpeg_recipe recipe, script_kind kind) {
  jpeg_script script;
  use_script(&recipe, kind, &script);
  return encode(recipe);
}

Bytes scripted(jpeg_recipe recipe, const jpeg_script& script) {
  recipe.scans = script.scans;
  recipe.scan_count = script.count;
  return encode(recipe);
}

// Whatever the stages accept, the host accepts too, with the same pixels and no warning.
Emulated expect_agreement(const Bytes& file, const DecodeOptions& options, bool whole,
                          Draws& random, const std::string& name) {
  ImageHeader header;
  DecodedShape shape;
  try {
    header = peek_image(file);
    shape = decoded_shape(header, options);
  } catch (const Error&) {
    return {};
  }
  const Rect window = whole ? Rect{0, 0, shape.height, shape.width} : draw_window(shape, random);
  Emulated result = emulate(file, options, random() % 16, window);
  assert_false(result.wrote_outside);
  if (!result.accepted) return result;
  Bytes expected(result.pixels.size());
  if (decode_window(file, header, options, window, expected) != Omission::kNone) {
    fail_msg("%s: the host warns", name.c_str());
  }
  expect_pixels(result, expected, name);
  return result;
}

// Where each scan's header starts.
std::vector<size_t> scan_markers(const Bytes& file) {
  std::vector<size_t> markers;
  for (size_t at = find_marker(file, 0xda); at + 1 < file.size(); ++at) {
    if (file[at] == 0xff && file[at + 1] == 0xda) markers.push_back(at);
  }
  return markers;
}

size_t data_after(const Bytes& file, size_t marker) { return marker + 2 + file[marker + 3]; }

void every_sampling_and_script_at_awkward_sizes(void**) {
  constexpr int kSides[] = {1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 31, 33, 70};
  uint32_t seed = 0;
  for (const int width : kSides) {
    for (const int height : kSides) {
      for (int i = 0; i < 3; ++i, ++seed) expect_exact(varied(seed, width, height), cat(seed));
    }
  }
}

// These have many groups, stretches and chunks in a scan.
void large_scans_with_and_without_restarts(void**) {
  for (uint32_t seed = 0; seed < 48; ++seed) expect_exact(varied(seed, 389, 261), cat(seed));
  const jpeg_recipe dense = {
      .width = 200, .height = 200, .sampling = 0x11, .quality = 100, .pattern = PATTERN_NOISE};
  expect_exact(scripted(dense, SCRIPT_LIBJPEG), "dense refinements");
  expect_exact(scripted(dense, SCRIPT_SPECTRAL), "dense first scans");
  // One code announces at most 32,767 empty blocks.
  expect_exact(scripted({.width = 1600, .height = 1400, .pattern = PATTERN_FLAT}, SCRIPT_LIBJPEG),
               "flat");
}

void rare_samplings_and_long_sides(void**) {
  const std::pair<int, int> kFactors[] = {{0x22, 0x12}, {0x22, 0x21}, {0x12, 0x12}, {0x21, 0x21},
                                          {0x41, 0x21}, {0x14, 0x11}, {0x42, 0x11}, {0x24, 0x11}};
  uint32_t seed = 0;
  for (const auto& [luma, chroma] : kFactors) {
    for (const script_kind kind : {SCRIPT_LIBJPEG, SCRIPT_DRAWN}) {
      const jpeg_recipe recipe = {.width = 141,
                                  .height = 75,
                                  .sampling = luma,
                                  .chroma_sampling = chroma,
                                  .restart_interval = static_cast<int>(++seed % 3),
                                  .seed = seed};
      expect_exact(scripted(recipe, kind), cat(seed));
    }
  }
  expect_exact(scripted({.width = 65500, .height = 1, .sampling = 0x22}, SCRIPT_LIBJPEG), "wide");
  expect_exact(scripted({.width = 1, .height = 65500, .sampling = 0x22}, SCRIPT_LIBJPEG), "tall");
  Bytes gray = scripted({.width = 41, .height = 23}, SCRIPT_LIBJPEG);
  gray[find_marker(gray, 0xc2) + 11] = 0x22;
  expect_exact(gray, "gray with sampling factors");
}

void windows_orientations_and_output_types(void**) {
  Draws random;
  for (uint32_t seed = 0; seed < 64; ++seed) {
    jpeg_script script;
    jpeg_recipe recipe = varied_progressive(seed, seed % 3 == 0 ? 13 : 150, 83, &script);
    recipe.orientation = static_cast<int>(1 + seed / 4 % 8);
    const Bytes file = encode(recipe);
    for (const OutputType type :
         {OutputType::kRgb, OutputType::kBgr, OutputType::kGray, OutputType::kAnyData}) {
      assert_true(expect_agreement(file, {.type = type}, false, random, cat(seed)).accepted);
    }
  }
}

// On a GPU a scan may run before any earlier one that it does not wait for.
void scans_wait_for_all_that_they_need(void**) {
  for (uint32_t seed = 0; seed < 24; ++seed) {
    const Bytes file = scripted({.width = 70, .height = 50, .sampling = 0x22, .seed = seed},
                                seed == 0 ? SCRIPT_LIBJPEG : SCRIPT_DRAWN);
    Plan plan = plan_for(file, peek_image(file), {}, {0, 0, 50, 70}).value();
    std::vector<Scan> left = std::exchange(plan.script.scans, {});
    while (!left.empty()) {
      auto last = left.end() - 1;
      const auto is_awaited = [&](const Scan& earlier) { return last->builds_on(earlier); };
      while (std::any_of(left.begin(), last, is_awaited)) --last;
      plan.script.scans.push_back(*last);
      left.erase(last);
    }
    expect_pixels(emulate(file, plan), reference(file), cat(seed));
  }
}

Bytes quantizer_segment(uint8_t table, bool wide) {
  Bytes segment = {0xff, 0xdb, 0, static_cast<uint8_t>(wide ? 131 : 67),
                   static_cast<uint8_t>(table + (wide ? 16 : 0))};
  for (uint8_t k = 1; k <= kCoefficients; ++k) {
    if (wide) segment.push_back(k == kCoefficients ? 1 : 0);
    segment.push_back(k);
  }
  return segment;
}

void segments_between_scans_are_heeded(void**) {
  const Bytes file = scripted({.width = 70, .height = 50, .sampling = 0x22}, SCRIPT_SPLIT_DC);
  const std::vector<size_t> scans = scan_markers(file);
  // A component keeps the quantizers of its first scan, so these change Cr's alone.
  for (const bool wide : {false, true}) {
    const Bytes changed = with_inserted(file, scans[2], quantizer_segment(1, wide));
    assert_true(reference(changed) != reference(file));
    expect_exact(changed, "new quantizers");
  }
  expect_exact(with_inserted(file, scans[3], quantizer_segment(0, false)), "late quantizers");
  expect_exact(with_inserted(file, scans[4], {0xff, 0xfe, 0, 4, 0xff, 0xd9}), "a comment");
  expect_exact(with_inserted(file, scans[4], {0xff, 0xff}), "fill bytes");
  expect_exact(with_inserted(file, file.size() - 2, {1, 2, 3}), "stray bytes");
  expect_exact(with_inserted(file, file.size(), file), "a second image");
}

// libjpeg-turbo smooths the blocks unless their first ten coefficients are complete.
void unfinished_scripts_are_taken_unless_they_are_smoothed(void**) {
  const jpeg_recipe recipe = {.width = 70, .height = 50};
  for (const int last : {5, 8, 9, 10, 40}) {
    for (const bool has_high_bits : {false, true}) {
      jpeg_script script{};
      add_scan(&script, 1, 0, 0, 0, 0);
      add_scan(&script, 1, 1, last, 0, 0);
      if (has_high_bits) add_scan(&script, 1, last + 1, 63, 0, 2);
      const Bytes file = scripted(recipe, script);
      assert_int_equal(emulate(file).attempted, last >= 9);
      if (last >= 9) expect_exact(file, cat(last));
    }
  }
}

void scripts_are_limited_by_their_cost(void**) {
  const auto one_by_one = [](int components, int low_bit) {
    jpeg_script script{};
    add_scan(&script, components, 0, 0, 0, 0);
    for (int k = 1; k < kCoefficients; ++k) {
      for (int c = 0; c < 3; ++c) add_scan(&script, components & 1 << c, k, k, 0, low_bit);
    }
    for (int k = 1; k < kCoefficients && low_bit == 1; ++k) add_scan(&script, 1, k, k, 1, 0);
    return script;
  };
  const jpeg_recipe color = {.width = 40, .height = 40, .sampling = 0x11, .quality = 98};
  expect_exact(scripted(color, one_by_one(7, 0)), "190 scans");
  expect_exact(scripted({.width = 40, .height = 40, .quality = 98}, one_by_one(1, 1)), "127 scans");
  const jpeg_recipe large = {.width = 1100, .height = 1100, .pattern = PATTERN_FLAT};
  assert_false(emulate(scripted(large, one_by_one(1, 0))).attempted);

  Bytes boastful = scripted({.width = 40, .height = 40}, SCRIPT_LIBJPEG);
  std::fill_n(&boastful[find_marker(boastful, 0xc2) + 5], 4, 0x20);
  assert_false(emulate(boastful).attempted);
}

void other_kinds_of_file_are_left_to_the_host(void**) {
  assert_false(emulate(encode({.width = 40, .height = 40})).attempted);
  assert_false(
      emulate(scripted({.width = 40, .height = 40, .sampling = 0x31}, SCRIPT_LIBJPEG)).attempted);
  const Bytes file = scripted({.width = 40, .height = 40, .sampling = 0x22}, SCRIPT_LIBJPEG);
  assert_false(emulate(file, {.type = OutputType::kAnyData, .wide = true}).attempted);
  Bytes arithmetic = file;
  arithmetic[find_marker(file, 0xc2) + 1] = 0xca;
  assert_false(emulate(arithmetic).attempted);
  for (size_t size = scan_offset(file); size < file.size(); ++size) {
    assert_false(emulate(Bytes(file.begin(), file.begin() + size)).attempted);
  }
  const size_t last_scan = scan_markers(file).back();
  const Bytes again(file.begin() + last_scan, file.end() - 2);
  assert_false(emulate(with_inserted(file, last_scan, again)).attempted);
}

void each_kind_of_damage_is_flagged(void**) {
  const auto progress_of = [](const Bytes& file) {
    const Emulated result = emulate(file);
    assert_true(result.attempted && !result.accepted);
    return result.progress;
  };
  const jpeg_recipe recipe = {.width = 200, .height = 150, .restart_interval = 200};
  const Bytes file = scripted(recipe, SCRIPT_LIBJPEG);
  const std::vector<size_t> scans = scan_markers(file);
  // The first DC scan, a first AC scan, and a refinement.
  for (const size_t scan : {scans[0], scans[2], scans[5]}) {
    const size_t data = data_after(file, scan);
    assert_true(progress_of(with_inserted(file, data, {0xff, 0, 0xff, 0})).damaged);
    const auto marker_from = [&](size_t at) {
      while (file[at] != 0xff || file[at + 1] == 0) ++at;
      return at;
    };
    const size_t restart = marker_from(data);
    assert_true(progress_of(with_inserted(file, restart, {1})).damaged);
    const size_t end = marker_from(marker_from(restart + 2) + 2);
    Bytes shorter = file;
    shorter.erase(shorter.begin() + end - 4, shorter.begin() + end);
    assert_true(progress_of(shorter).damaged);
  }

  Bytes coarse = scripted({.width = 16, .height = 16, .quality = 100, .pattern = PATTERN_NOISE},
                          SCRIPT_LIBJPEG);
  std::fill_n(&coarse[find_marker(coarse, 0xdb) + 5], kCoefficients, 255);
  assert_true(progress_of(coarse).out_of_range);
}

// Every difference is 32,767. The window's one block is in range, but libjpeg-turbo's sum
// overflows.
void a_dc_sum_that_overflows_is_flagged(void**) {
  const Bytes sound = scripted(
      {.width = 2056, .height = 2048, .quality = 100, .pattern = PATTERN_FLAT}, SCRIPT_SPECTRAL);
  const size_t scan = find_marker(sound, 0xda);
  Bytes file(sound.begin(), sound.begin() + scan);
  Bytes codes = {0xff, 0xc4, 0, 20, 0, 1};
  codes.resize(21);
  codes.push_back(15);
  file.insert(file.end(), codes.begin(), codes.end());
  file.insert(file.end(), sound.begin() + scan, sound.begin() + data_after(sound, scan));
  for (int i = 0; i < 257 * 256; ++i) file.insert(file.end(), {0x7f, 0xff, 0});
  const Bytes rest(sound.begin() + scan, sound.end());
  file.insert(file.end(), rest.begin() + find_marker(rest, 0xc4), rest.end());
  assert_true(reference(file).empty());
  assert_true(emulate(file, {}, 0, Rect{0, 8, 8, 8}).progress.damaged);
}

void random_damage_never_gives_other_pixels(void**) {
  Draws random;
  int accepted = 0;
  int flagged = 0;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    const Bytes original = seed % 11 == 0 ? varied(seed, 200, 150) : varied(seed, 45, 37);
    for (uint32_t i = 0; i < 50; ++i) {
      Bytes file = original;
      file.resize(damage_progressive(file.data(), file.size(), random()));
      const Emulated result = expect_agreement(file, {}, i % 4 != 0, random, cat(seed, " ", i));
      accepted += result.accepted;
      flagged += result.attempted && !result.accepted;
    }
  }
  assert_true(accepted > 300 && flagged > 200);
}

void conformance_files(void**) {
  const char* root = std::getenv("FEEDLINE_TEST_DATA");
  if (root == nullptr) {
    print_message("FEEDLINE_TEST_DATA is not set\n");
    skip();
    return;
  }
  Draws random;
  int accepted = 0;
  for (const auto& [name, file] : jpeg_files_in(std::filesystem::path(root) / "formats")) {
    const Emulated result = expect_agreement(file, {}, true, random, name);
    assert_int_equal(expect_agreement(file, {}, false, random, name).accepted, result.attempted);
    accepted += result.accepted;
  }
  print_message("%d accepted\n", accepted);
  assert_true(accepted > 0);
}

}  // namespace
}  // namespace feedline::jpeg::progressive

int main() {
  using namespace feedline::jpeg::progressive;
  const CMUnitTest tests[] = {
      cmocka_unit_test(every_sampling_and_script_at_awkward_sizes),
      cmocka_unit_test(large_scans_with_and_without_restarts),
      cmocka_unit_test(rare_samplings_and_long_sides),
      cmocka_unit_test(windows_orientations_and_output_types),
      cmocka_unit_test(scans_wait_for_all_that_they_need),
      cmocka_unit_test(segments_between_scans_are_heeded),
      cmocka_unit_test(unfinished_scripts_are_taken_unless_they_are_smoothed),
      cmocka_unit_test(scripts_are_limited_by_their_cost),
      cmocka_unit_test(other_kinds_of_file_are_left_to_the_host),
      cmocka_unit_test(each_kind_of_damage_is_flagged),
      cmocka_unit_test(a_dc_sum_that_overflows_is_flagged),
      cmocka_unit_test(random_damage_never_gives_other_pixels),
      cmocka_unit_test(conformance_files),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
