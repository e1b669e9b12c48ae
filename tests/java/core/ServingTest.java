import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Feeding several inputs at once, tags and places, futures, and an input that has a length. */
@Timeout(120)
class ServingTest {
  private final Semaphore gate = new Semaphore(0);

  private static Batch number(int value) {
    return Batch.of(new int[] {value});
  }

  private static Feed pair(int a, int b) {
    return Feed.of("a", number(a)).and("b", number(b));
  }

  private static int valueOf(Outputs step) {
    try (step) {
      return step.get(0).toIntArray()[0];
    }
  }

  private static Pipeline subtracting(int depth) {
    return Pipelines.of(Pipelines.batchOf(2).inputQueueDepth(depth), graph -> {
      Node a = Fn.externalSource(graph).name("a").apply();
      Node b = Fn.externalSource(graph).name("b").dtype(DType.INT32).apply();
      return List.of(Fn.Math.sub(a, b).apply());
    });
  }

  /** Each of its steps waits at the gate. */
  private Pipeline gated(int depth) {
    return Pipelines.computing(
        Pipelines.batchOf(1).inputQueueDepth(depth), HostFunction.perBatch(call -> {
          gate.acquire();
          return call.input(0);
        }));
  }

  private static Pipeline decoding(OnError onError) {
    return Pipelines.of(Pipelines.batchOf(4).onError(onError),
        graph -> List.of(Fn.Decoders.image(Fn.externalSource(graph).name("x").apply()).apply()));
  }

  private static byte[] picture(int level) throws IOException {
    return Pictures.png(1, 1, Pictures.gray(1, level));
  }

  @Test
  void allInputsAreFedOrNoneAndTheTagComesBack() {
    try (Pipeline pipeline = subtracting(1)) {
      Feed wrong = Feed.of("a", number(1)).and("b", Batch.of(new float[1]));
      Checks.assertFails(Status.WRONG_TYPE, "input 'b'", () -> pipeline.feed(wrong));
      Checks.assertFails(
          Status.INVALID_ARGUMENT, "twice", () -> pipeline.feed(pair(1, 1).and("a", number(1))));
      assertTrue(
          pipeline.offer(pair(9, 2).withTag(-1L << 40).withOptions(FeedOption.LAST_IN_EPOCH)));
      assertFalse(pipeline.offer(pair(1, 1)));
      Outputs step = pipeline.run();
      assertEquals(-1L << 40, step.tag());
      assertTrue(step.isLastInEpoch());
      assertEquals(7, valueOf(step));
    }
  }

  @Test
  void moreThreadsThanTheQueueHoldsEachGetTheirOwnAnswers() throws Exception {
    var threads = Executors.newFixedThreadPool(8);
    try (Pipeline pipeline = subtracting(3)) {
      List<Callable<Integer>> requests = new ArrayList<>();
      IntStream.range(0, 800).forEach(
          i -> requests.add(() -> valueOf(pipeline.submit(pair(3 * i, i)).get())));
      List<Future<Integer>> answers = threads.invokeAll(requests);
      for (int i = 0; i < answers.size(); i++) {
        assertEquals(2 * i, answers.get(i).get());
      }
    } finally {
      threads.shutdown();
    }
  }

  @Test
  void runAndSubmitDoNotTakeEachOthersSteps() {
    try (Pipeline pipeline = subtracting(4)) {
      pipeline.feed(pair(1, 0));
      var answer = pipeline.submit(pair(2, 0));
      pipeline.feed(pair(3, 0));
      assertEquals(2, valueOf(answer.join()));
      assertEquals(List.of(1, 3), List.of(valueOf(pipeline.run()), valueOf(pipeline.run())));
      Checks.assertFails(IllegalArgumentException.class, "none for [b]",
          () -> pipeline.submit(Feed.of("a", number(1))));
    }
  }

  @Test
  void samplesTellTheirPlacesAndAnErrorGoesToItsOwner() throws IOException {
    Feed mixed = Feed.of("x", Batch.of(new byte[3], picture(5), new byte[0], picture(6)));
    try (Pipeline pipeline = decoding(OnError.SKIP); Outputs step = pipeline.submit(mixed).join()) {
      assertArrayEquals(new int[] {1, 3}, step.places());
      assertEquals(List.of(5, 6), Pipelines.levels(step.get(0)));
      assertEquals(List.of(0, 2), step.skipped().stream().map(SkippedSample::place).toList());
    }
    try (Pipeline pipeline = decoding(OnError.FAIL)) {
      var bad = pipeline.submit(mixed.withTag(71));
      var good = pipeline.submit(Feed.of("x", Batch.of(picture(7))));
      assertEquals(List.of(7), Pipelines.levels(good.join().get(0)));
      Checks.assertFails(Status.BAD_DATA, "tag 71", bad);
    }
  }

  @Test
  void aFunctionsExceptionIsTheCauseOfTheFuturesFailure() {
    var thrown = new IOException("no good");
    HostFunction failing = HostFunction.perBatch(call -> { throw thrown; });
    try (Pipeline pipeline = Pipelines.computing(Pipelines.batchOf(1), failing)) {
      var answer = pipeline.submit(Feed.of("x", number(1)).withTag(3));
      assertSame(thrown, Checks.assertFails(Status.USER_CODE, "no good", answer).getCause());
    }
  }

