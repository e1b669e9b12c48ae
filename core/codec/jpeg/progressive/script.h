// Reads the scan headers and tables of a progressive JPEG, on the host.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codec/image_header.h"
#include "codec/jpeg/frame.h"
#include "codec/jpeg/progressive/scan.h"

namespace feedline::jpeg::progressive {

struct Script {
  Frame frame{};  // Only its geometry and its quantizers are set.
  std::vector<Scan> scans;
  std::vector<HuffmanCode> codes;
  std::vector<Chunk> chunks;
  std::vector<uint32_t> restarts;  // The bit at which each interval but a scan's first starts.
  uint32_t stream_bytes = 0;       // Of all the scans, unstuffed and back to back.
};

// For a JPEG whose header the host has accepted. The result is empty unless the file is
// progressive, within the kernels' limits, and such that libjpeg-turbo finds no fault with its
// markers.
//
// libjpeg-turbo reads the markers up to the first scan. It could give those that follow only by
// decoding the scans between them, so they are read here.
std::optional<Script> read_script(FileBytes file);

}  // namespace feedline::jpeg::progressive
