#include "exec/functions/answering.h"
#include "handles.h"

using namespace feedline;
using namespace feedline::capi;

fdl_status fdl_pipeline_next_call(fdl_pipeline* pipeline, const char* name, int64_t timeout_ms,
                                  fdl_call_props* props, fdl_outputs** inputs) {
  return guarded([&] {
    fdl_outputs*& made = result(inputs, "inputs");
    size_of_callers(props, "props");
    const auto handle = resolve(pipeline);
    CallQueue& calls = handle->pipeline.resources().calls;
    std::optional<CallQueue::Clock::time_point> deadline;
    if (const auto timeout = to_timeout(timeout_ms)) deadline = CallQueue::Clock::now() + *timeout;
    const auto [number, call] = calls.take(
        name != nullptr ? std::optional<std::string_view>(name) : std::nullopt, deadline);
    try {
      std::vector<std::string> names;
      names.reserve(call->inputs.size());
      for (size_t i = 0; i < call->inputs.size(); ++i) names.push_back(cat("input", i));
      // In steps: GCC 14 destroys a nested aggregate twice if a later member's initializer throws.
      fdl_outputs taken = {.names = std::make_shared<CStrings>(names), .call = call};
      taken.outputs.batches = call->inputs;
      taken.outputs.position = call->position;
      made = make_handle<fdl_outputs>(std::move(taken));
    } catch (...) {
      calls.end(number, {.error = current_error()});
      throw;
    }
    write_props(props, {.call = number,
                        .name = call->name.c_str(),
                        .num_samples = std::ssize(call->seeds),
                        .num_outputs = std::ssize(call->outputs),
                        .seeds = call->seeds.data()});
  });
}

fdl_status fdl_pipeline_end_call(fdl_pipeline* pipeline, int64_t call,
                                 const fdl_batch* const* outputs, int64_t count, fdl_stream stream,
                                 const fdl_args* report) {
  return guarded([&] {
    const auto handle = resolve(pipeline);
    Resources& resources = handle->pipeline.resources();
    std::vector<Batch> batches;
    CallerStream chosen;
    Args reported;
    try {
      batches = batches_of(array(outputs, count, "outputs"));
      chosen = to_stream(stream);
      reported = args_of(report);
    } catch (...) {
      if (resources.calls.find(call)) resources.calls.end(call, {.error = current_error()});
      throw;
    }
    answer_call(call, batches, chosen, reported, resources);
  });
}
