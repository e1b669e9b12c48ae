#include "ops/readers/records/record_source.h"

#include <algorithm>
#include <cstring>

#include "base/copy_past_cache.h"
#include "ops/readers/read_samples.h"
#include "ops/readers/records/record_index.h"
#include "ops/readers/storage.h"
#include "ops/readers/streamed_shards.h"

namespace feedline {
namespace {

using MakeOutputs = std::function<void(RunContext&, const Records&)>;

// ---- By index ----

class IndexedRecords final : public Source {
 public:
  IndexedRecords(const RecordFormat& format, std::shared_ptr<const Store> store,
                 std::shared_ptr<const Paths> paths, RecordIndex index)
      : record_in_(format.framing.record_in),
        make_outputs_(format.make_outputs),
        store_(std::move(store)),
        paths_(std::move(paths)),
        index_(std::move(index)) {
    for (const RecordFile& file : index_.files) starts_.push_back(size() + std::ssize(file.frames));
  }

  int64_t size() const override { return starts_.back(); }
  std::span<const std::string> class_names() const override { return {}; }
  std::span<const std::string> warnings() const override { return index_.damage.warnings; }
  const Error* damage() const override { return index_.damage.cause(); }

  std::string name_of(int64_t index) const override {
    const int64_t file = file_of(index);
    return paths_->as_given(file).append(":").append(std::to_string(index - starts_[file]));
  }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    paths_->add_to(hash);
    for (const RecordFile& file : index_.files) hash.add(std::ssize(file.frames));
    return hash.value();
  }

  // The frames are read to where outputs go, so that a photo is not copied again.
  void read(RunContext& context, std::span<const int64_t> indices) const override {
    const auto job = std::make_shared<Job>();
    for (const int64_t index : indices) {
      const int64_t file = file_of(index);
      job->places.push_back({file, index_.files[file].version.size,
                             index_.files[file].frames[index - starts_[file]]});
    }
    job->frames = context.add_output({DType::kUint8, 1},
                                     [&](int64_t i) { return Shape{job->places[i].frame.size}; });
    context.outputs().pop_back();
    job->records.resize(indices.size());
    read_samples(
        *store_, context,
        [job, paths = paths_, record_in = record_in_](const FileSystem& files, int64_t i) {
          const Place& place = job->places[i];
          const std::unique_ptr<File> file = files.open(paths->absolute(place.file));
          const std::span frame(job->frames.data<char>(i), place.frame.size);
          try {
            file->read(place.frame.offset, frame.data(), place.frame.size);
            job->records[i] = record_in(frame);
          } catch (const Error& error) {
            if (error.fault() == Fault::kBadSample) require_same_size(*file, place);
            throw;
          }
          require_same_size(*file, place);
        },
        [&](int64_t i) { return kSystemCallCost + job->places[i].frame.size; });
    make_outputs_(context, {std::move(job->records), job->frames.buffer()});
  }

 private:
  struct Place {
    int64_t file;
    int64_t file_size;
    Extent frame;
  };

  struct Job {
    std::vector<Place> places;
    Batch frames;
    std::vector<std::string_view> records;
  };

  static void require_same_size(const File& file, const Place& place) {
    if (file.version().size == place.file_size) return;
    fail_bad_file("the shard has changed since the pipeline was built");
  }

  int64_t file_of(int64_t index) const {
    return std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
  }

  std::string_view (*record_in_)(std::span<char>);
  MakeOutputs make_outputs_;
  std::shared_ptr<const Store> store_;
  std::shared_ptr<const Paths> paths_;
  RecordIndex index_;
  std::vector<int64_t> starts_ = {0};  // Each file's first record, and then the size.
};

// ---- In blocks ----

// A sample's one part is its record.
class RecordStream final : public SampleStream {
 public:
  RecordStream(std::unique_ptr<ByteStream> bytes, const Framing& framing)
      : bytes_(std::move(bytes)), framing_(framing) {
    detect_compression(*bytes_, framing_);
  }

  bool next(StreamedSample* sample, Rows& /*rows*/) override {
    frame_.clear();
    const int64_t start = bytes_->position();
    try {
      if (!framing_.next_frame(*bytes_, sample != nullptr ? &frame_ : nullptr)) return false;
    } catch (const Error& error) {
      throw error.within(cat("record ", count_, ", at byte ", start));
    }
    ++count_;
    if (sample == nullptr) return true;
    std::string_view record;
    try {
      record = framing_.record_in(frame_);
    } catch (const Error& error) {
      sample->failure = error;
    }
    sample->parts = {packer_.keep(record, frame_)};
    return true;
  }

  const ByteStream& bytes() const override { return *bytes_; }
  int64_t offset() const override { return bytes_->position(); }

  void move_to(int64_t offset, int64_t sample) override {
    bytes_->move_to(offset);
    count_ = sample;
  }

