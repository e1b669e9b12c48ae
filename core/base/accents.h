// Finding names that look alike because Unicode has two forms of an accented letter.
//
// An exact answer needs Unicode's tables, which none of our libraries offers. For a warning it is
// enough that two names agree but for their accented Latin letters, and that only one of them has
// combining marks.
#pragma once

#include <span>
#include <string>

namespace feedline {

// Names the first two such twins, as "both ... and ...". Empty if there are none.
std::string describe_accent_twins(std::span<const std::string> names);

}  // namespace feedline
