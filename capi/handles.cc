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

struct Table {
  struct Entry {
    std::string_view kind;
    std::shared_ptr<void> object;
  };

  uintptr_t first = next_handle;
  std::mutex mutex;
  std::unordered_map<uintptr_t, Entry> entries;
};

}  // namespace

uintptr_t add_handle(const char* kind, std::shared_ptr<void> object) {
  auto& table = per_process<Table>();
  const uintptr_t handle = next_handle.fetch_add(kHandleStep);
  const std::scoped_lock lock(table.mutex);
  table.entries.emplace(handle, Table::Entry{kind, std::move(object)});
  return handle;
}

std::shared_ptr<void> find_handle(const char* kind, uintptr_t handle) {
  if (handle == 0) fail(Status::kInvalidHandle, "the ", kind, " handle is null");
  auto& table = per_process<Table>();
  const std::scoped_lock lock(table.mutex);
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
  auto& table = per_process<Table>();
  const std::scoped_lock lock(table.mutex);
  const auto it = table.entries.find(handle);
  if (it == table.entries.end() || it->second.kind != kind) return nullptr;
  return std::move(table.entries.extract(it).mapped().object);
}

}  // namespace feedline::capi
