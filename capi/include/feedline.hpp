// Feedline for C++17: move-only owners and exceptions over feedline.h, which has the rules of each
// call. Owners may be destroyed in any order. Each has `get()` for the C functions that are not
// wrapped here.
#ifndef FEEDLINE_HPP
#define FEEDLINE_HPP

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "feedline.h"

namespace fdl {

// ---- Errors and warnings ----

// Any status but FDL_OK. If a host function was the cause, what it threw is nested within.
class Error : public std::runtime_error {
 public:
  Error(fdl_status status, const std::string& message) : runtime_error(message), status_(status) {}
  fdl_status status() const noexcept { return status_; }

 private:
  fdl_status status_;
};

inline void check(fdl_status status) {
  if (status != FDL_OK) throw Error(status, fdl_last_error());
}

// It gets each warning once, on the thread of some call.
inline std::atomic<void (*)(const char*)> warning_handler{
    [](const char* text) { std::fprintf(stderr, "Feedline: warning: %s\n", text); }};

namespace detail {

template <auto release>
struct Releaser {
  template <class Handle>
  void operator()(Handle* handle) const noexcept {
    release(handle);
  }
};

template <class Handle, auto release>
using Owner = std::unique_ptr<Handle, Releaser<release>>;

// The result that a C function writes through its last parameter.
template <class Result, class... Parameters, class... Given>
Result result_of(fdl_status (*function)(Parameters...), Given... given) {
  Result result{};
  if constexpr (std::is_class_v<Result>) result.struct_size = sizeof result;
  check(function(given..., &result));
  return result;
}

template <class List, class Convert>
auto map(const List& list, Convert convert) {
  std::vector<decltype(convert(*std::begin(list)))> converted;
  converted.reserve(std::size(list));
  for (const auto& item : list) converted.push_back(convert(item));
  return converted;
}

template <class List>
int64_t count(const List& list) {
  return static_cast<int64_t>(list.size());
}

inline const char* c_str(const std::string& text) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  throw Error(FDL_ERROR_INVALID_ARGUMENT,
              "a null character follows '" + text.substr(0, text.find('\0')) + "'");
}

template <class Item, size_t... I>
std::array<Item, sizeof...(I)> to_array(std::vector<Item>& items, std::index_sequence<I...>) {
  return {std::move(items[I])...};
}

// One output as it is, or N of them as an array.
template <size_t N, class Item>
auto exactly(std::vector<Item> outputs, const std::string& name) {
  if (outputs.size() != N) {
    throw Error(FDL_ERROR_INVALID_ARGUMENT, name + " has " + std::to_string(outputs.size()) +
                                                " outputs, but the call asks for " +
                                                std::to_string(N));
  }
  if constexpr (N == 1) {
    return std::move(outputs[0]);
  } else {
    return to_array(outputs, std::make_index_sequence<N>());
  }
}

inline void show_warnings_of_process() {
  while (const char* text = fdl_next_warning()) warning_handler.load()(text);
}

}  // namespace detail

// ---- The library ----

// Returns the schemas of the plug-in's operators, as JSON.
inline std::string load_plugin(const std::string& path) {
  return detail::result_of<const char*>(fdl_load_plugin, detail::c_str(path));
}

// ---- Batches ----

template <class T>
constexpr fdl_dtype dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "a batch cannot hold this type");
  constexpr fdl_dtype width = sizeof(T) == 8 ? 3 : sizeof(T) / 2;  // The log of the size.
  if (std::is_same_v<T, bool>) return FDL_BOOL;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? FDL_FLOAT32 : FDL_FLOAT64;
  return (std::is_signed_v<T> && !std::is_same_v<T, char> ? FDL_INT8 : FDL_UINT8) + width;
}

// Samples of one dtype, rank, layout and device, each with its own shape.
class Batch {
 public:
  explicit Batch(fdl_batch* owned) noexcept : handle_(owned) {}

  // Uninitialized samples, back to back.
  static Batch create(const fdl_batch_desc& desc) {
    return Batch(detail::result_of<fdl_batch*>(fdl_batch_create, &desc));
  }

