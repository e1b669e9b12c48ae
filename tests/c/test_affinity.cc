// Binding threads to the cores of a list, and a container's CPU quota. The ABI shows them only on a
// host with several sockets, or in such a container.
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <map>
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

// The quota, or 0 for none, on a system that has these control groups and files in sys/fs/cgroup.
int quota_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / cat("feedline-quota-", getpid());
  const auto write = [&](const fs::path& path, const std::string& text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << "\n";
  };
  write("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write("sys/fs/cgroup/" + name, text);
  const int quota = feedline::cpu_quota(root).value_or(0);
  fs::remove_all(root);
  return quota;
}

void the_least_quota_of_a_group_and_those_above_it_counts(void** /*state*/) {
  assert_int_equal(quota_with("0::/", {}), 0);
  assert_int_equal(quota_with("0::/", {{"cpu.max", "max 100000"}}), 0);
  assert_int_equal(quota_with("0::/", {{"cpu.max", "400000 100000"}}), 4);
  assert_int_equal(quota_with("0::/", {{"cpu.max", "50000 100000"}}), 1);
  assert_int_equal(quota_with("0::/pod/job", {{"pod/job/cpu.max", "800000 100000"},
                                              {"pod/cpu.max", "250000 100000"},
                                              {"other/cpu.max", "100000 100000"}}),
                   3);
}

void version_1_of_control_groups_has_quotas_too(void** /*state*/) {
  const std::string groups = "5:cpuset:/small\n4:cpu,cpuacct:/docker/abc";
  const auto with_quota = [&](const char* quota) {
    return quota_with(groups, {{"cpu/cpu.cfs_quota_us", quota},
                               {"cpu/cpu.cfs_period_us", "100000"},
                               {"cpu/small/cpu.cfs_quota_us", "100000"},
                               {"cpu/small/cpu.cfs_period_us", "100000"}});
  };
  assert_int_equal(with_quota("600000"), 6);
  assert_int_equal(with_quota("-1"), 0);
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_pool_keeps_to_the_listed_cores_that_are_allowed),
      cmocka_unit_test(a_list_with_no_allowed_core_binds_nothing),
      cmocka_unit_test(the_least_quota_of_a_group_and_those_above_it_counts),
      cmocka_unit_test(version_1_of_control_groups_has_quotas_too)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
