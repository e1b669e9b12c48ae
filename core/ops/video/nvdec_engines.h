// The threads that drive one GPU's video engines, for all the nodes of the process.
//
// They are not among a pipeline's `num_threads`, as they sleep for most of the time. There are two
// for each engine, so that it has work while one of them starts a clip or copies a frame.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cancel.h"
#include "codec/video.h"
#include "device/gpu.h"

namespace feedline {

class NvdecEngines {
 public:
  struct Task {
    // It runs in the GPU's context, and must not throw.
    std::function<void(NvdecDecoder& decoder, cudaStream_t stream)> run;
    bool is_pending = false;  // Queued or running. The engines' mutex guards it.
  };

  // They last while someone holds them. Fails if the GPU's engines cannot be used.
  static std::shared_ptr<NvdecEngines> open(const Gpu& gpu);

  explicit NvdecEngines(const Gpu& gpu);
  ~NvdecEngines() { stop(); }
  NvdecEngines(const NvdecEngines&) = delete;
  NvdecEngines& operator=(const NvdecEngines&) = delete;

  // Tasks start in the order of their offers. Each must live until it is no longer pending.
  void offer(Task& task);

  // Whether the task is no longer pending: it has ended, or was still waiting for a busy thread and
  // now never runs.
  bool take_back(Task& task);

  // Until it is no longer pending. If `cancelled`, which may be null, is set, it does not start.
  void wait_for(Task& task, const CancelFlag* cancelled);

  // Calls `visit` with each thread's decoder in turn, on this thread.
  void for_each_decoder(const std::function<void(NvdecDecoder&)>& visit);

  // For when the process exits. Running tasks see `stopping`, and no others start.
  void stop();
  const CancelFlag& stopping() const { return stopping_; }

 private:
  // A decoder, and the stream of its copies.
  struct Seat {
    explicit Seat(CUctx_st* context) : stream(context) {}

    std::mutex mutex;  // Held while the decoder is in use.
    Stream stream;
    std::unique_ptr<NvdecDecoder> decoder = video_hooks().make_nvdec_decoder();
  };

  void work();

  CUctx_st* context_;
  CancelFlag stopping_ = false;
  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable ended_;
  std::deque<Task*> queue_;
  std::deque<Seat> seats_;
  // One for each idle thread. The last used is taken first, so light work opens few sessions.
  std::vector<Seat*> free_seats_;
  std::vector<std::thread> threads_;
};

}  // namespace feedline
