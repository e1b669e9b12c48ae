// The samples that readers.coco makes of an annotation file: which images, objects and labels.
#pragma once

#include <span>

#include "io/paths.h"
#include "op/args.h"
#include "ops/readers/coco/annotations.h"

namespace feedline::coco {

constexpr double kDefaultSizeThreshold = 0.1;

Wanted wanted_by(const Args& args);

struct DataSet {
  // `args` are the reader's, with their defaults.
  DataSet(Annotations parsed, const Args& args, std::string root);

  const Image& image_of(int64_t sample) const { return all.images[images[sample]]; }
  const Object& object(int64_t sample, int64_t k) const {
    return all.objects[kept[image_of(sample).id][k]];
  }
  int64_t count_objects(int64_t sample) const { return std::ssize(kept[image_of(sample).id]); }

  Annotations all;
  std::vector<int32_t> images;             // For each sample, its place in `all.images`.
  Paths paths;                             // For each sample.
  std::vector<std::vector<int64_t>> kept;  // For each image id, places in `all.objects`.
  std::vector<int32_t> labels;             // For each category id.
  std::vector<std::string> class_names;    // For each label.
  int64_t most_keypoints = 0;              // Of one object.
  bool has_wide_ids = false;               // Some sample's id needs more than 32 bits.
  std::vector<std::string> warnings;
};

}  // namespace feedline::coco
