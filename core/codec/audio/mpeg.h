// Decodes MP3, and the other two layers of MPEG audio, through mpg123. libsndfile uses it too, but
// stops at an estimate of the length and lets it print.
#pragma once

#include "codec/audio.h"

namespace feedline {

// Decodes every frame, to the floats that soundfile gives. Files that have been joined end to end
// give their clips one after another.
DecodedAudio decode_mpeg(FileBytes file, const ChooseFrames& choose);

}  // namespace feedline
