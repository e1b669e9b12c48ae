package io.feedline;

import java.util.Arrays;

/** The type of a batch's elements. */
public enum DType {
  BOOL(Native.FDL_BOOL, 1),
  UINT8(Native.FDL_UINT8, 1),
  UINT16(Native.FDL_UINT16, 2),
  UINT32(Native.FDL_UINT32, 4),
  UINT64(Native.FDL_UINT64, 8),
  INT8(Native.FDL_INT8, 1),
  INT16(Native.FDL_INT16, 2),
  INT32(Native.FDL_INT32, 4),
  INT64(Native.FDL_INT64, 8),
  FLOAT16(Native.FDL_FLOAT16, 2),
  BFLOAT16(Native.FDL_BFLOAT16, 2),
  FLOAT32(Native.FDL_FLOAT32, 4),
  FLOAT64(Native.FDL_FLOAT64, 8);

  final int code;
  private final int byteSize;

  DType(int code, int byteSize) {
    this.code = code;
    this.byteSize = byteSize;
  }

  static DType of(int code) {
    return Arrays.stream(values()).filter(type -> type.code == code).findAny().orElseThrow();
  }

  /** Returns the size of one element. */
  public int byteSize() {
    return byteSize;
  }
}
