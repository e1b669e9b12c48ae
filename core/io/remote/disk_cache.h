// Blocks of remote objects in a local folder, which any number of threads and processes share.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "io/file_system.h"

namespace feedline::remote {

// Each block is a file that states its object's version and has checksums. So one that a kill or a
// power cut left incomplete is never served, and nothing needs to be repaired.
class DiskCache {
 public:
  static constexpr int64_t kBlockBytes = 1 << 20;

  struct Block {
    std::string_view object;  // What tells the object from all others. Only its hash is stored.
    int64_t number;
  };

  // Throws if the folder cannot be made or written to.
  DiskCache(const std::string& folder, int64_t most_bytes);

  // Whether it seems to be there, in some version or in this one.
  bool has(const Block& block) const;
  bool has(const Block& block, const FileVersion& version) const;

  // Fills `to` from this offset in the block. False if that version of it is not there, whole.
  bool read(const Block& block, const FileVersion& version, int64_t offset,
            std::span<char> to) const;

  // It makes room by removing the blocks that were used least lately, and does nothing if another
  // writer is long at that. Throws if the disk fails.
  void write(const Block& block, const FileVersion& version, std::string_view bytes) const;

 private:
  std::string path_of(const Block& block) const;
  int64_t shrink_to(int64_t most_bytes) const;

  std::string folder_;
  int64_t most_bytes_;
};

}  // namespace feedline::remote
