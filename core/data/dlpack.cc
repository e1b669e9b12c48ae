#include "data/dlpack.h"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "base/error.h"
#include "base/process.h"
#include "data/consumer.h"
#include "data/wrap.h"

namespace feedline {
namespace {

DLDataType to_dl_type(DType dtype) {
  DLDataTypeCode code = kDLFloat;
  if (dtype == DType::kBool) {
    code = kDLBool;
  } else if (dtype <= DType::kUint64) {
    code = kDLUInt;
  } else if (dtype <= DType::kInt64) {
    code = kDLInt;
  } else if (dtype == DType::kBfloat16) {
    code = kDLBfloat;
  }
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

DType from_dl_type(DLDataType type) {
  for (int code = 1; const auto dtype = dtype_from_code(code); ++code) {
    const DLDataType known = to_dl_type(*dtype);
    if (type.code == known.code && type.bits == known.bits && type.lanes == 1) return *dtype;
  }
  fail(Status::kWrongType, "the DLPack type with code ", +type.code, ", ", +type.bits, " bits and ",
       type.lanes, " lanes is not supported");
}

Device from_dl_device(DLDevice device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return Device::kCpu;
  require(device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged,
          "the DLPack device type ", device.device_type, " is neither the CPU nor CUDA");
  return Device::kGpu;
}

const DLTensor& tensor_of(void* managed, bool versioned) {
  require(managed != nullptr, "a DLPack tensor is null");
  if (!versioned) return static_cast<DLManagedTensor*>(managed)->dl_tensor;
  const auto* tensor = static_cast<DLManagedTensorVersioned*>(managed);
  require(tensor->version.major == DLPACK_MAJOR_VERSION, "the DLPack tensor has version ",
          tensor->version.major, ", expected ", DLPACK_MAJOR_VERSION);
  return tensor->dl_tensor;
}

template <class Managed>
void call_deleter(void* managed) {
  auto* tensor = static_cast<Managed*>(managed);
  if (tensor->deleter != nullptr) tensor->deleter(tensor);
}

// Adds the tensor as one sample, or as many if its first axis counts them.
void add_samples(const DLTensor& tensor, bool stacked, ForeignSamples& all) {
  const int first_axis = stacked ? 1 : 0;
  require(tensor.ndim >= first_axis, "a DLPack tensor of rank 0 has no axis to count samples");
  require(tensor.ndim == 0 || tensor.shape != nullptr, "a DLPack tensor has no shape");
  const DType dtype = from_dl_type(tensor.dtype);
  const Shape shape(std::span(tensor.shape + first_axis, tensor.shape + tensor.ndim));
  if (all.shapes.empty()) {
    all.type.dtype = dtype;
    all.type.rank = shape.rank();
    all.device = from_dl_device(tensor.device);
    all.gpu = tensor.device.device_id;
  } else if (dtype != all.type.dtype || shape.rank() != all.type.rank) {
    fail(Status::kWrongType, "DLPack tensor ", all.shapes.size(), " is ", dtype, " of rank ",
         shape.rank(), ", but those before it are ", all.type.dtype, " of rank ", all.type.rank);
  }

  Shape strides = dense_strides(shape, size_of(dtype));
  int64_t sample_stride = shape.volume() * size_of(dtype);
  if (tensor.strides != nullptr) {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != 1) strides[axis] = tensor.strides[first_axis + axis] * size_of(dtype);
    }
    if (stacked) sample_stride = tensor.strides[0] * size_of(dtype);
  }
  const int64_t count = stacked ? tensor.shape[0] : 1;
  check_batch_size(count);
  const auto* data = static_cast<const std::byte*>(tensor.data);
  for (int64_t i = 0; i < count; ++i) {
    all.pointers.push_back(data != nullptr ? data + tensor.byte_offset + i * sample_stride : data);
    all.shapes.push_back(shape);
    all.strides.push_back(strides);
  }
}

// What an exported tensor points to and keeps alive.
struct Export {
  explicit Export(const Batch& batch) : consumer(batch.buffer()) {}

