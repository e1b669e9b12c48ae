package io.feedline;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;

/** One sample of a {@link Batch}. Its elements are out of reach once that is closed. */
public final class Sample {
  final Batch batch;
  private final long[] props = Native.new_fdl_sample_props();
  private final int ndim;
  private final String origin;

  Sample(Batch batch, int index) {
    this.batch = batch;
    ndim = batch.ndim();
    origin = batch.handle.call(held -> {
      Native.fdl_batch_sample(held, index, props);
      return Native.fdl_sample_props_origin_get(props);
    });
  }

  /** Returns the extent of each axis. */
  public long[] shape() {
    return Arrays.copyOf(Native.fdl_sample_props_shape_get(props), ndim);
  }

  /** Returns the bytes from one element to the next along each axis. */
  public long[] strides() {
    return Arrays.copyOf(Native.fdl_sample_props_strides_get(props), ndim);
  }

  /** Returns the bytes of its elements. */
  public long byteSize() {
    return Native.fdl_sample_props_num_bytes_get(props);
  }

  /** Returns the file that it came from, or the empty string. */
  public String origin() {
    return origin;
  }

  /** Returns its place in the data set, if a reader gave it. */
  public OptionalLong index() {
    return Optionals.ofLong(Native.fdl_sample_props_index_get(props));
  }

  /** Returns its host or device address, as {@link Batch#address} does. */
  public long address() {
    return batch.handle.call(held -> Native.fdl_sample_props_data_get(props));
  }

  /** Returns a view, as {@link Batch#buffer} does. Only the sample need be less than 2 GiB. */
  public ByteBuffer buffer() {
    if (!isDense()) {
      throw new IllegalStateException("the sample is strided; copy it to an array");
    }
    return batch.view(address(), byteSize());
  }

  /** See {@link Batch#toByteArray}. */
  public byte[] toByteArray() {
    return toArray(ArrayType.BYTES);
  }

  /** See {@link Batch#toShortArray}. */
  public short[] toShortArray() {
    return toArray(ArrayType.SHORTS);
  }

  /** See {@link Batch#toIntArray}. */
  public int[] toIntArray() {
    return toArray(ArrayType.INTS);
  }

  /** See {@link Batch#toLongArray}. */
  public long[] toLongArray() {
    return toArray(ArrayType.LONGS);
  }

  /** See {@link Batch#toFloatArray}. */
  public float[] toFloatArray() {
    return toArray(ArrayType.FLOATS);
  }

  /** See {@link Batch#toDoubleArray}. */
  public double[] toDoubleArray() {
    return toArray(ArrayType.DOUBLES);
  }

  @Override
  public String toString() {
    return "Sample " + Arrays.toString(shape()) + (origin.isEmpty() ? "" : " from " + origin);
  }

  boolean wasRead() {
    return !origin.isEmpty() || index().isPresent();
  }

  /**
   * Wraps one or more samples of one kind, which are ready after the work queued on {@code stream}.
   * It does not keep their batches open.
   */
  static Batch gather(List<Sample> samples, CudaStream stream, Runnable onRelease) {
    Batch first = samples.get(0).batch;
    BatchSpec spec =
        BatchSpec.ragged(first.dtype(), samples.stream().map(Sample::shape).toArray(long[][] ::new))
            .withSampleStrides(samples.stream().map(Sample::strides).toArray(long[][] ::new))
            .withMayOverlap(true)
            .withLayout(first.layout());
    long[] addresses = samples.stream().mapToLong(Sample::address).toArray();
    return Batch.wrap(addresses, spec, stream, onRelease);
  }

  private <A> A toArray(ArrayType<A> type) {
    batch.await();
    return batch.handle.call(held -> {
      try (Batch alone = gather(List.of(this), CudaStream.NONE, () -> {})) {
        return type.toArray(alone);
      }
    });
  }

  private boolean isDense() {
    long[] shape = shape();
    long[] strides = strides();
    long dense = batch.dtype().byteSize();
    for (int axis = ndim - 1; axis >= 0; dense *= shape[axis--]) {
      if (shape[axis] > 1 && strides[axis] != dense) {
        return byteSize() == 0;
      }
    }
    return true;
  }
}
