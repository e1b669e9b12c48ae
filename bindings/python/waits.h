/* Runs Python's signal handlers while the main thread waits in the library, so that Ctrl-C works.
 */
#pragma once

#include <Python.h>
#include <stdbool.h>
#include <time.h>

#include "feedline.h"
#include "lifetimes.h"
#include "marshal.h"

/* Looking for signals takes the GIL, which a busy thread yields only after 5 ms. So a short wait
 * never looks. */
enum { LOOK_EVERY_MS = 25 };

typedef struct Wait {
  PyThreadState* thread;
  bool handles_signals;
  int64_t next_look_ms; /* 0 until the library has asked once. */
  PyObject* raised;     /* What a handler has raised. */
  PyObject* closed;     /* A list of the pipelines that handlers have closed. */
} Wait;

static unsigned long main_thread; /* No other handles signals. */
static Wait* suspended_wait;      /* The one in which the main thread is running handlers. */

static bool is_main_thread(void) { return PyThread_get_thread_ident() == main_thread; }

static PyObject* set_main_thread(PyObject* Py_UNUSED(module), PyObject* args) {
  suspended_wait = NULL; /* A handler may have forked. */
  return PyArg_ParseTuple(args, "k", &main_thread) ? Py_NewRef(Py_None) : NULL;
}

static PyObject* take_exception(void) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != NULL) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return value;
}

/* Takes over the reference. Py_AddPendingCall can call it. */
static int raise_exception(void* exception) {
  PyErr_Restore(PyObject_Type(exception), exception, PyException_GetTraceback(exception));
  return -1;
}

static int32_t run_signal_handlers(void* context) {
  Wait* wait = context;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
  if (wait->next_look_ms == 0) wait->next_look_ms = now_ms + LOOK_EVERY_MS;
  if (wait->raised == NULL && now_ms >= wait->next_look_ms) {
    wait->next_look_ms = now_ms + LOOK_EVERY_MS;
    PyEval_RestoreThread(wait->thread);
    suspended_wait = wait;
    if (PyErr_CheckSignals() != 0) wait->raised = take_exception();
    suspended_wait = NULL;
    PyEval_SaveThread();
  }
  return wait->raised != NULL;
}

/* Lets go of the GIL. */
static void begin_wait(Wait* wait) {
  *wait = (Wait){.handles_signals = is_main_thread() && suspended_wait == NULL};
  if (wait->handles_signals) fdl_set_interrupt_check(run_signal_handlers, wait);
  wait->thread = PyEval_SaveThread();
}

static void release_now(PyObject* pipeline) {
  fdl_pipeline* handle = PyCapsule_GetPointer(pipeline, "fdl_pipeline");
  PyThreadState* thread = PyEval_SaveThread();
  fdl_pipeline_release(handle);
  PyEval_RestoreThread(thread);
}

/* Takes the GIL back. Returns false with an exception set if that replaces the call's `status`. */
static bool end_wait(Wait* wait, fdl_status status) {
  PyEval_RestoreThread(wait->thread);
  if (wait->handles_signals) fdl_set_interrupt_check(NULL, NULL);
  const bool was_closed = wait->closed != NULL && status == FDL_CANCELLED;
  if (wait->closed != NULL) {
    for (Py_ssize_t i = 0; i < PyList_Size(wait->closed); ++i) {
      release_now(PyList_GetItem(wait->closed, i));
    }
    Py_CLEAR(wait->closed);
  }
  if (wait->raised == NULL) {
    if (was_closed) raise_status(FDL_ERROR_INVALID_HANDLE, "the pipeline has been closed");
    return !was_closed;
  }
  /* A result that has come all the same is returned first, as with a signal after the call. */
  if (status == FDL_OK && Py_AddPendingCall(raise_exception, wait->raised) == 0) return true;
  raise_exception(wait->raised);
  return false;
}

/* Releasing a pipeline waits for its calls. So a signal handler, which may be running inside one,
 * only cancels it, and leaves the rest to the end of that call. */
static PyObject* close_pipeline(PyObject* Py_UNUSED(module), PyObject* args) {
  PyObject* pipeline;
  if (!PyArg_ParseTuple(args, "O", &pipeline)) return NULL;
  fdl_pipeline* handle = PyCapsule_GetPointer(pipeline, "fdl_pipeline");
  if (handle == NULL) return NULL;
  if (suspended_wait == NULL || !is_main_thread()) {
    release_now(pipeline);
    drop_returned_loans();
    return Py_NewRef(Py_None);
  }
  fdl_pipeline_cancel(handle);
  PyObject** closed = &suspended_wait->closed;
  if (*closed == NULL && (*closed = PyList_New(0)) == NULL) return NULL;
  return PyList_Append(*closed, pipeline) == 0 ? Py_NewRef(Py_None) : NULL;
}
