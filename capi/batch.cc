#include "data/dlpack.h"
#include "data/wrap.h"
#include "handles.h"
#include "show/render.h"

using namespace feedline;
using namespace feedline::capi;

namespace {

SampleType type_of(const fdl_batch_desc& desc) {
  const auto dtype = dtype_from_code(desc.dtype);
  if (!dtype) fail(Status::kWrongType, "'dtype' is ", desc.dtype, ", which is no fdl_dtype");
  SampleType type = {*dtype, desc.ndim, desc.layout != nullptr ? desc.layout : ""};
  validate(type);
  return type;
}

// The desc's shapes or strides, one for each sample.
std::vector<Shape> per_sample(const fdl_batch_desc& desc, const int64_t* numbers,
                              const char* name) {
  check_batch_size(desc.num_samples);
  std::vector<Shape> shapes;
  shapes.reserve(desc.num_samples);
  for (int64_t i = 0; i < desc.num_samples; ++i) {
    const int64_t first = desc.same_shape != 0 ? 0 : i * desc.ndim;
    shapes.emplace_back(array(numbers, first + desc.ndim, name).subspan(first));
  }
  return shapes;
}

ForeignSamples samples_of(const fdl_batch_desc& desc) {
  ForeignSamples foreign = {.type = type_of(desc), .device = to_device(desc.device)};
  foreign.shapes = per_sample(desc, desc.shapes, "shapes");
  if (desc.strides != nullptr) foreign.strides = per_sample(desc, desc.strides, "strides");
  require(desc.data == nullptr || desc.samples == nullptr, "give 'data' or 'samples', not both");
  if (desc.samples != nullptr) {
    foreign.pointers.assign(desc.samples, desc.samples + desc.num_samples);
    return foreign;
  }
  require(desc.strides == nullptr || desc.sample_stride != 0 || desc.num_samples <= 1,
          "with 'strides', one block of several samples needs a 'sample_stride'");
  packed_bytes(foreign.type, foreign.shapes);  // Refuses sizes that the sums below would overflow.
  foreign.one_block = true;
  foreign.pointers.reserve(foreign.shapes.size());
  const auto* next = static_cast<const std::byte*>(desc.data);
  for (const Shape& shape : foreign.shapes) {
    foreign.pointers.push_back(next);
    if (next == nullptr) continue;
    next +=
        desc.sample_stride != 0 ? desc.sample_stride : shape.volume() * size_of(foreign.type.dtype);
  }
  return foreign;
}

}  // namespace

std::vector<Batch> feedline::capi::batches_of(std::span<const fdl_batch* const> handles) {
  std::vector<Batch> batches;
  batches.reserve(handles.size());
  for (const fdl_batch* handle : handles) batches.push_back(resolve(handle)->batch);
  return batches;
}

fdl_status fdl_batch_create(const fdl_batch_desc* desc, fdl_batch** batch) {
  return guarded([&] {
    fdl_batch*& made = result(batch, "batch");
    const fdl_batch_desc given = read_struct(desc, "desc");
    require(given.data == nullptr && given.samples == nullptr && given.strides == nullptr,
            "'data', 'samples' and 'strides' are for fdl_batch_wrap");
    require(given.device != FDL_DEVICE_AUTO, "'device' must be FDL_DEVICE_CPU or FDL_DEVICE_GPU");
    const SampleType type = type_of(given);
    const std::vector<Shape> shapes = per_sample(given, given.shapes, "shapes");
    const auto gpu = to_device(given.device) == Device::kGpu ? Gpu::open(given.device_id) : nullptr;
    made = make_handle<fdl_batch>(
        Batch::allocate(type, shapes, gpu ? MemoryKind::kDevice : MemoryKind::kPageable, gpu));
  });
}

fdl_status fdl_batch_wrap(const fdl_batch_desc* desc, fdl_stream stream, fdl_release_fn release,
                          void* context, fdl_batch** batch) {
  return guarded([&] {
    fdl_batch*& made = result(batch, "batch");
    const fdl_batch_desc given = read_struct(desc, "desc");
    std::shared_ptr<Loan> loan;
    if (release != nullptr) loan = std::make_shared<Loan>([release, context] { release(context); });
    ForeignSamples samples = samples_of(given);
    if (given.may_overlap == 0) check_no_overlap(samples);
    made = make_handle<fdl_batch>(wrap(std::move(samples), to_stream(stream), loan));
    if (loan) loan->accept();
  });
}

fdl_status fdl_batch_from_dlpack(void* const* tensors, int64_t count, const char* layout,
                                 fdl_stream stream, uint32_t flags, fdl_batch** batch) {
  return guarded([&] {
    fdl_batch*& made = result(batch, "batch");
    check_flags(flags, FDL_DLPACK_VERSIONED | FDL_DLPACK_SAMPLES);
    auto [imported, loan] = from_dlpack(array(tensors, count, "tensors"),
                                        {.versioned = (flags & FDL_DLPACK_VERSIONED) != 0,
                                         .samples = (flags & FDL_DLPACK_SAMPLES) != 0,
                                         .layout = layout != nullptr ? layout : "",
                                         .stream = to_stream(stream)});
    made = make_handle<fdl_batch>(std::move(imported));
    loan->accept();
  });
}

