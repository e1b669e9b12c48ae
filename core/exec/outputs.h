// Turning results into what a caller gets.
#pragma once

#include <set>
#include <vector>

#include "dataset/schedule.h"
#include "exec/node_runner.h"

namespace feedline {

struct Outputs {
  std::vector<Batch> batches;
  Position position;
  bool last_in_epoch = false;
  int64_t padding = 0;
  std::vector<Skipped> skipped;
  std::vector<int64_t> places;  // For each sample, its slot in the step.
  int64_t tag = 0;
  EventPtr done;  // Marks the end of the step's GPU work, if it has any.
};

using BufferSet = std::set<const Buffer*>;

// Gives each result memory of its own, which is none of the buffers `in_use` by someone else, and
// finishes the work. The results are ready to read, as Operand::on leaves them.
Outputs hand_over(std::vector<Batch> results, BufferSet in_use, Work& work);

// The same for a step, first leaving out its failed samples and adding its padding.
Outputs collect(const Step& step, std::vector<Batch> results, BufferSet in_use,
                NodeEnvironment& env);

}  // namespace feedline
