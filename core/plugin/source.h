// The data set of a plug-in's reader.
#pragma once

#include <memory>

#include "dataset/source.h"
#include "plugin/code.h"

namespace feedline::plugin {

// Runs the definition's `open`. The arguments have their defaults.
std::unique_ptr<Source> open_source(std::shared_ptr<const Code> code, const fdl_reader_def& def,
                                    const Args& args);

}  // namespace feedline::plugin
