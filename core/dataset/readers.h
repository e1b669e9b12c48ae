// A pipeline's readers, and the one order that they share.
#pragma once

#include <memory>
#include <optional>

#include "dataset/bookmark.h"
#include "dataset/listed_order.h"
#include "dataset/order_options.h"
#include "dataset/reader.h"

namespace feedline {

class Readers {
 public:
  // These are the pipeline's options.
  Readers(int64_t batch_size, LastBatch last_batch, int64_t seed, OrderOptions options)
      : batch_size_(batch_size),
        last_batch_(last_batch),
        seed_(seed),
        options_(std::move(options)) {}

  // Refuses a reader that disagrees with the others on its length or order, unless it is
  // independent.
  void add(std::shared_ptr<const Reader> reader);

  // For when all have been added: throws if an option has found no reader to apply to.
  void check_complete() const;

  // Adds the warnings that making buckets gave.
  void report_to(Warnings& warnings) const;

  // The one that speaks for all but the independent ones. Null if there is none.
  const Reader* first() const { return readers_.empty() ? nullptr : readers_[0].get(); }
  const std::vector<std::shared_ptr<const Reader>>& independent() const { return independent_; }

  bool has_external_order() const { return options_.external; }

  // Throws unless the readers so far can follow a program's indices.
  void check_listed(const std::shared_ptr<const ListedOrder>& order, Warnings& warnings) const;

  // It leaves out the independent readers.
  uint64_t fingerprint() const;

  // At the start of the first epoch. Seeds that are not given are the options' and the readers'.
  Schedule schedule(std::optional<Seeds> seeds = std::nullopt,
                    const ListedOrders& listed = {}) const;

  // What would let the readers go on from there without reading what came before.
  std::vector<Bookmark> bookmarks_at(Position position, Seeds seeds) const;
  void add_bookmarks(std::span<const Bookmark> bookmarks) const;

 private:
  void make_buckets(const Reader& reader);
  Share share_of(std::shared_ptr<const Order> order) const;

  int64_t batch_size_;
  LastBatch last_batch_;
  int64_t seed_;
  OrderOptions options_;
  std::vector<std::shared_ptr<const Reader>> readers_;
  std::vector<std::shared_ptr<const Reader>> independent_;
  std::shared_ptr<const Order> buckets_;
  std::optional<std::string> bucket_warning_;
};

}  // namespace feedline
