import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.ReadOnlyBufferException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Getting data into and out of batches. */
class BatchTest {
  /** The int32 numbers from 0. */
  private static ByteBuffer counting(int count) {
    var buffer = ByteBuffer.allocateDirect(4 * count).order(ByteOrder.nativeOrder());
    buffer.asIntBuffer().put(IntStream.range(0, count).toArray());
    return buffer;
  }

  @Test
  void everyKindOfArrayComesBack() {
    short[] shorts = {-1, 2};
    long[] longs = {Long.MIN_VALUE, 1L << 40};
    float[] floats = {0.5f, Float.NaN};
    double[] doubles = {1e300, -0.0};
    assertArrayEquals(shorts, Batch.copyOf(shorts, BatchSpec.of(DType.INT16, 2)).toShortArray());
    assertArrayEquals(longs, Batch.copyOf(longs, BatchSpec.of(DType.UINT64, 1, 2)).toLongArray());
    assertArrayEquals(floats, Batch.copyOf(floats, BatchSpec.of(DType.FLOAT32, 2)).toFloatArray());
    Batch batch = Batch.copyOf(doubles, BatchSpec.of(DType.FLOAT64, 2, 1));
    assertArrayEquals(doubles, batch.toDoubleArray());
    assertArrayEquals(new double[] {-0.0}, batch.get(1).toDoubleArray());
    byte[] bytes = {1, 1, 0, 0};
    assertArrayEquals(
        new int[] {257}, Batch.copyOf(bytes, BatchSpec.of(DType.INT32, 1)).toIntArray());
  }

  @Test
  void describesItself() {
    try (var batch = Batch.allocate(BatchSpec.of(DType.FLOAT16, 2, 4, 5, 3).withLayout("HWC"))) {
      assertEquals(2, batch.size());
      assertEquals(DType.FLOAT16, batch.dtype());
      assertEquals(3, batch.ndim());
      assertEquals("HWC", batch.layout());
      assertEquals(Device.CPU, batch.device());
      assertTrue(batch.deviceId().isEmpty());
      assertEquals(240, batch.byteSize());
      assertEquals(0, batch.event());
      assertArrayEquals(new long[] {2, 4, 5, 3}, batch.shape());
      assertArrayEquals(new long[] {30, 6, 2}, batch.get(1).strides());
      assertEquals(batch.address() + 120, batch.get(1).address());
      assertTrue(batch.get(0).index().isEmpty());
      assertThrows(IndexOutOfBoundsException.class, () -> batch.get(2));
    }
  }

  @Test
  void samplesMayBeRaggedEmptyOrNone() {
    try (Batch batch = Batch.of(new int[] {1, 2, 3}, new int[0], new int[] {4})) {
      assertFalse(batch.isUniform());
      Checks.assertFails(IllegalStateException.class, "Fn.pad", batch::shape);
      assertArrayEquals(new int[] {1, 2, 3, 4}, batch.toIntArray());
      assertArrayEquals(new int[0], batch.get(1).toIntArray());
      assertEquals(0, batch.get(1).buffer().remaining());
      assertEquals(4, batch.get(2).buffer().getInt());
    }
    try (Batch none = Batch.of(new float[0][])) {
      assertArrayEquals(new long[] {0, 0}, none.shape());
      assertArrayEquals(new float[0], none.toFloatArray());
      assertFalse(none.iterator().hasNext());
    }
  }

  @Test
  void wrongTypesAndShapesAreRefused() {
    var bad = IllegalArgumentException.class;
    BatchSpec six = BatchSpec.of(DType.INT32, 2, 3);
    Checks.assertFails(bad, "need 6", () -> Batch.copyOf(new int[5], six));
    Checks.assertFails(bad, "not INT32", () -> Batch.copyOf(new float[6], six));
    Checks.assertFails(bad, "negative", () -> BatchSpec.of(DType.INT8, 1, -1));
    Checks.assertFails(bad, "65535", () -> BatchSpec.of(DType.INT8, 1L << 32));
    Checks.assertFails(bad, "rank", () -> BatchSpec.ragged(DType.INT8, new long[1], new long[2]));
    Checks.assertFails(bad, "2 axes", () -> six.withStrides(4));
    Checks.assertFails(
        bad, "1 addresses", () -> Batch.wrap(new long[1], six, CudaStream.NONE, null));
    Checks.assertFails(Status.INVALID_ARGUMENT, "HWC", () -> Batch.allocate(six.withLayout("HWC")));
    Checks.assertFails(IllegalStateException.class, "INT32", Batch.allocate(six)::toFloatArray);
    BatchSpec endless = BatchSpec.of(DType.INT64, 1, 1L << 40, 1L << 40);
    assertThrows(ArithmeticException.class, () -> Batch.wrap(counting(1), endless));
    assertThrows(FeedlineException.class, () -> Batch.allocate(endless));
  }

  @Test
  void wrapStartsAtThePositionAndSharesMemory() {
    ByteBuffer buffer = counting(6).position(8);
    try (Batch batch = Batch.wrap(buffer, BatchSpec.of(DType.INT32, 2, 2))) {
      buffer.putInt(20, 50);
      assertArrayEquals(new int[] {2, 3, 4, 50}, batch.toIntArray());
      assertEquals(8, buffer.position());
    }
  }

