package io.feedline;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;

/** Between buffers and addresses, with the checks that JNI leaves out. */
final class DirectBuffers {
  private DirectBuffers() {}

  /** The address of the byte at the buffer's position. */
  static long address(ByteBuffer buffer) {
    if (!buffer.isDirect()) {
      throw new IllegalArgumentException("the buffer is on the Java heap, where it may move; use "
          + "ByteBuffer.allocateDirect, or copy an array with Batch.copyOf");
    }
    return Native.buffer_address(buffer) + buffer.position();
  }

  /** A new ByteBuffer is big-endian, and would silently give other numbers. */
  static void checkOrder(ByteBuffer buffer, DType dtype) {
    if (dtype.byteSize() > 1 && buffer.order() != ByteOrder.nativeOrder()) {
      throw new IllegalArgumentException("the buffer is " + buffer.order() + ", but " + dtype
          + " elements need order(ByteOrder.nativeOrder())");
    }
  }

  static void checkWritable(ByteBuffer destination) {
    if (destination.isReadOnly()) {
      // It has no constructor that takes a message.
      throw new ReadOnlyBufferException() {
        private static final long serialVersionUID = 1;

        @Override
        public String getMessage() {
          return "the destination is read-only; give a writable buffer, or use toByteArray";
        }
      };
    }
  }

  static int checkedSize(long bytes) {
    if (bytes > Integer.MAX_VALUE) {
      throw new IllegalStateException(bytes + " bytes are too many for a ByteBuffer or an array; "
          + "take a batch sample by sample, or use the address");
    }
    return (int) bytes;
  }

  /** Copies a C array. */
  static long[] longsAt(long address, long count) {
    long[] copy = new long[(int) count];
    if (count > 0) {
      at(address, Long.BYTES * count).asLongBuffer().get(copy);
    }
    return copy;
  }

  /** It does not keep the memory alive. */
  static ByteBuffer at(long address, long bytes) {
    int size = checkedSize(bytes);
    ByteBuffer buffer = size == 0 ? ByteBuffer.allocateDirect(0) : Native.buffer_at(address, size);
    return buffer.order(ByteOrder.nativeOrder());
  }
}
