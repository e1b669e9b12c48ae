// Modules: the parts of Feedline that need heavy libraries, and are loaded when first used.
//
// A module is libfeedline_NAME.so, beside this library. It exports structs of function pointers,
// its hooks, each declared by the part of the core that calls it:
//
//   struct TableHooks {
//     static constexpr HooksName kName = {"arrow", "fdl_table_hooks"};
//     std::unique_ptr<TableFile> (*open)(...);
//   };
//
// Hooks are private to one release, and both sides share one C++ runtime. So they take and return
// C++ objects, and throw Error. A module has its own copy of the core's code that it calls, which
// must therefore keep no state; what depends on state is passed to it as a parameter.
#pragma once

#include <atomic>
#include <string_view>

// In a module: FDL_MODULE_EXPORT const TableHooks fdl_table_hooks = {...};
#define FDL_MODULE_EXPORT extern "C" [[gnu::visibility("default")]]

namespace feedline {

struct HooksName {
  const char* module;
  const char* symbol;
};

// Loads the module, for good. If it is missing the error, which is never a sample's fault, begins
// with `purpose`, such as "reading a table's files", and names the package to install.
const void* find_hooks(const HooksName& name, std::string_view purpose);

template <class Hooks>
const Hooks& module_hooks(std::string_view purpose) {
  static constinit std::atomic<const void*> found = nullptr;
  if (found == nullptr) found = find_hooks(Hooks::kName, purpose);
  return *static_cast<const Hooks*>(found.load());
}

}  // namespace feedline