  // Your memory, without a copy. `owner` is kept until the last read of it has finished.
  static Batch wrap(const fdl_batch_desc& desc, fdl_stream stream = FDL_STREAM_NONE,
                    std::shared_ptr<const void> owner = nullptr) {
    using Kept = std::shared_ptr<const void>;
    auto kept = std::make_unique<Kept>(std::move(owner));
    const fdl_release_fn release = [](void* context) { delete static_cast<Kept*>(context); };
    Batch batch(detail::result_of<fdl_batch*>(fdl_batch_wrap, &desc, stream, release, kept.get()));
    [[maybe_unused]] const Kept* left_to_release = kept.release();
    return batch;
  }

  // Copies one tensor, whose first axis counts the samples.
  template <class T>
  static Batch from(const std::vector<T>& elements, const std::vector<int64_t>& shape,
                    const std::string& layout = "") {
    double product = 1;  // It cannot overflow, and is exact wherever it could match.
    for (const int64_t extent : shape) product *= static_cast<double>(extent);
    if (shape.empty() || product != static_cast<double>(elements.size())) {
      throw Error(FDL_ERROR_INVALID_ARGUMENT,
                  "the shape must begin with the number of samples, and have the " +
                      std::to_string(elements.size()) + " elements that were given");
    }
    fdl_batch_desc desc = on_cpu<T>(shape[0], detail::count(shape) - 1, shape.data() + 1);
    desc.same_shape = 1;
    desc.layout = detail::c_str(layout);
    Batch batch = create(desc);
    std::copy(elements.begin(), elements.end(), batch.data<T>());
    return batch;
  }

  // Copies samples of one axis, such as the bytes of files. Each is a vector or a string.
  template <class Sample>
  static Batch from_samples(const std::vector<Sample>& samples) {
    using T = typename Sample::value_type;
    const std::vector<int64_t> sizes = detail::map(samples, detail::count<Sample>);
    Batch batch = create(on_cpu<T>(detail::count(samples), 1, sizes.data()));
    T* next = batch.data<T>();
    for (const Sample& sample : samples) next = std::copy(sample.begin(), sample.end(), next);
    return batch;
  }

  fdl_batch* get() const noexcept { return handle_.get(); }
  Batch retain() const { return Batch(detail::result_of<fdl_batch*>(fdl_batch_retain, get())); }

  // None of these waits for the data.
  fdl_batch_props info() const { return detail::result_of<fdl_batch_props>(fdl_batch_info, get()); }
  int64_t size() const { return info().num_samples; }
  fdl_sample_props sample(int64_t index) const {
    return detail::result_of<fdl_sample_props>(fdl_batch_sample, get(), index);
  }
  std::vector<int64_t> shape(int64_t index) const {
    const fdl_sample_props props = sample(index);
    return {props.shape, props.shape + info().ndim};
  }

  // The samples back to back, on the batch's device. On the GPU, `wait` first.
  template <class T>
  T* data() const {
    const fdl_batch_props props = typed<T>();
    if (props.data != nullptr || props.num_bytes == 0) return static_cast<T*>(props.data);
    throw Error(FDL_ERROR_INVALID_ARGUMENT, "the samples do not lie back to back; copy them");
  }

  // Makes the stream's later work wait for the data, or else this thread. The stream may be
  // destroyed at any time, unless the flags have FDL_WAIT_STREAM_OUTLIVES.
  void wait(fdl_stream stream = FDL_STREAM_NONE, uint32_t flags = 0) const {
    check(fdl_batch_wait_with(get(), stream, flags));
  }

  void copy_to(void* destination, int64_t num_bytes, fdl_stream stream = FDL_STREAM_NONE) const {
    check(fdl_batch_copy_to(get(), destination, num_bytes, FDL_DEVICE_AUTO, stream, 0));
  }

