// The names of a data set's files or samples.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace feedline {

// They lie back to back, because there are millions and a std::string each would double their size.
class Names {
 public:
  void push_back(std::string_view name) {
    text_ += name;
    bounds_.push_back(text_.size());
  }

  int64_t size() const { return std::ssize(bounds_) - 1; }
  bool empty() const { return size() == 0; }

  std::string_view operator[](int64_t i) const {
    return std::string_view(text_).substr(bounds_[i], bounds_[i + 1] - bounds_[i]);
  }

  bool operator==(const Names&) const = default;

 private:
  std::string text_;
  std::vector<size_t> bounds_ = {0};
};

}  // namespace feedline
