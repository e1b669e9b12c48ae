#include "exec/statistics.h"

#include <nlohmann/json.hpp>

namespace feedline {

void Statistics::add_node_run(size_t node, Duration host_time, const Counters& counters) {
  const std::scoped_lock lock(mutex_);
  NodeTotals& totals = nodes_[node];
  ++totals.runs;
  totals.host_time += host_time;
  for (const auto& [name, amount] : counters) totals.counters[name] += amount;
}

std::string Statistics::to_json(Gpu* gpu) const {
  using Json = nlohmann::ordered_json;
  Json json = {{"iterations", iterations.load()},
               {"failed_iterations", failed_iterations.load()},
               {"iterations_on_caller", iterations_on_caller.load()},
               {"skipped_samples", skipped_samples.load()}};
  json["bytes_copied"] = {{"host_to_host", traffic.host_to_host.load()},
                          {"host_to_device", traffic.host_to_device.load()},
                          {"device_to_host", traffic.device_to_host.load()},
                          {"device_to_device", traffic.device_to_device.load()}};
  Reclaimer::instance().collect();
  json["memory"]["pageable_in_use"] = host_pool()->bytes_in_use();
  for (const auto& [name, kind] :
       {std::pair("device", MemoryKind::kDevice), std::pair("pinned", MemoryKind::kPinned)}) {
    json["memory"][cat(name, "_in_use")] = gpu != nullptr ? gpu->pool(kind).bytes_in_use() : 0;
    json["memory"][cat(name, "_reserved")] = gpu != nullptr ? gpu->bytes_reserved(kind) : 0;
  }

  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < nodes_.size(); ++i) {
    const PlannedNode& planned = plan_.nodes[i];
    const bool on_gpu = planned.device == Device::kGpu;
    json["nodes"].push_back({
        {"name", planned.node.name},
        {"op", planned.node.schema->name},
        {"device", on_gpu ? "gpu" : "cpu"},
        {"host_fallback", on_gpu && planned.runs_on_host},
        {"runs", nodes_[i].runs},
        {"host_seconds", std::chrono::duration<double>(nodes_[i].host_time).count()},
        {"counters", nodes_[i].counters},
    });
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace feedline
