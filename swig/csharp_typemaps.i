/* The C# module: the internal class Feedline.Interop.Native. bindings/csharp/Interop holds the
 * hand-written types that these typemaps name. */
%module Native
%pragma(csharp) moduleclassmodifiers="internal static unsafe class"
%pragma(csharp) imclassclassmodifiers="internal static unsafe class"
%csconst(1);
%nodefaultctor;
%nodefaultdtor;

/* C sees TYPE as it is, and C# as MANAGED, which the runtime marshals or has no need to. */
%define AS(MANAGED, TYPE...)
%typemap(ctype) TYPE "void*"
%typemap(imtype) TYPE MANAGED
%typemap(cstype) TYPE MANAGED
%typemap(csin) TYPE "$csinput"
%typemap(in) TYPE "$1 = ($1_ltype)$input;"
%typemap(out) TYPE "$result = (void*)$1;"
%typemap(csout) TYPE "{ return $imcall; }"
%typemap(csvarin) TYPE " set;"
%typemap(csvarout) TYPE " get;"
%enddef

%define NUMBER(MANAGED, TYPE)
AS(MANAGED, TYPE)
%typemap(ctype) TYPE #TYPE
%typemap(out) TYPE "$result = $1;"
%enddef

/* The same, for a result that C writes through a pointer. */
%define RESULT(MANAGED, TYPE...)
AS(MANAGED, TYPE)
%typemap(csin) TYPE "out $csinput"
%enddef

/* SWIG's own stdint.i would make sizes 32 bits wide. */
NUMBER("int", int32_t)
NUMBER("uint", uint32_t)
NUMBER("long", int64_t)
NUMBER("nint", intptr_t)
AS("long*", const int64_t*, fdl_value* outputs)
AS("double*", const double*)
AS("nint", void*, const void*)
AS("nint*", void* const*, const void* const*, const fdl_batch* const*, fdl_batch** outputs)
AS("delegate* unmanaged<nint, void>", fdl_release_fn)
AS("delegate* unmanaged<nint, int>", fdl_interrupt_fn)
RESULT("out long", int64_t*)
RESULT("out nint", intptr_t*, void**, const void**, const char**)

/* The message is read in the same call as the status, before anything can replace it. */
%typemap(csout) fdl_status "{ return Errors.ThrowUnlessOk($imcall); }"
%typemap(csout) fdl_status fdl_pipeline_run, fdl_status fdl_pipeline_run_in_loop,
  fdl_status fdl_pipeline_set_external_input, fdl_status fdl_pipeline_feed,
  fdl_status fdl_pipeline_collect
  "{ return Errors.ThrowIfError($imcall); }"
/* A thread that serves a function has no caller to throw to. */
%typemap(csout) fdl_status fdl_pipeline_next_call, fdl_status fdl_pipeline_end_call
  "{ return $imcall; }"

/* Text goes in as strict UTF-8, and comes out as a pointer for Utf8.Decode. */
AS("nint", const char*, const char* const*)
%typemap(imtype, out="nint") const char* "byte[]"
%typemap(cstype, out="nint") const char* "string"
%typemap(csin) const char* "Utf8.Encode($csinput)"
%typemap(memberin) const char* "$1 = $input;"
%typemap(cstype, out="nint") const char* const* "string[]"
%typemap(csin, pre="    using (var list_$csinput = new Utf8List($csinput)) {", terminator="    }")
  const char* const* "list_$csinput.Pointer"

/* A SafeHandle is neither collected nor released during a call, and refuses use after Dispose. */
%define HANDLE(TYPE, MANAGED)
AS(#MANAGED, TYPE*, const TYPE*)
RESULT("out " #MANAGED, TYPE**)
%typemap(cstype, out="nint") TYPE* #MANAGED
%typemap(imtype, out="nint") TYPE* #MANAGED
void TYPE##_release(void* handle); /* The SafeHandle itself calls this, when it is closed. */
%ignore TYPE##_release;
%enddef
HANDLE(fdl_args, ArgsHandle)
HANDLE(fdl_batch, BatchHandle)
HANDLE(fdl_draws, DrawsHandle)
HANDLE(fdl_graph, GraphHandle)
HANDLE(fdl_pipeline, PipelineHandle)
HANDLE(fdl_outputs, OutputsHandle)
HANDLE(fdl_op, OpHandle)

/* Structs become C# structs of the same layout, so that reading a member calls nothing. */
%typemap(csclassmodifiers) SWIGTYPE "internal unsafe struct"
%typemap(csinterfaces) SWIGTYPE ""
%typemap(csbody) SWIGTYPE ""
%typemap(csdispose) SWIGTYPE ""
%typemap(csdisposing, methodname="Dispose", methodmodifiers="private") SWIGTYPE ""
AS("void*", SWIGTYPE*)
%typemap(cstype) SWIGTYPE* "$csclassname*"
AS("Extents", int64_t[ANY])
