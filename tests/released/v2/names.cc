// Uses each public name that feedline.hpp had in the second release. It is compiled, and never run.
#include "feedline.hpp"

namespace released {

template <class Expected>
void expect(const Expected& /*value*/) {}

void use_library() {
  fdl::check(FDL_OK);
  expect<fdl_status>(fdl::Error(FDL_END, "message").status());
  expect<std::runtime_error>(fdl::Error(FDL_END, "message"));
  fdl::warning_handler = [](const char* /*text*/) {};
  expect<std::string>(fdl::load_plugin("path"));
  static_assert(fdl::dtype_of<float>() == FDL_FLOAT32);
}

void use_batch(const fdl_batch_desc& desc, fdl_batch* owned, void* memory) {
  const fdl::Batch batch(owned);
  expect<fdl::Batch>(fdl::Batch::create(desc));
  expect<fdl::Batch>(fdl::Batch::wrap(desc));
  expect<fdl::Batch>(fdl::Batch::wrap(desc, FDL_STREAM_NONE, std::make_shared<int>()));
  expect<fdl::Batch>(fdl::Batch::from(std::vector<int>{1}, {1}));
  expect<fdl::Batch>(fdl::Batch::from(std::vector<float>{1}, {1, 1}, "W"));
  expect<fdl::Batch>(fdl::Batch::from_samples(std::vector<std::string>{"text"}));
  expect<fdl::Batch>(batch.retain());
  expect<fdl_batch*>(batch.get());
  expect<fdl_batch_props>(batch.info());
  expect<int64_t>(batch.size());
  expect<fdl_sample_props>(batch.sample(0));
  expect<std::vector<int64_t>>(batch.shape(0));
  expect<float*>(batch.data<float>());
  expect<std::vector<float>>(batch.to_vector<float>());
  expect<std::vector<std::string>>(batch.to_strings());
  expect<std::string>(batch.to_string());
  expect<const fdl_batch*>(fdl::BatchRef(batch).handle);
  batch.wait();
  batch.wait(FDL_STREAM_NONE, FDL_WAIT_STREAM_OUTLIVES);
  batch.copy_to(memory, 1);
  batch.copy_to(memory, 1, FDL_STREAM_NONE);
}

void use_outputs(fdl_outputs* owned) {
  fdl::Outputs outputs(owned);
  expect<fdl_outputs*>(outputs.get());
  expect<fdl_outputs_props>(outputs.info());
  expect<size_t>(outputs.size());
  expect<fdl::Batch>(fdl::Batch(std::move(outputs[0])));
  expect<fdl::Batch>(std::as_const(outputs)["name"]);
  expect<std::vector<int64_t>>(outputs.places());
  expect<std::vector<fdl_skipped_props>>(outputs.skipped());
}

void compute(fdl::Call& call) {
  expect<std::vector<int64_t>>(call.seeds);
  call.outputs.push_back(std::move(call.inputs[0]));
  call.bad_samples[0] = "why";
}

void use_graph() {
  fdl::Graph graph({{"batch_size", 1}});
  const auto [files, labels] = graph.add<2>("readers.file", {});
  const fdl::Args args = {{"flag", true},      {"dtype", FDL_UINT8},
                          {"text", "a"},       {"ints", {1, 2}},
                          {"floats", {1, .5}}, {"texts", std::vector<std::string>{"a"}},
                          {"node", labels}};
  const fdl::Node node = graph.add("operator", {files}, args);
  expect<fdl_value>(node.value);
  expect<std::string>(args[0].name);
  expect<std::vector<fdl::Node>>(graph.add_any("operator", {node}, args));
  expect<fdl::Node>(graph.add_function("name", {node}, compute));
  expect<fdl::Node>(graph.add_function<2>("name", {node}, compute, args, FDL_STREAM_NONE)[1]);
  graph.set_function("name", compute);
  graph.set_function("name", compute, FDL_STREAM_NONE);
  graph.set_outputs({node});
  graph.set_outputs({node}, {"name"});
  expect<fdl_graph*>(graph.get());
  expect<std::string>(graph.to_dot());
  expect<fdl::Graph>(fdl::Graph::from_json(graph.to_json()));
}

void use_pipeline(const fdl::Graph& graph, const fdl::Batch& batch) {
  const std::chrono::milliseconds timeout(1);
  const fdl::Pipeline::Inputs inputs = {{"name", batch}};
  fdl::Pipeline pipeline(graph);
  pipeline = fdl::Pipeline(graph, {{"batch_size", 1}});
  for (const fdl::Outputs& step : pipeline) expect<fdl::Outputs>(step);
  expect<fdl_pipeline*>(pipeline.get());
  expect<fdl_pipeline_props>(pipeline.info());
  expect<fdl::Outputs>(pipeline.run());
  expect<std::optional<fdl::Outputs>>(pipeline.try_run(timeout));
  expect<fdl_feed_props>(pipeline.next_feed("name"));
  expect<std::string>(pipeline.stats());
  pipeline.feed(inputs);
  pipeline.feed(inputs, 1, FDL_STREAM_NONE, FDL_FEED_LAST);
  fdl::Ticket ticket = pipeline.submit(inputs);
  ticket = pipeline.submit(inputs, 1, FDL_STREAM_NONE, FDL_FEED_NO_WAIT);
  expect<std::optional<fdl::Outputs>>(ticket.try_collect(timeout));
  expect<fdl::Outputs>(ticket.collect());
  pipeline.end_input("name");
  pipeline.set_epoch(1);
  pipeline.set_indices(1, {0, 1});
  pipeline.set_indices(1, {0, 1}, {{"batch_sizes", 2}});
  pipeline.restore(pipeline.checkpoint());
  pipeline.cancel();
}

void use_op(const fdl::Batch& batch) {
  fdl::Op op("operator", {{"flag", true}}, {"", "argument"});
  op.context.batch_size = 1;
  expect<fdl_op*>(fdl::Op("operator").get());
  expect<fdl::Batch>(op.run({batch, batch}));
  expect<fdl::Batch>(op.run<2>({batch, batch})[1]);
  expect<std::vector<fdl::Batch>>(op.run_any({batch, batch}));
}

}  // namespace released
