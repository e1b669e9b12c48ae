#include "ops/readers/shard_streams.h"

#include <algorithm>
#include <utility>

namespace feedline {
namespace {

// Tells whether most of a shard is wanted. Only then may samples share the memory of whole ranges.
class Density {
 public:
  bool is_high() const { return is_high_; }

  void note_wanted(Extent extent) {
    wanted_ += extent.size;
    const int64_t passed = extent.offset + extent.size - start_;
    if (passed < kBytesToTell) return;
    is_high_ = std::exchange(wanted_, 0) >= passed / 4 * 3;
    start_ += passed;
  }

 private:
  static constexpr int64_t kBytesToTell = 1 << 20;

  int64_t start_ = 0;
  int64_t wanted_ = 0;
  bool is_high_ = false;
};

class TarStream final : public SampleStream {
 public:
  TarStream(std::unique_ptr<ByteStream> bytes, std::shared_ptr<const Components> wanted)
      : bytes_(std::move(bytes)), tar_(*bytes_), wanted_(std::move(wanted)), choices_(*wanted_) {}

  bool next(StreamedSample* sample, Rows& rows) override {
    if (!std::exchange(has_begun_, true)) advance();
    if (!member_) return false;
    const std::string key(name_.key);
    std::set<std::string, std::less<>> extensions;
    std::vector<bool> has_part(wanted_->extensions.size());
    if (sample != nullptr) *sample = {key, std::vector<SharedBytes>(has_part.size())};
    for (; member_ && name_.key == key && extensions.emplace(name_.extension).second; advance()) {
      if (sample != nullptr) take_member(*sample, has_part);
    }
    const auto missing = std::ranges::find(has_part, false);
    if (sample != nullptr && !sample->failure && missing != has_part.end()) {
      note_lack(*sample, wanted_->extensions[missing - has_part.begin()], join(extensions), rows);
    }
    return true;
  }

  const ByteStream& bytes() const override { return *bytes_; }
  int64_t offset() const override { return member_ ? tar_.header_offset() : 0; }

  void move_to(int64_t offset, int64_t /*sample*/) override {
    member_.reset();
    has_begun_ = false;
    tar_.move_to(offset);
  }

 private:
  // To the next member that may be a component.
  void advance() {
    while ((member_ = tar_.next())) {
      const std::optional<MemberName> name = split_member_name(member_->name);
      if (!name || is_metadata(name->key)) continue;
      name_ = *name;
      return;
    }
  }

  void take_member(StreamedSample& sample, std::vector<bool>& has_part) {
    const SharedBytes* content = nullptr;
    for (const size_t output : choices_.outputs_of(name_.extension)) {
      if (has_part[output]) continue;
      has_part[output] = true;
      if (!member_->extent) {
        sample.failure = {Status::kBadData,
                          cat("its '", name_.extension,
                              "' is a link, which a stream cannot follow; make the archive with "
                              "tar --dereference --hard-dereference")};
        continue;
      }
      if (content == nullptr) density_.note_wanted(member_->extent);
      sample.parts[output] = content != nullptr ? *content : tar_.content(density_.is_high());
      content = &sample.parts[output];
    }
  }

  void note_lack(StreamedSample& sample, const std::string& extension, const std::string& found,
                 Rows& rows) {
    const std::string lack =
        cat("no member with the extension '", extension, "' beside its [", found, "]");
    if (wanted_->if_missing != IfMissing::kEmpty) {
      const char* advice = wanted_->if_missing == IfMissing::kSkip
                               ? "; a stream's count includes it, so skipping needs on_error=skip"
                               : "";
      sample.failure = {Status::kBadData, cat("it has ", lack, advice)};
    } else if (!std::exchange(has_warned_, true)) {
      rows.warnings.emplace_back(
          "have samples that lack a component",
          cat("has samples with an empty component, such as '", sample.key, "', which has ", lack,
              "; `ext` takes choices, as in \"jpg;png\", and in a stream a sample's members must "
              "be neighbours"));
    }
  }

  std::unique_ptr<ByteStream> bytes_;
  TarReader tar_;
  std::shared_ptr<const Components> wanted_;
  Choices choices_;
  std::optional<TarMember> member_;  // Its content is yet to be read.
  MemberName name_;                  // Within `member_`.
  Density density_;
  bool has_begun_ = false;
  bool has_warned_ = false;
};

class IndexedReader final : public BlockReader {
 public:
  IndexedReader(std::function<std::unique_ptr<ByteStream>()> open,
                std::shared_ptr<const ShardIndex> index, size_t outputs)
      : open_(std::move(open)), index_(std::move(index)), outputs_(outputs) {}

  // The members may lie in any order, and several samples may share one.
  std::shared_ptr<const Rows> read(int64_t first, int64_t count) override {
    const auto rows = std::make_shared<SampleRows>();
    rows->samples.resize(count);
    std::vector<std::pair<Extent, SharedBytes*>> wanted;
    for (int64_t i = 0; i < count; ++i) {
      StreamedSample& sample = rows->samples[i];
      sample = {std::string(index_->keys[first + i]), std::vector<SharedBytes>(outputs_)};
      for (size_t k = 0; k < outputs_; ++k) {
        const Extent extent = index_->extents[(first + i) * outputs_ + k];
        if (extent.size > 0) wanted.emplace_back(extent, &sample.parts[k]);
      }
    }
    std::ranges::sort(wanted, {}, [](const auto& part) { return part.first.offset; });
    for (size_t i = 0; i < wanted.size(); ++i) {
      const auto [extent, part] = wanted[i];
      *part = i > 0 && wanted[i - 1].first == extent ? *wanted[i - 1].second : content_at(extent);
    }
    return rows;
  }

 private:
  SharedBytes content_at(Extent extent) {
    if (!bytes_ || bytes_->position() > extent.offset) start_again();
    if (extent.size > kMostStreamedBytes) {
      fail(Status::kBadData, "a member has ", extent.size, " bytes, but a streamed one may have ",
           kMostStreamedBytes);
    }
    bytes_->skip(extent.offset - bytes_->position());
    SharedBytes content =
        packer_.collect(extent.size, [&](int64_t lacking) { return bytes_->take(lacking); });
    if (std::ssize(content.bytes) < extent.size) fail_changed();
    return content;
  }

  void start_again() {
    bytes_ = open_();
    const FileVersion& now = bytes_->version();
    if (now.size != index_->version.size || now.modified != index_->version.modified) {
      fail_changed();
    }
    if (bytes_->looks_like_gzip()) bytes_->start_inflating();
  }

  [[noreturn]] static void fail_changed() {
    fail_bad_file("the shard has changed since the pipeline was built");
  }

  std::function<std::unique_ptr<ByteStream>()> open_;
  std::shared_ptr<const ShardIndex> index_;
  size_t outputs_;
  std::unique_ptr<ByteStream> bytes_;
  BytePacker packer_;
};

}  // namespace

std::unique_ptr<SampleStream> stream_tar(std::unique_ptr<ByteStream> bytes,
                                         std::shared_ptr<const Components> wanted) {
  return std::make_unique<TarStream>(std::move(bytes), std::move(wanted));
}

std::unique_ptr<BlockReader> read_by_index(std::function<std::unique_ptr<ByteStream>()> open,
                                           std::shared_ptr<const ShardIndex> index,
                                           size_t outputs) {
  return std::make_unique<IndexedReader>(std::move(open), std::move(index), outputs);
}

}  // namespace feedline
