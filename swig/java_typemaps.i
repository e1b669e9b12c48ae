/* Typemaps for Java. The module is the package-private class io.feedline.Native.
 *
 * Handles and addresses are longs, a struct is its bytes in a long[], and a result is written to
 * an array. So nothing here has a finalizer or needs freeing. Any status but FDL_OK throws. */
%module Native
%javaconst(1);
%pragma(java) moduleclassmodifiers = "final class"
%pragma(java) jniclassclassmodifiers = "final class"
%pragma(java) constantsmodifiers = "interface"
%pragma(java) jniclasscode = %{
  static {
    NativeLibrary.load();
  }
%}

%{
#include "jni_support.h"
%}

/* Java has no DLPack consumers or debug mode, feeds through fdl_pipeline_feed, and writes a desc's
 * layout through set_layout. */
%ignore fdl_batch_from_dlpack;
%ignore fdl_batch_to_dlpack;
%ignore fdl_pipeline_end_step;
%ignore fdl_pipeline_set_external_input;
%ignore fdl_batch_desc::layout;
%nodefaultdtor;

%define JAVA_TYPE(JNI, JAVA, PATTERN...)
%typemap(jni) PATTERN #JNI
%typemap(jtype) PATTERN #JAVA
%typemap(jstype) PATTERN #JAVA
%typemap(javain) PATTERN "$javainput"
%typemap(javaout) PATTERN { return $jnicall; }
%enddef

/* ---- Numbers, handles and addresses --------------------------------------------------------- */

%apply int { int32_t, uint32_t };
%apply long long { int64_t, intptr_t };
JAVA_TYPE(jlong, long, SWIGTYPE*)
%typemap(in) SWIGTYPE* "$1 = ($1_ltype)$input;"
%typemap(out) SWIGTYPE* "$result = (jlong)$1;"

/* The message is read here, before any other call can replace it. */
JAVA_TYPE(void, void, fdl_status)
%typemap(javaout) fdl_status { $jnicall; }
%typemap(out) fdl_status "if ($1 != FDL_OK) throw_status(jenv, $1);"

/* ---- Text, as UTF-8 bytes: JNI's own strings garble what lies beyond 16 bits ---------------- */

JAVA_TYPE(jbyteArray, byte[], const char*)
%typemap(jstype) const char* "String"
%typemap(javain) const char* "Utf8.encode($javainput)"
%typemap(javaout) const char* { return Utf8.decode($jnicall); }
%typemap(in) const char* %{
  if ($input && !($1 = (char*)(*jenv)->GetByteArrayElements(jenv, $input, NULL))) return $null;
%}
%typemap(freearg) const char* %{
  if ($1) (*jenv)->ReleaseByteArrayElements(jenv, $input, (jbyte*)$1, JNI_ABORT);
%}
%typemap(out) const char* "$result = text_bytes(jenv, $1);"

%define TEXT_LIST(NAME)
JAVA_TYPE(jbyteArray, byte[], const char* const* NAME)
%typemap(jstype) const char* const* NAME "java.util.List<String>"
%typemap(javain) const char* const* NAME "Utf8.encode($javainput)"
%typemap(in) const char* const* NAME %{
  if ($input && !($1 = split_texts(jenv, $input))) return $null;
%}
%typemap(freearg) const char* const* NAME "free($1);"
%enddef
TEXT_LIST(values)
TEXT_LIST(names)
TEXT_LIST(input_names)

/* What the library writes lasts only until the thread's next call, so it is copied at once. */
JAVA_TYPE(jobjectArray, byte[][], const char**)
%typemap(in) const char** (char* text = NULL) "$1 = &text;"
%typemap(freearg) const char** ""
%typemap(argout) const char** "if (result == FDL_OK) store(jenv, $input, text_bytes(jenv, *$1));"

JAVA_TYPE(jobjectArray, byte[][], (const void** data, int64_t* size))
%typemap(in) (const void** data, int64_t* size) (void* data = NULL, int64_t size = 0) %{
  $1 = &data;
  $2 = &size;
%}
%typemap(argout) (const void** data, int64_t* size) %{
  if (result == FDL_OK) store(jenv, $input, new_bytes(jenv, *$1, *$2));
%}

/* ---- Arrays. They are copied, not pinned, as a call may wait or run a release callback ------ */