  // A copy of the samples back to back, from either device.
  template <class T>
  std::vector<T> to_vector() const {
    const int64_t num_bytes = typed<T>().num_bytes;
    const size_t length = static_cast<size_t>(num_bytes) / sizeof(T);
    // A vector of bool has no array to copy into.
    std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> elements(length);
    copy_to(elements.data(), num_bytes);
    if constexpr (std::is_same_v<T, bool>) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  // A copy of each sample of text, from either device. Zeros that pad one are dropped.
  std::vector<std::string> to_strings() const {
    const std::vector<char> bytes = to_vector<char>();
    std::vector<std::string> strings;
    auto next = bytes.begin();
    for (int64_t i = 0; i < info().num_samples; ++i) {
      const auto end = next + sample(i).num_bytes;
      std::string& text = strings.emplace_back(next, end);
      text.erase(text.find_last_not_of('\0') + 1);
      next = end;
    }
    return strings;
  }

  // Its size, dtype, layout, device, shapes and files.
  std::string to_string() const {
    const void* text = nullptr;
    detail::result_of<int64_t>(fdl_batch_render, get(), "text", nullptr, &text);
    return static_cast<const char*>(text);
  }

 private:
  template <class T>
  static fdl_batch_desc on_cpu(int64_t num_samples, int64_t ndim, const int64_t* shapes) {
    fdl_batch_desc desc{};
    desc.struct_size = sizeof desc;
    desc.num_samples = num_samples;
    desc.dtype = dtype_of<T>();
    desc.ndim = static_cast<int32_t>(ndim);
    desc.device = FDL_DEVICE_CPU;
    desc.shapes = shapes;
    return desc;
  }

  // The floats of 16 bits are read as uint16_t.
  template <class T>
  fdl_batch_props typed() const {
    const fdl_batch_props props = info();
    const bool is_half = props.dtype == FDL_FLOAT16 || props.dtype == FDL_BFLOAT16;
    if (dtype_of<std::remove_const_t<T>>() == (is_half ? FDL_UINT16 : props.dtype)) return props;
    throw Error(FDL_ERROR_WRONG_TYPE, "the elements are read as another type: " + to_string());
  }

  detail::Owner<fdl_batch, fdl_batch_release> handle_;
};

// A batch in a list of inputs. It owns nothing.
struct BatchRef {
  BatchRef(const Batch& batch) noexcept : handle(batch.get()) {}
  const fdl_batch* handle;
};

// ---- Named arguments ----

// An output of an operator in a graph.
struct Node {
  const fdl_graph* graph = nullptr;
  fdl_value value = 0;
};

// A name with a number, a bool, a text or a list of them: {"size", {224, 224}}. In a graph it may
// have a node, which gives a value for each sample.
struct Arg {
  using Ints = std::vector<int64_t>;
  using Floats = std::vector<double>;
  using Texts = std::vector<std::string>;

  Arg(std::string key, Node per_sample) : name(std::move(key)), value(per_sample) {}
  Arg(std::string key, std::string text) : Arg(std::move(key), Texts{std::move(text)}) {}
  Arg(std::string key, std::initializer_list<double> list) : Arg(std::move(key), Floats(list)) {}

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
  Arg(std::string key, T number) : Arg(std::move(key), std::vector<T>{number}) {}

  template <class T>
  Arg(std::string key, std::initializer_list<T> list) : Arg(std::move(key), std::vector<T>(list)) {}

  template <class T>
  Arg(std::string key, const std::vector<T>& list) : name(std::move(key)) {
    if constexpr (std::is_floating_point_v<T>) {
      value = Floats(list.begin(), list.end());
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      value = Ints(list.begin(), list.end());
    } else {
      value = Texts(list.begin(), list.end());
    }
  }

  std::string name;
  std::variant<Ints, Floats, Texts, Node> value;
};

using Args = std::vector<Arg>;

namespace detail {

inline Owner<fdl_args, fdl_args_release> to_handle(const Args& args) {
  Owner<fdl_args, fdl_args_release> handle(result_of<fdl_args*>(fdl_args_create));
  for (const auto& [name, value] : args) {
    if (const auto* ints = std::get_if<Arg::Ints>(&value)) {
      check(fdl_args_set_ints(handle.get(), c_str(name), ints->data(), count(*ints)));
    } else if (const auto* floats = std::get_if<Arg::Floats>(&value)) {
      check(fdl_args_set_floats(handle.get(), c_str(name), floats->data(), count(*floats)));
    } else if (const auto* texts = std::get_if<Arg::Texts>(&value)) {
      const std::vector<const char*> pointers = map(*texts, c_str);
      check(fdl_args_set_strings(handle.get(), c_str(name), pointers.data(), count(pointers)));
    } else {
      throw Error(FDL_ERROR_WRONG_TYPE,
                  "'" + name + "' is a node, which only an operator in a graph takes");
    }
  }
  return handle;
}

}  // namespace detail

// ---- Outputs ----

// The batches of one step. Move one out to keep it.
class Outputs {
 public:
  explicit Outputs(fdl_outputs* owned)
      : handle_(owned), info_(detail::result_of<fdl_outputs_props>(fdl_outputs_info, owned)) {
    for (int64_t i = 0; i < info_.num_outputs; ++i) {
      Batch batch(detail::result_of<fdl_batch*>(fdl_outputs_get, owned, i));
      batches_.push_back(std::move(batch));
    }
  }

