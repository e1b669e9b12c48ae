package io.feedline;

import java.util.Arrays;
import java.util.Collection;

/** Refuses null arguments, with a message that names them. */
final class Nulls {
  private Nulls() {}

  /** Throws if the value is null, or if it is an array or a collection that holds a null. */
  static <T> T refuse(T value, String name) {
    return refuse(value, name, "");
  }

  /** {@code advice} says what to write instead, and begins with "; ". */
  static <T> T refuse(T value, String name, String advice) {
    if (value == null) {
      throw new NullPointerException(name + " is null" + advice);
    }
    Object items = value instanceof Object[] array ? Arrays.asList(array) : value;
    if (items instanceof Collection<?> collection) {
      int index = 0;
      for (Object item : collection) {
        if (item == null || item instanceof Collection) {
          refuse(item, name + ": item " + index);
        }
        index++;
      }
    }
    return value;
  }

  static CudaStream refuseStream(CudaStream stream) {
    return refuse(stream, "'stream'", "; write CudaStream.NONE for no stream");
  }
}
