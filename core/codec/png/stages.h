// The order of the CUDA PNG decoder's stages.
#pragma once

#include "codec/png/stages/expand.h"
#include "codec/png/stages/find.h"
#include "codec/png/stages/index.h"
#include "codec/png/stages/join.h"
#include "codec/png/stages/link.h"
#include "codec/png/stages/pixels.h"
#include "codec/png/stages/resolve.h"
#include "codec/png/stages/unfilter.h"
#include "codec/stages/stage_list.h"

namespace feedline::png {

using Stages = StageList<JoinChunks, FindStarts, IndexPieces, LinkPieces, ExpandTiles,
                         ResolveCopies, Unfilter, WritePixels>;

}  // namespace feedline::png
