#include <algorithm>

#include "codec/audio.h"
#include "data/copy.h"
#include "op/encoded_input.h"
#include "ops/audio/clip.h"
#include "ops/audio/conversion.h"
#include "ops/common/omissions.h"

namespace feedline {
namespace {

void run(RunContext& ctx);

const Registration kDecodeAudio(
    Schema("decoders.audio",
           "Decodes WAV, FLAC, Ogg Vorbis, Opus, MP3 and AIFF files to the samples that soundfile "
           "gives. The content decides the format. Files are decoded on the host; on the GPU, the "
           "samples are converted, mixed and resampled after their upload.")
        .input(encoded_input())
        .output({.name = "audio",
                 .doc = "[time, channels] in the layout `tc`, or with `downmix` [time] in the "
                        "layout `t`."})
        .output({.name = "sample_rate", .doc = "The output's rate in Hz: a float32 scalar."})
        .arg({.name = "downmix",
              .type = ArgType::kBool,
              .doc = "Whether to take the mean of the channels.",
              .default_value = false})
        .arg({.name = "dtype",
              .type = ArgType::kDType,
              .doc = "The samples' type. Full scale is 1 for floats, and the whole range for "
                     "integers.",
              .default_value = "float32",
              .choices = {"int16", "int32", "float32"}})
        .arg({.name = "sample_rate",
              .type = ArgType::kFloat,
              .doc = "The rate in Hz to resample to, as `audio_resample` does. 0 keeps the file's.",
              .default_value = 0.0,
              .per_sample = true,
              .min = 0})
        .arg(quality_arg())
        .cpu_and_gpu(run));

// A header, and a byte of a compressed file, take about as long as touching this many bytes.
constexpr int64_t kHeaderCost = 16 << 10;
constexpr int64_t kDecodingCost = 64;

// Plain files have a pass of their own, which is cheap enough to go ahead of other lanes' reading.
std::vector<DecodedAudio> decode_files(RunContext& ctx) {
  const Batch& files = ctx.input();
  check_encoded(files, "audio");
  const Numbers rates = ctx.numbers("sample_rate");
  const auto file = [&](int64_t i) { return FileBytes(files.data<uint8_t>(i), files.bytes(i)); };
  std::vector<DecodedAudio> clips(ctx.size());
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) { clips[i] = find_plain_audio(file(i)).value_or(DecodedAudio()); },
      [](int64_t) { return kHeaderCost; });
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        // Samples that are still to be mixed or filtered keep all their bits.
        const bool final = !ctx.args().flag("downmix") && rates.number(i) == 0;
        clips[i] = decode_audio(file(i), final ? ctx.args().dtype("dtype") : DType::kFloat32);
      },
      [&](int64_t i) {
        return clips[i].in_file != nullptr ? 0 : 1 + kDecodingCost * files.bytes(i);
      });
  std::vector<Omission> omissions(clips.size());
  std::ranges::transform(clips, omissions.begin(), &DecodedAudio::omission);
  warn_of_omissions(ctx, omissions);
  return clips;
}

// A file that cannot be brought to the rate is a bad file, which `on_error` can skip.
Ratio ratio_for(const DecodedAudio& clip, double rate, int out_channels) {
  constexpr double kMostUpsampling = 256;  // A damaged header must not ask for gigabytes.
  try {
    require(rate <= kMostUpsampling * clip.rate, "the file's rate is ", clip.rate, " Hz, over ",
            kMostUpsampling, " times lower than 'sample_rate'");
    const Ratio ratio = rate == 0 ? Ratio() : ratio_of(rate, clip.rate);
    check_clip_size(ratio.length_from(clip.frames), out_channels);
    return ratio;
  } catch (const Error& error) {
    fail(Status::kBadData, error.what());
  }
}

// Sends the files that hold their samples plainly, which the reader has put in pinned memory.
void upload_files(RunContext& ctx, const std::vector<DecodedAudio>& clips,
                  std::vector<Conversion>& jobs, Work& scratch) {
  std::vector<int64_t> plain;
  ctx.for_each_sample([&](int64_t i) {
    if (clips[i].in_file != nullptr) plain.push_back(i);
  });
  const Batch files = copy_of(ctx.input().select(plain), MemoryKind::kDevice, scratch);
  for (int64_t k = 0; k < files.size(); ++k) {
    const int64_t i = plain[k];
    jobs[i].from = files.data(k) + (clips[i].in_file - ctx.input().data(i));
  }
}

void upload_decoded(RunContext& ctx, const std::vector<DecodedAudio>& clips,
                    std::vector<Conversion>& jobs, Work& scratch) {
  std::vector<Shape> words;  // Each clip is aligned for the widest type.
  words.reserve(clips.size());
  for (const DecodedAudio& clip : clips) words.push_back({div_up(std::ssize(clip.decoded), 4)});
  const Batch staged =
      Batch::allocate({DType::kInt32, 1}, words, MemoryKind::kPinned, scratch.gpu());
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) { std::ranges::copy(clips[i].decoded, staged.data(i)); },
      [&](int64_t i) { return staged.bytes(i); });
  const Batch uploaded = copy_of(staged, MemoryKind::kDevice, scratch);
  ctx.for_each_sample([&](int64_t i) {
    if (clips[i].in_file == nullptr) jobs[i].from = uploaded.data(i);
  });
}

// The rates are made on the host on either device, so that they serve as arguments with no wait.
void add_rates(RunContext& ctx, const std::vector<DecodedAudio>& clips) {
  const Numbers wanted = ctx.numbers("sample_rate");
  const Batch rates = Batch::allocate({DType::kFloat32, 0}, std::vector<Shape>(ctx.size()),
                                      MemoryKind::kPageable, nullptr);
  std::fill_n(reinterpret_cast<float*>(rates.packed_data()), ctx.size(), 0.0F);
  ctx.for_each_sample([&](int64_t i) {
    *rates.data<float>(i) =
        static_cast<float>(wanted.number(i) == 0 ? clips[i].rate : wanted.number(i));
  });
  ctx.add_output(rates);
}

void run(RunContext& ctx) {
  const std::vector<DecodedAudio> clips = decode_files(ctx);
  const Numbers rates = ctx.numbers("sample_rate");
  const bool downmix = ctx.args().flag("downmix");
  const DType dtype = ctx.args().dtype("dtype");
  std::vector<Conversion> jobs(ctx.size());
  const SampleType type = {dtype, downmix ? 1 : 2, downmix ? "t" : "tc"};
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    const DecodedAudio& clip = clips[i];
    const Ratio ratio = ratio_for(clip, rates.number(i), downmix ? 1 : clip.channels);
    jobs[i] = {.from = clip.data(),
               .source = audio_coding(clip.dtype),
               .frames = clip.frames,
               .channels = clip.channels,
               .downmix = downmix,
               .target = audio_coding(dtype),
               .out_frames = ratio.length_from(clip.frames),
               .filter = {ratio}};
    return downmix ? Shape{jobs[i].out_frames} : Shape{jobs[i].out_frames, clip.channels};
  });
  ctx.for_each_sample([&](int64_t i) { jobs[i].to = output.data(i); });

  Work scratch = ctx.work().nested();
  if (ctx.on_gpu()) {
    upload_files(ctx, clips, jobs, scratch);
    upload_decoded(ctx, clips, jobs, scratch);
  }
  convert_clips(ctx, std::move(jobs), ctx.args().floats("quality")[0]);
  add_rates(ctx, clips);
}

}  // namespace
}  // namespace feedline
