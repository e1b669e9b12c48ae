#include "exec/description.h"

#include "base/error.h"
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
  // They have no part in the position, so one may come or go with a change of the graph.
  Fingerprint nodes = graph;
  for (const auto& independent : readers.independent()) {
    nodes.add(static_cast<int64_t>(independent->fingerprint()));
  }
  return {nodes.value(), readers.fingerprint(), reader != nullptr ? reader->source().size() : 0};
}

void Description::check_identity(const Identity& stored) const {
  const Identity own = identity();
  require(stored.data_set_size == own.data_set_size, "the checkpoint is of another data set, of ",
          stored.data_set_size, " samples; this one has ", own.data_set_size);
  require(stored.data_set == own.data_set,
          "the checkpoint is of another data set: the samples' names, labels or order differ");
  require(stored.graph == own.graph || allows_changed_graph,
          "the checkpoint is of another graph: the operators or their arguments differ",
          readers.independent().empty() ? "" : ", or the samples of an independent reader",
          "; the pipeline option allow_changed_graph=true accepts that");
}

}  // namespace feedline
