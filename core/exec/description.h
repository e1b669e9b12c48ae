// What a pipeline consists of: its GPU, readers, inputs and outputs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "dataset/readers.h"
#include "exec/checkpoint.h"
#include "graph/options.h"

namespace feedline {

// A pipeline never changes the one that it has published, so any thread may read it. A debug
// pipeline, which learns what it is during its first step, publishes a fuller copy instead.
struct Description {
  explicit Description(const Options& options)
      : readers(options.batch_size, options.last_batch, options.seed, options.order),
        allows_changed_graph(options.allow_changed_graph) {}

  // Notes a node that runs. `reader` is null unless it is one.
  void add_node(const Node& node, std::shared_ptr<const Reader> reader);

  void set_gpu(std::shared_ptr<Gpu> chosen);

  // The first call goes through the whole data set.
  Identity identity() const;

  // Throws unless a checkpoint with this identity may be restored. It may take as long.
  void check_identity(const Identity& stored) const;

  std::shared_ptr<Gpu> gpu;  // Null if no node runs on one.
  std::string device_name = "CPU";
  Readers readers;
  bool allows_changed_graph;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Fingerprint graph;      // Of every node, whether it runs or not.
  bool complete = false;  // Nothing more will be learnt.
};

}  // namespace feedline
