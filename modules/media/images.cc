#include "images.h"

namespace feedline::media {

FDL_MODULE_EXPORT const MediaImageHooks fdl_media_image_hooks = {
    {peek_avif, decode_avif}, {peek_heic, decode_heic}, {peek_jpeg2000, decode_jpeg2000}};

}  // namespace feedline::media
