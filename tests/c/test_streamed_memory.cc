// The buffers and the copies of data that streams through.
#include <sys/mman.h>

#include <random>
#include <string>

#include "base/copy_past_cache.h"
#include "base/large_buffers.h"

// Last, because it defines `fail` as a macro.
#include <cmocka.h>

namespace feedline {
namespace {

constexpr size_t kSize = 4 << 20;

bool is_mapped(void* data) { return msync(data, 1, MS_ASYNC) == 0; }

void a_copy_has_every_byte_and_no_more(void** /*state*/) {
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed): a test has to repeat.
  std::string source(40'000, 0);
  for (char& byte : source) byte = static_cast<char>(random());
  for (int i = 0; i < 500; ++i) {
    const std::string_view part = std::string_view(source).substr(random() % 99, random() % 39'000);
    const size_t place = random() % 99;
    std::string found(source.size(), 'x');
    copy_past_cache(part, &found[place]);
    assert_true(found == std::string(source.size(), 'x').replace(place, part.size(), part));
  }
}

void buffers_are_reused_while_others_are_in_use_and_then_freed(void** /*state*/) {
  void* held = take_large_buffer(kSize);
  auto* first = static_cast<char*>(take_large_buffer(kSize - 100));
  first[0] = 'a';
  give_back_large_buffer(first, kSize - 100);
  auto* second = static_cast<char*>(take_large_buffer(kSize - 5000));
  assert_int_equal(second[0], 'a');
  give_back_large_buffer(second, kSize - 5000);
  give_back_large_buffer(held, kSize);
  assert_false(is_mapped(held));
  assert_false(is_mapped(second));
}

void a_small_user_does_not_keep_a_large_ones_memory(void** /*state*/) {
  void* small = take_large_buffer(kLeastLargeBuffer);
  void* large = take_large_buffer(kSize);
  give_back_large_buffer(large, kSize);
  assert_false(is_mapped(large));
  give_back_large_buffer(small, kLeastLargeBuffer);
}

}  // namespace
}  // namespace feedline

int main() {
  using namespace feedline;
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_copy_has_every_byte_and_no_more),
      cmocka_unit_test(buffers_are_reused_while_others_are_in_use_and_then_freed),
      cmocka_unit_test(a_small_user_does_not_keep_a_large_ones_memory),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
