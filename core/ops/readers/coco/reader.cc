// readers.coco.
#include <cstring>

#include "base/printable.h"
#include "codec/image.h"
#include "dataset/source.h"
#include "ops/image/encoded.h"
#include "ops/readers/coco/data_set.h"
#include "ops/readers/coco/masks.h"
#include "ops/readers/listing_args.h"
#include "ops/readers/storage.h"
#include "ops/readers/whole_files.h"

namespace feedline::coco {
namespace {

// For one image. A few kilobytes of annotations could otherwise ask for any memory and time.
constexpr int64_t kMostOutputBytes = int64_t{4} << 30;
constexpr int64_t kMostCrossings = 1 << 24;
constexpr int64_t kMostPaintedPixels = 1 << 30;

// An image as it was annotated, and the turn that makes it the image that is decoded.
struct Frame {
  int32_t width = 0;
  int32_t height = 0;
  Orientation turn;

  int64_t turned_width() const { return turn.transpose ? height : width; }
  int64_t turned_height() const { return turn.transpose ? width : height; }

  void write_point(float x, float y, bool relative, float* out) const {
    if (turn.mirror_x) x = width - x;
    if (turn.mirror_y) y = height - y;
    write_extents(x, y, relative, out);
  }

  void write_extents(float x, float y, bool relative, float* out) const {
    out[turn.transpose ? 1 : 0] = relative ? x / width : x;
    out[turn.transpose ? 0 : 1] = relative ? y / height : y;
  }

  // Raises the stripes' pixels in the turned mask to `value`.
  template <class T>
  void paint(std::span<const Stripe> stripes, T value, T* mask) const {
    const int64_t x_stride = turn.transpose ? height : 1;
    const int64_t y_stride = turn.transpose ? 1 : width;
    for (const auto [x, top, bottom] : stripes) {
      T* column = mask + (turn.mirror_x ? width - 1 - x : x) * x_stride;
      const int64_t first = turn.mirror_y ? height - bottom : top;
      for (int64_t y = first; y < first + bottom - top; ++y) {
        column[y * y_stride] = std::max(column[y * y_stride], value);
      }
    }
  }
};

Orientation inverse_of(Orientation turn) {
  if (turn.transpose) std::swap(turn.mirror_x, turn.mirror_y);
  return turn;
}

// Makes the outputs that follow the files of one batch.
class Outputs {
 public:
  Outputs(RunContext& ctx, const DataSet& set, std::span<const int64_t> indices)
      : ctx_(ctx),
        args_(ctx.args()),
        set_(set),
        indices_(indices),
        relative_(args_.flag("ratio")),
        has_pixels_(wanted_by(args_).pixels),
        frames_(ctx.size()) {
    ctx.for_each_sample_in_parallel([&](int64_t i) { frames_[i] = frame_of(i); },
                                    [](int64_t) { return kHeaderCost; });
  }

  void add_all() {
    add_boxes();
    add_for_each_object<int32_t>(DType::kInt32, {}, [&](int64_t, const Object& object, auto* out) {
      *out = set_.labels[object.category_id];
    });
    if (args_.flag("polygon_masks")) add_polygons();
    if (args_.flag("pixelwise_masks")) add_masks<int32_t>({DType::kInt32, 3, "HWC"});
    if (args_.flag("image_ids")) set_.has_wide_ids ? add_ids<int64_t>() : add_ids<int32_t>();
    if (args_.flag("instance_masks")) add_masks<uint8_t>({DType::kUint8, 3, "CHW"});
    if (args_.flag("keypoints")) add_keypoints();
    if (!args_.flag("crowd_flags")) return;
    add_for_each_object<bool>(
        DType::kBool, {}, [](int64_t, const Object& object, bool* out) { *out = object.is_crowd; });
  }

