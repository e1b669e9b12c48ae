#include "op/run_context.h"

#include <algorithm>

#include "base/warnings.h"
#include "data/element.h"
#include "device/thread_pool.h"
#include "op/node_table.h"

namespace feedline {
namespace {

// Less than this is done sooner than the pool's threads wake up.
constexpr int64_t kLeastParallelCost = 64 << 10;

// A lone sample gains nothing there, and goes only so that no more cores are used than allowed.
constexpr int64_t kLeastLoneCost = 512 << 10;

bool is_cancelled(const Work& work) { return work.cancelled() != nullptr && *work.cancelled(); }

// Cancelling ends the operator, and is no sample's failure. An operator that went on would find
// no room in its output for samples that it has already chosen for a kernel.
void end_if_cancelled(const Work& work) {
  if (work.cancelled() != nullptr) check_not_cancelled(*work.cancelled());
}

}  // namespace

Numbers::Numbers(const Value& constant) {
  if (const auto* integers = std::get_if<Value::Ints>(&constant.items())) {
    values_.assign(integers->begin(), integers->end());
  } else {
    values_ = std::get<Value::Floats>(constant.items());
  }
  starts_ = {0, values_.size()};
}

Numbers::Numbers(const ArgSpec& spec, const Batch& values, const Slots& slots)
    : per_sample_(&spec), starts_(values.size() + 1) {
  values_.reserve(values.total_bytes() / size_of(values.dtype()));
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t count = slots.failures[i] ? 0 : values.elements(i);
    for (int64_t k = 0; k < count; ++k) {
      values_.push_back(load_as<double>(values.dtype(), values.data(i), k));
    }
    starts_[i + 1] = values_.size();
  }
}

std::span<const double> Numbers::list(int64_t sample) const {
  const size_t i = per_sample_ != nullptr ? sample : 0;
  const size_t end = starts_.at(i + 1);
  const auto list = std::span(values_).subspan(starts_[i], end - starts_[i]);
  if (per_sample_ != nullptr) check_numbers(*per_sample_, list);
  return list;
}

int64_t Numbers::integer(int64_t sample) const { return convert<int64_t>(number(sample)); }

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

Batch RunContext::kept_table(const SampleType& type, const Shape& shape,
                             const std::function<void(std::byte*)>& fill) const {
  return setup_.table.on(on_gpu() ? Device::kGpu : Device::kCpu, work(), [&] {
    Batch table = Batch::allocate(type, {&shape, 1}, MemoryKind::kPageable, nullptr);
    fill(table.packed_data());
    return table;
  });
}

void RunContext::warn(std::string_view topic, std::string_view text) const {
  const std::string label = node_label(setup_.schema, setup_.name) + ": ";
  setup_.warnings.add(std::string(label).append(topic), std::string(label).append(text));
}

void RunContext::note_bytes_at_once(int64_t bytes) const {
  Limits& limits = setup_.limits;
  if (bytes > limits.max_bytes_at_once.value_or(bytes)) {
    fail(Status::kTimeout, "the work is too large to do within the timeout");
  }
  int64_t most = limits.most_bytes_at_once;
  while (bytes > most && !limits.most_bytes_at_once.compare_exchange_weak(most, bytes)) continue;
}

void RunContext::check_pixels(int64_t height, int64_t width) const {
  int64_t pixels = 0;
  if (__builtin_mul_overflow(height, width, &pixels)) pixels = INT64_MAX;
  const int64_t most = setup_.limits.max_pixels;
  if (most > 0 && pixels > most) {
    fail(Status::kBadData, "an image of ", width, " x ", height, " pixels is more than the ", most,
         " that max_pixels allows");
  }
  note_bytes_at_once(pixels);
}

void RunContext::attempt(const SampleTask& task, int64_t sample) {
  if (is_cancelled(work())) return;
  try {
    detecting_out_of_memory([&] { task(sample); });
  } catch (...) {
    setup_.slots.failures[sample] = current_error();
  }
}

void RunContext::for_each_sample(const SampleTask& task) {
  for (int64_t i = 0; i < size(); ++i) {
    if (!failed(i)) attempt(task, i);
  }
  end_if_cancelled(work());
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
  items.reserve(size());
  int64_t total = 0;
  for_each_sample([&](int64_t i) {
    const Item item = {i, cost(i)};
    if (item.cost > 0) items.push_back(item);
    total += item.cost;
  });
  const auto run_item = [&](int64_t k) { attempt(task, items[k].sample); };
  if (total < (items.size() == 1 ? kLeastLoneCost : kLeastParallelCost)) {
    for (int64_t k = 0; k < std::ssize(items); ++k) run_item(k);
  } else {
    std::ranges::stable_sort(items, std::greater(), &Item::cost);
    setup_.pool.run(std::ssize(items), run_item, total);
  }
  end_if_cancelled(work());
}

std::vector<Shape> RunContext::shapes(int rank, const std::function<Shape(int64_t)>& shape_of) {
  std::vector<Shape> all(size(), Shape::zeros(rank));
  for_each_sample([&](int64_t i) {
    const Shape shape = shape_of(i);
    shape.volume();  // Refuses an impossible shape here, where the message names the sample.
    all[i] = shape;
  });
  return all;
}

const Batch& RunContext::add_output(SampleType type,
                                    const std::function<Shape(int64_t)>& shape_of) {
  return add_output_in(setup_.output_kind, std::move(type), shape_of);
}

const Batch& RunContext::add_host_output(SampleType type,
                                         const std::function<Shape(int64_t)>& shape_of) {
  return add_output_in(MemoryKind::kPageable, std::move(type), shape_of);
}

const Batch& RunContext::add_output_in(MemoryKind kind, SampleType type,
                                       const std::function<Shape(int64_t)>& shape_of) {
  const std::vector<Shape> all = shapes(type.rank, shape_of);
  const int64_t bytes = packed_bytes(type, all);
  note_bytes_at_once(bytes);
  BufferPtr buffer = work().allocate(kind, bytes);
  // A scalar cannot be empty, and an eager call shows even those that it has passed over.
  const auto is_left_out = [](const auto& failure) { return failure.has_value(); };
  if (type.rank == 0 && std::ranges::any_of(setup_.slots.failures, is_left_out)) {
    work().clear(*buffer, bytes);
  }
  return outputs_.emplace_back(Batch::packed_in(std::move(buffer), std::move(type), all));
}

}  // namespace feedline
