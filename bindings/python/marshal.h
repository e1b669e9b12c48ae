/* Python's values as the header's, and back.
 *
 * A `to_` function returns false with an exception set. What its result points to is kept in the
 * list `*held`, which the wrapper drops after the call. */
#pragma once

#include <Python.h>
#include <stdbool.h>
#include <string.h>

#include "feedline.h"

static PyObject* from_message(const char* text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

static void raise_status(fdl_status status, const char* text) {
  PyObject* message = from_message(text);
  PyObject* errors = message != NULL ? PyImport_ImportModule("feedline._abi.errors") : NULL;
  PyObject* type = errors != NULL ? PyObject_CallMethod(errors, "class_of", "i", status) : NULL;
  if (type != NULL) PyErr_SetObject(type, message);
  Py_XDECREF(type);
  Py_XDECREF(errors);
  Py_XDECREF(message);
}

/* ---- In ---- */

/* Takes over `bytes`, which may be NULL, and returns its data. */
static char* hold(PyObject** held, PyObject* bytes) {
  if (bytes == NULL) return NULL;
  if (*held == NULL) *held = PyList_New(0);
  const bool kept = *held != NULL && PyList_Append(*held, bytes) == 0;
  Py_DECREF(bytes);
  return kept ? PyBytes_AsString(bytes) : NULL;
}

static bool to_int(PyObject* object, int64_t* number) {
  *number = PyLong_AsLongLong(object);
  return *number != -1 || !PyErr_Occurred();
}

static bool to_float(PyObject* object, double* number) {
  *number = PyFloat_AsDouble(object);
  return *number != -1 || !PyErr_Occurred();
}

static bool to_address(PyObject* object, void** address) {
  *address = PyLong_AsVoidPtr(object);
  return *address != NULL || !PyErr_Occurred();
}

static bool to_handle(PyObject* object, const char* type, void** handle) {
  *handle = object == Py_None ? NULL : PyCapsule_GetPointer(object, type);
  return *handle != NULL || object == Py_None;
}

/* Encoded as os.fsencode does, so that any file's name survives. A zero byte is refused. */
static bool to_string(PyObject* object, PyObject** held, const char** text) {
  PyObject* bytes = NULL;
  *text = NULL;
  if (object == Py_None) return true;
  /* ASCII needs no copy, which matters for a million names. */
  if (PyUnicode_Check(object)) {
    Py_ssize_t size = 0;
    *text = PyUnicode_AsUTF8AndSize(object, &size);
    if (*text == NULL) PyErr_Clear();
    const bool ascii = *text != NULL && size == PyUnicode_GetLength(object);
    if (ascii && strlen(*text) == (size_t)size) return true;
  }
  if (PyUnicode_FSConverter(object, &bytes)) return (*text = hold(held, bytes)) != NULL;
  if (PyErr_ExceptionMatches(PyExc_ValueError)) {
    PyErr_Clear();
    raise_status(FDL_ERROR_INVALID_ARGUMENT, "a string holds a null byte, or cannot be encoded");
  }
  return false;
}

/* `converts` turns `item` into `*slot`. */
#define DEFINE_TO_ARRAY(name, type, converts)                                                 \
  static bool name(PyObject* tuple, PyObject** held, type** array, int64_t* count) {          \
    if ((*count = PyTuple_Size(tuple)) < 0) return false;                                     \
    *array = (type*)hold(held, PyBytes_FromStringAndSize(NULL, (*count + 1) * sizeof(type))); \
    if (*array == NULL) return false;                                                         \
    for (int64_t i = 0; i < *count; ++i) {                                                    \
      PyObject* item = PyTuple_GetItem(tuple, i);                                             \
      type* slot = *array + i;                                                                \
      if (!(converts)) return false;                                                          \
    }                                                                                         \
    return true;                                                                              \
  }

DEFINE_TO_ARRAY(to_ints, int64_t, to_int(item, slot))
DEFINE_TO_ARRAY(to_floats, double, to_float(item, slot))
DEFINE_TO_ARRAY(to_addresses, void*, to_address(item, slot))
DEFINE_TO_ARRAY(to_strings, char*, to_string(item, held, (const char**)slot))
DEFINE_TO_ARRAY(to_batches, fdl_batch*, to_handle(item, "fdl_batch", (void**)slot))

static bool expect(bool condition, const char* expected) {
  if (!condition) PyErr_Format(PyExc_TypeError, "expected %s", expected);
  return condition;
}

static bool is_pair(PyObject* object) {
  return expect(PyTuple_Check(object) && PyTuple_Size(object) == 2, "a pair");
}

static bool to_names(PyObject* tuple, PyObject** held, char*** names, int64_t expected) {
  int64_t count = 0;
  return to_strings(tuple, held, names, &count) && expect(count == expected, "a name for each");
}

/* `data` is an address, or a tuple with one for each sample. */
static bool to_fdl_batch_desc(PyObject* tuple, PyObject** held, fdl_batch_desc* desc) {
  PyObject *layout, *shapes, *data, *strides;
  *desc = (fdl_batch_desc){.struct_size = sizeof *desc, .device_id = -1};
  if (!PyArg_ParseTuple(tuple, "LiiiOOLOOL|L", &desc->num_samples, &desc->dtype, &desc->ndim,
                        &desc->device, &layout, &shapes, &desc->same_shape, &data, &strides,
                        &desc->sample_stride, &desc->may_overlap)) {
    return false;
  }
  const int64_t extents = desc->ndim * (desc->same_shape ? 1 : desc->num_samples);
  int64_t count = 0;
  if (!to_string(layout, held, &desc->layout) ||
      !to_ints(shapes, held, (int64_t**)&desc->shapes, &count) ||
      !expect(count == extents, "an extent for each axis")) {
    return false;
  }
  if (strides != Py_None && !(to_ints(strides, held, (int64_t**)&desc->strides, &count) &&
                              expect(count == extents, "a stride for each axis"))) {
    return false;
  }
  if (!PyTuple_Check(data)) return to_address(data, (void**)&desc->data);
  return to_addresses(data, held, (void***)&desc->samples, &count) &&
         expect(count == desc->num_samples, "an address for each sample");
}

static bool to_fdl_op_context(PyObject* tuple, PyObject** Py_UNUSED(held), fdl_op_context* c) {
  PyObject *pipeline, *draws = Py_None;
  *c = (fdl_op_context){.struct_size = sizeof *c};
  return PyArg_ParseTuple(tuple, "nLLLLLLLO|LOL", &c->stream, &c->device_id, &c->num_threads,
                          &c->seed, &c->ordinal, &c->epoch, &c->step, &c->batch_size, &pipeline,
                          &c->max_pixels, &draws, &c->same_draws) &&
         to_handle(draws, "fdl_draws", (void**)&c->draws) &&
         to_handle(pipeline, "fdl_pipeline", (void**)&c->pipeline);
}

/* ---- Out ---- */

#define DEFINE_FROM_ARRAY(name, type, convert)                                   \
  static PyObject* name(type const* array, int64_t count) {                      \
    PyObject* tuple = PyTuple_New(count);                                        \
    for (int64_t i = 0; tuple != NULL && i < count; ++i) {                       \
      PyObject* item = convert(array[i]);                                        \
      if (item == NULL || PyTuple_SetItem(tuple, i, item) != 0) Py_CLEAR(tuple); \
    }                                                                            \
    return tuple;                                                                \
  }

DEFINE_FROM_ARRAY(from_ints, int64_t, PyLong_FromLongLong)
DEFINE_FROM_ARRAY(from_strings, const char*, PyUnicode_DecodeFSDefault)

static PyObject* from_fdl_batch_props(const fdl_batch_props* p) {
  return Py_BuildValue("LiiiiNLLN", p->num_samples, p->dtype, p->ndim, p->device, p->device_id,
                       PyUnicode_DecodeFSDefault(p->layout), p->same_shape, p->num_bytes,
                       PyLong_FromVoidPtr(p->data));
}

static PyObject* from_fdl_sample_props(const fdl_sample_props* p) {
  return Py_BuildValue("NLNNNL", PyLong_FromVoidPtr(p->data), p->num_bytes,
                       from_ints(p->shape, FDL_MAX_NDIM), from_ints(p->strides, FDL_MAX_NDIM),
                       PyUnicode_DecodeFSDefault(p->origin), p->index);
}

static PyObject* from_fdl_pipeline_props(const fdl_pipeline_props* p) {
  return Py_BuildValue("LLLsLLLLLLNNN", p->batch_size, p->num_threads, p->device_id, p->device_name,
                       p->num_samples, p->shard_samples, p->num_steps, p->epoch, p->step, p->offset,
                       from_strings(p->input_names, p->num_inputs),
                       from_strings(p->output_names, p->num_outputs),
                       from_strings(p->class_names, p->num_classes));
}

static PyObject* from_fdl_feed_props(const fdl_feed_props* p) {
  return Py_BuildValue("LLLLLLN", p->epoch, p->step, p->num_samples, p->first_sample,
                       p->only_padding, p->last_in_epoch,
                       from_ints(p->indices, p->indices != NULL ? p->num_samples : 0));
}

static PyObject* from_fdl_outputs_props(const fdl_outputs_props* p) {
  return Py_BuildValue("NLLNLLLN", from_strings(p->names, p->num_outputs), p->epoch, p->step,
                       PyBool_FromLong(p->last_in_epoch), p->num_padding, p->num_skipped, p->tag,
                       from_ints(p->places, p->num_places));
}

static PyObject* from_fdl_skipped_props(const fdl_skipped_props* p) {
  return Py_BuildValue("NLNLL", PyUnicode_DecodeFSDefault(p->origin), p->index,
                       from_message(p->message), p->status, p->place);
}

/* It takes over `inputs`, and leaves out the name, which the caller has asked by. */
static PyObject* from_fdl_call(const fdl_call_props* p, PyObject* inputs) {
  if (inputs == NULL) return NULL;
  return Py_BuildValue("LLNN", p->call, p->num_outputs, from_ints(p->seeds, p->num_samples),
                       inputs);
}

/* ---- Questions of every step, which need only a part of a struct ---- */

/* A pipeline's warning by its number, or None. A pipeline that has been closed has none. */
static PyObject* warning_of(PyObject* Py_UNUSED(module), PyObject* args) {
  PyObject* capsule;
  fdl_pipeline* pipeline;
  int64_t number;
  if (!PyArg_ParseTuple(args, "OL", &capsule, &number) ||
      !to_handle(capsule, "fdl_pipeline", (void**)&pipeline)) {
    return NULL;
  }
  fdl_pipeline_props props = {.struct_size = sizeof props};
  const bool exists =
      fdl_pipeline_info(pipeline, &props) == FDL_OK && number >= 0 && number < props.num_warnings;
  return exists ? from_message(props.warnings[number]) : Py_NewRef(Py_None);
}

/* The epoch, step and offset of a pipeline's next step. */
static PyObject* place_of(PyObject* Py_UNUSED(module), PyObject* args) {
  PyObject* capsule;
  fdl_pipeline* pipeline;
  if (!PyArg_ParseTuple(args, "O", &capsule) ||
      !to_handle(capsule, "fdl_pipeline", (void**)&pipeline)) {
    return NULL;
  }
  fdl_pipeline_props props = {.struct_size = sizeof props};
  const fdl_status status = fdl_pipeline_info(pipeline, &props);
  if (status == FDL_OK) return Py_BuildValue("LLL", props.epoch, props.step, props.offset);
  raise_status(status, fdl_last_error());
  return NULL;
}

static PyObject* is_on_host(PyObject* Py_UNUSED(module), PyObject* args) {
  PyObject* capsule;
  fdl_batch* batch;
  if (!PyArg_ParseTuple(args, "O", &capsule) || !to_handle(capsule, "fdl_batch", (void**)&batch)) {
    return NULL;
  }
  fdl_batch_props props = {.struct_size = sizeof props};
  return PyBool_FromLong(fdl_batch_info(batch, &props) == FDL_OK && props.device == FDL_DEVICE_CPU);
}
