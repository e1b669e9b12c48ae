// decoders.numpy.
#include "codec/npy.h"
#include "op/common_args.h"
#include "ops/bytes/samples.h"
#include "ops/common/convert.h"

namespace feedline {
namespace {

SampleType type_of(RunContext& ctx, const std::vector<npy::Header>& headers) {
  const Args& args = ctx.args();
  const npy::Header* first = nullptr;
  ctx.for_each_sample([&](int64_t i) { first = first != nullptr ? first : &headers[i]; });
  if (first == nullptr && !(args.has("dtype") && args.has("ndim"))) ctx.note_type_guessed();
  SampleType type = {DType::kUint8, 1};
  if (first != nullptr) type = {first->dtype, first->shape.rank()};
  type.dtype = args.dtype_or(type.dtype);
  if (args.has("ndim")) type.rank = static_cast<int>(args.integer("ndim"));
  return type;
}

// Without the arguments nobody can tell which of two samples that differ is the bad one.
void check_type(const Args& args, const npy::Header& header, const SampleType& type) {
  if (header.shape.rank() != type.rank) {
    fail(args.has("ndim") ? Status::kBadData : Status::kWrongType, "the array has the shape ",
         header.shape, ", expected rank ", type.rank,
         args.has("ndim") ? "" : " as in an earlier sample; 'ndim' makes the others bad samples");
  }
  if (header.dtype == type.dtype || args.has("dtype")) return;
  fail(Status::kWrongType, "the array is ", header.dtype, ", expected ", type.dtype,
       " as in an earlier sample; 'dtype' converts them all");
}

// The stored elements may lie at any address, so they are copied before they are looked at.
void copy_array(const npy::Header& header, const std::byte* file, std::byte* to) {
  const std::byte* stored = file + header.data_offset;
  if (header.fortran_order) {
    const std::vector<std::byte> aligned(stored, stored + header.data_bytes());
    npy::to_row_major(header, aligned.data(), to);
  } else {
    std::copy_n(stored, header.data_bytes(), to);
  }
  npy::to_native_values(header, to);
}

void run(RunContext& ctx) {
  const Batch& input = ctx.input();
  check_bytes(input, "the bytes of .npy files");
  std::vector<npy::Header> headers(ctx.size());
  ctx.for_each_sample([&](int64_t i) {
    headers[i] =
        npy::parse_header(bytes_of(input, i).substr(0, npy::kMostHeaderBytes), input.bytes(i));
  });
  const SampleType type = type_of(ctx, headers);
  const Batch& output = ctx.add_output(type, [&](int64_t i) {
    check_type(ctx.args(), headers[i], type);
    return headers[i].shape;
  });
  ctx.for_each_sample_in_parallel([&](int64_t i) {
    const npy::Header& header = headers[i];
    if (header.dtype == type.dtype) return copy_array(header, input.data(i), output.data(i));
    std::vector<std::byte> array(header.data_bytes());
    copy_array(header, input.data(i), array.data());
    convert_elements(array.data(), header.dtype, output.elements(i), output.data(i), type.dtype);
  });
}

const Registration kDecodeNumpy(
    Schema("decoders.numpy",
           "Decodes the bytes of .npy files, such as a shard's members. It takes the files that "
           "`readers.numpy` takes.")
        .input(text_input("encoded", "Whole files, as uint8."))
        .output({.name = "arrays", .doc = "Row-major, in the machine's byte order."})
        .arg(dtype_arg("Converts the arrays to this type, as `cast` does. By default their own, "
                       "which must agree."))
        .arg(ndim_arg())
        .cpu(run));

}  // namespace
}  // namespace feedline
