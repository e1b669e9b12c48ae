// The operators `math.*`: their schemas, result types and shapes.
#include <cstring>

#include "ops/common/axes.h"
#include "ops/common/convert.h"
#include "ops/math/evaluate.h"

namespace feedline::math {
namespace {

// How the result's type follows from the operands' promoted type.
enum class Typing : uint8_t {
  kSame,
  kNumber,   // The same, but it cannot be bool.
  kInteger,  // The same, but it cannot be floating.
  kFloat,    // float32 unless it is floating.
  kBool,
};

Formula formula_of(const RunContext& ctx, Function function, Typing typing) {
  Formula formula = {.function = function, .num_operands = static_cast<int>(ctx.num_inputs())};
  DType common = DType::kBool;
  bool has_uint64 = false;
  for (int k = 0; k < formula.num_operands; ++k) {
    formula.dtypes[k] = ctx.input(k).dtype();
    common = promoted(common, formula.dtypes[k]);
    has_uint64 = has_uint64 || formula.dtypes[k] == DType::kUint64;
  }
  if (typing == Typing::kNumber && common == DType::kBool) {
    fail(Status::kWrongType, "the operands are bool, expected a number; cast one first");
  }
  if (typing == Typing::kInteger && is_floating(common)) {
    fail(Status::kWrongType, "an operand is ", common, ", expected integers or bools");
  }
  if (function == Function::kBitNot && common == DType::kBool)
    formula.function = Function::kBoolNot;
  if (typing == Typing::kFloat && !is_floating(common)) common = DType::kFloat32;
  formula.result = typing == Typing::kBool ? DType::kBool : common;
  if (is_floating(common)) {
    formula.working = common == DType::kFloat64 ? Working::kFloat64 : Working::kFloat32;
  } else if (has_uint64) {
    formula.working = Working::kInt128;
  } else {
    const bool wide = common == DType::kUint32 || common == DType::kInt64;
    formula.working = wide ? Working::kInt64 : Working::kInt32;
  }
  return formula;
}

const Batch& add_output(RunContext& ctx, DType dtype) {
  SampleType type = {dtype, 0, common_layout(ctx)};
  for (size_t k = 0; k < ctx.num_inputs(); ++k)
    type.rank = std::max(type.rank, ctx.input(k).rank());
  if (std::ssize(type.layout) != type.rank) type.layout.clear();
  return ctx.add_output(type, [&](int64_t i) {
    Shape shape = ctx.input().shape(i);
    for (size_t k = 1; k < ctx.num_inputs(); ++k) {
      const Shape& other = ctx.input(k).shape(i);
      const std::optional<Shape> both = broadcast_shape(shape, other);
      require_fit(both.has_value(), "the shapes ", shape, " and ", other, " cannot be broadcast");
      shape = *both;
    }
    check_pixels(ctx, shape, type.layout);
    return shape;
  });
}

bool is_host_scalar(const Batch& input, int64_t sample) {
  return input.device() == Device::kCpu && input.elements(sample) == 1;
}

Term scalar_of(const Batch& input, int64_t sample) {
  Term term;
  std::memcpy(&term.bits, input.data(sample), size_of(input.dtype()));
  return term;
}

Stretch stretch_of(const RunContext& ctx, const Batch& output, int64_t i) {
  Stretch stretch = {.out = output.data(i), .count = output.elements(i)};
  for (size_t k = 0; k < ctx.num_inputs() && stretch.count != 0; ++k) {
    const Batch& input = ctx.input(k);
    if (is_host_scalar(input, i)) {
      stretch.terms[k] = scalar_of(input, i);
    } else if (input.elements(i) == stretch.count) {
      stretch.terms[k] = {.data = input.data(i), .dense = true};
    } else {
      stretch.terms[k] = {.data = input.data(i), .broadcast = {input.shape(i), output.shape(i)}};
    }
  }
  return stretch;
}

// An input of GPU code as one term for the whole batch: a constant, or packed like the output.
std::optional<Term> whole_term(const Batch& input, const Batch& output) {
  const bool on_host = input.device() == Device::kCpu;
  for (int64_t i = 0; i < input.size(); ++i) {
    if (input.elements(i) != (on_host ? 1 : output.elements(i))) return std::nullopt;
    if (on_host && std::memcmp(input.data(i), input.data(0), input.bytes(i)) != 0) {
      return std::nullopt;
    }
  }
  if (on_host) return scalar_of(input, 0);
  if (!input.packed()) return std::nullopt;
  return Term{.data = input.packed_data(), .dense = true};
}

// One stretch if possible, which needs no upload.
std::vector<Stretch> stretches_of(RunContext& ctx, const Batch& output) {
  Stretch whole = {.out = output.packed_data(),
                   .count = output.total_bytes() / size_of(output.dtype())};
  size_t joined = 0;
  for (; joined < ctx.num_inputs(); ++joined) {
    const std::optional<Term> term = whole_term(ctx.input(joined), output);
    if (!term) break;
    whole.terms[joined] = *term;
  }
  if (joined == ctx.num_inputs()) return {whole};
  std::vector<Stretch> samples;
  samples.reserve(ctx.size());
  ctx.for_each_sample([&](int64_t i) { samples.push_back(stretch_of(ctx, output, i)); });
  return samples;
}

void evaluate(RunContext& ctx, Function function, Typing typing) {
  const Formula formula = formula_of(ctx, function, typing);
  const Batch& output = add_output(ctx, formula.result);
  if (output.total_bytes() == 0) return;
  if (ctx.on_gpu()) {
    return evaluate_on_stream(formula, stretches_of(ctx, output), ctx.work());
  }
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) { evaluate_on_host(formula, stretch_of(ctx, output, i)); });
}