  fdl_outputs* get() const noexcept { return handle_.get(); }
  const fdl_outputs_props& info() const noexcept { return info_; }  // Epoch, step, tag, padding.
  size_t size() const noexcept { return batches_.size(); }

  Batch& operator[](size_t index) { return batches_.at(index); }
  const Batch& operator[](size_t index) const { return batches_.at(index); }
  Batch& operator[](const std::string& name) { return batches_[index_of(name)]; }
  const Batch& operator[](const std::string& name) const { return batches_[index_of(name)]; }

  // Where each sample stood in the step, and so in its feeds.
  std::vector<int64_t> places() const { return {info_.places, info_.places + info_.num_places}; }

  // Their texts are valid while this object is.
  std::vector<fdl_skipped_props> skipped() const {
    std::vector<fdl_skipped_props> all;
    all.reserve(static_cast<size_t>(info_.num_skipped));
    for (int64_t i = 0; i < info_.num_skipped; ++i) {
      all.push_back(detail::result_of<fdl_skipped_props>(fdl_outputs_skipped, get(), i));
    }
    return all;
  }

 private:
  size_t index_of(const std::string& name) const {
    const char* const* found = std::find(info_.names, info_.names + size(), name);
    if (found != info_.names + size()) return static_cast<size_t>(found - info_.names);
    throw std::out_of_range("no output is named '" + name + "'");
  }

  detail::Owner<fdl_outputs, fdl_outputs_release> handle_;
  fdl_outputs_props info_;
  std::vector<Batch> batches_;
};

// ---- Host functions ----

// One step's work for a host function. Samples that have been skipped are not part of it.
struct Call {
  Outputs inputs;                              // They are yours to change, or to move to `outputs`.
  std::vector<int64_t> seeds;                  // One for each sample.
  std::vector<Batch> outputs;                  // To be filled, without the bad samples.
  std::map<int64_t, std::string> bad_samples;  // By their index, with what is wrong.
};

// Without a stream, its inputs are ready, and its own GPU work must be done when it returns. With
// one, it queues that work there. An exception fails its step.
struct Function {
  std::function<void(Call&)> compute;
  fdl_stream stream = FDL_STREAM_NONE;
};

// ---- Graphs ----

class Graph {
 public:
  // The options are stored with the graph.
  explicit Graph(const Args& options = {})
      : handle_(detail::result_of<fdl_graph*>(fdl_graph_create, detail::to_handle(options).get())) {
  }

  static Graph from_json(const std::string& json) {
    Graph graph;
    graph.handle_.reset(detail::result_of<fdl_graph*>(fdl_graph_from_json, detail::c_str(json)));
    return graph;
  }

  fdl_graph* get() const noexcept { return handle_.get(); }
  std::string to_json() const { return detail::result_of<const char*>(fdl_graph_to_json, get()); }
  std::string to_dot() const { return detail::result_of<const char*>(fdl_graph_to_dot, get()); }

  // Adds an operator with N outputs: `auto [files, labels] = graph.add<2>("readers.file", ...)`.
  template <size_t N = 1>
  auto add(const std::string& op, const std::vector<Node>& inputs, const Args& args = {}) {
    return detail::exactly<N>(add_any(op, inputs, args), op);
  }