fdl_status fdl_batch_to_dlpack(const fdl_batch* batch, int64_t sample, fdl_stream stream,
                               uint32_t flags, void** tensor) {
  return guarded([&] {
    void*& made = result(tensor, "tensor");
    const auto handle = resolve(batch);
    check_flags(flags, FDL_DLPACK_VERSIONED | FDL_DLPACK_STREAM_OUTLIVES | FDL_DLPACK_NO_ORDER);
    if (sample != FDL_ALL_SAMPLES) check_index(sample, handle->batch.size(), "sample");
    made = to_dlpack(handle->batch,
                     {.sample = sample == FDL_ALL_SAMPLES ? std::nullopt : std::optional(sample),
                      .versioned = (flags & FDL_DLPACK_VERSIONED) != 0,
                      .stream = to_stream(stream),
                      .stream_outlives = (flags & FDL_DLPACK_STREAM_OUTLIVES) != 0,
                      .ordered = (flags & FDL_DLPACK_NO_ORDER) == 0});
  });
}

fdl_status fdl_batch_info(const fdl_batch* batch, fdl_batch_props* props) {
  return guarded([&] {
    const auto handle = resolve(batch);
    const Batch& b = handle->batch;
    write_props(props, {.num_samples = b.size(),
                        .dtype = static_cast<fdl_dtype>(b.dtype()),
                        .ndim = b.rank(),
                        .device = static_cast<fdl_device>(b.device()),
                        .device_id = b.device() == Device::kGpu ? b.buffer()->gpu()->id() : -1,
                        .layout = b.layout().c_str(),
                        .same_shape = b.uniform() ? 1 : 0,
                        .num_bytes = b.total_bytes(),
                        .data = b.packed() ? b.packed_data() : nullptr});
  });
}

fdl_status fdl_batch_sample(const fdl_batch* batch, int64_t index, fdl_sample_props* props) {
  return guarded([&] {
    const auto handle = resolve(batch);
    const Batch& b = handle->batch;
    check_index(index, b.size(), "sample");
    fdl_sample_props sample = {.data = b.data(index),
                               .num_bytes = b.bytes(index),
                               .origin = b.origins ? (*b.origins)[index].name.c_str() : "",
                               .index = b.origins ? (*b.origins)[index].index : -1};
    std::ranges::copy(b.shape(index), sample.shape);
    std::ranges::copy(b.strides(index), sample.strides);
    write_props(props, sample);
  });
}

fdl_status fdl_batch_event(const fdl_batch* batch, intptr_t* event) {
  return guarded([&] {
    intptr_t& raw = result(event, "event");
    const auto handle = resolve(batch);
    std::call_once(handle->event_chosen, [&] { handle->event = ready_event(handle->batch); });
    if (handle->event) raw = reinterpret_cast<intptr_t>(handle->event->get());
  });
}

fdl_status fdl_batch_wait(fdl_batch* batch, fdl_stream stream) {
  return fdl_batch_wait_with(batch, stream, FDL_WAIT_STREAM_OUTLIVES);
}

fdl_status fdl_batch_wait_with(fdl_batch* batch, fdl_stream stream, uint32_t flags) {
  return guarded([&] {
    const auto handle = resolve(batch);
    check_flags(flags, FDL_WAIT_STREAM_OUTLIVES);
    const CallerStream chosen = to_stream(stream);
    if (const std::shared_ptr<Gpu> gpu = wait_until_ready(handle->batch, chosen)) {
      handle->consumer.use_on(gpu, *chosen, (flags & FDL_WAIT_STREAM_OUTLIVES) != 0);
    }
  });
}

fdl_status fdl_batch_copy_to(const fdl_batch* batch, void* destination, int64_t size,
                             fdl_device device, fdl_stream stream, uint32_t flags) {
  return guarded([&] {
    check_flags(flags, FDL_COPY_SYNC);
    copy_out(resolve(batch)->batch, static_cast<std::byte*>(destination), size, to_device(device),
             to_stream(stream), (flags & FDL_COPY_SYNC) != 0);
  });
}

fdl_status fdl_batch_render(const fdl_batch* batch, const char* format, const fdl_args* options,
                            const void** data, int64_t* size) {
  return guarded([&] {
    const void*& bytes = result(data, "data");
    int64_t& length = result(size, "size");
    std::string shown = render(resolve(batch)->batch, not_null(format, "format"), args_of(options));
    length = std::ssize(shown);
    bytes = keep_text(std::move(shown));
  });
}

fdl_status fdl_batch_retain(const fdl_batch* batch, fdl_batch** other) {
  return guarded([&] {
    fdl_batch*& made = result(other, "other");
    made = make_handle<fdl_batch>(resolve(batch)->batch);
  });
}

void fdl_batch_release(fdl_batch* batch) {
  guarded([&] {
    // Here, not in the destructor: another thread's call may hold the object past this release,
    // and the streams need last no longer than that.
    if (const auto handle = take(batch)) handle->consumer.finish();
  });
}