const char* result_doc(Typing typing) {
  if (typing == Typing::kBool) return "Bools, in the operands' broadcast shape.";
  return typing == Typing::kFloat
             ? "In the operands' broadcast shape and promoted type, or float32 for integers."
             : "In the operands' broadcast shape and promoted type.";
}

using Names = std::initializer_list<const char*>;

Registration registered(const char* name, Names operands, const char* doc, Typing typing,
                        Kernel kernel) {
  Schema schema(std::string("math.") + name, doc);
  for (const char* operand : operands) {
    schema.input({.name = operand, .doc = "Samples of any shape.", .scalars_stay = true});
  }
  schema.output({.name = "result", .doc = result_doc(typing)});
  return Registration(schema.follows_any_input().cpu_and_gpu(std::move(kernel)));
}

template <Function kFunction, Typing kTyping>
Registration define(const char* name, Names operands, const char* doc) {
  return registered(name, operands, doc, kTyping,
                    [](RunContext& ctx) { evaluate(ctx, kFunction, kTyping); });
}

using enum Function;
using enum Typing;
const Names kOne = {"input"};
const Names kTwo = {"left", "right"};

const Registration kOperators[] = {
    define<kAdd, kSame>("add", kTwo, "left + right. Integers wrap around."),
    define<kSub, kNumber>("sub", kTwo, "left - right. Integers wrap around."),
    define<kMul, kSame>("mul", kTwo, "left * right. Integers wrap around."),
    define<kDiv, kFloat>("div", kTwo, "left / right, as floats."),
    define<kFloorDiv, kNumber>("floor_div", kTwo,
                               "left / right, rounded down. An integer divided by 0 gives 0."),
    define<kMod, kNumber>("mod", kTwo,
                          "What `math.floor_div` leaves over, which has the sign of right."),
    define<kPow, kNumber>("pow", {"base", "exponent"},
                          "base to the power of exponent. Integers wrap around, and drop the "
                          "fraction that a negative exponent gives."),
    define<kPow, kFloat>("fpow", {"base", "exponent"}, "base to the power of exponent, as floats."),
    define<kNeg, kNumber>("neg", kOne, "-input. Integers wrap around."),
    define<kEq, kBool>("eq", kTwo, "Whether left equals right."),
    define<kNe, kBool>("ne", kTwo, "Whether left differs from right."),
    define<kLt, kBool>("lt", kTwo, "Whether left is less than right."),
    define<kLe, kBool>("le", kTwo, "Whether left is at most right."),
    define<kGt, kBool>("gt", kTwo, "Whether left is greater than right."),
    define<kGe, kBool>("ge", kTwo, "Whether left is at least right."),
    define<kBitAnd, kInteger>("bit_and", kTwo, "The bitwise and of integers or bools."),
    define<kBitOr, kInteger>("bit_or", kTwo, "The bitwise or of integers or bools."),
    define<kBitXor, kInteger>("bit_xor", kTwo, "The bitwise exclusive or of integers or bools."),
    define<kBitNot, kInteger>("bit_not", kOne, "The bitwise not of integers or bools."),
    define<kShiftLeft, kInteger>("shift_left", {"value", "count"},
                                 "value << count. Integers wrap around."),
    define<kShiftRight, kInteger>("shift_right", {"value", "count"},
                                  "value >> count, which keeps the sign."),
    define<kMin, kSame>("min", kTwo, "The lesser of left and right; NaN if either is."),
    define<kMax, kSame>("max", kTwo, "The greater of left and right; NaN if either is."),
    define<kClamp, kSame>("clamp", {"value", "lo", "hi"}, "min(max(value, lo), hi)."),
    define<kAbs, kSame>("abs", kOne, "The absolute value. A signed type's least value stays."),
    define<kAbs, kFloat>("fabs", kOne, "The absolute value, as a float."),
    define<kFloor, kFloat>("floor", kOne, "The nearest whole number that is not greater."),
    define<kCeil, kFloat>("ceil", kOne, "The nearest whole number that is not less."),
    define<kSqrt, kFloat>("sqrt", kOne, "The square root."),
    define<kRsqrt, kFloat>("rsqrt", kOne, "One over the square root."),
    define<kCbrt, kFloat>("cbrt", kOne, "The cube root."),
    define<kExp, kFloat>("exp", kOne, "e to the power of input."),
    define<kLog, kFloat>("log", kOne, "The natural logarithm."),
    define<kLog2, kFloat>("log2", kOne, "The logarithm to base 2."),
    define<kLog10, kFloat>("log10", kOne, "The logarithm to base 10."),
    define<kSin, kFloat>("sin", kOne, "The sine of an angle in radians."),
    define<kCos, kFloat>("cos", kOne, "The cosine of an angle in radians."),
    define<kTan, kFloat>("tan", kOne, "The tangent of an angle in radians."),
    define<kAsin, kFloat>("asin", kOne, "The inverse sine, in radians."),
    define<kAcos, kFloat>("acos", kOne, "The inverse cosine, in radians."),
    define<kAtan, kFloat>("atan", kOne, "The inverse tangent, in radians."),
    define<kAtan2, kFloat>("atan2", {"x", "y"},
                           "The inverse tangent of x / y, in the quadrant that their signs give."),
    define<kSinh, kFloat>("sinh", kOne, "The hyperbolic sine."),
    define<kCosh, kFloat>("cosh", kOne, "The hyperbolic cosine."),
    define<kTanh, kFloat>("tanh", kOne, "The hyperbolic tangent."),
    define<kAsinh, kFloat>("asinh", kOne, "The inverse hyperbolic sine."),
    define<kAcosh, kFloat>("acosh", kOne, "The inverse hyperbolic cosine."),
    define<kAtanh, kFloat>("atanh", kOne, "The inverse hyperbolic tangent."),
};

}  // namespace
}  // namespace feedline::math
