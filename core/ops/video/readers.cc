// readers.video and readers.video_resize.
#include "base/warnings.h"
#include "op/node_table.h"
#include "op/storage_args.h"
#include "ops/image/sizing.h"
#include "ops/video/clip_decoder.h"
#include "ops/video/video_list.h"
#include "ops/video/video_source.h"

namespace feedline {
namespace {

void check_arguments(const GivenArgs& given) {
  check_video_list_args(given);
  require(given.has("sequence_length") || given.has("num_frames"),
          "one of the arguments 'sequence_length' and 'num_frames' is required");
  given.at_most_one_of({"sequence_length", "num_frames"});
  given.at_most_one_of({"pad_sequences", "pad_mode"});
  if (given.has("num_frames")) {
    for (const char* name : {"step", "pad_sequences", "pad_mode", "fill_value", "uniform_sample"}) {
      given.warn_if_given(name, "with 'num_frames'");
    }
  } else if (given.values.flag("uniform_sample")) {
    for (const char* name : {"step", "stride", "pad_sequences", "pad_mode", "fill_value"}) {
      given.warn_if_given(name, "with 'uniform_sample'");
    }
  }
  require(!given.values.flag("normalized") || given.values.dtype("dtype") == DType::kFloat32,
          "argument 'normalized' needs dtype=float32");
  if (!given.values.flag("enable_frame_num")) {
    given.warn_if_given("every_frame_num", "without 'enable_frame_num'");
  }
  check_fill_value(given);
  ClipSampler::check(given);
}

ArgSpec flag_arg(const char* name, const char* doc) {
  return {.name = name, .type = ArgType::kBool, .doc = doc, .default_value = false};
}

ArgSpec integer_arg(const char* name, const char* doc, std::optional<Value> usual, double least,
                    double most) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .default_value = std::move(usual),
          .min = least,
          .max = most};
}

Schema reader_schema(const std::string& name, const char* doc, FinishFrames finish) {
  Schema schema(name, doc);
  schema.output({.name = "video", .doc = "Upright frames in the layout FHWC."})
      .output(
          {.name = "labels", .doc = "int32 of shape [1].", .only_if = "file_root|file_list|labels"})
      .output({.name = "frame_num",
               .doc = "The number of the first frame: int32 of shape [1].",
               .only_if = "enable_frame_num",
               .on_host = true})
      .output({.name = "timestamps",
               .doc = "When each frame is shown, in seconds as float32, or -1 for one of "
                      "`fill_value`.",
               .only_if = "enable_timestamps",
               .on_host = true})
      .args(video_list_args(name.starts_with("experimental.")))
      .args(ClipSampler::args())
      .arg(integer_arg("sequence_length",
                       "Makes a sample of every sequence of this many frames. Each video is then "
                       "opened when the pipeline is built, to count its frames.",
                       {}, 1, kMostClipFrames))
      .arg(integer_arg("stride", "The step from one frame's number to the next.", 1, 1, INT32_MAX))
      .arg(integer_arg("step",
                       "The step from one sequence's first frame to the next one's. Below 1, it is "
                       "`sequence_length` times `stride`.",
                       -1, -1, INT32_MAX))
      .arg(flag_arg("uniform_sample",
                    "Makes one sample of each video: the `sequence_length` frames nearest to even "
                    "steps from its first frame to its last."))
      .arg(flag_arg("pad_sequences", "The same as pad_mode=constant."))
      .arg(pad_mode_arg("none"))
      .arg(fill_value_arg())
      .arg(hw_decoder_load_arg())
      .arg({.name = "image_type",
            .type = ArgType::kString,
            .doc = "`ycbcr` gives the video's own components, at full size.",
            .default_value = "rgb",
            .choices = {"rgb", "ycbcr"}})
      .arg({.name = "dtype",
            .type = ArgType::kDType,
            .doc = "The frames' element type.",
            .default_value = "uint8",
            .choices = {"uint8", "float32"}})
      .arg(flag_arg("normalized", "Whether floats run from 0 to 1, rather than to 255."))
      .arg(integer_arg("channels", "The frames' channels.", 3, 3, 3))
      .arg(flag_arg("enable_frame_num", "Adds the output `frame_num`."))
      .arg(flag_arg("every_frame_num",
                    "Gives `frame_num` each frame's number, or -1 for one of `fill_value`. DALI's "
                    "enable_frame_num='sequence' sets both flags."))
      .arg(flag_arg("enable_timestamps", "Adds the output `timestamps`."))
      .check(check_arguments)
      .reader([finish](const Args& args) { return open_video_source(args, finish); })
      .args(storage_args());
  schema.random().arguments.pop_back();  // That was `seed`, which a reader has already.
  // The source's code is for both devices. A reader's kernel is never called, but says so.
  schema.cpu_and_gpu([](RunContext&) {});
  return with_audio_outputs(schema);
}

constexpr const char* kReaderDoc =
    "Reads clips of videos, and only the bytes that they need. With `num_frames` each video is a "
    "sample, whose clip is drawn anew in each epoch; with `sequence_length` each of its sequences "
    "is. On the GPU, NVDEC and the cores share the decoding. It needs the media module.";

const Registration kVideoReader(reader_schema("readers.video", kReaderDoc, nullptr).makes_window());
const Registration kExperimentalVideoReader(
    reader_schema("experimental.readers.video", kReaderDoc, nullptr).makes_window());

// Resizing takes its images from a context's input, so it gets a context of its own.
void resize_frames(RunContext& reader) {
  Slots slots = {std::vector<int64_t>(reader.size())};
  for (int64_t i = 0; i < reader.size(); ++i) {
    slots.failures.push_back(reader.failed(i) ? std::optional(reader.failure(i)) : std::nullopt);
  }
  const Schema& schema = find_schema("resize");
  std::map<std::string, Batch, std::less<>> per_sample;
  for (const ArgSpec& spec : schema.arguments) {
    if (const Batch* values = reader.per_sample(spec.name)) per_sample.emplace(spec.name, *values);
  }
  Limits limits;
  Warnings warnings;
  NodeTable table;
  RunContext resize({.schema = schema,
                     .args = reader.args(),
                     .inputs = {reader.outputs().at(0)},
                     .per_sample_args = std::move(per_sample),
                     .output_kind = reader.outputs().at(0).kind(),
                     .random_key = 0,
                     .slots = slots,
                     .pool = const_cast<ThreadPool&>(reader.pool()),
                     .work = reader.work(),
                     .limits = limits,
                     .warnings = warnings,
                     .table = table});
  const Geometry geometry = sizing(resize);
  resize_images(resize, [&](int64_t i, const ImageAxes& extents) {
    const ImageResize size = geometry(i, extents);
    reader.check_pixels(size.y.size, size.x.size);
    return size;
  });
  for (int64_t i = 0; i < reader.size(); ++i) {
    if (resize.failed(i)) reader.fail_sample(i, resize.failure(i));
  }
  reader.outputs().at(0) = resize.outputs().at(0);
}

Schema resizing_reader_schema(const std::string& name) {
  Schema schema = reader_schema(
      name, "Reads as readers.video does, and resizes the frames as `resize` does.", resize_frames);
  for (const std::vector<ArgSpec>& specs : {sizing_args(), resizing_args()}) {
    for (const ArgSpec& spec : specs) {
      if (spec.name != "dtype") schema.arg(spec);
    }
  }
  return schema.check(check_sizing_args);
}

const Registration kVideoResizeReader(resizing_reader_schema("readers.video_resize"));

}  // namespace
}  // namespace feedline
