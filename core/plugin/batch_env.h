// The env of a plug-in's function that works on a batch: inputs, outputs, samples and memory.
#pragma once

#include <list>
#include <vector>

#include "op/run_context.h"
#include "plugin/arguments.h"
#include "plugin/env.h"
#include "plugin/view.h"

namespace feedline::plugin {

// The public functions are the services of the same names in feedline_plugin.h. Those that a task
// may use change nothing that another task reads.
class BatchEnv final : public Env {
 public:
  // `arguments` are those of the context. `least_cost` is added to each sample's in `for_each`.
  BatchEnv(const Schema& schema, void* user_data, const Arguments& arguments, RunContext& context,
           int64_t least_cost);

  bool ok() const noexcept override;
  void note_failure(const Error& error) noexcept override;
  BatchEnv& batch() override { return *this; }

  const fdl_batch_view* input(int64_t index, fdl_dtype dtype, int32_t ndim) const;
  const fdl_batch_view* output(int64_t index, fdl_dtype dtype, int32_t ndim, const char* layout,
                               const int64_t* shapes, int64_t count);
  const fdl_batch_view* output_like(int64_t index, fdl_dtype dtype, const fdl_batch_view* like);
  void pass_on(int64_t output, int64_t input);

  bool is_live(int64_t sample) const;
  void fail_sample(int64_t sample, const Error& error);
  void for_each(fdl_task_fn function, void* task_context, int64_t cost);
  fdl_random random(int64_t sample) const;

  void* scratch(int64_t size, fdl_device where);
  const void* upload(const void* data, int64_t size);

  // Checks that each output has been made, and puts them in order.
  void finish();

 private:
  struct Task;

  // The task of this env that the calling thread is in, or null.
  Task* current_task() const noexcept;
  void run_task(fdl_task_fn function, void* task_context, int64_t sample);
  void refuse_in_task(const char* what) const;

  void check_sample(int64_t sample) const;
  void check_input(int64_t index) const;
  void check_output(int64_t index) const;
  std::string output_label(int64_t index) const;
  const View& allocate(int64_t index, fdl_dtype dtype, int32_t ndim, const char* layout,
                       const std::function<const int64_t*(int64_t)>& extents_of);

  void hide(int64_t sample) noexcept;
  void stop() noexcept;
  void stop_if_step_has_failed() noexcept;

  static thread_local Task* task_;

  const Schema& schema_;
  RunContext& context_;
  int64_t least_cost_;
  std::list<View> views_;       // The inputs', and then those of the outputs so far.
  std::vector<int64_t> order_;  // The index of each of the context's outputs.

  // The step fails, by this env's own failure or by one that the context holds for a sample.
  bool stopped_ = false;
};

}  // namespace feedline::plugin