  Consumer consumer;
  uint32_t fork_depth = feedline::fork_depth();
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  std::optional<DLManagedTensor> plain;
  std::optional<DLManagedTensorVersioned> versioned;
};

template <class Managed>
void delete_export(Managed* tensor) {
  auto* exported = static_cast<Export*>(tensor->manager_ctx);
  if (exported->fork_depth != fork_depth()) return;  // The memory is the parent's to free.
  exported->consumer.finish();
  delete exported;
}

// The bytes from each sample to the next, if the batch can be seen as one tensor.
int64_t stacking_stride(const Batch& batch) {
  for (int64_t i = 1; i < batch.size(); ++i) {
    require(batch.shape(i) == batch.shape(0), "the samples do not form one tensor: sample 0 is ",
            batch.shape(0), " and sample ", i, " is ", batch.shape(i),
            "; export them one by one, or pad or resize them to one shape");
  }
  if (batch.size() < 2 || batch.packed()) return batch.size() == 0 ? 0 : batch.bytes(0);
  const int64_t stride = batch.data(1) - batch.data(0);
  for (int64_t i = 1; i < batch.size(); ++i) {
    require(batch.data(i) - batch.data(i - 1) == stride && batch.strides(i) == batch.strides(0),
            "the samples are not evenly spaced in memory; export them one by one");
  }
  return stride;
}

DLTensor describe(const Batch& batch, std::optional<int64_t> sample, Export& exported) {
  if (!sample) {
    exported.shape.push_back(batch.size());
    exported.strides.push_back(stacking_stride(batch));
  }
  const int64_t i = sample.value_or(0);
  const Shape none = Shape::zeros(batch.rank());
  std::ranges::copy(batch.size() > 0 ? batch.shape(i) : none, std::back_inserter(exported.shape));
  std::ranges::copy(batch.size() > 0 ? batch.strides(i) : none,
                    std::back_inserter(exported.strides));
  for (int64_t& stride : exported.strides) {
    require(stride % size_of(batch.dtype()) == 0, "DLPack cannot express a stride of ", stride,
            " bytes between elements of ", batch.dtype());
    stride /= size_of(batch.dtype());
  }
  const bool on_gpu = batch.device() == Device::kGpu;
  const bool empty = std::ranges::count(exported.shape, 0) != 0;
  return {.data = empty ? nullptr : batch.data(i),
          .device = {on_gpu ? kDLCUDA : kDLCPU, on_gpu ? batch.buffer()->gpu()->id() : 0},
          .ndim = static_cast<int32_t>(exported.shape.size()),
          .dtype = to_dl_type(batch.dtype()),
          .shape = exported.shape.data(),
          .strides = exported.strides.data()};
}

}  // namespace

std::pair<Batch, std::shared_ptr<Loan>> from_dlpack(std::span<void* const> tensors,
                                                    const ImportOptions& options) {
  require(!tensors.empty(), "there is no DLPack tensor to take the dtype from");
  require(options.samples || tensors.size() == 1, "there are ", tensors.size(),
          " DLPack tensors; without FDL_DLPACK_SAMPLES there must be one");
  check_batch_size(std::ssize(tensors));
  ForeignSamples all = {.type = {.layout = options.layout}, .one_block = tensors.size() == 1};
  for (void* managed : tensors) {
    add_samples(tensor_of(managed, options.versioned), !options.samples, all);
  }
  const auto deleter =
      options.versioned ? call_deleter<DLManagedTensorVersioned> : call_deleter<DLManagedTensor>;
  auto loan =
      std::make_shared<Loan>([deleter, owned = std::vector(tensors.begin(), tensors.end())] {
        std::ranges::for_each(owned, deleter);
      });
  return {wrap(std::move(all), options.stream, loan), loan};
}

void* to_dlpack(const Batch& batch, const ExportOptions& options) {
  auto exported = std::make_unique<Export>(batch);
  const DLTensor tensor = describe(batch, options.sample, *exported);

  // Whoever takes a CPU tensor reads it from the host, whatever the stream.
  const bool on_gpu = batch.device() == Device::kGpu;
  if (options.ordered) wait_until_ready(batch, on_gpu ? options.stream : std::nullopt);
  const std::shared_ptr<Gpu>& gpu = batch.buffer()->gpu();
  const bool can_record = options.stream_outlives || options.stream == cudaStreamLegacy;
  if (gpu && options.stream && can_record) {
    exported->consumer.use_on(on_gpu ? gpu : gpu_of_stream(*options.stream, gpu->id()),
                              *options.stream, true);
  } else if (on_gpu) {
    batch.buffer()->quarantine(gpu);
  }

  Export* owner = exported.release();
  if (options.versioned) {
    owner->versioned = {.version = {DLPACK_MAJOR_VERSION, 0},
                        .manager_ctx = owner,
                        .deleter = delete_export<DLManagedTensorVersioned>,
                        .dl_tensor = tensor};
    return &*owner->versioned;
  }
  owner->plain = {tensor, owner, delete_export<DLManagedTensor>};
  return &*owner->plain;
}

}  // namespace feedline
