#include "data/element.h"
#include "handles.h"

using namespace feedline;
using namespace feedline::capi;

namespace {

void set(fdl_args* handle, const char* name, Value value) {
  const auto args = resolve(handle);
  const std::scoped_lock lock(args->mutex);
  args->args.set(not_null(name, "name"), std::move(value));
}

template <class T>
std::vector<T> elements_of(const Batch& batch) {
  std::vector<std::byte> bytes(batch.total_bytes());
  copy_out(batch, bytes.data(), std::ssize(bytes), Device::kCpu, std::nullopt, true);
  std::vector<T> elements(batch.elements(0));
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    elements[i] = load_as<T>(batch.dtype(), bytes.data(), i);
  }
  return elements;
}

}  // namespace

Args feedline::capi::args_of(const fdl_args* handle) {
  if (handle == nullptr) return {};
  const auto args = resolve(handle);
  const std::scoped_lock lock(args->mutex);
  return args->args;
}

fdl_status fdl_args_create(fdl_args** args) {
  return guarded([&] {
    fdl_args*& made = result(args, "args");
    made = make_handle<fdl_args>();
  });
}

fdl_status fdl_args_set_ints(fdl_args* args, const char* name, const int64_t* values,
                             int64_t count) {
  return guarded([&] {
    const auto items = array(values, count, "values");
    set(args, name, Value::Ints(items.begin(), items.end()));
  });
}

fdl_status fdl_args_set_floats(fdl_args* args, const char* name, const double* values,
                               int64_t count) {
  return guarded([&] {
    const auto items = array(values, count, "values");
    set(args, name, Value::Floats(items.begin(), items.end()));
  });
}

fdl_status fdl_args_set_strings(fdl_args* args, const char* name, const char* const* values,
                                int64_t count) {
  return guarded([&] {
    Value::Strings strings;
    for (const char* text : array(values, count, "values")) {
      strings.emplace_back(not_null(text, "values[i]"));
    }
    set(args, name, std::move(strings));
  });
}

fdl_status fdl_args_set_batch(fdl_args* args, const char* name, const fdl_batch* batch) {
  return guarded([&] {
    const auto handle = resolve(batch);
    const Batch& value = handle->batch;
    require(value.size() == 1, "the batch for argument '", not_null(name, "name"), "' has ",
            value.size(), " samples, expected 1");
    set(args, name,
        is_floating(value.dtype()) ? Value(elements_of<double>(value))
                                   : Value(elements_of<int64_t>(value)));
  });
}

void fdl_args_release(fdl_args* args) {
  guarded([&] { take(args); });
}
