#include <utility>

#include "handles.h"

using namespace feedline;
using namespace feedline::capi;

namespace {

int64_t in_range(int64_t value, int64_t least, int64_t most, const char* name) {
  require(value >= least && value <= most, "the context's '", name, "' is ", value, ", expected ",
          least, " to ", most);
  return value;
}

int64_t count_draw(const fdl_op_context& given, const Op& op) {
  thread_local int64_t previous = 0;
  const auto handle = resolve(given.draws);
  return given.same_draws != 0 ? previous : previous = handle->draws.count(op);
}

// An independent reader with a seed of its own goes by its own position instead.
bool is_counted(const fdl_op_context& given, const Op& op) {
  const Reader* reader = op.reader().get();
  if (reader == nullptr) return op.node().schema->is_random;
  const bool has_own_seed = reader->seed_for(0) == reader->seed_for(1);
  return reader->is_independent() && !has_own_seed && given.step == FDL_NEXT_STEP;
}

CallContext context_of(const fdl_op_context& given, const Op& op) {
  constexpr int64_t kMostSteps = int64_t{1} << 40;
  check_epoch(given.epoch);
  CallContext context = {
      .stream = to_stream(given.stream),
      .device_id = static_cast<int>(in_range(given.device_id, -1, kMaxDeviceId, "device_id")),
      .num_threads = static_cast<int>(in_range(given.num_threads, 0, kMaxThreads, "num_threads")),
      .seed = given.seed,
      .ordinal = in_range(given.ordinal, 0, INT64_MAX, "ordinal"),
      .epoch = given.epoch,
      .batch_size = in_range(given.batch_size, 0, kMaxBatchSize, "batch_size"),
      .max_pixels = in_range(given.max_pixels, 0, INT64_MAX, "max_pixels")};
  if (given.step != FDL_NEXT_STEP) context.step = in_range(given.step, 0, kMostSteps, "step");
  if (given.draws != nullptr && is_counted(given, op)) {
    context.epoch = count_draw(given, op);
    context.step = 0;
  }
  return context;
}

}  // namespace

fdl_status fdl_draws_create(fdl_draws** draws) {
  return guarded([&] {
    fdl_draws*& made = result(draws, "draws");
    made = make_handle<fdl_draws>();
  });
}

void fdl_draws_release(fdl_draws* draws) {
  guarded([&] { take(draws); });
}

fdl_status fdl_op_create(const char* name, const fdl_args* args, const char* const* input_names,
                         int64_t num_inputs, fdl_op** op) {
  return guarded([&] {
    fdl_op*& made = result(op, "op");
    made = make_handle<fdl_op>(std::make_shared<const Op>(not_null(name, "name"), args_of(args),
                                                          optional_names(input_names, num_inputs)));
  });
}

fdl_status fdl_op_run(fdl_op* op, const fdl_batch* const* inputs, int64_t num_inputs,
                      const fdl_op_context* context, fdl_batch** outputs, int64_t capacity,
                      int64_t* num_outputs) {
  return guarded([&] {
    const auto made = array(outputs, capacity, "outputs");
    std::ranges::fill(made, nullptr);
    const auto handle = resolve(op);
    constexpr fdl_op_context kDefault = FDL_OP_CONTEXT_INIT;
    const fdl_op_context given = context != nullptr ? read_struct(context, "context") : kDefault;
    const std::vector<Batch> batches = batches_of(array(inputs, num_inputs, "inputs"));
    std::vector<Batch> results =
        given.pipeline != nullptr
            ? resolve(given.pipeline)->pipeline.producer().run_in_step(handle->op.op(), batches)
            : handle->op.run(batches, context_of(given, *handle->op.op()));
    try {
      for (size_t i = 0; i < std::min(results.size(), made.size()); ++i) {
        made[i] = make_handle<fdl_batch>(std::move(results[i]));
      }
    } catch (...) {
      for (fdl_batch*& batch : made) take(std::exchange(batch, nullptr));
      throw;
    }
    if (num_outputs != nullptr) *num_outputs = std::ssize(results);
  });
}

void fdl_op_release(fdl_op* op) {
  guarded([&] { take(op); });
}
