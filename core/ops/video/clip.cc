#include "ops/video/clip.h"

#include <algorithm>

#include "codec/media_audio.h"
#include "ops/video/convert.h"
#include "ops/video/selection.h"

namespace feedline {
namespace {

constexpr int kRateOfSilence = 16000;

void check_clip_size(int64_t count, int64_t height, int64_t width) {
  if (count == 0 || height * width <= kMostClipPixels / count) return;
  fail(Status::kBadData, "the clip would have ", count, " frames of ", width, " x ", height,
       "; the limit is ", kMostClipPixels, " pixels in all, so take it in parts");
}

// The whole of a clip's frames, as they are stored. Only frames of padding have no decoded size.
Rect stored_frame(const VideoClip& clip) {
  if (clip.decoded.frames.empty()) return {0, 0, clip.index->height, clip.index->width};
  return {0, 0, clip.decoded.frames[0].height, clip.decoded.frames[0].width};
}

Rect upright_frame(const VideoClip& clip) {
  Rect frame = stored_frame(clip);
  if (clip.index->orientation.transpose) std::swap(frame.height, frame.width);
  return frame;
}

// Without its frame and colors. `out` is the first element of the upright window's image.
FrameJob job_for(const VideoClip& clip, const Rect& upright, std::byte* out, int64_t element_size) {
  const Orientation& orientation = clip.index->orientation;
  const Rect whole = stored_frame(clip);
  FrameJob job = {.window = upright, .row_step = 3 * upright.width, .column_step = 3};
  Rect& window = job.window;
  if (orientation.transpose) {
    window = {upright.x, upright.y, upright.width, upright.height};
    std::swap(job.row_step, job.column_step);
  }
  if (orientation.mirror_y) {
    window.y = whole.height - window.y - window.height;
    out += (window.height - 1) * job.row_step * element_size;
    job.row_step = -job.row_step;
  }
  if (orientation.mirror_x) {
    window.x = whole.width - window.x - window.width;
    out += (window.width - 1) * job.column_step * element_size;
    job.column_step = -job.column_step;
  }
  job.out = out;
  return job;
}

std::vector<FrameJob> jobs_for(const VideoClip& clip, const Rect& window, const ClipFormat& format,
                               const Batch& output, int64_t sample) {
  if (output.bytes(sample) == 0) return {};
  std::vector<FrameJob> jobs;
  jobs.reserve(clip.frames.size());
  std::byte* out = output.data(sample);
  for (const int64_t number : clip.frames) {
    FrameJob& job = jobs.emplace_back(job_for(clip, window, out, size_of(output.dtype())));
    out += output.bytes(sample) / std::ssize(clip.frames);
    job.divisor = format.divisor;
    job.colors = map_to_constant(format.fill);
    if (number == kFillFrame) continue;
    const auto place = std::ranges::lower_bound(clip.distinct, number) - clip.distinct.begin();
    job.frame = clip.decoded.frames[place];
    require(!format.keeps_ycbcr || job.frame.matrix != ColorMatrix::kRgb,
            "argument 'image_type' is YCbCr, but the video holds RGB");
    job.colors = format.keeps_ycbcr ? map_to_components(job.frame) : map_to_rgb(job.frame);
  }
  return jobs;
}

// Gives the output the shapes of whole frames, of which only the windows are there.
void show_as_whole_frames(RunContext& ctx, std::span<const VideoClip> clips,
                          std::span<const Rect> windows) {
  Batch& output = ctx.outputs().back();
  std::vector<Batch::Sample> samples(ctx.size(), {output.packed_data(), Shape::zeros(4)});
  std::vector<Shape> strides(ctx.size(), Shape::zeros(4));
  ctx.for_each_sample([&](int64_t i) {
    const Rect whole = upright_frame(clips[i]);
    const Shape shape = {output.shape(i)[0], whole.height, whole.width, 3};
    strides[i] = output.strides(i);
    const int64_t corner = windows[i].y * strides[i][1] + windows[i].x * strides[i][2];
    samples[i] = {output.data(i) - corner, shape, shape.volume()};
  });
  output = Batch(output.type(), std::move(samples), std::move(strides), output.buffer());
}

}  // namespace

VideoClip::VideoClip(VideoFile& file, std::vector<int64_t> numbers)
    : index(file.index()), frames(std::move(numbers)), distinct(frames) {
  check_clip_size(std::ssize(frames), index->height, index->width);
  std::erase(distinct, kFillFrame);
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  encoded = file.read(distinct);
}

void VideoClip::read_audio(const MediaBytes& bytes) {
  const std::vector<double>& times = index->timestamps;
  double start = 0;
  double end = 0;
  if (!distinct.empty()) {
    start = times[distinct.front()];
    end = distinct.back() + 1 < std::ssize(times) ? times[distinct.back() + 1] : index->end_time;
  }
  const auto& hooks = module_hooks<MediaAudioHooks>("decoding video");
  if (std::optional<DecodedAudio> sound = hooks.decode_span(bytes, start, end)) {
    audio = std::move(*sound);
    return;
  }
  lacks_audio = true;
  audio = {.frames = frames_in_span(end - start, kRateOfSilence, 1),
           .channels = 1,
           .rate = kRateOfSilence};
  audio.decoded.resize(audio.frames * audio.frame_size());
}

void VideoClip::decode(VideoDecoder& decoder, const VideoChecks& checks) {
  checks.size(index->height, index->width);
  // Some containers give no size, or a wrong one, so that only the decoder knows it.
  const auto check_size = [&](int64_t height, int64_t width) {
    checks.size(height, width);
    check_clip_size(std::ssize(frames), height, width);
  };
  if (!distinct.empty()) decoded = decoder.decode(*encoded, {check_size, checks.still_wanted});
  encoded.reset();
}

VideoChecks checks_of(const RunContext& ctx) {
  return {[&ctx](int64_t height, int64_t width) { ctx.check_pixels(height, width); },
          [cancelled = ctx.work().cancelled()] {
            if (cancelled != nullptr) check_not_cancelled(*cancelled);
          }};
}

ArgSpec fill_value_arg() {
  return {.name = "fill_value",
          .type = ArgType::kInt,
          .doc = "The color of frames of padding: one level, or one for each channel.",
          .default_value = 0,
          .max_count = 3,
          .min = 0,
          .max = 255};
}

void check_fill_value(const GivenArgs& given) {
  require(given.values.integers("fill_value").size() != 2,
          "argument 'fill_value' has 2 values, expected 1 or 3");
}

std::array<uint8_t, 3> fill_from(const Args& args) {
  const Value::Ints& levels = args.integers("fill_value");
  std::array<uint8_t, 3> fill = {};
  for (size_t c = 0; c < fill.size(); ++c) fill[c] = levels[c % levels.size()];
  return fill;
}

void add_frames(RunContext& ctx, std::span<const VideoClip> clips, const ClipFormat& format,
                const NameOf& name_of) {
  std::vector<Rect> windows(ctx.size());
  const DType dtype = format.divisor == 0 ? DType::kUint8 : DType::kFloat32;
  const Batch& output = ctx.add_output({dtype, 4, "FHWC"}, [&](int64_t i) {
    const Rect whole = upright_frame(clips[i]);
    windows[i] = ctx.demand() ? ctx.demand()(i, whole.height, whole.width) : whole;
    return Shape{std::ssize(clips[i].frames), windows[i].height, windows[i].width, 3};
  });
  FrameJobs jobs(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    jobs[i] = jobs_for(clips[i], windows[i], format, output, i);
    ctx.count("decoded_pixels", output.elements(i) / 3);
    if (!clips[i].decoded.is_hdr) return;
    ctx.warn("HDR", cat(name_of(i),
                        " is HDR, which is not tone-mapped and so looks pale. Further "
                        "such files are not reported"));
  });
  if (ctx.on_gpu()) upload_windows(ctx, jobs);
  convert_frames(ctx, jobs);
  if (ctx.demand()) show_as_whole_frames(ctx, clips, windows);
}

