// Bound by memory. So partners are blended together, which reads each image once and not twice,
// and a GPU thread moves 16 bytes at a time.
#include <bit>

#include "base/avx2.h"
#include "data/element.h"
#include "ops/common/tasks.cuh"
#include "ops/mixing/mix.h"

namespace feedline::mixing {
namespace {

template <class T>
FDL_HOST_DEVICE T weighted_sum(T own, T partners, double weight) {
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  const Real sum = convert<Real>(own) * static_cast<Real>(weight) +
                   convert<Real>(partners) * static_cast<Real>(1 - weight);
  if constexpr (std::is_same_v<T, uint8_t>) {
    // The addition rounds to an integer and leaves it in the low bits.
    return static_cast<uint8_t>(std::bit_cast<uint32_t>(sum + 0x1.8p23F));
  } else {
    return convert<T>(sum);
  }
}

FDL_HOST_DEVICE float soft_label(const Target& target, Smoothing smoothing, int64_t of_class) {
  const float own = of_class == target.own_class ? smoothing.on : smoothing.off;
  const float partners = of_class == target.partners_class ? smoothing.on : smoothing.off;
  return own * target.own_weight + partners * target.partners_weight;
}

template <class T>
void blend_on_host(const T* own, const T* partners, T* __restrict out, Blend blend, Rows rows) {
  if (blend.weight != 1) {
    return with_avx2([=] {
      for (int64_t k = 0; k < rows.elements; ++k) {
        out[k] = weighted_sum(own[k], partners[k], blend.weight);
      }
    });
  }
  const int64_t length = rows.length.value();
  for (int64_t at = 0, row = 0; at < rows.elements; at += length, ++row) {
    std::copy_n(own + at, length, out + at);
    const int64_t y = rows.per_plane.remainder(row);
    if (y < blend.top || y >= blend.bottom) continue;
    std::copy_n(partners + at + blend.left, blend.right - blend.left, out + at + blend.left);
  }
}

template <class T, int Size>
struct alignas(Size * sizeof(T)) Group {
  T elements[Size];
};

template <class T>
__device__ T blended(T own, T partners, const Blend& blend, int64_t y, int64_t x) {
  if (blend.weight != 1) return weighted_sum(own, partners, blend.weight);
  const bool inside = y >= blend.top && y < blend.bottom && x >= blend.left && x < blend.right;
  return inside ? partners : own;
}

template <class T, int Size>
__device__ void blend_groups(const Pair pair, const Rows& rows) {
  using Elements = Group<T, Size>;
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
#pragma unroll 1
  for (int64_t group = int64_t{blockIdx.x} * kTaskThreads + threadIdx.x;
       group < rows.elements / Size; group += step) {
    const Elements first = reinterpret_cast<const Elements*>(pair.in[0])[group];
    const Elements second = reinterpret_cast<const Elements*>(pair.in[1])[group];
    const int64_t row = rows.length.quotient(group * Size);
    const int64_t x = group * Size - row * rows.length.value();
    const int64_t y = rows.per_plane.remainder(row);
    Elements results[2];
#pragma unroll
    for (int k = 0; k < Size; ++k) {
      const T a = first.elements[k];
      const T b = second.elements[k];
      results[0].elements[k] = blended(a, b, pair.blends[0], y, x + k);
      results[1].elements[k] = blended(b, a, pair.blends[1], y, x + k);
    }
    reinterpret_cast<Elements*>(pair.out[0])[group] = results[0];
    reinterpret_cast<Elements*>(pair.out[1])[group] = results[1];
  }
}

// Elements go singly unless every row is whole, aligned groups.
template <class T>
__global__ void __launch_bounds__(kTaskThreads)
    blend(const __grid_constant__ Tasks<Pair> tasks, Rows rows) {
  const Pair& pair = tasks.mine();
  uint64_t bits = rows.length.value() * sizeof(T);
  for (int k = 0; k < 2; ++k) {
    bits |= reinterpret_cast<uint64_t>(pair.in[k]) | reinterpret_cast<uint64_t>(pair.out[k]);
  }
  if (bits % sizeof(uint4) == 0) {
    blend_groups<T, sizeof(uint4) / sizeof(T)>(pair, rows);
  } else {
    blend_groups<T, 1>(pair, rows);
  }
}

__global__ void __launch_bounds__(kTaskThreads)
    write_soft_labels(const __grid_constant__ Tasks<Target> tasks, Smoothing smoothing) {
  const Target target = tasks.mine();
  const int64_t step = int64_t{gridDim.x} * kTaskThreads;
  for (int64_t k = int64_t{blockIdx.x} * kTaskThreads + threadIdx.x; k < smoothing.num_classes;
       k += step) {
    target.out[k] = soft_label(target, smoothing, k);
  }
}

template <class T>
void blend_pairs_of(RunContext& ctx, const std::vector<Pair>& pairs, const Rows& rows) {
  const int64_t bytes = rows.elements * sizeof(T);
  if (ctx.on_gpu()) {
    constexpr int64_t kTileBytes = 4 * kTaskThreads * sizeof(uint4);
    const auto tiles_of = [&](const Pair&) { return div_up(bytes, kTileBytes); };
    return launch_tasks<blend<T>>(pairs, tiles_of, ctx.work(), rows);
  }
  std::vector<const Pair*> pair_of(ctx.size());
  for (const Pair& pair : pairs) pair_of[pair.first_sample] = &pair;
  const auto blend_both = [&](int64_t i) {
    const Pair& pair = *pair_of[i];
    for (int k = 0; k < 2; ++k) {
      blend_on_host(reinterpret_cast<const T*>(pair.in[k]),
                    reinterpret_cast<const T*>(pair.in[1 - k]), reinterpret_cast<T*>(pair.out[k]),
                    pair.blends[k], rows);
    }
  };
  ctx.for_each_sample_in_parallel(blend_both,
                                  [&](int64_t i) { return pair_of[i] != nullptr ? 4 * bytes : 0; });
}

}  // namespace

void blend_pairs(RunContext& ctx, const std::vector<Pair>& pairs, const Rows& rows, DType dtype) {
  // clang-format off
  switch (dtype) {
    case DType::kUint8: return blend_pairs_of<uint8_t>(ctx, pairs, rows);
    case DType::kFloat16: return blend_pairs_of<float16>(ctx, pairs, rows);
    case DType::kBfloat16: return blend_pairs_of<bfloat16>(ctx, pairs, rows);
    case DType::kFloat32: return blend_pairs_of<float>(ctx, pairs, rows);
    default: return blend_pairs_of<double>(ctx, pairs, rows);
  }
  // clang-format on
}

void write_targets(RunContext& ctx, const std::vector<Target>& targets, Smoothing smoothing) {
  if (ctx.on_gpu()) {
    const auto tiles_of = [&](const Target&) {
      return div_up(smoothing.num_classes, 4 * kTaskThreads);
    };
    return launch_tasks<write_soft_labels>(targets, tiles_of, ctx.work(), smoothing);
  }
  for (const Target target : targets) {
    for (int64_t k = 0; k < smoothing.num_classes; ++k) {
      target.out[k] = soft_label(target, smoothing, k);
    }
  }
}

}  // namespace feedline::mixing
