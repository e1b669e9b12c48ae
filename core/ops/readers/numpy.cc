// readers.numpy.
#include <algorithm>

#include "codec/npy.h"
#include "dataset/source.h"
#include "op/run_context.h"
#include "ops/readers/input_file.h"
#include "ops/readers/listing.h"

namespace feedline {
namespace {

// How many damaged files are passed over in search of the data set's type.
constexpr int64_t kMostFilesTried = 100;

Paths list_files(const Args& args) {
  const NameFilter filter = {args.strings("file_filter")};
  std::optional<Listing> named = list_named_files(args, filter);
  return named ? std::move(named->paths) : list_tree(args.string("file_root"), filter).paths;
}

npy::Header read_header(const InputFile& file) {
  std::string start(std::min(file.size(), npy::kMostHeaderBytes), '\0');
  file.read(0, start.data(), std::ssize(start));
  return npy::parse_header(start, file.size());
}

void read_array(const InputFile& file, const npy::Header& header, std::byte* to) {
  if (header.fortran_order) {
    const auto stored = std::make_unique_for_overwrite<std::byte[]>(header.data_bytes());
    file.read(header.data_offset, stored.get(), header.data_bytes());
    npy::to_row_major(header, stored.get(), to);
  } else {
    file.read(header.data_offset, to, header.data_bytes());
  }
  npy::to_native_values(header, to);
}

class NumpySource : public Source {
 public:
  explicit NumpySource(const Args& args) : paths_(list_files(args)) { find_type(); }

  int64_t size() const override { return paths_.size(); }
  std::string name_of(int64_t index) const override { return paths_.as_given(index); }
  std::span<const std::string> class_names() const override { return {}; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    paths_.add_to(hash);
    return hash.value();
  }

  // Files are opened again for their data, as a batch may have more than a process can hold open.
  void read(RunContext& context, std::span<const int64_t> indices) const override {
    const auto open = [&](int64_t i) { return InputFile(paths_.absolute(indices[i])); };
    std::vector<npy::Header> headers(indices.size());
    context.for_each_sample_in_parallel(
        [&](int64_t i) {
          headers[i] = read_header(open(i));
          check_type(headers[i]);
        },
        [](int64_t) { return kSystemCallCost; });
    const Batch& arrays = context.add_output(type_, [&](int64_t i) { return headers[i].shape; });
    context.for_each_sample_in_parallel(
        [&](int64_t i) { read_array(open(i), headers[i], arrays.data(i)); },
        [&](int64_t i) { return kSystemCallCost + arrays.bytes(i); });
  }

 private:
  // It is fixed here so that a file's fate does not depend on which others share its batch.
  void find_type() {
    std::optional<Error> first_failure;
    for (int64_t i = 0; i < std::min(size(), kMostFilesTried); ++i) {
      try {
        const npy::Header header = read_header(InputFile(paths_.absolute(i)));
        type_ = {header.dtype, header.shape.rank()};
        first_name_ = name_of(i);
        return;
      } catch (const Error& error) {
        if (!first_failure) first_failure = error.within(cat("'", name_of(i), "'"));
      }
    }
    throw first_failure.value();
  }

  void check_type(const npy::Header& header) const {
    if (header.dtype == type_.dtype && header.shape.rank() == type_.rank) return;
    fail(Status::kBadData, "the array is ", header.dtype, " of shape ", header.shape, ", expected ",
         type_.dtype, " of rank ", type_.rank, " as in '", first_name_, "'");
  }

  Paths paths_;
  SampleType type_;
  std::string first_name_;
};

const Registration kNumpyReader(
    Schema("readers.numpy",
           "Reads arrays from .npy files, which all have the dtype and the rank of the first.")
        .output({.name = "arrays", .doc = "Row-major, in the machine's byte order."})
        .arg({.name = "file_root",
              .type = ArgType::kString,
              .doc = "A folder, whose own files come first and then those of the folders under it. "
                     "With `files` or `file_list`, what their names are relative to.",
              .is_path = true})
        .args(listing_args())
        .arg({.name = "file_filter",
              .type = ArgType::kString,
              .doc = "A shell pattern for the files of `file_root`, in any letter case.",
              .default_value = "*.npy"})
        .check(check_listing_args)
        .reader([](const Args& args) -> std::unique_ptr<Source> {
          return std::make_unique<NumpySource>(args);
        }));

}  // namespace
}  // namespace feedline
