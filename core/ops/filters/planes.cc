#include "ops/filters/planes.h"

#include "ops/image/image.h"

namespace feedline::filters {

SpatialAxes::SpatialAxes(const SampleType& type, int least, int most) : layout_(type.layout) {
  first_ = static_cast<int>(std::min(layout_.find_first_not_of("FC"), layout_.size()));
  const size_t end = std::min(layout_.find_first_of("FC", first_), layout_.size());
  count_ = static_cast<int>(end) - first_;
  const bool ends_well = end == layout_.size() || layout_.substr(end) == "C";
  const bool has_one_of_each =
      std::ranges::count(layout_, 'F') <= 1 && std::ranges::count(layout_, 'C') <= 1;
  require(count_ >= least && count_ <= most && ends_well && has_one_of_each, "the input has rank ",
          type.rank, " and layout '", layout_, "', expected ",
          most == 2 ? "images" : "images or volumes",
          " with frames first and channels first or last, as in HWC, CHW",
          most == 2 ? " or FHWC" : ", FHWC or DHWC");
}

Planes SpatialAxes::planes_of(const Shape& shape) const {
  const int last = first_ + count_ - 1;
  const int64_t depth = count_ > 2 ? shape[last - 2] : 1;
  const int64_t height = count_ > 1 ? shape[last - 1] : 1;
  const int64_t channels = layout_.back() == 'C' ? shape[last + 1] : 1;
  require_fit(std::max({depth, height, shape[last], channels}) <= kMaxImageExtent &&
                  std::max(depth * height, shape[last] * channels) <= kMaxImageExtent,
              "the image has shape ", shape, ", expected at most ", kMaxImageExtent,
              " rows, and as many values in a row");
  Planes planes = {.all_channels = channels,
                   .depth = static_cast<int32_t>(depth),
                   .height = static_cast<int32_t>(height),
                   .width = static_cast<int32_t>(shape[last]),
                   .channels = static_cast<int32_t>(channels)};
  for (int axis = first_ - 1; axis >= 0; --axis) {
    require_fit(shape[axis] <= kMaxImageExtent, "the image has shape ", shape,
                ", expected extents of at most ", kMaxImageExtent);
    const bool is_frames = layout_[axis] == 'F';
    (is_frames ? planes.frames : planes.all_channels) = shape[axis];
    (is_frames ? planes.planes_per_frame : planes.planes_per_channel) = planes.count;
    planes.count *= shape[axis];
  }
  return planes;
}

FrameValues::FrameValues(Batch batch)
    : batch_(std::move(batch)), per_frame_(batch_.layout().starts_with('F')) {}

Shape FrameValues::shape(int64_t sample, int64_t frames, const char* input) const {
  const Shape& whole = batch_.shape(sample);
  if (!per_frame_) return whole;
  require(whole[0] == frames || whole[0] == 1, "input '", input, "' has values for ", whole[0],
          " frames, expected ", frames);
  return Shape(std::span(whole.begin() + 1, whole.end()));
}

const std::byte* FrameValues::data(int64_t sample, int64_t frame) const {
  const int64_t count = per_frame_ ? batch_.shape(sample)[0] : 1;
  return batch_.data(sample) + (count > 1 ? batch_.bytes(sample) / count * frame : 0);
}

void require_interleaved_bytes(const Batch& images) {
  if (images.dtype() != DType::kUint8) {
    fail(Status::kWrongType, "the input is ", images.dtype(), ", expected uint8");
  }
  const std::string& layout = images.layout();
  require(layout == "HW" || layout == "HWC" || layout == "FHWC", "the input has rank ",
          images.rank(), " and layout '", layout, "', expected HW, HWC or FHWC");
}

InputSpec interleaved_bytes_input(const char* doc) {
  return {.name = "images", .doc = doc, .layouts = {"HW", "HWC", "FHWC"}};
}

ArgSpec border_mode_arg(const char* doc) {
  return {.name = "border_mode",
          .type = ArgType::kString,
          .doc = cat("What lies beyond the edges. ", doc,
                     " `replicate` repeats the edge, `reflect` mirrors the image, `reflect_101` "
                     "does so without repeating the edge, and `wrap` tiles it."),
          .default_value = "constant",
          .choices = {"constant", "replicate", "reflect", "reflect_101", "wrap"}};
}

Border border_named(std::string_view name) {
  if (name == "replicate" || name == "clamp") return Border::kReplicate;
  if (name == "reflect" || name == "reflect_1001") return Border::kReflect;
  if (name == "reflect_101") return Border::kReflect101;
  return name == "wrap" ? Border::kWrap : Border::kConstant;
}

Schema as_experimental(Schema schema) {
  schema.doc = cat("Another name for `", schema.name, "`, which DALI's programs use.");
  schema.name = "experimental." + schema.name;
  return schema;
}

}  // namespace feedline::filters
