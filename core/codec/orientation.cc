#include "codec/orientation.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <vector>

#include "codec/bytes.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
constexpr size_t kMaxExifBytes = 65536;  // libexif reads no further.

// libexif passes over what it has no memory for, which would leave the image on its side. Its
// allocator takes no context.
thread_local bool exif_ran_out_of_memory = false;

void* noting_failure(void* memory, ExifLong size) {
  if (memory == nullptr && size > 0) exif_ran_out_of_memory = true;
  return memory;
}

using ExifPtr = std::unique_ptr<ExifData, decltype(&exif_data_unref)>;

ExifPtr parse_exif(FileBytes prefixed) {
  exif_ran_out_of_memory = false;
  const std::unique_ptr<ExifMem, decltype(&exif_mem_unref)> memory(
      exif_mem_new(
          [](ExifLong size) { return noting_failure(std::calloc(size, 1), size); },
          [](void* old, ExifLong size) { return noting_failure(std::realloc(old, size), size); },
          std::free),
      exif_mem_unref);
  ExifPtr data(exif_data_new_mem(memory.get()), exif_data_unref);
  if (!data) throw std::bad_alloc();
  // Following the specification would make up the tags that a file lacks.
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), prefixed.data(), static_cast<unsigned>(prefixed.size()));
  if (exif_ran_out_of_memory) throw std::bad_alloc();
  return data;
}

std::optional<int64_t> code_in_exif(FileBytes exif) {
  while (starts_with(exif, kExifPrefix)) exif = exif.subspan(kExifPrefix.size());
  if (exif.empty()) return std::nullopt;
  exif = exif.first(std::min(exif.size(), kMaxExifBytes));
  std::vector<uint8_t> prefixed(kExifPrefix.size() + exif.size());
  std::ranges::copy(exif, std::ranges::copy(kExifPrefix, prefixed.begin()).out);

  const ExifPtr data = parse_exif(prefixed);
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->data == nullptr) return std::nullopt;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if ((entry->format == EXIF_FORMAT_SHORT || entry->format == EXIF_FORMAT_SSHORT) &&
      entry->size >= 2) {
    return exif_get_short(entry->data, order);
  }
  if ((entry->format == EXIF_FORMAT_LONG || entry->format == EXIF_FORMAT_SLONG) &&
      entry->size >= 4) {
    return exif_get_long(entry->data, order);
  }
  return 0;
}

// The property is written as an attribute or as an element.
std::optional<int64_t> code_in_xmp(std::string_view xmp) {
  constexpr std::string_view kProperty = "tiff:Orientation";
  for (size_t at = xmp.find(kProperty); at != std::string_view::npos; at = xmp.find(kProperty)) {
    xmp.remove_prefix(at + kProperty.size());
    for (const std::string_view opening : {R"(=")"sv, ">"sv}) {
      if (!xmp.starts_with(opening) || xmp.size() == opening.size()) continue;
      const char digit = xmp[opening.size()];
      if (digit >= '0' && digit <= '9') return digit - '0';
    }
  }
  return std::nullopt;
}

}  // namespace

Orientation read_orientation(FileBytes exif, FileBytes xmp) {
  const std::optional<int64_t> code = code_in_exif(exif);
  return exif_orientation(code ? *code : code_in_xmp(as_text(xmp)).value_or(1));
}

Orientation exif_orientation(int64_t code) {
  switch (code) {
    case 2:
      return {.mirror_x = true};
    case 3:
      return {.mirror_x = true, .mirror_y = true};
    case 4:
      return {.mirror_y = true};
    case 5:
      return {.transpose = true};
    case 6:
      return {.mirror_y = true, .transpose = true};
    case 7:
      return {.mirror_x = true, .mirror_y = true, .transpose = true};
    case 8:
      return {.mirror_x = true, .transpose = true};
    default:
      return {};
  }
}

}  // namespace feedline
