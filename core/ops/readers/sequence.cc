// readers.sequence: runs of frames that are stored as image files.
#include "codec/image.h"
#include "dataset/source.h"
#include "io/tally.h"
#include "ops/augment/coloring.h"
#include "ops/common/convert.h"
#include "ops/image/encoded.h"
#include "ops/readers/file_kinds.h"
#include "ops/readers/read_samples.h"
#include "ops/readers/storage.h"

namespace feedline {
namespace {

using Files = std::vector<std::vector<uint8_t>>;  // The frames of one sample.

// Whether the names are like 19.png and 2.png, which sort so although their numbers do not.
bool counts_backwards(std::string_view name, std::string_view next) {
  const auto without_digits = [](std::string_view text) {
    std::string rest(text);
    std::erase_if(rest, [](char letter) { return letter >= '0' && letter <= '9'; });
    return rest;
  };
  return name.size() > next.size() && without_digits(name) == without_digits(next);
}

// All that the store's tasks touch.
struct Streams {
  Streams(const Store& store, const Args& args)
      : listing(store.call([search = search_for_images(args.string("file_root"))](
                               const FileSystem& files) { return list_tree(files, search); })),
        length(args.integer("sequence_length")),
        stride(args.integer("stride")) {
    const int64_t span = (length - 1) * stride + 1;
    const int64_t step = args.integer("step");
    const Names& names = listing.paths.names;
    Tally short_ones;
    Tally disordered;
    for (int64_t first = 0, end = 0; first < names.size(); first = end) {
      const std::string folder = folder_of(names[first]);
      while (end < names.size() && folder_of(names[end]) == folder) ++end;
      for (int64_t start = first; start + span <= end; start += step) starts.push_back(start);
      if (end - first < span) short_ones.add(folder);
      for (int64_t k = first + 1; k < end && length > 1; ++k) {
        if (!counts_backwards(names[k - 1], names[k])) continue;
        disordered.add(cat("'", names[k - 1], "' comes before '", names[k], "'"));
        break;
      }
    }
    require(!starts.empty(), "no folder has the ", span, " frames that a sequence spans");
    if (disordered.count != 0) {
      listing.warnings.push_back(cat("in ", counted(disordered.count, "folder"),
                                     " the frames' names do not sort as their numbers do, so that ",
                                     disordered.first, "; pad the numbers with zeros"));
    }
    if (short_ones.count == 0) return;
    listing.warnings.push_back(cat("left out ", counted(short_ones.count, "folder"), ", such as '",
                                   short_ones.first, "', for having fewer than the ", span,
                                   " frames that a sequence spans"));
  }

  // Calls `visit(frame, its place in the listing)`, and names the file in an error.
  template <class Visit>
  void for_each_frame(int64_t sequence, const Visit& visit) const {
    for (int64_t k = 0; k < length; ++k) {
      const int64_t file = starts[sequence] + k * stride;
      try {
        visit(k, file);
      } catch (const Error& error) {
        throw error.within(cat("frame '", listing.paths.as_given(file), "'"));
      }
    }
  }

  Listing listing;
  int64_t length;
  int64_t stride;
  std::vector<int64_t> starts;  // For each sequence, the place of its first frame in the listing.
};

class SequenceSource : public Source {
 public:
  explicit SequenceSource(const Args& args)
      : store_(open_store(args)), streams_(std::make_shared<Streams>(store_, args)) {}

  int64_t size() const override { return std::ssize(streams_->starts); }
  std::string name_of(int64_t index) const override {
    return streams_->listing.paths.as_given(streams_->starts[index]);
  }
  std::span<const std::string> class_names() const override { return {}; }
  std::span<const std::string> warnings() const override { return streams_->listing.warnings; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    streams_->listing.paths.add_to(hash);
    return hash.value();
  }

  void read(RunContext& ctx, std::span<const int64_t> indices) const override {
    const std::string& space = ctx.args().string("image_type");
    decode(ctx, indices, *read_files(ctx, indices), {.type = output_type_named(space)});
    if (space != "ycbcr") return;
    const Batch rgb = ctx.outputs()[0];
    ctx.outputs().clear();
    recolor_into(ctx, rgb, add_output_like(ctx, rgb, DType::kUint8), {3, 3},
                 [&](int64_t) { return from_rgb(space, DType::kUint8); });
  }

