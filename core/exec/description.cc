#include "exec/description.h"

#include "graph/external_input.h"

namespace feedline {

void Description::add_node(const Node& node, std::shared_ptr<const Reader> reader) {
  if (is_external_input(*node.schema)) inputs.push_back(node.name);
  if (reader) readers.add(std::move(reader));
}

void Description::set_gpu(std::shared_ptr<Gpu> chosen) {
  device_name = chosen->name();
  gpu = std::move(chosen);
}

Identity Description::identity() const {
  const Reader* reader = readers.first();
  return {graph.value(), readers.fingerprint(), reader != nullptr ? reader->source().size() : 0};
}

}  // namespace feedline