  // The same for any number of outputs.
  std::vector<Node> add_any(const std::string& op, std::vector<Node> inputs,
                            const Args& args = {}) {
    std::vector<const char*> names(inputs.size());
    Args constants;
    for (const Arg& arg : args) {
      if (const Node* per_sample = std::get_if<Node>(&arg.value)) {
        inputs.push_back(*per_sample);
        names.push_back(detail::c_str(arg.name));
      } else {
        constants.push_back(arg);
      }
    }
    std::vector<fdl_value> made(FDL_MAX_OUTPUTS);
    made.resize(static_cast<size_t>(detail::result_of<int64_t>(
        fdl_graph_add, get(), detail::c_str(op), detail::to_handle(constants).get(),
        values_of(inputs).data(), names.data(), detail::count(inputs), made.data(),
        detail::count(made))));
    return detail::map(made, [this](fdl_value value) { return Node{get(), value}; });
  }

  // Adds your own code, with N outputs. `args` are those of the operator `host_function`.
  template <size_t N = 1>
  auto add_function(const std::string& name, const std::vector<Node>& inputs,
                    std::function<void(Call&)> compute, Args args = {},
                    fdl_stream stream = FDL_STREAM_NONE) {
    args.insert(args.end(), {{"name", name}, {"num_outputs", N}});
    auto outputs = add<N>("host_function", inputs, args);
    set_function(name, std::move(compute), stream);
    return outputs;
  }

  // A stored graph holds only a function's name, and gets the code here. Each pipeline takes a
  // copy.
  void set_function(const std::string& name, std::function<void(Call&)> compute,
                    fdl_stream stream = FDL_STREAM_NONE) {
    functions_[detail::c_str(name)] = {std::move(compute), stream};
  }

  void set_outputs(const std::vector<Node>& outputs, const std::vector<std::string>& names = {}) {
    if (!names.empty() && names.size() != outputs.size()) {
      throw Error(FDL_ERROR_INVALID_ARGUMENT, "give a name for each output, or for none");
    }
    const std::vector<const char*> texts = detail::map(names, detail::c_str);
    check(fdl_graph_set_outputs(get(), values_of(outputs).data(),
                                names.empty() ? nullptr : texts.data(), detail::count(outputs)));
  }

 private:
  friend class Pipeline;

  std::vector<fdl_value> values_of(const std::vector<Node>& nodes) const {
    return detail::map(nodes, [this](Node node) {
      if (node.graph == get()) return node.value;
      throw Error(FDL_ERROR_INVALID_ARGUMENT, "a node is not of this graph");
    });
  }

  detail::Owner<fdl_graph, fdl_graph_release> handle_;
  std::map<std::string, Function> functions_;
};

// ---- Pipelines ----

namespace detail {

// A pipeline and the threads that serve its host functions. Its tickets share it.
class Running {
 public:
  Running(const fdl_graph* graph, const Args& options)
      : handle_(result_of<fdl_pipeline*>(fdl_pipeline_create, graph, to_handle(options).get())) {}
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

  ~Running() {
    fdl_pipeline_cancel(get());
    for (std::thread& thread : threads_) thread.join();
  }

  fdl_pipeline* get() const noexcept { return handle_.get(); }

  void start_serving(const std::string& name, const Function& function) {
    threads_.emplace_back([this, name, function] {
      for (fdl_status status = FDL_OK;
           status != FDL_CANCELLED && status != FDL_ERROR_INVALID_HANDLE;) {
        fdl_call_props props{};
        props.struct_size = sizeof props;
        fdl_outputs* inputs = nullptr;
        status = fdl_pipeline_next_call(get(), name.c_str(), FDL_WAIT_FOREVER, &props, &inputs);
        if (status == FDL_OK) serve(function, props, inputs);
      }
    });
  }

  // Calls a C function that delivers a step. It gives nothing for the `expected` statuses.
  template <class Take, class... Given>
  std::optional<Outputs> deliver(std::initializer_list<fdl_status> expected, Take take,
                                 Given... given) {
    fdl_outputs* step = nullptr;
    const fdl_status status = take(get(), given..., &step);
    const std::string message = status == FDL_OK ? "" : fdl_last_error();
    std::optional<Outputs> outputs;
    if (status == FDL_OK) outputs.emplace(step);
    show_warnings();
    if (outputs || std::count(expected.begin(), expected.end(), status) > 0) return outputs;
    const std::exception_ptr cause = status == FDL_ERROR_USER_CODE ? cause_of(message) : nullptr;
    if (!cause) throw Error(status, message);
    try {
      std::rethrow_exception(cause);
    } catch (...) {
      std::throw_with_nested(Error(status, message));
    }
  }

