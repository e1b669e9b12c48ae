// What every entry point shares: the exception barrier and the checking of C arguments.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "data/batch.h"
#include "feedline.h"

namespace feedline::capi {

// Records the outcome, and runs the release callbacks that are due.
fdl_status leave(const Error* error) noexcept;

template <class Body>
fdl_status guarded(const Body& body) noexcept {
  try {
    body();
  } catch (...) {
    const Error error = current_error();
    return leave(&error);
  }
  return leave(nullptr);
}

// Keeps the text for this thread, until it is called again.
const char* keep_text(std::string text);

template <class T>
T* not_null(T* pointer, const char* name) {
  require(pointer != nullptr, "'", name, "' is null");
  return pointer;
}

// An output parameter, cleared so that a failed call leaves nothing to clean up.
template <class T>
T& result(T* pointer, const char* name) {
  return *not_null(pointer, name) = T{};
}

template <class T>
std::span<T> array(T* items, int64_t count, const char* name) {
  require(count >= 0, "the count of '", name, "' is negative: ", count);
  return {count == 0 ? nullptr : not_null(items, name), static_cast<size_t>(count)};
}

inline void check_index(int64_t index, int64_t count, const char* what) {
  require(index >= 0 && index < count, "there is no ", what, " ", index, " among ", count);
}

inline void check_flags(uint32_t flags, uint32_t known) {
  require((flags & ~known) == 0, "'flags' has bits that this call does not know: ", flags & ~known);
}

Device to_device(fdl_device device);

// For a struct that has not grown since the first release. A larger one comes from a newer header.
template <class Struct>
void check_size(const Struct* given, const char* name) {
  constexpr auto kSize = static_cast<int64_t>(sizeof(Struct));
  require(not_null(given, name)->struct_size >= kSize, "'", name, "' has a struct_size of ",
          given->struct_size, ", expected ", kSize);
}

template <class Struct>
void write_props(Struct* to, Struct props) {
  check_size(to, "props");
  props.struct_size = to->struct_size;
  *to = props;
}

// A null name, or a null list of them, gives empty ones.
std::vector<std::string> optional_names(const char* const* names, int64_t count);

// Strings as C sees them. It points into the strings that it was made from.
inline std::vector<const char*> c_strings(std::span<const std::string> strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

}  // namespace feedline::capi
