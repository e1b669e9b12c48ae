// The C++ wrapper, feedline.hpp.
#include <future>

#include "feedline.hpp"
#include "gpu_support.h"

extern "C" {
#include "plugin_files.h"
#include "support.h"
}

namespace {

using namespace std::chrono_literals;
using Ints = std::vector<int32_t>;
using Longs = std::vector<int64_t>;

template <class... Owners>
constexpr bool kOnlyMove =
    ((std::is_nothrow_move_constructible_v<Owners> && !std::is_copy_constructible_v<Owners>) &&
     ...);
static_assert(kOnlyMove<fdl::Batch, fdl::Graph, fdl::Op, fdl::Pipeline, fdl::Ticket>);
static_assert(fdl::dtype_of<char>() == FDL_UINT8 && fdl::dtype_of<int16_t>() == FDL_INT16 &&
              fdl::dtype_of<uint32_t>() == FDL_UINT32 && fdl::dtype_of<int64_t>() == FDL_INT64);

template <class Action>
void expect_error(fdl_status status, const char* text, const Action& action) {
  try {
    action();
  } catch (const fdl::Error& error) {
    if (error.status() == status && std::string(error.what()).find(text) != std::string::npos)
      return;
    print_error("got %d: %s\n", error.status(), error.what());
  }
  fail_msg("expected the status %d with '%s'", status, text);
}

fdl::Batch numbers(const Ints& values) { return fdl::Batch::from(values, {std::ssize(values)}); }

// It delivers what the function makes of the input "x".
fdl::Graph graph_of(std::function<void(fdl::Call&)> function, const char* device = "cpu") {
  fdl::Graph graph({{"batch_size", 4}});
  const fdl::Node x = graph.add("external_source", {}, {{"name", "x"}, {"device", device}});
  graph.set_outputs({graph.add_function("mine", {x}, std::move(function))});
  return graph;
}

void pass_on(fdl::Call& call) { call.outputs.push_back(std::move(call.inputs[0])); }

fdl::Outputs run_on(fdl::Pipeline& pipeline, const Ints& values) {
  pipeline.feed({{"x", numbers(values)}});
  return pipeline.run();
}

void eager_calls_take_every_kind_of_argument(void** state) {
  const fdl::Batch images = fdl::Batch::from<uint8_t>({1, 2, 3, 4}, {2, 1, 2, 1}, "HWC");
  const fdl::Op flip("flip", {{"device", device_of(state)}}, {"", "horizontal"});
  const fdl::Batch flipped = flip.run({images, numbers({1, 0})});
  assert_true((flipped.to_vector<uint8_t>() == std::vector<uint8_t>{2, 1, 3, 4}));
  const fdl::Op resize("resize", {{"size", {3, 5.0}}, {"antialias", false}});
  assert_true((resize.run({flipped}).shape(1) == Longs{3, 5, 1}));
  const fdl::Op cast("cast", {{"dtype", FDL_BOOL}});
  assert_true((cast.run({numbers({0, 3})}).to_vector<bool>() == std::vector{false, true}));

  fdl::Op one("random.uniform", {}, {});
  fdl::Op other("random.uniform", {}, {});
  one.context.batch_size = other.context.batch_size = 4;
  assert_true(one.run({}).to_vector<float>() != other.run({}).to_vector<float>());
}

void mistakes_throw(void** /*state*/) {
  fdl::Graph graph;
  const fdl::Node foreign = fdl::Graph().add("random.coin_flip", {});
  expect_error(INVALID, "not of this graph", [&] { graph.add("copy", {foreign}); });
  expect_error(INVALID, "'probability'",
               [&] { graph.add("random.coin_flip", {}, {{"probabilty", 1}}); });
  expect_error(INVALID, "has 1 outputs", [&] { graph.add<2>("random.coin_flip", {}); });
  expect_error(INVALID, "null character", [&] { fdl::load_plugin(std::string("a\0b", 3)); });
  expect_error(INVALID, "3 elements", [] { fdl::Batch::from<float>({1, 2, 3}, {2, 2}); });
  expect_error(FDL_ERROR_WRONG_TYPE, "int32", [] { numbers({1}).to_vector<float>(); });
  expect_error(FDL_ERROR_WRONG_TYPE, "is a node",
               [&] { fdl::Op("flip", {{"vertical", foreign}}); });
}

void text_comes_back_as_strings(void** /*state*/) {
  const std::vector<std::string> captions = {"a cat", "", std::string("dog\0", 4)};
  const std::vector<std::string> expected = {"a cat", "", "dog"};
  assert_true(fdl::Batch::from_samples(captions).to_strings() == expected);
}

void wrapped_memory_is_kept_until_its_last_read(void** /*state*/) {
  fdl::Pipeline pipeline(graph_of(pass_on));
  auto number = std::make_shared<int32_t>(7);
  const std::weak_ptr<int32_t> watch = number;
  const fdl_batch_desc desc = dense_desc(number.get(), FDL_INT32, 1, 0, nullptr);
  pipeline.feed({{"x", fdl::Batch::wrap(desc, FDL_STREAM_NONE, std::move(number))}}, 0,
                FDL_STREAM_NONE, FDL_FEED_NO_COPY);
  assert_true(pipeline.run()[0].to_vector<int32_t>() == Ints{7});
  fdl_batch_release(nullptr);
  assert_true(watch.expired());
}

void a_pipeline_takes_the_programs_own_batches(void** /*state*/) {
  write_text(scratch("own_order/a/x.jpg"), "x");
  write_text(scratch("own_order/b/x.jpg"), "x");
  fdl::Graph graph({{"batch_size", 2}, {"external_order", true}});
  const std::string root = scratch("own_order");
  graph.set_outputs({graph.add<2>("readers.file", {}, {{"file_root", root}})[1]});
  fdl::Pipeline pipeline(graph);
  expect_error(INVALID, "place 0 is 2", [&] { pipeline.set_indices(0, {2}); });
  pipeline.set_indices(0, {1, 0, 1}, {{"batch_sizes", {1, 2}}});
  std::vector<Ints> batches;
  for (const fdl::Outputs& step : pipeline) batches.push_back(step[0].to_vector<int32_t>());
  assert_true((batches == std::vector<Ints>{{1}, {0, 1}}));
}

void a_plugins_reader_loops_skips_warns_and_resumes(void** /*state*/) {
  assert_true(fdl::load_plugin(plugin_path("sample_plugin")).find("sample.lines") !=
              std::string::npos);
  const std::string path = scratch("lines.txt");
  write_file(path.c_str(), "a\nb\0\nc\nd\ne\n", 11);
  fdl::Graph graph({{"batch_size", 2}, {"on_error", "skip"}});
  const auto [text, number] = graph.add<2>("sample.lines", {}, {{"path", path}});
  graph.set_outputs({text, number}, {"text", "number"});

  static int warnings = 0;
  const auto usual = fdl::warning_handler.exchange([](const char*) { ++warnings; });
  fdl::Pipeline pipeline(fdl::Graph::from_json(graph.to_json()));
  std::string all;
  for (const fdl::Outputs& step : pipeline) {
    for (const char letter : step["text"].to_vector<char>()) all += letter;
    if (step.info().step > 0) continue;
    assert_true(step.places() == Longs{0});
    assert_string_equal(step.skipped().at(0).origin, "line 2");
  }
  assert_string_equal(all.c_str(), "acde");
  assert_true(warnings > 0 && warnings == pipeline.info().num_warnings);
  pipeline.run();
  fdl::Pipeline resumed(graph, {{"checkpoint", pipeline.checkpoint()}});
  assert_true((resumed.run()["number"].to_vector<int64_t>() == Longs{3, 4}));
  fdl::warning_handler = usual;

  fdl::Op reader("sample.lines", {{"path", path}, {"shard_id", 1}, {"num_shards", 5}}, {});
  reader.context.batch_size = 1;
  expect_error(FDL_ERROR_BAD_DATA, "zero byte", [&] { reader.run<2>({}); });
}

void a_function_computes_rejects_and_throws(void** state) {
  const auto halve = [](fdl::Call& call) {
    const Ints given = call.inputs[0].to_vector<int32_t>();
    Ints halves;
    for (int64_t i = 0; i < std::ssize(given); ++i) {
      if (given[i] < 0) throw std::domain_error("negative");
      if (given[i] % 2 == 0) halves.push_back(given[i] / 2);
      if (given[i] % 2 != 0) call.bad_samples[i] = "odd";
    }
    call.outputs.push_back(numbers(halves));
  };
  fdl::Graph stored = fdl::Graph::from_json(graph_of(pass_on, device_of(state)).to_json());
  stored.set_function("mine", halve);
  fdl::Pipeline pipeline(stored, {{"on_error", "skip"}});
  bool is_nested = false;
  try {
    run_on(pipeline, {2, -1});
  } catch (const fdl::Error& error) {
    try {
      std::rethrow_if_nested(error);
    } catch (const std::domain_error&) {
      is_nested = error.status() == FDL_ERROR_USER_CODE;
    }
  }
  assert_true(is_nested);
  const fdl::Outputs outputs = run_on(pipeline, {2, 3, 8});
  assert_true((outputs[0].to_vector<int32_t>() == Ints{1, 4} && outputs.places() == Longs{0, 2}));
}

void a_functions_outputs_are_read_after_the_work_on_its_stream(void** /*state*/) {
  need_gpu();
  gpu_prepare();
  cudaStream_t stream = gpu_new_stream();
  const auto fill_late = [stream](fdl::Call& call) {
    gpu_delay(stream, 150);
    gpu_fill(stream, call.inputs[0].data<int32_t>(), call.inputs[0].size(), 42);
    pass_on(call);
  };
  {
    fdl::Graph graph = graph_of(pass_on, "gpu");
    graph.set_function("mine", fill_late, reinterpret_cast<fdl_stream>(stream));
    fdl::Pipeline pipeline(graph);
    assert_true((run_on(pipeline, {1, 2})[0].to_vector<int32_t>() == Ints{42, 42}));
  }
  CUDA(cudaStreamDestroy(stream));
}

void the_destructor_waits_for_a_running_function(void** /*state*/) {
  std::promise<void> entered;
  std::atomic<bool> returned = false;
  {
    fdl::Pipeline pipeline(graph_of([&](fdl::Call& call) {
      entered.set_value();
      std::this_thread::sleep_for(50ms);
      pass_on(call);
      returned = true;
    }));
    pipeline.feed({{"x", numbers({1})}});
    entered.get_future().wait();
  }
  assert_true(returned);
}

void threads_get_their_own_answers_and_dropped_tickets_free_their_room(void** state) {
  fdl::Pipeline pipeline(graph_of(pass_on, device_of(state)), {{"input_queue_depth", 2}});
  const auto ask = [&](int32_t first) {
    int right = 0;
    for (int32_t n = first; n < first + 50; ++n) {
      fdl::Ticket ticket = pipeline.submit({{"x", numbers({n})}}, n);
      if (n % 2 != 0) continue;
      const fdl::Outputs outputs = ticket.collect();
      right += outputs.info().tag == n && outputs[0].to_vector<int32_t>() == Ints{n} ? 1 : 0;
    }
    return right;
  };
  std::array<std::future<int>, 4> clients;
  for (int i = 0; i < 4; ++i) clients[i] = std::async(std::launch::async, ask, 100 * i);
  for (std::future<int>& client : clients) assert_int_equal(client.get(), 25);
  assert_false(pipeline.try_run(0ms).has_value());
}

void a_ticket_outlasts_a_timeout_and_its_pipeline(void** /*state*/) {
  std::promise<void> gate;
  const auto wait_at_gate = [open = gate.get_future().share()](fdl::Call& call) {
    open.wait();
    pass_on(call);
  };
  const std::vector<std::string> files = {"ab", "", "c"};
  fdl::Ticket ticket =
      fdl::Pipeline(graph_of(wait_at_gate)).submit({{"x", fdl::Batch::from_samples(files)}});
  const bool timed_out = !ticket.try_collect(5ms);
  gate.set_value();
  assert_true(timed_out);
  assert_true((ticket.collect()[0].to_vector<char>() == std::vector{'a', 'b', 'c'}));
  expect_error(FDL_ERROR_INVALID_HANDLE, "collected", [&] { ticket.collect(); });
}

}  // namespace

