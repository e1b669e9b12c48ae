package io.feedline;

import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;

/**
 * Runs a {@link Graph} ahead of its caller, and delivers one step after another. What it delivers
 * never depends on threads or timing. One thread may feed while another runs. Threads that each
 * want the answer to their own feed use {@link #submit}.
 *
 * <p>An interrupt ends a wait for storage, for a step or for room in a queue, with {@link
 * Status#INTERRUPTED}. Warnings go to the {@link System.Logger} "io.feedline", each once.
 */
public final class Pipeline implements AutoCloseable, Iterable<Outputs> {
  static final long WAIT_FOREVER = -1;
  // Years. With no timeout at all, the library may compute a long step on the caller's thread,
  // which would then not notice an interrupt.
  private static final long LONGEST_WAIT_MILLIS = 1L << 39;
  private static final long PIPELINE_BYTES = 16L << 20; // A guess at its stacks and queues.

  private final Handle handle;
  private final AtomicReference<Outputs> loopStep = new AtomicReference<>();
  private final Warnings warnings;
  private final Requests requests = new Requests(this::collect);
  private final FunctionServer.Functions functions;
  private final FunctionServer server;

  /** Lists the readers' files and starts prefetching, with the options that the graph holds. */
  public Pipeline(Graph graph) {
    this(graph, new PipelineOptions());
  }

  /** Like {@link #Pipeline(Graph)}, with options that override the graph's. */
  public Pipeline(Graph graph, PipelineOptions options) {
    Nulls.refuse(graph, "'graph'");
    Nulls.refuse(options, "'options'", "; leave it out to use the graph's");
    long[] made = new long[1];
    try {
      handle = options.arguments.use(args -> {
        graph.handle.run(held -> Native.fdl_pipeline_create(held, args, made));
        return new Handle("pipeline", made[0], Native::fdl_pipeline_release, PIPELINE_BYTES);
      });
    } finally {
      Warnings.logThoseOfProcess();
    }
    functions = new FunctionServer.Functions(Map.copyOf(graph.functions), new FunctionFailures());
    server = new FunctionServer(made[0], functions);
    if (graph.mayHaveFunctions) {
      server.start();
    }
    warnings = new Warnings(handle);
    warnings.logNew();
  }

  /**
   * Returns the next step, which is yours to close, going on from epoch to epoch. Its GPU batches
   * may still be being written.
   *
   * @throws FeedlineException if the step failed, after which the next call gets the next step; or
   *     with {@link Status#END}, {@link Status#NO_DATA}, {@link Status#CANCELLED} or {@link
   *     Status#INTERRUPTED}
   */
  public Outputs run() {
    return runWithin(LONGEST_WAIT_MILLIS);
  }

  /** Like {@link #run}, but empty if the time runs out or a non-blocking input has no data. */
  public Optional<Outputs> poll(Duration timeout) {
    Nulls.refuse(timeout, "'timeout'", "; run() waits without a limit");
    long nanos = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
    long millis = -Math.floorDiv(-nanos, 1_000_000);
    try {
      return Optional.of(runWithin(Math.min(millis, LONGEST_WAIT_MILLIS)));
    } catch (FeedlineException failure) {
      if (failure.status() != Status.TIMEOUT && failure.status() != Status.NO_DATA) {
        throw failure;
      }
      return Optional.empty();
    }
  }

  /**
   * Returns the steps up to the end of the current epoch, or of the input. If the last loop was
   * left early, it starts the next epoch, unless there are external inputs and no reader.
   *
   * <p>Each step is closed when a loop takes another, or when the pipeline is closed.
   */
  @Override
  public Iterator<Outputs> iterator() {
    long[] epoch = new long[1];
    move(pipeline -> Native.fdl_pipeline_begin_loop(pipeline, 0, epoch));
    return new EpochIterator(this, epoch[0]);
  }

  /**
   * Returns which samples the next feed of this input has to hold. Beside a reader, that is how an
   * input follows the reader's shuffle, shard and checkpoint.
   */
  public NextFeed nextFeed(String input) {
    Nulls.refuse(input, "'input'");
    return handle.call(pipeline -> new NextFeed(pipeline, input));
  }

  /** Queues a batch for an external source. It has been read on return, unless {@code NO_COPY}. */
  public void feed(String input, Batch batch, FeedOption... options) {
    feed(input, batch, CudaStream.NONE, options);
  }

  /**
   * Queues a batch for an external source, to be read after the work now queued on {@code stream}.
   * Later work on that stream may overwrite it. The batch may be closed at once.
   *
   * <p>If the input's queue is full, it throws with {@link Status#QUEUE_FULL}. A blocking input
   * waits instead, which an interrupt, {@link #cancel} and {@link #close} end.
   */
  public void feed(String input, Batch batch, CudaStream stream, FeedOption... options) {
    feed(Feed.of(input, batch).withStream(stream).withOptions(options));
  }

  /** Like {@link #feed(String, Batch, CudaStream, FeedOption...)}, for all the batches or none. */
  public void feed(Feed feed) {
    send(feed, 0);
  }

