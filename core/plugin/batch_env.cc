#include "plugin/batch_env.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace feedline::plugin {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 60;
constexpr int64_t kMostCost = int64_t{1} << 40;

void check_size(int64_t size) {
  require_of_plugin(size >= 0 && size < kMostBytes, "the plug-in asks for ", size,
                    " bytes of memory");
}

DType to_dtype(fdl_dtype code) {
  const std::optional<DType> dtype = dtype_from_code(code);
  require_of_plugin(dtype.has_value(), "the dtype is ", code, ", which is no fdl_dtype");
  return dtype.value();
}

}  // namespace

struct BatchEnv::Task {
  const BatchEnv* env;
  int64_t sample;
  std::optional<Error> failure = {};  // An error that fails the whole step, not just this sample.
  std::vector<BufferPtr> scratch = {};
};

thread_local BatchEnv::Task* BatchEnv::task_ = nullptr;

BatchEnv::BatchEnv(const Schema& schema, void* user_data, const Arguments& arguments,
                   RunContext& context, int64_t least_cost)
    : Env({.function = "the code for a batch",
           .user_data = user_data,
           .arguments = &arguments,
           .warn = [&context](auto topic, auto text) { context.warn(topic, text); }}),
      schema_(schema),
      context_(context),
      least_cost_(least_cost) {
  const Value* each = context.args().find(schema.output_count_argument);
  num_samples = context.size();
  num_inputs = static_cast<int64_t>(context.num_inputs());
  num_outputs = static_cast<int64_t>(each != nullptr ? each->size() : schema.outputs.size());
  if (context.on_gpu()) {
    device = FDL_DEVICE_GPU;
    device_id = context.work().gpu()->id();
    // Null would mean the per-thread stream to a plug-in that is compiled for those.
    cudaStream_t own = context.work().stream();
    stream = reinterpret_cast<fdl_stream>(own != nullptr ? own : cudaStreamLegacy);
  }
  for (int64_t i = 0; i < num_inputs; ++i) views_.emplace_back(context.input(i), context);
  stop_if_step_has_failed();
}

// ---- Failures ----

bool BatchEnv::ok() const noexcept {
  const Task* task = current_task();
  return !stopped_ && (task == nullptr || !task->failure);
}

void BatchEnv::note_failure(const Error& error) noexcept {
  if (!ok()) return;
  if (Task* task = current_task()) {
    task->failure = error;
  } else {
    Env::note_failure(error);
    stop();
  }
}

void BatchEnv::hide(int64_t sample) noexcept {
  for (View& view : views_) view.hide(sample);
}

void BatchEnv::stop() noexcept {
  stopped_ = true;
  for (int64_t i = 0; i < context_.size(); ++i) hide(i);
}

// A refused argument and a task's failure are both kept as a sample's error, which is reported with
// that sample's name once the node has run.
// NOLINTNEXTLINE(bugprone-exception-escape): a sample that has failed has a failure.
void BatchEnv::stop_if_step_has_failed() noexcept {
  for (int64_t i = 0; i < context_.size() && !stopped_; ++i) {
    if (context_.failed(i) && context_.failure(i).fault() == Fault::kOther) stop();
  }
}

// ---- Inputs and outputs ----

void BatchEnv::check_input(int64_t index) const {
  require_of_plugin(index >= 0 && index < num_inputs, "the plug-in asks for input ", index,
                    " among ", num_inputs);
}

const fdl_batch_view* BatchEnv::input(int64_t index, fdl_dtype dtype, int32_t ndim) const {
  check_input(index);
  const Batch& batch = context_.input(index);
  const std::string& name = schema_.input_spec(index).name;
  require(ndim == FDL_ANY || batch.rank() == ndim, "input '", name, "' has rank ", batch.rank(),
          ", expected ", ndim);
  if (dtype != FDL_ANY && batch.dtype() != to_dtype(dtype)) {
    fail(Status::kWrongType, "input '", name, "' is ", batch.dtype(), ", expected ",
         to_dtype(dtype));
  }
  return &*std::next(views_.begin(), index);
}

std::string BatchEnv::output_label(int64_t index) const {
  const size_t listed = std::min<size_t>(index, schema_.outputs.size() - 1);
  return cat("output ", index, " ('", schema_.outputs[listed].name, "')");
}

void BatchEnv::check_output(int64_t index) const {
  refuse_in_task("makes an output");
  require_of_plugin(index >= 0 && index < num_outputs, "the plug-in makes output ", index,
                    ", but its schema has only ", num_outputs);
  if (std::ranges::count(order_, index) != 0) {
    fail(Status::kUserCode, "the plug-in makes ", output_label(index), " twice");
  }
}

const View& BatchEnv::allocate(int64_t index, fdl_dtype dtype, int32_t ndim, const char* layout,
                               const std::function<const int64_t*(int64_t)>& extents_of) {
  const auto shape_of = [&](int64_t i) { return Shape(std::span(extents_of(i), ndim)); };
  SampleType type;
  int64_t sample = -1;
  try {
    type = {to_dtype(dtype), ndim, layout != nullptr ? layout : ""};
    validate(type);
    for (sample = 0; sample < context_.size(); ++sample) {
      if (!context_.failed(sample)) shape_of(sample).volume();
    }
  } catch (const Error& error) {
    fail(Status::kUserCode, "the plug-in's ", output_label(index),
         sample < 0 ? "" : cat(", sample ", sample), ": ", error.what());
  }
  const Batch& batch = context_.add_output(std::move(type), shape_of);
  order_.push_back(index);
  const View& view = views_.emplace_back(batch, context_);
  stop_if_step_has_failed();
  return view;
}

