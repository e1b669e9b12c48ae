// What every entry point shares: the exception barrier and the checking of C arguments.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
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

// The same for numbers. Null if there are none.
const int64_t* keep_numbers(std::vector<int64_t> numbers);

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

// Empty for no limit.
std::optional<std::chrono::milliseconds> to_timeout(int64_t timeout_ms);

// The size that a struct had in the release that introduced it. No caller's is smaller.
template <class Struct>
constexpr size_t kFirstSize = Struct::has_no_first_size;
template <>
inline constexpr size_t kFirstSize<fdl_batch_desc> = 88;
template <>
inline constexpr size_t kFirstSize<fdl_batch_props> = 64;
template <>
inline constexpr size_t kFirstSize<fdl_sample_props> = 168;
template <>
inline constexpr size_t kFirstSize<fdl_pipeline_props> = 136;
template <>
inline constexpr size_t kFirstSize<fdl_outputs_props> = 64;
template <>
inline constexpr size_t kFirstSize<fdl_skipped_props> = 40;
template <>
inline constexpr size_t kFirstSize<fdl_op_context> = 80;
template <>
inline constexpr size_t kFirstSize<fdl_feed_props> = 64;
template <>
inline constexpr size_t kFirstSize<fdl_call_props> = 48;

// The caller's size. It is smaller than ours under an older header, and larger under a newer one.
template <class Struct>
size_t size_of_callers(const Struct* given, const char* name) {
  constexpr auto kLeast = static_cast<int64_t>(kFirstSize<Struct>);
  static_assert(kLeast <= sizeof(Struct));
  const int64_t size = not_null(given, name)->struct_size;
  require(size >= kLeast, "'", name, "' has a struct_size of ", size, ", expected at least ",
          kLeast);
  return size;
}

// Refuses a struct from a newer header that sets a member which this library would ignore.
void check_unknown_members(const void* given, size_t known, size_t size, const char* name);

// A copy in today's layout. The members that the caller does not know are zero, their default.
template <class Struct>
Struct read_struct(const Struct* given, const char* name) {
  const size_t size = size_of_callers(given, name);
  check_unknown_members(given, sizeof(Struct), size, name);
  Struct copy = {};
  std::memcpy(&copy, given, std::min(size, sizeof copy));
  return copy;
}

// Writes the members that the caller knows, and no byte beyond them.
template <class Struct>
void write_props(Struct* to, Struct props) {
  const size_t size = size_of_callers(to, "props");
  props.struct_size = to->struct_size;
  std::memcpy(to, &props, std::min(size, sizeof props));
}

// A null name, or a null list of them, gives empty ones.
std::vector<std::string> optional_names(const char* const* names, int64_t count);

// A copy of some strings, as C sees them.
class CStrings {
 public:
  explicit CStrings(std::span<const std::string> strings);
  CStrings(const CStrings&) = delete;
  CStrings& operator=(const CStrings&) = delete;
  ~CStrings() = default;

  int64_t size() const { return std::ssize(pointers_); }
  const char* const* data() const { return pointers_.data(); }

 private:
  std::vector<std::string> strings_;
  std::vector<const char*> pointers_;
};

}  // namespace feedline::capi
