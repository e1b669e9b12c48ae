// What an operator's loops do when its pipeline is closed under it.
#include "base/warnings.h"
#include "device/thread_pool.h"
#include "op/node_table.h"
#include "op/run_context.h"

// Last, because it defines `fail` as a macro.
#include <cmocka.h>

namespace feedline {
namespace {

constexpr int64_t kSamples = 8;

// Runs `kernel`, which cancels, and checks that it ends there with every sample intact.
void check_ends(const std::function<void(RunContext&, CancelFlag&)>& kernel) {
  const Schema schema("cancelling", "Cancels its own work.");
  const Args args;
  Slots slots = {std::vector<int64_t>(kSamples), std::vector<std::optional<Error>>(kSamples)};
  ThreadPool pool(2, [] {}, 0);
  CancelFlag cancelled = false;
  Work work(nullptr, nullptr, nullptr, &cancelled);
  Limits limits;
  Warnings warnings;
  NodeTable table;
  RunContext context({.schema = schema,
                      .args = args,
                      .output_kind = MemoryKind::kPageable,
                      .slots = slots,
                      .pool = pool,
                      .work = work,
                      .limits = limits,
                      .warnings = warnings,
                      .table = table});
  std::optional<Status> status;
  try {
    kernel(context, cancelled);
  } catch (const Error& error) {
    status = error.status();
  }
  assert_true(status == Status::kCancelled);
  assert_true(context.outputs().empty());
  for (int64_t i = 0; i < kSamples; ++i) assert_false(context.failed(i));
}

void no_output_is_made_with_room_for_only_some_samples(void** /*state*/) {
  check_ends([](RunContext& context, CancelFlag& cancelled) {
    context.add_output({DType::kUint8, 1}, [&](int64_t i) {
      if (i == kSamples / 2) cancelled = true;
      return Shape{100};
    });
  });
}

void a_parallel_loop_does_not_return_half_done(void** /*state*/) {
  check_ends([](RunContext& context, CancelFlag& cancelled) {
    context.for_each_sample_in_parallel([&](int64_t) { cancelled = true; },
                                        [](int64_t) { return 1 << 20; });
  });
}

}  // namespace
}  // namespace feedline

int main() {
  using namespace feedline;
  const CMUnitTest tests[] = {
      cmocka_unit_test(no_output_is_made_with_room_for_only_some_samples),
      cmocka_unit_test(a_parallel_loop_does_not_return_half_done),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
