// Reads HEIC files through libheif, as pillow-heif does. The library turns the image upright.
#include <libheif/heif.h>

#include <cstring>
#include <memory>

#include "base/error.h"
#include "heic_decoder.h"
#include "images.h"

namespace feedline::media {
namespace {

void check(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.code == heif_error_Memory_allocation_error && errno == ENOMEM) throw std::bad_alloc();
  fail(Status::kBadData, "cannot decode the HEIC: ", error.message);
}

template <class T, auto Free>
using Owner = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;

// Returns the name of the decoder to ask for.
const char* start_library() {
  static const char* const kDecoder = [] {
    heif_init(nullptr);  // The last context would otherwise take the library's codecs down with it.
    return register_hevc_decoder();
  }();
  return kDecoder;
}

struct PrimaryImage {
  explicit PrimaryImage(FileBytes file) {
    start_library();
    context.reset(heif_context_alloc());
    heif_context_set_max_decoding_threads(context.get(), 0);
    check(heif_context_read_from_memory_without_copy(context.get(), file.data(), file.size(),
                                                     nullptr));
    heif_image_handle* found = nullptr;
    check(heif_context_get_primary_image_handle(context.get(), &found));
    handle.reset(found);
    const bool has_alpha = heif_image_handle_has_alpha_channel(found) != 0;
    header = {.width = heif_image_handle_get_width(found),
              .height = heif_image_handle_get_height(found),
              .model = has_alpha ? ColorModel::kRgba : ColorModel::kRgb};
    if (header.width <= 0 || header.height <= 0) {
      fail(Status::kBadData, "cannot decode the HEIC: it states no size");
    }
  }

  Owner<heif_context, heif_context_free> context;
  Owner<heif_image_handle, heif_image_handle_release> handle;
  ImageHeader header;
};

}  // namespace

ImageHeader peek_heic(FileBytes file) { return PrimaryImage(file).header; }

Omission decode_heic(FileBytes file, std::span<uint8_t> pixels) {
  const PrimaryImage primary(file);
  const ImageHeader& header = primary.header;
  const Owner<heif_decoding_options, heif_decoding_options_free> options(
      heif_decoding_options_alloc());
  options->convert_hdr_to_8bit = 1;
  options->decoder_id = start_library();
  const bool has_alpha = header.model == ColorModel::kRgba;
  heif_image* decoded = nullptr;
  const heif_error error = heif_decode_image(
      primary.handle.get(), &decoded, heif_colorspace_RGB,
      has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB, options.get());
  const Owner<heif_image, heif_image_release> image(decoded);
  check(error);
  // A tile that is missing or damaged is only a warning to the library.
  if (heif_error warning = {};
      heif_image_get_decoding_warnings(decoded, 0, &warning, 1) > 0 &&
      warning.subcode != heif_suberror_Unknown_NCLX_color_primaries &&
      warning.subcode != heif_suberror_Unknown_NCLX_matrix_coefficients &&
      warning.subcode != heif_suberror_Unknown_NCLX_transfer_characteristics) {
    check(warning);
  }
  int stride = 0;
  const uint8_t* rows = heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &stride);
  if (rows == nullptr || heif_image_get_width(decoded, heif_channel_interleaved) != header.width ||
      heif_image_get_height(decoded, heif_channel_interleaved) != header.height) {
    fail(Status::kBadData, "cannot decode the HEIC: its size is not that of its header");
  }
  const int64_t row_bytes = header.width * channel_count(header.model);
  for (int64_t y = 0; y < header.height; ++y) {
    std::memcpy(&pixels[y * row_bytes], rows + y * stride, row_bytes);
  }
  const int count = heif_context_get_number_of_top_level_images(primary.context.get());
  return count > 1 ? Omission::kLaterImages : Omission::kNone;
}

}  // namespace feedline::media
