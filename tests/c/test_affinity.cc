// Binding threads to the cores of a list, which the ABI shows only on a host with several sockets.
#include <sched.h>

#include <sstream>
#include <vector>

#include "base/error.h"
#include "device/affinity.h"
#include "device/thread_pool.h"

// Last, because it defines `fail` as a macro.
#include <cmocka.h>

namespace {

using feedline::cat;

std::vector<int> own_cores() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

std::vector<int> cores_of_a_pool(const std::string& list) {
  std::istringstream text(list);
  feedline::ThreadPool pool(1, feedline::bind_to(text).apply);
  std::vector<int> cores;
  pool.run(1, [&](int64_t) { cores = own_cores(); });
  return cores;
}

void a_pool_keeps_to_the_listed_cores_that_are_allowed(void** /*state*/) {
  const std::vector<int> all = own_cores();
  assert_true(cores_of_a_pool(cat(all.back(), "\n")) == std::vector{all.back()});
  assert_true(cores_of_a_pool(cat("0-", all[0], ",5000-5003\n")) == std::vector{all[0]});
  assert_true(cores_of_a_pool(cat(all[0], ",", all[0] + 1, "-1023\n")) == all);
  assert_true(own_cores() == all);
}

void a_list_with_no_allowed_core_binds_nothing(void** /*state*/) {
  assert_true(cores_of_a_pool("") == own_cores());
  assert_true(cores_of_a_pool("5000-5003\n") == own_cores());
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(a_pool_keeps_to_the_listed_cores_that_are_allowed),
                              cmocka_unit_test(a_list_with_no_allowed_core_binds_nothing)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
