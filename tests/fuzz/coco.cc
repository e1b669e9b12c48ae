// COCO annotation files: every mask that is accepted lies within its image.
#include "ops/readers/coco/annotations.h"
#include "ops/readers/coco/masks.h"
#include "target.h"

void feedline::check(std::string_view input) {
  constexpr int32_t kHeight = 6;
  constexpr int32_t kWidth = 8;
  const std::unique_ptr<File> file = local_file_system()->open(as_file(input));
  coco::Annotations all;
  const auto parse = [&] { all = coco::parse_annotations(*file, {true, true, true}); };
  if (!accepts({Status::kBadData}, parse)) return;
  expect(all.file_names.size() == std::ssize(all.images), "each image has a name");
  for (const coco::Object& object : all.objects) {
    expect(object.image_id < all.image_ids.size() && object.category_id < all.category_ids.size(),
           "an object's ids are known");
    expect(object.keypoints.size() % 3 == 0 && object.keypoints.end <= std::ssize(all.keypoints),
           "keypoints are whole");
    std::vector<coco::Stripe> stripes;
    int64_t pixels_left = 0;
    accepts({Status::kBadData}, [&] {
      pixels_left = coco::most_pixels(all, object, kHeight, kWidth);
      stripes = coco::stripes_of(all, object, kHeight, kWidth);
    });
    for (const auto [x, top, bottom] : stripes) {
      expect(x >= 0 && x < kWidth && top >= 0 && top < bottom && bottom <= kHeight,
             "a mask lies within its image");
      pixels_left -= bottom - top;
    }
    expect(pixels_left >= 0, "a mask has no more pixels than were counted for the limit");
  }
}
