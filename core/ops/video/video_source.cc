#include "ops/video/video_source.h"

#include <algorithm>
#include <bit>
#include <thread>

#include "ops/readers/read_samples.h"
#include "ops/readers/storage.h"
#include "ops/video/clip_decoder.h"
#include "ops/video/index_cache.h"
#include "ops/video/video_list.h"

namespace feedline {
namespace {

// All that the store's tasks touch.
struct Videos {
  Videos(const Store& store, const Args& args)
      : list(list_videos(store, args)), stride(args.integer("stride")) {
    if (args.has("num_frames")) {
      sampler.emplace(args);
      return;
    }
    length = args.integer("sequence_length");
    is_uniform = args.flag("uniform_sample");
    step = args.integer("step") > 0 ? args.integer("step") : length * stride;
    pad_mode = args.flag("pad_sequences") ? PadMode::kConstant : pad_mode_from(args);
  }

  struct Opened {
    MediaBytes bytes;
    std::unique_ptr<VideoFile> file;
    FrameSpan span;
  };

  Opened open(const FileSystem& files, int64_t i) {
    const std::string path = list.listing.paths.absolute(i);
    const std::shared_ptr<File> file = files.open(path);
    const FileVersion version = file->version();
    Fingerprint key;
    key.add(path);
    for (const int64_t part : {version.size, version.modified, static_cast<int64_t>(version.tag)}) {
      key.add(part);
    }
    Opened opened = {{version.size, [file](int64_t offset, void* to, int64_t count) {
                        file->read(offset, to, count);
                      }}};
    opened.file = indexes.open(key.value(), opened.bytes, {.still_wanted = check_not_abandoned});
    opened.span = list.span_of(i, *opened.file->index());
    return opened;
  }

  int64_t count_sequences(FrameSpan span) const {
    const int64_t needed = pad_mode == PadMode::kNone ? (length - 1) * stride + 1 : 1;
    return span.size() < needed ? 0 : (span.size() - needed) / step + 1;
  }

  bool has_one_clip_each() const { return sampler || is_uniform; }

  // The nearest frames to even steps from the first to the last.
  std::vector<int64_t> uniform_frames(FrameSpan span) const {
    std::vector<int64_t> frames(length, span.first);
    for (int64_t k = 1; k < length; ++k) {
      frames[k] += (2 * k * (span.size() - 1) + length - 1) / (2 * (length - 1));
    }
    return frames;
  }

  std::vector<int64_t> frames_of(const Opened& video, int64_t sequence, Random random) const {
    if (has_one_clip_each()) {
      if (video.span.size() == 0) fail(Status::kBadData, "its range in the file list has no frame");
      if (!sampler) return uniform_frames(video.span);
      return sampler->frames(*video.file->index(), video.span, stride, random);
    }
    if (sequence >= count_sequences(video.span)) {
      fail_bad_file("the file has changed since its frames were counted");
    }
    return strided_frames(video.span.first + sequence * step, length, stride, video.span, pad_mode);
  }

  const VideoList list;
  IndexCache indexes;
  int64_t stride;
  std::optional<ClipSampler> sampler;
  // Without a sampler:
  int64_t length = 0;
  bool is_uniform = false;
  int64_t step = 0;
  PadMode pad_mode = PadMode::kNone;
};

// A sample: a file, and which of its sequences.
struct Place {
  int64_t file;
  int64_t sequence;
};

class VideoSource : public Source {
 public:
  VideoSource(const Args& args, FinishFrames finish)
      : store_(open_store(args)),
        videos_(std::make_shared<Videos>(store_, args)),
        listing_(videos_->list.listing),
        warnings_(listing_.warnings),
        finish_(finish) {
    if (!videos_->has_one_clip_each()) count_sequences();
  }

  int64_t size() const override { return starts_.empty() ? listing_.paths.size() : starts_.back(); }
  std::string name_of(int64_t index) const override {
    return listing_.paths.as_given(place_of(index).file);
  }
  std::span<const std::string> class_names() const override { return listing_.class_names; }
  std::span<const std::string> warnings() const override { return warnings_; }
  const Error* damage() const override { return damage_ ? &*damage_ : nullptr; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    listing_.paths.add_to(hash);
    for (const int32_t label : listing_.labels) hash.add(label);
    for (const int64_t start : starts_) hash.add(start);
    for (const auto [start, end] : videos_->list.ranges) {
      for (const double bound : {start, end}) hash.add(std::bit_cast<int64_t>(bound));
    }
    return hash.value();
  }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    const Args& args = context.args();
    const std::shared_ptr<std::vector<VideoClip>> read = read_clips(context, indices);
    std::vector<VideoClip>& clips = *read;
    const NameOf name = [&](int64_t i) { return name_of(indices[i]); };
    decoder_.decode(context, clips, name);
    const float divisor = args.flag("normalized") ? 255 : 1;
    add_frames(context, clips,
               {.fill = fill_from(args),
                .keeps_ycbcr = args.string("image_type") == "ycbcr",
                .divisor = args.dtype("dtype") == DType::kUint8 ? 0 : divisor},
               name);
    if (finish_ != nullptr) finish_(context);
    if (args.has("file_root") || args.has("file_list") || args.has("labels")) {
      add_labels(context, indices);
    }
    if (args.flag("enable_frame_num")) {
      add_frame_numbers(context, clips, !args.flag("every_frame_num"));
    }
    if (args.flag("enable_timestamps")) add_timestamps(context, clips, DType::kFloat32);
    if (args.flag("return_audio")) add_audio_and_rates(context, clips, name);
  }

