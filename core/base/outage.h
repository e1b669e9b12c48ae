// The failure of a server or of the way to it, which trying again later may mend.
#pragma once

#include "base/error.h"

namespace feedline {

// A step that fails with it stays the pipeline's next one. Programs see it as FDL_ERROR_IO.
constexpr Status kOutage{-1000};

// Whether a server has answered 403. S3 also says that of a key which does not exist, to those who
// may not list its bucket.
inline bool says_forbidden(const Error& error) {
  return std::string_view(error.what()).find("the server answers 403") != std::string_view::npos;
}

}  // namespace feedline