  void show_warnings() {
    show_warnings_of_process();
    const auto props = result_of<fdl_pipeline_props>(fdl_pipeline_info, get());
    for (int64_t next = warnings_shown_; next < props.num_warnings; next = warnings_shown_) {
      if (warnings_shown_.compare_exchange_weak(next, next + 1)) {
        warning_handler.load()(props.warnings[next]);
      }
    }
  }

 private:
  static constexpr size_t kMostCauses = 256;  // A step that is dropped never claims its own.

  // If the library refuses the outputs, it fails the step with that error.
  void serve(const Function& function, const fdl_call_props& props, fdl_outputs* inputs) {
    try {
      Call call = {Outputs(inputs), {props.seeds, props.seeds + props.num_samples}, {}, {}};
      for (size_t i = 0; i < call.inputs.size(); ++i) {
        call.inputs[i].wait(function.stream, FDL_WAIT_STREAM_OUTLIVES);
      }
      function.compute(call);
      const Args report = {
          {"bad_samples", map(call.bad_samples, [](const auto& bad) { return bad.first; })},
          {"messages", map(call.bad_samples, [](const auto& bad) { return bad.second; })}};
      const auto outputs = map(call.outputs, [](const Batch& batch) { return batch.get(); });
      fdl_pipeline_end_call(get(), props.call, outputs.data(), count(outputs), function.stream,
                            to_handle(report).get());
    } catch (const std::exception& error) {
      fail(props.call, error.what());
    } catch (...) {
      fail(props.call, "it threw something that is no std::exception");
    }
  }

  // The call's number in the text leads from the step's error back to the exception.
  void fail(int64_t call, const std::string& what) {
    const std::string mark = " (call " + std::to_string(call) + ")";
    {
      const std::scoped_lock lock(mutex_);
      if (causes_.size() == kMostCauses) causes_.pop_front();
      causes_.emplace_back(mark, std::current_exception());
    }
    fdl_pipeline_end_call(get(), call, nullptr, 0, FDL_STREAM_NONE,
                          to_handle({{"error", what + mark}}).get());
  }

  std::exception_ptr cause_of(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    for (auto it = causes_.begin(); it != causes_.end(); ++it) {
      if (message.find(it->first) == std::string::npos) continue;
      const std::exception_ptr cause = it->second;
      causes_.erase(it);
      return cause;
    }
    return nullptr;
  }

  Owner<fdl_pipeline, fdl_pipeline_release> handle_;
  std::vector<std::thread> threads_;
  std::atomic<int64_t> warnings_shown_{0};
  std::mutex mutex_;
  std::deque<std::pair<std::string, std::exception_ptr>> causes_;
};

inline int64_t to_timeout(std::chrono::milliseconds time) {
  return std::max<int64_t>(time.count(), 0);
}

}  // namespace detail

// The claim to one request's outputs. It keeps the pipeline running until it is collected. If it is
// destroyed first, it waits for the step and drops it, which frees its room in the queue.
class Ticket {
 public:
  Ticket(Ticket&&) noexcept = default;
  Ticket& operator=(Ticket other) noexcept {
    std::swap(pipeline_, other.pipeline_);
    std::swap(number_, other.number_);
    return *this;
  }

  ~Ticket() {
    fdl_outputs* dropped = nullptr;
    if (pipeline_) fdl_pipeline_collect(pipeline_->get(), number_, FDL_WAIT_FOREVER, &dropped);
    fdl_outputs_release(dropped);
  }

  Outputs collect() { return *take(FDL_WAIT_FOREVER); }

  // If the time runs out it gives nothing, and may be called again.
  std::optional<Outputs> try_collect(std::chrono::milliseconds timeout) {
    return take(detail::to_timeout(timeout));
  }

