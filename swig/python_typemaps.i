/* How Python passes the header's types. bindings/python/feedline/_native.pyi gives the result.
 *
 * A call returns what it writes to its last pointer, and raises on any status but FDL_OK. Handles
 * are capsules that release themselves; arrays with their counts, and structs, are tuples. */
%module _native

%{
#include "lifetimes.h"
#include "marshal.h"
#include "waits.h"
%}

%rename("$ignore", %$isclass) "";
%ignore fdl_last_error;
%ignore fdl_set_interrupt_check;
%ignore FDL_STREAM_NONE;
%ignore FDL_ALL_SAMPLES;
%ignore FDL_WAIT_FOREVER;
%ignore FDL_NEXT_STEP;

/* ---- The GIL and statuses ---- */

%exception {
  Py_BEGIN_ALLOW_THREADS
  $action
  Py_END_ALLOW_THREADS
}

/* These never wait, and winning the GIL back from a busy thread takes 5 ms. */
%define KEEPS_THE_GIL(function)
%exception function "$action"
%enddef
KEEPS_THE_GIL(fdl_next_warning)
KEEPS_THE_GIL(fdl_args_create)
KEEPS_THE_GIL(fdl_args_set_ints)
KEEPS_THE_GIL(fdl_args_set_floats)
KEEPS_THE_GIL(fdl_args_set_strings)
KEEPS_THE_GIL(fdl_batch_info)
KEEPS_THE_GIL(fdl_batch_sample)
KEEPS_THE_GIL(fdl_outputs_info)
KEEPS_THE_GIL(fdl_outputs_get)
KEEPS_THE_GIL(fdl_outputs_skipped)

/* These may wait for long, and run Python's signal handlers meanwhile. */
%define INTERRUPTIBLE(function)
%exception function {
  Wait wait;
  begin_wait(&wait);
  $action
  if (!end_wait(&wait, result)) SWIG_fail;
}
%enddef
INTERRUPTIBLE(fdl_batch_to_dlpack)
INTERRUPTIBLE(fdl_batch_wait)
INTERRUPTIBLE(fdl_batch_wait_with)
INTERRUPTIBLE(fdl_batch_copy_to)
INTERRUPTIBLE(fdl_batch_render)
INTERRUPTIBLE(fdl_pipeline_create)
INTERRUPTIBLE(fdl_pipeline_set_external_input)
INTERRUPTIBLE(fdl_pipeline_feed)
INTERRUPTIBLE(fdl_pipeline_collect)
INTERRUPTIBLE(fdl_pipeline_run)
INTERRUPTIBLE(fdl_pipeline_run_in_loop)
INTERRUPTIBLE(fdl_pipeline_checkpoint)
INTERRUPTIBLE(fdl_pipeline_restore)
INTERRUPTIBLE(fdl_pipeline_end_step)
INTERRUPTIBLE(fdl_op_create)
INTERRUPTIBLE(fdl_op_run)

%native(set_main_thread) PyObject* set_main_thread(PyObject* module, PyObject* args);
%native(close_pipeline) PyObject* close_pipeline(PyObject* module, PyObject* args);

%typemap(out) fdl_status {
  if ($1 != FDL_OK) {
    raise_status($1, fdl_last_error());
    SWIG_fail;
  }
  $result = SWIG_Py_Void();
}

/* Only now, as an owner's finalizer may call the library and spoil the text that it returned. */
%typemap(ret) fdl_status, void "drop_returned_loans();"

%define RETURNS(value)
  Py_DECREF($result);
  $result = value;
  if ($result == NULL) SWIG_fail;
%enddef

/* ---- Numbers and strings ---- */

%typemap(in) int64_t, int32_t, uint32_t, intptr_t {
  int64_t number;
  if (!to_int($input, &number)) SWIG_fail;
  $1 = ($1_ltype)number;
}
%typemap(out) const char* "$result = $1 != NULL ? from_message($1) : SWIG_Py_Void();"
%typemap(out) int32_t "$result = PyLong_FromLong($1);"

