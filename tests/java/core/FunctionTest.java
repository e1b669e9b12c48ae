import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What host functions are given, what they may return, and how they fail. */
@Timeout(120)
class FunctionTest {
  private static final HostFunction SORT = HostFunction.perSample(call -> {
    int[] numbers = call.input(0).toIntArray();
    if (numbers.length > 0 && numbers[0] < 0) {
      throw new BadSampleException("it begins with " + numbers[0]);
    }
    Arrays.sort(numbers);
    return Batch.of(numbers);
  });
  private static final HostFunction SEEDS = HostFunction.perSample(
      call -> Batch.copyOf(new long[] {call.seed()}, BatchSpec.of(DType.INT64, 1)));

  private final Batch three = Batch.of(new int[] {3, 1, 2}, new int[0], new int[] {5, 4});
  private final Batch twoBad = Batch.of(new int[] {-1}, new int[] {7, 6}, new int[] {-2});

  private static PipelineOptions skipping() {
    return Pipelines.batchOf(3).onError(OnError.SKIP);
  }

  private static Outputs runOnce(PipelineOptions options, HostFunction function, Batch input) {
    try (Pipeline pipeline = Pipelines.computing(options, function)) {
      pipeline.feed("x", input);
      return pipeline.run();
    }
  }

  private Outputs runOnce(HostFunction function) {
    return runOnce(Pipelines.batchOf(3), function, three);
  }

  private static long[] seedsOf(PipelineOptions options, HostFunction function, int steps) {
    try (Pipeline pipeline =
             Pipelines.of(options, graph -> Fn.javaFunction(function, graph).applyAll())) {
      return Stream.generate(pipeline::run)
          .limit(steps)
          .flatMapToLong(step -> Arrays.stream(step.get(0).toLongArray()))
          .toArray();
    }
  }

  @Test
  void aFunctionOfEachSampleGivesRaggedSamples() {
    Batch sorted = runOnce(SORT).get(0);
    assertArrayEquals(new int[] {1, 2, 3, 4, 5}, sorted.toIntArray());
    assertArrayEquals(new long[] {0}, sorted.get(1).shape());
  }

