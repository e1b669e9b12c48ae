#include "exec/pipeline.h"

#include <algorithm>
#include <utility>

#include "base/outage.h"
#include "device/reclaimer.h"
#include "exec/exit.h"

namespace feedline {
namespace {

constexpr std::chrono::seconds kTimeForAnotherTry{1};

// The oldest step, if it has failed for an outage and is to be done again. A program that feeds all
// of a step's samples, or makes a request, has one answer for each, and can feed them again.
QueuedStep* stopped_by_outage(const StepQueue& queue) {
  if (queue.steps.empty()) return nullptr;
  QueuedStep& oldest = *queue.steps.front();
  const bool is_stopped = oldest.state == QueuedStep::State::kFinished && oldest.error &&
                          oldest.error->status() == kOutage;
  const bool stays = is_stopped && oldest.marks.ticket == 0 && queue.description->readers.first();
  return stays ? &oldest : nullptr;
}

}  // namespace

Pipeline::Pipeline(const Graph& graph, const std::optional<Checkpoint>& start)
    : declared_outputs_(graph.options()),
      resources_(parse_options(graph.options())),
      queue_(resources_.options),
      producer_(make_producer(graph, resources_, queue_)),
      feeder_(resources_, queue_, *producer_),
      skips_(resources_.options.max_skipped, resources_.warnings) {
  if (queue_.description->complete) {
    declared_outputs_.check_count(queue_.description->outputs.size());
  }
  if (start) restore(*start);
  const bool uses_gpu = queue_.description->gpu != nullptr;
  try {
    producer_->start();
    stop_at_exit(*this, uses_gpu);
  } catch (...) {
    stop();
    throw;
  }
}

Pipeline::~Pipeline() {
  stop();
  Reclaimer::collect();  // So that the pools can go now, if nothing else needs them.
  forget_at_exit(*this);
}

// ---- Delivering ----

Outputs Pipeline::run(Timeout timeout, std::optional<int64_t> loop_epoch) {
  return wait_for_step(0, timeout, loop_epoch);
}

Outputs Pipeline::collect(int64_t ticket, Timeout timeout) {
  require(ticket > 0, "'ticket' is ", ticket, ", which fdl_pipeline_feed never gives");
  return wait_for_step(ticket, timeout, std::nullopt);
}

// For a ticket of 0 it is the next step that has none.
Outputs Pipeline::wait_for_step(int64_t ticket, Timeout timeout,
                                std::optional<int64_t> loop_epoch) {
  resources_.calls.note_run_called();
  std::optional<StepQueue::Clock::time_point> deadline;
  if (timeout) deadline = StepQueue::Clock::now() + *timeout;
  if (resources_.lag.too_large()) Reclaimer::collect();
  Lock lock(queue_.mutex);
  feeder_.note_run_called();
  producer_->note_run_called();
  bool may_try_again = !timeout || *timeout >= kTimeForAnotherTry;
  std::optional<StepQueue::Clock::time_point> waits_since;
  for (bool first_look = true;; first_look = false) {
    check_not_cancelled(resources_.cancelled);
    if (loop_epoch) enter_loop(*loop_epoch);
    if (const auto own = queue_.take_set_aside(ticket)) return deliver(*own, lock, false);
    if (QueuedStep* stopped = stopped_by_outage(queue_)) {
      const Error error = *std::exchange(stopped->error, std::nullopt);
      stopped->state = QueuedStep::State::kWaiting;
      // A failure that comes at once may be of a request from before the server was back. So a call
      // that has time makes a try of its own first.
      const bool is_fresh =
          waits_since && StepQueue::Clock::now() > *waits_since + kTimeForAnotherTry;
      if (is_fresh || !std::exchange(may_try_again, false)) {
        fail(kOutage, error.what(), "; no sample is lost, as the next call tries this step again");
      }
    }
    if (const auto next = pop_finished()) {
      if (next->marks.ticket == ticket) {
        return deliver(*next, lock, first_look && producer_->works_ahead());
      }
      queue_.set_aside.push_back(next);
      queue_.wake_callers.notify_all();
      producer_->note_delivered(lock);
      if (!lock) lock.lock();
      continue;
    }
    require(ticket == 0 || queue_.awaits(ticket), "no step has the ticket ", ticket,
            ": it has been collected, or was dropped when the pipeline moved to another place");
    if (queue_.steps.empty()) {
      queue_.cursor.schedule().check_has_indices();
      queue_.inputs.repeat_missing_feeds();
    }
    const Waiting waiting(resources_.statistics, reason_to_wait());
    if (!waits_since && queue_.description->readers.first()) waits_since = StepQueue::Clock::now();
    Producer::Advice advice = Producer::Advice::kWait;
    if (queue_.steps.empty() && queue_.inputs.complete() == 0) {
      queue_.inputs.refuse_to_wait();
    } else {
      advice = producer_->advance(lock, timeout.has_value());
    }
    if (advice == Producer::Advice::kLookAgain) continue;
    if (deadline && StepQueue::Clock::now() >= *deadline) {
      fail(Status::kTimeout, "no iteration was ready within ", timeout->count(), " ms");
    }
    if (advice == Producer::Advice::kPollConsumer) {
      poll_lagging_consumer(queue_.wake_callers, lock);
    } else {
      queue_.wait_as_caller(lock, deadline);
    }
  }
}

Statistics::Wait Pipeline::reason_to_wait() const {
  if (!queue_.steps.empty()) return Statistics::Wait::kForLoader;
  if (queue_.inputs.complete() == 0) return Statistics::Wait::kForFeeds;
  return resources_.lag.too_large() ? Statistics::Wait::kForConsumerStreams
                                    : Statistics::Wait::kForLoader;
}

// The oldest step, if it is finished. Its skipped samples count from here on.
std::shared_ptr<QueuedStep> Pipeline::pop_finished() {
  if (queue_.steps.empty() || queue_.steps.front()->state != QueuedStep::State::kFinished) {
    return nullptr;
  }
  std::shared_ptr<QueuedStep> queued = std::move(queue_.steps.front());
  queue_.steps.pop_front();
  try {
    skips_.count(queued->step, queued->outputs ? &*queued->outputs : nullptr,
                 queue_.description->readers.first() != nullptr);
    if (queued->outputs) {
      declared_outputs_.check(queued->outputs->batches, queue_.description->outputs);
    }
  } catch (...) {
    queued->error = current_error();
  }
  return queued;
}

// `was_ready`: the step had been finished before `run` was called.
Outputs Pipeline::deliver(QueuedStep& queued, Lock& lock, bool was_ready) {
  producer_->note_delivered(lock);
  if (lock) lock.unlock();
  queue_.wake_callers.notify_all();
  const int64_t tag = queued.marks.tag;
  if (queued.error) {
    resources_.statistics.add_delivery(true, 0, false);
    throw tag == 0 ? Error(*queued.error) : queued.error->within(cat("the feed with tag ", tag));
  }
  Outputs& outputs = *queued.outputs;
  outputs.tag = tag;
  const EventPtr done = std::exchange(outputs.done, nullptr);
  resources_.statistics.add_delivery(false, std::ssize(outputs.skipped),
                                     was_ready && done && !done->done());
  resources_.lag.watch(outputs.batches);
  return std::move(outputs);
}

// ---- Loops ----

int64_t Pipeline::begin_loop(bool feeds_restart) {
  Lock lock(queue_.mutex);
  const Position next = queue_.next_to_deliver();
  const bool left_early = loop_start_ && loop_start_->epoch == next.epoch && *loop_start_ != next;
  // Without a reader, whoever feeds the inputs decides where an epoch ends.
  const bool decides_epochs =
      feeds_restart || queue_.description->readers.first() != nullptr || queue_.inputs.empty();
  if (!left_early || !decides_epochs) return next.epoch;
  check_not_cancelled(resources_.cancelled);
  move_to_epoch(next.epoch + 1, lock);
  return next.epoch + 1;
}

void Pipeline::enter_loop(int64_t epoch) {
  const Position next = queue_.next_to_deliver();
  if (next.epoch != epoch) fail(Status::kEnd, "epoch ", epoch, " has no more steps");
  if (!loop_start_ || loop_start_->epoch != epoch) loop_start_ = next;
}

// ---- Moving ----

// It ends with the mutex let go, so that what it drops is freed without it.
template <class Move>
void Pipeline::move(Lock& lock, const Move& move_cursor) {
  const StepQueue::Undelivered dropped = queue_.take_undelivered();
  move_cursor();
  loop_start_.reset();
  producer_->note_moved();
  queue_.wake_callers.notify_all();
  skips_.end_epoch();
  lock.unlock();
  warn_if_fed_by_hand(dropped);
}

void Pipeline::warn_if_fed_by_hand(const StepQueue::Undelivered& dropped) {
  const auto was_fed_by_hand = [](const auto& queued) { return queued->fed_by_hand; };
  if (std::ranges::any_of(dropped.feeds, &Feed::by_hand) ||
      std::ranges::any_of(dropped.steps, was_fed_by_hand)) {
    resources_.warnings.add(
        "moving to another epoch or to a checkpoint dropped batches that had been fed but not "
        "delivered; move first, and feed afterwards");
  }
}

void Pipeline::move_to_epoch(int64_t epoch, Lock& lock) {
  const int64_t now = queue_.next_to_deliver().epoch;
  move(lock, [&] { queue_.cursor.move_to_epoch(epoch, now, queue_.description->readers); });
}

void Pipeline::set_epoch(int64_t epoch) {
  check_epoch(epoch);
  Lock lock(queue_.mutex);
  check_not_cancelled(resources_.cancelled);
  // Training loops call it before each epoch, when the right batches are already prefetched.
  const bool is_there = queue_.next_to_deliver() == Position{epoch} && queue_.inputs.empty() &&
                        !producer_->has_open_step();
  if (!is_there) move_to_epoch(epoch, lock);
}

void Pipeline::set_indices(int64_t epoch, std::vector<int64_t> indices, const Args& options) {
  check_epoch(epoch);
  require(resources_.options.order.external,
          "only a pipeline with the option external_order=true takes indices");
  try {
    const auto order =
        ListedOrder::make(std::move(indices), options, resources_.options.batch_size);
    Lock lock(queue_.mutex);
    check_not_cancelled(resources_.cancelled);
    const Readers& readers = queue_.description->readers;
    const Position now = queue_.next_to_deliver();
    readers.check_listed(order, resources_.warnings);
    if (!queue_.cursor.set_indices(epoch, order, now, readers)) return producer_->note_fed(lock);
    // What was made from the indices that these replace is of no use.
    const StepQueue::Undelivered dropped = queue_.take_undelivered();
    producer_->note_moved();
    queue_.wake_callers.notify_all();
    lock.unlock();
    warn_if_fed_by_hand(dropped);
  } catch (const Error& error) {
    throw error.within(cat("the indices of epoch ", epoch));
  }
}

// Empty while the description is not complete. Otherwise it lets go of the mutex meanwhile, as this
// may take long.
std::optional<Identity> Pipeline::identity(Lock& lock) const {
  const std::shared_ptr<const Description> description = queue_.description;
  if (!description->complete) return std::nullopt;
  lock.unlock();
  const Identity identity = description->identity();
  lock.lock();
  return identity;
}

Checkpoint Pipeline::checkpoint() const {
  Lock lock(queue_.mutex);
  std::optional<Identity> own = identity(lock);
  if (!own) own = queue_.cursor.unchecked_identity();
  require(own.has_value(), "a debug pipeline has no checkpoint before its body has run once");
  const Position next = queue_.next_to_deliver();
  Checkpoint result = {next, queue_.cursor.schedule().seeds(), *own,
                       queue_.cursor.mark_in(next.epoch)};
  const std::shared_ptr<const Description> description = queue_.description;
  lock.unlock();
  result.bookmarks = description->readers.bookmarks_at(next, result.seeds);
  return result;
}

void Pipeline::restore(const Checkpoint& checkpoint) {
  Lock lock(queue_.mutex);
  check_not_cancelled(resources_.cancelled);
  const std::optional<Identity> own = identity(lock);
  if (own) Cursor::check_suits(checkpoint, *queue_.description);
  const bool is_unmarked = checkpoint.identity.data_set_size > 0 && checkpoint.order.layout.empty();
  if (resources_.options.allow_changed_graph && is_unmarked && checkpoint.position.offset > 0 &&
      (!own || own->graph != checkpoint.identity.graph)) {
    resources_.warnings.add(
        "the checkpoint is from mid-epoch, and too old to say how its reader shuffled; if that has "
        "changed with the graph, the rest of the epoch repeats some samples and leaves out others");
  }
  queue_.description->readers.add_bookmarks(checkpoint.bookmarks);
  const Position now = queue_.next_to_deliver();
  move(lock, [&] { queue_.cursor.restore(checkpoint, *queue_.description, now); });
}

// ---- Asking ----

Position Pipeline::position() const {
  const Lock lock(queue_.mutex);
  return queue_.next_to_deliver();
}

Cursor::Length Pipeline::length() {
  const Lock lock(queue_.mutex);
  return queue_.cursor.length_of(queue_.next_to_deliver().epoch);
}

std::shared_ptr<const Description> Pipeline::description() const {
  const Lock lock(queue_.mutex);
  return queue_.description;
}

std::string Pipeline::statistics_json() {
  return resources_.statistics.to_json(description()->gpu.get());
}

// ---- Ending ----

void Pipeline::cancel() {
  Lock lock(queue_.mutex);
  resources_.cancelled = true;
  resources_.calls.note_cancelled();
  queue_.wake_callers.notify_all();
  producer_->note_cancelled(lock);
}

void Pipeline::stop() {
  cancel();
  producer_->join();
}

void Pipeline::close() {
  stop();
  feeder_.drain();
  producer_->drain();
  Lock lock(queue_.mutex);
  const StepQueue::Undelivered dropped = queue_.take_undelivered();
  const auto never_collected = std::exchange(queue_.set_aside, {});
  producer_->note_moved();
  lock.unlock();
}

}  // namespace feedline
