// inputs.video: one fed file, as batches of its consecutive sequences.
#include <algorithm>

#include "base/host_device.h"
#include "op/encoded_input.h"
#include "op/fed_operator.h"
#include "ops/video/clip_decoder.h"
#include "ops/video/selection.h"

namespace feedline {
namespace {

// Sequences that follow each other are decoded as one clip, of up to this many frames. Each by
// itself would start again at the key frame before it.
constexpr int64_t kFramesDecodedTogether = 256;

// The recipe of a step's batch, every sample of which is the whole file.
struct Part {
  std::shared_ptr<const VideoIndex> index;
  int64_t first_sequence;
};

MediaBytes bytes_of(const Batch& file) {
  return media_bytes_of(FileBytes(file.data<uint8_t>(0), file.bytes(0)));
}

std::vector<Batch> split_into_steps(const Batch& fed, const Args& args, int64_t batch_size,
                                    const CancelFlag& cancelled) {
  check_encoded(fed, "video");
  require(fed.size() == 1, "the batch has ", fed.size(), " samples, expected one video file");
  const VideoChecks checks = {.still_wanted = [&] { check_not_cancelled(cancelled); }};
  const auto index = video_hooks().open(bytes_of(fed), nullptr, checks)->index();
  const int64_t count = div_up(index->num_frames(), args.integer("sequence_length"));
  std::vector<Batch> steps;
  for (int64_t first = 0; first < count; first += batch_size) {
    Batch& step =
        steps.emplace_back(fed.select(std::vector<int64_t>(std::min(batch_size, count - first))));
    step.set_layout("");
    step.recipe = std::make_shared<Part>(index, first);
  }
  return steps;
}

void run(RunContext& ctx) {
  const Batch& file = *ctx.per_sample(kFedPart);
  const Part& part = *static_cast<const Part*>(file.recipe.get());
  const int64_t length = ctx.args().integer("sequence_length");
  const PadMode mode =
      ctx.args().string("last_sequence_policy") == "pad" ? PadMode::kConstant : PadMode::kNone;
  const auto frames_of = [&](int64_t i) {
    const FrameSpan all = {0, part.index->num_frames()};
    return strided_frames((part.first_sequence + i) * length, length, 1, all, mode);
  };

  // The clip of a group's first live sample has the frames of them all.
  const int64_t pixels = std::max<int64_t>(part.index->height * part.index->width, 1);
  const int64_t most_frames = std::min(kFramesDecodedTogether, kMostClipPixels / pixels);
  const int64_t group_size = std::max<int64_t>(most_frames / length, 1);
  std::vector<int64_t> leaders(ctx.size());
  std::vector<std::vector<int64_t>> frames(ctx.size());
  int64_t leader = -1;
  ctx.for_each_sample([&](int64_t i) {
    if (leader < i / group_size * group_size) leader = i;
    leaders[i] = leader;
    std::ranges::copy(frames_of(i), std::back_inserter(frames[leader]));
  });
  std::vector<VideoClip> clips(ctx.size());
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        const auto opened = video_hooks().open(bytes_of(file), part.index, checks_of(ctx));
        clips[i] = VideoClip(*opened, frames[i]);
      },
      [&](int64_t i) { return leaders[i] == i ? kClipCost / 8 : 0; });
  const NameOf name_of = [](int64_t) { return std::string("the video"); };
  static_cast<VideoClipDecoder*>(ctx.node_state())->decode(ctx, clips, name_of);

  ctx.for_each_sample([&](int64_t i) {
    if (ctx.failed(leaders[i])) throw Error(ctx.failure(leaders[i]));
    const VideoClip& group = clips[leaders[i]];
    clips[i].index = group.index;
    clips[i].distinct = group.distinct;
    clips[i].decoded = group.decoded;
    clips[i].frames = frames_of(i);
  });
  add_frames(ctx, clips, {}, name_of);
}

Schema input_schema(const char* name) {
  Schema schema(name,
                "Is fed one video file at a time, by this node's `name`, and gives its consecutive "
                "sequences of frames over as many steps as they fill. A file's last batch may be "
                "short. It needs the media module.");
  schema.output({.name = "video", .doc = "Upright RGB frames: uint8 in the layout FHWC."})
      .arg({.name = "sequence_length",
            .type = ArgType::kInt,
            .doc = "The frames in each sequence.",
            .required = true,
            .min = 1,
            .max = kMostClipFrames})
      .arg({.name = "last_sequence_policy",
            .type = ArgType::kString,
            .doc = "Whether a file's last sequence may be shorter, or is filled with black frames.",
            .default_value = "partial",
            .choices = {"partial", "pad"}})
      .arg({.name = "blocking",
            .type = ArgType::kBool,
            .doc = "Running waits for a file, and feeding waits for room in the queue.",
            .default_value = false})
      .arg({.name = "no_copy",
            .type = ArgType::kBool,
            .doc = "Use every file in place, unless its feed asks to be read synchronously.",
            .default_value = false})
      .arg(hw_decoder_load_arg())
      .makes_window()
      .cpu_and_gpu(run);
  schema.make_node_state = [] { return std::make_shared<VideoClipDecoder>(); };
  return schema;
}

const FedRegistration kVideoInput(input_schema("inputs.video"), split_into_steps);
const FedRegistration kExperimentalVideoInput(input_schema("experimental.inputs.video"),
                                              split_into_steps);

}  // namespace
}  // namespace feedline
