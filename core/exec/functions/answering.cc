#include "exec/functions/answering.h"

#include <algorithm>
#include <utility>

#include "exec/inputs/feed.h"

namespace feedline {
namespace {

Reply reply_without_outputs(const Args& report, const Call& call) {
  static const auto& specs = *new std::vector<ArgSpec>{
      {.name = "error", .type = ArgType::kString},
      {.name = "bad_samples", .type = ArgType::kInt, .min_count = 0, .max_count = kAnyCount},
      {.name = "messages", .type = ArgType::kString, .min_count = 0, .max_count = kAnyCount}};
  const Args given = checked(specs, report);
  Reply reply;
  if (given.has("error")) reply.error.emplace(Status::kUserCode, given.string("error"));
  if (!given.has("bad_samples")) return reply;
  const Value::Ints& places = given.integers("bad_samples");
  require(given.has("messages") && given.strings("messages").size() == places.size(),
          "'messages' must have one text for each of the ", places.size(), " 'bad_samples'");
  for (size_t i = 0; i < places.size(); ++i) {
    require(places[i] >= 0 && places[i] < std::ssize(call.seeds), "there is no sample ", places[i],
            " among the call's ", call.seeds.size());
    reply.bad_samples.emplace(places[i], given.strings("messages")[i]);
  }
  return reply;
}

// An output that lies within one of the inputs is in our memory already, and needs no copy.
std::optional<Batch> as_view_of_input(const Batch& output, const Call& call) {
  if (output.strided() || first_misaligned(output)) return std::nullopt;
  for (const Batch& input : call.inputs) {
    std::vector<Batch::Sample> samples;
    for (int64_t i = 0; i < output.size() && input.kind() == output.kind(); ++i) {
      const auto offset = reinterpret_cast<uintptr_t>(output.data(i)) -
                          reinterpret_cast<uintptr_t>(input.packed_data());
      if (std::cmp_greater(offset, input.total_bytes() - output.bytes(i))) break;
      samples.push_back({output.data(i), output.shape(i), output.elements(i)});
    }
    if (std::ssize(samples) < output.size()) continue;
    Batch view(output.type(), std::move(samples), {}, input.buffer());
    view.ready = output.ready;
    return view;
  }
  return std::nullopt;
}

Batch take_output(const Batch& output, size_t index, const Call& call, CallerStream stream,
                  Resources& resources) {
  const std::shared_ptr<const ExternalInput>& declared = call.outputs[index];
  if (declared->dtype && output.dtype() != *declared->dtype) {
    fail(Status::kWrongType, "it is ", output.dtype(), ", but output_dtypes says ",
         *declared->dtype);
  }
  const std::optional<Batch> view = as_view_of_input(output, call);
  Batch batch = view.value_or(output);
  if (!declared->layout.empty()) batch.set_layout(declared->layout);
  const bool in_place = view && batch.device() == declared->device;
  const FeedOptions options = {.stream = stream, .no_copy = in_place};
  return Intake(std::move(batch), declared, options, call.gpu)
      .take(resources.statistics.traffic, resources.cancelled)
      .batch;
}

Reply reply_to(const Call& call, std::span<const Batch> outputs, CallerStream stream,
               const Args& report, Resources& resources) {
  Reply reply = reply_without_outputs(report, call);
  const int64_t good = std::ssize(call.seeds) - std::ssize(reply.bad_samples);
  if (reply.error || good == 0) return reply;
  require(outputs.size() == call.outputs.size(), "the function gave ", outputs.size(),
          " outputs, but num_outputs is ", call.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    try {
      require(outputs[i].size() == good, "it has ", outputs[i].size(), " samples, expected ", good);
      reply.outputs.push_back(take_output(outputs[i], i, call, stream, resources));
    } catch (const Error& error) {
      throw error.within(cat("output ", i));
    }
  }
  return reply;
}

}  // namespace

void answer_call(int64_t number, std::span<const Batch> outputs, CallerStream stream,
                 const Args& report, Resources& resources) {
  const std::shared_ptr<const Call> call = resources.calls.find(number);
  if (!call) return;
  try {
    resources.calls.end(number, reply_to(*call, outputs, stream, report, resources));
  } catch (...) {
    resources.calls.end(number, {.error = current_error()});
    throw;
  }
}

}  // namespace feedline
