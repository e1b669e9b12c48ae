#include "op/run_context.h"

#include <algorithm>

#include "data/element.h"

namespace feedline {
namespace {

// Less than this is done sooner than the pool's threads wake up.
constexpr int64_t kLeastParallelCost = 64 << 10;

}  // namespace

Numbers::Numbers(const Value& constant) {
  if (const auto* integers = std::get_if<Value::Ints>(&constant.items)) {
    lists_.emplace_back(integers->begin(), integers->end());
  } else {
    lists_.push_back(std::get<Value::Floats>(constant.items));
  }
}

Numbers::Numbers(const ArgSpec& spec, const Batch& values, const Slots& slots)
    : per_sample_(&spec), lists_(values.size()) {
  for (int64_t i = 0; i < values.size(); ++i) {
    if (slots.failures[i]) continue;
    lists_[i].resize(values.elements(i));
    for (int64_t k = 0; k < values.elements(i); ++k) {
      lists_[i][k] = load_as<double>(values.dtype(), values.data(i), k);
    }
  }
}

std::span<const double> Numbers::list(int64_t sample) const {
  if (per_sample_ == nullptr) return lists_.at(0);
  check_numbers(*per_sample_, lists_[sample]);
  return lists_[sample];
}

RunContext::RunContext(Setup setup) : setup_(std::move(setup)) {}

const Batch* RunContext::per_sample(std::string_view name) const {
  const auto it = setup_.per_sample_args.find(name);
  return it == setup_.per_sample_args.end() ? nullptr : &it->second;
}

Numbers RunContext::numbers(std::string_view name) const {
  if (const Batch* values = per_sample(name)) {
    return {find_spec(setup_.schema.arguments, name), *values, setup_.slots};
  }
  const Value* constant = args().find(name);
  return constant != nullptr ? Numbers(*constant) : Numbers();
}

void RunContext::attempt(const SampleTask& task, int64_t sample) {
  try {
    task(sample);
  } catch (...) {
    setup_.slots.failures[sample] = current_error();
  }
}

void RunContext::for_each_sample(const SampleTask& task) {
  for (int64_t i = 0; i < size(); ++i) {
    if (!failed(i)) attempt(task, i);
  }
}

void RunContext::for_each_sample_in_parallel(const SampleTask& task) {
  for_each_sample_in_parallel(task, [this](int64_t i) {
    int64_t bytes = 1;
    for (const Batch& batch : setup_.inputs) bytes += batch.bytes(i);
    for (const Batch& batch : outputs_) bytes += batch.bytes(i);
    return bytes;
  });
}

void RunContext::for_each_sample_in_parallel(const SampleTask& task,
                                             const std::function<int64_t(int64_t)>& cost) {
  struct Item {
    int64_t sample;
    int64_t cost;
  };
  std::vector<Item> items;
  int64_t total = 0;
  for_each_sample([&](int64_t i) {
    const Item item = {i, cost(i)};
    if (item.cost > 0) items.push_back(item);
    total += item.cost;
  });
  const auto run_item = [&](int64_t k) { attempt(task, items[k].sample); };
  if (total < kLeastParallelCost) {
    for (int64_t k = 0; k < std::ssize(items); ++k) run_item(k);
  } else {
    std::ranges::stable_sort(items, std::greater(), &Item::cost);
    setup_.pool.run(std::ssize(items), run_item);
  }
}

const Batch& RunContext::add_output(SampleType type,
                                    const std::function<Shape(int64_t)>& shape_of) {
  std::vector<Shape> shapes(size(), Shape::zeros(type.rank));
  for_each_sample([&](int64_t i) {
    const Shape shape = shape_of(i);
    shape.volume();  // Refuses an impossible shape here, where the message names the sample.
    shapes[i] = shape;
  });
  outputs_.push_back(Batch::allocate(std::move(type), shapes, setup_.output_kind, work().gpu()));
  work().hold(outputs_.back().buffer());
  return outputs_.back();
}

}  // namespace feedline
