package io.feedline;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The settings with which operators run at once, on the caller's thread.
 *
 * <p>A call on the GPU returns when its work is queued. Repeated random calls draw new values, and
 * a reader called again with the same arguments gives its next batch. {@link #withSeed} starts both
 * anew. The other methods return settings that share this object's progress. Any number of threads
 * may use them.
 */
public final class Eager extends Scope<Batch> {
  private static final long NEXT_STEP = -1;
  private static volatile Eager defaults = new Eager();

  private final Progress progress;
  private final CudaStream stream;
  private final int deviceId;
  private final int numThreads;
  private final int batchSize;

  private record Key(String operator, Arguments arguments, List<String> inputNames) {}

  /** What has happened since the seed was set. */
  private static final class Progress {
    final long seed;
    final Map<Key, Handle> readers = new ConcurrentHashMap<>();
    private final AtomicLong draws = new AtomicLong();
    private final Map<Key, AtomicLong> seededDraws = new ConcurrentHashMap<>();
    private volatile long latestDraw;

    Progress(long seed) {
      this.seed = seed;
    }

    /** A call with a seed of its own is counted apart, so that other calls do not change it. */
    long nextDraw(Key key) {
      Map<String, List<?>> given = key.arguments().values();
      if (List.of(1L).equals(given.get("repeat_draws"))) {
        return latestDraw;
      }
      boolean seeded = given.containsKey("seed") && !List.of(-1L).equals(given.get("seed"));
      AtomicLong count = seeded ? seededDraws.computeIfAbsent(key, k -> new AtomicLong()) : draws;
      long draw = count.getAndIncrement();
      latestDraw = draw;
      return draw;
    }
  }

  /** Makes settings with seed 0, the library's stream, the current GPU and all usable cores. */
  public Eager() {
    this(new Progress(0), CudaStream.NONE, -1, 0, 0);
  }

  private Eager(Progress progress, CudaStream stream, int deviceId, int numThreads, int batchSize) {
    this.progress = progress;
    this.stream = Objects.requireNonNull(stream);
    this.deviceId = deviceId;
    this.numThreads = numThreads;
    this.batchSize = batchSize;
  }

  /** Returns the settings of calls that name none. */
  public static Eager getDefault() {
    return defaults;
  }

  /** Replaces the settings of calls that name none, for all threads. */
  public static void setDefault(Eager settings) {
    defaults = Objects.requireNonNull(settings);
  }

  /** Returns settings whose draws and readers start anew, from this seed. */
  public Eager withSeed(long seed) {
    return new Eager(new Progress(seed), stream, deviceId, numThreads, batchSize);
  }

  /** Returns settings that queue GPU work here. {@link CudaStream#NONE} is the library's stream. */
  public Eager withStream(CudaStream stream) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize);
  }

  /** Returns settings that use this GPU, unless an input is on one. -1 is the current device. */
  public Eager withDeviceId(int deviceId) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize);
  }

  /** Returns settings with this many threads for per-sample work. 0 is the usable cores. */
  public Eager withNumThreads(int numThreads) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize);
  }

  /** Returns settings with the batch size that operators without inputs need. */
  public Eager withBatchSize(int batchSize) {
    return new Eager(progress, stream, deviceId, numThreads, batchSize);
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
    if (operator.reader()) {
      Native.fdl_op_context_step_set(context, NEXT_STEP);
      return run(progress.readers.computeIfAbsent(key, Eager::create), context, sets);
    }
    try (Handle op = create(key)) {
      if (operator.random()) {
        Native.fdl_op_context_epoch_set(context, progress.nextDraw(key));
      }
      return run(op, context, sets);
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

  private long[] context(int samples) {
    long[] context = Native.new_fdl_op_context();
    Native.fdl_op_context_stream_set(context, stream.handle());
    Native.fdl_op_context_device_id_set(context, deviceId);
    Native.fdl_op_context_num_threads_set(context, numThreads);
    Native.fdl_op_context_seed_set(context, progress.seed);
    Native.fdl_op_context_batch_size_set(context, samples);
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

  private static List<List<Batch>> run(Handle op, long[] context, List<List<Batch>> sets) {
    List<List<Batch>> outputs = new ArrayList<>();
    try {
      sets.forEach(set -> outputs.add(runOnce(op, context, set)));
      return outputs;
    } catch (RuntimeException failure) {
      outputs.forEach(batches -> batches.forEach(Batch::close));
      throw failure;
    }
  }

  private static List<Batch> runOnce(Handle op, long[] context, List<Batch> inputs) {
    long[] in = inputs.stream().mapToLong(batch -> batch.handle.value()).toArray();
    long[] made = new long[Native.FDL_MAX_OUTPUTS];
    long[] count = new long[1];
    try {
      op.run(held -> Native.fdl_op_run(held, in, in.length, context, made, made.length, count));
    } finally {
      Reference.reachabilityFence(inputs);
    }
    return Arrays.stream(made, 0, (int) count[0]).mapToObj(v -> new Batch(v, false)).toList();
  }
}
