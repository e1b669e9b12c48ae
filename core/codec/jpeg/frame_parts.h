// Copies the parts of a Frame from the headers that libjpeg-turbo has read.
#pragma once

#include <span>

#include "codec/jpeg/decompressor.h"
#include "codec/jpeg/frame.h"

namespace feedline::jpeg {

// Whether the CUDA decoders know the file's colour space and sampling factors.
bool has_usual_sampling(const jpeg_decompress_struct& info);

// False for a table that is missing, or that libjpeg would refuse once it starts decoding.
bool copy_code(std::span<JHUFF_TBL* const> tables, int index, int max_symbol, HuffmanCode& code);

// Sets the sizes of the frame, of its components and of its MCUs.
void copy_geometry(const jpeg_decompress_struct& info, Frame& frame);

}  // namespace feedline::jpeg
