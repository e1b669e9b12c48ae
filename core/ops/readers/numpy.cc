// readers.numpy.
#include <algorithm>

#include "base/text.h"
#include "codec/npy.h"
#include "data/element.h"
#include "dataset/source.h"
#include "ops/common/mistakes.h"
#include "ops/common/roi_box.h"
#include "ops/readers/array_region.h"
#include "ops/readers/listing_args.h"
#include "ops/readers/read_samples.h"
#include "ops/readers/remote_files.h"
#include "ops/readers/storage.h"
#include "ops/tensor/bounds_policy.h"

namespace feedline {
namespace {

constexpr const char* kDefaultFilter = "*.npy";

// How many damaged files are passed over in search of the data set's type.
constexpr int64_t kMostFilesTried = 100;

Listing list_files(const Store& store, const Args& args) {
  const NameFilter filter = {args.strings("file_filter")};
  if (auto named = list_named_files(store, args, filter, false)) return std::move(*named);
  FolderSearch search = {args.string("file_root"), filter};
  if (args.string("file_filter") == kDefaultFilter) {
    search.may_be_sample = [](const std::string& name) { return to_lower(name).ends_with(".npz"); };
    search.advice = "archives are not read, so save each of their arrays with numpy.save";
  }
  return store.call([search](const FileSystem& files) { return list_tree(files, search); });
}

struct ArrayFile {
  FileVersion version;  // The one that the header was read from.
  npy::Header header;
  std::unique_ptr<std::byte[]> column_major;  // The data, if it has to be reordered.
  std::optional<ArrayRegion> region;          // If not all of it is wanted.
  uint64_t fill = 0;  // The bits of what the region holds outside the array.
};

ArrayFile read_header(const File& file) {
  const FileVersion version = file.version();
  std::string start(std::min(version.size, npy::kMostHeaderBytes), '\0');
  file.read(0, start.data(), std::ssize(start));
  return {version, npy::parse_header(start, version.size)};
}

// Files are opened again for their data, as a batch may have more than a process can hold open.
void read_data(const File& file, ArrayFile& array, std::byte* to) {
  const npy::Header& header = array.header;
  if (const FileVersion version = file.version(); version != array.version) {
    const npy::Header now = read_header(file).header;
    const auto layout = [](const npy::Header& h) {
      return std::tie(h.dtype, h.shape, h.big_endian, h.fortran_order, h.data_offset);
    };
    if (layout(now) != layout(header)) fail_bad_file("the file changed while it was being read");
  }
  if (array.region) return read_region(file, header, *array.region, array.fill, to);
  if (header.fortran_order) {
    array.column_major = std::make_unique_for_overwrite<std::byte[]>(header.data_bytes());
    to = array.column_major.get();
  }
  file.read(header.data_offset, to, header.data_bytes());
}

ArrayRegion region_of(const std::vector<SliceSpan>& spans, const Shape& array,
                      std::string_view policy) {
  ArrayRegion region = {Shape::zeros(array.rank()), array};
  for (const SliceSpan& span : spans) {
    const auto [axis, start, end] = tensor::under_policy(span, array[span.axis], policy);
    region.start[axis] = start;
    region.extents[axis] = end - start;
  }
  return region;
}

bool needs_converting(const ArrayFile& array) {
  const npy::Header& header = array.header;
  return !array.region &&
         (header.fortran_order || header.big_endian || header.dtype == DType::kBool);
}

void convert(ArrayFile& array, std::byte* data) {
  if (const auto stored = std::move(array.column_major)) {
    npy::to_row_major(array.header, stored.get(), data);
  }
  npy::to_native_values(array.header, data);
}

struct FirstSoundFile {
  int64_t index = 0;
  npy::Header header;
};

FirstSoundFile find_sound_file(const FileSystem& files, const Paths& paths) {
  std::optional<Error> first_failure;
  for (int64_t i = 0; i < std::min(paths.size(), kMostFilesTried); ++i) {
    try {
      return {i, read_header(*files.open(paths.absolute(i))).header};
    } catch (const Error& error) {
      const Error named = error.within(cat("'", paths.as_given(i), "'"));
      if (error.fault() != Fault::kBadSample) throw Error(named);
      if (!first_failure) first_failure = named;
    }
  }
  throw first_failure.value();
}

// The files of one batch. The store's tasks have a share in it.
struct BatchFiles {
  std::shared_ptr<const Listing> listing;
  std::vector<int64_t> indices;
  std::vector<ArrayFile> arrays;

  std::string path(int64_t sample) const { return listing->paths.absolute(indices[sample]); }
};

class NumpySource : public Source {
 public:
  // The type is fixed here so that a file's fate does not depend on which others share its batch.
  explicit NumpySource(const Args& args)
      : store_(open_store(args)),
        listing_(std::make_shared<Listing>(list_files(store_, args))),
        remote_({listing_, &listing_->paths}) {
    const FirstSoundFile first = store_.call([listing = listing_](const FileSystem& files) {
      return find_sound_file(files, listing->paths);
    });
    type_ = {first.header.dtype, first.header.shape.rank()};
    first_name_ = listing_->paths.as_given(first.index);
  }

