// `transforms.*`: the matrices of affine maps, made on the host.
#include <array>

#include "data/element.h"
#include "op/run_context.h"
#include "ops/augment/arguments.h"

namespace feedline {
namespace {

constexpr int kMostDimensions = 6;

// It maps x to `entries * (x, 1)`, and starts as the identity.
struct Affine {
  explicit Affine(int dimensions) : dimensions(dimensions) {
    for (int k = 0; k < dimensions; ++k) entries[k][k] = 1;
  }

  double& offset(int row) { return entries[row][dimensions]; }

  int dimensions;
  std::array<std::array<double, kMostDimensions + 1>, kMostDimensions> entries = {};
};

Affine one_after_another(const Affine& first, const Affine& second) {
  const int n = first.dimensions;
  require(second.dimensions == n, "a transform of ", n,
          " dimensions cannot be combined with one of ", second.dimensions);
  Affine both(n);
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column <= n; ++column) {
      double sum = column == n ? second.entries[row][n] : 0;
      for (int k = 0; k < n; ++k) sum += second.entries[row][k] * first.entries[k][column];
      both.entries[row][column] = sum;
    }
  }
  return both;
}

Affine affine_from(const Batch& matrices, int64_t sample) {
  const Shape& shape = matrices.shape(sample);
  require(
      shape.rank() == 2 && shape[0] >= 1 && shape[0] <= kMostDimensions && shape[1] == shape[0] + 1,
      "an input has shape ", shape, ", expected a matrix of 1 to ", kMostDimensions,
      " rows and one more column");
  Affine map(shape[0]);
  for (int64_t k = 0; k < matrices.elements(sample); ++k) {
    map.entries[k / shape[1]][k % shape[1]] =
        load_as<double>(matrices.dtype(), matrices.data(sample), k);
  }
  return map;
}

// One sample's arguments.
class Parameters {
 public:
  using Lists = std::map<std::string, Numbers, std::less<>>;

  Parameters(const RunContext& ctx, Lists& lists, int64_t sample)
      : ctx_(ctx), lists_(lists), sample_(sample) {}

  // Empty if it is not given.
  std::span<const double> list(const char* name) const {
    auto found = lists_.find(name);
    if (found == lists_.end()) found = lists_.emplace(name, ctx_.numbers(name)).first;
    return found->second ? found->second.list(sample_) : std::span<const double>();
  }

  // For arguments in which one value stands for all dimensions: the length of the longest, or if
  // that is 1, the input's dimensions.
  int dimensions(std::initializer_list<const char*> names) const {
    size_t longest = 1;
    for (const char* name : names) longest = std::max(longest, list(name).size());
    if (longest > 1 || ctx_.num_inputs() == 0) return static_cast<int>(longest);
    return affine_from(ctx_.input(), sample_).dimensions;
  }

  double along(const char* name, int dimension, int dimensions) const {
    const std::span<const double> values = list(name);
    require(values.size() == 1 || std::ssize(values) == dimensions, "argument '", name, "' has ",
            values.size(), " values, expected 1 or one for each of the ", dimensions,
            " dimensions");
    return values[dimension % values.size()];
  }

  // A linear map, moved so that it leaves the point `center` where it is.
  Affine around_center(Affine map) const {
    const int n = map.dimensions;
    for (int row = 0; row < n && !list("center").empty(); ++row) {
      map.offset(row) = along("center", row, n);
      for (int k = 0; k < n; ++k) map.offset(row) -= map.entries[row][k] * along("center", k, n);
    }
    return map;
  }

 private:
  const RunContext& ctx_;
  Lists& lists_;
  int64_t sample_;
};

Affine translation(const Parameters& given) {
  Affine map(given.dimensions({"offset"}));
  for (int k = 0; k < map.dimensions; ++k) map.offset(k) = given.along("offset", k, map.dimensions);
  return map;
}

Affine scale(const Parameters& given) {
  const std::span<const double> stated = given.list("ndim");
  const int n =
      stated.empty() ? given.dimensions({"scale", "center"}) : static_cast<int>(stated[0]);
  Affine map(n);
  for (int k = 0; k < n; ++k) map.entries[k][k] = given.along("scale", k, n);
  return given.around_center(map);
}

