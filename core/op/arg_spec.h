// What an argument may be, and checking values against that.
#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "op/args.h"

namespace feedline {

// Once checked, kBool and kInt hold Ints, kFloat holds Floats, and the others hold Strings.
enum class ArgType : uint8_t { kBool, kInt, kFloat, kString, kDType };

constexpr size_t kAnyCount = SIZE_MAX;

struct ArgSpec {
  std::string name;
  ArgType type;
  std::string doc;
  std::optional<Value> default_value = std::nullopt;
  bool required = false;
  bool per_sample = false;  // It may also be another node's output.
  size_t min_count = 1;
  size_t max_count = 1;
  double min = -HUGE_VAL;  // Inclusive.
  double max = HUGE_VAL;
  bool non_finite = false;  // A float that may be infinite or NaN.
  // For strings and dtypes. They match in any letter case, with or without `choice_prefix`, and
  // are stored as spelled here.
  std::vector<std::string> choices = {};
  std::string choice_prefix = {};
  bool is_path = false;  // A string that names a file or a folder.
};

const char* name_of(ArgType type);

// Throws unless the numbers are as many as, of the kind and in the range that the spec asks for.
void check_numbers(const ArgSpec& spec, std::span<const double> numbers);

// The arguments in canonical form, without the tuning hints that do nothing. Refuses unknown ones.
Args checked(std::span<const ArgSpec> specs, const Args& given);

Args with_defaults(std::span<const ArgSpec> specs, Args args);

// Throws if there is no such argument.
const ArgSpec& find_spec(std::span<const ArgSpec> specs, std::string_view name);

}  // namespace feedline
