#include "ops/readers/sample_stream.h"

namespace feedline {
namespace {

class StreamReader final : public BlockReader {
 public:
  StreamReader(std::unique_ptr<SampleStream> stream, int64_t count)
      : stream_(std::move(stream)), count_(count) {}

  std::shared_ptr<const Rows> read(int64_t first, int64_t count) override {
    const auto rows = std::make_shared<SampleRows>();
    try {
      while (!damage_ && position_ < first + count) read_one(first, *rows);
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
  int64_t count_;
  int64_t position_ = 0;
  std::optional<Error> damage_;
};

}  // namespace

std::unique_ptr<BlockReader> read_as_block(std::unique_ptr<SampleStream> stream, int64_t count) {
  return std::make_unique<StreamReader>(std::move(stream), count);
}

}  // namespace feedline
