/* The low-level module of every language: feedline.h, call for call.
 *
 * Each language's file names its module, and has the typemaps that SWIG's defaults get wrong. They
 * match on the header's types and parameter names, so a new function needs no edit here. */
#if defined(SWIGPYTHON)
%include "python_typemaps.i"
#elif defined(SWIGJAVA)
%include "java_typemaps.i"
#elif defined(SWIGCSHARP)
%include "csharp_typemaps.i"
#endif

%{
#include "feedline.h"
%}
%include "feedline.h"
