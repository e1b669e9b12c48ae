#include "ops/audio/decoding.h"

#include <algorithm>

#include "data/copy.h"
#include "ops/audio/clip.h"
#include "ops/audio/conversion.h"

namespace feedline {
namespace {

// A header, and a byte of a compressed file, take about as long as touching this many bytes.
constexpr int64_t kHeaderCost = 16 << 10;
constexpr int64_t kDecodingCost = 64;

// A file that does not suit the request is a bad file, which `on_error` can skip.
template <class Task>
auto blaming_the_file(const Task& task) {
  try {
    return task();
  } catch (const Error& error) {
    fail(Status::kBadData, error.what());
  }
}

Ratio ratio_for(int file_rate, double rate) {
  constexpr double kMostUpsampling = 256;  // A damaged header must not ask for gigabytes.
  require(rate <= kMostUpsampling * file_rate, "the file's rate is ", file_rate, " Hz, over ",
          kMostUpsampling, " times lower than 'sample_rate'");
  return rate == 0 ? Ratio() : ratio_of(rate, file_rate);
}

// Which frames of a file give exactly the wanted slice of its whole, resampled clip.
struct Slice {
  Slice(const ClipRequest& request, int file_rate, double quality)
      : rate(request.rate == 0 ? file_rate : request.rate),
        ratio(blaming_the_file([&] { return ratio_for(file_rate, request.rate); })) {
    const auto frames_in = [&](double seconds) {
      return std::llround(std::min(seconds * rate, kMostAudioSamples + 1.0));
    };
    const int64_t first = frames_in(request.offset);
    if (first > kMostAudioSamples) {
      fail(Status::kBadData, "the offset of ", request.offset, " s is past the longest clip");
    }
    const SincFilter filter = design_filter(ratio, quality);
    // The filter's phases repeat with each period of the ratio, so the input starts with one.
    const int64_t periods = std::max<int64_t>(filter.start_of(first), 0) / ratio.down;
    input.first = periods * ratio.down;
    skipped = first - periods * ratio.up;
    if (request.duration == 0) return;
    frames = frames_in(request.duration);
    if (first + frames > kMostAudioSamples) return;
    input.end =
        filter.start_of(first + std::max<int64_t>(frames, 1) - 1) + std::max(filter.taps(), 1);
  }

  double rate;
  Ratio ratio;
  FrameRange input;
  int64_t skipped = 0;
  int64_t frames = INT64_MAX;
};

DecodedClip clip_of(DecodedAudio audio, const ClipRequest& request, double quality) {
  const Slice slice(request, audio.rate, quality);
  audio.keep(slice.input);
  const int64_t available = slice.ratio.length_from(audio.frames) - slice.skipped;
  if (available <= 0 && request.offset > 0) {
    fail(Status::kBadData, "the offset is ", request.offset, " s, but the clip lasts ",
         static_cast<double>(audio.first_frame + audio.frames) / audio.rate, " s");
  }
  return {std::move(audio), slice.rate, slice.ratio, slice.skipped,
          std::min(available, slice.frames)};
}

// Sends the samples that lie plainly in their files, which the reader has put in pinned memory.
void upload_plain(RunContext& ctx, const std::vector<DecodedClip>& clips, const Batch& files,
                  std::vector<Conversion>& jobs, Work& scratch) {
  constexpr int64_t kUsualMetadata = 4096;
  std::vector<int64_t> plain;
  std::vector<Batch::Sample> parts;
  ctx.for_each_sample([&](int64_t i) {
    const DecodedAudio& audio = clips[i].audio;
    if (audio.in_file == nullptr) return;
    // Whole files lie back to back, and so go in one copy.
    const int64_t used = audio.frames * audio.frame_size();
    const bool whole = files.bytes(i) - used <= std::max(kUsualMetadata, used / 8);
    const int64_t size = whole ? files.bytes(i) : used;
    parts.push_back({files.data(i) + (whole ? 0 : audio.in_file - files.data(i)), {size}, size});
    plain.push_back(i);
  });
  const Batch sent({DType::kUint8, 1}, std::move(parts), {}, files.buffer());
  const Batch uploaded = copy_of(sent, MemoryKind::kDevice, scratch);
  for (int64_t k = 0; k < sent.size(); ++k) {
    jobs[plain[k]].from = uploaded.data(k) + (clips[plain[k]].audio.in_file - sent.data(k));
  }
}

void upload_decoded(RunContext& ctx, const std::vector<DecodedClip>& clips,
                    std::vector<Conversion>& jobs, Work& scratch) {
  std::vector<Shape> words;  // Each clip is aligned for the widest type.
  words.reserve(clips.size());
  for (const DecodedClip& clip : clips)
    words.push_back({div_up(std::ssize(clip.audio.decoded), 4)});
  const Batch staged =
      Batch::allocate({DType::kInt32, 1}, words, MemoryKind::kPinned, scratch.gpu());
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) { std::ranges::copy(clips[i].audio.decoded, staged.data(i)); },
      [&](int64_t i) { return staged.bytes(i); });
  const Batch uploaded = copy_of(staged, MemoryKind::kDevice, scratch);
  ctx.for_each_sample([&](int64_t i) {
    if (clips[i].audio.in_file == nullptr) jobs[i].from = uploaded.data(i);
  });
}

}  // namespace

