#include "ops/video/clip_decoder.h"

#include <atomic>
#include <cmath>
#include <optional>
#include <ranges>

#include "device/step_load.h"
#include "ops/video/nvdec_engines.h"

namespace feedline {
namespace {

constexpr const char* kLoad = "hw_decoder_load";

// Opening an H200's sessions takes about two seconds, so a smaller batch than this stays on the
// cores unless NVDEC is asked for.
constexpr int64_t kLeastPixelsForNvdec = 4 << 20;

// Opening a session would break a graph capture of the program's. So a pipeline opens them before
// its first batch is delivered, and later only if NVDEC is asked for. An eager call cannot overlap
// its caller's capture.
bool may_open_at_any_time(const RunContext& ctx) {
  return ctx.args().has(kLoad) || StepLoad::current() == nullptr;
}

void warn_of_no_session(const RunContext& ctx, const std::string& name) {
  ctx.warn("no session",
           cat("the cores decode ", name,
               ", as NVDEC's sessions are only those that the first batch needed. Giving "
               "'hw_decoder_load' lets it open more, which breaks a CUDA graph capture that is "
               "under way. Further such files are not reported"));
}

// A clip that is offered to NVDEC, and what came of that.
struct Offer {
  NvdecEngines::Task task;
  bool is_made = false;
  bool may_open = false;
  DecodedFrames frames;
  BufferPtr memory;  // Set once the frames are complete.
  std::exception_ptr failure;
};

// It runs on one of the engines' threads, and ends with the frames ready for any stream.
void decode_on_nvdec(const RunContext& ctx, const VideoClip& clip, const CancelFlag& stopping,
                     NvdecDecoder& decoder, cudaStream_t stream, Offer& offer) {
  VideoChecks checks = checks_of(ctx);
  checks.size(clip.index->height, clip.index->width);
  checks.still_wanted = [&stopping, by_pipeline = checks.still_wanted] {
    by_pipeline();
    check_not_cancelled(stopping);
  };
  Work work(ctx.work().gpu(), stream, nullptr, &stopping);
  BufferPtr memory;
  std::optional<Event> copied;
  const FrameCopier copier = {
      .stream = stream,
      .allocate =
          [&](int64_t bytes) {
            memory = work.allocate(MemoryKind::kDevice, bytes);
            return reinterpret_cast<uint8_t*>(memory->data());
          },
      .copy_rows =
          [&](uint8_t* to, const uint8_t* from, int64_t pitch, int64_t row_bytes, int64_t rows) {
            check(cudaMemcpy2DAsync(to, row_bytes, from, pitch, row_bytes, rows,
                                    cudaMemcpyDeviceToDevice, stream),
                  "copy a frame");
            copied.emplace(work.gpu(), stream);
          },
      .wait =
          [&] {
            if (copied) work.wait_for(*copied);
          }};
  offer.frames = decoder.decode(*clip.encoded, checks, copier, offer.may_open);
  offer.memory = std::move(memory);
}

// A batch's offers. It outlives their tasks.
class Offers {
 public:
  Offers(const RunContext& ctx, std::shared_ptr<NvdecEngines> engines)
      : ctx_(ctx), engines_(std::move(engines)), offers_(ctx.size()) {}
  ~Offers() { wait(); }
  Offers(const Offers&) = delete;
  Offers& operator=(const Offers&) = delete;

  Offer& operator[](int64_t i) { return offers_[i]; }

  void make(int64_t i, const VideoClip& clip) {
    Offer& offer = offers_[i];
    offer.task.run = [this, &clip, &offer](NvdecDecoder& decoder, cudaStream_t stream) {
      try {
        decode_on_nvdec(ctx_, clip, engines_->stopping(), decoder, stream, offer);
      } catch (...) {
        offer.failure = std::current_exception();
      }
    };
    offer.is_made = true;
    offer.may_open = may_open_at_any_time(ctx_);
    engines_->offer(offer.task);
  }

  // Whether NVDEC has not decoded the clip, and now never will.
  bool take_back(int64_t i) { return engines_->take_back(offers_[i].task) && !offers_[i].memory; }

  void wait() {
    for (Offer& offer : offers_) {
      if (offer.is_made) engines_->wait_for(offer.task, ctx_.work().cancelled());
    }
  }

