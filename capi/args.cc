#include "data/element.h"
#include "handles.h"

using namespace feedline;
using namespace feedline::capi;

namespace {

void set(fdl_args* handle, const char* name, Value value, std::optional<ArrayForm> form = {},
         const std::shared_ptr<const HandedTable>& table = nullptr) {
  const auto args = resolve(handle);
  const std::string key = not_null(name, "name");
  const std::scoped_lock lock(args->mutex);
  args->args.set(key, std::move(value));
  args->forms.erase(key);
  args->tables.erase(key);
  if (form) args->forms.emplace(key, *form);
  if (table) args->tables.emplace(key, table);
}

std::shared_ptr<const TableFile> table_of(const fdl_args* handle) {
  const auto columns = resolve(handle);
  const std::scoped_lock lock(columns->mutex);
  return table_from_lists(columns->args, columns->forms);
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
  return guarded([&] {
    const auto given = resolve(batch);
    const Value value = value_of(given->batch, not_null(name, "name"));
    set(args, name, value, ArrayForm{given->batch.dtype(), given->batch.shape(0)});
  });
}

fdl_status fdl_args_set_table(fdl_args* args, const char* name, void* arrow_stream,
                              const fdl_args* columns, const fdl_args* options, const char** key) {
  return guarded([&] {
    if (key != nullptr) *key = nullptr;
    // A stream can be read only once, so this much is checked first.
    resolve(args);
    not_null(name, "name");
    const Args given = args_of(options);
    require((arrow_stream == nullptr) != (columns == nullptr),
            "give one of 'arrow_stream' and 'columns', and NULL for the other");
    const auto table = hand_over(
        columns != nullptr ? table_of(columns)
                           : table_from_stream(*static_cast<ArrowArrayStream*>(arrow_stream)),
        given);
    if (key != nullptr) *key = keep_text(table->key);
    set(args, name, table->key.c_str(), std::nullopt, table);
  });
}

void fdl_args_release(fdl_args* args) {
  guarded([&] { take(args); });
}
