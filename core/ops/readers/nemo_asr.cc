// readers.nemo_asr.
#include <algorithm>
#include <bit>
#include <cstdlib>

#include "dataset/source.h"
#include "ops/audio/conversion.h"
#include "ops/audio/decoding.h"
#include "ops/bytes/samples.h"
#include "ops/readers/listing_args.h"
#include "ops/readers/manifest.h"
#include "ops/readers/read_samples.h"
#include "ops/readers/storage.h"
#include "ops/readers/whole_files.h"

namespace feedline {
namespace {

// Manifests round their durations, often to a hundredth of a second.
constexpr double kMostSecondsMissing = 0.1;

// What is read of a long recording to learn whether its samples lie plainly in it.
constexpr int64_t kHeadBytes = 64 << 10;

std::shared_ptr<const Manifest> open_manifests(const Store& store, const Args& args) {
  ManifestOptions options = {.text_field = args.string("text_field"),
                             .min_duration = args.floats("min_duration")[0],
                             .max_duration = args.floats("max_duration")[0],
                             .uses_text = args.flag("read_text")};
  if (args.has("file_root")) options.root = args.string("file_root");
  if (!options.root.empty()) require_folder(store, options.root);
  const Paths paths =
      find_files(store, args.strings("manifest_filepaths"), {{"*.json", "*.jsonl"}}).paths;
  return std::make_shared<Manifest>(store.call(
      [paths, options](const FileSystem& files) { return read_manifests(files, paths, options); }));
}

// A file in memory. Of a plain WAV file, all but the header and one segment is left zero, and so
// takes no memory.
class Recording {
 public:
  void read(const File& file, const ClipDecoder& decoder, const ClipRequest& request) {
    size_ = file.version().size;
    bytes_.reset(static_cast<uint8_t*>(std::calloc(size_ + 1, 1)));
    if (!bytes_) throw std::bad_alloc();
    const int64_t head = std::min(size_, kHeadBytes);
    file.read(0, bytes_.get(), head);
    int64_t start = head;
    int64_t end = size_;
    if (const auto plain = decoder.find_plain(bytes(), request)) {
      const int64_t first = plain->audio.in_file - std::as_bytes(bytes()).data();
      start = std::max(head, first);
      end = first + plain->audio.frames * plain->audio.frame_size();
    }
    if (start < end) file.read(start, bytes_.get() + start, end - start);
  }

  FileBytes bytes() const { return {bytes_.get(), static_cast<size_t>(size_)}; }

 private:
  struct Free {
    void operator()(uint8_t* bytes) const { std::free(bytes); }
  };

  std::unique_ptr<uint8_t, Free> bytes_;
  int64_t size_ = 0;
};

ClipRequest request_for(const Manifest::Entry& entry, double rate) {
  return {rate, entry.offset, entry.duration};
}

class NemoSource : public Source {
 public:
  explicit NemoSource(const Args& args)
      : store_(open_store(args)),
        manifest_(open_manifests(store_, args)),
        files_({manifest_, &manifest_->paths}),
        decoder_(args),
        rate_(std::max(args.floats("sample_rate")[0], 0.0)),
        has_segments_(std::ranges::any_of(manifest_->entries,
                                          [](const auto& entry) { return entry.offset > 0; })) {}

  int64_t size() const override { return manifest_->paths.size(); }
  std::string name_of(int64_t index) const override { return manifest_->paths.as_given(index); }
  std::span<const std::string> class_names() const override { return {}; }
  std::span<const std::string> warnings() const override { return manifest_->warnings; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    manifest_->paths.add_to(hash);
    for (const Manifest::Entry& entry : manifest_->entries) {
      hash.add(std::bit_cast<int64_t>(entry.offset));
      hash.add(std::bit_cast<int64_t>(entry.duration));
    }
    return hash.value();
  }

  std::vector<double> numbers_in(std::string_view column) const override {
    require(column == "duration", "a manifest has no column '", column, "', expected 'duration'");
    std::vector<double> durations;
    durations.reserve(size());
    for (int64_t i = 0; i < size(); ++i) {
      durations.push_back(manifest_->entries[i].duration);
      require(durations.back() > 0 || manifest_->problems.contains(i), manifest_->place_of(i),
              " gives no 'duration'");
    }
    return durations;
  }

  int64_t samples_ahead() const override {
    return has_segments_ ? 0 : files_.samples_ahead(store_);
  }
  void expect(std::span<const int64_t> indices, bool starts_over) const override {
    if (!has_segments_) files_.expect(store_, indices, starts_over);
  }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    std::vector<int64_t> live;
    context.for_each_sample([&](int64_t i) {
      live.push_back(i);
      const auto problem = manifest_->problems.find(indices[i]);
      if (problem != manifest_->problems.end()) fail(Status::kBadData, problem->second);
    });
    const std::vector<DecodedClip> clips = add_audio(context, indices);
    for (const int64_t i : live) {
      if (context.failed(i)) {
        context.fail_sample(i, context.failure(i).within(manifest_->place_of(indices[i])));
      } else {
        warn_of_losses(context, indices[i], clips[i]);
      }
    }
    if (context.args().flag("read_sample_rate")) add_rates(context, clips);
    if (context.args().flag("read_text")) {
      add_text_output(context, [&](int64_t i) { return manifest_->texts[indices[i]]; });
    }
    if (!context.args().flag("read_idxs")) return;
    const Batch& output = context.add_output({DType::kInt64, 1}, [](int64_t) { return Shape{1}; });
    context.for_each_sample([&](int64_t i) { *output.data<int64_t>(i) = indices[i]; });
  }