  @Test
  void aFunctionMayChangeItsInputWhichNoOtherNodeSees() {
    HostFunction change = HostFunction.perBatch(call -> {
      call.input(0).buffer().putInt(0, 9);
      return call.input(0);
    });
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(3), graph -> {
      Node x = Fn.externalSource(graph).name("x").apply();
      return List.of(Fn.Math.mul(Fn.javaFunction(change, x).apply(), 2).apply(), x);
    })) {
      pipeline.feed("x", three);
      Outputs step = pipeline.run();
      assertArrayEquals(new int[] {18, 2, 4, 10, 8}, step.get(0).toIntArray());
      assertArrayEquals(three.toIntArray(), step.get(1).toIntArray());
    }
  }

  @Test
  void severalInputsAndOutputsWithEagerCallsBesideAReader(@TempDir Path root) throws IOException {
    HostFunction function = HostFunction.perSample(2, call -> {
      assertEquals(2, call.numInputs());
      assertTrue(call.input(0).origin().endsWith(".png"));
      return List.of(call.inputAsBatch(1), Fn.Decoders.image(call.inputAsBatch(0)).apply());
    });
    Pictures.folder(root, 3);
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(3), graph -> {
      var files = Fn.Readers.file(graph).fileRoot(root).apply();
      return Fn.javaFunction(function, files.data(), files.labels()).applyAll();
    }); Outputs step = pipeline.run()) {
      assertArrayEquals(new int[] {0, 1, 2}, step.get(0).toIntArray());
      assertEquals(List.of(0, 1, 2), Pipelines.levels(step.get(1)));
      assertEquals("HWC", step.get(1).layout());
    }
  }

  @Test
  void aFunctionMayUseOneBufferForEverySample() {
    ByteBuffer scratch = ByteBuffer.allocateDirect(1);
    Outputs step = runOnce(HostFunction.perSample(call -> {
      scratch.put(0, (byte) call.input(0).shape()[0]);
      return Batch.wrap(scratch, BatchSpec.of(DType.UINT8, 1));
    }));
    assertArrayEquals(new byte[] {3, 0, 2}, step.get(0).toByteArray());
  }

  @Test
  void seedsDependOnlyOnTheSeedAndThePosition() {
    long[] seeds = seedsOf(Pipelines.batchOf(2).seed(1), SEEDS, 3);
    assertEquals(6, Arrays.stream(seeds).filter(seed -> seed >= 0).distinct().count());
    HostFunction ofBatch = HostFunction.perBatch(call
        -> Batch.copyOf(new long[] {call.seed(0), call.seed(1)}, BatchSpec.of(DType.INT64, 2)));
    assertArrayEquals(
        seeds, seedsOf(Pipelines.batchOf(2).seed(1).prefetchQueueDepth(1), ofBatch, 3));
    assertNotEquals(seeds[0], seedsOf(Pipelines.batchOf(2).seed(2), SEEDS, 1)[0]);
  }

  @Test
  void aFunctionWithoutOutputsRunsAheadInOrderOnADaemonThread() throws InterruptedException {
    BlockingQueue<String> calls = new LinkedBlockingQueue<>();
    HostFunction watch = HostFunction.perBatch(0, call -> {
      calls.add(call.step() + " " + Thread.currentThread().isDaemon());
      return List.of();
    });
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(1).prefetchQueueDepth(4), graph -> {
      Node number = Fn.Random.uniform(graph).apply();
      assertEquals(List.of(), Fn.javaFunction(watch, number).applyAll());
      return List.of(number);
    })) {
      for (int step = 0; step < 4; step++) {
        assertEquals(step + " true", calls.take());
      }
      assertEquals(0, pipeline.run().step());
    }
  }

  @Test
  void twoFunctionsRunAtOnce() {
    var secondStepBegun = new CountDownLatch(2);
    HostFunction first = HostFunction.perBatch(call -> {
      secondStepBegun.countDown();
      return Batch.of(new int[] {1});
    });
    HostFunction second = HostFunction.perBatch(call -> {
      secondStepBegun.await();
      return call.input(0);
    });
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(1), graph -> {
      Node x = Fn.externalSource(graph).name("x").apply();
      return Fn.javaFunction(second, Fn.javaFunction(first, x).apply()).applyAll();
    })) {
      pipeline.feed("x", Batch.of(new int[1]));
      assertTrue(pipeline.poll(Duration.ofMillis(100)).isEmpty());
      pipeline.feed("x", Batch.of(new int[1]));
      assertArrayEquals(new int[] {1}, pipeline.run().get(0).toIntArray());
    }
  }

  @Test
  void anExceptionIsTheCauseOfItsOwnStepsFailure() {
    List<Throwable> thrown = new CopyOnWriteArrayList<>();
    HostFunction failing = HostFunction.perSample(call -> {
      if (call.step() == 3) {
        return call.inputAsBatch(0);
      }
      if (call.step() == 2) {
        thrown.add(new AssertionError("no\0\n\ud800\u2028good"));
        throw (Error) thrown.get(2);
      }
      thrown.add(new IOException("no good"));
      throw (IOException) thrown.get(thrown.size() - 1);
    });
    try (Pipeline pipeline = Pipelines.computing(skipping(), failing)) {
      for (int step = 0; step < 4; step++) {
        pipeline.feed("x", three);
      }
      for (int step = 0; step < 3; step++) {
        var failure = assertThrows(FeedlineException.class, pipeline::run);
        assertEquals(Status.USER_CODE, failure.status());
        Checks.assertContains("'f'", failure.getMessage());
        Checks.assertContains("no good", failure.getMessage());
        assertSame(thrown.get(step), failure.getCause());
      }
      assertArrayEquals(three.toIntArray(), pipeline.run().get(0).toIntArray());
    }
  }

  @Test
  void aBadSampleIsSkippedOrFailsItsStep() {
    Outputs step = runOnce(skipping(), SORT, twoBad);
    assertArrayEquals(new int[] {6, 7}, step.get(0).toIntArray());
    assertArrayEquals(new int[] {1}, step.places());
    assertEquals(List.of(0, 2), step.skipped().stream().map(SkippedSample::place).toList());
    Checks.assertContains("it begins with -2", step.skipped().get(1).message());
    assertEquals(0, runOnce(skipping(), SORT, Batch.of(new int[] {-1})).get(0).size());

    var failure =
        assertThrows(FeedlineException.class, () -> runOnce(Pipelines.batchOf(3), SORT, twoBad));
    assertEquals(Status.BAD_DATA, failure.status());
    assertEquals("it begins with -1",
        assertInstanceOf(BadSampleException.class, failure.getCause()).getMessage());
  }

  @Test
  void aFunctionOfABatchRejectsSamplesAndMayLeaveThemOutOrIn() {
    Outputs step = runOnce(skipping(), HostFunction.perBatch(2, call -> {
      call.failSample(2, new BadSampleException("last"));
      call.failSample(0, new BadSampleException("first", new IOException("why")));
      return List.of(call.input(0), Batch.of(new int[] {8}));
    }), twoBad);
    assertArrayEquals(new int[] {7, 6}, step.get(0).toIntArray());
    assertArrayEquals(new int[] {8}, step.get(1).toIntArray());
    Checks.assertContains("first: java.io.IOException: why", step.skipped().get(0).message());
    HostFunction throwing = HostFunction.perBatch(call -> { throw new BadSampleException("one"); });
    Checks.assertFails(
        Status.USER_CODE, "BatchCall.failSample", () -> runOnce(skipping(), throwing, three));
  }

  @Test
  void wrongOutputsAreNamed() {
    Batch kept = Batch.of(new int[1]);
    Status user = Status.USER_CODE;
    Checks.assertFails(user, "returned", () -> runOnce(HostFunction.perBatch(call -> null)));
    Checks.assertFails(user, "returned 1 outputs, expected 2",
        () -> runOnce(HostFunction.perSample(2, call -> List.of(call.inputAsBatch(0)))));
    Checks.assertFails(user, "has 3 samples, expected 1",
        () -> runOnce(HostFunction.perSample(call -> three.retain())));
    Checks.assertFails(Status.INVALID_ARGUMENT, "has 1 samples, expected 3",
        () -> runOnce(HostFunction.perBatch(call -> kept.retain())));
    Checks.assertFails(user, "batch.retain()", () -> runOnce(HostFunction.perSample(call -> kept)));
    HostFunction mixed = HostFunction.perSample(
        call -> call.input(0).byteSize() > 0 ? Batch.of(new int[1]) : Batch.of(new float[1]));
    Checks.assertFails(user, "is FLOAT32 of rank 1 on the CPU for one", () -> runOnce(mixed));
  }

  @Test
  void theNodeMayDeclareItsOutputs() {
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(3), graph -> {
      Node x = Fn.externalSource(graph).name("x").apply();
      return Fn.javaFunction(HostFunction.perBatch(call -> call.input(0)), x)
          .outputDtypes(DType.INT32)
          .outputLayouts("t")
          .applyAll();
    })) {
      pipeline.feed("x", Batch.of(new float[1]));
      Checks.assertFails(Status.WRONG_TYPE, "function0", pipeline::run);
      pipeline.feed("x", three);
      assertEquals("t", pipeline.run().get(0).layout());
    }
  }

  @Test
  void anInputIsClosedAfterTheCallUnlessItIsRetained() {
    List<Batch> kept = new ArrayList<>();
    runOnce(HostFunction.perBatch(call -> {
      kept.addAll(List.of(call.input(0), call.input(0).retain()));
      return three.retain();
    }));
    Checks.assertFails(IllegalStateException.class, "host function's inputs", kept.get(0)::size);
    assertArrayEquals(three.toIntArray(), kept.get(1).toIntArray());
  }

  @Test
  void aStoredGraphIsGivenItsFunctionsAgainAndResumes() {
    String name = "my \"séeds\"";
    try (var graph = new Graph(Pipelines.batchOf(2))) {
      graph.setOutputs(Fn.javaFunction(SEEDS, graph).name(name).apply());
      try (var first = new Pipeline(graph); Graph stored = Graph.fromJson(graph.toJson())) {
        try (var without = new Pipeline(stored)) {
          Checks.assertFails(Status.USER_CODE, "graph.setFunction(", without::run);
        }
        Checks.assertFails(IllegalArgumentException.class, "no host function named 'seeds'",
            () -> stored.setFunction("seeds", SEEDS));
        stored.setFunction(name, SEEDS);
        first.run().close();
        var resume = new PipelineOptions().checkpoint(first.checkpoint());
        try (var second = new Pipeline(stored, resume)) {
          assertArrayEquals(first.run().get(0).toLongArray(), second.run().get(0).toLongArray());
        }
      }
    }
  }
}
