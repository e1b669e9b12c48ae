// How far a pipeline works ahead, for slow files and under max_gpu_memory.
#include "exec/lookahead.h"

// Last, because it defines `fail` as a macro.
#include <cmocka.h>

namespace feedline {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kDepth = 4;
constexpr int64_t kPlenty = int64_t{1} << 40;

// Plays steps as the lanes do, and keeps the time between calls.
class Played {
 public:
  explicit Played(Lookahead lookahead) : lookahead_(lookahead) {}

  int64_t after(int steps, const Lookahead::Cost& cost, Lookahead::Clock::duration each) {
    for (int i = 0; i < steps; ++i) {
      lookahead_.note_finished(cost);
      now_ += each;
      if (lookahead_.has_slow_files()) lookahead_.note_delivered(now_);
    }
    return lookahead_.size();
  }

 private:
  Lookahead lookahead_;
  Lookahead::Clock::time_point now_{1h};
};

void quick_files_change_nothing(void** /*state*/) {
  Played played({kDepth, 0, kPlenty});
  assert_int_equal(played.after(200, {100, 50, 900us}, 10us), kDepth);
}

void steps_begin_twice_the_slowest_files_time_early(void** /*state*/) {
  const Lookahead::Cost cost = {100, 50, 21ms};
  assert_int_equal(Played({kDepth, 0, kPlenty}).after(200, cost, 8ms), kDepth + 5);
  assert_int_equal(Played({kDepth, 0, kPlenty}).after(200, cost, 1ms), kDepth + 16);
  assert_int_equal(Played({kDepth, 0, kPlenty}).after(200, cost, 60ms), kDepth);
}

void early_steps_keep_within_their_memory(void** /*state*/) {
  assert_int_equal(Played({kDepth, 0, 350}).after(200, {100, 50, 21ms}, 1ms), kDepth + 3);
  assert_int_equal(Played({kDepth, 0, 0}).after(200, {100, 50, 21ms}, 1ms), kDepth);
}

void a_pause_is_soon_forgotten_and_slow_files_in_the_end(void** /*state*/) {
  Played played({kDepth, 0, kPlenty});
  played.after(200, {100, 50, 21ms}, 1ms);
  played.after(1, {100, 50, 21ms}, 1h);
  assert_int_equal(played.after(20, {100, 50, 21ms}, 1ms), kDepth + 16);
  assert_int_equal(played.after(20, {100, 50, 0ms}, 1ms), kDepth + 16);
  assert_int_equal(played.after(300, {100, 50, 0ms}, 1ms), kDepth);
}

void a_limit_leaves_room_for_the_consumers_outputs(void** /*state*/) {
  const Lookahead::Cost cost = {100, 50, 21ms};
  assert_int_equal(Lookahead(kDepth, 1000, kPlenty).size(), 1);  // It has seen no step yet.
  assert_int_equal(Played({kDepth, 149, kPlenty}).after(200, cost, 1ms), 0);
  assert_int_equal(Played({kDepth, 250, kPlenty}).after(200, cost, 1ms), 2);
  assert_int_equal(Played({kDepth, 850, kPlenty}).after(200, cost, 1ms), 8);
  assert_int_equal(Played({kDepth, 850, kPlenty}).after(1, {100, 50, 0ms}, 1ms), kDepth);
}

}  // namespace
}  // namespace feedline

int main() {
  using namespace feedline;
  const CMUnitTest tests[] = {
      cmocka_unit_test(quick_files_change_nothing),
      cmocka_unit_test(steps_begin_twice_the_slowest_files_time_early),
      cmocka_unit_test(early_steps_keep_within_their_memory),
      cmocka_unit_test(a_pause_is_soon_forgotten_and_slow_files_in_the_end),
      cmocka_unit_test(a_limit_leaves_room_for_the_consumers_outputs),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
