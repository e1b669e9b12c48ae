// A pipeline's readers, and the one order that they share.
#pragma once

#include <memory>
#include <optional>

#include "dataset/reader.h"

namespace feedline {

class Readers {
 public:
  // The three are the pipeline's options.
  Readers(int64_t batch_size, LastBatch last_batch, int64_t seed)
      : batch_size_(batch_size), last_batch_(last_batch), seed_(seed) {}

  // Refuses a reader that disagrees with the others on its length or order.
  void add(std::shared_ptr<const Reader> reader);

  // The one that speaks for all. Null if there is none.
  const Reader* first() const { return readers_.empty() ? nullptr : readers_[0].get(); }

  // Empty if there is no reader.
  std::optional<Share> share() const;

  uint64_t fingerprint() const;

  // At the start of the first epoch. Seeds that are not given are the options' and the readers'.
  Schedule schedule(std::optional<Seeds> seeds = std::nullopt) const;

 private:
  int64_t batch_size_;
  LastBatch last_batch_;
  int64_t seed_;
  std::vector<std::shared_ptr<const Reader>> readers_;
};

}  // namespace feedline