 private:
  friend class Pipeline;

  Ticket(std::shared_ptr<detail::Running> pipeline, int64_t number)
      : pipeline_(std::move(pipeline)), number_(number) {}

  std::optional<Outputs> take(int64_t timeout_ms) {
    if (!pipeline_) throw Error(FDL_ERROR_INVALID_HANDLE, "the ticket has been collected or moved");
    auto outputs = pipeline_->deliver({FDL_TIMEOUT}, fdl_pipeline_collect, number_, timeout_ms);
    if (outputs) pipeline_.reset();
    return outputs;
  }

  std::shared_ptr<detail::Running> pipeline_;
  int64_t number_;
};

// Runs a graph ahead of its caller, with a thread for each host function. Threads may share it. Its
// destructor cancels it, and waits for a function that is running.
class Pipeline {
 public:
  using Inputs = std::vector<std::pair<std::string, BatchRef>>;

  // A range-for goes through the rest of one epoch. After a loop that was left early, the next one
  // begins the next epoch.
  struct End {};
  class Iterator {
   public:
    Outputs& operator*() { return *step_; }
    bool operator!=(End) const { return step_ != nullptr; }

    Iterator& operator++() {
      step_.reset();
      if (was_last_) return *this;
      auto next = pipeline_->deliver({FDL_END}, fdl_pipeline_run_in_loop, epoch_, FDL_WAIT_FOREVER);
      was_last_ = !next || next->info().last_in_epoch != 0;
      if (next) step_ = std::make_unique<Outputs>(std::move(*next));
      return *this;
    }

   private:
    friend Pipeline;

    Iterator(detail::Running& pipeline, int64_t epoch) : pipeline_(&pipeline), epoch_(epoch) {
      ++*this;
    }

    detail::Running* pipeline_;
    int64_t epoch_;
    bool was_last_ = false;
    std::unique_ptr<Outputs> step_;
  };

  // The options override the graph's.
  explicit Pipeline(const Graph& graph, const Args& options = {})
      : running_(std::make_shared<detail::Running>(graph.get(), options)) {
    for (const auto& [name, function] : graph.functions_) running_->start_serving(name, function);
    running_->show_warnings();
  }
  Pipeline(Pipeline&&) noexcept = default;
  Pipeline& operator=(Pipeline&&) noexcept = default;

  fdl_pipeline* get() const noexcept { return running_ ? running_->get() : nullptr; }
  fdl_pipeline_props info() const {
    return detail::result_of<fdl_pipeline_props>(fdl_pipeline_info, get());
  }

  Iterator begin() {
    return {running(), detail::result_of<int64_t>(fdl_pipeline_begin_loop, get(), 0U)};
  }
  End end() const { return {}; }

  // The next step, from epoch to epoch. After a step that has failed comes the one after it.
  Outputs run() { return *running().deliver({}, fdl_pipeline_run, FDL_WAIT_FOREVER); }

  // It gives nothing if the time runs out, or an input that does not block has not been fed.
  std::optional<Outputs> try_run(std::chrono::milliseconds timeout) {
    return running().deliver({FDL_TIMEOUT, FDL_NO_DATA}, fdl_pipeline_run,
                             detail::to_timeout(timeout));
  }

  // Feeds inputs as one step, all or none: `feed({{"images", images}, {"sizes", sizes}})`.
  void feed(const Inputs& inputs, int64_t tag = 0, fdl_stream stream = FDL_STREAM_NONE,
            uint32_t flags = 0) {
    send(inputs, tag, stream, flags, nullptr);
  }

  // Feeds every input, waiting for room. Only the ticket gets this step's outputs or its error.
  [[nodiscard]] Ticket submit(const Inputs& inputs, int64_t tag = 0,
                              fdl_stream stream = FDL_STREAM_NONE, uint32_t flags = 0) {
    if (const int64_t all = info().num_inputs; detail::count(inputs) != all) {
      throw Error(FDL_ERROR_INVALID_ARGUMENT,
                  "a request needs a batch for each of the " + std::to_string(all) + " inputs");
    }
    int64_t number = 0;
    send(inputs, tag, stream, flags | FDL_FEED_TICKET, &number);
    return {running_, number};
  }

