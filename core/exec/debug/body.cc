#include "exec/debug/body.h"

#include <algorithm>

namespace feedline {
namespace {

constexpr const char* kRule =
    ", but a debug pipeline's body must make the same calls at every step";

// By their bits, so that NaN is the same as itself.
bool same(const Value& a, const Value& b) {
  const auto* x = std::get_if<Value::Floats>(&a.items());
  const auto* y = std::get_if<Value::Floats>(&b.items());
  if (x == nullptr || y == nullptr) return a == b;
  return std::ranges::equal(std::as_bytes(std::span(*x)), std::as_bytes(std::span(*y)));
}

// The first thing in which two nodes of one operator differ, if there is any.
std::optional<std::string> difference(const Node& now, const Node& before) {
  if (now.name != before.name) return "argument 'name'";
  if (now.inputs.size() != before.inputs.size()) return "the number of inputs";
  for (const ArgSpec& spec : now.schema->arguments) {
    const Value* a = now.args.find(spec.name);
    const Value* b = before.args.find(spec.name);
    if ((a != nullptr && b != nullptr ? !same(*a, *b) : a != b) ||
        now.per_sample.contains(spec.name) != before.per_sample.contains(spec.name)) {
      return cat("argument '", spec.name, "'");
    }
  }
  return std::nullopt;
}

}  // namespace

bool Body::is_new(size_t index, const Op& op) const {
  const Node& now = op.node();
  if (index == calls_.size()) {
    require(!known_, now.label(), ": the first step made no such call", kRule);
    for (const Call& call : calls_) {
      require(now.name.empty() || now.name != call.op->node().name, now.label(),
              ": another node already has this name");
    }
    return true;
  }
  if (&op == calls_[index].op.get()) return false;
  const Node& before = calls_[index].op->node();
  require(now.schema == before.schema, now.label(), ": the first step called ", before.label(),
          " here", kRule);
  const std::optional<std::string> changed = difference(now, before);
  require(!changed, now.label(), ": ", changed.value_or(""), " differs from the first step's",
          kRule);
  return false;
}

void Body::add(std::shared_ptr<const Op> op) {
  const int64_t ordinal = ordinals_.take(op->node());
  calls_.push_back({std::move(op), ordinal});
}

std::optional<Port> OpenStep::maker_of(const Batch& batch) const {
  for (const auto& [buffer, port] : made) {
    if (buffer.lock() == batch.buffer()) return port;
  }
  return std::nullopt;
}

void Body::check_end(size_t calls) const {
  if (calls == calls_.size()) return;
  fail(Status::kInvalidArgument, calls_[calls].op->node().label(),
       ": the first step called it, and this one did not", kRule);
}

}  // namespace feedline
