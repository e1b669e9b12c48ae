#include "plugin/code.h"

#include "base/printable.h"
#include "base/warnings.h"
#include "exec/exit.h"
#include "plugin/batch_env.h"
#include "plugin/lane_states.h"

namespace feedline::plugin {
namespace {

// Reading a sample mostly takes a system call, however small it is.
constexpr int64_t kLeastCostOfReading = 8000;

}  // namespace

std::function<void(std::string_view, std::string_view)> warn_process(std::string_view label) {
  return [start = printable(label) + ": "](std::string_view topic, std::string_view text) {
    Warnings::of_process().add(cat(start, topic), cat(start, text));
  };
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of the std::function.
void Code::check(const GivenArgs& given) const {
  const Arguments arguments(schema_.arguments, given);
  Env env({.function = "check",
           .user_data = def_.user_data,
           .arguments = &arguments,
           .warn = warn_process(schema_.name)});
  env.num_inputs = static_cast<int64_t>(given.num_inputs);
  env.call([&] { def_.check(&env); });
}

void Code::load_kernels(int gpu) const {
  Env env({.function = "load_kernels",
           .user_data = def_.user_data,
           .warn = warn_process(schema_.name)});
  env.device = FDL_DEVICE_GPU;
  env.device_id = gpu;
  env.call([&] { fdl_env_check_cuda(&env, def_.load_kernels(&env)); });
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

void Code::run(RunContext& context, const Reading* reading) const {
  const Arguments arguments(schema_.arguments, context);
  BatchEnv env(schema_, def_.user_data, arguments, context,
               reading != nullptr ? kLeastCostOfReading : 0);
  if (!env.ok()) return;
  if (reading != nullptr) {
    env.data_set = reading->data_set;
    env.indices = reading->indices.data();
  }

  std::optional<LaneStates::Loan> state;
  if (def_.create_state != nullptr) {
    state.emplace(*static_cast<LaneStates*>(context.node_state()), context);
  }
  env.call([&] {
    if (state && state->is_empty()) {
      state->fill(def_.create_state(&env), def_.destroy_state);
      if (state->is_empty()) fdl_env_fail(&env, FDL_ERROR_USER_CODE, "create_state gave NULL");
      if (!env.ok()) return state->discard();
    }
    if (state) env.state = state->data();
    context.on_gpu() ? fdl_env_check_cuda(&env, def_.gpu(&env)) : def_.cpu(&env);
  });
  env.finish();

  // The first run is when the plug-in makes its static objects and starts its CUDA runtime.
  std::atomic<bool>& has_run = context.on_gpu() ? has_run_on_gpu_ : has_run_on_cpu_;
  if (!has_run && !has_run.exchange(true)) stop_before_present_exit_handlers();
}

}  // namespace feedline::plugin
