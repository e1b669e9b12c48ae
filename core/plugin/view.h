// A batch as a plug-in sees it, in which samples that are not live have no elements.
#pragma once

#include <string>
#include <vector>

#include "feedline_plugin.h"
#include "op/run_context.h"

namespace feedline::plugin {

// It points into itself, so it stays where it was made.
class View : public fdl_batch_view {
 public:
  // Without the samples that have failed in the context.
  View(const Batch& batch, const RunContext& context);
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View() = default;

  void hide(int64_t sample) noexcept;

  // What a service gives after a failure: as many empty samples as any batch may have.
  static const fdl_batch_view* nothing() noexcept;

 private:
  std::string layout_;
  std::vector<fdl_sample_view> samples_;
};

}  // namespace feedline::plugin
