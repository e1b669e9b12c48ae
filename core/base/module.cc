#include "base/module.h"

#include <dlfcn.h>

#include <cctype>
#include <filesystem>

#include "base/error.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

fs::path find_own_folder() {
  Dl_info info = {};
  dladdr(reinterpret_cast<void*>(&find_own_folder), &info);
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(info.dli_fname, ignored), ignored).parent_path();
}

// Found as the library is loaded, since its path may be relative to the working directory.
const fs::path& own_folder = *new fs::path(find_own_folder());

std::string packages_of(const std::string& module) {
  std::string capitalized = module;
  capitalized[0] = static_cast<char>(std::toupper(capitalized[0]));
  return cat("version " FEEDLINE_VERSION " of the package feedline-", module,
             " (for .NET, Feedline.", capitalized, "); see docs/installing.md");
}

template <class... Parts>
[[noreturn]] void fail_to_load(Status status, const Parts&... parts) {
  throw Error(status, cat(parts...), Fault::kOther);
}

}  // namespace

const void* find_hooks(const HooksName& name, std::string_view purpose) {
  const fs::path file = own_folder / cat("libfeedline_", name.module, ".so");
  const std::string need = cat(purpose, " needs Feedline's ", name.module, " module");
  // The file need not exist any more: Java loads its libraries from a folder that it then deletes.
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string cause = dlerror();
    if (std::error_code ignored; !fs::exists(file, ignored)) {
      fail_to_load(Status::kNotFound, need, ", but there is no ", file.string(), ". Install ",
                   packages_of(name.module));
    }
    fail_to_load(Status::kIo, need, ", which the system cannot load: ", cause, ". Install ",
                 packages_of(name.module));
  }
  const auto* const release = static_cast<const char*>(dlsym(library, "fdl_module_release"));
  const void* const hooks = dlsym(library, name.symbol);
  if (release == nullptr || std::string_view(release) != FEEDLINE_VERSION || hooks == nullptr) {
    fail_to_load(Status::kIo, need, ", but ", file.string(), " belongs to another release (",
                 release == nullptr ? "unknown" : release, "). Install ", packages_of(name.module));
  }
  return hooks;
}

}  // namespace feedline
