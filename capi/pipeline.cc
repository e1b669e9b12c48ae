#include "device/callbacks.h"
#include "handles.h"

using namespace feedline;
using namespace feedline::capi;

namespace {

std::span<const std::string> class_names_of(const Description& description) {
  const Reader* reader = description.readers.first();
  return reader != nullptr ? reader->source().class_names() : std::span<const std::string>();
}

// It is no option of a graph's, as a stored graph does not say where a run of it begins.
std::optional<Checkpoint> take_checkpoint(Args& options) {
  const Value* value = options.find("checkpoint");
  if (value == nullptr) return std::nullopt;
  const auto* texts = std::get_if<Value::Strings>(&value->items());
  if (texts == nullptr || texts->size() != 1) {
    fail(Status::kWrongType, "pipeline options: argument 'checkpoint' must be one string");
  }
  Checkpoint checkpoint = checkpoint_from_json(texts->front());
  options.erase("checkpoint");
  return checkpoint;
}

// `take_step` is given the pipeline.
template <class TakeStep>
fdl_status deliver(fdl_pipeline* pipeline, fdl_outputs** outputs, const TakeStep& take_step) {
  return guarded([&] {
    fdl_outputs*& made = result(outputs, "outputs");
    const auto handle = resolve(pipeline);
    made = make_handle<fdl_outputs>(
        fdl_outputs{take_step(handle->pipeline), handle->described().outputs});
  });
}

constexpr uint32_t kFeedFlags = FDL_FEED_SYNC | FDL_FEED_NO_COPY | FDL_FEED_LAST | FDL_FEED_NO_WAIT;

FeedOptions feed_options(fdl_stream stream, uint32_t flags) {
  return {.stream = to_stream(stream),
          .sync = (flags & FDL_FEED_SYNC) != 0,
          .no_copy = (flags & FDL_FEED_NO_COPY) != 0,
          .last = (flags & FDL_FEED_LAST) != 0,
          // A callback may be running on the very thread that would make room.
          .no_wait = (flags & FDL_FEED_NO_WAIT) != 0 || ReleaseCallbacks::running()};
}

}  // namespace

fdl_pipeline::Described::Described(std::shared_ptr<const Description> described)
    : description(std::move(described)),
      inputs(description->inputs),
      classes(class_names_of(*description)),
      outputs(std::make_shared<CStrings>(description->outputs)) {}

const fdl_pipeline::Described& fdl_pipeline::described() {
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Description> now = pipeline.description();
  if (all.empty() || all.back().description != now) all.emplace_back(std::move(now));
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
    Args overrides = args_of(options);
    const std::optional<Checkpoint> start = take_checkpoint(overrides);
    made = make_handle<fdl_pipeline>(copy.with(overrides), start);
  });
}

fdl_status fdl_pipeline_set_external_input(fdl_pipeline* pipeline, const char* name,
                                           const fdl_batch* batch, fdl_stream stream,
                                           uint32_t flags) {
  return guarded([&] {
    const auto handle = resolve(pipeline);
    check_flags(flags, kFeedFlags);
    const auto held = resolve(batch);
    const Feeder::Named named = {not_null(name, "name"), held->batch};
    handle->pipeline.feeder().feed({&named, 1}, feed_options(stream, flags));
  });
}

fdl_status fdl_pipeline_feed(fdl_pipeline* pipeline, const fdl_batch* const* inputs,
                             const char* const* names, int64_t count, fdl_stream stream,
                             uint32_t flags, int64_t tag, int64_t* ticket) {
  return guarded([&] {
    if (ticket != nullptr) *ticket = 0;
    const auto handle = resolve(pipeline);
    check_flags(flags, kFeedFlags | FDL_FEED_TICKET);
    const std::vector<Batch> batches = batches_of(array(inputs, count, "inputs"));
    std::vector<Feeder::Named> named;
    for (const char* name : array(names, count, "names")) {
      named.push_back({not_null(name, "names"), batches[named.size()]});
    }
    Feeder& feeder = handle->pipeline.feeder();
    Marks marks = {.tag = tag};
    if ((flags & FDL_FEED_TICKET) != 0) {
      not_null(ticket, "ticket");
      marks.ticket = feeder.new_ticket();
    }
    feeder.feed(named, feed_options(stream, flags), marks);
    if (ticket != nullptr) *ticket = marks.ticket;
  });
}

