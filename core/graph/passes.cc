#include "graph/passes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "graph/host_function.h"

namespace feedline {
namespace {

constexpr std::string_view kAudioDecoder = "decoders.audio";

bool falls_back(const PlannedNode& planned) {
  return planned.runs_on_host && planned.device == Device::kGpu;
}

// A node without `when` takes the mask of its input.
bool has_mask_of(const Node& consumer, const Node& maker) {
  if (!consumer.is_conditional()) return true;
  const auto own = consumer.per_sample.find("when");
  const auto makers = maker.per_sample.find("when");
  return own != consumer.per_sample.end() && makers != maker.per_sample.end() &&
         own->second == makers->second;
}

// The nodes that read across samples, and all that need them. They run after the others, so that
// whatever can be skipped has been by then.
std::vector<bool> find_postponed(const Plan& plan) {
  std::vector<bool> postponed(plan.nodes.size());
  for (size_t i = 0; i < postponed.size(); ++i) {
    const Node& node = plan.nodes[i].node;
    postponed[i] = node.reads_across_samples();
    for_each_port(node, [&](Port port) { postponed[i] = postponed[i] || postponed[port.node]; });
  }
  return postponed;
}

// For each node, the one node that reads its elements, if that has them as its first input and
// without a copy.
std::vector<std::optional<int>> find_only_consumers(const Plan& plan) {
  std::vector<int> reads(plan.nodes.size());
  std::vector<std::optional<int>> consumers(plan.nodes.size());
  // An output that stays on the host, such as a matrix, says nothing of the elements.
  const auto count_read = [&](Port port) {
    const bool counts = !plan.nodes[port.node].node.output_spec(port.output).on_host;
    if (counts) ++reads[port.node];
    return counts;
  };
  for (const GraphOutput& output : plan.outputs) count_read(output.port);
  for (int i = 0; i < std::ssize(plan.nodes); ++i) {
    const PlannedNode& consumer = plan.nodes[i];
    for (const auto& [name, port] : consumer.node.per_sample) count_read(port);
    for (size_t k = 0; k < consumer.node.inputs.size(); ++k) {
      if (consumer.node.schema->input_spec(k).shape_only) continue;
      if (!count_read(consumer.node.inputs[k])) continue;
      const int from = consumer.node.inputs[k].node;
      const PlannedNode& maker = plan.nodes[from];
      if (k == 0 && maker.device == consumer.device && !falls_back(maker) &&
          !falls_back(consumer) && has_mask_of(consumer.node, maker.node)) {
        consumers[from] = i;
      }
    }
  }
  for (size_t i = 0; i < reads.size(); ++i) {
    if (reads[i] != 1) consumers[i].reset();
  }
  return consumers;
}

// The nodes that have run before `maker`, or could without changing which node is the first to
// refuse a file: they owe nothing to the maker's data, and take no files of their own.
std::vector<bool> find_available(const Plan& plan, int maker) {
  std::vector<bool> shares_data(plan.nodes.size());
  shares_data[maker] = true;
  for (int i = maker; i >= 0; --i) {
    if (!shares_data[i]) continue;
    for (const Port port : plan.nodes[i].node.inputs) shares_data[port.node] = true;
  }
  const std::vector<bool> postponed = find_postponed(plan);
  std::vector<bool> available(plan.nodes.size());
  for (int i = 0; i < std::ssize(plan.nodes); ++i) {
    const Node& node = plan.nodes[i].node;
    const bool reads_files = node.schema->make_source && !is_external_input(*node.schema);
    bool movable = !reads_files && !node.schema->heeds_demand && !is_host_function(*node.schema);
    for_each_port(node, [&](Port port) {
      if (shares_data[port.node]) shares_data[i] = true;
      movable = movable && available[port.node];
    });
    available[i] =
        (i < maker || (movable && !shares_data[i])) && (postponed[maker] || !postponed[i]);
  }
  return available;
}

// A node that defers passes on its own consumer's demand, so a window may be decided further down.
void link_window(Plan& plan, int maker, const std::vector<std::optional<int>>& only_consumers) {
  const std::vector<bool> available = find_available(plan, maker);
  for (int from = maker; only_consumers[from] && (from == maker || plan.nodes[from].defers);) {
    const Node& consumer = plan.nodes[*only_consumers[from]].node;
    const auto in_time = [&](const auto& argument) { return available[argument.second.node]; };
    if (consumer.schema->input_demand == nullptr ||
        !std::ranges::all_of(consumer.per_sample, in_time)) {
      return;
    }
    plan.nodes[from].window_consumer = only_consumers[from];
    from = *only_consumers[from];
  }
}

// Appends what decides the maker's window, as far as it has not run yet.
void move_arguments_ahead(Plan& plan, int maker, std::vector<bool>& placed) {
  std::vector<bool> needed(plan.nodes.size());
  for (auto i = plan.nodes[maker].window_consumer; i; i = plan.nodes[*i].window_consumer) {
    for (const auto& [name, port] : plan.nodes[*i].node.per_sample) needed[port.node] = true;
  }
  for (size_t i = needed.size(); i-- > 0;) {
    if (needed[i]) for_each_port(plan.nodes[i].node, [&](Port port) { needed[port.node] = true; });
  }
  for (int i = 0; i < std::ssize(needed); ++i) {
    if (!needed[i] || placed[i]) continue;
    placed[i] = true;
    plan.order.push_back(i);
  }
}

void find_last_reads(Plan& plan) {
  std::map<std::pair<int, int>, int> last_consumers;
  for (const int i : plan.order) {
    const Node& node = plan.nodes[i].node;
    for (size_t k = 0; k < node.num_outputs(); ++k) last_consumers[{i, k}] = i;
    for_each_port(node, [&](Port port) { last_consumers[{port.node, port.output}] = i; });
  }
  for (const auto& [name, port] : plan.outputs) last_consumers.erase({port.node, port.output});
  for (const auto& [port, i] : last_consumers) {
    plan.nodes[i].last_reads.push_back({port.first, port.second});
  }
}

bool is_read_only_by_gpu(const Plan& plan, Port port) {
  if (std::ranges::count(plan.outputs, port, &GraphOutput::port) > 0) return false;
  bool is_read = false;
  for (const PlannedNode& consumer : plan.nodes) {
    const Node& node = consumer.node;
    const auto is_port = [&](const auto& argument) { return argument.second == port; };
    if (std::ranges::any_of(node.per_sample, is_port)) return false;
    for (size_t k = 0; k < node.inputs.size(); ++k) {
      const InputSpec& spec = node.schema->input_spec(k);
      if (node.inputs[k] != port || spec.shape_only) continue;
      if (consumer.runs_on_host || spec.on_host) return false;
      is_read = true;
    }
  }
  return is_read;
}

// The rates are made on the host in any case, and a decoder that has been moved leaves them there.
// It is never destroyed, as lanes may run during exit.
const Schema& decoder_with_rates_on_host() {
  static const Schema* const schema = [] {
    auto copy = std::make_unique<Schema>(find_schema(kAudioDecoder));
    copy->outputs.at(1).on_host = true;
    return copy.release();
  }();
  return *schema;
}

}  // namespace

void move_audio_decoding(Plan& plan) {
  for (int i = 0; i < std::ssize(plan.nodes); ++i) {
    PlannedNode& planned = plan.nodes[i];
    const Node& node = planned.node;
    if (node.schema->name != kAudioDecoder || planned.device != Device::kCpu ||
        node.args.flag("host_fallback") || !is_read_only_by_gpu(plan, {i, 0})) {
      continue;
    }
    planned.device = Device::kGpu;
    planned.runs_on_host = false;
    planned.node.schema = &decoder_with_rates_on_host();
    plan.nodes[node.inputs[0].node].read_by_gpu = true;
  }
}

void link_nodes(Plan& plan) {
  const std::vector<std::optional<int>> only_consumers = find_only_consumers(plan);
  for (size_t i = 0; i < plan.nodes.size(); ++i) {
    const std::string& kind = plan.nodes[i].node.schema->recipe_given;
    plan.nodes[i].defers = !kind.empty() && only_consumers[i] &&
                           plan.nodes[*only_consumers[i]].node.schema->recipe_taken == kind;
  }
  for (int i = 0; i < std::ssize(plan.nodes); ++i) {
    if (plan.nodes[i].node.schema->heeds_demand) link_window(plan, i, only_consumers);
  }
}

void order_nodes(Plan& plan) {
  std::vector<bool> placed(plan.nodes.size());
  const std::vector<bool> postponed = find_postponed(plan);
  for (const bool late : {false, true}) {
    for (int i = 0; i < std::ssize(plan.nodes); ++i) {
      if (placed[i] || postponed[i] != late) continue;
      if (plan.nodes[i].node.schema->heeds_demand) move_arguments_ahead(plan, i, placed);
      placed[i] = true;
      plan.order.push_back(i);
    }
  }
  find_last_reads(plan);
}

}  // namespace feedline
