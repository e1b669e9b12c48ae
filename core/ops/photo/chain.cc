#include "ops/photo/chain.h"

#include <algorithm>
#include <memory>

#include "ops/image/image.h"
#include "ops/photo/pass.h"

namespace feedline::photo {
namespace {

// Whether some pass must write elsewhere than the output, as the next cannot work in place.
bool needs_spare(const Chain& chain) {
  return chain.size() > 1 && std::any_of(chain.begin() + 1, chain.end(), [](const Edit& edit) {
           return reads_neighbours(edit.step.action);
         });
}

// Groups a chain's edits into as few passes as can be. An empty chain is one pass, which copies.
void group_edits(const Chain& chain, std::vector<Pass>& passes) {
  passes.clear();
  for (const Edit& edit : chain) {
    if (!maps_pixels(edit.step.action)) {
      passes.push_back({.edit = edit});
      continue;
    }
    if (passes.empty() || passes.back().num_steps == Pass::kMostSteps) passes.emplace_back();
    passes.back().steps[passes.back().num_steps++] = edit.step;
  }
  if (passes.empty()) passes.emplace_back();
}

// Leads the passes from `in` to `out`, by way of `spare` where they need it.
void connect(std::vector<Pass>& passes, const uint8_t* in, uint8_t* out, uint8_t* spare) {
  for (size_t k = passes.size() - 1; k > 0; --k) {
    passes[k].out = out;
    if (reads_neighbours(passes[k].edit.step.action)) std::swap(out, spare);
    passes[k].in = out;
  }
  passes[0].out = out;
  passes[0].in = in;
}

// Calls `visit(round, pass)` for each pass over each frame of a sample, in an order that works.
template <class Visit>
void for_each_pass(const Batch& input, int64_t sample, const std::vector<Pass>& passes,
                   const Visit& visit) {
  const ImageAxes extents = extents_of(input, sample);
  const ImageAxes strides = strides_of(extents, input.layout());
  const bool rgb = extents.channels == 3;
  const Frame frame = {static_cast<int32_t>(extents.y), static_cast<int32_t>(extents.x), strides.x,
                       rgb ? strides.channels : 0};
  for (int64_t f = 0; f < extents.frames; ++f) {
    for (int64_t c = 0; c < (rgb ? 1 : extents.channels); ++c) {
      const int64_t offset = f * strides.frames + c * strides.channels;
      for (size_t round = 0; round < passes.size(); ++round) {
        Pass pass = passes[round];
        pass.in += offset;
        pass.out += offset;
        pass.frame = frame;
        visit(round, pass);
      }
    }
  }
}

void run_chains_on_gpu(RunContext& ctx, const std::vector<Chain>& chains, const Batch& output) {
  const Batch& input = ctx.input();
  int64_t spare_bytes = 0;
  ctx.for_each_sample([&](int64_t i) { spare_bytes += needs_spare(chains[i]) * input.bytes(i); });
  uint8_t* spare = spare_bytes > 0 ? ctx.work().scratch<uint8_t>(spare_bytes) : nullptr;

  std::vector<std::vector<Pass>> rounds;
  std::vector<Pass> passes;
  ctx.for_each_sample([&](int64_t i) {
    if (input.elements(i) == 0) return;
    group_edits(chains[i], passes);
    connect(passes, input.data<uint8_t>(i), output.data<uint8_t>(i), spare);
    if (needs_spare(chains[i])) spare += input.bytes(i);
    while (rounds.size() < passes.size()) rounds.emplace_back().reserve(ctx.size());
    for_each_pass(input, i, passes,
                  [&](size_t round, const Pass& pass) { rounds[round].push_back(pass); });
  });
  run_on_stream(rounds, ctx.work());
}

}  // namespace

InputSpec photo_input() {
  InputSpec input = image_input();
  input.doc = "Gray or RGB images of uint8, or sequences of such frames.";
  return input;
}

OutputSpec photo_output() {
  return {.name = "images", .doc = "The edited images, with the input's shapes and layout."};
}

const Batch& add_photo_output(RunContext& ctx, Channels channels) {
  const Batch& input = ctx.input();
  if (input.layout() != "FHW") require_images(input);
  if (input.dtype() != DType::kUint8) {
    fail(Status::kWrongType, "the images have type ", input.dtype(),
         ", expected uint8; apply this operator before normalizing or casting them");
  }
  return ctx.add_output(input.type(), [&](int64_t i) {
    const ImageAxes extents = extents_of(input, i);
    require_fit(channels == Channels::kAny || extents.channels == 1 || extents.channels == 3 ||
                    input.elements(i) == 0,
                "the image has shape ", input.shape(i), " in layout '", input.layout(),
                "', expected 1 or 3 channels");
    require_fit(extents.y * extents.x <= INT32_MAX, "the image has shape ", input.shape(i),
                ", expected at most ", INT32_MAX, " pixels");
    return input.shape(i);
  });
}

void run_chains(RunContext& ctx, const std::vector<Chain>& chains, const Batch& output) {
  if (ctx.on_gpu()) return run_chains_on_gpu(ctx, chains, output);
  const Batch& input = ctx.input();
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        const auto spare =
            std::make_unique_for_overwrite<uint8_t[]>(needs_spare(chains[i]) ? input.bytes(i) : 0);
        std::vector<Pass> passes;
        group_edits(chains[i], passes);
        connect(passes, input.data<uint8_t>(i), output.data<uint8_t>(i), spare.get());
        for_each_pass(input, i, passes, [](size_t, const Pass& pass) { run_on_host(pass); });
      },
      [&](int64_t i) { return 2 * input.bytes(i) * (std::ssize(chains[i]) + 1); });
}

}  // namespace feedline::photo
