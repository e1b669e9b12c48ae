#include "exec/numbers_as_text.h"

#include <algorithm>

#include "base/text.h"
#include "base/warnings.h"
#include "graph/host_function.h"

namespace feedline {
namespace {

constexpr int64_t kLongestNumber = 24;

// That of the first live sample, if all the live samples that are not empty are whole numbers.
std::string_view digits_in(const Batch& batch, const Slots& slots) {
  std::string_view first;
  for (int64_t i = 0; i < batch.size(); ++i) {
    if (slots.failures[i] || batch.bytes(i) == 0) continue;
    if (batch.bytes(i) > kLongestNumber) return {};
    std::string_view text(batch.data<char>(i), batch.bytes(i));
    text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
    const size_t sign = text.starts_with('-') ? 1 : 0;
    if (text.size() == sign || text.find_first_not_of("0123456789", sign) != std::string::npos) {
      return {};
    }
    if (first.empty()) first = text;
  }
  return first;
}

bool is_used_as_numbers(const Plan& plan, Port port) {
  bool used = std::ranges::count(plan.outputs, port, &GraphOutput::port) > 0;
  for (const PlannedNode& planned : plan.nodes) {
    const Schema& schema = *planned.node.schema;
    if (!schema.name.starts_with("decoders.") && !is_host_function(schema)) {
      const bool reads = schema.inputs.empty() || !schema.inputs[0].shape_only;
      for_each_port(planned.node, [&](Port input) { used = used || (reads && input == port); });
    } else if (std::ranges::count(planned.node.inputs, port) > 0) {
      return false;
    }
  }
  return used;
}

bool is_caption(const std::string& extension) {
  const std::string lower = to_lower(extension);
  return lower.ends_with("txt") || lower.ends_with("text") || lower.ends_with("caption");
}

}  // namespace

void warn_of_numbers_left_as_text(const Plan& plan, int reader, const NodeResult& result,
                                  NodeEnvironment& env) {
  const PlannedNode& planned = plan.nodes[reader];
  const Node& node = planned.node;
  if (node.schema->name != "readers.webdataset" || node.args.has("dtypes")) return;
  for (int k = 0; k < std::ssize(result.outputs); ++k) {
    const Batch& batch = result.outputs[k].anywhere();
    if (batch.device() != Device::kCpu) continue;
    const std::string_view digits = digits_in(batch, env.slots);
    const std::string& extension = node.args.strings("ext")[k];
    if (digits.empty() || is_caption(extension) || !is_used_as_numbers(plan, {reader, k})) continue;
    env.warnings.add(
        cat(node.label(), ": digits in ", extension),
        cat(node.label(), ": '", extension, "' holds numbers as text, but its bytes are used as ",
            "they are, so that ", digits, " starts with ", static_cast<int>(digits[0]),
            "; decoders.number reads such a number, and giving 'dtypes' says that the bytes are ",
            "meant"));
  }
}

}  // namespace feedline
