#include "codec/media_images.h"

#include <algorithm>

#include "codec/bytes.h"

namespace feedline {
namespace {

// Whether the file starts with a box of brands, and has one of these among them.
bool has_brand(FileBytes file, std::initializer_list<std::string_view> brands) {
  constexpr size_t kFirstBrand = 8;
  const std::string_view text = as_text(file);
  if (text.size() < kFirstBrand || text.substr(4, 4) != "ftyp") return false;
  const std::string_view box = text.substr(0, file[2] << 8 | file[3]);
  for (size_t at = kFirstBrand; at < box.size(); at += 4) {
    if (std::ranges::count(brands, box.substr(at, 4)) != 0) return true;
  }
  return false;
}

}  // namespace

bool is_avif(FileBytes file) { return has_brand(file, {"avif", "avis"}); }

bool is_heic(FileBytes file) {
  return has_brand(file, {"heic", "heix", "heim", "heis", "hevc", "hevx"});
}

bool is_jpeg2000(FileBytes file) {
  using namespace std::string_view_literals;
  return starts_with(file, "\0\0\0\x0cjP  \r\n"sv) || starts_with(file, "\xff\x4f\xff\x51");
}

}  // namespace feedline