 private:
  int64_t count(int64_t i) const { return set_.count_objects(indices_[i]); }
  const Object& object(int64_t i, int64_t k) const { return set_.object(indices_[i], k); }
  std::string name(int64_t i) const { return printable(set_.paths.as_given(indices_[i])); }

  Frame frame_of(int64_t i) const {
    const Image& image = set_.image_of(indices_[i]);
    const bool has_size = image.width > 0 && image.height > 0;
    ImageHeader header = {.width = image.width, .height = image.height};
    try {
      header = peek_image(file_in(ctx_.outputs()[0], i), {.allow_truncated = true});
    } catch (const Error& error) {
      // It is for the decoder, which may be the program's own, to refuse the file.
      if (error.status() != Status::kBadData || errno == ENOMEM) throw;
      if (!has_size && (relative_ || has_pixels_)) throw;
    }
    if (has_pixels_) {
      decoded_shape(header, {});  // It refuses an image that is too large.
      ctx_.check_pixels(header.height, header.width);
    }

    const bool annotated_upright = is_annotated_upright(i, image, header);
    Frame frame = {static_cast<int32_t>(header.width), static_cast<int32_t>(header.height)};
    if (annotated_upright && header.orientation.transpose) std::swap(frame.width, frame.height);
    if (annotated_upright != args_.flag("adjust_orientation")) {
      frame.turn = annotated_upright ? inverse_of(header.orientation) : header.orientation;
    }
    if (!has_size || (frame.width == image.width && frame.height == image.height)) return frame;

    const std::string sizes =
        cat("the annotations are for an image of ", image.width, " x ", image.height,
            " pixels, but the file has ", frame.width, " x ", frame.height);
    if (has_pixels_) fail(Status::kBadData, sizes);
    ctx_.warn("size", cat("for '", name(i), "' and maybe others, ", sizes,
                          relative_ ? "; it is taken to have been resized"
                                    : "; if it has been resized, ratio=true gives boxes that fit"));
    return {image.width, image.height, frame.turn};
  }

  bool is_annotated_upright(int64_t i, const Image& image, const ImageHeader& header) const {
    const std::string& given = args_.string("annotated_orientation");
    if (given != "auto" || header.orientation == Orientation{}) return given != "stored";
    const bool size_tells = header.orientation.transpose && header.width != header.height &&
                            image.width != image.height && image.width > 0 && image.height > 0;
    if (size_tells) return (image.width > image.height) != (header.width > header.height);
    ctx_.warn("orientation",
              cat("'", name(i), "' and maybe others are turned by their EXIF orientation, and ",
                  "their annotations are taken to be for the upright image; say which it is with ",
                  "'annotated_orientation'"));
    return true;
  }

  void check_size(int64_t i, int64_t bytes_per_object, const char* output) const {
    if (count(i) == 0 || bytes_per_object <= kMostOutputBytes / count(i)) return;
    fail(Status::kBadData, "its ", count(i), " objects' ", output, " would take ", bytes_per_object,
         " bytes each, and the limit is 4 GiB for an image");
  }

  void check_crossings(int64_t i) const {
    int64_t crossings = 0;
    for (int64_t k = 0; k < count(i); ++k) {
      crossings += count_crossings(set_.all, object(i, k), frames_[i].width);
    }
    if (crossings <= kMostCrossings) return;
    fail(Status::kBadData, "the edges of its polygons span ", crossings,
         " columns in all, and the limit is ", kMostCrossings);
  }

  void check_painted_pixels(int64_t i) const {
    int64_t pixels = 0;
    for (int64_t k = 0; k < count(i); ++k) {
      pixels += most_pixels(set_.all, object(i, k), frames_[i].height, frames_[i].width);
    }
    if (pixels <= kMostPaintedPixels) return;
    fail(Status::kBadData, "its masks, with each polygon as the box around it, cover ", pixels,
         " pixels in all, and the limit is ", kMostPaintedPixels);
  }

