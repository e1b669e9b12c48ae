// What every module exports, so that the library can refuse one of another release.
#include "base/module.h"

// NOLINTNEXTLINE(modernize-avoid-c-arrays): any release must be able to read it.
FDL_MODULE_EXPORT const char fdl_module_release[] = FEEDLINE_VERSION;
