#include "op/args.h"

#include "base/error.h"

namespace feedline {

Value::Value(Ints values) : items_(std::make_shared<Items>(std::move(values))) {}
Value::Value(Floats values) : items_(std::make_shared<Items>(std::move(values))) {}
Value::Value(Strings values) : items_(std::make_shared<Items>(std::move(values))) {}

size_t Value::size() const {
  return std::visit([](const auto& list) { return list.size(); }, items());
}

const Value* Args::find(std::string_view name) const {
  const auto it = map_.find(name);
  return it == map_.end() ? nullptr : &it->second;
}

const Value& Args::at(std::string_view name) const {
  const Value* value = find(name);
  if (value == nullptr) fail(Status::kInternal, "argument '", name, "' has no value");
  return *value;
}

const Value::Ints& Args::integers(std::string_view name) const {
  return std::get<Value::Ints>(at(name).items());
}

const Value::Floats& Args::floats(std::string_view name) const {
  return std::get<Value::Floats>(at(name).items());
}

const Value::Strings& Args::strings(std::string_view name) const {
  return std::get<Value::Strings>(at(name).items());
}

DType Args::dtype(std::string_view name) const {
  const auto dtype = dtype_from_name(string(name));
  if (!dtype) fail(Status::kInternal, "argument '", name, "' is not a dtype");
  return *dtype;
}

std::optional<int64_t> Args::own_seed() const {
  if (!has("seed") || integer("seed") == -1) return std::nullopt;
  return integer("seed");
}

}  // namespace feedline