  @Test
  void wrapRefusesBuffersThatItWouldMisread() {
    var bad = IllegalArgumentException.class;
    BatchSpec spec = BatchSpec.of(DType.INT32, 2, 2);
    Checks.assertFails(bad, "heap", () -> Batch.wrap(ByteBuffer.allocate(16), spec));
    Checks.assertFails(bad, "BIG_ENDIAN", () -> Batch.wrap(ByteBuffer.allocateDirect(16), spec));
    Checks.assertFails(bad, "15 left", () -> Batch.wrap(counting(4).position(1), spec));
    Checks.assertFails(bad, "12 left", () -> Batch.wrap(counting(4).limit(12), spec));
    Checks.assertFails(bad, "span 20", () -> Batch.wrap(counting(4), spec.withStrides(12, 4)));
    Checks.assertFails(bad, "negative", () -> Batch.wrap(counting(4), spec.withStrides(8, -4)));
  }

  @Test
  void stridedMemoryIsCopiedByItsStrides() {
    BatchSpec columns = BatchSpec.of(DType.INT32, 2, 2, 2).withStrides(24, 12, 4);
    try (Batch batch = Batch.wrap(counting(11), columns)) {
      assertArrayEquals(new int[] {0, 1, 3, 4, 6, 7, 9, 10}, batch.toIntArray());
      assertArrayEquals(new int[] {6, 7, 9, 10}, batch.get(1).toIntArray());
      Checks.assertFails(IllegalStateException.class, "back to back", batch::buffer);
      Checks.assertFails(IllegalStateException.class, "strided", batch.get(0)::buffer);
    }
  }

  @Test
  void aPitchSmallerThanARowIsRefusedUnlessItIsMeant() {
    BatchSpec windows = BatchSpec.of(DType.INT32, 1, 3, 2).withStrides(16, 4, 4);
    Checks.assertFails(
        Status.INVALID_ARGUMENT, "may_overlap", () -> Batch.wrap(counting(4), windows));
    try (Batch batch = Batch.wrap(counting(4), windows.withMayOverlap(true).withLayout("HW"))) {
      assertArrayEquals(new int[] {0, 1, 1, 2, 2, 3}, batch.toIntArray());
      assertArrayEquals(new int[] {0, 1, 1, 2, 2, 3}, batch.get(0).toIntArray());
    }
    try (Batch batch = Batch.wrap(counting(2), windows.withStrides(8, 0, 4))) {
      assertArrayEquals(new int[] {0, 1, 0, 1, 0, 1}, batch.toIntArray());
    }
  }

  @Test
  void aStrideOfZeroRepeatsASample() {
    BatchSpec spec = BatchSpec.of(DType.INT32, 3, 2).withStrides(0, 4);
    try (Batch batch = Batch.wrap(counting(2), spec)) {
      assertArrayEquals(new int[] {0, 1, 0, 1, 0, 1}, batch.toIntArray());
    }
  }

  @Test
  void samplesMayHaveAnAddressEach() {
    BatchSpec spec = BatchSpec.ragged(DType.INT32, new long[] {2}, new long[] {3})
                         .withSampleStrides(new long[] {-4}, new long[] {8});
    try (Batch memory = Batch.of(IntStream.range(0, 8).toArray())) {
      long[] addresses = {memory.address() + 28, memory.address()};
      try (Batch batch = Batch.wrap(addresses, spec, CudaStream.NONE, () -> {})) {
        assertArrayEquals(new int[] {7, 6, 0, 2, 4}, batch.toIntArray());
      }
    }
  }

  @Test
  void viewsAreInNativeOrderAndAsWritableAsTheirMemory() {
    try (Batch batch = Batch.of(new float[] {1.5f, 2})) {
      assertEquals(1.5f, batch.buffer().getFloat());
      batch.get(0).buffer().putFloat(4, 7);
      assertArrayEquals(new float[] {1.5f, 7}, batch.toFloatArray());
    }
    ByteBuffer readOnly = counting(2).asReadOnlyBuffer().order(ByteOrder.nativeOrder());
    try (Batch batch = Batch.wrap(readOnly, BatchSpec.of(DType.INT32, 2))) {
      assertTrue(batch.retain().buffer().isReadOnly());
      assertEquals(1, batch.buffer().getInt(4));
    }
  }

  @Test
  void fiveGibibytesAreNotMistakenForOne() {
    // The pages are never touched, so this takes no memory.
    try (Batch batch = Batch.allocate(BatchSpec.of(DType.UINT8, 5, 1L << 30))) {
      assertEquals(5L << 30, batch.byteSize());
      Checks.assertFails(IllegalStateException.class, "5368709120 bytes", batch::buffer);
      Checks.assertFails(IllegalStateException.class, "sample by sample", batch::toByteArray);
      assertEquals(4L << 30, batch.get(4).address() - batch.address());
      batch.get(4).buffer().put((1 << 30) - 1, (byte) 9);
      assertEquals(9, batch.get(4).buffer().get((1 << 30) - 1));
    }
  }

  @Test
  void copyToPutsAtThePosition() {
    try (Batch batch = Batch.of(new int[] {7}, new int[] {8})) {
      ByteBuffer heap = ByteBuffer.allocate(16).order(ByteOrder.nativeOrder());
      for (ByteBuffer buffer : new ByteBuffer[] {heap, counting(4)}) {
        batch.copyTo(buffer.position(4));
        assertEquals(12, buffer.position());
        assertEquals(0, buffer.getInt(0));
        assertEquals(7, buffer.getInt(4));
        assertEquals(8, buffer.getInt(8));
        Checks.assertFails(IllegalArgumentException.class, "4 left", () -> batch.copyTo(buffer));
        Checks.assertFails(ReadOnlyBufferException.class, "read-only",
            () -> batch.copyTo(buffer.asReadOnlyBuffer()));
      }
      assertThrows(IllegalArgumentException.class, () -> batch.copyTo(ByteBuffer.allocate(8)));
    }
  }
}
