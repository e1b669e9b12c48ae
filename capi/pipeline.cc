#include <chrono>

#include "device/callbacks.h"
#include "handles.h"

using namespace feedline;
using namespace feedline::capi;

std::shared_ptr<const fdl_pipeline::Described> fdl_pipeline::described() {
  const std::scoped_lock lock(mutex);
  const std::shared_ptr<const Description> now = pipeline.description();
  if (all.empty() || all.back()->description != now) {
    all.push_back(std::make_shared<Described>(now, c_strings(now->inputs), c_strings(now->outputs),
                                              c_strings(now->classes)));
  }
  return all.back();
}

fdl_status fdl_pipeline_create(const fdl_graph* graph, const fdl_args* options,
                               fdl_pipeline** pipeline) {
  return guarded([&] {
    fdl_pipeline*& made = result(pipeline, "pipeline");
    const auto handle = resolve(graph);
    std::unique_lock lock(handle->mutex);
    const Graph copy = handle->graph;
    lock.unlock();
    made = make_handle<fdl_pipeline>(copy, args_of(options));
  });
}

fdl_status fdl_pipeline_set_external_input(fdl_pipeline* pipeline, const char* name,
                                           const fdl_batch* batch, fdl_stream stream,
                                           uint32_t flags) {
  return guarded([&] {
    const auto handle = resolve(pipeline);
    check_flags(flags, FDL_FEED_SYNC | FDL_FEED_NO_COPY | FDL_FEED_LAST | FDL_FEED_NO_WAIT);
    // A callback may be running on the very thread that would make room.
    const bool no_wait = (flags & FDL_FEED_NO_WAIT) != 0 || ReleaseCallbacks::running();
    handle->pipeline.feed(not_null(name, "name"), resolve(batch)->batch,
                          {.stream = to_stream(stream),
                           .sync = (flags & FDL_FEED_SYNC) != 0,
                           .no_copy = (flags & FDL_FEED_NO_COPY) != 0,
                           .last = (flags & FDL_FEED_LAST) != 0,
                           .no_wait = no_wait});
  });
}

fdl_status fdl_pipeline_end_input(fdl_pipeline* pipeline, const char* name) {
  return guarded([&] {
    resolve(pipeline)->pipeline.end_input(name != nullptr ? std::optional<std::string_view>(name)
                                                          : std::nullopt);
  });
}

fdl_status fdl_pipeline_run(fdl_pipeline* pipeline, int64_t timeout_ms, fdl_outputs** outputs) {
  return guarded([&] {
    fdl_outputs*& made = result(outputs, "outputs");
    const auto handle = resolve(pipeline);
    require(timeout_ms >= FDL_WAIT_FOREVER, "'timeout_ms' is ", timeout_ms,
            ", expected 0 or more, or FDL_WAIT_FOREVER");
    constexpr int64_t kAsGoodAsForever = int64_t{1} << 40;  // Longer would overflow the clock.
    std::optional<std::chrono::milliseconds> timeout;
    if (timeout_ms != FDL_WAIT_FOREVER && timeout_ms < kAsGoodAsForever)
      timeout.emplace(timeout_ms);
    made =
        make_handle<fdl_outputs>(fdl_outputs{handle->pipeline.run(timeout), handle->described()});
  });
}

fdl_status fdl_pipeline_info(const fdl_pipeline* pipeline, fdl_pipeline_props* props) {
  return guarded([&] {
    const auto handle = resolve(pipeline);
    const auto described = handle->described();
    const Description& description = *described->description;
    const auto& shard = description.shard;
    const Position next = handle->pipeline.position();
    write_props(props, {.batch_size = handle->pipeline.options().batch_size,
                        .num_threads = handle->pipeline.options().num_threads,
                        .device_id = description.device_id,
                        .device_name = description.device_name.c_str(),
                        .num_samples = shard ? shard->data_set_size : -1,
                        .shard_samples = shard ? shard->samples() : -1,
                        .num_steps = shard ? shard->steps() : -1,
                        .epoch = next.epoch,
                        .step = next.step,
                        .offset = next.offset,
                        .num_inputs = std::ssize(described->inputs),
                        .input_names = described->inputs.data(),
                        .num_outputs = std::ssize(described->outputs),
                        .output_names = described->outputs.data(),
                        .num_classes = std::ssize(described->classes),
                        .class_names = described->classes.data()});
  });
}

fdl_status fdl_pipeline_set_epoch(fdl_pipeline* pipeline, int64_t epoch) {
  return guarded([&] { resolve(pipeline)->pipeline.set_epoch(epoch); });
}

fdl_status fdl_pipeline_checkpoint(const fdl_pipeline* pipeline, const char** json) {
  return guarded([&] {
    const char*& text = result(json, "json");
    text = keep_text(checkpoint_to_json(resolve(pipeline)->pipeline.checkpoint()));
  });
}

fdl_status fdl_pipeline_restore(fdl_pipeline* pipeline, const char* json) {
  return guarded(
      [&] { resolve(pipeline)->pipeline.restore(checkpoint_from_json(not_null(json, "json"))); });
}

fdl_status fdl_pipeline_end_step(fdl_pipeline* pipeline, const fdl_batch* const* outputs,
                                 const char* const* names, int64_t count) {
  return guarded([&] {
    const auto handle = resolve(pipeline);
    std::vector<Batch> batches;
    std::vector<std::string> given;
    try {
      batches = batches_of(array(outputs, count, "outputs"));
      given = optional_names(names, count);
    } catch (...) {
      handle->pipeline.end_step({}, {});
      throw;
    }
    handle->pipeline.end_step(batches, std::move(given));
  });
}

fdl_status fdl_pipeline_stats(const fdl_pipeline* pipeline, const char** json) {
  return guarded([&] {
    const char*& text = result(json, "json");
    text = keep_text(resolve(pipeline)->pipeline.statistics_json());
  });
}

fdl_status fdl_pipeline_cancel(fdl_pipeline* pipeline) {
  return guarded([&] { resolve(pipeline)->pipeline.cancel(); });
}

void fdl_pipeline_release(fdl_pipeline* pipeline) {
  guarded([&] {
    const auto handle = take(pipeline);
    if (!handle) return;
    handle->pipeline.close();
    ReleaseCallbacks::instance().finish_due();
  });
}
