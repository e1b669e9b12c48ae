#include "exec/eager/op.h"

#include <cstring>
#include <sstream>

#include "base/host_device.h"
#include "data/copy.h"
#include "exec/inputs/feed.h"

namespace feedline {
namespace {

constexpr int kCurrentGpu = -1;

Node node_of(std::string_view name, const Args& args, const std::vector<std::string>& input_names) {
  std::vector<Port> ports(input_names.size());
  for (int i = 0; i < std::ssize(ports); ++i) ports[i].node = i;
  auto [inputs, per_sample] = SortedInputs(name, ports, input_names);
  return make_node(name, args, std::move(inputs), std::move(per_sample));
}

// The whole call, not a hash of it, as two calls that shared a key would share their counter.
std::string key_of(const Node& node) {
  std::ostringstream key;
  key << std::hexfloat << node.schema->name << (node.inputs.empty() ? "" : " with input");
  key << ' ' << node.name.size() << ':' << node.name;
  for (const auto& [name, port] : node.per_sample) key << ' ' << name;
  for (const auto& [name, value] : node.args) {
    key << ' ' << name << '=';
    std::visit(
        [&]<class Item>(const std::vector<Item>& items) {
          for (const Item& item : items) {
            if constexpr (std::is_same_v<Item, std::string>) key << item.size() << ':';
            key << item << ',';
          }
        },
        value.items());
  }
  return key.str();
}

// Operators take samples that are dense and aligned, which a caller's memory need not be.
Operand dense_operand(const Batch& batch, Work& work) {
  if (!batch.strided() && !first_misaligned(batch)) return Operand(batch);
  if (batch.device() == Device::kGpu) return Operand(copy_of(batch, MemoryKind::kDevice, work));
  return Operand(host_copy_of(batch, MemoryKind::kPageable, nullptr, work.traffic()));
}

// A large upload is staged by the whole pool. One thread would take longer than decoding does.
bool stages_in_parallel(const Batch& batch, const PlannedNode& planned) {
  constexpr int64_t kLarge = 2 << 20;
  return !planned.runs_on_host && batch.kind() == MemoryKind::kPageable && batch.packed() &&
         !batch.ready && batch.total_bytes() >= kLarge;
}

Operand staged(const Batch& batch, NodeEnvironment& env) {
  constexpr int64_t kPiece = 256 << 10;
  const int64_t bytes = batch.total_bytes();
  Batch copy = allocate_like(batch, MemoryKind::kPinned, env.work.gpu());
  env.pool.run(div_up(bytes, kPiece), [&](int64_t piece) {
    const int64_t start = piece * kPiece;
    std::memcpy(copy.packed_data() + start, batch.packed_data() + start,
                std::min(kPiece, bytes - start));
  });
  if (Traffic* traffic = env.work.traffic()) traffic->count(batch.kind(), copy.kind(), bytes);
  return Operand(std::move(copy));
}

}  // namespace

Op::Op(std::string_view name, const Args& args, const std::vector<std::string>& input_names) {
  Node node = node_of(name, args, input_names);
  const bool follows_inputs = !node.args.has("device") && !node.inputs.empty();
  if (node.schema->is_random && node.args.own_seed()) own_seed_key_ = key_of(node);
  if (follows_inputs) forms_.push_back(plan_node(node, Device::kGpu, kCurrentGpu));
  const Device device = device_for(node, {}, kCurrentGpu);
  const Node& planned = forms_.emplace_back(plan_node(std::move(node), device, kCurrentGpu)).node;
  reader_ = open_reader(*planned.schema, planned.args, planned.name);
}

const PlannedNode& Op::placed(std::span<const Batch> inputs) const {
  const size_t expected = node().inputs.size() + node().per_sample.size();
  if (inputs.size() != expected) {
    fail(Status::kInvalidArgument, node().label(), ": has ", inputs.size(),
         " inputs, but was created for ", expected);
  }
  if (forms_.size() == 1) return forms_[0];
  std::vector<Device> devices;
  devices.reserve(inputs.size());
  for (const Port port : node().inputs) devices.push_back(inputs[port.node].device());
  return *std::ranges::find(forms_, device_for(node(), devices, kCurrentGpu), &PlannedNode::device);
}

NodeResult Op::run(const PlannedNode& planned, std::span<const Batch> inputs, const Step& step,
                   NodeEnvironment& env) const {
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const Batch& batch : inputs) {
    if (batch.size() != std::ssize(step.samples)) {
      fail(Status::kInvalidArgument, node().label(), ": input ", operands.size(), " has ",
           batch.size(), " samples, expected ", step.samples.size());
    }
    operands.push_back(stages_in_parallel(batch, planned) ? staged(batch, env)
                                                          : dense_operand(batch, env.work));
  }
  const auto operand_at = [&](Port port) { return &operands[port.node]; };
  return run_node(planned, inputs_of(node(), reader_.get(), step, operand_at, env.first_ordinal),
                  env);
}

std::shared_ptr<Gpu> gpu_of(std::span<const Batch> batches, std::shared_ptr<Gpu> otherwise) {
  std::shared_ptr<Gpu> gpu = std::move(otherwise);
  for (const Batch& batch : batches) {
    if (batch.device() != Device::kGpu) continue;
    const std::shared_ptr<Gpu>& own = batch.buffer()->gpu();
    if (!gpu) gpu = own;
    require(own == gpu, "a batch is on GPU ", own->id(), ", but the work is on GPU ", gpu->id());
  }
  return gpu;
}

Outputs finish_call(NodeResult& result, const PlannedNode& planned,
                    std::span<const Batch> of_caller, Work& work) {
  std::vector<Batch> batches;
  batches.reserve(result.outputs.size());
  for (Operand& output : result.outputs) {
    batches.push_back(output.on(planned.device_of(batches.size()), work));
  }
  BufferSet in_use;
  for (const Batch& batch : of_caller) in_use.insert(batch.buffer().get());
  return hand_over(std::move(batches), std::move(in_use), work);
}

}  // namespace feedline