 private:
  Place place_of(int64_t index) const {
    if (starts_.empty()) return {index, 0};
    const int64_t file = std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
    return {file, index - starts_[file]};
  }

  void count_sequences() {
    constexpr unsigned kLeastThreads = 8;  // They wait for storage too.
    const int64_t num_files = listing_.paths.size();
    const auto counts = std::make_shared<std::vector<int64_t>>(num_files);
    const Failures failures = store_.run_once(
        num_files,
        [videos = videos_, counts](const FileSystem& files, int64_t i) {
          (*counts)[i] = videos->count_sequences(videos->open(files, i).span);
        },
        static_cast<int>(std::max(std::thread::hardware_concurrency(), kLeastThreads)));
    std::vector<int64_t> bad;
    std::vector<int64_t> too_short;
    starts_ = {0};
    for (int64_t i = 0; i < num_files; ++i) {
      starts_.push_back(starts_.back() + (*counts)[i]);
      if (const std::optional<Error>& failure = failures[i]) {
        const Error error = failure->within(listing_.paths.as_given(i));
        if (error.fault() != Fault::kBadSample) throw Error(error);
        if (!damage_) damage_ = error;
        bad.push_back(i);
      } else if ((*counts)[i] == 0) {
        too_short.push_back(i);
      }
    }
    if (damage_ && size() == 0) throw Error(*damage_);
    const int64_t needed = (videos_->length - 1) * videos_->stride + 1;
    require(size() > 0, "no video has the ", needed,
            " frames of one sequence; pad_sequences=true fills up short ones");
    if (damage_) {
      warnings_.push_back(cat(bad.size(), " of ", num_files,
                              " videos cannot be read and are left out, such as ",
                              damage_->what()));
    }
    if (too_short.empty()) return;
    warnings_.push_back(cat(too_short.size(), " of ", num_files, " videos lack the ", needed,
                            " frames of one sequence and are left out, such as ",
                            listing_.paths.as_given(too_short[0]),
                            "; pad_sequences=true fills them up"));
  }

  std::shared_ptr<std::vector<VideoClip>> read_clips(RunContext& context,
                                                     std::span<const int64_t> indices) const {
    const auto clips = std::make_shared<std::vector<VideoClip>>(context.size());
    std::vector<std::pair<Place, Random>> wanted;
    wanted.reserve(context.size());
    for (int64_t i = 0; i < context.size(); ++i) {
      wanted.emplace_back(place_of(indices[i]), context.random(i));
    }
    read_samples(
        store_, context,
        [videos = videos_, clips, wanted = std::move(wanted),
         with_audio = context.args().flag("return_audio")](const FileSystem& files, int64_t i) {
          const auto& [place, random] = wanted[i];
          const Videos::Opened video = videos->open(files, place.file);
          VideoClip& clip = (*clips)[i];
          clip = VideoClip(*video.file, videos->frames_of(video, place.sequence, random));
          if (with_audio) clip.read_audio(video.bytes);
        },
        [](int64_t) { return kClipCost / 16; });
    return clips;
  }

  // On the GPU, the node then uploads them.
  void add_labels(RunContext& context, std::span<const int64_t> indices) const {
    const Batch& labels =
        context.add_host_output({DType::kInt32, 1}, [](int64_t) { return Shape{1}; });
    context.for_each_sample(
        [&](int64_t i) { *labels.data<int32_t>(i) = listing_.labels[place_of(indices[i]).file]; });
  }

  mutable VideoClipDecoder decoder_;
  Store store_;
  std::shared_ptr<Videos> videos_;
  const Listing& listing_;
  std::vector<std::string> warnings_;
  FinishFrames finish_;
  // If sequences are counted: the index of each file's first one, and then their total.
  std::vector<int64_t> starts_;
  std::optional<Error> damage_;
};

}  // namespace

std::unique_ptr<Source> open_video_source(const Args& args, FinishFrames finish) {
  video_hooks();  // A missing module is reported when the pipeline is built.
  return std::make_unique<VideoSource>(args, finish);
}

}  // namespace feedline