 private:
  std::shared_ptr<std::vector<Files>> read_files(RunContext& ctx,
                                                 std::span<const int64_t> indices) const {
    auto samples = std::make_shared<std::vector<Files>>(ctx.size());
    read_samples(
        store_, ctx,
        [samples, streams = streams_, sequences = std::vector(indices.begin(), indices.end())](
            const FileSystem& files, int64_t i) {
          streams->for_each_frame(sequences[i], [&](int64_t, int64_t place) {
            const std::unique_ptr<File> file = files.load(streams->listing.paths.absolute(place));
            std::vector<uint8_t>& bytes = (*samples)[i].emplace_back(file->version().size);
            file->read(0, bytes.data(), std::ssize(bytes));
          });
        },
        [&](int64_t) { return streams_->length * kSystemCallCost; });
    return samples;
  }

  void decode(RunContext& ctx, std::span<const int64_t> indices, const std::vector<Files>& samples,
              const DecodeOptions& options) const {
    const auto shape_of = [&](const ImageHeader& header) {
      const auto [height, width, channels] = decoded_shape(header, options);
      return Shape{streams_->length, height, width, channels};
    };
    std::vector<std::vector<ImageHeader>> headers(ctx.size());
    const Batch& output = ctx.add_output({DType::kUint8, 4, "FHWC"}, [&](int64_t i) {
      streams_->for_each_frame(indices[i], [&](int64_t k, int64_t) {
        const Shape shape = shape_of(headers[i].emplace_back(peek_image(samples[i][k], options)));
        ctx.check_pixels(shape[1], shape[2]);
        if (shape != shape_of(headers[i][0])) {
          fail(Status::kBadData, "its size is not that of the sequence's first frame");
        }
      });
      return shape_of(headers[i][0]);
    });
    ctx.for_each_sample_in_parallel([&](int64_t i) {
      const size_t bytes = output.bytes(i) / streams_->length;
      streams_->for_each_frame(indices[i], [&](int64_t k, int64_t place) {
        const Omission omission = decode_image(samples[i][k], headers[i][k], options,
                                               {output.data<uint8_t>(i) + k * bytes, bytes});
        if (omission == Omission::kNone) return;
        ctx.warn(describe(omission),
                 cat(streams_->listing.paths.as_given(place), " ", describe(omission),
                     ". Further such files are not reported"));
      });
    });
  }

  Store store_;
  std::shared_ptr<const Streams> streams_;
};

ArgSpec frames_arg(const char* name, const char* doc,
                   const std::optional<Value>& default_value = {}) {
  return {.name = name,
          .type = ArgType::kInt,
          .doc = doc,
          .default_value = default_value,
          .required = !default_value,
          .min = 1,
          .max = 1 << 20};
}

const Registration kSequenceReader(
    Schema("readers.sequence",
           "Reads and decodes runs of frames from videos that are stored as a folder of images "
           "each. The frames are in the order of their names, and a sequence lies in one folder.")
        .output({.name = "frames", .doc = "uint8 in the layout FHWC."})
        .arg({.name = "file_root",
              .type = ArgType::kString,
              .doc = "The folder under which the videos' folders lie.",
              .required = true,
              .is_path = true})
        .arg(frames_arg("sequence_length", "How many frames a sequence has."))
        .arg(frames_arg("step", "The distance between the first frames of two sequences.", 1))
        .arg(frames_arg("stride", "The distance between two frames of a sequence.", 1))
        .arg({.name = "image_type",
              .type = ArgType::kString,
              .doc = "The frames' colour space.",
              .default_value = "rgb",
              .choices = {"rgb", "bgr", "gray", "ycbcr"}})
        .reader([](const Args& args) -> std::unique_ptr<Source> {
          return std::make_unique<SequenceSource>(args);
        })
        .args(storage_args()));

}  // namespace
}  // namespace feedline
