// Matching boxes with anchors: what the CPU and the GPU share.
#pragma once

#include <vector>

#include "base/host_device.h"
#include "device/work.h"

namespace feedline::boxes {

// A box or an anchor. The logarithms are taken on the host, as the devices would differ in them.
struct Shaped {
  float left;
  float top;
  float right;
  float bottom;
  float log_width;
  float log_height;

  FDL_HOST_DEVICE float width() const { return right - left; }
  FDL_HOST_DEVICE float height() const { return bottom - top; }
  FDL_HOST_DEVICE float centre_x() const { return 0.5F * (left + right); }
  FDL_HOST_DEVICE float centre_y() const { return 0.5F * (top + bottom); }
};

// The intersection over the union. Both have an area.
FDL_HOST_DEVICE inline float overlap(const Shaped& a, const Shaped& b) {
  const auto lesser = [](float x, float y) { return x < y ? x : y; };
  const auto greater = [](float x, float y) { return x > y ? x : y; };
  const float width = greater(lesser(a.right, b.right) - greater(a.left, b.left), 0);
  const float height = greater(lesser(a.bottom, b.bottom) - greater(a.top, b.top), 0);
  const float shared = width * height;
  return shared / (a.width() * a.height() + b.width() * b.height() - shared);
}

// What a box's overlap with its own best anchor counts as, so that nothing but a later box's wins.
constexpr float kForcedOverlap = 2;

struct Encoding {
  // A row for each member of Shaped, with a column for each anchor.
  const float* anchors;
  int32_t count;
  float criteria;
  bool gives_offsets;
  float means[4];
  float stds[4];

  FDL_HOST_DEVICE Shaped anchor(int64_t k) const {
    const int64_t n = count;
    return {anchors[k],         anchors[n + k],     anchors[2 * n + k],
            anchors[3 * n + k], anchors[4 * n + k], anchors[5 * n + k]};
  }

  // The four numbers of anchor `k`, which has been matched with the box, or with none if it is
  // null.
  FDL_HOST_DEVICE void write(int32_t k, const Shaped* box, float* out) const {
    const Shaped own = anchor(k);
    if (!gives_offsets) {
      const Shaped& shown = box != nullptr ? *box : own;
      out[0] = shown.centre_x();
      out[1] = shown.centre_y();
      out[2] = shown.width();
      out[3] = shown.height();
    } else if (box == nullptr) {
      out[0] = out[1] = out[2] = out[3] = 0;
    } else {
      out[0] = ((box->centre_x() - own.centre_x()) / own.width() - means[0]) / stds[0];
      out[1] = ((box->centre_y() - own.centre_y()) / own.height() - means[1]) / stds[1];
      out[2] = (box->log_width - own.log_width - means[2]) / stds[2];
      out[3] = (box->log_height - own.log_height - means[3]) / stds[3];
    }
  }
};

struct Labelled {
  Shaped box;
  int32_t label;
};

// One sample: which of the batch's boxes are its own, and its outputs.
struct EncodedSample {
  int64_t first;
  int64_t end;
  float* boxes;
  int32_t* labels;
};

// Two launches.
void encode_on_stream(const Encoding& encoding, const std::vector<Labelled>& boxes,
                      const std::vector<EncodedSample>& samples, Work& work);

}  // namespace feedline::boxes