Affine rotation(const Parameters& given) {
  const auto [sin, cos] = sine_and_cosine(given.list("angle")[0]);
  const std::span<const double> axis = given.list("axis");
  Affine map(axis.empty() ? 2 : 3);
  if (axis.empty()) {
    map.entries[0] = {cos, -sin};
    map.entries[1] = {sin, cos};
    return given.around_center(map);
  }
  const double length = std::hypot(axis[0], axis[1], axis[2]);
  require(length > 0, "argument 'axis' has no length");
  const double x = axis[0] / length;
  const double y = axis[1] / length;
  const double z = axis[2] / length;
  const double rest = 1 - cos;
  map.entries[0] = {x * x * rest + cos, x * y * rest - z * sin, x * z * rest + y * sin};
  map.entries[1] = {y * x * rest + z * sin, y * y * rest + cos, y * z * rest - x * sin};
  map.entries[2] = {z * x * rest - y * sin, z * y * rest + x * sin, z * z * rest + cos};
  return given.around_center(map);
}

double tangent_of(double degrees) {
  const auto [sin, cos] = sine_and_cosine(degrees);
  require(cos != 0, "argument 'angles' holds ", degrees, ", expected less than a right angle");
  return sin / cos;
}

Affine shear(const Parameters& given) {
  const bool by_angles = given.list("shear").empty();
  const char* name = by_angles ? "angles" : "shear";
  const std::span<const double> values = given.list(name);
  require(values.size() == 2 || values.size() == 6, "argument '", name, "' has ", values.size(),
          " values, expected 2, or 6 for three dimensions");
  Affine map(values.size() == 2 ? 2 : 3);
  auto next = values.begin();
  for (int row = 0; row < map.dimensions; ++row) {
    for (int column = 0; column < map.dimensions; ++column) {
      if (column != row) map.entries[row][column] = by_angles ? tangent_of(*next++) : *next++;
    }
  }
  return given.around_center(map);
}

Affine crop(const Parameters& given) {
  const int n = given.dimensions({"from_start", "from_end", "to_start", "to_end"});
  Affine map(n);
  for (int k = 0; k < n; ++k) {
    std::array from = {given.along("from_start", k, n), given.along("from_end", k, n)};
    std::array to = {given.along("to_start", k, n), given.along("to_end", k, n)};
    if (given.list("absolute")[0] != 0) {
      std::ranges::sort(from);
      std::ranges::sort(to);
    }
    require(from[0] != from[1], "arguments 'from_start' and 'from_end' are both ", from[0],
            " in dimension ", k, ", so there is nothing to map");
    map.entries[k][k] = (to[1] - to[0]) / (from[1] - from[0]);
    map.offset(k) = to[0] - map.entries[k][k] * from[0];
  }
  return map;
}

using Maker = Affine (*)(const Parameters&);

// Combines the inputs and then the operator's own map, if it has one.
void run(RunContext& ctx, Maker make) {
  const bool reverses = ctx.args().flag("reverse_order");
  Parameters::Lists lists;
  std::vector<std::optional<Affine>> maps(ctx.size());
  const Batch& output = ctx.add_output({DType::kFloat32, 2}, [&](int64_t i) {
    std::optional<Affine>& all = maps[i];
    const auto append = [&](const Affine& map) {
      all = !all ? map : reverses ? one_after_another(map, *all) : one_after_another(*all, map);
    };
    for (size_t k = 0; k < ctx.num_inputs(); ++k) append(affine_from(ctx.input(k), i));
    if (make != nullptr) append(make({ctx, lists, i}));
    return Shape{all->dimensions, all->dimensions + 1};
  });
  ctx.for_each_sample([&](int64_t i) {
    const int n = maps[i]->dimensions;
    for (int row = 0; row < n; ++row) {
      std::copy_n(maps[i]->entries[row].begin(), n + 1, output.data<float>(i) + row * (n + 1));
    }
  });
}