const fdl_batch_view* BatchEnv::output(int64_t index, fdl_dtype dtype, int32_t ndim,
                                       const char* layout, const int64_t* shapes, int64_t count) {
  check_output(index);
  if (shapes == nullptr) count = 0;
  const bool has_rank = ndim >= 0 && ndim <= kMaxRank;  // Otherwise `allocate` says what is wrong.
  if (has_rank && count != ndim && count != ndim * context_.size()) {
    fail(Status::kUserCode, "the plug-in's ", output_label(index), ": 'shapes' has ", count,
         " extents, expected ", ndim, ", or as many for each of the ", context_.size(), " samples");
  }
  const int64_t step = count == ndim ? 0 : ndim;
  return &allocate(index, dtype, ndim, layout, [&](int64_t i) { return shapes + i * step; });
}

const fdl_batch_view* BatchEnv::output_like(int64_t index, fdl_dtype dtype,
                                            const fdl_batch_view* like) {
  check_output(index);
  const auto is_it = [like](const View& view) { return &view == like; };
  require_of_plugin(std::ranges::any_of(views_, is_it),
                    "the plug-in makes an output like something that is no view of this batch");
  return &allocate(index, dtype, like->ndim, like->layout,
                   [like](int64_t i) { return like->samples[i].shape; });
}

void BatchEnv::pass_on(int64_t output, int64_t input) {
  check_output(output);
  check_input(input);
  context_.add_output(context_.input(input));
  order_.push_back(output);
}

void BatchEnv::finish() {
  if (stopped_) return;
  for (int64_t i = 0; i < num_outputs; ++i) {
    const auto made = std::ranges::find(order_, i);
    if (made == order_.end()) fail(Status::kUserCode, "the plug-in did not make ", output_label(i));
    if (made == order_.begin() + i) continue;
    std::swap(context_.outputs()[i], context_.outputs()[made - order_.begin()]);
    std::swap(order_[i], *made);
  }
}

// ---- Samples ----

void BatchEnv::check_sample(int64_t sample) const {
  require_of_plugin(sample >= 0 && sample < context_.size(), "the plug-in asks for sample ", sample,
                    " among ", context_.size());
}

bool BatchEnv::is_live(int64_t sample) const {
  check_sample(sample);
  const Task* task = current_task();
  require_of_plugin(task == nullptr || task->sample == sample, "the plug-in's task touches sample ",
                    sample, ", which is not its own");
  return !context_.failed(sample);
}

void BatchEnv::fail_sample(int64_t sample, const Error& error) {
  if (!is_live(sample)) return;
  context_.fail_sample(sample, error);
  if (current_task() == nullptr) hide(sample);
}

fdl_random BatchEnv::random(int64_t sample) const {
  require_of_plugin(schema_.is_random, "the plug-in draws, but its schema does not say \"random\"");
  check_sample(sample);
  const Random draws = context_.random(sample);
  return {draws.key(), draws.position()};
}

// ---- The parallel loop ----

BatchEnv::Task* BatchEnv::current_task() const noexcept {
  return task_ != nullptr && task_->env == this ? task_ : nullptr;
}

void BatchEnv::refuse_in_task(const char* what) const {
  require_of_plugin(current_task() == nullptr, "the plug-in ", what, " in a task");
}

void BatchEnv::run_task(fdl_task_fn function, void* task_context, int64_t sample) {
  Task task = {this, sample};
  Task* const outer = std::exchange(task_, &task);
  try {
    function(this, sample, task_context);
  } catch (...) {
    note_failure(escaped_exception());
  }
  task_ = outer;
  if (task.failure) context_.fail_sample(sample, *task.failure);
}

void BatchEnv::for_each(fdl_task_fn function, void* task_context, int64_t cost) {
  refuse_in_task("starts a loop");
  require_of_plugin(function != nullptr, "the plug-in's task is null");
  const int64_t extra = least_cost_ + std::clamp<int64_t>(cost, 0, kMostCost);
  context_.for_each_sample_in_parallel([&](int64_t i) { run_task(function, task_context, i); },
                                       [&](int64_t i) {
                                         int64_t bytes = 1 + extra;
                                         for (const View& view : views_)
                                           bytes +=
                                               view.samples[i].num_elements * view.element_size;
                                         return bytes;
                                       });
  for (int64_t i = 0; i < context_.size(); ++i) {
    if (context_.failed(i)) hide(i);
  }
  stop_if_step_has_failed();
}

// ---- Memory ----

void* BatchEnv::scratch(int64_t size, fdl_device where) {
  check_size(size);
  if (where == FDL_DEVICE_GPU) {
    require_of_plugin(context_.on_gpu(), "the plug-in's CPU code asks for memory on the GPU");
    refuse_in_task("asks for memory on the GPU");
    return context_.work().scratch<std::byte>(size);
  }
  require_of_plugin(where == FDL_DEVICE_CPU, "the plug-in asks for memory on the device ", where,
                    ", expected FDL_DEVICE_CPU or FDL_DEVICE_GPU");
  if (Task* task = current_task()) {
    return task->scratch.emplace_back(Buffer::allocate(MemoryKind::kPageable, size, nullptr))
        ->data();
  }
  const MemoryKind kind = context_.on_gpu() ? MemoryKind::kPinned : MemoryKind::kPageable;
  return context_.work().scratch<std::byte>(size, kind);
}

const void* BatchEnv::upload(const void* data, int64_t size) {
  refuse_in_task("uploads");
  auto* staged = static_cast<std::byte*>(scratch(size, FDL_DEVICE_CPU));
  if (size > 0) {
    if (data == nullptr) fail(Status::kUserCode, "the plug-in uploads from a null pointer");
    std::memcpy(staged, data, size);
  }
  return context_.on_gpu() ? context_.work().upload_pinned(staged, size) : staged;
}

}  // namespace feedline::plugin