void add_frame_numbers(RunContext& ctx, std::span<const VideoClip> clips, bool only_first) {
  const Batch& numbers = ctx.add_host_output({DType::kInt32, 1}, [&](int64_t i) {
    return Shape{only_first ? 1 : std::ssize(clips[i].frames)};
  });
  ctx.for_each_sample([&](int64_t i) {
    std::copy_n(clips[i].frames.begin(), numbers.elements(i), numbers.data<int32_t>(i));
  });
}

void add_timestamps(RunContext& ctx, std::span<const VideoClip> clips, DType dtype) {
  const Batch& times = ctx.add_host_output(
      {dtype, 1}, [&](int64_t i) { return Shape{std::ssize(clips[i].frames)}; });
  ctx.for_each_sample([&](int64_t i) {
    for (int64_t k = 0; k < times.elements(i); ++k) {
      const int64_t number = clips[i].frames[k];
      const double time = number == kFillFrame ? -1 : clips[i].index->timestamps[number];
      if (dtype == DType::kFloat64) {
        times.data<double>(i)[k] = time;
      } else {
        times.data<float>(i)[k] = static_cast<float>(time);
      }
    }
  });
}

void add_audio_and_rates(RunContext& ctx, std::span<const VideoClip> clips, const NameOf& name_of) {
  const Batch& audio = ctx.add_host_output({DType::kFloat32, 2, "tc"}, [&](int64_t i) {
    return Shape{clips[i].audio.frames, clips[i].audio.channels};
  });
  const Batch& rates = ctx.add_host_output({DType::kFloat32, 0}, [](int64_t) { return Shape(); });
  ctx.for_each_sample([&](int64_t i) {
    std::copy_n(clips[i].audio.data(), audio.bytes(i), audio.data(i));
    *rates.data<float>(i) = static_cast<float>(clips[i].audio.rate);
    if (!clips[i].lacks_audio) return;
    ctx.warn("no sound", cat(name_of(i),
                             " has no sound, so its clips get silence. Further such "
                             "files are not reported"));
  });
}

Schema& with_audio_outputs(Schema& schema) {
  return schema
      .output({.name = "audio",
               .doc = "The sound from the start of the clip's earliest frame to the end of its "
                      "latest: float32 [time, channels], in the layout `tc`.",
               .only_if = "return_audio",
               .on_host = true})
      .output({.name = "sample_rate",
               .doc = "That sound's rate in Hz: a float32 scalar.",
               .only_if = "return_audio",
               .on_host = true})
      .arg({.name = "return_audio",
            .type = ArgType::kBool,
            .doc = "Adds the outputs `audio` and `sample_rate`.",
            .default_value = false});
}

}  // namespace feedline
