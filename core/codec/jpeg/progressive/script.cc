#include "codec/jpeg/progressive/script.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "base/host_device.h"
#include "codec/jpeg/decompressor.h"
#include "codec/jpeg/frame_parts.h"
#include "codec/jpeg/zigzag.h"

namespace feedline::jpeg::progressive {
namespace {

constexpr size_t kMaxFileBytes = size_t{1} << 27;  // Bit positions have 31 bits.
constexpr size_t kMaxScans = 256;

// One thread follows a scan, and must not keep the GPU for seconds.
constexpr uint32_t kMaxScanBytes = 1 << 24;

// An AC scan may be a few bytes long, but costs time and memory for each of its blocks. Encoders
// visit a block up to ten times. Any script is cheap on a small image.
constexpr uint64_t kMaxVisitsPerBlock = 16;
constexpr uint64_t kFreeVisits = 1 << 20;

// Unless these have all their bits, libjpeg-turbo guesses them from the neighbouring blocks.
constexpr int kSmoothedCoefficients = 10;

constexpr int kMaxLowBit = 13;
constexpr int kNotSent = -1;

constexpr uint8_t kEscape = 0xff;
constexpr uint8_t kDefineCodes = 0xc4;
constexpr uint8_t kStartOfScan = 0xda;
constexpr uint8_t kDefineQuantizers = 0xdb;
constexpr uint8_t kDefineRestarts = 0xdd;
constexpr uint8_t kLastApplication = JPEG_APP0 + 15;
constexpr int kRestartMarkers = 8;

struct ScanHeader {
  struct Member {
    int component;
    int dc_table;
    int ac_table;
  };

  std::array<Member, kMaxComponents> members;
  int member_count;
  int first;
  int last;
  int high_bit;  // The low bit of the scan that it refines, or zero.
  int low_bit;
};

uint32_t two_bytes(FileBytes bytes, size_t at) { return bytes[at] << 8 | bytes[at + 1]; }

// Each function returns false for a file that is left to the host.
class ScriptReader {
 public:
  ScriptReader(FileBytes file, const Decompressor& headers)
      : file_(file),
        info_(headers.info()),
        at_(headers.bytes_read()),
        restart_interval_(info_.restart_interval) {
    copy_geometry(info_, script_.frame);
    std::ranges::copy(info_.dc_huff_tbl_ptrs, codes_[0].begin());
    std::ranges::copy(info_.ac_huff_tbl_ptrs, codes_[1].begin());
    std::ranges::copy(info_.quant_tbl_ptrs, quantizers_.begin());
    for (auto& bits : low_bits_) bits.fill(kNotSent);
  }

  std::optional<Script> read() && {
    if (has_distinct_components() && read_first_scan() && read_segments() && needs_no_smoothing() &&
        is_affordable()) {
      return std::move(script_);
    }
    return std::nullopt;
  }

 private:
  std::span<const jpeg_component_info> components() const {
    return {info_.comp_info, static_cast<size_t>(info_.num_components)};
  }

  bool has_distinct_components() const {
    return std::ranges::all_of(components(), [&](const jpeg_component_info& own) {
      return std::ranges::count(components(), own.component_id,
                                &jpeg_component_info::component_id) == 1;
    });
  }

  bool read_first_scan() {
    if (info_.comps_in_scan > info_.num_components) return false;
    ScanHeader header{{}, info_.comps_in_scan, info_.Ss, info_.Se, info_.Ah, info_.Al};
    for (int i = 0; i < header.member_count; ++i) {
      const jpeg_component_info& member = *info_.cur_comp_info[i];
      header.members[i] = {member.component_index, member.dc_tbl_no, member.ac_tbl_no};
    }
    return add_scan(header);
  }

  // Up to the marker that ends the image.
  bool read_segments() {
    while (at_ < file_.size() && file_[at_] == kEscape) {
      while (at_ < file_.size() && file_[at_] == kEscape) ++at_;
      if (at_ == file_.size()) return false;
      const uint8_t marker = file_[at_++];
      if (marker == JPEG_EOI) return true;
      if (file_.size() - at_ < 2) return false;
      const size_t length = two_bytes(file_, at_);
      if (length < 2 || length > file_.size() - at_) return false;
      const FileBytes segment = file_.subspan(at_ + 2, length - 2);
      at_ += length;
      if (!read_segment(marker, segment)) return false;
    }
    return false;
  }

  bool read_segment(uint8_t marker, FileBytes segment) {
    switch (marker) {
      case kStartOfScan:
        return read_scan(segment);
      case kDefineCodes:
        return read_codes(segment);
      case kDefineQuantizers:
        return read_quantizers(segment);
      case kDefineRestarts:
        if (segment.size() != 2) return false;
        restart_interval_ = two_bytes(segment, 0);
        return true;
      default:
        return marker == JPEG_COM || (marker >= JPEG_APP0 && marker <= kLastApplication);
    }
  }

