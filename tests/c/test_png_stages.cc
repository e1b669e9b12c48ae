// The logic of the CUDA PNG decoder, run on the host. It is compared with the host's decoder, and
// that with libpng.
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

#include "base/error.h"
#include "codec/image_window.h"
#include "codec/png/host.h"
#include "png_emulator.h"
#include "png_support.h"

// Last, because it defines `fail` as a macro.
#include <cmocka.h>

namespace feedline::png {
namespace {

using Random = std::mt19937;

// The same sequence in every run.
Random seeded(uint32_t seed) { return Random(seed); }

// What the filtered bytes look like. Any bytes are some image's, so none is filtered here.
enum class Content : uint8_t { kPhoto, kNoise, kFlat, kMask, kFarCopies };

struct Recipe {
  uint32_t width = 61;
  uint32_t height = 43;
  uint8_t color_type = PNG_COLOR_TYPE_RGB;
  uint8_t depth = 8;
  bool interlaced = false;
  Content content = Content::kPhoto;
  int level = 6;
  int strategy = Z_DEFAULT_STRATEGY;
  int window_bits = MAX_WBITS;
  size_t flush_every = 0;  // Bytes of rows.
  size_t chunk_size = 8192;
  uint8_t orientation = 1;
};

constexpr std::pair<uint8_t, uint8_t> kTypesAndDepths[] = {
    {0, 1}, {0, 2}, {0, 4}, {0, 8}, {0, 16}, {2, 8}, {2, 16}, {3, 1},
    {3, 2}, {3, 4}, {3, 8}, {4, 8}, {4, 16}, {6, 8}, {6, 16}};

uint8_t next_byte(Content content, const Bytes& before, Random& random) {
  const uint32_t draw = random();
  switch (content) {
    case Content::kPhoto:
      return std::popcount(draw % 4096) - 6 + (draw >> 26 == 0 ? draw >> 16 : 0);
    case Content::kNoise:
      return draw;
    case Content::kFlat:
      return 0;
    case Content::kMask:
      return draw % 300 == 0 ? draw >> 28 : before.back();
    default:
      return before.size() < 32'000 || draw % 500 == 0 ? draw >> 24 : before.end()[-32'000];
  }
}

Bytes rows_of(const Recipe& recipe) {
  constexpr int kChannels[] = {1, 0, 3, 1, 2, 0, 4};
  Random random = seeded(recipe.width * recipe.height + recipe.depth);
  Bytes rows;
  for (int pass = 0; pass < (recipe.interlaced ? 7 : 1); ++pass) {
    const size_t width = recipe.interlaced ? PNG_PASS_COLS(recipe.width, pass) : recipe.width;
    const size_t height = recipe.interlaced ? PNG_PASS_ROWS(recipe.height, pass) : recipe.height;
    const size_t row_bytes = (width * kChannels[recipe.color_type] * recipe.depth + 7) / 8;
    for (size_t y = 0; y < height && width != 0; ++y) {
      rows.push_back(recipe.content == Content::kFlat ? 0 : random() % 5);
      for (size_t i = 0; i < row_bytes; ++i)
        rows.push_back(next_byte(recipe.content, rows, random));
    }
  }
  return rows;
}

Bytes deflated(Bytes rows, const Recipe& recipe = {}) {
  Bytes packed(2 * rows.size() + 4096);
  z_stream stream{.next_out = packed.data(), .avail_out = static_cast<uInt>(packed.size())};
  deflateInit2(&stream, recipe.level, Z_DEFLATED, recipe.window_bits, 8, recipe.strategy);
  const size_t step = recipe.flush_every == 0 ? rows.size() : recipe.flush_every;
  for (size_t at = 0; at < rows.size(); at += step) {
    stream.next_in = &rows[at];
    stream.avail_in = std::min(step, rows.size() - at);
    const int flush = at / step % 2 == 0 ? Z_SYNC_FLUSH : Z_PARTIAL_FLUSH;
    deflate(&stream, at + step < rows.size() ? flush : Z_FINISH);
  }
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

Bytes file_of(const Recipe& recipe, const Bytes& stream) {
  Bytes file = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
  Bytes header;
  append_number(header, recipe.width);
  append_number(header, recipe.height);
  header.insert(header.end(), {recipe.depth, recipe.color_type, 0, 0, recipe.interlaced});
  append_chunk(file, "IHDR", header);
  if (recipe.color_type == PNG_COLOR_TYPE_PALETTE) {
    Bytes colors(3 * std::min(1 << recipe.depth, 200));  // Some indices have no colour.
    std::ranges::generate(colors, seeded(recipe.depth));
    append_chunk(file, "PLTE", colors);
    append_chunk(file, "tRNS", Bytes{7});
  }
  if (recipe.orientation != 1) {
    append_chunk(file, "eXIf", Bytes{'M', 'M',  0, 42, 0, 0, 0, 8, 0, 1,
                                     1,   0x12, 0, 3,  0, 0, 0, 1, 0, recipe.orientation,
                                     0,   0,    0, 0,  0, 0});
  }
  for (size_t at = 0; at < stream.size(); at += recipe.chunk_size) {
    append_chunk(file, "IDAT", {&stream[at], std::min(recipe.chunk_size, stream.size() - at)});
    if (at % 3 == 1) append_chunk(file, "IDAT", {});
  }
  append_chunk(file, "IEND", {});
  return file;
}

Bytes file_of(const Recipe& recipe) { return file_of(recipe, deflated(rows_of(recipe), recipe)); }

std::string name_of(const Recipe& recipe) {
  return cat(recipe.width, "x", recipe.height, " type ", +recipe.color_type, " depth ",
             +recipe.depth, " interlaced ", recipe.interlaced, " content ",
             static_cast<int>(recipe.content), " level ", recipe.level, " strategy ",
             recipe.strategy, " orientation ", +recipe.orientation);
}

struct Outcome {
  Bytes pixels;
  std::string refusal;
  Omission omission = Omission::kNone;
};

Outcome on_host(const Bytes& file, const DecodeOptions& options = {},
                std::optional<Rect> window = {}) {
  try {
    const ImageHeader header = peek_image(file);
    const DecodedShape shape = decoded_shape(header, options);
    if (!window) window = {0, 0, shape.height, shape.width};
    Bytes pixels(window->height * window->width * shape.channels * (options.wide ? 2 : 1));
    const Omission omission = decode_window(file, header, options, *window, pixels);
    return {pixels, "", omission};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

// The host gives libpng's verdict and pixels, and the stages give those pixels or none.
Emulated expect_agreement(const Bytes& file, const std::string& name) {
  static size_t skew = 0;
  DecodeOptions options = {.type = OutputType::kAnyData, .adjust_orientation = false};
  try {
    options.wide = peek_image(file).bit_depth == 16;
  } catch (const Error&) {
    return {};
  }
  Bytes expected;
  if (!read_with_libpng(file, expected)) expected.clear();
  if (on_host(file, options).pixels != expected) fail_msg("%s: the host differs", name.c_str());
  Emulated result = emulate(file, options, ++skew % 16);
  if (result.accepted && result.pixels != expected) fail_msg("%s: the stages differ", name.c_str());
  if (result.wrote_outside) fail_msg("%s: wrote outside the output", name.c_str());
  return result;
}

Emulated expect_exact(const Recipe& recipe) {
  Emulated result = expect_agreement(file_of(recipe), name_of(recipe));
  if (!result.accepted) fail_msg("%s: not accepted", name_of(recipe).c_str());
  return result;
}

void every_type_and_depth_at_awkward_sizes(void**) {
  const std::pair<uint32_t, uint32_t> sizes[] = {{1, 1}, {2, 3}, {5, 1}, {9, 17}, {129, 33}};
  for (const auto& [color_type, depth] : kTypesAndDepths) {
    for (const auto& [width, height] : sizes) {
      for (const bool interlaced : {false, true}) {
        expect_exact({width, height, color_type, depth, interlaced, Content::kNoise});
      }
    }
  }
}

void long_sides_and_several_bands(void**) {
  expect_exact({.width = 1, .height = 1500});
  expect_exact({.width = 20'000, .height = 2});
  expect_exact({.width = 37, .height = 1024});
  expect_exact({.width = 37, .height = 1027, .interlaced = true});
  expect_exact({.width = 127, .height = 128, .color_type = PNG_COLOR_TYPE_GRAY});  // One tile.
}

void every_kind_of_block_and_content(void**) {
  for (const Content content :
       {Content::kPhoto, Content::kNoise, Content::kFlat, Content::kMask, Content::kFarCopies}) {
    Recipe recipe = {.width = 250, .height = 140, .content = content};
    for (const int level : {0, 1, 6}) {
      recipe.level = level;
      expect_exact(recipe);
    }
    for (const int strategy : {Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED}) {
      recipe.strategy = strategy;
      expect_exact(recipe);
    }
  }
  expect_exact({.width = 1500, .height = 700, .content = Content::kFlat});
  expect_exact({.width = 250, .height = 140, .flush_every = 20'000});
  expect_exact({.width = 9, .height = 9, .window_bits = 9});
}

void chunks_of_any_size_are_joined(void**) {
  for (const size_t size : {1, 2, 7, 16, 17, 100, 1 << 20}) expect_exact({.chunk_size = size});
}

void large_files_are_split(void**) {
  const Emulated photo = expect_exact({.width = 600, .height = 400, .level = 1});
  assert_true(photo.true_pieces >= 5);
  assert_int_equal(photo.false_pieces, 0);
  const Recipe fixed = {.width = 400, .height = 200, .level = 1, .strategy = Z_FIXED};
  assert_int_equal(expect_exact(fixed).true_pieces, 1);
}

void headers_within_stored_bytes_mislead_nobody(void**) {
  const Bytes inner = deflated(rows_of({.width = 400, .height = 300}), {.level = 1});
  const Recipe recipe = {.width = 50'000, .height = 3, .color_type = 0, .level = 0};
  Bytes rows(inner.begin(), inner.begin() + 3 * 50'001);
  for (int y = 0; y < 3; ++y) rows[y * 50'001] = 1;
  const Emulated result = expect_agreement(file_of(recipe, deflated(rows, recipe)), "nested");
  assert_true(result.accepted);
  assert_true(result.false_pieces > 0);
}

Rect draw_window(const DecodedShape& shape, Random& random) {
  const int64_t y = random() % 4 == 0 ? 0 : random() % shape.height;
  const int64_t x = random() % 4 == 0 ? 0 : random() % shape.width;
  const auto extent = [&](int64_t room) -> int64_t {
    return random() % 4 == 0 ? room : 1 + random() % room;
  };
  return {y, x, extent(shape.height - y), extent(shape.width - x)};
}

void windows_of_every_output_type_and_orientation(void**) {
  const DecodeOptions choices[] = {{OutputType::kRgb},
                                   {OutputType::kBgr},
                                   {OutputType::kGray},
                                   {OutputType::kAnyData},
                                   {.type = OutputType::kAnyData, .wide = true}};
  Random random = seeded(1);
  for (const auto& [color_type, depth] : kTypesAndDepths) {
    for (uint8_t orientation = 1; orientation <= 8; ++orientation) {
      Recipe recipe = {45, 31, color_type, depth, random() % 2 == 0, Content::kNoise};
      recipe.orientation = orientation;
      const Bytes file = file_of(recipe);
      assert_int_equal(peek_image(file).orientation.transpose, orientation > 4);
      for (const DecodeOptions& options : choices) {
        const Rect window = draw_window(decoded_shape(peek_image(file), options), random);
        const Emulated result = emulate(file, options, random() % 16, window);
        if (!result.accepted || result.wrote_outside ||
            result.pixels != on_host(file, options, window).pixels) {
          fail_msg("%s: output type %d", name_of(recipe).c_str(), static_cast<int>(options.type));
        }
      }
    }
  }
}

void what_the_host_warns_of_is_left_to_it(void**) {
  const Recipe dark = {.width = 2, .height = 1, .color_type = PNG_COLOR_TYPE_GRAY, .depth = 16};
  const Bytes mask = file_of(dark, deflated({0, 0, 7, 0, 9}));
  assert_true(on_host(mask).omission == Omission::kLowBytes);
  assert_false(emulate(mask).accepted);
  assert_true(emulate(mask, {.type = OutputType::kAnyData, .wide = true}).accepted);

  Bytes animated = file_of(Recipe{});
  Bytes control;
  append_chunk(control, "acTL", Bytes{0, 0, 0, 2, 0, 0, 0, 0});
  animated.insert(animated.begin() + 33, control.begin(), control.end());
  assert_true(on_host(animated).omission == Omission::kLaterImages);
  assert_false(emulate(animated).attempted);
}

void each_kind_of_damage_is_flagged(void**) {
  const Recipe recipe;
  const Bytes rows = rows_of(recipe);
  const Bytes sound = deflated(rows);
  const auto outcome = [&](const Bytes& stream) {
    const Emulated result = expect_agreement(file_of(recipe, stream), "damaged");
    assert_true(result.attempted && !result.accepted);
    return result.progress;
  };
  Bytes wrong_sum = sound;
  wrong_sum.back() ^= 1;
  assert_true(outcome(wrong_sum).linked);
  assert_false(outcome({sound.begin(), sound.end() - 1}).linked);
  assert_false(outcome({sound.begin(), sound.begin() + sound.size() / 2}).linked);
  assert_false(outcome(deflated({rows.begin(), rows.end() - 1})).linked);
  Bytes changed = rows;
  changed.push_back(0);
  assert_false(outcome(deflated(changed)).linked);

  // In the last row, which this window does not need.
  changed = rows;
  changed[rows.size() / recipe.height * (recipe.height - 1)] = 5;
  const Emulated corner = emulate(file_of(recipe, deflated(changed)), {}, 0, Rect{0, 0, 1, 1});
  assert_int_equal(corner.progress.faults, Progress::kUnknownFilter);

  // A fixed block whose first token copies three bytes from before the stream.
  const Recipe tiny = {.width = 2, .height = 1, .color_type = PNG_COLOR_TYPE_GRAY};
  const Bytes early = file_of(tiny, {0x78, 0x01, 0x03, 0x02, 0x00, 0, 3, 0, 1});
  assert_true(expect_agreement(early, "early").progress.faults & Progress::kMatchBeforeStart);
}

void odd_streams_get_libpngs_verdict(void**) {
  const Recipe recipe = {.width = 250, .height = 140, .content = Content::kFarCopies};
  Bytes stream = deflated(rows_of(recipe));
  stream.insert(stream.end(), 20, 'x');
  assert_true(expect_agreement(file_of(recipe, stream), "bytes after the stream").accepted);
  stream[0] = 0x28;  // A window of 1 KiB, which the matches exceed.
  stream[1] = 0x15;
  assert_false(expect_agreement(file_of(recipe, stream), "a small window").attempted);
  assert_false(on_host(file_of(recipe, stream)).refusal.empty());

  const Emulated flushed = expect_agreement(file_of({.flush_every = 100}), "many small blocks");
  assert_true(flushed.attempted && !flushed.accepted);
  const Bytes whole = file_of({.chunk_size = 1000});
  for (size_t cut = 1; cut < 30; ++cut) {
    const Emulated result = expect_agreement({whole.begin(), whole.end() - cut}, cat("cut ", cut));
    assert_true(cut > 12 || result.accepted);
  }
}

void a_piece_that_takes_too_long_is_given_up(void**) {
  const auto after_empty_blocks = [](uint32_t count) {
    Bytes stream = deflated(rows_of({}));
    for (uint32_t i = 0; i < count; ++i) stream.insert(stream.begin() + 2, {0, 0, 0, 255, 255});
    assert_true(on_host(file_of({}, stream)).refusal.empty());
    return expect_agreement(file_of({}, stream), "empty blocks");
  };
  constexpr uint32_t kMost = IndexPieces::kMostRounds / IndexPieces::kRoundsPerHeader;
  assert_true(after_empty_blocks(kMost / 2).accepted);
  assert_false(after_empty_blocks(kMost).accepted);
}

void a_stream_far_longer_than_its_rows_is_refused_unread(void**) {
  const Recipe recipe = {.content = Content::kFlat};
  const size_t most = 2 * rows_of(recipe).size() + (1 << 20);
  assert_true(on_host(file_of(recipe, deflated(Bytes(most)))).refusal.empty());
  const Bytes file = file_of(recipe, deflated(Bytes(most + 1)));
  assert_true(on_host(file).refusal.find("inflates to more than") != std::string::npos);
  const Emulated result = emulate(file);
  assert_false(result.progress.linked);
  assert_int_equal(result.progress.stretch_count, 1);
}

void random_damage_never_gives_other_pixels(void**) {
  const Recipe recipes[] = {{.width = 30, .height = 20},
                            {.width = 30, .height = 20, .strategy = Z_FIXED},
                            {.width = 30, .height = 20, .level = 0},
                            {.color_type = 3, .depth = 4, .interlaced = true, .flush_every = 500},
                            {.width = 200, .content = Content::kMask, .chunk_size = 50}};
  Random random = seeded(2);
  int accepted = 0;
  int flagged = 0;
  for (const Recipe& recipe : recipes) {
    const Bytes sound = file_of(recipe);
    for (int i = 0; i < 200; ++i) {
      Bytes file = sound;
      // Half of the damage is in the first block's header.
      const size_t at = 41 + random() % (i % 2 == 0 ? 60 : file.size() - 53);
      file[at] ^= 1 << random() % 8;
      const Emulated result = expect_agreement(mended(file), cat(name_of(recipe), " at ", at));
      accepted += result.accepted;
      flagged += result.attempted && !result.accepted;
    }
  }
  assert_true(accepted > 150 && flagged > 150);
}

void conformance_files(void**) {
  const char* root = std::getenv("FEEDLINE_TEST_DATA");
  if (root == nullptr) {
    print_message("FEEDLINE_TEST_DATA is not set\n");
    skip();
    return;
  }
  int accepted = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(std::filesystem::path(root) / "formats")) {
    if (entry.path().extension() != ".png") continue;
    std::ifstream stream(entry.path(), std::ios::binary);
    const Bytes file(std::istreambuf_iterator<char>(stream), {});
    const bool is_accepted = expect_agreement(file, entry.path()).accepted;
    if (!is_accepted && on_host(file).refusal.empty()) fail_msg("%s", entry.path().c_str());
    if (is_accepted) assert_true(emulate(file).pixels == on_host(file).pixels);
    accepted += is_accepted;
  }
  assert_true(accepted > 0);
}

}  // namespace
}  // namespace feedline::png

int main() {
  using namespace feedline::png;
  const CMUnitTest tests[] = {
      cmocka_unit_test(every_type_and_depth_at_awkward_sizes),
      cmocka_unit_test(long_sides_and_several_bands),
      cmocka_unit_test(every_kind_of_block_and_content),
      cmocka_unit_test(chunks_of_any_size_are_joined),
      cmocka_unit_test(large_files_are_split),
      cmocka_unit_test(headers_within_stored_bytes_mislead_nobody),
      cmocka_unit_test(windows_of_every_output_type_and_orientation),
      cmocka_unit_test(what_the_host_warns_of_is_left_to_it),
      cmocka_unit_test(each_kind_of_damage_is_flagged),
      cmocka_unit_test(odd_streams_get_libpngs_verdict),
      cmocka_unit_test(a_piece_that_takes_too_long_is_given_up),
      cmocka_unit_test(a_stream_far_longer_than_its_rows_is_refused_unread),
      cmocka_unit_test(random_damage_never_gives_other_pixels),
      cmocka_unit_test(conformance_files),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
