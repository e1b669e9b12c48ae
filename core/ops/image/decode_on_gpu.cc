#include "ops/image/decode_on_gpu.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "codec/gpu_decoders.h"
#include "codec/jpeg/gpu_decoder.h"
#include "codec/jpeg/host.h"
#include "codec/png/host.h"
#include "data/copy.h"
#include "device/step_load.h"
#include "ops/image/decode_warnings.h"
#include "ops/image/encoded.h"

namespace feedline {
namespace {

// Files that need more scratch memory than this are decoded in parts, one after another in the same
// memory. Each part ends with a stretch in which most of the GPU is idle.
int64_t most_scratch_bytes() {
  constexpr int64_t kMost = int64_t{512} << 20;
  const StepLoad* const load = StepLoad::current();
  if (load == nullptr || !load->allowance()) return kMost;
  return std::min(load->allowance()->limit() / 8, kMost);
}

// Steps whose pixels take more memory than this have the GPU in turns.
constexpr int64_t kLargeOutputBytes = int64_t{512} << 20;

// Files that lie close together in pinned memory, as within their records, go in one copy with what
// is between them. Gathering them by a kernel would be slower.
Batch uploaded(const Batch& files, Work& work) {
  if (files.packed() || files.strided() || files.kind() != MemoryKind::kPinned ||
      files.buffer()->is_foreign()) {
    return copy_of(files, MemoryKind::kDevice, work);
  }
  std::byte* const start = files.buffer()->data();
  int64_t size = 0;
  for (int64_t i = 0; i < files.size(); ++i) {
    if (files.bytes(i) > 0) size = std::max(size, files.data(i) + files.bytes(i) - start);
  }
  if (size > files.total_bytes() * 3 / 2) return copy_of(files, MemoryKind::kDevice, work);
  Batch whole({DType::kUint8, 1}, {{start, {size}, size}}, {}, files.buffer());
  whole.ready = files.ready;
  whole = copy_of(whole, MemoryKind::kDevice, work);
  std::vector<Batch::Sample> samples;
  samples.reserve(files.size());
  for (int64_t i = 0; i < files.size(); ++i) {
    const int64_t offset = files.bytes(i) > 0 ? files.data(i) - start : 0;
    samples.push_back({whole.data(0) + offset, files.shape(i), files.elements(i)});
  }
  return {files.type(), std::move(samples), {}, whole.buffer()};
}

// A decoder and the samples that it has claimed.
struct Claim {
  GpuDecoder* decoder;
  std::vector<int64_t> samples;
};

struct Part {
  std::vector<GpuDecoder::Place> places;
  int64_t scratch_bytes = 0;
};

class GpuDecoding {
 public:
  GpuDecoding(RunContext& ctx, Decoding& decoding)
      : ctx_(ctx),
        decoding_(decoding),
        lasting_(ctx.work().nested()),
        baseline_(ctx.size(), decoding.options(), lasting_) {}

  void run() {
    upload_files();  // They travel while their headers are read.
    divide_files();
    StepLoad* const load = StepLoad::current();
    const bool has_slow_files = claims_.size() > 1 || !on_host_.empty();
    if (load != nullptr && !has_slow_files && decoding_.output_bytes() > kLargeOutputBytes) {
      load->take_turn(lasting_.cancelled());
    }
    const Batch& output = decoding_.add_output();
    start(claims_[0], output);
    latency_ += decode_and_upload(on_host_, output);
    for (size_t i = 1; i < claims_.size(); ++i) start(claims_[i], output);
    if (load != nullptr) load->slowest_file = std::max(load->slowest_file, latency_);
    finish(output);
  }

 private:
  void upload_files() {
    bool any_suits = false;
    ctx_.for_each_sample([&](int64_t i) {
      const FileBytes file = decoding_.file(i);
      any_suits = any_suits || jpeg::matches(file) || (ctx_.size() > 1 && png::matches(file));
    });
    if (any_suits) files_ = uploaded(ctx_.input(), lasting_);
  }

  bool offer(GpuDecoder& decoder, int64_t i) const {
    return decoder.claim(i, decoding_.file(i), decoding_.header(i), decoding_.window(i));
  }

  void divide_files() {
    std::vector<const GpuDecoder*> owners(ctx_.size());
    decoding_.read_headers([&](int64_t i) {
      decoding_.take_header(i, baseline_.peek(i, decoding_.file(i)));
      if (offer(baseline_, i)) owners[i] = &baseline_;
    });
    if (decoding_.options().wide) std::ranges::fill(owners, nullptr);
    const auto samples_of = [&](const GpuDecoder* owner) {
      std::vector<int64_t> samples;
      ctx_.for_each_sample([&](int64_t i) {
        if (owners[i] == owner) samples.push_back(i);
      });
      return samples;
    };
    claims_.push_back({&baseline_, samples_of(&baseline_)});
    if (!samples_of(nullptr).empty()) offer_the_rest(owners);
    for (const auto& decoder : others_) {
      Claim claim = {decoder.get(), samples_of(decoder.get())};
      if (!claim.samples.empty()) claims_.push_back(std::move(claim));
    }
    on_host_ = samples_of(nullptr);
  }

