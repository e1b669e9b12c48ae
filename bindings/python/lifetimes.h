/* Who keeps what alive between Python and the library: handles, lent memory and DLPack capsules. */
#pragma once

#include <Python.h>
#include <dlpack/dlpack.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "feedline.h"

static const char PLAIN_CAPSULE[] = "dltensor";
static const char VERSIONED_CAPSULE[] = "dltensor_versioned";

/* ---- Memory that Python lends to the library ---- */

typedef struct Loan {
  PyObject* owner;
  DLManagedTensor tensor; /* If the owner is a DLPack capsule. */
  struct Loan* next;
} Loan;

/* Release callbacks only add to this list. A daemon thread that asks for the GIL while Python exits
 * is unwound, which inside the library would abort the process. */
static _Atomic(Loan*) returned_loans;

static void return_loan(void* context) {
  Loan* loan = context;
  loan->next = atomic_load(&returned_loans);
  while (!atomic_compare_exchange_weak(&returned_loans, &loan->next, loan)) continue;
}

static void return_tensor(DLManagedTensor* tensor) { return_loan(tensor->manager_ctx); }

static void drop_loan(Loan* loan) {
  if (loan == NULL) return;
  /* Some producers' capsule destructors lose a pending exception. */
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  Py_DECREF(loan->owner);
  PyErr_Restore(type, value, traceback);
  PyMem_Free(loan);
}

static void drop_returned_loans(void) {
  if (atomic_load(&returned_loans) == NULL) return;
  for (Loan *loan = atomic_exchange(&returned_loans, NULL), *next; loan != NULL; loan = next) {
    next = loan->next;
    drop_loan(loan);
  }
}

static Loan* lend(PyObject* owner) {
  Loan* loan = PyMem_Calloc(1, sizeof *loan);
  if (loan == NULL) return (Loan*)PyErr_NoMemory();
  loan->owner = Py_NewRef(owner);
  return loan;
}

/* The capsule is not marked as used, so its own destructor calls the producer's deleter. */
static Loan* lend_dlpack(PyObject* capsule) {
  const DLTensor* tensor = NULL;
  if (PyCapsule_IsValid(capsule, VERSIONED_CAPSULE)) {
    const DLManagedTensorVersioned* managed = PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE);
    if (managed->version.major == DLPACK_MAJOR_VERSION) tensor = &managed->dl_tensor;
  } else if (PyCapsule_IsValid(capsule, PLAIN_CAPSULE)) {
    tensor = &((DLManagedTensor*)PyCapsule_GetPointer(capsule, PLAIN_CAPSULE))->dl_tensor;
  }
  if (tensor == NULL) {
    PyErr_Format(PyExc_BufferError, "%R is not an unused capsule of DLPack 0 or 1", capsule);
    return NULL;
  }
  Loan* loan = lend(capsule);
  if (loan != NULL) loan->tensor = (DLManagedTensor){*tensor, loan, return_tensor};
  return loan;
}

/* ---- Handles ---- */

#define DEFINE_HANDLE(type, may_wait)                                 \
  static void release_##type(PyObject* capsule) {                     \
    type* handle = PyCapsule_GetPointer(capsule, #type);              \
    PyThreadState* thread = (may_wait) ? PyEval_SaveThread() : NULL;  \
    type##_release(handle);                                           \
    if (may_wait) PyEval_RestoreThread(thread);                       \
    Py_XDECREF((PyObject*)PyCapsule_GetContext(capsule));             \
    drop_returned_loans();                                            \
  }                                                                   \
  static PyObject* own_##type(type* handle) {                         \
    PyObject* capsule = PyCapsule_New(handle, #type, release_##type); \
    if (capsule == NULL) type##_release(handle);                      \
    return capsule;                                                   \
  }

DEFINE_HANDLE(fdl_args, false)
DEFINE_HANDLE(fdl_graph, false)
DEFINE_HANDLE(fdl_draws, false)
DEFINE_HANDLE(fdl_batch, true)
DEFINE_HANDLE(fdl_pipeline, true)
DEFINE_HANDLE(fdl_outputs, true)
DEFINE_HANDLE(fdl_op, true)

static PyObject* own_batches(fdl_batch** batches, int64_t count) {
  PyObject* tuple = PyTuple_New(count);
  for (int64_t i = 0; i < count; ++i) {
    PyObject* capsule = own_fdl_batch(batches[i]);
    if (capsule != NULL && tuple != NULL) {
      PyTuple_SetItem(tuple, i, capsule);
    } else {
      Py_XDECREF(capsule);
      Py_CLEAR(tuple);
    }
  }
  return tuple;
}

/* The same handle, without keeping the pipeline alive. Once that has gone, calls on it fail. */
static PyObject* borrow_pipeline(PyObject* Py_UNUSED(module), PyObject* args) {
  PyObject* capsule;
  if (!PyArg_ParseTuple(args, "O", &capsule)) return NULL;
  void* handle = PyCapsule_GetPointer(capsule, "fdl_pipeline");
  return handle != NULL ? PyCapsule_New(handle, "fdl_pipeline", NULL) : NULL;
}

/* The collector cannot see this reference, so even in a cycle the object goes after the handle. */
static PyObject* keep_with(PyObject* Py_UNUSED(module), PyObject* args) {
  PyObject *capsule, *object;
  if (!PyArg_ParseTuple(args, "O!O", &PyCapsule_Type, &capsule, &object)) return NULL;
  PyObject* kept = PyCapsule_GetContext(capsule);
  if (kept == NULL) {
    if ((kept = PyList_New(0)) == NULL) return NULL;
    PyCapsule_SetContext(capsule, kept);
  }
  const Py_ssize_t count = PyList_Size(kept);
  const bool repeated = count > 0 && PyList_GetItem(kept, count - 1) == object;
  return repeated || PyList_Append(kept, object) == 0 ? Py_NewRef(Py_None) : NULL;
}

/* ---- Exported tensors ---- */

static void delete_tensor(void* tensor, bool versioned) {
  if (versioned) {
    ((DLManagedTensorVersioned*)tensor)->deleter(tensor);
  } else {
    ((DLManagedTensor*)tensor)->deleter(tensor);
  }
}

/* A consumer that takes the tensor renames the capsule. */
static void delete_unless_taken(PyObject* capsule) {
  const bool versioned = PyCapsule_IsValid(capsule, VERSIONED_CAPSULE);
  if (!versioned && !PyCapsule_IsValid(capsule, PLAIN_CAPSULE)) return;
  delete_tensor(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)), versioned);
}

static PyObject* own_dlpack(void* tensor, bool versioned) {
  const char* name = versioned ? VERSIONED_CAPSULE : PLAIN_CAPSULE;
  PyObject* capsule = PyCapsule_New(tensor, name, delete_unless_taken);
  if (capsule == NULL) delete_tensor(tensor, versioned);
  return capsule;
}

/* Adds flags to the tensor in a capsule, and returns all that it has. Only a versioned one has any.
 */
static PyObject* dlpack_flags(PyObject* Py_UNUSED(module), PyObject* args) {
  PyObject* capsule;
  unsigned long long added = 0;
  if (!PyArg_ParseTuple(args, "O|K", &capsule, &added)) return NULL;
  if (!PyCapsule_IsValid(capsule, VERSIONED_CAPSULE)) return PyLong_FromLong(0);
  DLManagedTensorVersioned* managed = PyCapsule_GetPointer(capsule, VERSIONED_CAPSULE);
  if (managed->version.major != DLPACK_MAJOR_VERSION) return PyLong_FromLong(0);
  return PyLong_FromUnsignedLongLong(managed->flags |= added);
}