 private:
  // The clips that it returns no longer have their samples.
  std::vector<DecodedClip> add_audio(RunContext& context, std::span<const int64_t> indices) const {
    Batch files;
    std::shared_ptr<std::vector<Recording>> recordings;
    if (has_segments_) {
      recordings = read_segments(context, indices);
    } else {
      files_.add_output(store_, context, indices);
      files = std::move(context.outputs().front());
      context.outputs().clear();
    }
    std::vector<DecodedClip> clips = decode_clips(
        context, decoder_,
        [&](int64_t i) {
          return recordings ? (*recordings)[i].bytes()
                            : FileBytes(files.data<uint8_t>(i), files.bytes(i));
        },
        [&](int64_t i) { return request_for(manifest_->entries[indices[i]], rate_); });
    decoder_.add_audio(context, clips, files);
    return clips;
  }

  std::shared_ptr<std::vector<Recording>> read_segments(RunContext& context,
                                                        std::span<const int64_t> indices) const {
    auto recordings = std::make_shared<std::vector<Recording>>(indices.size());
    read_samples(
        store_, context,
        [recordings, manifest = manifest_, decoder = decoder_, rate = rate_,
         indices = std::vector(indices.begin(), indices.end())](const FileSystem& files,
                                                                int64_t i) {
          (*recordings)[i].read(*files.open(manifest->paths.absolute(indices[i])), decoder,
                                request_for(manifest->entries[indices[i]], rate));
        },
        [](int64_t) { return kSystemCallCost + kHeadBytes; });
    return recordings;
  }

  void warn_of_losses(const RunContext& context, int64_t index, const DecodedClip& clip) const {
    const auto warn = [&](const char* topic, const std::string& what) {
      context.warn(topic, cat(name_of(index), " (", manifest_->place_of(index), ") ", what,
                              ". Further such files are not reported"));
    };
    if (const Omission omission = clip.audio.omission; omission != Omission::kNone) {
      warn(describe(omission), describe(omission));
    }
    const double seconds = static_cast<double>(clip.frames) / clip.rate;
    const double stated = manifest_->entries[index].duration;
    if (seconds + kMostSecondsMissing < stated) {
      warn("short", cat("gives ", seconds, " s, where its line says ", stated));
    }
  }

  Store store_;
  std::shared_ptr<const Manifest> manifest_;
  WholeFiles files_;
  ClipDecoder decoder_;
  double rate_;
  bool has_segments_;
};

ArgSpec flag_arg(const char* name, bool default_value, const char* doc) {
  return {.name = name, .type = ArgType::kBool, .doc = doc, .default_value = default_value};
}

ArgSpec duration_arg(const char* name, const char* doc) {
  return {.name = name, .type = ArgType::kFloat, .doc = doc, .default_value = 0.0, .min = 0};
}

const Registration kNemoReader(
    Schema("readers.nemo_asr",
           "Reads the clips and transcripts of NeMo's manifests, which have a JSON object on each "
           "line: `audio_filepath`, and optionally `offset`, `duration` and `text`. It decodes as "
           "`decoders.audio` does.")
        .output({.name = "audio",
                 .doc = "[time] in the layout `t`, or without `downmix` [time, channels]."})
        .output({.name = "sample_rate",
                 .doc = "The audio's rate in Hz: a float32 scalar.",
                 .only_if = "read_sample_rate!=false"})
        .output({.name = "text",
                 .doc = "The transcript, as UTF-8 in uint8 of rank 1.",
                 .only_if = "read_text!=false"})
        .output({.name = "index",
                 .doc = "The sample's place among the lines that are kept: int64 of shape [1].",
                 .only_if = "read_idxs"})
        .arg({.name = "manifest_filepaths",
              .type = ArgType::kString,
              .doc = "The manifests, or patterns for them.",
              .required = true,
              .max_count = kAnyCount,
              .is_path = true})
        .arg({.name = "file_root",
              .type = ArgType::kString,
              .doc = "What the manifests' paths are relative to. By default the working folder if "
                     "the files are there, and else each manifest's own.",
              .is_path = true})
        .arg({.name = "sample_rate",
              .type = ArgType::kFloat,
              .doc = "The rate in Hz to resample to. -1 and 0 keep each file's.",
              .default_value = -1.0,
              .min = -1})
        .arg(quality_arg())
        .arg(flag_arg("downmix", true, "Whether to take the mean of the channels."))
        .arg(audio_dtype_arg())
        .arg(duration_arg("min_duration", "Leaves out the lines that state fewer seconds."))
        .arg(duration_arg("max_duration",
                          "Leaves out the lines that state more seconds. 0 is no limit."))
        .arg(flag_arg("read_sample_rate", true, "Whether to give `sample_rate`."))
        .arg(flag_arg("read_text", true, "Whether to give `text`."))
        .arg(flag_arg("read_idxs", false, "Whether to give `index`."))
        .arg({.name = "text_field",
              .type = ArgType::kString,
              .doc = "The member that holds the transcript.",
              .default_value = "text"})
        .arg(flag_arg("normalize_text", false, "Does nothing, as in DALI."))
        .check([](const GivenArgs& given) {
          given.warn_if_given("normalize_text", "here or in DALI; the text is given as it is");
        })
        .reader([](const Args& args) -> std::unique_ptr<Source> {
          return std::make_unique<NemoSource>(args);
        })
        .args(storage_args()));

}  // namespace
}  // namespace feedline
