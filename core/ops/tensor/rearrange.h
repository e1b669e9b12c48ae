// Making an operator's output from blocks, on either device.
#pragma once

#include "op/run_context.h"
#include "ops/tensor/block.h"

namespace feedline::tensor {

// Writes the blocks, of which each sample has equally many, into the output.
void write_blocks(RunContext& ctx, const Batch& output, const std::vector<Block>& blocks,
                  const std::vector<uint64_t>& fill_table = {});

// Adds an output whose samples are blocks of `source`, and shares its memory if they are all dense.
// `block_of` is called as by `for_each_sample`, and may add to the table.
void add_rearranged(RunContext& ctx, const Batch& source, const SampleType& type,
                    const std::function<Block(int64_t)>& block_of,
                    const std::vector<uint64_t>& fill_table = {});

}  // namespace feedline::tensor
