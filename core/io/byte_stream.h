// Reads a file from front to back, in ranges that suit its storage, and inflates it on request.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "io/file_system.h"
#include "io/ranges_ahead.h"

namespace feedline {

// The largest record or member that is read from a stream.
constexpr int64_t kMostStreamedBytes = (int64_t{1} << 31) - 1;

// Its calls block, so a Store makes them. A damaged or truncated compressed file is kBadData.
class ByteStream {
 public:
  // `requests` is 0 for a local file. A remote one is read by up to that many large requests at
  // once, ahead of need, and through short gaps too.
  ByteStream(std::shared_ptr<const File> file, int requests);
  ~ByteStream();
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  const FileVersion& version() const { return version_; }

  // These three are for the start. `head` gives the file's first few hundred bytes, or all of it.
  std::string_view head();
  bool looks_like_gzip() { return head().starts_with("\x1F\x8B\x08"); }
  void start_inflating();  // For gzip, also in several parts, and for zlib.

  bool is_remote() const { return requests_ > 0; }
  bool is_compressed() const { return inflater_ != nullptr; }

  // Whether inflating has failed in a way that puts what came before in doubt too.
  bool is_corrupt() const;

  // In the content, that is after inflating.
  int64_t position() const { return position_; }

  // Whether the content may have so many more bytes. That is only known of a plain file.
  bool may_have(int64_t count) const {
    return is_compressed() || count <= version_.size - position_;
  }

  // The next bytes, which stay valid until the next call. Empty only at the end, or for `most` 0.
  std::string_view take(int64_t most = INT64_MAX);

  // These return how many bytes there were. `append` grows with what it finds, not with `count`.
  int64_t append(std::string& to, int64_t count);
  int64_t skip(int64_t count);

  // Goes to an offset within a plain file.
  void move_to(int64_t offset);

  // A share in bytes that `take` has just given. It has no memory if they have to be copied.
  SharedBytes share(std::string_view bytes) const;

 private:
  class Inflater;

  std::string_view read_on(int64_t wanted);

  std::shared_ptr<const File> file_;
  int requests_;
  FileVersion version_;
  int64_t file_offset_ = 0;  // Of the next read.
  int64_t read_size_;        // It grows while reads follow each other, and a long gap resets it.
  std::unique_ptr<char[]> buffer_;
  int64_t capacity_ = 0;
  std::unique_ptr<RangesAhead> ahead_;  // Once a remote file's reads follow each other.
  SharedBytes range_;                   // The latest from there.
  std::unique_ptr<Inflater> inflater_;
  std::string_view ready_;
  int64_t position_ = 0;
};

// What ByteStream is to get for a file, if so many are read at once.
int requests_for(bool is_remote, int64_t open_files);

}  // namespace feedline
