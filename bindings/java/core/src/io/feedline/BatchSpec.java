package io.feedline;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** The type, shapes, layout and strides of a {@link Batch} to be made. It is immutable. */
public final class BatchSpec {
  final DType dtype;
  final int size;
  private final long[][] shapes; // One for all samples, or one for each.
  private final long[][] strides; // Like the shapes, or none.
  private final OptionalLong sampleStride;
  private final String layout;
  private final boolean mayOverlap;

  private BatchSpec(DType dtype, int size, long[][] shapes, long[][] strides,
      OptionalLong sampleStride, String layout, boolean mayOverlap) {
    this.dtype = Nulls.refuse(dtype, "'dtype'");
    this.size = size;
    this.shapes = shapes;
    this.strides = strides;
    this.sampleStride = sampleStride;
    this.layout = Nulls.refuse(layout, "'layout'", "; write \"\" for none");
    this.mayOverlap = mayOverlap;
  }

  /** Describes samples of one shape. The first axis of {@code shape} counts them. */
  public static BatchSpec of(DType dtype, long... shape) {
    Nulls.refuse(shape, "'shape'");
    require(shape.length > 0, "the shape needs a first axis, which counts the samples");
    return create(dtype, shape[0], Arrays.copyOfRange(shape, 1, shape.length));
  }

  /** Describes one or more samples of one rank, each with a shape of its own. */
  public static BatchSpec ragged(DType dtype, long[]... shapes) {
    Nulls.refuse(shapes, "'shapes'");
    require(shapes.length > 0, "there are no shapes; use BatchSpec.of for an empty batch");
    return create(dtype, shapes.length, shapes);
  }

  private static BatchSpec create(DType dtype, long size, long[]... shapes) {
    require(size >= 0 && size <= Native.FDL_MAX_BATCH_SIZE,
        "a batch has 0 to " + Native.FDL_MAX_BATCH_SIZE + " samples, not " + size);
    long[][] copies = copyOf(shapes, shapes[0].length);
    for (long[] shape : copies) {
      if (Arrays.stream(shape).anyMatch(extent -> extent < 0)) {
        throw new IllegalArgumentException("the shape " + Arrays.toString(shape) + " is negative");
      }
    }
    return new BatchSpec(dtype, (int) size, copies, new long[0][], OptionalLong.empty(), "", false);
  }

  /** Names the axes of a sample with a letter each, such as "HWC". */
  public BatchSpec withLayout(String layout) {
    return new BatchSpec(dtype, size, shapes, strides, sampleStride, layout, mayOverlap);
  }

  /**
   * For wrapping samples of one shape: the bytes from one element to the next along each axis,
   * beginning with those from one sample to the next. A stride of 0 repeats the same memory.
   */
  public BatchSpec withStrides(long... byteStrides) {
    Nulls.refuse(byteStrides, "'byteStrides'");
    require(shapes.length == 1, "ragged samples need withSampleStrides");
    require(byteStrides.length == rank() + 1,
        "there are " + byteStrides.length + " strides for " + (rank() + 1) + " axes");
    long[][] inner = {Arrays.copyOfRange(byteStrides, 1, byteStrides.length)};
    return new BatchSpec(
        dtype, size, shapes, inner, OptionalLong.of(byteStrides[0]), layout, mayOverlap);
  }

  /** For wrapping ragged samples by an address each: their strides in bytes. */
  public BatchSpec withSampleStrides(long[]... byteStrides) {
    Nulls.refuse(byteStrides, "'byteStrides'");
    require(byteStrides.length == shapes.length,
        "there are " + byteStrides.length + " lists of strides for " + shapes.length + " shapes");
    long[][] copies = copyOf(byteStrides, rank());
    return new BatchSpec(dtype, size, shapes, copies, OptionalLong.empty(), layout, mayOverlap);
  }

  /**
   * Allows strides under which a sample's rows or elements overlap, as sliding windows do. They are
   * refused otherwise, since a stride in elements where bytes are meant looks the same.
   */
  public BatchSpec withMayOverlap(boolean mayOverlap) {
    return new BatchSpec(dtype, size, shapes, strides, sampleStride, layout, mayOverlap);
  }

  /** Returns the bytes of all samples, were they back to back. */
  public long byteSize() {
    long bytes = 0;
    for (long[] shape : shapes) {
      long sample = Arrays.stream(shape).reduce(dtype.byteSize(), Math::multiplyExact);
      bytes = Math.addExact(bytes, sample);
    }
    return shapes.length == 1 ? Math.multiplyExact(bytes, size) : bytes;
  }

  boolean repeatsOneSample() {
    return size > 1 && sampleStride.equals(OptionalLong.of(0));
  }

  /** Throws unless every element lies within that many bytes from the start. */
  void checkFits(long available) {
    long needed = byteSize();
    if (needed > 0 && strides.length == 1) {
      needed = Math.addExact(dtype.byteSize(), reach(size, sampleStride.orElse(0)));
      for (int axis = 0; axis < rank(); axis++) {
        needed = Math.addExact(needed, reach(shapes[0][axis], strides[0][axis]));
      }
    }
    require(needed <= available,
        "the samples span " + needed + " bytes, but the buffer has " + available + " left");
  }

  private static long reach(long extent, long stride) {
    require(stride >= 0 || extent == 1, "a negative stride leads out of the buffer");
    return Math.multiplyExact(extent - 1, stride);
  }

  /** Runs the body with this as an fdl_batch_desc. {@code samples} are their addresses, or none. */
  void describe(long[] samples, Consumer<long[]> body) {
    byte[] letters = Utf8.encode(layout);
    int words = (shapes.length + strides.length) * rank() + samples.length;
    ByteBuffer scratch = ByteBuffer.allocateDirect(words * Long.BYTES + letters.length)
                             .order(ByteOrder.nativeOrder());
    long[] desc = Native.new_fdl_batch_desc();
    Native.fdl_batch_desc_num_samples_set(desc, size);
    Native.fdl_batch_desc_dtype_set(desc, dtype.code);
    Native.fdl_batch_desc_ndim_set(desc, rank());
    Native.fdl_batch_desc_same_shape_set(desc, shapes.length == 1 ? 1 : 0);
    Native.fdl_batch_desc_sample_stride_set(desc, sampleStride.orElse(0));
    Native.fdl_batch_desc_may_overlap_set(desc, mayOverlap ? 1 : 0);
    Native.fdl_batch_desc_shapes_set(desc, append(scratch, shapes));
    if (strides.length > 0) {
      Native.fdl_batch_desc_strides_set(desc, append(scratch, strides));
    }
    if (samples.length > 0) {
      Native.fdl_batch_desc_samples_set(desc, append(scratch, samples));
    }
    Native.set_layout(desc, DirectBuffers.address(scratch));
    scratch.put(letters);
    try {
      body.accept(desc);
    } finally {
      Reference.reachabilityFence(scratch);
    }
  }

  private static long append(ByteBuffer scratch, long[]... rows) {
    long address = DirectBuffers.address(scratch);
    Arrays.stream(rows).flatMapToLong(Arrays::stream).forEach(scratch::putLong);
    return address;
  }

  private int rank() {
    return shapes[0].length;
  }

  private static long[][] copyOf(long[][] rows, int rank) {
    for (long[] row : rows) {
      if (row.length != rank) {
        throw new IllegalArgumentException(Arrays.toString(row) + " is not of rank " + rank);
      }
    }
    return Arrays.stream(rows).map(long[] ::clone).toArray(long[][] ::new);
  }

  private static void require(boolean condition, String message) {
    if (!condition) {
      throw new IllegalArgumentException(message);
    }
  }
}
