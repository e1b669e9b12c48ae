#include "ops/volume/volume.h"

#include <algorithm>

#include "ops/image/image.h"
#include "ops/image/matrix.h"

namespace feedline {
namespace {

constexpr std::string_view kLayouts[] = {"DHW", "DHWC", "CDHW", "FDHWC", "FCDHW", "CFDHW"};

constexpr const char* kHowToLabel = "give volumes a layout such as 'DHWC' or 'CDHW', with reshape";

int64_t VolumeAxes::* axis_named(char letter) {
  switch (letter) {
    case 'F':
      return &VolumeAxes::frames;
    case 'D':
      return &VolumeAxes::z;
    case 'H':
      return &VolumeAxes::y;
    case 'W':
      return &VolumeAxes::x;
    default:
      return &VolumeAxes::channels;
  }
}

VolumeAxes by_name(const Shape& strides, int64_t unit, std::string_view layout) {
  VolumeAxes named = {0, 0, 0, 0, 0};
  for (int i = 0; i < strides.rank(); ++i) named.*axis_named(layout[i]) = strides[i] / unit;
  return named;
}

}  // namespace

InputSpec image_or_volume_input() {
  InputSpec input = image_input();
  input.doc = "Images, volumes or sequences of either, of any element type and number of channels.";
  input.layouts.insert(input.layouts.end(), std::begin(kLayouts), std::end(kLayouts));
  return input;
}

void require_volumes(const Batch& batch) {
  if (std::ranges::count(kLayouts, batch.layout()) != 0) return;
  fail(Status::kInvalidArgument, "the input has the layout '", batch.layout(),
       "', expected volumes with one of the layouts ", join(kLayouts));
}

VolumeAxes volume_extents(const Shape& shape, std::string_view layout) {
  VolumeAxes extents;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    require_fit(shape[axis] <= kMaxImageExtent, "the input has shape ", shape,
                ", expected extents of at most ", kMaxImageExtent);
    extents.*axis_named(layout[axis]) = shape[axis];
  }
  return extents;
}

VolumeAxes volume_strides(const Batch& batch, int64_t sample, std::string_view layout) {
  return by_name(batch.strides(sample), size_of(batch.dtype()), layout);
}

VolumeAxes volume_strides(const VolumeAxes& extents, std::string_view layout) {
  return by_name(dense_strides(volume_shape(extents, layout), 1), 1, layout);
}

Shape volume_shape(const VolumeAxes& extents, std::string_view layout) {
  Shape shape;
  for (const char letter : layout) shape.push_back(extents.*axis_named(letter));
  return shape;
}

std::vector<ArgSpec> with_depth(std::vector<ArgSpec> specs, std::string_view name,
                                const char* doc) {
  ArgSpec& spec = *std::ranges::find(specs, name, &ArgSpec::name);
  spec.max_count = 3;
  spec.doc += cat(" ", doc);
  return specs;
}

std::vector<double> values_for_axes(const Numbers& numbers, const char* name, int64_t sample,
                                    int count) {
  const std::span<const double> list = numbers.list(sample);
  require(list.size() == 1 || std::ssize(list) == count, "argument '", name, "' has ", list.size(),
          " values, expected 1 or one for each of the ", count, " axes");
  std::vector<double> values(list.begin(), list.end());
  values.resize(count, list[0]);
  return values;
}

void refuse_values_for_depth(RunContext& ctx, const char* name, size_t most) {
  const Value* constant = ctx.args().find(name);
  if (ctx.per_sample(name) == nullptr && (constant == nullptr || constant->size() <= most)) return;
  const Numbers numbers = ctx.numbers(name);
  ctx.for_each_sample([&](int64_t i) {
    const size_t count = numbers.list(i).size();
    require(count <= most, "argument '", name, "' has ", count, " values, but the layout '",
            ctx.input().layout(), "' has no depth; ", kHowToLabel);
  });
}

void warn_of_missing_depth(RunContext& ctx, const char* name, double neutral) {
  const Numbers numbers = ctx.numbers(name);
  const auto check = [&](int64_t i) {
    if (std::ranges::all_of(numbers.list(i), [&](double value) { return value == neutral; }))
      return;
    ctx.warn(name, cat("argument '", name, "' has no effect, as the layout '", ctx.input().layout(),
                       "' has no depth; ", kHowToLabel));
  };
  if (ctx.per_sample(name) != nullptr) return ctx.for_each_sample(check);
  if (numbers) check(0);
}

VolumeMap map_along_axes(const AxisMove& z, const AxisMove& y, const AxisMove& x) {
  return {x.scale, 0, 0, x.offset, 0, y.scale, 0, y.offset, 0, 0, z.scale, z.offset};
}

OutputSpec volume_matrix_output() {
  OutputSpec spec = matrix_output();
  spec.doc += " That of a volume is 3 x 4, and takes (x, y, z, 1).";
  return spec;
}

void add_volume_matrices(RunContext& ctx, const std::function<VolumeMap(int64_t)>& map_of) {
  if (!ctx.args().flag("return_matrix")) return;
  const Batch& matrices =
      ctx.add_host_output({DType::kFloat32, 2}, [](int64_t) { return Shape{3, 4}; });
  ctx.for_each_sample([&](int64_t i) {
    // Adding zero turns -0 into 0.
    std::ranges::transform(map_of(i), matrices.data<float>(i),
                           [](double entry) { return static_cast<float>(entry + 0.0); });
  });
}

}  // namespace feedline