 private:
  const RunContext& ctx_;
  std::shared_ptr<NvdecEngines> engines_;
  std::vector<Offer> offers_;
};

std::vector<int64_t> samples_for_nvdec(RunContext& ctx, std::span<const VideoClip> clips,
                                       const NameOf& name_of) {
  const bool is_asked_for = ctx.args().has(kLoad);
  const double load = is_asked_for ? ctx.args().floats(kLoad)[0] : 1;
  if (load == 0) return {};
  if (!ctx.on_gpu()) {
    if (is_asked_for) ctx.warn(kLoad, "argument 'hw_decoder_load' has no effect on the CPU");
    return {};
  }
  std::vector<int64_t> samples;
  int64_t pixels = 0;
  ctx.for_each_sample([&](int64_t i) {
    if (clips[i].distinct.empty()) return;
    if (video_hooks().suits_nvdec(*clips[i].encoded, is_asked_for)) {
      samples.push_back(i);
      pixels += std::ssize(clips[i].distinct) * clips[i].index->height * clips[i].index->width;
    } else if (is_asked_for) {
      ctx.warn("not for NVDEC", cat(name_of(i),
                                    " is of a kind that NVDEC does not take, so the cores decode "
                                    "it. Further such files are not reported"));
    }
  });
  if (!is_asked_for && pixels < kLeastPixelsForNvdec) return {};
  samples.resize(std::llround(load * static_cast<double>(samples.size())));
  return samples;
}

// That a clip is not for NVDEC is usual, and worth a warning only if NVDEC was asked for.
void report_failure(RunContext& ctx, const std::exception_ptr& failure, const std::string& name) {
  ctx.count("clips_refused_by_nvdec", 1);
  try {
    std::rethrow_exception(failure);
  } catch (...) {
    const Error error = current_error();
    if (error.status() == Status::kNotFound) return warn_of_no_session(ctx, name);
    const bool is_refusal = error.status() == Status::kBadData;
    if (error.status() == Status::kCancelled || (is_refusal && !ctx.args().has(kLoad))) return;
    ctx.warn(is_refusal ? "not for NVDEC" : "NVDEC failed",
             cat("NVDEC has left ", name, " to the cores: ", error.what(),
                 ". Further such files are not reported"));
  }
}

}  // namespace

ArgSpec hw_decoder_load_arg() {
  return {.name = kLoad,
          .type = ArgType::kFloat,
          .doc =
              "On the GPU, NVDEC's share of the clips that it can decode; the cores take the rest. "
              "By default each clip goes to whichever is free, unless the batch is very small.",
          .min = 0,
          .max = 1};
}

void VideoClipDecoder::decode(RunContext& ctx, std::span<VideoClip> clips, const NameOf& name_of) {
  const bool is_share_fixed = ctx.args().has(kLoad);
  std::vector<int64_t> for_nvdec = samples_for_nvdec(ctx, clips, name_of);
  if (ctx.on_gpu() && !may_open_at_any_time(ctx) && !open_with_first_batch(ctx, clips, for_nvdec)) {
    if (!for_nvdec.empty()) warn_of_no_session(ctx, name_of(for_nvdec[0]));
    for_nvdec.clear();
  }
  const std::shared_ptr<NvdecEngines> engines = for_nvdec.empty() ? nullptr : engines_for(ctx);
  if (!engines) for_nvdec.clear();
  VideoDecoder& on_host = host_decoder();
  const VideoChecks checks = checks_of(ctx);
  std::atomic<int64_t> on_cores = 0;
  const auto decode_on_cores = [&](int64_t i) {
    clips[i].decode(on_host, checks);
    ++on_cores;
  };

  // The engines start at the batch's end, and the cores at its beginning.
  Offers offers(ctx, engines);
  for (const int64_t i : std::views::reverse(for_nvdec)) offers.make(i, clips[i]);
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        if (!offers[i].is_made || offers.take_back(i)) decode_on_cores(i);
      },
      [&](int64_t i) {
        return clips[i].encoded && !(offers[i].is_made && is_share_fixed) ? kClipCost : 0;
      });
  offers.wait();

  for (const int64_t i : for_nvdec) {
    if (!offers[i].memory) continue;
    ctx.work().hold(offers[i].memory);
    ctx.count("clips_on_nvdec", 1);
    clips[i].decoded = std::move(offers[i].frames);
    clips[i].encoded.reset();
  }
  ctx.for_each_sample_in_parallel(decode_on_cores,
                                  [&](int64_t i) { return clips[i].encoded ? kClipCost : 0; });
  ctx.count("clips_on_cores", on_cores);
  for (const int64_t i : for_nvdec) {
    if (offers[i].failure && !ctx.failed(i)) report_failure(ctx, offers[i].failure, name_of(i));
  }
}

bool VideoClipDecoder::open_with_first_batch(const RunContext& ctx,
                                             std::span<const VideoClip> clips,
                                             std::span<const int64_t> samples) {
  const std::scoped_lock lock(opening_mutex_);
  if (has_opened_) return *has_opened_;
  has_opened_ = !samples.empty();
  const std::shared_ptr<NvdecEngines> engines = samples.empty() ? nullptr : engines_for(ctx);
  if (!engines) return *has_opened_;
  const VideoChecks checks = checks_of(ctx);
  std::vector<const EncodedClip*> encoded;
  for (const int64_t i : samples) encoded.push_back(clips[i].encoded.get());
  try {
    engines->for_each_decoder(
        [&](NvdecDecoder& decoder) { decoder.open_sessions(encoded, checks); });
  } catch (const Error& error) {
    if (error.status() != Status::kCancelled) {
      ctx.warn("NVDEC failed", cat("the cores decode more of the clips: ", error.what()));
    }
  }
  return true;
}

VideoDecoder& VideoClipDecoder::host_decoder() {
  const std::scoped_lock lock(mutex_);
  if (!host_decoder_) host_decoder_ = video_hooks().make_host_decoder();
  return *host_decoder_;
}

std::shared_ptr<NvdecEngines> VideoClipDecoder::engines_for(const RunContext& ctx) {
  const auto warn = [&](const char* reason) {
    ctx.warn("no NVDEC", cat("NVDEC is not used, so the cores decode every clip: ", reason,
                             ". hw_decoder_load=0 asks for that"));
  };
  if (const StepLoad* step = StepLoad::current(); step != nullptr && step->allowance()) {
    warn("its memory is the driver's, which max_gpu_memory cannot bound");
    return nullptr;
  }
  const Gpu& gpu = *ctx.work().gpu();
  const std::scoped_lock lock(mutex_);
  const auto [place, is_new] = engines_.try_emplace(gpu.id());
  try {
    if (is_new) place->second = NvdecEngines::open(gpu);
  } catch (...) {
    warn(current_error().what());
  }
  return place->second;
}

}  // namespace feedline
