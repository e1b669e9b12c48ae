import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** Closing, garbage collection, and what outlives what. */
class LifetimeTest {
  private static final BatchSpec FOUR = BatchSpec.of(DType.UINT8, 1, 4);
  private final AtomicInteger releases = new AtomicInteger();

  private Batch counted() {
    return Batch.wrap(ByteBuffer.allocateDirect(4), FOUR, releases::incrementAndGet);
  }

  private static void assertAllThrow(Object closed) {
    for (Method method : closed.getClass().getDeclaredMethods()) {
      if (Modifier.isPublic(method.getModifiers()) && method.getParameterCount() == 0
          && !Set.of("close", "toString").contains(method.getName())) {
        var thrown = assertThrows(
            InvocationTargetException.class, () -> method.invoke(closed), method.getName());
        assertInstanceOf(IllegalStateException.class, thrown.getCause(), method.getName());
        Checks.assertContains("is closed", thrown.getCause().getMessage());
      }
    }
  }

  @Test
  void useAfterCloseThrows() throws Exception {
    var graph = new Graph(Pipelines.batchOf(1));
    Node x = Fn.externalSource(graph).name("x").apply();
    graph.setOutputs(x);
    var pipeline = new Pipeline(graph);
    Batch batch = counted();
    Sample sample = batch.get(0);
    pipeline.feed("x", batch);
    Outputs step = pipeline.run();
    batch.close();
    assertThrows(IllegalStateException.class, () -> pipeline.feed("x", batch));
    for (AutoCloseable owner : List.of(graph, pipeline, batch)) {
      owner.close();
      owner.close();
      assertAllThrow(owner);
    }
    Checks.assertAfterGc(() -> releases.get() == 1);
    assertEquals("Batch (closed)", batch.toString());
    assertThrows(IllegalStateException.class, sample::buffer);
    assertThrows(IllegalStateException.class, sample::address);
    assertThrows(IllegalStateException.class, sample::toByteArray);
    assertThrows(IllegalStateException.class, x::cpu);
    assertThrows(IllegalStateException.class, () -> new Pipeline(graph));

    Batch output = step.get(0);
    assertArrayEquals(new byte[4], output.toByteArray());
    step.close();
    assertThrows(IllegalStateException.class, output::toByteArray);
    assertThrows(IllegalStateException.class, () -> step.get(0));
  }

  @Test
  void aViewKeepsItsMemoryUntilItIsCollected() {
    Batch batch = counted();
    IntBuffer derived = batch.buffer().slice().asIntBuffer().put(0, 77);
    batch.close();
    for (int i = 0; i < 3; i++) {
      System.gc();
      LockSupport.parkNanos(20_000_000);
    }
    assertEquals(0, releases.get());
    assertEquals(77, derived.get(0));
    derived = null;
    Checks.assertAfterGc(() -> releases.get() == 1);
  }

  @Test
  void whatIsNotClosedIsCollected() {
    counted();
    Checks.assertAfterGc(() -> releases.get() == 1);
    try (Batch fed = counted()) {
      Pipelines.fed(Pipelines.batchOf(1), false).feed("x", fed, FeedOption.NO_COPY);
    }
    Checks.assertAfterGc(() -> releases.get() == 2);
  }

  @Test
  void aWrappedBufferIsHeldAsLongAsItIsRead() {
    ByteBuffer buffer = ByteBuffer.allocateDirect(4).put(0, (byte) 5);
    var weak = new WeakReference<>(buffer);
    try (Batch batch = Batch.wrap(buffer, FOUR)) {
      buffer = null;
      System.gc();
      assertNotNull(weak.get());
      assertEquals(5, batch.toByteArray()[0]);
    }
    Checks.assertAfterGc(() -> weak.get() == null);
  }

  @Test
  void aFailedWrapNeitherCallsBackNorHoldsTheCallback() {
    Runnable callback = releases::incrementAndGet;
    var weak = new WeakReference<>(callback);
    try {
      Batch.wrap(0, FOUR, CudaStream.NONE, callback);
      fail("a null address was taken");
    } catch (FeedlineException expected) {
      callback = null;
    }
    Checks.assertAfterGc(() -> weak.get() == null);
    assertEquals(0, releases.get());
  }

