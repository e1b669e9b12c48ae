import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Interrupting, cancelling, closing and dropping a pipeline whose function is running. */
@Timeout(120)
class FunctionLifetimeTest {
  private final Batch one = Batch.of(new int[] {1});
  private final CompletableFuture<Thread> entered = new CompletableFuture<>();
  private final Semaphore gate = new Semaphore(0);

  @AfterEach
  void theThreadsEnd() {
    gate.release(100);
    Checks.assertAfterGc(() -> !entered.join().isAlive());
    Checks.assertAfterGc(()
                             -> Thread.getAllStackTraces().keySet().stream().noneMatch(
                                 thread -> thread.getName().equals("feedline calls")));
  }

  /** Returns once the function is waiting at the gate. */
  private Pipeline waiting(boolean heedsInterrupts) {
    Pipeline pipeline = Pipelines.computing(Pipelines.batchOf(1), HostFunction.perBatch(call -> {
      entered.complete(Thread.currentThread());
      if (heedsInterrupts) {
        gate.acquire();
      } else {
        gate.acquireUninterruptibly();
      }
      assertArrayEquals(new int[] {1}, call.input(0).toIntArray());
      return call.input(0);
    }));
    pipeline.feed("x", one);
    pipeline.feed("x", one);
    entered.join();
    return pipeline;
  }

  private static void assertEndsAWait(Pipeline pipeline, Consumer<Pipeline> end) {
    var answer = pipeline.submit(Feed.of("x", Batch.of(new int[] {1})));
    end.accept(pipeline);
    Checks.assertFails(Status.CANCELLED, "", answer);
  }

  @Test
  void anInterruptEndsTheWaitAndLosesNoStep() {
    try (Pipeline pipeline = waiting(true)) {
      Thread self = Thread.currentThread();
      assertTrue(pipeline.poll(Duration.ofMillis(1)).isEmpty());
      new CompletableFuture<>()
          .completeOnTimeout(0, 50, TimeUnit.MILLISECONDS)
          .thenRun(self::interrupt);
      Checks.assertFails(Status.INTERRUPTED, "", pipeline::run);
      assertTrue(Thread.interrupted());
      gate.release();
      assertEquals(0, pipeline.run().step());
    }
  }

  @Test
  void cancelInterruptsTheFunction() throws InterruptedException {
    try (Pipeline pipeline = waiting(true)) {
      assertEndsAWait(pipeline, Pipeline::cancel);
      entered.join().join();
      Checks.assertFails(Status.CANCELLED, "", pipeline::run);
    }
  }

  @Test
  void closeLeavesAStuckFunctionBehind() {
    assertEndsAWait(waiting(false), Pipeline::close);
    assertTrue(entered.join().isAlive());
  }

  @Test
  void closeWaitsForTheSampleAtHandAndBeginsNoOther() {
    var begun = new AtomicInteger();
    var finished = new AtomicBoolean();
    Pipeline pipeline = Pipelines.computing(Pipelines.batchOf(2), HostFunction.perSample(call -> {
      begun.incrementAndGet();
      entered.complete(Thread.currentThread());
      assertThrows(InterruptedException.class, gate::acquire);
      Thread.sleep(100);
      finished.set(true);
      return call.inputAsBatch(0);
    }));
    pipeline.feed("x", Batch.of(new int[1], new int[1]));
    entered.join();
    pipeline.close();
    assertTrue(finished.get());
    assertEquals(1, begun.get());
  }

  @Test
  void aFunctionMayCloseItsOwnPipeline() {
    var own = new AtomicReference<Pipeline>();
    own.set(Pipelines.computing(Pipelines.batchOf(1), HostFunction.perBatch(call -> {
      own.get().close();
      entered.complete(Thread.currentThread());
      return call.input(0);
    })));
    Checks.assertFails(Status.CANCELLED, "", own.get().submit(Feed.of("x", one)));
  }

  @Test
  void anUnreachablePipelineInterruptsItsFunction() {
    waiting(true);
    Checks.assertAfterGc(() -> !entered.join().isAlive());
  }

  private void runOnceWithAFunctionThatHoldsItsPipeline() {
    var own = new AtomicReference<Pipeline>();
    own.set(Pipelines.computing(Pipelines.batchOf(1), HostFunction.perBatch(call -> {
      entered.complete(Thread.currentThread());
      return Batch.of(new int[] {own.get().batchSize()});
    })));
    own.get().feed("x", one);
    System.gc();
    own.get().feed("x", one);
    own.get().run().close();
    assertArrayEquals(new int[] {1}, own.get().run().get(0).toIntArray());
  }

  @Test
  void aFunctionThatRefersToItsPipelineDoesNotKeepItAlive() {
    runOnceWithAFunctionThatHoldsItsPipeline();
    Checks.assertAfterGc(() -> !entered.join().isAlive());
  }
}
