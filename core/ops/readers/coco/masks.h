// The pixels of an object's mask, exactly as pycocotools has them.
#pragma once

#include <vector>

#include "ops/readers/coco/annotations.h"

namespace feedline::coco {

// The pixels of one column, from `top` up to and not including `bottom`.
struct Stripe {
  int32_t x;
  int32_t top;
  int32_t bottom;
};

// They lie within the image, and may overlap. Fails with kBadData for runs that are damaged or are
// for an image of another size.
std::vector<Stripe> stripes_of(const Annotations& all, const Object& object, int32_t height,
                               int32_t width);

// About how often the edges of the object's polygons cross a column, which is what filling costs.
int64_t count_crossings(const Annotations& all, const Object& object, int32_t width);

// No fewer than the pixels of the object's stripes, which is what painting costs. A polygon counts
// as the box around it. Fails with kBadData for runs that are damaged.
int64_t most_pixels(const Annotations& all, const Object& object, int32_t height, int32_t width);

}  // namespace feedline::coco