fdl_status fdl_pipeline_next_feed(fdl_pipeline* pipeline, const char* name, fdl_feed_props* props) {
  return guarded([&] {
    const int64_t ahead = read_struct(props, "props").ahead;
    NextFeed next = resolve(pipeline)->pipeline.feeder().next_feed(not_null(name, "name"), ahead);
    write_props(props, {.epoch = next.step.position.epoch,
                        .step = next.step.position.step,
                        .num_samples = std::ssize(next.step.samples),
                        .first_sample = next.step.first_sample,
                        .only_padding = next.step.only_padding ? 1 : 0,
                        .last_in_epoch = next.step.last_in_epoch ? 1 : 0,
                        .indices = keep_numbers(std::move(next.indices)),
                        .ahead = ahead});
  });
}

fdl_status fdl_pipeline_end_input(fdl_pipeline* pipeline, const char* name) {
  return guarded([&] {
    resolve(pipeline)->pipeline.feeder().end_input(
        name != nullptr ? std::optional<std::string_view>(name) : std::nullopt);
  });
}

fdl_status fdl_pipeline_run(fdl_pipeline* pipeline, int64_t timeout_ms, fdl_outputs** outputs) {
  return deliver(pipeline, outputs, [&](Pipeline& p) { return p.run(to_timeout(timeout_ms)); });
}

fdl_status fdl_pipeline_collect(fdl_pipeline* pipeline, int64_t ticket, int64_t timeout_ms,
                                fdl_outputs** outputs) {
  return deliver(pipeline, outputs,
                 [&](Pipeline& p) { return p.collect(ticket, to_timeout(timeout_ms)); });
}

fdl_status fdl_pipeline_begin_loop(fdl_pipeline* pipeline, uint32_t flags, int64_t* epoch) {
  return guarded([&] {
    int64_t& of_loop = result(epoch, "epoch");
    check_flags(flags, FDL_LOOP_FEEDS_RESTART);
    of_loop = resolve(pipeline)->pipeline.begin_loop((flags & FDL_LOOP_FEEDS_RESTART) != 0);
  });
}

fdl_status fdl_pipeline_run_in_loop(fdl_pipeline* pipeline, int64_t epoch, int64_t timeout_ms,
                                    fdl_outputs** outputs) {
  return deliver(pipeline, outputs,
                 [&](Pipeline& p) { return p.run(to_timeout(timeout_ms), epoch); });
}

fdl_status fdl_pipeline_info(const fdl_pipeline* pipeline, fdl_pipeline_props* props) {
  return guarded([&] {
    const auto handle = resolve(pipeline);
    const auto& [description, inputs, classes, outputs] = handle->described();
    const Resources& resources = handle->pipeline.resources();
    const Reader* reader = description->readers.first();
    const Cursor::Length length = handle->pipeline.length();
    const Position next = handle->pipeline.position();
    const std::span<const char* const> warnings = resources.warnings.texts();
    write_props(props, {.batch_size = resources.options.batch_size,
                        .num_threads = resources.threads().size(),
                        .device_id = description->gpu ? description->gpu->id() : -1,
                        .device_name = description->device_name.c_str(),
                        .num_samples = reader != nullptr ? reader->source().size() : -1,
                        .shard_samples = reader != nullptr ? length.samples : -1,
                        .num_steps = reader != nullptr ? length.steps : -1,
                        .epoch = next.epoch,
                        .step = next.step,
                        .offset = next.offset,
                        .num_inputs = inputs.size(),
                        .input_names = inputs.data(),
                        .num_outputs = outputs->size(),
                        .output_names = outputs->data(),
                        .num_classes = classes.size(),
                        .class_names = classes.data(),
                        .num_warnings = std::ssize(warnings),
                        .warnings = warnings.data()});
  });
}

fdl_status fdl_pipeline_set_epoch(fdl_pipeline* pipeline, int64_t epoch) {
  return guarded([&] { resolve(pipeline)->pipeline.set_epoch(epoch); });
}

fdl_status fdl_pipeline_set_indices(fdl_pipeline* pipeline, int64_t epoch, const int64_t* values,
                                    int64_t count, const fdl_args* options) {
  return guarded([&] {
    const auto handle = resolve(pipeline);
    const std::span<const int64_t> indices = array(values, count, "values");
    handle->pipeline.set_indices(epoch, {indices.begin(), indices.end()}, args_of(options));
  });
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
      handle->pipeline.producer().end_step({}, {});
      throw;
    }
    handle->pipeline.producer().end_step(batches, given);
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