 private:
  std::unique_ptr<ByteStream> bytes_;
  const Framing& framing_;
  std::string frame_;  // The latest.
  BytePacker packer_;
  int64_t count_ = 0;
};

class StreamedRecords final : public StreamedSource {
 public:
  StreamedRecords(StreamedSet set, MakeOutputs make_outputs)
      : StreamedSource(std::move(set)), make_outputs_(std::move(make_outputs)) {}

 private:
  void assemble(RunContext& context,
                std::span<const StreamedSample* const> samples) const override {
    Records records = {std::vector<std::string_view>(samples.size())};
    context.for_each_sample([&](int64_t i) { records.all[i] = samples[i]->parts[0].bytes; });
    make_outputs_(context, records);
  }

  MakeOutputs make_outputs_;
};

StreamedSet in_blocks(const Args& args, std::shared_ptr<const Store> store, Expanded shards,
                      RecordIndex index) {
  std::vector<int64_t> counts;
  int64_t bytes = 0;
  for (const RecordFile& file : index.files) {
    counts.push_back(std::ssize(file.frames));
    for (const Extent frame : file.frames) bytes += frame.size;
  }
  StreamedSet set = indexed_in_blocks(args, std::move(store), std::move(shards), counts, bytes);
  std::ranges::move(index.damage.warnings, std::back_inserter(set.warnings));
  set.damage = std::move(index.damage.first);
  return set;
}

std::unique_ptr<Source> open_records(const Args& args, const RecordFormat& format) {
  const std::shared_ptr<const Store> store(new Store(open_store(args)));
  Expanded shards = find_files(*store, args.strings("path"), format.typical_names);
  const OpenStream open = [&framing = format.framing](std::unique_ptr<ByteStream> bytes) {
    return std::make_unique<RecordStream>(std::move(bytes), framing);
  };
  if (is_streamed(args)) {
    return std::make_unique<StreamedRecords>(open_streamed(args, store, std::move(shards), open),
                                             format.make_outputs);
  }
  const bool has_index = args.has("index_path") && !args.has("proportions");
  if (!has_index) require_worth_indexing(args, shards.paths);
  const Paths index_paths =
      has_index ? find_files(*store, args.strings("index_path"), {}).paths : Paths();
  const auto paths = std::make_shared<const Paths>(shards.paths);
  RecordIndex index = index_records(*store, paths, index_paths, format.framing);
  if (args.has("proportions") || std::ranges::any_of(index.files, &RecordFile::is_compressed)) {
    StreamedSet set = in_blocks(args, store, std::move(shards), std::move(index));
    set.open = open_by_stream(set, args, open);
    return std::make_unique<StreamedRecords>(std::move(set), format.make_outputs);
  }
  std::ranges::move(advice_for_indexed(args, *paths), std::back_inserter(index.damage.warnings));
  return std::make_unique<IndexedRecords>(format, store, paths, std::move(index));
}

void check_index_path(const GivenArgs& given) {
  if (is_streamed(given.values)) return given.warn_if_given("index_path", "with 'stream'");
  if (given.has("proportions")) given.warn_if_given("index_path", "with 'proportions'");
}

}  // namespace

void Records::add_bytes(RunContext& context, const std::vector<std::string_view>& parts) const {
  const SampleType type = {DType::kUint8, 1};
  std::vector<Batch::Sample> samples;
  bool is_within = memory != nullptr;
  for (int64_t i = 0; is_within && i < context.size(); ++i) {
    const std::string_view part = context.failed(i) ? "" : parts[i];
    const int64_t size = std::ssize(part);
    const auto* data = size == 0 ? memory->data() : reinterpret_cast<const std::byte*>(part.data());
    is_within = size == 0 || (!std::less()(part.data(), all[i].data()) &&
                              std::less()(part.data(), all[i].data() + all[i].size()));
    samples.push_back({const_cast<std::byte*>(data), {size}, size});
  }
  if (is_within) return context.add_output(Batch(type, std::move(samples), {}, memory));
  const Batch& output =
      context.add_output(type, [&](int64_t i) { return Shape{std::ssize(parts[i])}; });
  context.for_each_sample_in_parallel([&](int64_t i) { copy_past_cache(parts[i], output.data(i)); },
                                      [&](int64_t i) { return std::ssize(parts[i]); });
}

std::vector<ArgSpec> record_path_args(const std::string& index_doc) {
  return {{.name = "path",
           .type = ArgType::kString,
           .doc = "The files, plain or gzipped: paths, folders, globs, or brace patterns such as "
                  "`train-{000..127}`.",
           .required = true,
           .max_count = kAnyCount,
           .is_path = true},
          {.name = "index_path",
           .type = ArgType::kString,
           .doc = index_doc + " Without them, the records' headers are read when the pipeline is "
                              "built.",
           .max_count = kAnyCount,
           .is_path = true}};
}

Schema reading_records(Schema schema, std::function<RecordFormat(const Args&)> format_for) {
  schema.args(streaming_args())
      .check(check_streaming_args)
      .check(check_index_path)
      .reader([format_for = std::move(format_for)](const Args& args) {
        return open_records(args, format_for(args));
      })
      .args(storage_args());
  return schema;
}

}  // namespace feedline
