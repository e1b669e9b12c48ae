#include "ops/readers/coco/data_set.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/printable.h"
#include "io/tally.h"

namespace feedline::coco {
namespace {

constexpr int32_t kUnlisted = -1;

// Counts the annotations that have one thing in common.
struct Count {
  int64_t count = 0;
  int64_t first = 0;

  void add(int64_t object) {
    if (count++ == 0) first = object;
  }

  void report(const std::string& what, std::vector<std::string>& warnings) const {
    if (count == 0) return;
    warnings.push_back(
        cat(counted(count, "annotation"), ", such as annotations[", first, "], ", what));
  }
};

// For each image id, its place in the list of images.
std::vector<int32_t> places_of_images(const Annotations& all, std::vector<std::string>& warnings) {
  if (all.images.empty()) fail(Status::kBadData, "it lists no \"images\"");
  std::vector<int32_t> places(all.image_ids.size(), kUnlisted);
  Tally repeated;
  for (int32_t k = 0; k < std::ssize(all.images); ++k) {
    int32_t& place = places[all.images[k].id];
    if (place == kUnlisted) {
      place = k;
    } else if (all.file_names[place] == all.file_names[k]) {
      repeated.add(printable(all.file_names[k]));
    } else {
      fail(Status::kBadData, "images[", place, "] and images[", k, "] are different files with ",
           "the same id, ", text_of(all.image_ids[all.images[k].id]));
    }
  }
  if (repeated.count > 0) {
    warnings.push_back(cat("ignored ", counted(repeated.count, "repeated image"), ", such as '",
                           repeated.first, "'"));
  }
  return places;
}

// The categories in the order of their list, and then by their ids those that it lacks.
std::vector<Category> all_categories(const Annotations& all, std::vector<std::string>& warnings) {
  std::vector<Category> categories;
  std::vector<int32_t> places(all.category_ids.size(), kUnlisted);
  for (const Category& category : all.categories) {
    int32_t& place = places[category.id];
    if (place == kUnlisted) {
      place = static_cast<int32_t>(categories.size());
      categories.push_back(category);
    } else if (categories[place].name != category.name) {
      fail(Status::kBadData, "the categories '", printable(categories[place].name), "' and '",
           printable(category.name), "' have the same id, ",
           text_of(all.category_ids[category.id]));
    }
  }
  const int64_t listed = std::ssize(categories);
  for (int32_t id = 0; id < all.category_ids.size(); ++id) {
    if (places[id] == kUnlisted) categories.push_back({id, text_of(all.category_ids[id])});
  }
  const std::span unlisted = std::span(categories).subspan(listed);
  std::ranges::sort(unlisted, {}, [&](const Category& each) { return all.category_ids[each.id]; });
  if (!unlisted.empty()) {
    warnings.push_back(cat("the annotations use ", counted(std::ssize(unlisted), "id"),
                           " that \"categories\" lacks, such as ", unlisted[0].name,
                           "; they count as further categories, in the order of their ids"));
  }
  return categories;
}

void choose_labels(DataSet& set, const Args& args) {
  constexpr int32_t kMostNames = 1 << 20;
  const bool keeps_ids = args.flag("avoid_class_remapping");
  set.labels.resize(set.all.category_ids.size());
  set.class_names = {"background"};
  int32_t count = 0;
  for (const Category& category : all_categories(set.all, set.warnings)) {
    const Id& id = set.all.category_ids[category.id];
    const auto* number = std::get_if<int64_t>(&id);
    require(!keeps_ids || (number != nullptr && std::in_range<int32_t>(*number)),
            "the category id ", text_of(id), " is no int32, so 'avoid_class_remapping' cannot ",
            "make it a label");
    const int32_t label = keeps_ids ? static_cast<int32_t>(*number) : ++count;
    set.labels[category.id] = label;
    if (label <= 0 && args.flag("pixelwise_masks")) {
      set.warnings.push_back(cat("the category id ", label, " cannot be told from the background ",
                                 "in the pixelwise masks; leave out 'avoid_class_remapping'"));
    }
    if (label < 0 || label >= kMostNames) continue;
    set.class_names.resize(std::max<size_t>(set.class_names.size(), label + 1));
    set.class_names[label] = category.name.empty() ? text_of(id) : category.name;
  }
}

void choose_objects(DataSet& set, const Args& args, std::span<const int32_t> places) {
  const Wanted wanted = wanted_by(args);
  const bool has_threshold = args.has("size_threshold");
  const auto threshold =
      static_cast<float>(has_threshold ? args.floats("size_threshold")[0] : kDefaultSizeThreshold);
  const bool keeps_crowds = args.flag("include_iscrowd");
  Count orphans;
  Count boxless;
  Count small;
  Count maskless;
  Count runs;
  set.kept.resize(set.all.image_ids.size());
  for (int64_t k = 0; k < std::ssize(set.all.objects); ++k) {
    const Object& object = set.all.objects[k];
    set.most_keypoints = std::max(set.most_keypoints, object.keypoints.size() / 3);
    if (places[object.image_id] == kUnlisted) {
      orphans.add(k);
    } else if (!object.has_box) {
      boxless.add(k);
    } else if (object.box[2] < threshold || object.box[3] < threshold) {
      if (!has_threshold) small.add(k);
    } else if (keeps_crowds || !object.is_crowd) {
      set.kept[object.image_id].push_back(k);
      if (object.mask_kind == MaskKind::kNone) {
        maskless.add(k);
      } else if (object.mask_kind != MaskKind::kPolygons) {
        runs.add(k);
      }
    }
  }

  std::vector<std::string>& warnings = set.warnings;
  if (set.all.objects.empty()) warnings.emplace_back("the file has no \"annotations\"");
  orphans.report("left out for an \"image_id\" that \"images\" lacks", warnings);
  boxless.report("left out for having no \"bbox\"", warnings);
  small.report(cat("left out for a width or height under ", kDefaultSizeThreshold,
                   "; 'size_threshold' sets that limit"),
               warnings);
  if (wanted.vertices || wanted.pixels) {
    maskless.report("given an empty mask for having no \"segmentation\"", warnings);
  }
  if (wanted.vertices) {
    runs.report(
        "given no polygons for having a mask of runs; 'instance_masks' gives those, and "
        "include_iscrowd=false leaves out crowds",
        warnings);
  }
  if (set.all.short_polygons > 0) {
    warnings.push_back(cat("left out ", counted(set.all.short_polygons, "polygon"),
                           " with under 3 vertices or an odd count of numbers"));
  }
  require(!wanted.keypoints || set.most_keypoints > 0 || set.all.objects.empty(),
          "argument 'keypoints' is true, but no annotation has \"keypoints\"");
}

std::vector<int32_t> images_by_id(const Annotations& all, std::vector<int32_t> places) {
  std::erase(places, kUnlisted);
  std::ranges::sort(
      places, {}, [&](int32_t place) -> const Id& { return all.image_ids[all.images[place].id]; });
  return places;
}

std::vector<int32_t> images_named(const Annotations& all, std::span<const std::string> names) {
  std::unordered_map<std::string_view, int32_t> places;
  for (int32_t k = 0; k < std::ssize(all.images); ++k) places.emplace(all.file_names[k], k);
  std::vector<int32_t> images;
  for (std::string name : names) {
    std::ranges::replace(name, '\\', '/');
    const auto found = places.find(name);
    require(found != places.end(), "argument 'images' has '", name, "', which is no image's ",
            "\"file_name\"; the first of those is '", printable(all.file_names[0]), "'");
    images.push_back(found->second);
  }
  return images;
}

}  // namespace

Wanted wanted_by(const Args& args) {
  return {.vertices = args.flag("polygon_masks"),
          .pixels = args.flag("pixelwise_masks") || args.flag("instance_masks"),
          .keypoints = args.flag("keypoints")};
}

DataSet::DataSet(Annotations parsed, const Args& args, std::string root)
    : all(std::move(parsed)), paths{.root = std::move(root)} {
  const std::vector<int32_t> places = places_of_images(all, warnings);
  choose_labels(*this, args);
  choose_objects(*this, args, places);
  images =
      args.has("images") ? images_named(all, args.strings("images")) : images_by_id(all, places);
  if (args.flag("skip_empty")) {
    std::erase_if(images, [&](int32_t place) { return kept[all.images[place].id].empty(); });
    require(!images.empty(), "no image has an object, so 'skip_empty' leaves none");
  }
  const bool gives_ids = args.flag("image_ids");
  for (const int32_t place : images) {
    paths.names.push_back(all.file_names[place]);
    const Id& id = all.image_ids[all.images[place].id];
    if (const auto* number = std::get_if<int64_t>(&id)) {
      has_wide_ids = has_wide_ids || !std::in_range<int32_t>(*number);
    } else {
      require(!gives_ids, "the image id ", text_of(id), " is no int64, so 'image_ids' cannot give ",
              "it; a batch's origins name its files");
    }
  }
}

}  // namespace feedline::coco
