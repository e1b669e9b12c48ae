#include "base/warnings.h"

#include "base/error.h"
#include "base/printable.h"
#include "base/process.h"
#include "base/urls.h"

namespace feedline {
namespace {

constexpr size_t kMostWarnings = 1000;

}  // namespace

Warnings& Warnings::of_process() { return per_process<Warnings>(); }

void Warnings::add(std::string_view key, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  if (count_ > kMostWarnings || keys_.contains(key)) return;
  if (arrays_.empty() || arrays_.back().size() == arrays_.back().capacity()) {
    std::vector<const char*> larger;
    larger.reserve(2 * count_ + 4);
    if (!arrays_.empty()) larger.assign(arrays_.back().begin(), arrays_.back().end());
    arrays_.push_back(std::move(larger));
  }
  texts_.push_back(count_ < kMostWarnings
                       ? printable(without_secrets(text))
                       : cat("after ", kMostWarnings, " warnings, further ones are left out"));
  keys_.emplace(key);
  arrays_.back().push_back(texts_.back().c_str());
  ++count_;
}

std::span<const char* const> Warnings::texts() const {
  if (count_ == 0) return {};
  const std::scoped_lock lock(mutex_);
  return arrays_.back();
}

const char* Warnings::take_next() {
  if (taken_ == count_) return nullptr;
  const std::scoped_lock lock(mutex_);
  return taken_ < count_ ? arrays_.back()[taken_++] : nullptr;
}

}  // namespace feedline
