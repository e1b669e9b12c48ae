// Reading a batch of whole files, each into one sample.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "io/paths.h"
#include "io/store.h"
#include "op/run_context.h"
#include "ops/readers/remote_files.h"

namespace feedline {

class WholeFiles {
 public:
  explicit WholeFiles(std::shared_ptr<const Paths> paths)
      : paths_(std::move(paths)), remote_(paths_), last_sizes_(remote_ ? 0 : paths_->size()) {}

  // For the Source's members of these names.
  int64_t samples_ahead(const Store& store) const { return remote_.samples_ahead(store); }
  void expect(const Store& store, std::span<const int64_t> indices, bool starts_over) const {
    remote_.expect(store, indices, starts_over);
  }

  // Adds the context's next output: the bytes of the files at `indices`, and none for -1.
  void add_output(const Store& store, RunContext& context, std::span<const int64_t> indices) const;

  // The size that a local file had when it was last read, or 0. Knowing it saves a system call.
  uint32_t last_size(int64_t index) const { return remote_ ? 0 : last_sizes_[index].load(); }
  void set_last_size(int64_t index, uint32_t size) {
    if (!remote_) last_sizes_[index].store(size, std::memory_order_relaxed);
  }

 private:
  std::shared_ptr<const Paths> paths_;
  RemoteFiles remote_;
  mutable std::vector<std::atomic<uint32_t>> last_sizes_;  // 0 if not known.
};

}  // namespace feedline
