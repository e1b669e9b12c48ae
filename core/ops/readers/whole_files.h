// Reading a batch of whole files, each into one sample.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "io/paths.h"
#include "io/store.h"
#include "op/run_context.h"

namespace feedline {

class WholeFiles {
 public:
  explicit WholeFiles(std::shared_ptr<const Paths> paths)
      : paths_(std::move(paths)), last_sizes_(paths_->size()) {}

  // Adds the context's first output: the bytes of the files at `indices`.
  void add_output(const Store& store, RunContext& context, std::span<const int64_t> indices) const;

 private:
  std::shared_ptr<const Paths> paths_;
  mutable std::vector<std::atomic<uint32_t>> last_sizes_;  // 0 if not known.
};

}  // namespace feedline
