// The functions of one of a plug-in's operators or readers, called as the runtime calls its own.
#pragma once

#include <atomic>
#include <span>

#include "feedline_plugin.h"
#include "op/run_context.h"

namespace feedline::plugin {

// What is given to a reader's `read` beyond what an operator gets.
struct Reading {
  const void* data_set;
  std::span<const int64_t> indices;
};

// Any number of threads may use it.
class Code {
 public:
  // A reader's `read` stands in the definition's `cpu`. The schema has no functions of its own.
  Code(Schema schema, const fdl_operator_def& def) : schema_(std::move(schema)), def_(def) {}

  const Schema& schema() const { return schema_; }

  void check(const GivenArgs& given) const;
  void load_kernels(int gpu) const;

  // The CPU code or the GPU code, as the context asks.
  void run(RunContext& context, const Reading* reading = nullptr) const;

 private:
  Schema schema_;
  fdl_operator_def def_;
  mutable std::atomic<bool> has_run_on_cpu_ = false;
  mutable std::atomic<bool> has_run_on_gpu_ = false;
};

// For Env::Parts: warnings that belong to no pipeline, starting with the label.
std::function<void(std::string_view, std::string_view)> warn_process(std::string_view label);

}  // namespace feedline::plugin