ClipDecoder::ClipDecoder(const Args& args)
    : downmix_(args.flag("downmix")),
      dtype_(args.dtype("dtype")),
      quality_(args.floats("quality")[0]) {}

std::optional<DecodedClip> ClipDecoder::find_plain(FileBytes file,
                                                   const ClipRequest& request) const {
  std::optional<DecodedAudio> audio = find_plain_audio(file);
  if (!audio) return {};
  return clip_of(std::move(*audio), request, quality_);
}

DecodedClip ClipDecoder::decode(FileBytes file, const ClipRequest& request) const {
  // Samples that are still to be mixed or filtered keep all their bits.
  const DType dtype = !downmix_ && request.rate == 0 ? dtype_ : DType::kFloat32;
  ChooseFrames choose;
  if (request.offset > 0 || request.duration > 0) {
    choose = [&](int rate) { return Slice(request, rate, quality_).input; };
  }
  return clip_of(decode_audio(file, dtype, choose), request, quality_);
}

void ClipDecoder::add_audio(RunContext& ctx, const std::vector<DecodedClip>& clips,
                            const Batch& files) const {
  std::vector<Conversion> jobs(ctx.size());
  const SampleType type = {dtype_, downmix_ ? 1 : 2, downmix_ ? "t" : "tc"};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    const DecodedClip& clip = clips[i];
    const DecodedAudio& audio = clip.audio;
    jobs[i] = {.from = audio.data(),
               .source = audio_coding(audio.dtype),
               .frames = clip.ratio == Ratio() ? clip.frames : audio.frames,
               .channels = audio.channels,
               .downmix = downmix_,
               .target = audio_coding(dtype_),
               .out_frames = clip.skipped + clip.frames,
               .skipped = clip.skipped,
               .filter = {clip.ratio}};
    blaming_the_file([&] { check_clip_size(jobs[i].out_frames, jobs[i].out_channels()); });
    return downmix_ ? Shape{clip.frames} : Shape{clip.frames, audio.channels};
  });
  ctx.for_each_sample([&](int64_t i) { jobs[i].to = output.data(i); });

  Work scratch = ctx.work().nested();
  if (ctx.on_gpu()) {
    upload_plain(ctx, clips, files, jobs, scratch);
    upload_decoded(ctx, clips, jobs, scratch);
  }
  convert_clips(ctx, std::move(jobs), quality_);
}

std::vector<DecodedClip> decode_clips(RunContext& ctx, const ClipDecoder& decoder,
                                      const std::function<FileBytes(int64_t)>& file_of,
                                      const std::function<ClipRequest(int64_t)>& request_of) {
  std::vector<DecodedClip> clips(ctx.size());
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        if (auto clip = decoder.find_plain(file_of(i), request_of(i))) clips[i] = std::move(*clip);
      },
      [](int64_t) { return kHeaderCost; });
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) { clips[i] = decoder.decode(file_of(i), request_of(i)); },
      [&](int64_t i) {
        return clips[i].audio.in_file != nullptr ? 0 : 1 + kDecodingCost * std::ssize(file_of(i));
      });
  return clips;
}

void add_rates(RunContext& ctx, const std::vector<DecodedClip>& clips) {
  const Batch rates = Batch::allocate({DType::kFloat32, 0}, std::vector<Shape>(ctx.size()),
                                      MemoryKind::kPageable, nullptr);
  std::fill_n(reinterpret_cast<float*>(rates.packed_data()), ctx.size(), 0.0F);
  ctx.for_each_sample(
      [&](int64_t i) { *rates.data<float>(i) = static_cast<float>(clips[i].rate); });
  ctx.add_output(rates);
}

ArgSpec audio_dtype_arg() {
  return {.name = "dtype",
          .type = ArgType::kDType,
          .doc = "The samples' type. Full scale is 1 for floats, and the whole range for integers.",
          .default_value = "float32",
          .choices = {"int16", "int32", "float32"}};
}

}  // namespace feedline