int main() {
  char cpu[] = "cpu";
  char gpu[] = "gpu";
  const CMUnitTest tests[] = {
      cmocka_unit_test_prestate(eager_calls_take_every_kind_of_argument, cpu),
      cmocka_unit_test_prestate(eager_calls_take_every_kind_of_argument, gpu),
      cmocka_unit_test(mistakes_throw),
      cmocka_unit_test(text_comes_back_as_strings),
      cmocka_unit_test(wrapped_memory_is_kept_until_its_last_read),
      cmocka_unit_test(a_pipeline_takes_the_programs_own_batches),
      cmocka_unit_test(a_plugins_reader_loops_skips_warns_and_resumes),
      cmocka_unit_test_prestate(a_function_computes_rejects_and_throws, cpu),
      cmocka_unit_test_prestate(a_function_computes_rejects_and_throws, gpu),
      cmocka_unit_test(a_functions_outputs_are_read_after_the_work_on_its_stream),
      cmocka_unit_test(the_destructor_waits_for_a_running_function),
      cmocka_unit_test_prestate(threads_get_their_own_answers_and_dropped_tickets_free_their_room,
                                cpu),
      cmocka_unit_test_prestate(threads_get_their_own_answers_and_dropped_tickets_free_their_room,
                                gpu),
      cmocka_unit_test(a_ticket_outlasts_a_timeout_and_its_pipeline),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
