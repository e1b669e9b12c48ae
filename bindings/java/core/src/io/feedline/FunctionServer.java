package io.feedline;

import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * The threads that compute a pipeline's host functions. One takes all calls from the library, and
 * gives each to the thread of its function. They end once the pipeline is cancelled or released.
 */
final class FunctionServer {
  private static final long SECONDS_TO_STOP = 2;
  private static final ThreadLocal<FunctionServer> SERVER_OF_THREAD = new ThreadLocal<>();

  /**
   * What belongs to the program. A lambda or an exception may well refer to the pipeline, so idle
   * threads must not hold this, or the pipeline could never be collected.
   */
  record Functions(Map<String, HostFunction> byName, FunctionFailures failures) {}

  private final long pipeline; // Not held: calls on a released handle fail cleanly.
  private final WeakReference<Functions> functions;
  private final Map<String, ExecutorService> threads = new HashMap<>();
  private volatile boolean stopped;

  /** Whoever owns the pipeline keeps {@code functions} reachable. */
  FunctionServer(long pipeline, Functions functions) {
    this.pipeline = pipeline;
    this.functions = new WeakReference<>(functions);
  }

  void start() {
    Daemons.named("calls").newThread(this::takeCalls).start();
  }

  /**
   * Interrupts the functions, and gives them a moment to return, so that the program can go on to
   * close what they use. One that is stuck is left behind.
   */
  void close() {
    if (!stop().isEmpty() && SERVER_OF_THREAD.get() != this) {
      awaitThreads();
    }
  }

  private void awaitThreads() {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(SECONDS_TO_STOP);
    boolean interrupted = Thread.interrupted(); // An interrupt is a common reason to close.
    try {
      for (var each : stop().entrySet()) {
        if (!each.getValue().awaitTermination(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
          Warnings.log("the host function '" + each.getKey() + "' is still running, though its "
              + "pipeline is closed and its thread has been interrupted");
        }
      }
    } catch (InterruptedException again) {
      interrupted = true;
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private record Job(FunctionServer server, BatchCall call) implements Runnable {
    @Override
    public void run() {
      SERVER_OF_THREAD.set(server);
      try {
        server.serve(call);
      } finally {
        call.close();
      }
    }
  }

  private void takeCalls() {
    try {
      while (true) {
        handOut(new BatchCall(pipeline, () -> stopped));
      }
    } catch (RuntimeException | Error failure) {
      if (!isOver(failure)) {
        // Without this thread the steps would wait for ever.
        Native.fdl_pipeline_cancel(pipeline);
        throw failure;
      }
    } finally {
      stop();
    }
  }

  private static boolean isOver(Throwable thrown) {
    return thrown instanceof FeedlineException failure
        && (failure.status() == Status.CANCELLED || failure.status() == Status.INVALID_HANDLE);
  }

  private synchronized void handOut(BatchCall call) {
    if (stopped) {
      call.close();
      return;
    }
    threads
        .computeIfAbsent(
            call.name, name -> Executors.newFixedThreadPool(1, Daemons.named("function " + name)))
        .execute(new Job(this, call));
  }

  /** Returns the threads, by their functions' names. */
  private synchronized Map<String, ExecutorService> stop() {
    if (!stopped) {
      stopped = true;
      for (ExecutorService thread : threads.values()) {
        thread.shutdownNow().forEach(job -> ((Job) job).call().close());
      }
    }
    return Map.copyOf(threads);
  }

  private void serve(BatchCall call) {
    Functions program = functions.get();
    if (program == null) {
      return; // The pipeline is unreachable, and about to be released.
    }
    var report = new Arguments();
    long[] outputs = {};
    // Should even describing a failure fail, the call still has to end.
    report.set("error", "the function has failed, and so has describing its exception");
    try {
      HostFunction function = program.byName().get(call.name);
      if (function == null) {
        report.set("error", withoutCode(call.name, program));
        return;
      }
      outputs = call.compute(function).stream().mapToLong(out -> out.handle.value()).toArray();
      report = reportOfBadSamples(call, program.failures());
    } catch (Throwable thrown) {
      report.set(
          "error", program.failures().remember(FunctionFailures.describe(thrown, call), thrown));
    } finally {
      end(call, outputs, report);
    }
  }

  private static String withoutCode(String name, Functions program) {
    var given = new TreeSet<>(program.byName().keySet());
    return "it has no code. A stored graph holds only a function's name, so call "
        + ("graph.setFunction(\"" + name + "\", ...) before you make the pipeline")
        + (given.isEmpty() ? "" : "; there is code for " + given);
  }

  private static Arguments reportOfBadSamples(BatchCall call, FunctionFailures failures) {
    var report = new Arguments();
    if (call.badSamples.isEmpty()) {
      return report;
    }
    // A step fails for its first bad sample, or under max_skipped for its last.
    for (int sample : List.of(call.badSamples.lastKey(), call.badSamples.firstKey())) {
      BadSampleException reason = call.badSamples.get(sample);
      failures.remember(FunctionFailures.describeBadSample(reason, call), reason);
    }
    report.set("bad_samples", call.badSamples.keySet().stream().mapToLong(i -> i).toArray());
    report.set("messages",
        call.badSamples.values()
            .stream()
            .map(reason -> FunctionFailures.describeBadSample(reason, call))
            .toArray(String[] ::new));
    return report;
  }

  private void end(BatchCall call, long[] outputs, Arguments report) {
    // Nothing is read after a failure, and the stream itself may be what was refused.
    long stream = (outputs.length > 0 ? call.stream() : CudaStream.NONE).handle();
    try {
      report.use(args -> {
        Native.fdl_pipeline_end_call(pipeline, call.number, outputs, outputs.length, stream, args);
        return null;
      });
    } catch (FeedlineException refusal) {
      // The step fails with this same error, unless the pipeline is gone.
    } finally {
      Reference.reachabilityFence(call);
    }
  }
}
