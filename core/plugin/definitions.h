// The operators and readers that a plug-in's init function defines, as schemas with their code.
#pragma once

#include <vector>

#include "feedline_plugin.h"
#include "op/schema.h"

namespace feedline::plugin {

class Definitions {
 public:
  void add_operator(const fdl_operator_def* given);
  void add_reader(const fdl_reader_def* given);

  // Sorted by name. Refuses a name that could not stand beside the operators that there are.
  std::vector<Schema> take();

 private:
  std::vector<Schema> schemas_;
};

}  // namespace feedline::plugin
