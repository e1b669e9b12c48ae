// decoders.json.
#include "codec/json_fields.h"
#include "op/common_args.h"
#include "ops/bytes/samples.h"

namespace feedline {
namespace {

using Kind = JsonField::Kind;

// Parsing a byte takes about as long as touching this many.
constexpr int64_t kParsingCost = 32;

JsonField field_of(const Args& args, std::string_view document) {
  const std::string& path = args.string("field");
  JsonFields found = find_json_fields(document, {&path, 1});
  JsonField& field = found.fields[0];
  if (field.is_absent()) {
    if (args.has("fill_value")) return field;
    const bool lists = field.kind == Kind::kMissing && !found.some_names.empty();
    fail(Status::kBadData, "the field '", path, "' is ", field.description(),
         lists ? cat(" (there are ", found.some_names, ")") : "",
         "; 'fill_value' stands in for such fields");
  }
  if (args.has("dtype") && field.kind == Kind::kText) {
    if (const auto number = find_number(field.text)) {
      return {.kind = Kind::kNumbers, .numbers = {*number}};
    }
  }
  if (field.kind == (args.has("dtype") ? Kind::kNumbers : Kind::kText)) return std::move(field);
  const char* advice = field.kind == Kind::kNumbers ? "; give 'dtype' to read numbers"
                       : field.kind == Kind::kText  ? "; leave out 'dtype' to read text"
                                                    : "; a dot in 'field' names a part of it";
  fail(Status::kBadData, "the field '", path, "' is ", field.description(), ", expected ",
       args.has("dtype") ? "numbers" : "text", advice);
}

// An empty list stands for an array of any rank but 0.
bool is_empty_list(const JsonField& field) { return field.shape == Shape{0}; }

int rank_of(RunContext& ctx, const std::vector<JsonField>& fields) {
  if (ctx.args().has("ndim")) return static_cast<int>(ctx.args().integer("ndim"));
  std::optional<int> rank;
  ctx.for_each_sample([&](int64_t i) {
    if (!fields[i].is_absent()) rank = std::max(rank.value_or(0), fields[i].shape.rank());
  });
  if (!rank) ctx.note_type_guessed();
  return rank.value_or(0);
}

void add_numbers(RunContext& ctx, std::vector<JsonField>& fields) {
  const Args& args = ctx.args();
  const DType dtype = args.dtype("dtype");
  const int rank = rank_of(ctx, fields);
  const Batch& output = ctx.add_output({dtype, rank}, [&](int64_t i) {
    JsonField& field = fields[i];
    if (field.is_absent() && rank == 0) field.numbers = {args.floats("fill_value")[0]};
    if (field.is_absent() || (rank > 0 && is_empty_list(field))) return Shape::zeros(rank);
    if (field.shape.rank() == rank) return field.shape;
    // Without `ndim` nobody can tell which of the samples is the bad one.
    fail(args.has("ndim") ? Status::kBadData : Status::kWrongType, "the field '",
         args.string("field"), "' is ", field.description(), ", expected rank ", rank,
         args.has("ndim") ? ""
                          : " as in another sample; 'ndim' makes those that differ bad samples");
  });
  std::fill_n(output.packed_data(), output.total_bytes(), std::byte{0});
  ctx.for_each_sample([&](int64_t i) {
    std::byte* to = output.data(i);
    for (const ExactNumber number : fields[i].numbers) {
      store_number(number, dtype, to);
      to += size_of(dtype);
    }
  });
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  check_bytes(input, "text");
  std::vector<JsonField> fields(ctx.size());
  ctx.for_each_sample_in_parallel(
      [&](int64_t i) { fields[i] = field_of(ctx.args(), bytes_of(input, i)); },
      [&](int64_t i) { return 1 + kParsingCost * input.bytes(i); });
  if (ctx.args().has("dtype")) return add_numbers(ctx, fields);
  add_text_output(ctx, [&](int64_t i) -> std::string_view { return fields[i].text; });
}

void check_args(const GivenArgs& given) {
  if (!given.has("dtype")) return given.warn_if_given("ndim", "without 'dtype'");
  if (!given.has("fill_value")) return;
  alignas(uint64_t) std::array<std::byte, sizeof(uint64_t)> element;
  try {
    store_number(given.values.floats("fill_value")[0], given.values.dtype("dtype"), element.data());
  } catch (const Error& error) {
    fail(Status::kInvalidArgument, "argument 'fill_value': ", error.what());
  }
}

const Registration kDecodeJson(
    Schema("decoders.json",
           "Reads one field of a JSON document, such as a shard's `.json`: text, or with `dtype` a "
           "number or lists of numbers.")
        .input(text_input("text", "The documents, as UTF-8 in uint8."))
        .output({.name = "value",
                 .doc = "Text as UTF-8 in uint8 of rank 1. With `dtype`, a scalar for a number, "
                        "and an axis for each level of lists."})
        .arg({.name = "field",
              .type = ArgType::kString,
              .doc = "A member's name. Dots lead into objects and lists, as in `captions.0.text`. "
                     "The empty string is the whole document.",
              .required = true})
        .arg(dtype_arg("The numbers' type. Without it the field must be text."))
        .arg(ndim_arg())
        .arg({.name = "fill_value",
              .type = ArgType::kFloat,
              .doc = "Stands in for a number that is null or missing; text and lists are then "
                     "empty. Without it such a sample is bad.",
              .non_finite = true})
        .check(check_args)
        .cpu(run));

}  // namespace
}  // namespace feedline
