// What the library passed over, assumed or slowed down, for the program to pass on to a person.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace feedline {

// A list that only grows. Any thread may use it.
class Warnings {
 public:
  // Those that belong to no pipeline, such as the warnings of eager calls.
  static Warnings& of_process();

  // Adds the text, unless a warning with the same key has been added before. The key says what
  // counts as the same matter, where the text also has details such as the first file affected.
  void add(std::string_view key, std::string_view text);
  void add(std::string_view text) { add(text, text); }

  // Oldest first. The array and its texts stay valid for as long as this object lives.
  std::span<const char* const> texts() const;

  // The oldest text that this function has not returned before, or null.
  const char* take_next();

 private:
  mutable std::mutex mutex_;
  std::set<std::string, std::less<>> keys_;
  std::deque<std::string> texts_;
  // The last is the current one. A full array is copied, not moved, as callers still point to it.
  std::deque<std::vector<const char*>> arrays_;
  std::atomic<size_t> count_ = 0;
  std::atomic<size_t> taken_ = 0;
};

}  // namespace feedline
