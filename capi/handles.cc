#include "handles.h"

#include <atomic>
#include <string_view>
#include <unordered_map>

#include "base/process.h"

namespace feedline::capi {
namespace {

// Not per process: a child goes on from its parent's count, so inherited handles stay unknown.
std::atomic<uintptr_t> next_handle{0x1000};
constexpr uintptr_t kHandleStep = 16;

struct Entry {
  std::string_view kind;
  std::shared_ptr<void> object;
};
using Entries = std::unordered_map<uintptr_t, Entry>;

struct ProcessTable {
  uintptr_t first = next_handle;
  std::mutex mutex;
  Entries entries;
};

// The handles of one kind, locked.
struct Table {
  std::unique_lock<std::mutex> lock;
  Entries& entries;
  uintptr_t first;  // Lower handles were made before this process was forked.
};

// Draws hold no thread, no CUDA state and no lock of their own, so a forked child can keep them.
Table table_of(std::string_view kind) {
  if (kind != fdl_draws::kName) {
    auto& table = per_process<ProcessTable>();
    return {std::unique_lock(table.mutex), table.entries, table.first};
  }
  std::unique_lock lock(fork_safe_mutex());
  static auto& inherited = *new Entries();  // Outlives the exit handlers.
  return {std::move(lock), inherited, 0};
}

}  // namespace

uintptr_t add_handle(const char* kind, std::shared_ptr<void> object) {
  const Table table = table_of(kind);
  const uintptr_t handle = next_handle.fetch_add(kHandleStep);
  table.entries.emplace(handle, Entry{kind, std::move(object)});
  return handle;
}

std::shared_ptr<void> find_handle(const char* kind, uintptr_t handle) {
  if (handle == 0) fail(Status::kInvalidHandle, "the ", kind, " handle is null");
  const Table table = table_of(kind);
  const auto it = table.entries.find(handle);
  if (it == table.entries.end()) {
    fail(Status::kInvalidHandle, "the ", kind, " handle ",
         fork_depth() > 0 && handle < table.first
             ? "was inherited through fork; make a new one in this process"
             : "has been released, or never was one");
  }
  if (it->second.kind != kind) {
    fail(Status::kInvalidHandle, "the ", kind, " handle is really one of ", it->second.kind);
  }
  return it->second.object;
}

std::shared_ptr<void> remove_handle(const char* kind, uintptr_t handle) {
  const Table table = table_of(kind);
  const auto it = table.entries.find(handle);
  if (it == table.entries.end() || it->second.kind != kind) return nullptr;
  return std::move(table.entries.extract(it).mapped().object);
}

}  // namespace feedline::capi
