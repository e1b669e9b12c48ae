import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** External inputs: the queue, waiting, and the ways to stop. */
@Timeout(120)
class FeedingTest {
  private static void feed(Pipeline pipeline, int value, FeedOption... options) {
    try (Batch batch = Batch.of(new int[] {value})) {
      pipeline.feed("x", batch, options);
    }
  }

  private static List<Integer> loop(Pipeline pipeline) {
    List<Integer> values = new ArrayList<>();
    for (Outputs step : pipeline) {
      values.add((int) step.get(0).toFloatArray()[0]);
    }
    return values;
  }

  /** What ends a call that is waiting in the library. */
  private static Status stopWaiting(Runnable call, Consumer<Thread> stop) throws Exception {
    var status = new CompletableFuture<Status>();
    var caller = new Thread(() -> {
      Status found = assertThrows(FeedlineException.class, call::run).status();
      assertEquals(found == Status.INTERRUPTED, Thread.interrupted());
      status.complete(found);
    });
    caller.start();
    Predicate<String> waits = Pattern.compile("fdl_pipeline_(run|feed|create)").asPredicate();
    while (caller.isAlive() && !waits.test(List.of(caller.getStackTrace()).toString())) {
      Thread.sleep(5);
    }
    stop.accept(caller);
    return status.get(60, SECONDS);
  }

  /** What ends a call to run that is waiting. */
  private static Status stopWaiting(BiConsumer<Pipeline, Thread> stop) throws Exception {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1), true)) {
      return stopWaiting(pipeline::run, runner -> stop.accept(pipeline, runner));
    }
  }

  @Test
  void theQueueSaysWhenItIsEmptyOrFull() {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(2).inputQueueDepth(2), false);
        Batch batch = Batch.of(new int[] {1, 2}, new int[] {3})) {
      assertEquals(List.of("x"), pipeline.inputNames());
      assertTrue(pipeline.numSteps().isEmpty());
      Checks.assertFails(Status.NO_DATA, "'x'", pipeline::run);
      assertTrue(pipeline.poll(Duration.ofDays(1)).isEmpty());
      assertTrue(pipeline.offer("x", batch));
      pipeline.feed("x", batch, FeedOption.SYNC);
      assertFalse(pipeline.offer("x", batch));
      Checks.assertFails(Status.QUEUE_FULL, "'x'", () -> pipeline.feed("x", batch));
      Checks.assertFails(Status.INVALID_ARGUMENT, "'y'", () -> pipeline.offer("y", batch));
      try (Outputs step = pipeline.poll(Duration.ofSeconds(Long.MAX_VALUE)).orElseThrow()) {
        assertArrayEquals(new float[] {1, 2, 3}, step.get("output0").toFloatArray());
        Checks.assertFails(IllegalArgumentException.class, "[output0]", () -> step.get("y"));
      }
    }
  }

  @Test
  void loopsEndWithTheEpochOrTheInput() {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1), false)) {
      feed(pipeline, 1);
      feed(pipeline, 2, FeedOption.LAST_IN_EPOCH);
      feed(pipeline, 3);
      feed(pipeline, 4);
      assertEquals(List.of(1, 2), loop(pipeline));
      assertEquals(1, pipeline.iterator().next().epoch());
      pipeline.endInput("x");
      assertEquals(List.of(4), loop(pipeline), "a loop left early loses no feed");
      assertEquals(Status.END, assertThrows(FeedlineException.class, pipeline::run).status());
    }
  }

  @Test
  void oneThreadFeedsWhileAnotherRuns() {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1).inputQueueDepth(2), true)) {
      var feeder = CompletableFuture.runAsync(() -> {
        IntStream.range(0, 200).forEach(i -> feed(pipeline, i));
        pipeline.endInputs();
      });
      assertEquals(IntStream.range(0, 200).boxed().toList(), loop(pipeline));
      feeder.join();
    }
  }

  @Test
  void pollWaitsForItsWholeTimeout() {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1), true)) {
      assertTrue(pipeline.poll(Duration.ofSeconds(-1)).isEmpty());
      long start = System.nanoTime();
      assertTrue(pipeline.poll(Duration.ofMillis(120)).isEmpty());
      assertTrue(System.nanoTime() - start >= 120_000_000);
    }
  }

  @Test
  void aWaitEndsOnInterruptCancelOrClose() throws Exception {
    assertEquals(Status.INTERRUPTED, stopWaiting((pipeline, runner) -> runner.interrupt()));
    assertEquals(Status.CANCELLED, stopWaiting((pipeline, runner) -> pipeline.cancel()));
    assertEquals(Status.CANCELLED, stopWaiting((pipeline, runner) -> pipeline.close()));
  }

  @Test
  void anInterruptEndsABlockingFeedAndChangesNothing() throws Exception {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1).inputQueueDepth(1), true)) {
      feed(pipeline, 1);
      assertEquals(Status.INTERRUPTED, stopWaiting(() -> feed(pipeline, 2), Thread::interrupt));
      pipeline.endInputs();
      assertEquals(List.of(1), loop(pipeline));
    }
  }

  @Test
  void withoutAReaderTheNextFeedCountsWhatWasFed() {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(4), false)) {
      feed(pipeline, 1);
      NextFeed next = pipeline.nextFeed("x");
      assertEquals(List.of(0L, 1L, 1L), List.of(next.epoch(), next.step(), next.firstSample()));
      assertEquals(4, next.numSamples());
      assertTrue(next.indices().isEmpty());
      Checks.assertFails(Status.INVALID_ARGUMENT, "'y'", () -> pipeline.nextFeed("y"));
    }
  }

  @Test
  void memoryFedInPlaceIsGivenBackAfterItsLastRead() {
    var released = new AtomicBoolean();
    ByteBuffer memory = ByteBuffer.allocateDirect(1).put(0, (byte) 9);
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(1), graph -> {
      Node x = Fn.externalSource(graph).name("x").apply();
      return List.of(x, Fn.externalSource(graph).name("y").apply());
    })) {
      try (var batch = Batch.wrap(memory, BatchSpec.of(DType.UINT8, 1), () -> released.set(true))) {
        pipeline.feed("x", batch, FeedOption.NO_COPY);
      }
      memory.put(0, (byte) 10);
      pipeline.feed("y", Batch.of(new int[0]));
      try (Outputs step = pipeline.run()) {
        assertArrayEquals(new byte[] {10}, step.get(0).toByteArray());
      }
    }
    assertTrue(released.get());
  }

  @Test
  void eachThreadGetsItsOwnMessage() {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1), false)) {
      IntStream.range(0, 2000).parallel().forEach(i -> {
        String name = "input" + i;
        Checks.assertFails(Status.INVALID_ARGUMENT, name + "'", () -> pipeline.endInput(name));
      });
    }
  }
}