  // Which samples the input's next feed has to hold. `indices` is valid until the next such call.
  fdl_feed_props next_feed(const std::string& name) {
    return detail::result_of<fdl_feed_props>(fdl_pipeline_next_feed, get(), detail::c_str(name));
  }

  void end_input(const std::string& name) {
    check(fdl_pipeline_end_input(get(), detail::c_str(name)));
  }

  void set_epoch(int64_t epoch) {
    check(fdl_pipeline_set_epoch(get(), epoch));
    running_->show_warnings();
  }

  // For a pipeline with `external_order`. The options are `batch_sizes`, `rank` and `num_ranks`.
  void set_indices(int64_t epoch, const std::vector<int64_t>& indices, const Args& options = {}) {
    check(fdl_pipeline_set_indices(get(), epoch, indices.data(), detail::count(indices),
                                   detail::to_handle(options).get()));
    running_->show_warnings();
  }

  std::string checkpoint() const {
    return detail::result_of<const char*>(fdl_pipeline_checkpoint, get());
  }

  void restore(const std::string& json) {
    check(fdl_pipeline_restore(get(), detail::c_str(json)));
    running_->show_warnings();
  }

  std::string stats() const { return detail::result_of<const char*>(fdl_pipeline_stats, get()); }

  // Makes every waiting and later call to feed or run throw FDL_CANCELLED.
  void cancel() { check(fdl_pipeline_cancel(get())); }

 private:
  detail::Running& running() const {
    if (!running_) throw Error(FDL_ERROR_INVALID_HANDLE, "the pipeline has been moved from");
    return *running_;
  }

  void send(const Inputs& inputs, int64_t tag, fdl_stream stream, uint32_t flags, int64_t* ticket) {
    const auto names = detail::map(inputs, [](const auto& in) { return detail::c_str(in.first); });
    const auto batches = detail::map(inputs, [](const auto& in) { return in.second.handle; });
    check(fdl_pipeline_feed(get(), batches.data(), names.data(), detail::count(inputs), stream,
                            flags, tag, ticket));
  }

  std::shared_ptr<detail::Running> running_;
};

// ---- Eager calls ----

// An operator to be called on batches. A random one draws anew at each call, and a reader goes on.
class Op {
 public:
  // `inputs` has "" for each of the operator's own inputs, and the name of each argument that gets
  // a value for each sample. A reader has none: {}.
  explicit Op(const std::string& name, const Args& args = {},
              const std::vector<std::string>& inputs = {""})
      : name_(name),
        handle_(detail::result_of<fdl_op*>(
            fdl_op_create, detail::c_str(name), detail::to_handle(args).get(),
            detail::map(inputs, detail::c_str).data(), detail::count(inputs))) {
    // All operators share the count of draws, or two of them would draw the same numbers.
    static fdl_draws* const shared = detail::result_of<fdl_draws*>(fdl_draws_create);
    context.draws = shared;
    detail::show_warnings_of_process();
  }

  fdl_op* get() const noexcept { return handle_.get(); }

  // Runs an operator with N outputs, now.
  template <size_t N = 1>
  auto run(const std::vector<BatchRef>& inputs) const {
    return detail::exactly<N>(run_any(inputs), name_);
  }

  // The same for any number of outputs.
  std::vector<Batch> run_any(const std::vector<BatchRef>& inputs) const {
    const auto handles = detail::map(inputs, [](BatchRef input) { return input.handle; });
    std::vector<fdl_batch*> made(FDL_MAX_OUTPUTS);
    made.resize(static_cast<size_t>(detail::result_of<int64_t>(fdl_op_run, get(), handles.data(),
                                                               detail::count(handles), &context,
                                                               made.data(), detail::count(made))));
    auto outputs = detail::map(made, [](fdl_batch* batch) { return Batch(batch); });
    detail::show_warnings_of_process();
    return outputs;
  }

  fdl_op_context context = FDL_OP_CONTEXT_INIT;  // Its stream, its seed, a reader's batch size.

 private:
  std::string name_;
  detail::Owner<fdl_op, fdl_op_release> handle_;
};

}  // namespace fdl

#endif  // FEEDLINE_HPP
