#include "ops/readers/sample_stream.h"

#include "base/fingerprint.h"
#include "dataset/bookmarks.h"

namespace feedline {
namespace {

class StreamReader final : public BlockReader {
 public:
  StreamReader(std::unique_ptr<SampleStream> stream, int64_t block, int64_t count,
               std::shared_ptr<Bookmarks> bookmarks)
      : stream_(std::move(stream)),
        block_(block),
        count_(count),
        bookmarks_(std::move(bookmarks)) {}

  std::shared_ptr<const Rows> read(int64_t first, int64_t count) override {
    const auto rows = std::make_shared<SampleRows>();
    try {
      if (!damage_ && position_ < first) go_towards(first);
      for (const int64_t end : {first, first + count}) {
        while (!damage_ && position_ < end) read_one(first, *rows);
        if (!damage_) leave_bookmark();
      }
      if (!damage_ && position_ == count_) look_past_the_end(*rows);
    } catch (const Error& error) {
      if (error.fault() != Fault::kBadSample) throw;
      damage_ = error;
      if (position_ == count_) {
        rows->warnings.emplace_back(
            "are damaged after their last sample",
            cat("is damaged after its last sample, which may mean that some were too: ",
                error.what()));
      }
    }
    rows->sound = std::ssize(rows->samples);
    rows->damage = damage_;
    return rows;
  }

 private:
  bool has_bookmarks() const {
    return stream_->bytes().is_remote() && !stream_->bytes().is_compressed();
  }

  uint64_t check_of(int64_t sample, int64_t offset) const {
    const FileVersion& version = stream_->bytes().version();
    Fingerprint hash;
    for (const int64_t number : {block_, sample, offset, version.size, version.modified}) {
      hash.add(number);
    }
    hash.add(static_cast<int64_t>(version.tag));
    return hash.value();
  }

  void leave_bookmark() const {
    if (!has_bookmarks() || position_ == 0 || position_ == count_) return;
    const int64_t offset = stream_->offset();
    if (offset > 0) bookmarks_->add({0, block_, position_, offset, check_of(position_, offset)});
  }

  void go_towards(int64_t sample) {
    const std::optional<Bookmark> found = bookmarks_->find(block_, sample);
    if (!has_bookmarks() || !found || found->sample <= position_ ||
        found->offset > stream_->bytes().version().size ||
        found->check != check_of(found->sample, found->offset)) {
      return;
    }
    try {
      stream_->move_to(found->offset, found->sample);
      position_ = found->sample;
    } catch (const Error& error) {
      if (error.status() != Status::kBadData) throw;
      stream_->move_to(0, 0);
      position_ = 0;
    }
  }

  void read_one(int64_t first, SampleRows& rows) {
    StreamedSample sample;
    if (!stream_->next(position_ < first ? nullptr : &sample, rows)) {
      fail(Status::kBadData, "it ends after ", position_, " samples, but its count is given as ",
           count_);
    }
    if (position_++ >= first) rows.samples.push_back(std::move(sample));
  }

  void look_past_the_end(Rows& rows) {
    if (!stream_->next(nullptr, rows)) return;
    rows.warnings.emplace_back("have more samples than their counts",
                               cat("has more samples than its count, which is given as ", count_,
                                   "; the rest is not read"));
  }

  std::unique_ptr<SampleStream> stream_;
  int64_t block_;
  int64_t count_;
  std::shared_ptr<Bookmarks> bookmarks_;
  int64_t position_ = 0;
  std::optional<Error> damage_;
};

}  // namespace

std::unique_ptr<BlockReader> read_as_block(std::unique_ptr<SampleStream> stream, int64_t block,
                                           int64_t count, std::shared_ptr<Bookmarks> bookmarks) {
  return std::make_unique<StreamReader>(std::move(stream), block, count, std::move(bookmarks));
}

}  // namespace feedline