  // Adds an output with an entry of this shape for each object. `write` fills one entry.
  template <class T, class Write>
  void add_for_each_object(DType dtype, const Shape& entry, const Write& write) {
    const Batch& output = ctx_.add_output({dtype, entry.rank() + 1}, [&](int64_t i) {
      Shape shape = {count(i)};
      for (const int64_t extent : entry) shape.push_back(extent);
      return shape;
    });
    const int64_t size = entry.volume();
    ctx_.for_each_sample([&](int64_t i) {
      for (int64_t k = 0; k < count(i); ++k) write(i, object(i, k), output.data<T>(i) + k * size);
    });
  }

  void add_boxes() {
    const bool corners = args_.flag("ltrb");
    const auto write = [&](int64_t i, const Object& object, float* out) {
      const Frame& frame = frames_[i];
      const auto [x, y, width, height] = object.box;
      frame.write_point(x, y, relative_, out);
      frame.write_point(x + width, y + height, relative_, out + 2);
      for (const int k : {0, 1}) {
        const bool is_mirrored =
            (k == 0) != frame.turn.transpose ? frame.turn.mirror_x : frame.turn.mirror_y;
        if (is_mirrored) std::swap(out[k], out[k + 2]);
      }
      if (!corners) frame.write_extents(width, height, relative_, out + 2);
    };
    add_for_each_object<float>(DType::kFloat32, {4}, write);
  }

  // Calls `visit(number of the object, its polygon)`.
  template <class Visit>
  void for_each_polygon(int64_t i, const Visit& visit) const {
    for (int32_t k = 0; k < count(i); ++k) {
      if (object(i, k).mask_kind != MaskKind::kPolygons) continue;
      const auto [first, end] = object(i, k).mask;
      for (int64_t p = first; p < end; ++p) visit(k, set_.all.polygons[p]);
    }
  }

  void add_polygons() {
    const Batch& polygons = ctx_.add_output({DType::kInt32, 2}, [&](int64_t i) {
      Shape shape = {0, 3};
      for_each_polygon(i, [&](int32_t, Range) { ++shape[0]; });
      return shape;
    });
    const Batch& vertices = ctx_.add_output({DType::kFloat32, 2}, [&](int64_t i) {
      Shape shape = {0, 2};
      for_each_polygon(i, [&](int32_t, Range polygon) { shape[0] += polygon.size() / 2; });
      return shape;
    });
    const std::deque<float>& coordinates = set_.all.coordinates;
    ctx_.for_each_sample([&](int64_t i) {
      auto* row = polygons.data<int32_t>(i);
      int32_t vertex = 0;
      for_each_polygon(i, [&](int32_t k, Range polygon) {
        *row++ = k;
        *row++ = vertex;
        for (int64_t c = polygon.first; c < polygon.end; c += 2) {
          frames_[i].write_point(coordinates[c], coordinates[c + 1], relative_,
                                 vertices.data<float>(i) + 2 * vertex++);
        }
        *row++ = vertex;
      });
    });
  }

  // As HWC, one plane has all the objects' labels. As CHW, each object has a plane of its own.
  template <class T>
  void add_masks(const SampleType& type) {
    const bool has_planes = type.layout == "CHW";
    const Batch& masks = ctx_.add_output(type, [&](int64_t i) {
      const int64_t height = frames_[i].turned_height();
      const int64_t width = frames_[i].turned_width();
      if (has_planes) check_size(i, height * width, "instance masks");
      check_crossings(i);
      check_painted_pixels(i);
      return has_planes ? Shape{count(i), height, width} : Shape{height, width, 1};
    });
    const auto paint = [&](int64_t i) {
      const Frame& frame = frames_[i];
      std::memset(masks.data(i), 0, masks.bytes(i));
      for (int64_t k = 0; k < count(i); ++k) {
        const Object& each = object(i, k);
        const T value = has_planes ? 1 : set_.labels[each.category_id];
        T* mask = masks.data<T>(i) + (has_planes ? k * frame.width * frame.height : 0);
        frame.paint(stripes_of(set_.all, each, frame.height, frame.width), value, mask);
      }
    };
    ctx_.for_each_sample_in_parallel(paint, [&](int64_t i) { return masks.bytes(i); });
  }