  /** Like {@link #feed(String, Batch, FeedOption...)}, but false if the queue is full. */
  public boolean offer(String input, Batch batch, FeedOption... options) {
    return offer(input, batch, CudaStream.NONE, options);
  }

  /** Like {@link #feed(String, Batch, CudaStream, FeedOption...)}, but false if it is full. */
  public boolean offer(String input, Batch batch, CudaStream stream, FeedOption... options) {
    return offer(Feed.of(input, batch).withStream(stream).withOptions(options));
  }

  /** Like {@link #feed(Feed)}, but false if a queue is full. */
  public boolean offer(Feed feed) {
    return unlessFull(() -> send(feed, Native.FDL_FEED_NO_WAIT)).isPresent();
  }

  /**
   * Feeds a batch to every input, and returns the future of that step, which is yours to close. No
   * other caller gets it, so any number of threads may submit at once.
   *
   * <p>It waits while the queue is full, and throws if the feed is refused. The future fails if the
   * step does, or if the pipeline is cancelled or closed first. If you cancel the future, the step
   * is still computed, and is then closed. Dependent stages run on daemon threads, and may block.
   */
  public CompletableFuture<Outputs> submit(Feed feed) {
    return submit(feed, 0);
  }

  /** Like {@link #submit}, but empty if the queue is full. */
  public Optional<CompletableFuture<Outputs>> trySubmit(Feed feed) {
    return unlessFull(() -> submit(feed, Native.FDL_FEED_NO_WAIT));
  }

  /** Says, for good, that this input gets no more feeds. */
  public void endInput(String input) {
    Nulls.refuse(input, "'input'", "; endInputs() ends them all");
    handle.run(pipeline -> Native.fdl_pipeline_end_input(pipeline, input));
  }

  /** Says, for good, that no input gets more feeds. */
  public void endInputs() {
    handle.run(pipeline -> Native.fdl_pipeline_end_input(pipeline, null));
  }

  /** Returns the most samples in a batch. */
  public int batchSize() {
    return info(Native::fdl_pipeline_props_batch_size_get).intValue();
  }

  /** Returns the threads that read and do per-sample host work. */
  public int numThreads() {
    return info(Native::fdl_pipeline_props_num_threads_get).intValue();
  }

  /** Returns the GPU, if any operator runs on one. */
  public OptionalInt deviceId() {
    return Optionals.ofInt(info(Native::fdl_pipeline_props_device_id_get));
  }

  /** Returns the card's name, or "CPU". */
  public String deviceName() {
    return info(Native::fdl_pipeline_props_device_name_get);
  }

  /** Returns the samples in the data set, if there is a reader. */
  public OptionalLong numSamples() {
    return Optionals.ofLong(info(Native::fdl_pipeline_props_num_samples_get));
  }

  /** Returns the samples that this shard delivers in an epoch, if there is a reader. */
  public OptionalLong shardSamples() {
    return Optionals.ofLong(info(Native::fdl_pipeline_props_shard_samples_get));
  }

  /** Returns the steps in an epoch, if there is a reader. */
  public OptionalLong numSteps() {
    return Optionals.ofLong(info(Native::fdl_pipeline_props_num_steps_get));
  }

  /** Returns the epoch of the step that is delivered next. */
  public long epoch() {
    return info(Native::fdl_pipeline_props_epoch_get);
  }

  /** Returns the place in its epoch of the step that is delivered next. */
  public long step() {
    return info(Native::fdl_pipeline_props_step_get);
  }

  /** Returns the names of the external sources. */
  public List<String> inputNames() {
    return names(
        Native::fdl_pipeline_props_input_names_get, Native::fdl_pipeline_props_num_inputs_get);
  }

  /** Returns the names of the outputs. */
  public List<String> outputNames() {
    return names(
        Native::fdl_pipeline_props_output_names_get, Native::fdl_pipeline_props_num_outputs_get);
  }

  /** Returns the first reader's classes by label, if it reads a folder for each. */
  public List<String> classNames() {
    return names(
        Native::fdl_pipeline_props_class_names_get, Native::fdl_pipeline_props_num_classes_get);
  }

  /** Returns what has been passed over, assumed or slowed down so far, oldest first. */
  public List<String> warnings() {
    warnings.logNew();
    return names(
        Native::fdl_pipeline_props_warnings_get, Native::fdl_pipeline_props_num_warnings_get);
  }

  /** Moves to the start of an epoch. What was prefetched or fed but not delivered is dropped. */
  public void setEpoch(long epoch) {
    move(pipeline -> Native.fdl_pipeline_set_epoch(pipeline, epoch));
  }

  /**
   * Sets the samples of this or a later epoch, for a pipeline with {@link
   * PipelineOptions#externalOrder}. It prefetches only in epochs that have them, and running in any
   * other throws with {@link Status#NO_DATA}. After a checkpoint has been restored they are needed
   * again, and others than it had are refused.
   */
  public void setIndices(long epoch, EpochIndices indices) {
    Nulls.refuse(indices, "'indices'");
    move(pipeline -> indices.sendTo(pipeline, epoch));
  }

