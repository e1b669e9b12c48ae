#include "op/arg_spec.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "op/advice.h"

namespace feedline {
namespace {

// DALI's tuning knobs, which never change a result. docs/from-dali.md lists them.
constexpr std::string_view kIgnoredHints[] = {
    "additional_decode_surfaces",
    "affine",
    "build_index",
    "bytes_per_sample",
    "bytes_per_sample_hint",
    "cache_batch_copy",
    "cache_debug",
    "cache_header_information",
    "cache_objects",
    "cache_size",
    "cache_threshold",
    "cache_type",
    "concurrency",
    "default_cuda_stream_priority",
    "device_memory_padding",
    "device_memory_padding_jpeg2k",
    "dont_use_mmap",
    "enable_memory_stats",
    "exec_async",
    "exec_dynamic",
    "exec_pipelined",
    "host_memory_padding",
    "host_memory_padding_jpeg2k",
    "hw_decoder_load",
    "hybrid_huffman_threshold",
    "index_paths",
    "initial_fill",
    "lazy_init",
    "max_streams",
    "memory_stats",
    "minibatch_size",
    "preallocate_height_hint",
    "preallocate_width_hint",
    "prefetch_queue_depth",
    "preserve",
    "read_ahead",
    "reset_interval",
    "register_buffers",
    "seed",
    "skip_cached_images",
    "skip_vfr_check",
    "split_stages",
    "stream_policy",
    "temp_buffer_hint",
    "tensor_init_bytes",
    "use_chunk_allocator",
    "use_copy_kernel",
    "use_o_direct",
};

const ArgSpec* find(std::span<const ArgSpec> specs, std::string_view name) {
  const auto it = std::ranges::find(specs, name, &ArgSpec::name);
  return it == specs.end() ? nullptr : &*it;
}

[[noreturn]] void wrong_type(const ArgSpec& spec, const std::string& found) {
  fail(Status::kWrongType, "argument '", spec.name, "' is ", found, ", expected ",
       name_of(spec.type), spec.choices.empty() ? "" : ": one of " + join(spec.choices));
}

void check_count(const ArgSpec& spec, size_t count) {
  if (count >= spec.min_count && count <= spec.max_count) return;
  std::string expected = cat(spec.min_count);
  if (spec.max_count == kAnyCount) {
    expected += " or more";
  } else if (spec.max_count != spec.min_count) {
    expected += cat(" to ", spec.max_count);
  }
  fail(Status::kInvalidArgument, "argument '", spec.name, "' has ", count, " values, expected ",
       expected);
}

std::string checked_string(const ArgSpec& spec, std::string text) {
  if (spec.type == ArgType::kDType) {
    const auto dtype = dtype_from_name(text);
    require(dtype.has_value(), "argument '", spec.name, "' is '", text,
            "', expected a dtype such as 'uint8' or 'float32'");
    text = name_of(dtype.value_or(DType::kUint8));
  }
  if (spec.choices.empty()) return text;
  const std::string lower = to_lower(text);
  for (const std::string& choice : spec.choices) {
    if (lower == to_lower(choice) || lower == to_lower(spec.choice_prefix + choice)) return choice;
  }
  fail(Status::kInvalidArgument, "argument '", spec.name, "' is '", text, "', expected one of ",
       join(spec.choices), advice_on_choice(text, spec.choices));
}

Value checked_strings(const ArgSpec& spec, const Value& value) {
  Value::Strings strings;
  if (const auto* given = std::get_if<Value::Strings>(&value.items())) {
    check_count(spec, given->size());
    if (spec.type == ArgType::kString && spec.choices.empty()) return value;
    strings = *given;
  } else if (const auto* codes = std::get_if<Value::Ints>(&value.items());
             codes != nullptr && spec.type == ArgType::kDType) {
    for (const int64_t code : *codes) {
      const auto dtype = dtype_from_code(code);
      strings.push_back(dtype ? std::string(name_of(*dtype)) : cat(code));
    }
  } else if (value.size() != 0) {
    wrong_type(spec, "a number");
  }
  check_count(spec, strings.size());
  for (std::string& text : strings) text = checked_string(spec, std::move(text));
  return strings;
}

Value checked_numbers(const ArgSpec& spec, const Value& value) {
  Value::Floats numbers;
  const auto* integers = std::get_if<Value::Ints>(&value.items());
  if (integers != nullptr) {
    numbers.assign(integers->begin(), integers->end());
  } else if (const auto* floats = std::get_if<Value::Floats>(&value.items())) {
    numbers = *floats;
  } else if (value.size() != 0) {
    wrong_type(spec, cat("the string '", std::get<Value::Strings>(value.items())[0], "'"));
  }
  check_numbers(spec, numbers);
  if (spec.type == ArgType::kFloat) return numbers;
  if (integers != nullptr) return value;
  for (const double number : numbers) {
    require(std::abs(number) < 0x1p63, "argument '", spec.name, "' is ", number,
            ", which does not fit in 64 bits");
  }
  return Value::Ints(numbers.begin(), numbers.end());
}

// DALI's video readers take a word for this flag too.
Args with_frame_num_as_flags(Args args) {
  const Value* given = args.find("enable_frame_num");
  if (given == nullptr) return args;
  const bool is_sequence = *given == "sequence";
  const bool is_scalar = *given == "scalar";
  if (is_sequence || is_scalar || *given == "none") {
    args.set("enable_frame_num", is_sequence || is_scalar);
  }
  if (is_sequence) args.set("every_frame_num", true);
  return args;
}

}  // namespace

const char* name_of(ArgType type) {
  constexpr const char* kNames[] = {"bool", "int", "float", "string", "dtype"};
  return kNames[static_cast<int>(type)];
}

void check_numbers(const ArgSpec& spec, std::span<const double> numbers) {
  check_count(spec, numbers.size());
  for (const double number : numbers) {
    if (spec.non_finite && !std::isfinite(number)) continue;
    require(std::isfinite(number), "argument '", spec.name, "' is ", number,
            ", expected a finite number");
    const bool whole = number == std::rint(number) && std::abs(number) <= 0x1p63;
    if (spec.type != ArgType::kFloat && !whole) wrong_type(spec, cat(number));
    require(spec.type != ArgType::kBool || number == 0 || number == 1, "argument '", spec.name,
            "' is ", number, ", expected 0 or 1");
    require(number >= spec.min, "argument '", spec.name, "' is ", number, ", expected at least ",
            spec.min);
    require(number <= spec.max, "argument '", spec.name, "' is ", number, ", expected at most ",
            spec.max);
  }
}

const ArgSpec& find_spec(std::span<const ArgSpec> specs, std::string_view name) {
  if (const ArgSpec* spec = find(specs, name)) return *spec;
  std::vector<std::string> known;
  for (const ArgSpec& spec : specs) known.push_back(spec.name);
  fail(Status::kInvalidArgument, "unknown argument '", name, "'", advice_on_argument(name, known),
       "; the arguments are ", join(known));
}

Args checked(std::span<const ArgSpec> specs, const Args& given) {
  Args args;
  for (const auto& [name, value] : with_frame_num_as_flags(given)) {
    if (find(specs, name) == nullptr && std::ranges::count(kIgnoredHints, name) != 0) continue;
    const ArgSpec& spec = find_spec(specs, name);
    const bool text = spec.type == ArgType::kString || spec.type == ArgType::kDType;
    args.set(name, text ? checked_strings(spec, value) : checked_numbers(spec, value));
  }
  return args;
}

Args with_defaults(std::span<const ArgSpec> specs, Args args) {
  for (const ArgSpec& spec : specs) {
    if (!spec.default_value || args.has(spec.name)) continue;
    const bool floats = spec.type == ArgType::kFloat;
    args.set(spec.name, floats ? checked_numbers(spec, *spec.default_value) : *spec.default_value);
  }
  return args;
}

}  // namespace feedline