  bool read_codes(FileBytes segment) {
    constexpr size_t kHeaderBytes = 1 + kMaxCodeBits;
    while (segment.size() >= kHeaderBytes) {
      const size_t kind = segment[0] >> 4;
      const size_t index = segment[0] & 15;
      const size_t count = std::accumulate(&segment[1], &segment[1] + kMaxCodeBits, size_t{0});
      if (kind > 1 || index >= NUM_HUFF_TBLS || count > sizeof(JHUFF_TBL::huffval) ||
          count > segment.size() - kHeaderBytes) {
        return false;
      }
      JHUFF_TBL& table = own_codes_[kind][index];
      std::ranges::copy(segment.first(kHeaderBytes), table.bits);
      std::ranges::copy(segment.subspan(kHeaderBytes, count), table.huffval);
      codes_[kind][index] = &table;
      segment = segment.subspan(kHeaderBytes + count);
    }
    return segment.empty();
  }

  bool read_quantizers(FileBytes segment) {
    while (!segment.empty()) {
      const bool wide = segment[0] >> 4 != 0;
      const size_t index = segment[0] & 15;
      const size_t size = 1 + (wide ? 2 : 1) * kCoefficients;
      if (index >= NUM_QUANT_TBLS || size > segment.size()) return false;
      for (int k = 0; k < kCoefficients; ++k) {
        own_quantizers_[index].quantval[natural_index(k)] =
            wide ? two_bytes(segment, 1 + 2 * k) : segment[1 + k];
      }
      quantizers_[index] = &own_quantizers_[index];
      segment = segment.subspan(size);
    }
    return true;
  }

  bool read_scan(FileBytes segment) {
    const int count = segment.empty() ? 0 : segment[0];
    if (count == 0 || count > info_.num_components || std::ssize(segment) != 2 * count + 4) {
      return false;
    }
    const FileBytes tail = segment.last(3);
    ScanHeader header{{}, count, tail[0], tail[1], tail[2] >> 4, tail[2] & 15};
    for (int i = 0; i < count; ++i) {
      const std::span all = components();
      const auto found =
          std::ranges::find(all, segment[1 + 2 * i], &jpeg_component_info::component_id);
      if (found == all.end()) return false;
      const uint8_t tables = segment[2 + 2 * i];
      header.members[i] = {found->component_index, tables >> 4, tables & 15};
    }
    return add_scan(header);
  }

  bool add_scan(const ScanHeader& header) {
    if (script_.scans.size() == kMaxScans || !is_legal(header)) return false;
    Scan scan{.first_restart = static_cast<uint32_t>(script_.restarts.size()),
              .first_code = static_cast<uint32_t>(script_.codes.size()),
              .first = static_cast<uint8_t>(header.first),
              .last = static_cast<uint8_t>(header.last),
              .low_bit = static_cast<uint8_t>(header.low_bit),
              .refines = header.high_bit != 0};
    for (const ScanHeader::Member& member : std::span(header.members).first(header.member_count)) {
      if (scan.components >> member.component != 0) return false;  // They must be in order.
      scan.components |= 1 << member.component;
      if (!continues_progression(header, member.component) || !add_code(scan, member)) return false;
    }
    set_geometry(header, scan);
    if (!read_data(scan) || !has_room_for_dc(scan)) return false;
    for (Scan& earlier : script_.scans) earlier.is_refined |= scan.builds_on(earlier);
    script_.scans.push_back(scan);
    return true;
  }

  static bool is_legal(const ScanHeader& header) {
    const bool has_band = header.first == 0
                              ? header.last == 0
                              : header.first <= header.last && header.last < kCoefficients &&
                                    header.member_count == 1;
    return has_band && header.low_bit <= kMaxLowBit &&
           (header.high_bit == 0 || header.high_bit == header.low_bit + 1);
  }

  // A component starts with its DC scan, and keeps the quantizers that are defined by then. No bit
  // of a coefficient may be sent twice or passed over.
  bool continues_progression(const ScanHeader& header, int c) {
    if (low_bits_[c][0] == kNotSent) {
      const auto table = static_cast<size_t>(components()[c].quant_tbl_no);
      if (header.first != 0 || table >= NUM_QUANT_TBLS || quantizers_[table] == nullptr) {
        return false;
      }
      std::ranges::copy(quantizers_[table]->quantval, script_.frame.components[c].quantizers);
    }
    const int expected = header.high_bit == 0 ? kNotSent : header.high_bit;
    for (int k = header.first; k <= header.last; ++k) {
      if (std::exchange(low_bits_[c][k], header.low_bit) != expected) return false;
    }
    return true;
  }

  bool add_code(const Scan& scan, const ScanHeader::Member& member) {
    if (scan.is_dc() && scan.refines) return true;  // It is plain bits.
    HuffmanCode& code = script_.codes.emplace_back();
    return scan.is_dc() ? copy_code(codes_[0], member.dc_table, 15, code)
                        : copy_code(codes_[1], member.ac_table, 255, code);
  }

