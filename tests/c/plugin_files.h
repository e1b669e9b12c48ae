/* Where the build, and a bundle, have the sample plug-in and those of the tests. */
#pragma once

/* The path of lib<name>.so, valid until this thread's next call. */
const char* plugin_path(const char* name);
