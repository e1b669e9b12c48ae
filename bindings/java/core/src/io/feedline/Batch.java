package io.feedline;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Samples of one type, rank, layout and device, each with its own shape.
 *
 * <p>A batch on the GPU may still be being written. Methods that give its elements to Java wait for
 * it. Before using its {@link #address}, call {@link #await} or wait for its {@link #event}.
 */
public final class Batch extends Operand<Batch> implements AutoCloseable, Iterable<Sample> {
  private static final long[] NO_ADDRESSES = {};
  private static final long HANDLE_BYTES = 4096; // So that many tiny batches count too.

  final Handle handle;
  private final long[] props = Native.new_fdl_batch_props();
  private final boolean readOnly;
  private Handle viewed; // Views have a handle of their own, so that close releases ours at once.

  Batch(long value, boolean readOnly) {
    Native.fdl_batch_info(value, props);
    handle = own(value);
    this.readOnly = readOnly;
  }

  private Handle own(long value) {
    long bytes = Math.max(HANDLE_BYTES, Native.fdl_batch_props_num_bytes_get(props));
    return new Handle("batch", value, Native::fdl_batch_release, bytes);
  }

  /** Copies uint8 samples of rank 1, such as the contents of files. */
  public static Batch of(byte[]... samples) {
    return ArrayType.BYTES.toBatch(samples, DType.UINT8);
  }

  /** Copies int32 samples of rank 1. */
  public static Batch of(int[]... samples) {
    return ArrayType.INTS.toBatch(samples, DType.INT32);
  }

  /** Copies float32 samples of rank 1. */
  public static Batch of(float[]... samples) {
    return ArrayType.FLOATS.toBatch(samples, DType.FLOAT32);
  }

  /** Copies samples of any type from their bytes, which lie back to back in native order. */
  public static Batch copyOf(byte[] bytes, BatchSpec spec) {
    return ArrayType.BYTES.toBatch(bytes, spec);
  }

  /** Copies samples of any 16-bit type from their bits. */
  public static Batch copyOf(short[] elements, BatchSpec spec) {
    return ArrayType.SHORTS.toBatch(elements, spec);
  }

  /** Copies int32 or uint32 samples. */
  public static Batch copyOf(int[] elements, BatchSpec spec) {
    return ArrayType.INTS.toBatch(elements, spec);
  }

  /** Copies int64 or uint64 samples. */
  public static Batch copyOf(long[] elements, BatchSpec spec) {
    return ArrayType.LONGS.toBatch(elements, spec);
  }

  /** Copies float32 samples. */
  public static Batch copyOf(float[] elements, BatchSpec spec) {
    return ArrayType.FLOATS.toBatch(elements, spec);
  }

  /** Copies float64 samples. */
  public static Batch copyOf(double[] elements, BatchSpec spec) {
    return ArrayType.DOUBLES.toBatch(elements, spec);
  }

  /** Allocates uninitialized samples on the CPU. */
  public static Batch allocate(BatchSpec spec) {
    return allocate(spec, Native.FDL_DEVICE_CPU, -1);
  }

  /** Allocates uninitialized samples on a GPU; -1 is this thread's current one. */
  public static Batch allocateOnGpu(BatchSpec spec, int deviceId) {
    return allocate(spec, Native.FDL_DEVICE_GPU, deviceId);
  }

  private static Batch allocate(BatchSpec spec, int device, int deviceId) {
    Nulls.refuse(spec, "'spec'");
    long[] made = new long[1];
    spec.describe(NO_ADDRESSES, desc -> {
      Native.fdl_batch_desc_device_set(desc, device);
      Native.fdl_batch_desc_device_id_set(desc, deviceId);
      Native.fdl_batch_create(desc, made);
    });
    return new Batch(made[0], false);
  }

  /**
   * Makes a batch of a direct buffer, from its position on, without copying. The buffer must be in
   * native byte order, and is kept reachable for as long as it is read.
   */
  public static Batch wrap(ByteBuffer buffer, BatchSpec spec) {
    return wrap(buffer, spec, () -> {});
  }

  /**
   * Like {@link #wrap(ByteBuffer, BatchSpec)}. Once the batch is closed and its last read has
   * finished, {@code onRelease} runs inside some later call to Feedline, on that call's thread.
   * What it throws goes to that thread's uncaught exception handler.
   */
  public static Batch wrap(ByteBuffer buffer, BatchSpec spec, Runnable onRelease) {
    Nulls.refuse(buffer, "'buffer'");
    Nulls.refuse(spec, "'spec'");
    Nulls.refuse(onRelease, "'onRelease'", "; leave it out for none");
    long address = DirectBuffers.address(buffer);
    DirectBuffers.checkOrder(buffer, spec.dtype);
    spec.checkFits(buffer.remaining());
    Runnable keeper = () -> {
      Reference.reachabilityFence(buffer);
      onRelease.run();
    };
    return wrapBlock(address, spec, CudaStream.NONE, keeper, buffer.isReadOnly());
  }

  /**
   * Makes a batch of one block of host or device memory, without copying. The data is ready after
   * the work now queued on {@code stream}. The memory must stay valid until {@code onRelease} runs,
   * as for {@link #wrap(ByteBuffer, BatchSpec, Runnable)}; it does not run if this call throws.
   */
  public static Batch wrap(long address, BatchSpec spec, CudaStream stream, Runnable onRelease) {
    return wrapBlock(address, Nulls.refuse(spec, "'spec'"), stream, onRelease, false);
  }

  /** Like {@link #wrap(long, BatchSpec, CudaStream, Runnable)}, with an address for each sample. */
  public static Batch wrap(
      long[] addresses, BatchSpec spec, CudaStream stream, Runnable onRelease) {
    Nulls.refuse(addresses, "'addresses'");
    Nulls.refuse(spec, "'spec'");
    if (addresses.length != spec.size) {
      throw new IllegalArgumentException(
          "there are " + addresses.length + " addresses for " + spec.size + " samples");
    }
    return wrap(0, addresses, spec, stream, onRelease, false);
  }

  private static Batch wrapBlock(
      long address, BatchSpec spec, CudaStream stream, Runnable onRelease, boolean readOnly) {
    if (!spec.repeatsOneSample()) {
      return wrap(address, NO_ADDRESSES, spec, stream, onRelease, readOnly);
    }
    // To the library a stride of 0 between samples means that they lie back to back.
    long[] same = LongStream.generate(() -> address).limit(spec.size).toArray();
    return wrap(0, same, spec, stream, onRelease, readOnly);
  }

  private static Batch wrap(long block, long[] samples, BatchSpec spec, CudaStream stream,
      Runnable onRelease, boolean readOnly) {
    Nulls.refuseStream(stream);
    Nulls.refuse(onRelease, "'onRelease'", "; write () -> {} for none");
    long[] made = new long[1];
    spec.describe(samples, desc -> {
      Native.fdl_batch_desc_data_set(desc, block);
      Native.fdl_batch_wrap(desc, stream.handle(), () -> runAndReport(onRelease), made);
    });
    return new Batch(made[0], readOnly);
  }

  /** What a callback throws has nothing to do with the call that it happens to run in. */
  private static void runAndReport(Runnable callback) {
    try {
      callback.run();
    } catch (RuntimeException | Error failure) {
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, failure);
    }
  }

  /** Returns the number of samples. */
  public int size() {
    return (int) Native.fdl_batch_props_num_samples_get(props());
  }

  /** Returns the type of the elements. */
  public DType dtype() {
    return DType.of(Native.fdl_batch_props_dtype_get(props()));
  }

  /** Returns the rank of one sample. */
  public int ndim() {
    return Native.fdl_batch_props_ndim_get(props());
  }

  /** Returns a letter for each axis of a sample, such as "HWC", or the empty string. */
  public String layout() {
    return handle.call(held -> Native.fdl_batch_props_layout_get(props));
  }

  /** Returns {@link Device#CPU} or {@link Device#GPU}. */
  public Device device() {
    return deviceId().isPresent() ? Device.GPU : Device.CPU;
  }

  /** Returns which GPU it is on, if any. */
  public OptionalInt deviceId() {
    return Optionals.ofInt(Native.fdl_batch_props_device_id_get(props()));
  }

  /** Returns the bytes of all samples, were they back to back. */
  public long byteSize() {
    return Native.fdl_batch_props_num_bytes_get(props());
  }

  /** Returns whether all samples have one shape. */
  public boolean isUniform() {
    return Native.fdl_batch_props_same_shape_get(props()) != 0;
  }

  /** Returns the shape of a uniform batch as one tensor, whose first axis counts the samples. */
  public long[] shape() {
    if (!isUniform()) {
      throw new IllegalStateException(
          "the samples differ in shape; take them one by one, or make them alike with Fn.pad");
    }
    long[] sample = size() > 0 ? get(0).shape() : new long[ndim()];
    return LongStream.concat(LongStream.of(size()), LongStream.of(sample)).toArray();
  }

  /** Returns a sample, which is usable until this batch is closed. */
  public Sample get(int index) {
    return new Sample(this, Objects.checkIndex(index, size()));
  }

  @Override
  public Iterator<Sample> iterator() {
    return IntStream.range(0, size()).mapToObj(this::get).iterator();
  }

  /**
   * Returns the host or device address of samples that lie back to back, as those of outputs do.
   * It is valid until this batch is closed, so close it explicitly.
   */
  public long address() {
    if (!isPacked()) {
      throw new IllegalStateException("the samples do not lie back to back; use copyTo");
    }
    return Native.fdl_batch_props_data_get(props());
  }

  /**
   * Returns the {@code cudaEvent_t} that completes when the data is ready, or 0 for a CPU batch
   * that is ready. If you use only this, keep the batch open until your own work is done.
   */
  public long event() {
    return handle.call(batch -> Handle.result(event -> Native.fdl_batch_event(batch, event)));
  }

  /** Blocks until the data is ready. */
  public void await() {
    await(CudaStream.NONE);
  }

  /**
   * Makes later work on {@code stream} wait for the data, without blocking. You may then close the
   * batch with that work still queued, and destroy the stream at any time.
   */
  public void await(CudaStream stream) {
    await(stream, false);
  }

  /**
   * Like {@link #await(CudaStream)}. With {@code streamOutlives} you promise to close the batch
   * before you destroy the stream. Its memory is then reused as soon as that stream has finished
   * with it, where otherwise the library now and then waits for the whole device.
   */
  public void await(CudaStream stream, boolean streamOutlives) {
    Nulls.refuseStream(stream);
    int flags = streamOutlives ? Native.FDL_WAIT_STREAM_OUTLIVES : 0;
    handle.run(batch -> Native.fdl_batch_wait_with(batch, stream.handle(), flags));
  }

  /**
   * Returns a view of a CPU batch of less than 2 GiB, in native byte order. The view and those made
   * from it keep the memory alive until they are garbage collected, even if the batch is closed.
   */
  public ByteBuffer buffer() {
    return view(address(), byteSize());
  }

  /** Copies the bytes of the samples, whatever their type, from either device. */
  public byte[] toByteArray() {
    return ArrayType.BYTES.toArray(this);
  }

  /** Copies the bits of samples of any 16-bit type, from either device. */
  public short[] toShortArray() {
    return ArrayType.SHORTS.toArray(this);
  }

  /** Copies int32 or uint32 samples, from either device. */
  public int[] toIntArray() {
    return ArrayType.INTS.toArray(this);
  }

  /** Copies int64 or uint64 samples, from either device. */
  public long[] toLongArray() {
    return ArrayType.LONGS.toArray(this);
  }

  /** Copies float32 samples, from either device. */
  public float[] toFloatArray() {
    return ArrayType.FLOATS.toArray(this);
  }

  /** Copies float64 samples, from either device. */
  public double[] toDoubleArray() {
    return ArrayType.DOUBLES.toArray(this);
  }

  /**
   * Returns samples of UTF-8 text as strings, from either device. Zeros that pad one are dropped.
   *
   * @throws IllegalStateException unless they are uint8 of rank 1, and UTF-8
   */
  public List<String> toStrings() {
    if (size() > 0 && (dtype() != DType.UINT8 || ndim() != 1)) {
      throw new IllegalStateException(
          "the batch is " + dtype() + " of rank " + ndim() + ", expected text: UINT8 of rank 1");
    }
    byte[] bytes = toByteArray();
    var strings = new ArrayList<String>(size());
    int start = 0;
    for (Sample sample : this) {
      int end = start + (int) sample.byteSize();
      try {
        strings.add(Utf8.decodePadded(bytes, start, end));
      } catch (CharacterCodingException failure) {
        String origin = sample.origin().isEmpty() ? "" : " (" + sample.origin() + ")";
        throw new IllegalStateException(
            "sample " + strings.size() + origin + " is not UTF-8; toByteArray gives its bytes",
            failure);
      }
      start = end;
    }
    return List.copyOf(strings);
  }

  /** Puts the samples, back to back, at the position of a buffer in native order, and moves it. */
  public void copyTo(ByteBuffer destination) {
    DirectBuffers.checkWritable(Nulls.refuse(destination, "'destination'"));
    DirectBuffers.checkOrder(destination, dtype());
    if (byteSize() > destination.remaining()) {
      throw new IllegalArgumentException("the batch has " + byteSize()
          + " bytes, but the buffer has " + destination.remaining() + " left");
    }
    if (destination.isDirect()) {
      copyTo(DirectBuffers.address(destination), byteSize(), CudaStream.NONE);
      destination.position(destination.position() + (int) byteSize());
      Reference.reachabilityFence(destination);
    } else {
      withHostBytes(destination::put);
    }
  }

  /**
   * Copies the samples, back to back, into {@code size} or fewer bytes of host or device memory.
   * The copy runs between the earlier and the later work on {@code stream}, and the batch may be
   * closed at once. With {@link CudaStream#NONE}, or into pageable memory, it is done on return.
   */
  public void copyTo(long address, long size, CudaStream stream) {
    copyTo(address, size, stream, false);
  }

  /** Like {@link #copyTo(long, long, CudaStream)}. With {@code sync} it is done on return. */
  public void copyTo(long address, long size, CudaStream stream, boolean sync) {
    Nulls.refuseStream(stream);
    int device = Native.FDL_DEVICE_AUTO;
    int flags = sync ? Native.FDL_COPY_SYNC : 0;
    handle.run(
        batch -> Native.fdl_batch_copy_to(batch, address, size, device, stream.handle(), flags));
  }

  /** Returns another batch of the same memory, which is yours to close. */
  public Batch retain() {
    return new Batch(anotherHandle(), readOnly);
  }

  /** Returns a way to draw the samples, if they are pictures. */
  public ContactSheet contactSheet() {
    handle.checkOpen();
    return new ContactSheet(this);
  }

  /** Returns its size, type, layout, device, shapes and files. This does not wait for the data. */
  @Override
  public String toString() {
    return handle.isClosed() ? "Batch (closed)" : Utf8.decode(render("text", new Arguments()));
  }

  @Override
  public void close() {
    handle.close();
    Handle views;
    synchronized (props) {
      views = viewed;
    }
    if (views != null) {
      views.close();
    }
  }

  @Override
  Batch self() {
    return this;
  }

  @Override
  Scope<Batch> scope() {
    return Eager.getDefault();
  }

  ByteBuffer view(long address, long bytes) {
    if (device() == Device.GPU) {
      throw new IllegalStateException("the batch is on the GPU; use cpu() or copyTo");
    }
    await();
    ByteBuffer view = DirectBuffers.at(address, bytes);
    synchronized (props) {
      if (viewed == null) {
        viewed = own(anotherHandle());
      }
      viewed.holdFor(view);
    }
    return readOnly ? view.asReadOnlyBuffer().order(view.order()) : view;
  }

  /** Lends the samples, back to back: in place if they lie so on the CPU, else as a copy. */
  void withHostBytes(Consumer<ByteBuffer> body) {
    if (device() == Device.CPU && isPacked()) {
      await();
      handle.run(held -> body.accept(DirectBuffers.at(address(), byteSize())));
      return;
    }
    try (Batch copy = allocate(BatchSpec.of(DType.UINT8, 1, byteSize()))) {
      copyTo(copy.address(), byteSize(), CudaStream.NONE);
      copy.withHostBytes(body);
    }
  }

  private boolean isPacked() {
    return Native.fdl_batch_props_data_get(props()) != 0 || byteSize() == 0;
  }

  private long anotherHandle() {
    return handle.call(batch -> Handle.result(other -> Native.fdl_batch_retain(batch, other)));
  }

  byte[] render(String format, Arguments options) {
    var data = new byte[1][];
    return options.use(args -> {
      handle.run(batch -> Native.fdl_batch_render(batch, format, args, data));
      return data[0];
    });
  }

  private long[] props() {
    handle.checkOpen();
    return props;
  }
}
