// Where steps wait for the program's host functions. A step posts a call and sleeps, and a thread
// of the program's takes and ends it, so that no thread of ours ever runs the program's code.
#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/error.h"
#include "data/batch.h"
#include "dataset/schedule.h"
#include "graph/external_input.h"

namespace feedline {

// What a function is asked to do. Only the step's live samples are part of it.
struct Call {
  // It says of each output what an input says of its feeds: the node's name and device, and so on.
  std::vector<std::shared_ptr<const ExternalInput>> outputs;
  std::string name;
  Position position;
  std::vector<Batch> inputs;   // Packed copies, which are the function's to change.
  std::vector<int64_t> seeds;  // One for each sample.
  std::shared_ptr<Gpu> gpu;    // The pipeline's, if it has one.
};

struct Reply {
  std::vector<Batch> outputs;                  // Of the samples that are not bad.
  std::map<int64_t, std::string> bad_samples;  // By their place in the call.
  std::optional<Error> error;                  // It fails the step.
};

// Any thread may call any method.
class CallQueue {
 public:
  using Clock = std::chrono::steady_clock;

  // A step's place in line. A function gets its calls in the order in which the turns were made,
  // whichever step reaches it first, so that one with a state of its own behaves the same each
  // time.
  class Turn {
   public:
    explicit Turn(CallQueue& queue);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    // Waits for the reply, unless the pipeline is cancelled or this thread is interrupted.
    Reply ask(Call call);

   private:
    friend CallQueue;

    CallQueue& queue_;
    std::shared_ptr<const Call> call_;  // The one that it waits for.
    int64_t number_ = 0;                // That call's, once it has been taken.
    std::optional<Reply> reply_;
    std::set<std::string, std::less<>> passed_;  // The functions that have taken its calls.
  };

  struct Taken {
    int64_t number;
    std::shared_ptr<const Call> call;
  };

  explicit CallQueue(const CancelFlag& cancelled) : cancelled_(cancelled) {}

  // The next call of the function, or without a name of any.
  Taken take(std::optional<std::string_view> name, std::optional<Clock::time_point> deadline);

  // A call that has been taken and not ended. Null if its step no longer waits for it.
  std::shared_ptr<const Call> find(int64_t number) const;
  void end(int64_t number, Reply reply);

  // From now on the program waits for steps, so a call that nobody will take is an error.
  void note_run_called();
  void note_cancelled();

 private:
  Turn* next_to_take(std::optional<std::string_view> name) const;
  Turn* waiting_for(int64_t number) const;
  void check_served(const std::string& name) const;

  const CancelFlag& cancelled_;
  mutable std::mutex mutex_;
  std::condition_variable wake_steps_;
  std::condition_variable wake_servers_;
  std::list<Turn*> turns_;  // Oldest first.
  int64_t calls_taken_ = 0;
  std::set<std::string, std::less<>> served_;  // The names that `take` has been given.
  bool all_served_ = false;
  std::atomic<bool> run_called_ = false;
  std::optional<Clock::time_point> first_run_;
};

}  // namespace feedline
