// decoders.video.
#include "codec/bytes.h"
#include "op/encoded_input.h"
#include "ops/common/omissions.h"
#include "ops/video/clip_decoder.h"
#include "ops/video/index_cache.h"
#include "ops/video/selection.h"

namespace feedline {
namespace {

struct NodeState {
  IndexCache indexes;
  VideoClipDecoder decoder;
};

// The frames that the arguments ask of each sample.
class FrameChoice {
 public:
  explicit FrameChoice(const RunContext& ctx)
      : ctx_(ctx),
        listed_(ctx.numbers("frames")),
        starts_(ctx.numbers("start_frame")),
        ends_(ctx.numbers("end_frame")),
        lengths_(ctx.numbers("sequence_length")),
        strides_(ctx.numbers("stride")),
        mode_(pad_mode_from(ctx.args())) {}

  std::vector<int64_t> operator()(int64_t i, const VideoIndex& index) const {
    const FrameSpan all = {0, index.num_frames()};
    if (listed_) return listed_frames(i, all);
    const int64_t stride = strides_.integer(i);
    if (ctx_.args().has("num_frames")) {
      return ClipSampler(ctx_.args()).frames(index, all, stride, ctx_.random(i));
    }
    const int64_t start = starts_.integer(i);
    const int64_t end = ends_ ? ends_.integer(i) : std::max(all.end, start);
    require(end >= start, "argument 'end_frame' is ", end, ", expected at least 'start_frame', ",
            start);
    require_fit(start < all.end || ((lengths_ || ends_) && mode_ != PadMode::kNone),
                "argument 'start_frame' is ", start, ", but the video has ", all.end, " frames");
    const int64_t count = lengths_ ? lengths_.integer(i) : div_up(end - start, stride);
    return strided_frames(start, count, stride, all, mode_);
  }

  // Refuses bad values before any file is opened.
  void check(int64_t i) const {
    for (const Numbers* numbers : {&listed_, &starts_, &ends_, &lengths_, &strides_}) {
      if (*numbers) numbers->list(i);
    }
  }

 private:
  std::vector<int64_t> listed_frames(int64_t i, FrameSpan all) const {
    std::vector<int64_t> frames;
    for (const double number : listed_.list(i)) {
      const auto frame = static_cast<int64_t>(number);
      require_fit(frame < all.end || mode_ != PadMode::kNone, "argument 'frames' holds ", frame,
                  ", but the video has ", all.end, " frames");
      frames.push_back(padded_frame(frame, all, mode_));
    }
    return frames;
  }

  const RunContext& ctx_;
  Numbers listed_;
  Numbers starts_;
  Numbers ends_;
  Numbers lengths_;
  Numbers strides_;
  PadMode mode_;
};

void run(RunContext& ctx) {
  const Batch& files = ctx.input();
  check_encoded(files, "video");
  NodeState& state = *static_cast<NodeState*>(ctx.node_state());
  const VideoHooks& hooks = video_hooks();
  const FrameChoice choose(ctx);
  ctx.for_each_sample([&](int64_t i) { choose.check(i); });
  const VideoChecks checks = checks_of(ctx);
  const Args& args = ctx.args();
  std::vector<VideoClip> clips(ctx.size());
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        const FileBytes content(files.data<uint8_t>(i), files.bytes(i));
        const MediaBytes bytes = media_bytes_of(content);
        // Indexing an MP4 file reads its header only, which is less work than hashing it.
        const bool is_mp4 = content.size() > 4 && starts_with(content.subspan(4), "ftyp");
        const auto key = [&] { return std::hash<std::string_view>()(as_text(content)); };
        const std::unique_ptr<VideoFile> file =
            is_mp4 ? hooks.open(bytes, nullptr, checks) : state.indexes.open(key(), bytes, checks);
        clips[i] = VideoClip(*file, choose(i, *file->index()));
        if (args.flag("return_audio")) clips[i].read_audio(bytes);
      },
      // Far below decoding, so that NVDEC's next clips do not wait until the cores are done.
      [](int64_t) { return kClipCost / 8; });
  const NameOf name_of = [&](int64_t i) { return name_of_file(ctx, i); };
  state.decoder.decode(ctx, clips, name_of);
  add_frames(ctx, clips, {fill_from(args)}, name_of);
  if (args.flag("return_frame_numbers")) add_frame_numbers(ctx, clips, false);
  if (args.flag("return_timestamps")) add_timestamps(ctx, clips, DType::kFloat64);
  if (args.flag("return_audio")) add_audio_and_rates(ctx, clips, name_of);
}

void check_arguments(const GivenArgs& given) {
  given.at_most_one_of({"frames", "end_frame", "sequence_length", "num_frames"});
  given.at_most_one_of({"frames", "start_frame", "num_frames"});
  given.at_most_one_of({"frames", "stride"});
  if (given.has("num_frames")) {
    for (const char* name : {"pad_mode", "fill_value"})
      given.warn_if_given(name, "with 'num_frames'");
  }
  check_fill_value(given);
  ClipSampler::check(given);
}

ArgSpec frame_arg(const char* name, const char* doc, int least, std::optional<Value> usual = {}) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .default_value = std::move(usual),
          .per_sample = true,
          .min = static_cast<double>(least),
          .max = INT32_MAX};
}

Schema decoder_schema(const char* name) {
  ArgSpec frames = frame_arg("frames", "The frames' numbers, in any order and with repeats.", 0);
  frames.max_count = kMostClipFrames;
  Schema schema(name,
                "Decodes frames of video files to upright RGB: all of them, those that are named, "
                "or with `num_frames` a clip that is drawn. Frames are numbered from 0, as they "
                "are shown. On the GPU, NVDEC and the cores share the decoding, with the same "
                "result. It needs the media module.");
  schema.input(encoded_input())
      .output({.name = "video", .doc = "uint8 in the layout FHWC."})
      .output({.name = "frame_numbers",
               .doc = "Each frame's number as int32, or -1 for one of `fill_value`.",
               .only_if = "return_frame_numbers",
               .on_host = true})
      .output({.name = "timestamps",
               .doc = "When each frame is shown, in seconds as float64, or -1 likewise.",
               .only_if = "return_timestamps",
               .on_host = true})
      .args(ClipSampler::args())
      .arg(frames)
      .arg(frame_arg("start_frame", "The first frame.", 0, 0))
      .arg(frame_arg("end_frame", "The frame before which to stop. By default the video's end.", 0))
      .arg(frame_arg("sequence_length", "How many frames to take from `start_frame` on.", 1))
      .arg(frame_arg("stride", "The step from one frame's number to the next.", 1, 1))
      .arg(pad_mode_arg("constant"))
      .arg(fill_value_arg())
      .arg(hw_decoder_load_arg())
      .arg({.name = "return_frame_numbers",
            .type = ArgType::kBool,
            .doc = "Adds the output `frame_numbers`.",
            .default_value = false})
      .arg({.name = "return_timestamps",
            .type = ArgType::kBool,
            .doc = "Adds the output `timestamps`.",
            .default_value = false})
      .random()
      .check(check_arguments)
      .makes_window()
      .cpu_and_gpu(run);
  schema.make_node_state = [] { return std::make_shared<NodeState>(); };
  return with_audio_outputs(schema);
}

const Registration kDecodeVideo(decoder_schema("decoders.video"));
const Registration kExperimentalDecodeVideo(decoder_schema("experimental.decoders.video"));

}  // namespace
}  // namespace feedline