  template <class T>
  void add_ids() {
    const Batch& ids = ctx_.add_output({sizeof(T) == 8 ? DType::kInt64 : DType::kInt32, 1},
                                       [](int64_t) { return Shape{1}; });
    ctx_.for_each_sample([&](int64_t i) {
      *ids.data<T>(i) = std::get<int64_t>(set_.all.image_ids[set_.image_of(indices_[i]).id]);
    });
  }

  void add_keypoints() {
    const std::deque<float>& numbers = set_.all.keypoints;
    const auto write = [&](int64_t i, const Object& object, float* out) {
      std::fill_n(out, 3 * set_.most_keypoints, 0.0F);
      for (int64_t k = object.keypoints.first; k < object.keypoints.end; k += 3, out += 3) {
        if (numbers[k + 2] == 0) continue;
        frames_[i].write_point(numbers[k], numbers[k + 1], relative_, out);
        out[2] = numbers[k + 2];
      }
    };
    const int64_t bytes = set_.most_keypoints * 3 * int64_t{sizeof(float)};
    ctx_.for_each_sample([&](int64_t i) { check_size(i, bytes, "keypoints"); });
    add_for_each_object<float>(DType::kFloat32, {set_.most_keypoints, 3}, write);
  }

  RunContext& ctx_;
  const Args& args_;
  const DataSet& set_;
  std::span<const int64_t> indices_;
  bool relative_;
  bool has_pixels_;
  std::vector<Frame> frames_;
};

std::shared_ptr<const DataSet> open_data_set(const Store& store, const Args& args) {
  const std::string& path = args.string("annotations_file");
  std::string root = folder_of(path);
  if (args.has("file_root")) root = args.string("file_root");
  if (root.empty()) root = ".";
  if (args.has("file_root")) require_folder(store, root);
  try {
    return store.call([path, root, args](const FileSystem& files) {
      return std::make_shared<DataSet>(parse_annotations(*files.open(path), wanted_by(args)), args,
                                       root);
    });
  } catch (const Error& error) {
    throw error.within(cat("'", path, "'"));
  }
}

class CocoSource : public Source {
 public:
  explicit CocoSource(const Args& args)
      : store_(open_store(args)), set_(open_data_set(store_, args)), files_({set_, &set_->paths}) {}

  int64_t size() const override { return set_->paths.size(); }
  std::string name_of(int64_t index) const override { return set_->paths.as_given(index); }
  std::span<const std::string> class_names() const override { return set_->class_names; }
  std::span<const std::string> warnings() const override { return set_->warnings; }

  uint64_t fingerprint() const override {
    Fingerprint hash;
    set_->paths.add_to(hash);
    return hash.value();
  }

  int64_t samples_ahead() const override { return files_.samples_ahead(store_); }
  void expect(std::span<const int64_t> indices, bool starts_over) const override {
    files_.expect(store_, indices, starts_over);
  }

  void read(RunContext& context, std::span<const int64_t> indices) const override {
    files_.add_output(store_, context, indices);
    Outputs(context, *set_, indices).add_all();
  }

