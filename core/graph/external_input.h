// The built-in node `external_source`: what it declares, and checking feeds against that.
#pragma once

#include <optional>
#include <string>

#include "data/batch.h"
#include "op/fed_operator.h"

namespace feedline {

// Whether it is fed: `external_source`, or one of op/fed_operator.h.
bool is_external_input(const Schema& schema);

struct ExternalInput {
  // `args` have their defaults.
  ExternalInput(std::string name, Device device, const Args& args, SplitFeed splitter = nullptr);

  // One that takes anything.
  ExternalInput(std::string name, Device device) : name(std::move(name)), device(device) {}

  // The batch with the declared layout. Throws if it is not what was declared.
  Batch conform(Batch batch, int64_t batch_size) const;

  std::string name;
  Device device;
  std::optional<DType> dtype;
  std::optional<int> rank;
  std::string layout;
  bool blocking = false;
  bool no_copy = false;
  bool repeats_last = false;
  bool read_by_gpu = false;  // Then a host copy of a feed is best made in pinned memory.

  // If set, each feed becomes several steps. It stays on the host, for its node's code to read.
  SplitFeed splitter = nullptr;
  Args args;
};

}  // namespace feedline
