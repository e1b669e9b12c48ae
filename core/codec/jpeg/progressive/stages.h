// The order of the progressive CUDA decoder's stages.
#pragma once

#include "codec/jpeg/progressive/stages/color.h"
#include "codec/jpeg/progressive/stages/idct.h"
#include "codec/jpeg/progressive/stages/index.h"
#include "codec/jpeg/progressive/stages/reset.h"
#include "codec/jpeg/progressive/stages/tables.h"
#include "codec/jpeg/progressive/stages/unstuff.h"
#include "codec/stages/stage_list.h"

namespace feedline::jpeg::progressive {

using Stages = StageList<Reset, BuildTables, Unstuff, IndexScans, DecodeBlocks, ConvertColors>;

}  // namespace feedline::jpeg::progressive
