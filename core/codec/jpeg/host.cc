#include "codec/jpeg/host.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "codec/bytes.h"
#include "codec/jpeg/decompressor.h"
#include "codec/jpeg/frame_parts.h"

namespace feedline::jpeg {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 28;  // Bit positions are 32-bit.
constexpr uint32_t kMinBitsPerBlock = 2;

bool is_one_sequential_scan(const jpeg_decompress_struct& info) {
  if (info.progressive_mode != FALSE || info.arith_code != FALSE ||
      info.comps_in_scan != info.num_components) {
    return false;
  }
  for (int i = 0; i < info.num_components; ++i) {
    if (info.cur_comp_info[i] != &info.comp_info[i]) return false;
  }
  return true;
}

bool copy_tables(const jpeg_decompress_struct& info, int index, Frame& frame) {
  const jpeg_component_info& source = info.comp_info[index];
  Component& component = frame.components[index];
  if (source.quant_tbl_no >= NUM_QUANT_TBLS) return false;
  const JQUANT_TBL* quantizers = info.quant_tbl_ptrs[source.quant_tbl_no];
  CodePair pair{};
  if (quantizers == nullptr || !copy_code(info.dc_huff_tbl_ptrs, source.dc_tbl_no, 15, pair.dc) ||
      !copy_code(info.ac_huff_tbl_ptrs, source.ac_tbl_no, 255, pair.ac)) {
    return false;
  }
  std::ranges::copy(quantizers->quantval, component.quantizers);
  while (component.pair < frame.pair_count &&
         std::memcmp(&frame.pairs[component.pair], &pair, sizeof(pair)) != 0) {
    ++component.pair;
  }
  if (component.pair == frame.pair_count) frame.pairs[frame.pair_count++] = pair;
  return true;
}

bool fill_frame(const Decompressor& decompressor, FileBytes file, Frame& frame) {
  const jpeg_decompress_struct& info = decompressor.info();
  if (file.size() > kMaxFileBytes || decompressor.is_lossless() || !is_one_sequential_scan(info) ||
      !has_usual_sampling(info)) {
    return false;
  }
  for (int i = 0; i < info.num_components; ++i) {
    if (!copy_tables(info, i, frame)) return false;
  }
  copy_geometry(info, frame);
  frame.scan_offset = static_cast<uint32_t>(decompressor.bytes_read());
  frame.scan_size = static_cast<uint32_t>(file.size()) - frame.scan_offset;
  // A file too short for its blocks is not worth their scratch memory.
  return uint64_t{frame.mcu_count} * frame.blocks_per_mcu * kMinBitsPerBlock <=
         uint64_t{frame.scan_size} * 8;
}

Omission omission_of(const Decompressor& finished) {
  return finished.met_damage() ? Omission::kDamagedPixels : Omission::kNone;
}

}  // namespace

bool matches(FileBytes file) { return starts_with(file, "\xff\xd8\xff"); }

ImageHeader peek(FileBytes file) { return Decompressor(file).header(); }

ImageHeader peek_frame(FileBytes file, std::optional<Frame>& frame) {
  const Decompressor decompressor(file);
  if (!fill_frame(decompressor, file, frame.emplace())) frame.reset();
  return decompressor.header();
}

Omission decode(FileBytes file, std::span<uint8_t> pixels) {
  Decompressor decompressor(file);
  const jpeg_decompress_struct& info = decompressor.info();
  decompressor.read_pixels({0, 0, info.image_height, info.image_width}, pixels);
  return omission_of(decompressor);
}

Omission decode_part(FileBytes file, const Rect& part, std::span<uint8_t> pixels) {
  Decompressor decompressor(file);
  decompressor.read_pixels(part, pixels);
  return omission_of(decompressor);
}

// Pillow appends the marker that ends an image, and ignores whatever error that leads to.
void decode_truncated(FileBytes file, std::span<uint8_t> pixels) {
  std::vector<uint8_t> ended(file.size() + 2, 0xff);
  std::ranges::copy(file, ended.begin());
  ended.back() = JPEG_EOI;
  Decompressor(ended).read_until_error(pixels);
}

const char* kind_for_host(FileBytes file) {
  const Decompressor decompressor(file);
  const jpeg_decompress_struct& info = decompressor.info();
  if (info.num_components == 4) return "CMYK JPEG";
  if (decompressor.is_lossless()) return "lossless JPEG";
  if (info.jpeg_color_space == JCS_RGB) return "JPEG stored as RGB";
  if (!has_usual_sampling(info)) return "JPEG with unusual subsampling";
  if (info.arith_code != FALSE) return "arithmetic-coded JPEG";
  if (info.progressive_mode != FALSE) return "damaged, unfinished or unusual progressive JPEG";
  if (!is_one_sequential_scan(info)) return "JPEG with several scans";
  return "damaged or unusual JPEG";
}

}  // namespace feedline::jpeg
