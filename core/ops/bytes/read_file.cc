// io.file.read.
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <numeric>

#include "ops/bytes/samples.h"
#include "ops/readers/storage.h"
#include "ops/readers/whole_files.h"

namespace feedline {
namespace {

constexpr size_t kLongestPath = 8192;

// The sizes that files had when they were last read, by a hash of their names. It may forget one,
// or be wrong: that only costs time. Its pages take memory as they are first written.
class SizeTable {
 public:
  SizeTable() : entries_(static_cast<uint64_t*>(std::calloc(kEntries, sizeof(uint64_t)))) {
    if (!entries_) throw std::bad_alloc();
  }

  // 0 if it is not known.
  uint32_t get(uint64_t hash) const {
    const uint64_t entry = entry_for(hash).load(std::memory_order_relaxed);
    return has_tag(entry, hash) ? static_cast<uint32_t>(entry) : 0;
  }

  void set(uint64_t hash, uint32_t size) const {
    entry_for(hash).store(hash >> 32 << 32 | size, std::memory_order_relaxed);
  }

 private:
  static constexpr size_t kEntries = 1 << 21;  // Room for ImageNet.
  static constexpr size_t kWays = 8;           // One line of the cache.

  struct Free {
    void operator()(uint64_t* entries) const { std::free(entries); }
  };

  static bool has_tag(uint64_t entry, uint64_t hash) { return entry >> 32 == hash >> 32; }

  // The name's own entry, or else a free one, or else one to replace.
  std::atomic_ref<uint64_t> entry_for(uint64_t hash) const {
    uint64_t* ways = entries_.get() + hash % kEntries / kWays * kWays;
    for (size_t k = 0; k < kWays; ++k) {
      const uint64_t entry = std::atomic_ref(ways[k]).load(std::memory_order_relaxed);
      if (entry == 0 || has_tag(entry, hash)) return std::atomic_ref(ways[k]);
    }
    return std::atomic_ref(ways[hash % kWays]);
  }

  std::unique_ptr<uint64_t, Free> entries_;
};

// What a node keeps from one batch to the next.
class NodeState {
 public:
  struct Opened {
    explicit Opened(const Args& args) : store(open_store(args)) {}

    Store store;
    SizeTable sizes;
  };

  const Opened& get(const Args& args) {
    const std::scoped_lock lock(mutex_);
    if (!opened_) opened_ = std::make_unique<Opened>(args);
    return *opened_;
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<Opened> opened_;
};

std::string_view name_from(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\0') + 1);
  if (text.empty()) fail(Status::kBadData, "the path is empty");
  if (text.size() > kLongestPath || text.find('\0') != std::string_view::npos) {
    fail(Status::kBadData, "the sample is no path: it has a zero byte, or over ", kLongestPath,
         " bytes");
  }
  return text;
}

void run(RunContext& ctx) {
  if (ctx.input().dtype() != DType::kInt8) check_bytes(ctx.input(), "paths");
  std::vector<std::string_view> names(ctx.size());
  ctx.for_each_sample([&](int64_t i) { names[i] = name_from(bytes_of(ctx.input(), i)); });
  const auto paths = std::make_shared<Paths>();
  if (ctx.args().has("file_root")) paths->root = ctx.args().string("file_root");
  for (const std::string_view name : names) paths->names.push_back(name);
  std::vector<int64_t> indices(names.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto& [store, sizes] = static_cast<NodeState*>(ctx.node_state())->get(ctx.args());
  const std::hash<std::string_view> hash;
  WholeFiles files(paths);
  for (const int64_t i : indices) files.set_last_size(i, sizes.get(hash(names[i])));
  files.add_output(store, ctx, indices);

  const auto origins = std::make_shared<std::vector<Origin>>(names.size());
  for (int64_t i = 0; i < ctx.size(); ++i) {
    if (names[i].empty()) continue;
    sizes.set(hash(names[i]), ctx.failed(i) ? 0 : files.last_size(i));
    const std::string& path = (*origins)[i].name = paths->as_given(i);
    if (ctx.failed(i)) ctx.fail_sample(i, ctx.failure(i).within(cat("'", path, "'")));
  }
  ctx.outputs().front().origins = origins;
}

Schema schema() {
  Schema schema("io.file.read",
                "Reads the whole file that each sample names. A file that is missing or forbidden "
                "makes a bad sample.");
  schema.make_node_state = [] { return std::make_shared<NodeState>(); };
  return schema.input(text_input("filepaths", "Paths or URLs, as UTF-8 in uint8 or int8."))
      .output({.name = "data", .doc = "The file's bytes: uint8 of rank 1."})
      .arg({.name = "file_root",
            .type = ArgType::kString,
            .doc = "What the paths are relative to. By default the working folder.",
            .is_path = true})
      .args(storage_args())
      .cpu(run);
}

const Registration kReadFile(schema());

}  // namespace
}  // namespace feedline
