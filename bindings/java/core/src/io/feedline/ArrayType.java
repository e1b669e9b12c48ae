package io.feedline;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;

/** A kind of primitive array: the dtypes whose bits it holds, and how to copy them. */
record ArrayType<A>(String name, int elementBytes, Set<DType> dtypes, IntFunction<A> create,
    BiConsumer<ByteBuffer, A> get, BiConsumer<ByteBuffer, A> put) {
  static final ArrayType<byte[]> BYTES = new ArrayType<>(
      "byte[]", 1, EnumSet.allOf(DType.class), byte[] ::new, ByteBuffer::get, ByteBuffer::put);

  static final ArrayType<short[]> SHORTS = new ArrayType<>("short[]", 2,
      EnumSet.of(DType.INT16, DType.UINT16, DType.FLOAT16, DType.BFLOAT16), short[] ::new,
      (b, a) -> b.asShortBuffer().get(a), (b, a) -> b.asShortBuffer().put(a));

  static final ArrayType<int[]> INTS =
      new ArrayType<>("int[]", 4, EnumSet.of(DType.INT32, DType.UINT32), int[] ::new,
          (b, a) -> b.asIntBuffer().get(a), (b, a) -> b.asIntBuffer().put(a));

  static final ArrayType<long[]> LONGS =
      new ArrayType<>("long[]", 8, EnumSet.of(DType.INT64, DType.UINT64), long[] ::new,
          (b, a) -> b.asLongBuffer().get(a), (b, a) -> b.asLongBuffer().put(a));

  static final ArrayType<float[]> FLOATS = new ArrayType<>("float[]", 4, EnumSet.of(DType.FLOAT32),
      float[] ::new, (b, a) -> b.asFloatBuffer().get(a), (b, a) -> b.asFloatBuffer().put(a));

  static final ArrayType<double[]> DOUBLES =
      new ArrayType<>("double[]", 8, EnumSet.of(DType.FLOAT64), double[] ::new,
          (b, a) -> b.asDoubleBuffer().get(a), (b, a) -> b.asDoubleBuffer().put(a));

  /** A batch on the CPU with the array's elements. */
  Batch toBatch(A array, BatchSpec spec) {
    int length = Array.getLength(Nulls.refuse(array, "the array"));
    Nulls.refuse(spec, "'spec'");
    if (!dtypes.contains(spec.dtype)) {
      throw new IllegalArgumentException(name + " holds " + dtypes + ", not " + spec.dtype);
    }
    long expected = spec.byteSize() / elementBytes;
    if (length != expected) {
      throw new IllegalArgumentException(
          "the array has " + length + " elements, but the shapes need " + expected);
    }
    Batch batch = Batch.allocate(spec);
    batch.withHostBytes(bytes -> put.accept(bytes, array));
    return batch;
  }

  /** Like {@link #toBatch}, from one array for each sample. */
  Batch toBatch(A[] samples, DType dtype) {
    Nulls.refuse(samples, "'samples'");
    long[][] shapes = new long[samples.length][];
    for (int i = 0; i < samples.length; i++) {
      shapes[i] = new long[] {Array.getLength(samples[i])};
    }
    Batch batch = Batch.allocate(
        samples.length == 0 ? BatchSpec.of(dtype, 0, 0) : BatchSpec.ragged(dtype, shapes));
    batch.handle.run(held -> {
      long address = batch.address();
      for (int i = 0; i < samples.length; i++) {
        long bytes = shapes[i][0] * elementBytes;
        put.accept(DirectBuffers.at(address, bytes), samples[i]);
        address += bytes;
      }
    });
    return batch;
  }

  A toArray(Batch batch) {
    if (!dtypes.contains(batch.dtype())) {
      throw new IllegalStateException(
          "the elements are " + batch.dtype() + ", but " + name + " holds " + dtypes);
    }
    A array = create.apply(DirectBuffers.checkedSize(batch.byteSize()) / elementBytes);
    batch.withHostBytes(bytes -> get.accept(bytes, array));
    return array;
  }
}