  void offer_the_rest(std::vector<const GpuDecoder*>& owners) {
    const std::span<const GpuDecoderKind> kinds = gpu_decoder_kinds();
    for (const GpuDecoderKind& kind : kinds) {
      others_.push_back(kind.make(ctx_.size(), decoding_.options()));
    }
    ctx_.for_each_sample_in_parallel(
        [&](int64_t i) {
          for (size_t k = 0; k < kinds.size() && owners[i] == nullptr; ++k) {
            if (!offer(*others_[k], i)) continue;
            // A lone file has nothing to share the GPU's latency with.
            const int64_t on_host = kinds[k].host_nanoseconds_per_byte * decoding_.file(i).size();
            if (ctx_.size() == 1 && on_host < 1000 * others_[k]->latency(i)) return;
            owners[i] = others_[k].get();
          }
        },
        [&](int64_t i) { return owners[i] == nullptr ? decoding_.file(i).size() / 4 + 1 : 0; });
  }

  // Divides the claimed files into parts of about the same size. The largest comes first, so that
  // its memory serves the others.
  std::vector<Part> parts_of(const Claim& claim, const Batch& output) const {
    int64_t total = 0;
    for (const int64_t i : claim.samples) total += claim.decoder->scratch_bytes(i);
    const int64_t share = total / std::max<int64_t>(div_up(total, most_scratch_bytes()), 1);
    std::vector<Part> parts;
    for (const int64_t i : claim.samples) {
      if (parts.empty() || parts.back().scratch_bytes > share) parts.emplace_back();
      parts.back().places.push_back({i, files_.data<uint8_t>(i), output.data<uint8_t>(i)});
      parts.back().scratch_bytes += claim.decoder->scratch_bytes(i);
    }
    std::ranges::sort(parts, std::greater(), &Part::scratch_bytes);
    return parts;
  }

  void start(const Claim& claim, const Batch& output) {
    if (claim.samples.empty()) return;
    if (!files_.buffer()) files_ = uploaded(ctx_.input(), lasting_);
    Work scratch = lasting_.nested();
    for (const Part& part : parts_of(claim, output)) {
      claim.decoder->start(part.places, scratch, lasting_);
      scratch.recycle();
      int64_t longest = 0;
      for (const auto& place : part.places) {
        longest = std::max(longest, claim.decoder->latency(place.sample));
      }
      latency_ += std::chrono::microseconds(longest);
      started_ += std::ssize(part.places);
    }
    kernels_done_ = scratch.finish();
  }

  // Returns how long the slowest file took.
  std::chrono::microseconds decode_and_upload(const std::vector<int64_t>& samples,
                                              const Batch& output) const {
    if (samples.empty()) return {};
    Work& work = ctx_.work();
    std::vector<Shape> shapes(ctx_.size(), Shape::zeros(output.rank()));
    for (const int64_t i : samples) shapes[i] = output.shape(i);
    const Batch staged = Batch::allocate(output.type(), shapes, MemoryKind::kPinned, work.gpu());
    const std::chrono::microseconds slowest = decoding_.decode_on_host(staged);
    // Neighbours lie back to back on both sides, so each run of them is one copy.
    for (auto first = samples.begin(); first != samples.end();) {
      auto end = first + 1;
      while (end != samples.end() && *end == end[-1] + 1) ++end;
      pack(staged.select({first, end}), output.data(*first), MemoryKind::kDevice, work);
      first = end;
    }
    return slowest;
  }

  // Waits for the kernels, and lets the host judge the files that they hand back.
  void finish(const Batch& output) {
    if (kernels_done_) lasting_.wait_for(*kernels_done_);
    std::vector<int64_t> handed_back;
    for (const Claim& claim : claims_) {
      const std::vector<int64_t> samples = claim.decoder->finish();
      handed_back.insert(handed_back.end(), samples.begin(), samples.end());
    }
    ctx_.count("gpu_decoded", started_ - std::ssize(handed_back));
    ctx_.count("host_decoded", 0);
    if (!handed_back.empty() && !decoding_.options().allow_truncated) {
      ctx_.for_each_sample([&](int64_t i) {
        if (baseline_.is_truncated(i)) jpeg::refuse_as_truncated(decoding_.file(i));
      });
      std::erase_if(handed_back, [&](int64_t i) { return ctx_.failed(i); });
    }
    files_ = Batch();
    lasting_.finish();

    std::ranges::sort(handed_back);
    decode_and_upload(handed_back, output);
    on_host_.insert(on_host_.end(), handed_back.begin(), handed_back.end());
    warn_of_host_decoding(ctx_, on_host_, decoding_.options().wide);
  }

  RunContext& ctx_;
  Decoding& decoding_;
  Work lasting_;  // The files, and what the decoders read when they finish.
  Batch files_;   // On the GPU, unless none is decoded there.
  jpeg::BaselineDecoder baseline_;
  std::vector<std::unique_ptr<GpuDecoder>> others_;  // Made only if there are other files.
  std::vector<Claim> claims_;                        // The first is the baseline decoder's.
  std::vector<int64_t> on_host_;
  int64_t started_ = 0;
  EventPtr kernels_done_;
  std::chrono::microseconds latency_{0};
};

}  // namespace

void decode_on_gpu(RunContext& ctx, Decoding& decoding) { GpuDecoding(ctx, decoding).run(); }

}  // namespace feedline