  int64_t size() const override { return listing_->paths.size(); }
  std::string name_of(int64_t index) const override { return listing_->paths.as_given(index); }
  std::span<const std::string> class_names() const override { return {}; }
  std::span<const std::string> warnings() const override { return listing_->warnings; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    listing_->paths.add_to(hash);
    return hash.value();
  }

  int64_t samples_ahead() const override { return remote_.samples_ahead(store_); }
  void expect(std::span<const int64_t> indices, bool starts_over) const override {
    remote_.expect(store_, indices, starts_over);
  }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    const auto batch = std::make_shared<BatchFiles>(listing_);
    batch->indices.assign(indices.begin(), indices.end());
    batch->arrays.resize(indices.size());
    const Batch& output = remote_ ? fetch(context, *batch) : read_locally(context, batch);
    context.for_each_sample_in_parallel(
        [&](int64_t i) { convert(batch->arrays[i], output.data(i)); },
        [&](int64_t i) { return needs_converting(batch->arrays[i]) ? output.bytes(i) : 0; });
  }

 private:
  const Batch& add_output(RunContext& context, BatchFiles& batch) const {
    const SliceBox box = roi_box(context, type_.rank);
    const Args& args = context.args();
    if (box) warn_if_lost_in(context, "fill_value", type_.dtype);
    return context.add_output(type_, [&](int64_t i) {
      ArrayFile& array = batch.arrays[i];
      check_type(array.header);
      const Shape& shape = array.header.shape;
      if (!box) return shape;
      array.fill = bits_as(type_.dtype, args.floats("fill_value")[0]);
      return array.region
          .emplace(region_of(box(i, shape), shape, args.string("out_of_bounds_policy")))
          .extents;
    });
  }

  const Batch& read_locally(RunContext& context, const std::shared_ptr<BatchFiles>& batch) const {
    read_samples(
        store_, context,
        [batch](const FileSystem& files, int64_t i) {
          batch->arrays[i] = read_header(*files.open(batch->path(i)));
        },
        [](int64_t) { return kSystemCallCost; });
    const Batch& output = add_output(context, *batch);
    read_samples(
        store_, context,
        [batch, output](const FileSystem& files, int64_t i) {
          read_data(*files.open(batch->path(i)), batch->arrays[i], output.data(i));
        },
        [&](int64_t i) { return kSystemCallCost + output.bytes(i); });
    return output;
  }

  const Batch& fetch(RunContext& context, BatchFiles& batch) const {
    const std::vector<std::unique_ptr<File>> files = remote_.take(store_, context, batch.indices);
    context.for_each_sample([&](int64_t i) { batch.arrays[i] = read_header(*files[i]); });
    const Batch& output = add_output(context, batch);
    context.for_each_sample_in_parallel(
        [&](int64_t i) { read_data(*files[i], batch.arrays[i], output.data(i)); });
    return output;
  }

  void check_type(const npy::Header& header) const {
    if (header.dtype == type_.dtype && header.shape.rank() == type_.rank) return;
    fail(Status::kBadData, "the array is ", header.dtype, " of shape ", header.shape, ", expected ",
         type_.dtype, " of rank ", type_.rank, " as in '", first_name_, "'");
  }

  Store store_;
  std::shared_ptr<const Listing> listing_;
  RemoteFiles remote_;
  SampleType type_;
  std::string first_name_;
};

void check_region_args(const GivenArgs& given) {
  check_roi_box_args(given);
  if (given.values.string("out_of_bounds_policy") != "pad") {
    given.warn_if_given("fill_value", "unless 'out_of_bounds_policy' is 'pad'");
  }
}

const Registration kNumpyReader(
    Schema("readers.numpy",
           "Reads arrays from .npy files, which all have the dtype and the rank of the first. "
           "It can read just a region, whose ends are rounded as those of `slice` are.")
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
              .default_value = kDefaultFilter})
        .check(check_listing_args)
        .check(check_region_args)
        .reader([](const Args& args) -> std::unique_ptr<Source> {
          return std::make_unique<NumpySource>(args);
        })
        .args(storage_args())
        .args(roi_box_args())
        .arg({.name = "out_of_bounds_policy",
              .type = ArgType::kString,
              .doc = "What to do with a region that reaches outside the array: fail, fill the rest "
                     "with `fill_value`, or cut the region down.",
              .default_value = "error",
              .choices = {"error", "pad", "trim_to_shape"}})
        .arg({.name = "fill_value",
              .type = ArgType::kFloat,
              .doc = "What padding holds, converted as by `cast`.",
              .default_value = 0.0,
              .non_finite = true}));

}  // namespace
}  // namespace feedline
