// What the fuzz targets share. Each defines `check`, which libFuzzer calls with every input.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/error.h"

namespace feedline {

void check(std::string_view input);

inline void expect(bool condition, const char* promise) {
  if (condition) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// Whether `parse` accepts its input. It may refuse it only with an Error of these statuses.
template <class Parse>
bool accepts(std::initializer_list<Status> refusals, Parse parse) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    for (const Status status : refusals) {
      if (error.status() == status) return false;
    }
    throw;
  }
}

// The path of a file in memory, which holds `content` until the next call.
inline std::string as_file(std::string_view content) {
  static const int descriptor = memfd_create("input", 0);
  expect(ftruncate(descriptor, 0) == 0 &&
             pwrite(descriptor, content.data(), content.size(), 0) == std::ssize(content),
         "the input can be written");
  return cat("/proc/self/fd/", descriptor);
}

}  // namespace feedline

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  feedline::check({data, size});
  return 0;
}