 private:
  Store store_;
  std::shared_ptr<const DataSet> set_;
  WholeFiles files_;
};

ArgSpec flag_arg(const char* name, const char* doc, bool by_default = false) {
  return {.name = name, .type = ArgType::kBool, .doc = doc, .default_value = by_default};
}

const Registration kCocoReader(
    Schema("readers.coco",
           "Reads the images of a COCO annotation file, in the order of their ids, each with its "
           "objects in the order of the file. An image with no objects has outputs with no rows.")
        .output({.name = "data", .doc = "The image file's bytes: uint8 of rank 1."})
        .output({.name = "boxes",
                 .doc = "float32 of shape [objects, 4]: left, top, width and height in pixels."})
        .output({.name = "labels",
                 .doc = "int32 of shape [objects]: the category's place in the file, from 1."})
        .output({.name = "polygons",
                 .doc = "int32 of shape [polygons, 3]: the object, the first vertex, and one past "
                        "the last.",
                 .only_if = "polygon_masks"})
        .output({.name = "vertices",
                 .doc = "float32 of shape [vertices, 2]: x and y.",
                 .only_if = "polygon_masks"})
        .output({.name = "pixelwise_masks",
                 .doc = "int32 of shape [height, width, 1]: each pixel's greatest label, or 0.",
                 .only_if = "pixelwise_masks"})
        .output({.name = "image_ids",
                 .doc = "Of shape [1]: int32, or int64 if some id needs that.",
                 .only_if = "image_ids"})
        .output({.name = "instance_masks",
                 .doc = "uint8 of shape [objects, height, width] and layout CHW: 1 on the object.",
                 .only_if = "instance_masks"})
        .output({.name = "keypoints",
                 .doc = "float32 of shape [objects, points, 3]: x, y and visibility. A point that "
                        "is not labelled is (0, 0, 0).",
                 .only_if = "keypoints"})
        .output({.name = "crowd_flags",
                 .doc = "bool of shape [objects]: each one's `iscrowd`.",
                 .only_if = "crowd_flags"})
        .arg({.name = "annotations_file",
              .type = ArgType::kString,
              .doc = "The JSON file.",
              .required = true,
              .is_path = true})
        .arg({.name = "file_root",
              .type = ArgType::kString,
              .doc = "The folder of the images. By default that of `annotations_file`.",
              .is_path = true})
        .arg({.name = "images",
              .type = ArgType::kString,
              .doc = "The images to read, by their `file_name`, in this order.",
              .max_count = kAnyCount})
        .arg(flag_arg("ltrb", "A box is left, top, right and bottom."))
        .arg(flag_arg("ratio", "Boxes, vertices and keypoints are shares of the image's size."))
        .arg(flag_arg("avoid_class_remapping", "A label is the category's id."))
        .arg(flag_arg("include_iscrowd", "Keeps the objects that are crowds.", true))
        .arg(flag_arg("skip_empty", "Leaves out the images that have no objects."))
        .arg({.name = "size_threshold",
              .type = ArgType::kFloat,
              .doc = "Objects whose box is narrower or lower than this, in pixels, are left out. "
                     "By default it is 0.1, and a warning counts them.",
              .min = 0,
              .max = 1 << 28})
        .arg(flag_arg("polygon_masks", "Adds the outputs `polygons` and `vertices`."))
        .arg(flag_arg("pixelwise_masks", "Adds the output of this name."))
        .arg(flag_arg("image_ids", "Adds the output of this name."))
        .arg(flag_arg("instance_masks", "Adds the output of this name."))
        .arg(flag_arg("keypoints", "Adds the output of this name."))
        .arg(flag_arg("crowd_flags", "Adds the output of this name."))
        .arg(flag_arg(
            "adjust_orientation",
            "The outputs are for the upright image. Give the decoder the same value, unless the "
            "boxes are to follow its matrix, which starts from the stored image.",
            true))
        .arg({.name = "annotated_orientation",
              .type = ArgType::kString,
              .doc = "Whether an image with an EXIF orientation was annotated as it is stored, or "
                     "upright. `auto` goes by the width and height in the annotations. Where they "
                     "do not tell, it is `upright`, with a warning.",
              .default_value = "auto",
              .choices = {"auto", "stored", "upright"}})
        .reader([](const Args& args) -> std::unique_ptr<Source> {
          return std::make_unique<CocoSource>(args);
        })
        .args(storage_args()));

}  // namespace
}  // namespace feedline::coco
