#include "plugin/loader.h"

#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <list>
#include <mutex>

#include "base/process.h"
#include "exec/exit.h"
#include "graph/schemas_json.h"
#include "plugin/code.h"
#include "plugin/definitions.h"
#include "plugin/env.h"

namespace feedline::plugin {
namespace {

namespace fs = std::filesystem;

using InitFunction = decltype(&fdl_plugin_init);
using Library = std::unique_ptr<void, int (*)(void*)>;

struct Loaded {
  InitFunction init;  // It tells a library by whatever path it is reached.
  fs::file_time_type modified;
  std::string schemas;
};

// A forked child inherits it with the operators, so it is used under the fork-safe mutex. Its
// entries never change or go.
std::list<Loaded>& loaded_plugins() {
  static auto* const all = new std::list<Loaded>;
  return *all;
}

const Loaded* find_loaded(InitFunction init) {
  const std::scoped_lock lock(fork_safe_mutex());
  const auto it = std::ranges::find(loaded_plugins(), init, &Loaded::init);
  return it == loaded_plugins().end() ? nullptr : &*it;
}

// The system's loader would crash on a library whose end is missing, as after a broken copy. The
// table of sections comes last in the file.
void check_file(const fs::path& file) {
  require(fs::is_regular_file(file), "it is not a file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) fail_io({errno, std::generic_category()}, "cannot read it");
  Elf64_Ehdr header = {};
  stream.read(reinterpret_cast<char*>(&header), sizeof header);
  require(stream.good() && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0,
          "it is not a shared library");
  const uint64_t end = header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize;
  require(header.e_ident[EI_CLASS] != ELFCLASS64 || end <= fs::file_size(file),
          "the file is cut short: it has ", fs::file_size(file), " of its ", end, " bytes");
}

Library open_library(const fs::path& file) {
  check_file(file);
  Library library(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose);
  if (!library) fail(Status::kInvalidArgument, "the system cannot load it: ", dlerror());
  return library;
}

std::vector<Schema> run_init(InitFunction init, const std::string& label) {
  Definitions definitions;
  Env env(
      {.function = "the init function", .definitions = &definitions, .warn = warn_process(label)});
  int32_t version = 0;
  env.call([&] { version = init(env.services, &env); });
  require(version <= FDL_PLUGIN_ABI_VERSION, "it was built for version ", version,
          " of the plug-in ABI, but this release of Feedline has version ", FDL_PLUGIN_ABI_VERSION,
          "; update Feedline, or build it with this release's feedline_plugin.h");
  require(version >= 1, "its fdl_plugin_init returned ", version,
          ", which is no version of the plug-in ABI; define it with FDL_PLUGIN_INIT");
  return definitions.take();
}

std::string load_file(const std::string& path, const std::string& label) {
  // An absolute path, as the system would search its own folders for a bare name.
  std::error_code cause;
  const fs::path file = fs::canonical(path, cause);
  if (cause) fail_io(cause, "cannot open it");
  const fs::file_time_type modified = fs::last_write_time(file);

  // An init function may load a plug-in that it depends on.
  const std::scoped_lock one_at_a_time(per_process<std::recursive_mutex>());
  Library library = open_library(file);
  const auto init = reinterpret_cast<InitFunction>(dlsym(library.get(), "fdl_plugin_init"));
  require(init != nullptr, "it is no Feedline plug-in, as it does not export fdl_plugin_init");
  if (const Loaded* earlier = find_loaded(init)) {
    if (earlier->modified != modified) {
      warn_process(label)("changed",
                          "the file has changed since it was loaded, but this process keeps the "
                          "old code; start a new one");
    }
    return earlier->schemas;
  }

  std::vector<Schema> schemas = run_init(init, label);
  std::string json = schemas_to_json(schemas);
  std::list<Loaded> entry = {{init, modified, json}};
  register_schemas(std::move(schemas));

  // Nothing can fail from here on.
  std::ignore = library.release();
  stop_before_present_exit_handlers();
  const std::scoped_lock lock(fork_safe_mutex());
  loaded_plugins().splice(loaded_plugins().end(), entry);
  return json;
}

}  // namespace

std::string load(const std::string& path) {
  const std::string label = cat("plug-in '", path, "'");
  try {
    return load_file(path, label);
  } catch (...) {
    throw current_error().within(label);
  }
}

}  // namespace feedline::plugin
