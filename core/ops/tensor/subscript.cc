// `subscript`: NumPy's basic indexing.
#include <charconv>
#include <ranges>

#include "data/element.h"
#include "ops/tensor/rearrange.h"

namespace feedline::tensor {
namespace {

void check_args(const GivenArgs& given);
void run(RunContext& ctx);

const Registration kSubscript(
    Schema("subscript", "Indexes each sample as NumPy does `sample[index]`.")
        .input({.name = "data", .doc = "Samples of any type and shape."})
        .input({.name = "indices",
                .doc = "For each `?` in the index, in order: one integer for each sample.",
                .optional = true,
                .on_host = true,
                .repeats = true})
        .output({.name = "data", .doc = "The chosen elements."})
        .arg({.name = "index",
              .type = ArgType::kString,
              .doc = "What Python has between the brackets, such as `1:-1, ::2, 0`: integers, "
                     "ranges, `...`, and `None` for a new axis. `None(C)` also names that axis, "
                     "without which the layout is dropped. A `?` in place of a number takes it "
                     "from the next of the `indices`.",
              .required = true})
        .check(check_args)
        .cpu_and_gpu(run));

// Left out, written in the index, or taken from an input.
struct Number {
  std::optional<int64_t> value;
  size_t input = 0;
};

struct Item {
  enum Kind : uint8_t { kInteger, kRange, kNewAxis, kEllipsis } kind = kRange;
  Number numbers[3] = {};  // Start, stop and step.
  char name = 0;           // Of a new axis.
};

struct Index {
  std::vector<Item> items;
  size_t num_inputs = 1;
};

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.push_back(trimmed({part.begin(), part.end()}));
  }
  return parts;
}

Number parse_number(std::string_view text, Index& index) {
  if (text.empty() || text == "None") return {};
  if (text == "?") return {.input = index.num_inputs++};
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require(error == std::errc() && end == text.end(), "argument 'index' holds '", text,
          "', expected a 64-bit integer, a range, '?', '...' or 'None'");
  return {value};
}

Item parse_item(std::string_view text, Index& index) {
  if (text == "...") return {.kind = Item::kEllipsis};
  if (text == "None") return {.kind = Item::kNewAxis};
  if (text.size() == 7 && text.starts_with("None(") && text.ends_with(')')) {
    return {.kind = Item::kNewAxis, .name = text[5]};
  }
  const std::vector<std::string_view> parts = split(text, ':');
  require(!parts.empty() && parts.size() <= 3, "argument 'index' holds '", text,
          "', expected an integer or start:stop:step");
  Item item = {.kind = parts.size() == 1 ? Item::kInteger : Item::kRange};
  for (size_t k = 0; k < parts.size(); ++k) item.numbers[k] = parse_number(parts[k], index);
  require(item.numbers[2].value != 0, "argument 'index' has a step of 0");
  return item;
}

Index parse(std::string_view text) {
  text = trimmed(text);
  if (text.size() > 1 && text.ends_with(',')) text.remove_suffix(1);
  Index index;
  for (const std::string_view part : split(text, ',')) {
    index.items.push_back(parse_item(part, index));
  }
  require(std::ranges::count(index.items, Item::kEllipsis, &Item::kind) <= 1,
          "argument 'index' has more than one '...'");
  return index;
}

void check_args(const GivenArgs& given) {
  const size_t count = parse(given.values.string("index")).num_inputs;
  require(count == given.num_inputs, "argument 'index' has ", count - 1, " '?', but there are ",
          given.num_inputs - 1, " inputs after the data");
}

// With a whole range for each axis that the index leaves out.
std::vector<Item> spelled_out(std::vector<Item> items, int rank) {
  const int64_t used = std::ranges::count(items, Item::kInteger, &Item::kind) +
                       std::ranges::count(items, Item::kRange, &Item::kind);
  require(used <= rank, "argument 'index' is for ", used, " axes, but the samples have ", rank);
  auto rest = std::ranges::find(items, Item::kEllipsis, &Item::kind);
  if (rest != items.end()) rest = items.erase(rest);
  items.insert(rest, rank - used, Item());
  return items;
}

SampleType type_after(const std::vector<Item>& items, const SampleType& input) {
  SampleType type = {input.dtype};
  size_t axis = 0;
  for (const Item& item : items) {
    char name = item.name;
    if (item.kind != Item::kNewAxis && !input.layout.empty()) name = input.layout[axis++];
    if (item.kind == Item::kInteger) continue;
    ++type.rank;
    if (name != 0) type.layout += name;
  }
  if (std::ssize(type.layout) != type.rank) type.layout.clear();
  return type;
}

std::optional<int64_t> value_of(const Number& number, const RunContext& ctx, int64_t sample) {
  if (number.input == 0) return number.value;
  const Batch& batch = ctx.input(number.input);
  if (is_floating(batch.dtype()) || batch.dtype() == DType::kBool) {
    fail(Status::kWrongType, "an index is ", batch.dtype(), ", expected an integer");
  }
  require(batch.elements(sample) == 1, "an index has the shape ", batch.shape(sample),
          ", expected one integer");
  return load_as<int64_t>(batch.dtype(), batch.data(sample), 0);
}

struct Range {
  int64_t start;
  int64_t count;
  int64_t step;
};

Range range_of(const Item& item, int64_t extent, const RunContext& ctx, int64_t sample) {
  const int64_t given_step = value_of(item.numbers[2], ctx, sample).value_or(1);
  require(given_step != 0, "the step is 0");
  // A longer step picks the same elements, but could overflow.
  const int64_t step = std::clamp(given_step, -extent - 1, extent + 1);
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = low + extent;
  const auto bound = [&](const Number& number, int64_t otherwise) {
    const std::optional<int64_t> at = value_of(number, ctx, sample);
    return at ? std::clamp(*at < 0 ? *at + extent : *at, low, high) : otherwise;
  };
  const int64_t start = bound(item.numbers[0], step > 0 ? low : high);
  const int64_t stop = bound(item.numbers[1], step > 0 ? high : low);
  const int64_t distance = std::max<int64_t>(step > 0 ? stop - start : start - stop, 0);
  return {start, div_up(distance, std::abs(step)), step};
}

Block block_of(const std::vector<Item>& items, const RunContext& ctx, int64_t sample) {
  const Block whole(ctx.input(), sample);
  Block block(whole.in, {});
  int next = 0;
  for (const Item& item : items) {
    if (item.kind == Item::kNewAxis) {
      block.axes[block.rank++] = {};
      continue;
    }
    const Block::Axis& axis = whole.axes[next++];
    if (item.kind == Item::kInteger) {
      const int64_t at = *value_of(item.numbers[0], ctx, sample);
      require_fit(at >= -axis.extent && at < axis.extent, "the index ", at, " is outside axis ",
                  next - 1, ", whose extent is ", axis.extent);
      block.offset += (at < 0 ? at + axis.extent : at) * axis.stride;
    } else {
      const Range range = range_of(item, axis.extent, ctx, sample);
      block.offset += range.start * axis.stride;
      block.axes[block.rank++] = {range.count, range.step * axis.stride};
    }
  }
  return block;
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  const std::vector<Item> items =
      spelled_out(parse(ctx.args().string("index")).items, input.rank());
  add_rearranged(ctx, input, type_after(items, input.type()),
                 [&](int64_t i) { return block_of(items, ctx, i); });
}

}  // namespace
}  // namespace feedline::tensor