  void set_geometry(const ScanHeader& header, Scan& scan) const {
    const Frame& frame = script_.frame;
    const bool is_interleaved = header.member_count > 1;
    for (uint32_t c = 0; c < frame.component_count; ++c) {
      if (scan.holds(c))
        scan.block_counts[c] = is_interleaved ? frame.components[c].block_count : 1;
      scan.blocks_per_mcu += scan.block_counts[c];
    }
    const Component& lone = frame.components[header.members[0].component];
    scan.mcu_columns = is_interleaved ? frame.mcu_columns : div_up(lone.width, kBlockSide);
    scan.mcu_count =
        is_interleaved ? frame.mcu_count : scan.mcu_columns * div_up(lone.height, kBlockSide);
    scan.mcus_per_interval = restart_interval_ != 0 ? restart_interval_ : scan.mcu_count;
  }

  // Cuts the scan into chunks, and notes its restarts. One byte in 256 is 0xff, so this is quick.
  bool read_data(Scan& scan) {
    const size_t expected_restarts = (scan.mcu_count - 1) / scan.mcus_per_interval;
    size_t restarts = 0;
    scan.begin = 8 * script_.stream_bytes;
    for (bool has_ended = false; !has_ended;) {
      const size_t start = at_;
      // The last byte of a chunk, and of the file, can only be the second of a pair.
      const size_t limit = std::min(start + Chunk::kMaxBytes, file_.size()) - 1;
      if (start >= limit) return false;
      size_t dropped = 0;
      const auto kept = [&] { return static_cast<uint32_t>(at_ - start - dropped); };
      while (!has_ended && find_escape(limit)) {
        if (file_[at_ + 1] == 0) {
          dropped += 1;
          at_ += 2;
        } else if (restarts < expected_restarts &&
                   file_[at_ + 1] == JPEG_RST0 + restarts % kRestartMarkers) {
          script_.restarts.push_back(8 * (script_.stream_bytes + kept()));
          ++restarts;
          dropped += 2;
          at_ += 2;
        } else {
          has_ended = true;
        }
      }
      script_.chunks.push_back({static_cast<uint32_t>(start), static_cast<uint32_t>(at_ - start),
                                script_.stream_bytes, kept()});
      script_.stream_bytes += kept();
    }
    scan.end = 8 * script_.stream_bytes;
    return restarts == expected_restarts && (scan.end - scan.begin) / 8 <= kMaxScanBytes;
  }

  // Moves on to the next 0xff before the limit, or else to the limit.
  bool find_escape(size_t limit) {
    if (at_ >= limit) return false;
    const void* found = std::memchr(&file_[at_], kEscape, limit - at_);
    at_ = found != nullptr ? static_cast<const uint8_t*>(found) - file_.data() : limit;
    return found != nullptr;
  }

  // Each block takes a bit of a DC scan, at least. So a file cannot ask for memory out of all
  // proportion to its size. In a refinement it takes exactly one, which leaves the kernels nothing
  // to check or to search for.
  bool has_room_for_dc(const Scan& scan) const {
    if (!scan.is_dc()) return true;
    uint32_t position = scan.begin;
    uint32_t blocks = scan.mcu_count * scan.blocks_per_mcu;
    if (scan.refines) {
      const uint32_t interval_blocks = scan.mcus_per_interval * scan.blocks_per_mcu;
      for (const uint32_t restart : std::span(script_.restarts).subspan(scan.first_restart)) {
        position += round_up(interval_blocks, 8);
        blocks -= interval_blocks;
        if (restart != position) return false;
      }
    }
    return blocks <= scan.end - position;
  }

  bool needs_no_smoothing() const {
    return std::ranges::all_of(std::span(low_bits_).first(components().size()), [](auto& bits) {
      return std::count(bits.begin(), bits.begin() + kSmoothedCoefficients, 0) ==
             kSmoothedCoefficients;
    });
  }

  bool is_affordable() const {
    uint64_t visits = 0;
    for (const Scan& scan : script_.scans) visits += scan.mcu_count * scan.blocks_per_mcu;
    const uint64_t blocks = script_.frame.mcu_count * script_.frame.blocks_per_mcu;
    return visits <= std::max(kFreeVisits, kMaxVisitsPerBlock * blocks);
  }

  FileBytes file_;
  const jpeg_decompress_struct& info_;
  size_t at_;
  uint32_t restart_interval_;
  Script script_;
  std::array<std::array<int, kCoefficients>, kMaxComponents> low_bits_{};

  // The tables in force, for DC and for AC. They are libjpeg-turbo's until they are redefined.
  std::array<std::array<JHUFF_TBL*, NUM_HUFF_TBLS>, 2> codes_{};
  std::array<std::array<JHUFF_TBL, NUM_HUFF_TBLS>, 2> own_codes_{};
  std::array<JQUANT_TBL*, NUM_QUANT_TBLS> quantizers_{};
  std::array<JQUANT_TBL, NUM_QUANT_TBLS> own_quantizers_{};
};

}  // namespace

std::optional<Script> read_script(FileBytes file) {
  const Decompressor headers(file);
  const jpeg_decompress_struct& info = headers.info();
  if (file.size() > kMaxFileBytes || info.progressive_mode == FALSE || info.arith_code != FALSE ||
      !has_usual_sampling(info)) {
    return std::nullopt;
  }
  return ScriptReader(file, headers).read();
}

}  // namespace feedline::jpeg::progressive
