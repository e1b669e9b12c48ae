// Walks through the members of a tar archive, with libarchive.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "io/byte_stream.h"

namespace feedline {

struct Extent {
  int64_t offset = 0;  // 0 if there is none: a header always comes first.
  int64_t size = 0;

  explicit operator bool() const { return offset != 0; }
  bool operator==(const Extent&) const = default;
};

// A regular file or a link.
struct TarMember {
  std::string name;
  Extent extent;             // Within the inflated archive. A link has none.
  std::string hard_link_to;  // Empty for the others.
};

// It fails with kBadData for a damaged or truncated archive, and then must not be used again.
class TarReader {
 public:
  // The stream is at its start, and may be gzip's. It must outlive the reader.
  explicit TarReader(ByteStream& stream);
  ~TarReader();
  TarReader(const TarReader&) = delete;
  TarReader& operator=(const TarReader&) = delete;

  // Empty at the end. Content that is not asked for is not read, unless it is compressed.
  std::optional<TarMember> next();

  // Of the regular file that `next` has just given. A share keeps its neighbours in memory too.
  SharedBytes content(bool may_share);

  // Where the headers of that member begin. In a plain archive, `move_to` makes it the next again.
  // That fails for an odd header that may not begin an archive, but may be called again.
  int64_t header_offset() const;
  void move_to(int64_t header_offset);

  // At the end: whether the zeros that end an archive were missing. It may have been cut short.
  bool lacks_end() const;

 private:
  class Archive;

  ByteStream& stream_;
  std::unique_ptr<Archive> archive_;
  BytePacker packer_;
  Extent latest_;  // The end of the latest header, and the size of its content.
};

}  // namespace feedline
