// The feeds that wait for a step, for each external input.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "dataset/schedule.h"
#include "exec/inputs/feed.h"

namespace feedline {

// The step queue's mutex guards it. Until `close_declarations`, any name can be fed.
class InputQueues {
 public:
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

  // A feed reserves its place, is copied with no lock held, is pushed if all went well, and
  // gives the place up.
  void reserve(size_t input) { ++queues_[input].reserved; }
  void push(size_t input, std::span<Feed> steps);  // It moves all the steps of one feed, or none.
  void undo_push(size_t input, size_t num_steps);
  void unreserve(size_t input) { --queues_[input].reserved; }

  bool any_reserved() const;

  // Queued and reserved.
  int64_t held(size_t input) const;

  // Those and the ones of `steps` that have begun, where a feed that was split counts once.
  int64_t undelivered(size_t input, int64_t steps) const;

  // The feeds that have arrived, and whether one of them has this ticket.
  int64_t queued(size_t input) const { return std::ssize(queues_[input].feeds); }
  bool has_ticket(int64_t ticket) const;

  // Whether a feed with this many before it in its queue has a tag or a ticket.
  bool is_marked(size_t place) const;

  // Moves the schedule past the steps that the input holds feeds for.
  void skip_held(size_t input, Schedule& schedule) const;

  // The program has asked which step the input's next feed is for; see Feed::by_hand.
  void note_asked(size_t input) { queues_[input].asked = true; }

  void end(size_t input) { queues_[input].ended = true; }

  // Those yet to be declared too.
  void end_all();

  bool ended(size_t input) const { return queues_[input].ended; }

  // How many steps have all their feeds. Without inputs there is no limit.
  size_t complete() const;

  // Completes the next step, if the inputs that it lacks can all repeat their latest feed. Only a
  // caller that needs the step may do so, or else the outputs would depend on timing.
  void repeat_missing_feeds();

  // Throws kEnd if an input has ended and has nothing left, so that no step can start.
  void check_not_drained() const;

  // With nothing complete: throws kEnd or kNoData, unless running should wait for feeds.
  void refuse_to_wait() const;

  // About the next step's feeds: what they say of the step (nothing if there is no input), their
  // size, and whether a stream may still be writing one.
  std::optional<Schedule::Fed> next_fed() const;
  int64_t next_bytes() const;
  bool next_is_unready() const;

  // The next step's feeds, and all there are.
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
    std::deque<int64_t> steps_of_feeds = {};  // If it splits them: for the latest, newest first.
    int64_t reserved = 0;
    bool ended = false;
    bool asked = false;
    std::optional<Batch> latest = {};  // Under `repeat_last`, the last to have left `feeds`.

    bool can_repeat() const { return latest && !ended; }
    void keep_if_repeated(Feed& feed);
  };

  std::deque<Queue> queues_;
  bool open_ = true;
  bool all_ended_ = false;
};

}  // namespace feedline