%define ARRAY(JNI, JAVA, KIND, MODE, PATTERN)
JAVA_TYPE(JNI##Array, JAVA[], PATTERN)
%typemap(in) PATTERN {
  $1 = ($1_ltype)(*jenv)->Get##KIND##ArrayElements(jenv, $input, NULL);
  if (!$1) return $null;
}
%typemap(freearg) PATTERN {
  (*jenv)->Release##KIND##ArrayElements(jenv, $input, (JNI*)$1, MODE);
}
%enddef
ARRAY(jdouble, double, Double, JNI_ABORT, const double* values)
ARRAY(jlong, long, Long, JNI_ABORT, const int64_t* values)
ARRAY(jlong, long, Long, JNI_ABORT, const fdl_value*)
ARRAY(jlong, long, Long, JNI_ABORT, const fdl_batch* const*)
ARRAY(jlong, long, Long, 0, fdl_value*)
ARRAY(jlong, long, Long, 0, int64_t* num_outputs)
ARRAY(jlong, long, Long, 0, int64_t* epoch)
ARRAY(jlong, long, Long, 0, int64_t* ticket)
ARRAY(jlong, long, Long, 0, intptr_t*)
ARRAY(jlong, long, Long, 0, fdl_args**)
ARRAY(jlong, long, Long, 0, fdl_batch**)
ARRAY(jlong, long, Long, 0, fdl_draws**)
ARRAY(jlong, long, Long, 0, fdl_graph**)
ARRAY(jlong, long, Long, 0, fdl_op**)
ARRAY(jlong, long, Long, 0, fdl_outputs**)
ARRAY(jlong, long, Long, 0, fdl_pipeline**)

/* ---- Structs -------------------------------------------------------------------------------- */

%define STRUCT(TYPE)
JAVA_TYPE(jlongArray, long[], TYPE*, struct TYPE*)
%typemap(in) TYPE* (TYPE copy), struct TYPE* (TYPE copy) {
  (*jenv)->GetLongArrayRegion(jenv, $input, 0, WORDS(copy), (jlong*)&copy);
  if ((*jenv)->ExceptionCheck(jenv)) return $null;
  $1 = &copy;
}
%typemap(argout) TYPE*, struct TYPE* {
  if (!(*jenv)->ExceptionCheck(jenv)) {
    (*jenv)->SetLongArrayRegion(jenv, $input, 0, WORDS(*$1), (jlong*)$1);
  }
}
%typemap(out) TYPE*, struct TYPE* {
  free($1);
  $result = new_longs(jenv, &(TYPE){.struct_size = sizeof(TYPE)}, WORDS(TYPE));
}
%enddef
STRUCT(fdl_batch_desc)
STRUCT(fdl_batch_props)
STRUCT(fdl_sample_props)
STRUCT(fdl_pipeline_props)
STRUCT(fdl_feed_props)
STRUCT(fdl_outputs_props)
STRUCT(fdl_skipped_props)
STRUCT(fdl_call_props)
STRUCT(fdl_op_context)

JAVA_TYPE(jlongArray, long[], int64_t[ANY])
%typemap(out) int64_t[ANY] "$result = new_longs(jenv, $1, $1_dim0);"

/* The library fills these in. Lists of text are addresses, for text_at. */
%immutable layout;
%immutable origin;
%immutable message;
%immutable device_name;
%immutable shape;
%immutable fdl_sample_props::strides;
%define TEXT_LIST_MEMBER(MEMBER)
%immutable MEMBER;
JAVA_TYPE(jlong, long, const char* const* MEMBER)
%enddef
TEXT_LIST_MEMBER(fdl_pipeline_props::input_names)
TEXT_LIST_MEMBER(fdl_outputs_props::names)
%immutable output_names;
%immutable class_names;
%immutable warnings;
%immutable indices;
%immutable places;
%immutable seeds;
%immutable fdl_call_props::name;

/* ---- Interrupts. The check is set in the same JNI call, as a virtual thread may move between
 * two. Checkpoints are left out, since an interrupted program often wants one ------------------ */

%ignore fdl_set_interrupt_check;
%define INTERRUPTIBLE(FUNCTION)
%exception FUNCTION {
  fdl_set_interrupt_check(is_interrupted, jenv);
  $action
  fdl_set_interrupt_check(NULL, NULL);
}
%enddef
INTERRUPTIBLE(fdl_pipeline_create)
INTERRUPTIBLE(fdl_pipeline_feed)
INTERRUPTIBLE(fdl_pipeline_run)
INTERRUPTIBLE(fdl_pipeline_run_in_loop)
INTERRUPTIBLE(fdl_op_create)
INTERRUPTIBLE(fdl_op_run)

/* ---- Release callbacks ---------------------------------------------------------------------- */

JAVA_TYPE(jobject, Runnable, (fdl_release_fn release, void* context))
%typemap(in) (fdl_release_fn release, void* context) %{
  $1 = run_and_forget;
  if (!($2 = (*jenv)->NewGlobalRef(jenv, $input))) return $null;
%}
%typemap(freearg) (fdl_release_fn release, void* context) %{
  if (result != FDL_OK) (*jenv)->DeleteGlobalRef(jenv, $2);
%}

/* ---- What Java cannot do by itself. DirectBuffers checks what goes in ----------------------- */

%typemap(in, numinputs=0) JNIEnv* "$1 = jenv;"
%typemap(jtype) jobject "java.nio.ByteBuffer"
%typemap(jstype) jobject "java.nio.ByteBuffer"
%inline %{
static void* buffer_address(JNIEnv* env, jobject buffer) {
  return (*env)->GetDirectBufferAddress(env, buffer);
}

static jobject buffer_at(JNIEnv* env, void* address, int32_t size) {
  return (*env)->NewDirectByteBuffer(env, address, size);
}

static const char* text_at(void* list, int64_t index) { return ((const char**)list)[index]; }

static void set_layout(fdl_batch_desc* desc, void* text) { desc->layout = text; }
%}
