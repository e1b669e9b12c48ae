// Fields of JSON and numbers as text: an array has its numbers, and a number fits or is refused.
#include <array>

#include "codec/json_fields.h"
#include "target.h"

void feedline::check(std::string_view input) {
  const std::array<std::string, 4> paths = {"", "a", "a.0", "a.b"};
  std::vector<ExactNumber> numbers;
  if (const auto number = find_number(input)) numbers.push_back(*number);
  JsonFields found;
  accepts({Status::kBadData}, [&] { found = find_json_fields(input, paths); });
  for (const JsonField& field : found.fields) {
    expect(!field.description().empty(), "a field says what it is");
    if (field.kind != JsonField::Kind::kNumbers) continue;
    expect(field.shape.volume() == std::ssize(field.numbers), "an array has its numbers");
    numbers.insert(numbers.end(), field.numbers.begin(), field.numbers.end());
  }
  for (const ExactNumber number : numbers) {
    int32_t stored = 0;
    const auto store = [&] {
      store_number(number, DType::kInt32, reinterpret_cast<std::byte*>(&stored));
    };
    expect(!accepts({Status::kBadData}, store) || stored == number, "an integer is exact");
  }
}
