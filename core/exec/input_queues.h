// The feeds that wait for an iteration, for each external input.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "exec/feed.h"

namespace feedline {

// The pipeline's mutex guards it.
class InputQueues {
 public:
  // `open`: more inputs are to be declared, and until then any name can be fed.
  InputQueues(std::span<const ExternalInput> inputs, bool open);

  void declare(const ExternalInput& input);

  // Throws, once, if a name was fed and never declared.
  void close_declarations();

  // Throws for an unknown name, unless declarations are open.
  size_t find(std::string_view name);
  bool empty() const { return queues_.empty(); }

  // Null before it is declared.
  const std::shared_ptr<const ExternalInput>& input(size_t index) const {
    return queues_[index].input;
  }

  // A feed reserves its place, is copied with no lock held, and then fills or frees the place.
  void reserve(size_t input) { ++queues_[input].reserved; }
  void settle(size_t input, std::optional<Feed> feed);

  bool any_reserved() const;

  // Queued and reserved.
  int64_t held(size_t input) const;

  void end(size_t input) { queues_[input].ended = true; }

  // Those yet to be declared too.
  void end_all();

  bool ended(size_t input) const { return queues_[input].ended; }

  // How many iterations have all their feeds. Without inputs there is no limit.
  size_t complete() const;

  // Throws kEnd if an input has ended and has nothing left, so that no iteration can start.
  void check_not_drained() const;

  // With nothing complete: throws kEnd or kNoData, unless running should wait for feeds.
  void refuse_to_wait() const;

  // Of the next iteration's feeds: their size, and whether a stream may still be writing one.
  int64_t next_bytes() const;
  bool next_is_unready() const;

  // The next iteration's feeds, and all there are.
  std::vector<Feed> pop();
  std::vector<Feed> pop_all();

  // Drops a feed of each name that has not been declared, for a step that failed before it was.
  void pop_undeclared();

  // Undoes `pop`.
  void put_back(std::span<const Feed> feeds);

 private:
  struct Queue {
    std::string name;
    std::shared_ptr<const ExternalInput> input = nullptr;
    std::deque<Feed> feeds = {};
    int64_t reserved = 0;
    bool ended = false;
  };

  std::deque<Queue> queues_;
  bool open_;
  bool all_ended_ = false;
};

}  // namespace feedline