%typemap(in, numinputs=0) intptr_t* event (intptr_t event) "$1 = &event;"
%typemap(argout) intptr_t* event { RETURNS(PyLong_FromSsize_t(*$1)) }

%typemap(in, numinputs=0) int64_t* epoch (int64_t number), int64_t* ticket (int64_t number)
  "$1 = &number;"
%typemap(argout) int64_t* epoch, int64_t* ticket { RETURNS(PyLong_FromLongLong(*$1)) }

/* A typemap whose `converts` may keep what it needs during the call in `held`. */
%define BORROWS(PATTERN, converts)
%typemap(in) PATTERN (PyObject* held = NULL) { if (!(converts)) SWIG_fail; }
%typemap(freearg) PATTERN "Py_XDECREF(held$argnum);"
%enddef

BORROWS(const char*, to_string($input, &held, (const char**)&$1))
BORROWS((const int64_t* values, int64_t count), to_ints($input, &held, &$1, &$2))
BORROWS((const double* values, int64_t count), to_floats($input, &held, &$1, &$2))
BORROWS((const char* const* values, int64_t count), to_strings($input, &held, &$1, &$2))
BORROWS((const char* const* input_names, int64_t num_inputs), to_strings($input, &held, &$1, &$2))
BORROWS((const fdl_batch* const* inputs, int64_t num_inputs), to_batches($input, &held, &$1, &$2))
BORROWS((const fdl_batch* const* outputs, int64_t count), to_batches($input, &held, &$1, &$2))

/* SWIG would strip the qualifiers, and take these arrays for results. */
%typemap(argout) const char* const*, const fdl_batch* const* ""

/* Two arrays with one count come as a pair. */
%define NAMED(items, names, count, convert)
BORROWS((items, const char* const* names, int64_t count),
        is_pair($input) && convert(PyTuple_GetItem($input, 0), &held, &$1, &$3) &&
            to_names(PyTuple_GetItem($input, 1), &held, &$2, $3))
%enddef
NAMED(const fdl_value* inputs, input_names, num_inputs, to_ints)
NAMED(const fdl_value* values, names, count, to_ints)
NAMED(const fdl_batch* const* outputs, names, count, to_batches)
NAMED(const fdl_batch* const* inputs, names, count, to_batches)

%typemap(in, numinputs=0) const char** (const char* text) "$1 = (char**)&text;"
%typemap(argout) const char** { RETURNS(PyUnicode_FromString(*$1)) }

%typemap(in, numinputs=0) (const void** data, int64_t* size) (void* data, int64_t size)
  "$1 = &data; $2 = &size;"
%typemap(argout) (const void** data, int64_t* size) {
  RETURNS(PyBytes_FromStringAndSize(*$1, *$2))
}

%typemap(in) void* destination { if (!to_address($input, &$1)) SWIG_fail; }

%typemap(in) void* arrow_stream { if (!to_handle($input, "arrow_array_stream", &$1)) SWIG_fail; }

/* ---- Handles ---- */