Schema with_matrix_output(const char* name, const char* doc, const char* reversal, Maker make) {
  return Schema(name, doc)
      .output({.name = "matrix",
               .doc = "A float32 matrix with a row for each dimension, and a last column of "
                      "offsets. It suits `coord_transform` as `MT`, and `warp_affine`."})
      .arg({.name = "reverse_order",
            .type = ArgType::kBool,
            .doc = reversal,
            .default_value = false})
      .cpu([make](RunContext& ctx) { run(ctx, make); });
}

Schema transform(const char* name, const char* doc, Maker make) {
  return with_matrix_output(name, doc, "Apply this transform before the input's, not after it.",
                            make)
      .input({.name = "transform", .doc = "A matrix to combine this one with.", .optional = true})
      .check([](const GivenArgs& given) {
        if (given.num_inputs == 0) given.warn_if_given("reverse_order", "without an input");
      });
}

// A number for each dimension, or one for all.
ArgSpec vector_arg(const char* name, const char* doc, std::optional<Value> default_value = {}) {
  return {.name = name,
          .type = ArgType::kFloat,
          .doc = doc,
          .default_value = std::move(default_value),
          .per_sample = true,
          .max_count = kMostDimensions};
}

ArgSpec required(ArgSpec spec) {
  spec.required = true;
  return spec;
}

ArgSpec counted(ArgSpec spec, size_t least, size_t most) {
  spec.min_count = least;
  spec.max_count = most;
  return spec;
}

ArgSpec center_arg() {
  return vector_arg("center", "The point that stays, by default the origin.");
}

ArgSpec angles_arg() {
  ArgSpec spec =
      counted(vector_arg("angles", "In place of `shear`: its arctangents, in degrees."), 2, 6);
  spec.min = -90;
  spec.max = 90;
  return spec;
}

const Registration kTranslation(
    transform("transforms.translation", "The matrix that shifts points.", translation)
        .arg(required(vector_arg("offset", "The shift along each dimension."))));

const Registration kScale(
    transform("transforms.scale", "The matrix that scales points.", scale)
        .arg(required(vector_arg("scale", "A factor for each dimension, or one for all.")))
        .arg(center_arg())
        .arg({.name = "ndim",
              .type = ArgType::kInt,
              .doc = "The number of dimensions, if nothing else tells it.",
              .min = 1,
              .max = kMostDimensions}));

const Registration kRotation(
    transform(
        "transforms.rotation",
        "The matrix that turns points: in two dimensions, from the x axis towards the y axis.",
        rotation)
        .arg(required(counted(vector_arg("angle", "In degrees."), 1, 1)))
        .arg(counted(vector_arg("axis", "Makes it a turn in three dimensions, about this vector."),
                     3, 3))
        .arg(center_arg()));

const Registration kShear(
    transform("transforms.shear", "The matrix that shears points.", shear)
        .arg(counted(vector_arg("shear",
                                "The entries off the diagonal, by rows: two, or six for three "
                                "dimensions. The first is what x gains for each unit of y."),
                     2, 6))
        .arg(angles_arg())
        .arg(center_arg())
        .check([](const GivenArgs& given) {
          given.at_most_one_of({"shear", "angles"});
          require(given.has("shear") || given.has("angles"),
                  "argument 'shear' or 'angles' is required");
        }));

const Registration kCrop(
    transform("transforms.crop",
              "The matrix that maps one box onto another. Each corner has a number for each "
              "dimension, or one for all.",
              crop)
        .arg(vector_arg("from_start", "The corner that is mapped to `to_start`.", 0.0))
        .arg(vector_arg("from_end", "The corner that is mapped to `to_end`.", 1.0))
        .arg(vector_arg("to_start", "The first corner of the new box.", 0.0))
        .arg(vector_arg("to_end", "Its opposite corner.", 1.0))
        .arg({.name = "absolute",
              .type = ArgType::kBool,
              .doc = "Swap a start that is beyond its end, so that nothing is mirrored.",
              .default_value = false}));

const Registration kCombine(
    with_matrix_output("transforms.combine", "The matrix that applies its inputs in turn.",
                       "Apply the last input first.", nullptr)
        .input({.name = "first", .doc = "A matrix with one more column than rows."})
        .input({.name = "others", .doc = "Matrices of the same shape.", .repeats = true}));

}  // namespace
}  // namespace feedline
