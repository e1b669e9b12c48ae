#include "codec/jpeg/frame_parts.h"

#include <algorithm>

#include "base/host_device.h"

namespace feedline::jpeg {

bool has_usual_sampling(const jpeg_decompress_struct& info) {
  if (info.jpeg_color_space == JCS_GRAYSCALE) return true;
  if (info.jpeg_color_space != JCS_YCbCr) return false;
  const jpeg_component_info& y = info.comp_info[0];
  const jpeg_component_info& cb = info.comp_info[1];
  const jpeg_component_info& cr = info.comp_info[2];
  const auto usual = [](int luma, int blue, int red) {
    return luma != 3 && blue != 3 && blue == red && blue <= luma;
  };
  return usual(y.h_samp_factor, cb.h_samp_factor, cr.h_samp_factor) &&
         usual(y.v_samp_factor, cb.v_samp_factor, cr.v_samp_factor) &&
         y.h_samp_factor * y.v_samp_factor + 2 * cb.h_samp_factor * cb.v_samp_factor <=
             D_MAX_BLOCKS_IN_MCU;
}

bool copy_code(std::span<JHUFF_TBL* const> tables, int index, int max_symbol, HuffmanCode& code) {
  if (static_cast<size_t>(index) >= tables.size() || tables[index] == nullptr) return false;
  const JHUFF_TBL& table = *tables[index];
  size_t symbol_count = 0;
  uint32_t code_space = 0;
  for (int length = 1; length <= kMaxCodeBits; ++length) {
    code.counts[length - 1] = table.bits[length];
    symbol_count += table.bits[length];
    code_space += uint32_t{table.bits[length]} << (kMaxCodeBits - length);
  }
  if (symbol_count > std::size(code.symbols) || code_space >= 1U << kMaxCodeBits) return false;
  const std::span symbols(table.huffval, symbol_count);
  std::ranges::copy(symbols, code.symbols);
  return std::ranges::all_of(symbols, [&](int symbol) { return symbol <= max_symbol; });
}

void copy_geometry(const jpeg_decompress_struct& info, Frame& frame) {
  frame.width = info.image_width;
  frame.height = info.image_height;
  frame.component_count = info.num_components;
  for (int i = 0; i < info.num_components; ++i) {
    const jpeg_component_info& source = info.comp_info[i];
    Component& component = frame.components[i];
    if (info.num_components > 1) {  // A lone component's MCU is one block, whatever its factors.
      component.mcu_width_log2 = source.h_samp_factor / 2;  // Of 1, 2 or 4.
      component.mcu_height_log2 = source.v_samp_factor / 2;
    }
    component.first_block = frame.blocks_per_mcu;
    component.block_count = 1U << (component.mcu_width_log2 + component.mcu_height_log2);
    component.width = source.downsampled_width;
    component.height = source.downsampled_height;
    frame.blocks_per_mcu += component.block_count;
  }
  const Component& luma = frame.components[0];
  frame.mcu_columns = div_up(frame.width, kBlockSide << luma.mcu_width_log2);
  frame.mcu_count = frame.mcu_columns * div_up(frame.height, kBlockSide << luma.mcu_height_log2);
  frame.mcus_per_interval = info.restart_interval != 0 ? info.restart_interval : frame.mcu_count;
  frame.interval_count = div_up(frame.mcu_count, frame.mcus_per_interval);
}

}  // namespace feedline::jpeg
