// Turning results into what a caller gets.
#pragma once

#include <set>
#include <vector>

#include "exec/node_runner.h"
#include "exec/schedule.h"

namespace feedline {

struct Outputs {
  std::vector<Batch> batches;
  Position position;
  bool last_in_epoch = false;
  int64_t padding = 0;
  std::vector<Skipped> skipped;
  EventPtr done;  // Of all the step's GPU work, if it has any.
};

// Memory that an output must not share, because someone else has it.
using Taken = std::set<const Buffer*>;

// Gives each result memory of its own, and finishes the work. The results are ready to read, as
// Operand::on leaves them.
Outputs hand_over(std::vector<Batch> results, Taken taken, Work& work);

// The same for a step, first leaving out its failed samples and adding its padding.
Outputs collect(const Step& step, std::vector<Batch> results, Taken taken, NodeEnvironment& env);

}  // namespace feedline