  @Test
  void cancelledFuturesGiveBackTheirPlacesInTheQueue() {
    try (Pipeline pipeline = gated(2)) {
      for (int round = 0; round < 20; round++) {
        assertTrue(pipeline.submit(Feed.of("x", number(-1))).cancel(true));
        var wanted = pipeline.submit(Feed.of("x", number(round)));
        assertTrue(pipeline.trySubmit(Feed.of("x", number(-1))).isEmpty());
        gate.release(2);
        assertEquals(round, valueOf(wanted.join()));
      }
    }
  }

  @Test
  void theOutputsOfCancelledFuturesAreClosed() throws IOException {
    try (Pipeline pipeline = gated(1); Batch large = Batch.of(new byte[40 << 20])) {
      long before = Checks.processStatus("VmRSS");
      for (int round = 0; round < 10; round++) {
        assertTrue(pipeline.submit(Feed.of("x", large)).cancel(true));
        gate.release(2);
        assertEquals(round, valueOf(pipeline.submit(Feed.of("x", number(round))).join()));
      }
      long grown = (Checks.processStatus("VmRSS") - before) >> 10;
      assertTrue(grown < 200, grown + " MiB of 400");
    }
  }

  @Test
  void aDependentStageMaySubmitAndWait() {
    try (Pipeline pipeline = gated(2)) {
      var sum = pipeline.submit(Feed.of("x", number(1))).thenApply(first -> {
        return valueOf(first) + valueOf(pipeline.submit(Feed.of("x", number(2))).join());
      });
      gate.release(2);
      Checks.assertAfterGc(sum::isDone); // A join might run the stage on this thread.
      assertEquals(3, sum.join());
    }
  }

  @Test
  void closeFailsThePendingFuturesAndAWaitingSubmit() {
    Pipeline pipeline = gated(3);
    Feed feed = Feed.of("x", number(1));
    var pending = List.of(pipeline.submit(feed), pipeline.submit(feed), pipeline.submit(feed));
    var waiting = CompletableFuture.supplyAsync(() -> pipeline.submit(feed));
    Checks.assertAfterGc(
        ()
            -> Thread.getAllStackTraces().values().stream().anyMatch(
                stack -> stack.length > 0 && stack[0].getMethodName().equals("fdl_pipeline_feed")));
    pipeline.close();
    pending.forEach(answer -> Checks.assertFails(Status.CANCELLED, "", answer));
    assertThrows(Exception.class, waiting::get);
    assertThrows(IllegalStateException.class, () -> pipeline.submit(feed));
  }

  @Test
  void movingThePipelineFailsTheFuturesThatItDrops() {
    try (Pipeline pipeline = gated(2)) {
      var dropped = pipeline.submit(Feed.of("x", number(1)));
      pipeline.setEpoch(1);
      Checks.assertFails(Status.INVALID_ARGUMENT, "dropped", dropped);
      gate.release(2);
      assertEquals(2, valueOf(pipeline.submit(Feed.of("x", number(2))).join()));
    }
  }

  @Test
  void aPipelineLivesUntilItsFuturesAreComplete() {
    Pipeline pipeline = gated(1);
    var answer = pipeline.submit(Feed.of("x", number(4)));
    var weak = new WeakReference<>(pipeline);
    pipeline = null;
    System.gc();
    assertNotNull(weak.get());
    gate.release();
    assertEquals(4, valueOf(answer.join()));
    Checks.assertAfterGc(() -> weak.get() == null);
  }

  private static Pipeline tenItems(int rank) {
    return Pipelines.of(Pipelines.batchOf(2), graph -> {
      var items = Fn.externalSource(graph).name("x").length(10).randomShuffle(true);
      return List.of(items.numShards(2).shardId(rank).apply());
    });
  }

  private static void takeItems(Pipeline pipeline, List<Long> seen) {
    long[] indices = pipeline.nextFeed("x").indices().orElseThrow();
    pipeline.feed("x", Batch.copyOf(indices, BatchSpec.of(DType.INT64, indices.length)));
    for (Sample item : pipeline.run().get(0)) {
      assertEquals(item.index().getAsLong(), item.toLongArray()[0]);
    }
    Arrays.stream(indices).forEach(seen::add);
  }

  @Test
  void anInputWithALengthIsShuffledShardedAndResumed() {
    List<Long> seen = new ArrayList<>();
    for (int rank = 0; rank < 2; rank++) {
      try (Pipeline first = tenItems(rank); Pipeline second = tenItems(rank)) {
        assertEquals(3, first.numSteps().getAsLong());
        takeItems(first, seen);
        second.restore(first.checkpoint());
        while (second.epoch() == 0) {
          takeItems(second, seen);
        }
      }
    }
    assertNotEquals(List.of(0L, 2L, 4L, 6L, 8L), seen.subList(0, 5));
    assertEquals(LongStream.range(0, 10).boxed().toList(), seen.stream().sorted().toList());
  }
}
