// Takes features out of TensorFlow's Example messages, in place.
//
// It is ours because the few fields of Protocol Buffers' wire format that they use take a page,
// while its library would add megabytes and copy every image. All errors are kBadData.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace feedline {

// The values are the numbers of Feature's fields.
enum class FeatureKind : uint8_t { kNone = 0, kString = 1, kFloat = 2, kInt = 3 };

// Calls `visit` with each name and its Feature message. Of two with one name, the last counts.
void for_each_feature(std::string_view example,
                      const std::function<void(std::string_view, std::string_view)>& visit);

// Only the list of its kind has values.
struct FeatureValues {
  FeatureKind kind = FeatureKind::kNone;
  std::vector<std::string_view> strings;  // Within the message.
  std::vector<float> floats;
  std::vector<int64_t> integers;

  int64_t size() const { return std::ssize(strings) + std::ssize(floats) + std::ssize(integers); }
};

FeatureValues values_in(std::string_view feature);

}  // namespace feedline
