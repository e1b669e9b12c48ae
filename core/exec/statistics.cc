#include "exec/statistics.h"

#include "base/json.h"
#include "device/reclaimer.h"

namespace feedline {
namespace {

// Timing a run on the GPU costs microseconds, so only some are timed: the first, so that there is
// always a figure, then the second in its place, as the first also grows the memory pools.
constexpr int64_t kTimeEvery = 32;

// A consumer that waits for a smaller share of its time has little to gain from a faster loader.
constexpr double kShareThatMatters = 0.05;

// In the order of Statistics::Wait.
constexpr std::array kWaitNames = {"run_for_loader", "run_for_feeds", "run_for_consumer_streams",
                                   "lanes_idle", "feeds_for_room"};

double in_seconds(Statistics::Clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

void read_timer(Statistics::NodeTotals& totals) {
  const std::optional<double> seconds = totals.timer ? totals.timer->seconds() : std::nullopt;
  if (!seconds) return;
  totals.timed_seconds += *seconds;
  ++totals.timed_runs;
  totals.timer.reset();
}

// The readers of remote storage count these.
int64_t storage_total(const std::deque<Statistics::NodeTotals>& nodes, std::string_view name) {
  const std::string counter = cat("storage_", name);
  int64_t total = 0;
  for (const Statistics::NodeTotals& node : nodes) {
    if (const auto it = node.counters.find(counter); it != node.counters.end()) total += it->second;
  }
  return total;
}

OwnedJson storage_to_json(const std::deque<Statistics::NodeTotals>& nodes) {
  auto json = OwnedJson::object();
  for (const char* name : {"bytes", "requests", "retries", "cache_hits", "cache_bytes"}) {
    json.set(name, storage_total(nodes, name));
  }
  const std::chrono::microseconds waited(storage_total(nodes, "wait_microseconds"));
  json.set("wait_seconds", in_seconds(waited));
  return json;
}

OwnedJson node_to_json(Statistics::NodeTotals& node) {
  read_timer(node);
  const double each =
      node.timed_seconds / static_cast<double>(std::max<int64_t>(node.timed_runs, 1));
  return OwnedJson::object({{"name", node.name},
                            {"op", node.op},
                            {"device", node.on_gpu ? "gpu" : "cpu"},
                            {"host_fallback", node.host_fallback},
                            {"runs", node.runs},
                            {"host_seconds", in_seconds(node.host_time)},
                            {"gpu_seconds", each * static_cast<double>(node.runs)},
                            {"counters", node.counters}});
}

}  // namespace

Statistics::NodeRun::NodeRun(Statistics& statistics, size_t node, const Work& work)
    : statistics_(statistics), totals_(statistics.totals_of(node)), range_(totals_.name.c_str()) {
  const int64_t before = totals_.started++;
  if (totals_.on_gpu && work.gpu() && (before == 0 || before % kTimeEvery == 1)) {
    timer_ = std::make_unique<StreamTimer>(work.gpu(), work.stream());
  }
}

void Statistics::NodeRun::finish(const Counters& counters) {
  if (timer_) timer_->stop();
  const std::scoped_lock lock(statistics_.mutex_);
  ++totals_.runs;
  totals_.host_time += Clock::now() - start_;
  for (const auto& [name, amount] : counters) totals_.counters[name] += amount;
  if (!timer_) return;
  read_timer(totals_);
  if (totals_.runs <= 2) {
    totals_.timed_runs = 0;
    totals_.timed_seconds = 0;
  }
  totals_.timer.swap(timer_);
}

Waiting::Waiting(Statistics& statistics, Statistics::Wait wait)
    : statistics_(statistics), wait_(wait), range_(kWaitNames[static_cast<size_t>(wait)]) {}

Statistics::NodeTotals& Statistics::totals_of(size_t node) {
  const std::scoped_lock lock(mutex_);
  return nodes_.at(node);
}

void Statistics::add_node(std::string name, const PlannedNode& planned) {
  const bool on_gpu = planned.device == Device::kGpu;
  const std::scoped_lock lock(mutex_);
  nodes_.emplace_back(std::move(name), planned.node.schema->name, on_gpu,
                      on_gpu && planned.runs_on_host);
}

void Statistics::add_wait(Wait wait, Clock::duration time) {
  const std::scoped_lock lock(mutex_);
  // Waiting for the first step is starting up, and says nothing of who is slower.
  if (iterations_ > 0) waits_[static_cast<size_t>(wait)] += time;
}

void Statistics::add_delivery(bool failed, int64_t skipped, bool gpu_late) {
  const std::scoped_lock lock(mutex_);
  last_delivery_ = Clock::now();
  if (iterations_++ == 0) first_delivery_ = last_delivery_;
  failed_iterations_ += failed ? 1 : 0;
  skipped_samples_ += skipped;
  gpu_late_iterations_ += gpu_late ? 1 : 0;
}

double Statistics::seconds(Wait wait) const {
  return in_seconds(waits_[static_cast<size_t>(wait)]);
}

const char* Statistics::bottleneck() const {
  if (iterations_ < 2) return "unknown";
  const double enough = in_seconds(last_delivery_ - first_delivery_) * kShareThatMatters;
  if (seconds(Wait::kForFeeds) > std::max(enough, seconds(Wait::kForLoader))) return "input";
  const bool loader = seconds(Wait::kForLoader) > enough || gpu_late_iterations_ * 2 > iterations_;
  if (!loader) return "consumer";
  // Lanes that wait for storage much of their time have had nothing else to do.
  Clock::duration busy = {};
  for (const NodeTotals& node : nodes_) busy += node.host_time;
  const std::chrono::microseconds waited(storage_total(nodes_, "wait_microseconds"));
  return waited > busy / 2 ? "storage" : "loader";
}

std::string Statistics::to_json(Gpu* gpu) {
  Reclaimer::collect();
  auto memory = OwnedJson::object({{"pageable_in_use", host_pool()->bytes_in_use()}});
  for (const auto& [name, kind] :
       {std::pair("device", MemoryKind::kDevice), std::pair("pinned", MemoryKind::kPinned)}) {
    memory.set(cat(name, "_in_use"), gpu != nullptr ? gpu->pool(kind).bytes_in_use() : 0);
    memory.set(cat(name, "_reserved"), gpu != nullptr ? gpu->pool(kind).bytes_reserved() : 0);
  }

  const std::scoped_lock lock(mutex_);
  auto waits = OwnedJson::object();
  for (size_t i = 0; i < waits_.size(); ++i) waits.set(kWaitNames[i], in_seconds(waits_[i]));
  const auto copied = OwnedJson::object({{"host_to_host", traffic.host_to_host.load()},
                                         {"host_to_device", traffic.host_to_device.load()},
                                         {"device_to_host", traffic.device_to_host.load()},
                                         {"device_to_device", traffic.device_to_device.load()}});
  const auto json = OwnedJson::object({{"bottleneck", bottleneck()},
                                       {"seconds", in_seconds(last_delivery_ - first_delivery_)},
                                       {"iterations", iterations_},
                                       {"failed_iterations", failed_iterations_},
                                       {"iterations_on_caller", iterations_on_caller.load()},
                                       {"iterations_late_on_gpu", gpu_late_iterations_},
                                       {"skipped_samples", skipped_samples_},
                                       {"wait_seconds", waits},
                                       {"bytes_copied", copied},
                                       {"memory", memory},
                                       {"storage", storage_to_json(nodes_)},
                                       {"nodes", OwnedJson::array(nodes_, node_to_json)}});
  return json->dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace feedline
