package io.feedline;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The settings with which operators run at once, on the caller's thread.
 *
 * <p>A call on the GPU returns when its work is queued. Repeated random calls draw new values, and
 * a reader called again with the same arguments gives its next batch. {@link #withSeed} starts both
 * anew. The other methods return settings that share this object's progress. Any number of threads
 * may use them. Warnings go to the {@link System.Logger} "io.feedline", each once.
 */
public final class Eager extends Scope<Batch> {
  private static final long NEXT_STEP = -1;
  private static volatile Eager defaults = new Eager();

  private final Progress progress;
  private final CudaStream stream;
  private final int deviceId;
  private final int numThreads;
  private final int batchSize;
  private final long maxPixels;

  private record Key(String operator, Arguments arguments, List<String> inputNames) {}

  /** What has happened since the seed was set. */
  private static final class Progress {
    final long seed;
    final Map<Key, Handle> readers = new ConcurrentHashMap<>();
    final Handle draws =
        new Handle("draws", Handle.result(Native::fdl_draws_create), Native::fdl_draws_release, 0);

    Progress(long seed) {
      this.seed = seed;
    }
  }

  /** Makes settings with seed 0, the library's stream, the current GPU and all usable cores. */
  public Eager() {
    this(new Progress(0), CudaStream.NONE, -1, 0, 0, 0);
  }

  private Eager(Progress progress, CudaStream stream, int deviceId, int numThreads, int batchSize,
      long maxPixels) {
    this.progress = progress;
    this.stream = Nulls.refuseStream(stream);
    this.deviceId = deviceId;
    this.numThreads = numThreads;
    this.batchSize = batchSize;
    this.maxPixels = maxPixels;
  }

  /** Returns the settings of calls that name none. */
  public static Eager getDefault() {
    return defaults;
  }

  /** Replaces the settings of calls that name none, for all threads. */
  public static void setDefault(Eager settings) {
    defaults = Nulls.refuse(settings, "'settings'", "; write new Eager() for the usual ones");
  }

  /** Returns settings whose draws and readers start anew, from this seed. */
  public Eager withSeed(long seed) {
    return new Eager(new Progress(seed), stream, deviceId, numThreads, batchSize, maxPixels);
  }

  /** Returns settings that queue GPU work here. {@link CudaStream#NONE} is the library's stream. */
  public Eager withStream(CudaStream stream) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize, maxPixels);
  }

  /** Returns settings that use this GPU, unless an input is on one. -1 is the current device. */
  public Eager withDeviceId(int deviceId) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize, maxPixels);
  }

  /** Returns settings with this many threads for per-sample work. 0 is the usable cores. */
  public Eager withNumThreads(int numThreads) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize, maxPixels);
  }

  /** Returns settings with the batch size that operators without inputs need. */
  public Eager withBatchSize(int batchSize) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize, maxPixels);
  }

  /** Returns settings that refuse images of more pixels, as the pipeline option does. 0 is any. */
  public Eager withMaxPixels(long maxPixels) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize, maxPixels);
  }

  @Override
  List<List<Batch>> apply(
      Operator operator, Arguments arguments, List<String> inputNames, List<List<Batch>> sets) {
    if (inputNames.isEmpty() && !sets.isEmpty() && batchSize == 0) {
      throw new IllegalStateException(
          operator.name() + " has no input to take its size from; use Eager.withBatchSize");
    }
    var key = new Key(operator.name(), arguments, inputNames);
    long[] context = context(inputNames.isEmpty() ? batchSize : 0);
    try {
      if (operator.mayRead()) {
        return read(key, context, sets);
      }
      try (Handle op = create(key)) {
        return run(op, context, sets);
      }
    } finally {
      Reference.reachabilityFence(progress);
      Warnings.logThoseOfProcess();
    }
  }

  @Override
  Batch scalar(Number value, DType dtype, Batch like) {
    Batch batch = Batch.allocate(BatchSpec.of(dtype, like.size()));
    batch.withHostBytes(bytes -> {
      while (bytes.hasRemaining()) {
        switch (dtype) {
          case INT32 -> bytes.putInt(value.intValue());
          case INT64 -> bytes.putLong(value.longValue());
          default -> bytes.putFloat(value.floatValue());
        }
      }
    });
    return batch;
  }

  @Override
  void discard(Batch scalar) {
    scalar.close();
  }

  /** A reader is kept, for its next batch. Its samples show it to be one: they have origins. */
  private List<List<Batch>> read(Key key, long[] context, List<List<Batch>> sets) {
    Native.fdl_op_context_step_set(context, NEXT_STEP);
    Handle op = progress.readers.computeIfAbsent(key, Eager::create);
    List<List<Batch>> outputs = run(op, context, sets);
    if (outputs.get(0).stream().anyMatch(out -> out.size() > 0 && !out.get(0).wasRead())) {
      progress.readers.remove(key);
    }
    return outputs;
  }

  private long[] context(int samples) {
    long[] context = Native.new_fdl_op_context();
    Native.fdl_op_context_stream_set(context, stream.handle());
    Native.fdl_op_context_device_id_set(context, deviceId);
    Native.fdl_op_context_num_threads_set(context, numThreads);
    Native.fdl_op_context_seed_set(context, progress.seed);
    Native.fdl_op_context_batch_size_set(context, samples);
    Native.fdl_op_context_max_pixels_set(context, maxPixels);
    Native.fdl_op_context_draws_set(context, progress.draws.value());
    return context;
  }

  private static Handle create(Key key) {
    List<String> names = key.inputNames();
    long[] made = new long[1];
    return key.arguments().use(args -> {
      Native.fdl_op_create(key.operator(), args, names, names.size(), made);
      return new Handle("operator", made[0], Native::fdl_op_release, 0);
    });
  }

  /**
   * The library remembers the draws for the later sets by thread. A virtual thread can move to
   * another wherever it takes a lock, as making a Batch does, so the batches are made afterwards.
   */
  private static List<List<Batch>> run(Handle op, long[] context, List<List<Batch>> sets) {
    List<long[]> outputs = new ArrayList<>();
    try {
      for (List<Batch> set : sets) {
        if (outputs.size() == 1) {
          Native.fdl_op_context_same_draws_set(context, 1);
        }
        outputs.add(runOnce(op, context, set));
      }
    } catch (RuntimeException failure) {
      outputs.stream().flatMapToLong(Arrays::stream).forEach(Native::fdl_batch_release);
      throw failure;
    }
    return outputs.stream()
        .map(handles -> Arrays.stream(handles).mapToObj(v -> new Batch(v, false)).toList())
        .toList();
  }

  private static long[] runOnce(Handle op, long[] context, List<Batch> inputs) {
    long[] in = inputs.stream().mapToLong(batch -> batch.handle.value()).toArray();
    long[] made = new long[Native.FDL_MAX_OUTPUTS];
    long[] count = new long[1];
    try {
      op.run(held -> Native.fdl_op_run(held, in, in.length, context, made, made.length, count));
    } finally {
      Reference.reachabilityFence(inputs);
    }
    return Arrays.copyOf(made, (int) count[0]);
  }
}
