// io.file.read.
#include <mutex>
#include <numeric>

#include "ops/bytes/samples.h"
#include "ops/readers/storage.h"
#include "ops/readers/whole_files.h"

namespace feedline {
namespace {

constexpr size_t kLongestPath = 8192;

// The store keeps its threads and connections from one batch to the next.
class NodeStore {
 public:
  const Store& get(const Args& args) {
    const std::scoped_lock lock(mutex_);
    if (!opened_) opened_ = std::make_unique<Opened>(args);
    return opened_->store;
  }

 private:
  struct Opened {
    explicit Opened(const Args& args) : store(open_store(args)) {}
    Store store;
  };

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
  check_bytes(ctx.input(), "paths");
  std::vector<std::string_view> names(ctx.size());
  ctx.for_each_sample([&](int64_t i) { names[i] = name_from(bytes_of(ctx.input(), i)); });
  const auto paths = std::make_shared<Paths>();
  if (ctx.args().has("file_root")) paths->root = ctx.args().string("file_root");
  for (const std::string_view name : names) paths->names.push_back(name);
  std::vector<int64_t> indices(names.size());
  std::iota(indices.begin(), indices.end(), 0);
  const Store& store = static_cast<NodeStore*>(ctx.node_state())->get(ctx.args());
  WholeFiles(paths).add_output(store, ctx, indices);

  const auto origins = std::make_shared<std::vector<Origin>>(names.size());
  for (int64_t i = 0; i < ctx.size(); ++i) {
    if (names[i].empty()) continue;
    const std::string& path = (*origins)[i].name = paths->as_given(i);
    if (ctx.failed(i)) ctx.fail_sample(i, ctx.failure(i).within(cat("'", path, "'")));
  }
  ctx.outputs().front().origins = origins;
}

Schema schema() {
  Schema schema("io.file.read",
                "Reads the whole file that each sample names. A file that is missing or forbidden "
                "makes a bad sample.");
  schema.make_node_state = [] { return std::make_shared<NodeStore>(); };
  return schema.input(text_input("filepaths", "Paths or URLs, as UTF-8 in uint8."))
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
