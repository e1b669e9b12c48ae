// One epoch of training images, with a step of our own that smooths the labels.
//
// usage: augment FOLDER
#include <feedline.hpp>
#include <iostream>

namespace {

void smooth_labels(fdl::Call& call) {
  std::vector<float> targets;
  for (const int32_t label : call.inputs[0].to_vector<int32_t>()) {
    targets.push_back(label == 0 ? 0.05F : 0.95F);
  }
  call.outputs.push_back(fdl::Batch::from(targets, {call.inputs[0].size()}));
}

void load_one_epoch(const char* folder) {
  fdl::Graph graph;
  const auto [file, label] =
      graph.add<2>("readers.file", {}, {{"file_root", folder}, {"random_shuffle", true}});
  fdl::Node image = graph.add("decoders.image", {file}, {{"device", "auto"}});
  image = graph.add("random_resized_crop", {image}, {{"size", {224, 224}}});
  image = graph.add("flip", {image}, {{"horizontal", graph.add("random.coin_flip", {})}});
  const fdl::Node target = graph.add_function("smooth", {label}, smooth_labels);
  graph.set_outputs({image, target}, {"images", "targets"});

  fdl::Pipeline pipeline(graph, {{"batch_size", 32}, {"seed", 1}});
  for (const fdl::Outputs& step : pipeline) {
    const fdl::Batch& images = step["images"];
    const std::vector<int64_t> shape = images.shape(0);
    std::cout << images.size() << " images of " << shape[0] << " x " << shape[1]
              << ", the first with the target " << step["targets"].data<float>()[0] << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: augment FOLDER");
  load_one_epoch(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
