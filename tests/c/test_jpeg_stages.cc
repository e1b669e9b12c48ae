// The logic of the CUDA JPEG decoder, run on the host and compared with libjpeg-turbo.
#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "jpeg_emulator.h"
#include "jpeg_files.h"

// Last, because it defines `fail` as a macro.
#include <cmocka.h>

namespace feedline::jpeg {
namespace {

std::string name_of(const jpeg_recipe& recipe) {
  return cat(recipe.width, "x", recipe.height, " quality ", recipe.quality, " restart ",
             recipe.restart_interval, " pairs ", recipe.table_pairs, " pattern ", recipe.pattern,
             " orientation ", recipe.orientation, " sampling ", std::hex, recipe.sampling);
}

void expect_pixels(const Emulated& result, const Bytes& expected, const std::string& name) {
  if (!result.accepted) fail_msg("%s: not accepted, faults %u", name.c_str(), result.faults);
  if (result.pixels != expected) fail_msg("%s: the pixels differ", name.c_str());
  if (result.wrote_outside) fail_msg("%s: wrote outside the output", name.c_str());
}

void expect_exact(const jpeg_recipe& recipe) {
  static size_t skew = 0;
  const Bytes file = encode(recipe);
  expect_pixels(emulate(file, {}, ++skew % 16), reference(file), name_of(recipe));
}

// The result of `decode`, or the words of its refusal.
template <class Decode>
std::pair<Bytes, std::string> outcome_of(Decode decode) {
  try {
    return {decode(), ""};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

// On the host, and in the stages if they accept it, a window has the whole image's pixels and
// verdict. Returns how many windows the stages accepted.
int expect_windows(const Bytes& file, const DecodeOptions& options, int count, Draws& random,
                   const std::string& name) {
  const ImageHeader header = peek_image(file);
  const DecodedShape shape = decoded_shape(header, options);
  const auto [whole, refusal] = outcome_of([&] { return decode_on_host(file, options); });
  int accepted = 0;
  for (int i = 0; i < count; ++i) {
    const Rect window = draw_window(shape, random);
    const std::string where =
        cat(name, " at ", window.y, ",", window.x, " size ", window.height, ",", window.width);
    Bytes expected;
    for (int64_t y = window.y; refusal.empty() && y < window.y + window.height; ++y) {
      const auto row = whole.begin() + (y * shape.width + window.x) * shape.channels;
      expected.insert(expected.end(), row, row + window.width * shape.channels);
    }
    const auto [pixels, window_refusal] = outcome_of([&] {
      Bytes part(window.height * window.width * shape.channels);
      decode_window(file, header, options, window, part);
      return part;
    });
    assert_string_equal(window_refusal.c_str(), refusal.c_str());
    if (pixels != expected) fail_msg("%s: the host's pixels differ", where.c_str());
    const Emulated result = emulate(file, options, random() % 16, window);
    if (result.accepted) expect_pixels(result, expected, where);
    accepted += result.accepted;
  }
  return accepted;
}

// Whatever the stages accept, the host accepts too, with the same pixels. What they call
// truncated, so does the host.
Emulated expect_agreement(const Bytes& file, const std::string& name) {
  Emulated result;
  const DecodeOptions as_stored{.adjust_orientation = false};
  try {
    result = emulate(file, as_stored, file.size() % 16);
    Draws random{static_cast<uint32_t>(file.size())};
    expect_windows(file, {}, 1, random, name);
  } catch (const Error& error) {
    assert_true(error.status() == Status::kBadData);
  }
  assert_false(result.wrote_outside);
  if (result.truncated) {
    const std::string refusal = outcome_of([&] { return decode_on_host(file); }).second;
    if (refusal.find("truncated") == std::string::npos) fail_msg("%s is whole", name.c_str());
  }
  if (result.accepted) {
    expect_pixels(result, reference(file), name);
    expect_pixels(result, decode_on_host(file, as_stored), name);
  }
  return result;
}

void every_sampling_at_awkward_sizes(void**) {
  constexpr int kSides[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 70};
  Draws random;
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (const int sampling : kUsualSamplings) {
    for (const int width : kSides) {
      for (const int height : kSides) {
        expect_exact({.width = width,
                      .height = height,
                      .sampling = sampling,
                      .quality = 5 + below(96),
                      .restart_interval = below(2) == 0 ? 0 : 1 + below(4),
                      .table_pairs = 1 + below(3),
                      .optimize = below(2) == 0,
                      .pattern = PATTERN_NOISE,
                      .seed = random()});
      }
    }
  }
}

void rare_samplings_and_long_sides(void**) {
  const std::pair<int, int> kFactors[] = {{0x22, 0x12}, {0x22, 0x21}, {0x12, 0x12}, {0x21, 0x21},
                                          {0x41, 0x21}, {0x14, 0x11}, {0x42, 0x11}, {0x24, 0x11}};
  for (const auto& [luma, chroma] : kFactors) {
    for (const int interval : {0, 3}) {
      expect_exact({.width = 141,
                    .height = 75,
                    .sampling = luma,
                    .chroma_sampling = chroma,
                    .restart_interval = interval,
                    .table_pairs = 3});
    }
  }
  expect_exact({.width = 65500, .height = 1, .sampling = 0x22});
  expect_exact({.width = 1, .height = 65500, .sampling = 0x22});
}

// Each of these spans several thread blocks in every stage.
void large_scans_with_and_without_restarts(void**) {
  for (const int sampling : kUsualSamplings) {
    for (const int interval : {0, 1, 7, 300, 65535}) {
      for (const int pairs : {1, 2, 3}) {
        expect_exact({.width = 517,
                      .height = 389,
                      .sampling = sampling,
                      .quality = 95,
                      .restart_interval = interval,
                      .table_pairs = pairs,
                      .optimize = interval % 2 == 1});
      }
    }
  }
  expect_exact({.width = 2100, .height = 1400, .sampling = 0x11, .quality = 95});
  const Bytes three = encode({.width = 99, .height = 99, .sampling = 0x11, .table_pairs = 3});
  assert_int_equal(emulate(three).pair_count, 3);
}

// Noise at a high quality has few end-of-block codes, so it falls into step only slowly. Above 98
// it is a matter of luck whether it does in time.
void dense_noise_is_repaired(void**) {
  for (const int sampling : {0, 0x11}) {
    expect_exact({.width = 320,
                  .height = 240,
                  .sampling = sampling,
                  .quality = 98,
                  .optimize = true,
                  .pattern = PATTERN_NOISE});
  }
}

// Their walks never fall into step. A width of 500 breaks the repetition at the end of each row.
void repeating_scans_are_followed(void**) {
  for (const jpeg_pattern pattern : {PATTERN_FLAT, PATTERN_TILES}) {
    for (const int sampling : kUsualSamplings) {
      for (const int interval : {0, 20, 900}) {
        for (const auto& [width, height] : {std::pair{500, 200}, {1024, 768}}) {
          expect_exact({.width = width,
                        .height = height,
                        .sampling = sampling,
                        .quality = 95,
                        .restart_interval = interval,
                        .optimize = sampling == 0x11,
                        .pattern = pattern});
        }
      }
    }
  }
}

void scans_that_need_too_many_rounds_are_given_up(void**) {
  const jpeg_recipe tall{.width = 500, .height = 3200, .quality = 95, .pattern = PATTERN_TILES};
  assert_int_equal(expect_agreement(encode(tall), name_of(tall)).faults, kNoSync);
}

// The bits repeat from the first interval to the last, but each restart resets the state.
void restarts_within_a_repetition_are_heeded(void**) {
  Bytes file = encode({.width = 16, .height = 800, .sampling = 0x22, .restart_interval = 1});
  file.resize(scan_offset(file));
  for (int i = 0; i < 50; ++i) {
    file.resize(file.size() + 4001);
    file.insert(file.end(), {0xff, static_cast<uint8_t>(i == 49 ? 0xd9 : 0xd0 + i % 8)});
  }
  const uint32_t faults = expect_agreement(file, "zeros").faults;
  assert_int_equal(faults & (kLeftoverData | kNoSync), kLeftoverData);
}

void orientations_and_output_types(void**) {
  size_t skew = 0;
  for (int orientation = 1; orientation <= 8; ++orientation) {
    for (const auto& [width, height] : {std::pair{261, 131}, {128, 64}, {3, 70}, {1, 1}}) {
      for (const int sampling : {0, 0x22}) {
        const jpeg_recipe recipe{
            .width = width, .height = height, .sampling = sampling, .orientation = orientation};
        const Bytes file = encode(recipe);
        assert_int_equal(peek_image(file).orientation.transpose, orientation >= 5);
        for (const OutputType type :
             {OutputType::kRgb, OutputType::kBgr, OutputType::kGray, OutputType::kAnyData}) {
          expect_pixels(emulate(file, {.type = type}, ++skew % 17),
                        decode_on_host(file, {.type = type}), name_of(recipe));
        }
      }
    }
  }
}

void windows_of_every_sampling_and_orientation(void**) {
  const std::pair<int, int> kFactors[] = {{0, 0},    {0x11, 0},    {0x21, 0},    {0x12, 0},
                                          {0x22, 0}, {0x41, 0},    {0x22, 0x12}, {0x22, 0x21},
                                          {0x14, 0}, {0x41, 0x21}, {0x24, 0},    {0x31, 0}};
  constexpr OutputType kTypes[] = {OutputType::kRgb, OutputType::kBgr, OutputType::kGray};
  Draws random;
  for (const auto& [luma, chroma] : kFactors) {
    for (int orientation = 1; orientation <= 8; ++orientation) {
      for (const auto& [width, height] : {std::pair{150, 83}, {48, 64}, {5, 35}}) {
        const jpeg_recipe recipe{.width = width,
                                 .height = height,
                                 .sampling = luma,
                                 .chroma_sampling = chroma,
                                 .restart_interval = orientation % 3,
                                 .orientation = orientation,
                                 .progressive = orientation == 4,
                                 .pattern = PATTERN_NOISE};
        const int accepted = expect_windows(encode(recipe), {.type = kTypes[random() % 3]}, 12,
                                            random, name_of(recipe));
        assert_int_equal(accepted, recipe.progressive || luma == 0x31 ? 0 : 12);
      }
    }
  }
}

// libjpeg-turbo guesses what the missing scans held from each block's neighbours.
void windows_of_unfinished_progressive_files(void**) {
  const Bytes file = encode({.width = 150, .height = 83, .sampling = 0x22, .progressive = true});
  Draws random;
  for (size_t at = scan_offset(file); at + 1 < file.size(); ++at) {
    if (file[at] != 0xff || file[at + 1] != 0xc4) continue;
    expect_windows(with_inserted(Bytes(file.begin(), file.begin() + at), at, {0xff, 0xd9}), {}, 20,
                   random, cat("cut at ", at));
  }
}

void what_follows_the_scan_is_ignored(void**) {
  const Bytes file = encode({.width = 200, .height = 150, .sampling = 0x22, .restart_interval = 4});
  const Bytes second = encode({.width = 300, .height = 300, .restart_interval = 1});
  expect_pixels(emulate(with_inserted(file, file.size(), second)), reference(file), "two images");
  expect_pixels(emulate(with_inserted(file, file.size() - 2, {0xff, 0xff})), reference(file),
                "fill bytes");
}

void other_kinds_of_file_are_left_to_the_host(void**) {
  assert_false(emulate(encode({.width = 40, .height = 40, .progressive = true})).attempted);
  assert_false(emulate(encode({.width = 40, .height = 40, .sampling = 0x31})).attempted);
  for (const uint8_t lossless_or_arithmetic : {0xc3, 0xc9}) {
    Bytes file = encode({.width = 40, .height = 40, .pattern = PATTERN_NOISE});
    file[find_marker(file, 0xc0) + 1] = lossless_or_arithmetic;
    assert_false(emulate(file).attempted);
  }
}

void each_kind_of_damage_is_flagged(void**) {
  const Bytes plain = encode({.width = 200, .height = 150, .sampling = 0x22});
  const size_t middle = plain.size() / 2;
  const auto faults_of = [](const Bytes& file) {
    const Emulated result = emulate(file);
    assert_true(result.attempted && !result.accepted);
    return result.faults;
  };
  const Bytes half(plain.begin(), plain.begin() + middle);
  assert_int_equal(faults_of(half), kNoEnd);
  assert_int_equal(faults_of(with_inserted(half, middle, {0, 0xff, 0xd9})), 0);
  assert_int_equal(faults_of(with_inserted(plain, middle, {0, 0xff, 0xc4})), kBadMarker);
  assert_int_equal(faults_of(with_inserted(plain, middle, {0, 0xff, 0xd0})), kBadMarker);
  assert_int_equal(faults_of(with_inserted(plain, plain.size() - 2, {1, 2})), kLeftoverData);
  assert_true(faults_of(with_inserted(plain, scan_offset(plain), {0xff, 0, 0xff, 0})) & kBadCode);

  Bytes coarse = encode({.width = 16, .height = 16, .quality = 100, .pattern = PATTERN_NOISE});
  std::fill_n(&coarse[find_marker(coarse, 0xdb) + 5], kCoefficients, 255);
  assert_int_equal(faults_of(coarse), kOutOfRange);

  Bytes restarts = encode({.width = 200, .height = 150, .sampling = 0x22, .restart_interval = 9});
  const size_t marker = find_marker(restarts, 0xd3);
  assert_true(faults_of(with_inserted(restarts, marker, {1, 2})) & kLeftoverData);
  restarts[marker + 1] = 0xd5;
  assert_int_equal(faults_of(restarts), kBadMarker);
  restarts.erase(restarts.begin() + marker, restarts.begin() + marker + 2);
  assert_int_equal(faults_of(restarts), kBadMarker);
}

void truncated_files_are_judged_without_the_host(void**) {
  for (const int sampling : {0, 0x22}) {
    for (const int interval : {0, 2}) {
      const Bytes whole =
          encode({.width = 40, .height = 24, .sampling = sampling, .restart_interval = interval});
      size_t judged = 0;
      for (size_t size = scan_offset(whole); size < whole.size(); ++size) {
        judged += expect_agreement({whole.begin(), whole.begin() + size}, cat(size)).truncated;
      }
      assert_true(judged > (whole.size() - scan_offset(whole)) / 2);
      Bytes endless(whole.begin(), whole.begin() + find_marker(whole, 0xd9));
      endless.resize(whole.size() + 40);
      assert_false(expect_agreement(endless, "no end marker").truncated);
    }
  }
}

void damage(Bytes& file, Draws& random) {
  const size_t scan = scan_offset(file);
  const size_t at = scan + random() % (file.size() - scan);
  const size_t end = std::min(at + 1 + random() % 64, file.size());
  const size_t in_header = random() % scan;
  switch (random() % 9) {
    case 0:
      file.resize(at);
      file = with_inserted(file, at, {0xff, 0xd9});
      break;
    case 1:
      std::generate(file.begin() + at, file.begin() + end, [&] { return random() % 255; });
      break;
    case 2:
      file.erase(file.begin() + at, file.begin() + end);
      break;
    case 3:
      file = with_inserted(file, at, {0xff, static_cast<uint8_t>(0xd0 + random() % 10)});
      break;
    case 4:
      file[in_header] = random();
      break;
    case 5:
      file[in_header] ^= 1 << random() % 8;
      break;
    case 6:
      file.resize(at);
      break;
    case 7:
      file = with_inserted(file, at, {0xff, static_cast<uint8_t>(random())});
      break;
    default:
      file[at] ^= 1 << random() % 8;
  }
}

void random_damage_never_gives_other_pixels(void**) {
  Draws random;
  int accepted = 0;
  int flagged = 0;
  for (int i = 0; i < 72; ++i) {
    const bool large = i % 11 == 0;
    const Bytes original = encode({.width = large ? 400 : 67,
                                   .height = large ? 300 : 45,
                                   .sampling = kUsualSamplings[i % 6],
                                   .quality = 25 + i,
                                   .restart_interval = i / 6 % 3 * 2,
                                   .table_pairs = 1 + i / 18 % 3,
                                   .optimize = i % 5 < 2});
    for (int k = 0; k < 60; ++k) {
      Bytes file = original;
      damage(file, random);
      if (!matches(file)) continue;
      const Emulated result = expect_agreement(file, cat("file ", i, ", damage ", k));
      accepted += result.accepted;
      flagged += result.attempted && !result.accepted;
    }
  }
  assert_true(accepted > 500 && flagged > 500);
}

// Checks every JPEG under a folder of the test data. Returns how many were accepted and flagged.
std::pair<int, int> check_folder(const char* folder) {
  const char* root = std::getenv("FEEDLINE_TEST_DATA");
  if (root == nullptr) {
    print_message("FEEDLINE_TEST_DATA is not set\n");
    skip();
    return {};
  }
  std::pair<int, int> counts;
  for (const auto& [name, file] : jpeg_files_in(std::filesystem::path(root) / folder)) {
    const Emulated result = expect_agreement(file, name);
    counts.first += result.accepted;
    counts.second += result.attempted && !result.accepted;
  }
  print_message("%s: %d accepted, %d flagged\n", folder, counts.first, counts.second);
  return counts;
}

void real_photos(void**) {
  const auto [accepted, flagged] = check_folder("photos");
  assert_true(accepted > 0);
  assert_int_equal(flagged, 0);
}

void conformance_files(void**) {
  const auto [accepted, flagged] = check_folder("formats");
  assert_true(accepted > 10 * flagged);
}

}  // namespace
}  // namespace feedline::jpeg

int main() {
  using namespace feedline::jpeg;
  const CMUnitTest tests[] = {
      cmocka_unit_test(every_sampling_at_awkward_sizes),
      cmocka_unit_test(rare_samplings_and_long_sides),
      cmocka_unit_test(large_scans_with_and_without_restarts),
      cmocka_unit_test(dense_noise_is_repaired),
      cmocka_unit_test(repeating_scans_are_followed),
      cmocka_unit_test(scans_that_need_too_many_rounds_are_given_up),
      cmocka_unit_test(restarts_within_a_repetition_are_heeded),
      cmocka_unit_test(orientations_and_output_types),
      cmocka_unit_test(windows_of_every_sampling_and_orientation),
      cmocka_unit_test(windows_of_unfinished_progressive_files),
      cmocka_unit_test(what_follows_the_scan_is_ignored),
      cmocka_unit_test(other_kinds_of_file_are_left_to_the_host),
      cmocka_unit_test(each_kind_of_damage_is_flagged),
      cmocka_unit_test(truncated_files_are_judged_without_the_host),
      cmocka_unit_test(random_damage_never_gives_other_pixels),
      cmocka_unit_test(real_photos),
      cmocka_unit_test(conformance_files),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
