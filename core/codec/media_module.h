// Loading the media module for a file that turns up among images or clips of other formats.
#pragma once

#include "base/error.h"
#include "base/module.h"

namespace feedline {

// If the module is not installed the file is a bad sample, as that of any unknown format is.
template <class Hooks>
const Hooks& hooks_for_file(std::string_view purpose) {
  try {
    return module_hooks<Hooks>(purpose);
  } catch (const Error& error) {
    if (error.status() != Status::kNotFound) throw;
    fail(Status::kBadData, error.what());
  }
}

}  // namespace feedline
