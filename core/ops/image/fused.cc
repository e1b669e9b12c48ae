#include "ops/image/fused.h"

#include <algorithm>
#include <memory>

#include "ops/image/tiles.h"

namespace feedline {
namespace {

bool pads_nothing(const Gather& gather) {
  const ImageAxes& extents = gather.extents;
  return extents.frames == 0 ||
         (gather.to_y - gather.from_y == extents.y && gather.to_x - gather.from_x == extents.x &&
          gather.to_channel == extents.channels);
}

void run_on_stream(DType from, std::vector<Passes>& resizes, std::vector<Gather>& gathers,
                   const std::vector<Channel>& channels, const ValueMap& conversion, Work& work) {
  if (suit_tiles(resizes, from, conversion.from) && size_of(conversion.to) <= 4 &&
      std::ranges::all_of(gathers, pads_nothing)) {
    return resize_in_tiles(resizes, gathers, channels, conversion, work);
  }
  int64_t elements = 0;
  for (const Passes& passes : resizes) elements += passes[1].elements();
  auto* resized = work.scratch<std::byte>(elements * size_of(conversion.from));
  for (size_t i = 0; i < resizes.size(); ++i) {
    gathers[i].in = resizes[i][1].out = resized;
    resized += resizes[i][1].elements() * size_of(conversion.from);
  }
  resample_on_stream(resizes, from, conversion.from, work);
  gather_on_stream(gathers, channels, conversion, work);
}

}  // namespace

void resize_and_gather(RunContext& ctx, const Batch& source, std::vector<Passes> resizes,
                       std::vector<Gather> gathers, const std::vector<Channel>& channels,
                       const ValueMap& conversion) {
  if (ctx.on_gpu()) {
    return run_on_stream(source.dtype(), resizes, gathers, channels, conversion, ctx.work());
  }
  // The resized image is still in the thread's cache when it is read.
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) {
        const auto resized = std::make_unique_for_overwrite<std::byte[]>(resizes[i][1].elements() *
                                                                         size_of(conversion.from));
        gathers[i].in = resizes[i][1].out = resized.get();
        resample_on_host(resizes[i], source.dtype(), conversion.from);
        gather_on_host(gathers[i], &channels[gathers[i].channels], conversion);
      },
      [&](int64_t i) {
        return ctx.outputs()[0].bytes(i) == 0
                   ? 0
                   : ctx.outputs()[0].bytes(i) + resizes[i][0].elements();
      });
}

}  // namespace feedline