%define HANDLE(type)
%typemap(in) type* { if (!to_handle($input, #type, (void**)&$1)) SWIG_fail; }
%typemap(in, numinputs=0) type** (type* made) "$1 = &made;"
%typemap(argout) type** { RETURNS(own_##type(*$1)) }
%enddef
HANDLE(fdl_args)
HANDLE(fdl_batch)
HANDLE(fdl_graph)
HANDLE(fdl_pipeline)
HANDLE(fdl_outputs)
HANDLE(fdl_op)
HANDLE(fdl_draws)

%define RESULTS(type, convert)
%typemap(in, numinputs=0) (type* outputs, int64_t capacity, int64_t* num_outputs)
    (type made[FDL_MAX_OUTPUTS], int64_t count) "$1 = made; $2 = FDL_MAX_OUTPUTS; $3 = &count;"
%typemap(argout) (type* outputs, int64_t capacity, int64_t* num_outputs) {
  RETURNS(convert($1, *$3))
}
%enddef
RESULTS(fdl_value, from_ints)
RESULTS(fdl_batch*, own_batches)

/* Keeps an object alive until a handle has been released. */
%native(keep_with) PyObject* keep_with(PyObject* module, PyObject* args);
%native(borrow_pipeline) PyObject* borrow_pipeline(PyObject* module, PyObject* args);

/* ---- Structs ---- */

%native(warning_of) PyObject* warning_of(PyObject* module, PyObject* args);
%native(place_of) PyObject* place_of(PyObject* module, PyObject* args);
%native(is_on_host) PyObject* is_on_host(PyObject* module, PyObject* args);

%define STRUCT_IN(type)
%typemap(in) const type* (type given, PyObject* held = NULL) {
  if (!to_##type($input, &held, &given)) SWIG_fail;
  $1 = &given;
}
%typemap(freearg) const type* "Py_XDECREF(held$argnum);"
%enddef
STRUCT_IN(fdl_batch_desc)
STRUCT_IN(fdl_op_context)

%define STRUCT_OUT(type)
%typemap(in, numinputs=0) type* (type props) "props.struct_size = sizeof props; $1 = &props;"
%typemap(argout) type* { RETURNS(from_##type($1)) }
%enddef
STRUCT_OUT(fdl_batch_props)
STRUCT_OUT(fdl_sample_props)
STRUCT_OUT(fdl_pipeline_props)
STRUCT_OUT(fdl_feed_props)
STRUCT_OUT(fdl_outputs_props)
STRUCT_OUT(fdl_skipped_props)

%typemap(in, numinputs=0) (fdl_call_props* props, fdl_outputs** inputs)
    (fdl_call_props call, fdl_outputs* made) "call.struct_size = sizeof call; $1 = &call; $2 = &made;"
%typemap(argout) (fdl_call_props* props, fdl_outputs** inputs) {
  RETURNS(from_fdl_call($1, own_fdl_outputs(*$2)))
}

/* Python gives the one member that the caller sets. */
%typemap(in) fdl_feed_props* (fdl_feed_props props) {
  props.struct_size = sizeof props;
  if (!to_int($input, &props.ahead)) SWIG_fail;
  $1 = &props;
}

/* ---- Memory that changes hands ---- */

/* The library takes a loan only if the call succeeds, and only then does `argout` run. */
%define LENDS(PATTERN)
%typemap(argout) PATTERN "loan$argnum = NULL;"
%typemap(freearg) PATTERN "drop_loan(loan$argnum);"
%enddef

%typemap(in) (fdl_release_fn release, void* context) (Loan* loan = NULL) {
  if ((loan = lend($input)) == NULL) SWIG_fail;
  $1 = return_loan;
  $2 = loan;
}
LENDS((fdl_release_fn release, void* context))

/* One capsule of either kind, which the library sees as a DLManagedTensor. */
%typemap(in) (void* const* tensors, int64_t count) (Loan* loan = NULL, void* managed) {
  if ((loan = lend_dlpack($input)) == NULL) SWIG_fail;
  managed = &loan->tensor;
  $1 = &managed;
  $2 = 1;
}
LENDS((void* const* tensors, int64_t count))

%native(dlpack_flags) PyObject* dlpack_flags(PyObject* module, PyObject* args);

%typemap(in) (uint32_t flags, void** tensor) (void* tensor) {
  int64_t flags;
  if (!to_int($input, &flags)) SWIG_fail;
  $1 = (uint32_t)flags;
  $2 = &tensor;
}
%typemap(argout) (uint32_t flags, void** tensor) {
  RETURNS(own_dlpack(*$2, $1 & FDL_DLPACK_VERSIONED))
}
