#include "io/byte_stream.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/error.h"
#include "io/io_threads.h"

namespace feedline {
namespace {

struct ReadSizes {
  int64_t first;
  int64_t long_gap;  // Reading through a shorter one is as cheap as a call that starts after it.
};

constexpr ReadSizes kLocal = {4 << 10, 4 << 10};
constexpr ReadSizes kRemote = {256 << 10, RangesAhead::kRangeBytes};

// A read into the stream's own buffer stays within the processor's cache.
constexpr int64_t kLargestRead = 256 << 10;

// At 30 ms for a request, that allows 17 GB/s.
constexpr int64_t kRequestsOfAllFiles = 128;
constexpr int64_t kMostRequestsOfOneFile = 16;

const ReadSizes& sizes_for(int requests) { return requests == 0 ? kLocal : kRemote; }

}  // namespace

class ByteStream::Inflater {
 public:
  explicit Inflater(std::string_view input) : input_(input) {
    constexpr int kGzipOrZlib = MAX_WBITS + 32;
    if (inflateInit2(&stream_, kGzipOrZlib) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  bool is_corrupt() const { return corruption_ != nullptr; }

  // What came before a fault is given out first, so the same samples are sound for every caller.
  std::string_view next(ByteStream& owner) {
    while (!is_corrupt()) {
      if (input_.empty()) input_ = owner.read_on(0);
      if (is_between_parts_) {
        const bool is_end = input_.empty();
        input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
        if (is_end) return {};
        if (input_.empty()) continue;
        inflateReset(&stream_);
      }
      const bool has_input = !input_.empty();
      const std::string_view output = inflate_some();
      if (!output.empty()) return output;
      if (!has_input && !is_between_parts_ && !is_corrupt()) {
        fail(Status::kBadData, "the compressed file is truncated");
      }
    }
    fail(Status::kBadData, "the compressed file is damaged (", corruption_, ")");
  }

 private:
  std::string_view inflate_some() {
    check_not_abandoned();
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input_.data()));
    stream_.avail_in = input_.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = output_.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      corruption_ = stream_.msg != nullptr ? stream_.msg : "it needs a dictionary";
    }
    is_between_parts_ = status == Z_STREAM_END;
    input_.remove_prefix(input_.size() - stream_.avail_in);
    return {output_.data(), output_.size() - stream_.avail_out};
  }

  z_stream stream_ = {};
  std::string_view input_;
  bool is_between_parts_ = false;
  const char* corruption_ = nullptr;
  std::array<char, 128 << 10> output_ = {};
};

ByteStream::ByteStream(std::shared_ptr<const File> file, int requests)
    : file_(std::move(file)),
      requests_(requests),
      version_(file_->version()),
      read_size_(sizes_for(requests).first) {}

ByteStream::~ByteStream() = default;

std::string_view ByteStream::head() {
  if (file_offset_ == 0) ready_ = read_on(0);
  return ready_;
}

void ByteStream::start_inflating() {
  inflater_ = std::make_unique<Inflater>(std::exchange(ready_, {}));
}

bool ByteStream::is_corrupt() const { return is_compressed() && inflater_->is_corrupt(); }

// The file's next bytes: at least `wanted`, if one read may be so large.
std::string_view ByteStream::read_on(int64_t wanted) {
  if (file_offset_ == version_.size) return {};
  if (is_remote() && read_size_ > kRemote.first) {
    if (!ahead_) ahead_ = std::make_unique<RangesAhead>(file_, version_.size, requests_);
    range_ = ahead_->take(file_offset_);
    file_offset_ += std::ssize(range_.bytes);
    return range_.bytes;
  }
  const int64_t count =
      std::min({std::max(read_size_, wanted), kLargestRead, version_.size - file_offset_});
  if (count > capacity_) {
    buffer_ = std::make_unique_for_overwrite<char[]>(count);
    capacity_ = count;
  }
  file_->read(file_offset_, buffer_.get(), count);
  file_offset_ += count;
  read_size_ = 2 * std::min(read_size_, kLargestRead);
  return {buffer_.get(), static_cast<size_t>(count)};
}

std::string_view ByteStream::take(int64_t most) {
  if (ready_.empty() && most > 0) {
    ready_ = is_compressed() ? inflater_->next(*this) : read_on(most == INT64_MAX ? 0 : most);
  }
  const std::string_view taken = ready_.substr(0, most);
  ready_.remove_prefix(taken.size());
  position_ += std::ssize(taken);
  return taken;
}

int64_t ByteStream::append(std::string& to, int64_t count) {
  to.reserve(to.size() + std::min(count, kMostBytesOnTrust));
  int64_t done = 0;
  for (std::string_view some; !(some = take(count - done)).empty(); done += std::ssize(some)) {
    to.append(some);
  }
  return done;
}

int64_t ByteStream::skip(int64_t count) {
  int64_t done = 0;
  while (done < count && (is_compressed() || !ready_.empty())) {
    const int64_t some = std::ssize(take(count - done));
    if (some == 0) return done;
    done += some;
  }
  const int64_t gap = std::min(count - done, version_.size - file_offset_);
  const int64_t asked_for = std::max(file_offset_, ahead_ ? ahead_->end() : 0);
  file_offset_ += gap;
  position_ += gap;
  if (file_offset_ - asked_for >= sizes_for(requests_).long_gap) {
    read_size_ = sizes_for(requests_).first;
    ahead_.reset();
  }
  return done + gap;
}

void ByteStream::move_to(int64_t offset) {
  ready_ = {};
  file_offset_ = position_ = offset;
}

SharedBytes ByteStream::share(std::string_view bytes) const {
  const std::less_equal<> in_order;
  const bool is_within =
      in_order(range_.bytes.data(), bytes.data()) &&
      in_order(bytes.data() + bytes.size(), range_.bytes.data() + range_.bytes.size());
  return is_within ? SharedBytes{range_.memory, bytes} : SharedBytes();
}

int requests_for(bool is_remote, int64_t open_files) {
  if (!is_remote) return 0;
  return std::clamp<int64_t>(kRequestsOfAllFiles / open_files, 1, kMostRequestsOfOneFile);
}

}  // namespace feedline