  @Test
  void aCallbackMayUseTheLibraryAndThrow() {
    Batch inner = counted();
    var thrown = new IllegalStateException();
    var reported = new CompletableFuture<Throwable>();
    var before = Thread.getDefaultUncaughtExceptionHandler();
    Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> reported.complete(failure));
    Runnable callback = () -> {
      inner.close();
      throw thrown;
    };
    Batch.wrap(ByteBuffer.allocateDirect(4), FOUR, callback).close();
    Checks.assertAfterGc(() -> {
      Batch.of(new int[1]).close();
      return reported.isDone() && releases.get() == 1;
    });
    Thread.setDefaultUncaughtExceptionHandler(before);
    assertSame(thrown, reported.join());
  }

  @Test
  void unclosedBatchesAndViewsDoNotPileUp() {
    // 16 GiB in all, which the heap does not feel. The memory is not read.
    BatchSpec spec = BatchSpec.of(DType.UINT8, 1, 128 << 20);
    try (Batch memory = Batch.allocate(spec)) {
      int most = 0;
      for (int made = 1; made <= 128; made++) {
        var untilCollection = new WeakReference<>(new Object());
        Batch batch =
            Batch.wrap(memory.address(), spec, CudaStream.NONE, releases::incrementAndGet);
        if (made > 64) {
          assertEquals(128 << 20, batch.buffer().capacity());
          batch.close();
        }
        if (untilCollection.get() == null) {
          // The cleaner's thread may be slow to free what the collection has found.
          int unreachable = made - 4;
          Checks.assertEventually(() -> releases.get() >= unreachable, () -> {});
        }
        most = Math.max(most, made - releases.get());
      }
      // The earlier tests' open batches raise the limit, until they have been collected.
      assertTrue(most < 64, most + " were held at once");
    }
  }

  @Test
  void nothingIsCollectedWhileItIsInUse() {
    var done = new AtomicBoolean();
    var collector = CompletableFuture.runAsync(() -> {
      while (!done.get()) {
        System.gc();
        LockSupport.parkNanos(2_000_000);
      }
    });
    int[] values = new int[1 << 16];
    try {
      for (int i = 0; i < 300; i++) {
        Arrays.fill(values, i);
        Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1).prefetchQueueDepth(1), false);
        pipeline.feed("x", Batch.of(values), FeedOption.NO_COPY);
        ByteBuffer view = pipeline.run().get(0).get(0).buffer();
        assertEquals(i, Batch.of(values).retain().get(0).toIntArray()[values.length - 1]);
        assertEquals(i, view.getFloat(view.limit() - 4));
      }
    } finally {
      done.set(true);
      collector.join();
    }
  }

  @Test
  void closingDuringAReadIsSafe() {
    // This large, the memory is unmapped when it is freed, and reading it then would crash.
    byte[] bytes = new byte[33 << 20];
    bytes[bytes.length - 1] = 1;
    for (int i = 0; i < 5; i++) {
      Batch batch = Batch.of(bytes);
      var started = new CompletableFuture<Void>();
      var closer = started.thenRunAsync(batch::close);
      Checks.assertFails(IllegalStateException.class, "closed", () -> {
        var copy = ByteBuffer.wrap(new byte[bytes.length]);
        while (true) {
          batch.copyTo(copy.clear());
          assertEquals(1, copy.get(bytes.length - 1));
          started.complete(null);
        }
      });
      closer.join();
    }
  }

  @Test
  void theLowLevelModuleIsPrivateAndHasNoFinalizer() throws ClassNotFoundException {
    for (String name : List.of("Native", "NativeJNI", "NativeConstants")) {
      Class<?> type = Class.forName("io.feedline." + name);
      assertFalse(Modifier.isPublic(type.getModifiers()), name);
      assertThrows(NoSuchMethodException.class, () -> type.getDeclaredMethod("finalize"));
      for (Method method : type.getDeclaredMethods()) {
        assertFalse(method.toString().matches(".*(BigInteger|SWIGTYPE).*"), method.toString());
      }
    }
  }
}