  /** Returns the place of the step that is delivered next, as JSON for {@link #restore}. */
  public String checkpoint() {
    return handle.call(held -> Utf8.result(json -> Native.fdl_pipeline_checkpoint(held, json)));
  }

  /**
   * Continues from a checkpoint of the same graph and data set, on any number of shards and at any
   * batch size. It drops what {@link #setEpoch} does. {@link PipelineOptions#checkpoint} starts a
   * new pipeline there instead, which reads nothing from before that place. {@link
   * PipelineOptions#allowChangedGraph} lets both take a checkpoint of another graph.
   */
  public void restore(String checkpoint) {
    Nulls.refuse(checkpoint, "'checkpoint'");
    move(pipeline -> Native.fdl_pipeline_restore(pipeline, checkpoint));
  }

  /** Returns each operator's time and device, the waits, copies and memory, as JSON. */
  public String stats() {
    return handle.call(held -> Utf8.result(json -> Native.fdl_pipeline_stats(held, json)));
  }

  /** Makes every waiting and later run and feed throw with {@link Status#CANCELLED}. */
  public void cancel() {
    handle.run(Native::fdl_pipeline_cancel);
  }

  /**
   * Cancels, and waits until nothing that was fed is still being read. The steps that {@link #run}
   * and {@link #poll} returned live on. A host function that is running is interrupted, and is
   * waited for for at most two seconds.
   */
  @Override
  public void close() {
    try {
      warnings.logNew();
    } finally {
      closeLoopStep();
      // Another thread's call can put off the release, and no step may fail from the interrupt.
      handle.callUnlessClosed(held -> {
        Native.fdl_pipeline_cancel(held);
        return null;
      }, null);
      handle.close();
      server.close();
    }
  }

  /** Like {@link #run}, but {@link Status#END} unless the next step is one of this epoch. */
  Outputs runInLoop(long epoch) {
    return takeStep(
        (made, pipeline)
            -> Native.fdl_pipeline_run_in_loop(pipeline, epoch, LONGEST_WAIT_MILLIS, made));
  }

  void closeWithLoop(Outputs step) {
    loopStep.set(step);
  }

  void closeLoopStep() {
    Outputs step = loopStep.getAndSet(null);
    if (step != null) {
      step.close();
    }
  }

  private Outputs runWithin(long millis) {
    return takeStep((made, pipeline) -> Native.fdl_pipeline_run(pipeline, millis, made));
  }

  private Outputs collect(long ticket) {
    try {
      return takeStep(
          (made, pipeline) -> Native.fdl_pipeline_collect(pipeline, ticket, WAIT_FOREVER, made));
    } catch (IllegalStateException failure) {
      throw handle.isClosed() ? closedDuringCall() : failure;
    }
  }

  // Neither this nor send holds the handle, so that close can release it, which wakes them.
  private Outputs takeStep(ObjLongConsumer<long[]> call) {
    long pipeline = handle.value();
    if (Thread.currentThread().isInterrupted()) {
      throw new FeedlineException(Status.INTERRUPTED, "the thread was interrupted");
    }
    long[] made = new long[1];
    try {
      call.accept(made, pipeline);
      return new Outputs(made[0]);
    } catch (FeedlineException failure) {
      if (failure.status() == Status.INVALID_HANDLE) {
        throw closedDuringCall();
      }
      functions.failures().attachCause(failure);
      throw failure;
    } finally {
      warnings.logNew();
      Reference.reachabilityFence(this);
    }
  }

  private static FeedlineException closedDuringCall() {
    return new FeedlineException(Status.CANCELLED, "the pipeline was closed");
  }

  /** Makes a call that may move the pipeline, which ends an epoch and so may give a warning. */
  private void move(LongConsumer call) {
    handle.run(call);
    warnings.logNew();
  }

  /** Returns the ticket, if the flags ask for one. */
  private long send(Feed feed, int flags) {
    try {
      return Nulls.refuse(feed, "'feed'").sendTo(handle.value(), flags);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  private CompletableFuture<Outputs> submit(Feed feed, int flags) {
    // Otherwise the step would be completed by another caller's feed, or by none.
    List<String> missing = Nulls.refuse(feed, "'feed'").missingOf(inputNames());
    if (!missing.isEmpty()) {
      throw new IllegalArgumentException(
          "submit needs a batch for every input, but the " + feed + " has none for " + missing);
    }
    return requests.add(send(feed, flags | Native.FDL_FEED_TICKET));
  }

  private static <R> Optional<R> unlessFull(Supplier<R> feeding) {
    try {
      return Optional.of(feeding.get());
    } catch (FeedlineException failure) {
      if (failure.status() != Status.QUEUE_FULL) {
        throw failure;
      }
      return Optional.empty();
    }
  }

  private <R> R info(Function<long[], R> read) {
    return handle.call(pipeline -> {
      long[] props = Native.new_fdl_pipeline_props();
      Native.fdl_pipeline_info(pipeline, props);
      return read.apply(props);
    });
  }

  private List<String> names(Function<long[], Long> list, Function<long[], Long> count) {
    return info(props -> Utf8.list(list.apply(props), count.apply(props)));
  }
}
