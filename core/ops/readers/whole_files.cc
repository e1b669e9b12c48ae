#include "ops/readers/whole_files.h"

#include "ops/readers/read_samples.h"

namespace feedline {
namespace {

// The files of one batch. The store's tasks have a share in it.
struct BatchFiles {
  std::shared_ptr<const Paths> paths;
  std::vector<int64_t> indices;
  std::vector<int64_t> sizes;  // 0 if not known.
  std::atomic<bool> some_size_was_wrong = false;

  std::string path(int64_t sample) const { return paths->absolute(indices[sample]); }
};

// A file of another size than expected is not read. Its size is noted for the next try.
void read_contents(const Store& store, RunContext& context,
                   const std::shared_ptr<BatchFiles>& batch, bool is_last_try) {
  const Batch& data =
      context.add_output({DType::kUint8, 1}, [&](int64_t i) { return Shape{batch->sizes[i]}; });
  read_samples(
      store, context,
      [batch, data, is_last_try](const FileSystem& files, int64_t i) {
        const int64_t size = files.open(batch->path(i))->read_whole(data.data(i), batch->sizes[i]);
        if (size == batch->sizes[i]) return;
        if (is_last_try) fail_bad_file("the file changed while it was being read");
        batch->sizes[i] = size;
        batch->some_size_was_wrong = true;
      },
      [&](int64_t i) { return batch->indices[i] < 0 ? 0 : kSystemCallCost + batch->sizes[i]; });
}

void add_from_memory(RunContext& context, const std::vector<std::unique_ptr<File>>& files) {
  const Batch& data = context.add_output({DType::kUint8, 1}, [&](int64_t i) {
    return Shape{files[i] ? files[i]->version().size : 0};
  });
  context.for_each_sample_in_parallel(
      [&](int64_t i) { files[i]->read(0, data.data(i), data.bytes(i)); },
      [&](int64_t i) { return data.bytes(i); });
}

}  // namespace

// Each file is read straight into its place in the batch, which is in pinned memory if a GPU
// operator takes it. That needs the sizes first, and an earlier epoch's are nearly always right.
void WholeFiles::add_output(const Store& store, RunContext& context,
                            std::span<const int64_t> indices) const {
  if (remote_) return add_from_memory(context, remote_.take(store, context, indices));
  const auto batch = std::make_shared<BatchFiles>(paths_);
  batch->indices.assign(indices.begin(), indices.end());
  batch->sizes.resize(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] >= 0) batch->sizes[i] = last_sizes_[indices[i]];
  }
  read_samples(
      store, context,
      [batch](const FileSystem& files, int64_t i) {
        batch->sizes[i] = files.size_of(batch->path(i));
      },
      [&](int64_t i) { return indices[i] >= 0 && batch->sizes[i] == 0 ? kSystemCallCost : 0; });
  read_contents(store, context, batch, false);
  if (batch->some_size_was_wrong) {
    context.outputs().pop_back();
    read_contents(store, context, batch, true);
  }
  for (int64_t i = 0; i < context.size(); ++i) {
    if (context.failed(i) || indices[i] < 0) continue;
    const int64_t bytes = batch->sizes[i];
    last_sizes_[indices[i]].store(bytes <= UINT32_MAX ? bytes : 0, std::memory_order_relaxed);
  }
}

}  // namespace feedline
