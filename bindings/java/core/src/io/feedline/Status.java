package io.feedline;

import java.util.Arrays;

/** Why a call did not succeed. */
public enum Status {
  /** An input has ended, and all that was fed has been delivered. */
  END(Native.FDL_END),
  /** An input that is not blocking has not been fed. */
  NO_DATA(Native.FDL_NO_DATA),
  /** An input that is not blocking holds as many feeds as it may. */
  QUEUE_FULL(Native.FDL_QUEUE_FULL),
  /** The time ran out. */
  TIMEOUT(Native.FDL_TIMEOUT),
  /** The pipeline was cancelled, or closed during the call. */
  CANCELLED(Native.FDL_CANCELLED),
  /** The thread was interrupted, and still is. The pipeline is as it was. */
  INTERRUPTED(Native.FDL_INTERRUPTED),
  /** An argument is unknown, missing or out of range. */
  INVALID_ARGUMENT(Native.FDL_ERROR_INVALID_ARGUMENT),
  /** An argument, or a batch's elements, have the wrong type. */
  WRONG_TYPE(Native.FDL_ERROR_WRONG_TYPE),
  /** Another thread closed an argument during the call. */
  INVALID_HANDLE(Native.FDL_ERROR_INVALID_HANDLE),
  /** A file or folder is missing, or a data set is empty. */
  NOT_FOUND(Native.FDL_ERROR_NOT_FOUND),
  /** A file could not be read. */
  IO(Native.FDL_ERROR_IO),
  /** A file is damaged, too large or in a format that Feedline does not read. */
  BAD_DATA(Native.FDL_ERROR_BAD_DATA),
  /** Native or GPU memory ran out. */
  OUT_OF_MEMORY(Native.FDL_ERROR_OUT_OF_MEMORY),
  /** There is no such GPU, or no driver. */
  NO_GPU(Native.FDL_ERROR_NO_GPU),
  /** A CUDA call failed. */
  CUDA(Native.FDL_ERROR_CUDA),
  /** This process can no longer use the GPU. */
  CONTEXT_LOST(Native.FDL_ERROR_CONTEXT_LOST),
  /** A fault in Feedline. */
  INTERNAL(Native.FDL_ERROR_INTERNAL),
  /** A host function or a plug-in has failed. A function's exception is the failure's cause. */
  USER_CODE(Native.FDL_ERROR_USER_CODE);

  private final int code;

  Status(int code) {
    this.code = code;
  }

  static Status of(long code) {
    return Arrays.stream(values()).filter(s -> s.code == code).findAny().orElse(INTERNAL);
  }
}
