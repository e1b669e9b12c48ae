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
std::vector<T> elements_of(const Batch& host) {
  std::vector<T> elements(host.elements(0));
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    elements[i] = load_as<T>(host.dtype(), host.data(0), i);
  }
  return elements;
}

Value value_of(const Batch& batch, const char* name) {
  require(batch.size() == 1, "the batch for argument '", name, "' has ", batch.size(),
          " samples, expected 1");
  const Batch host = copy_to_host(batch);
  if (is_floating(host.dtype())) return elements_of<double>(host);
  if (host.dtype() == DType::kUint64) {
    for (const uint64_t number : elements_of<uint64_t>(host)) {
      require(number <= INT64_MAX, "argument '", name, "' has ", number, ", expected below 2^63");
    }
  }
  return elements_of<int64_t>(host);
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
  return guarded([&] { set(args, name, value_of(resolve(batch)->batch, not_null(name, "name"))); });
}

void fdl_args_release(fdl_args* args) {
  guarded([&] { take(args); });
}
