#include "exec/functions/asking.h"

#include <algorithm>

#include "data/copy.h"

namespace feedline {
namespace {

// From a list that has one value for each output, or one for all. Empty if there is no list.
std::string of_output(const Args& args, std::string_view name, size_t output) {
  if (!args.has(name)) return "";
  const Value::Strings& list = args.strings(name);
  return list[std::min(output, list.size() - 1)];
}

std::shared_ptr<const ExternalInput> declared_output(const PlannedNode& planned, size_t index) {
  const Args& args = planned.node.args;
  auto output = std::make_shared<ExternalInput>(planned.node.name, planned.device);
  output->dtype = dtype_from_name(of_output(args, "output_dtypes", index));
  output->layout = of_output(args, "output_layouts", index);
  output->read_by_gpu = planned.read_by_gpu;
  return output;
}

// Other nodes may use the input too, and a function may well change it in place. The device memory
// is not the step's own, which would hand it to a later node while the function's stream reads it.
Batch private_copy(const Batch& batch, Work& work) {
  if (batch.device() == Device::kCpu) {
    return host_copy_of(batch, MemoryKind::kPageable, nullptr, work.traffic());
  }
  Work own = work.nested();
  Batch copy = copy_of(batch, MemoryKind::kDevice, own);
  copy.ready = own.finish();
  return copy;
}

// With no sample to go by, an output has the type that was declared, or else the first input's.
void add_empty_outputs(const Call& call, RunContext& context) {
  context.note_type_guessed();
  for (const auto& declared : call.outputs) {
    SampleType type = context.num_inputs() > 0 ? context.input().type() : SampleType();
    type.dtype = declared->dtype.value_or(type.dtype);
    if (!declared->layout.empty()) {
      type.layout = declared->layout;
      type.rank = static_cast<int>(type.layout.size());
    }
    context.add_output(type, nullptr);
  }
}

// For each slot, the sample of the reply that goes there. A failed slot repeats the first.
std::vector<int64_t> places_in_reply(const RunContext& context) {
  std::vector<int64_t> places(context.size());
  int64_t next = 0;
  for (int64_t i = 0; i < context.size(); ++i) places[i] = context.failed(i) ? 0 : next++;
  return places;
}

}  // namespace

void ask_host_function(const PlannedNode& planned, RunContext& context, NodeEnvironment& env) {
  require(env.turn != nullptr, "only a pipeline calls host functions; call the function yourself");
  Call call = {.name = planned.node.name, .position = env.position, .gpu = env.work.gpu()};
  for (size_t i = 0; i < planned.node.num_outputs(); ++i) {
    call.outputs.push_back(declared_output(planned, i));
  }
  std::vector<int64_t> live;
  for (int64_t i = 0; i < context.size(); ++i) {
    if (context.failed(i)) continue;
    live.push_back(i);
    call.seeds.push_back(static_cast<int64_t>(context.random(i).bits_at(0) >> 1));
  }
  if (live.empty()) return add_empty_outputs(call, context);

  Call with_inputs = call;
  const bool all_live = std::ssize(live) == context.size();
  for (size_t i = 0; i < context.num_inputs(); ++i) {
    const Batch& input = context.input(i);
    with_inputs.inputs.push_back(private_copy(all_live ? input : input.select(live), env.work));
  }
  Reply reply = env.turn->ask(std::move(with_inputs));
  if (reply.error) throw Error(*reply.error);
  for (const auto& [place, message] : reply.bad_samples) {
    context.fail_sample(live[place], Error(Status::kBadData, message));
  }
  if (reply.bad_samples.size() == live.size()) return add_empty_outputs(call, context);
  const std::vector<int64_t> places = places_in_reply(context);
  for (Batch& output : reply.outputs) {
    context.add_output(output.size() == context.size() ? std::move(output) : output.select(places));
  }
}

}  // namespace feedline
