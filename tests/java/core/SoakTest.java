import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.IntConsumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Memory, threads and file descriptors stay bounded over long runs. */
@Tag("soak")
class SoakTest {
  private static final long MOST_GROWTH_MIB = 32;

  private record Usage(long mebibytes, long threads, int files) {
    static Usage now() throws IOException, InterruptedException {
      // Time for the cleaners. The heap's size is fixed, so growth is native.
      for (int i = 0; i < 3; i++) {
        System.gc();
        Thread.sleep(200);
      }
      return new Usage(Checks.processStatus("VmRSS") >> 10, Checks.processStatus("Threads"),
          new File("/proc/self/fd").list().length);
    }
  }

  /** Compares the end of `count` runs with the end of a warm-up. */
  private static void soak(String name, int count, IntConsumer body) throws Exception {
    for (int i = 0; i < count / 5; i++) {
      body.accept(i);
    }
    Usage before = Usage.now();
    for (int i = 0; i < count; i++) {
      body.accept(i);
    }
    Usage after = Usage.now();
    String report = count + " " + name + ": " + before + " to " + after;
    System.out.println(report);
    assertTrue(after.mebibytes() - before.mebibytes() <= MOST_GROWTH_MIB, report);
    assertTrue(after.threads() <= before.threads() + 2 && after.files() <= before.files(), report);
  }

  @Test
  void fedSteps() throws Exception {
    ByteBuffer memory = ByteBuffer.allocateDirect(1024);
    BatchSpec spec = BatchSpec.of(DType.INT8, 4, 256);
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(4), false)) {
      soak("fed steps", 100_000, i -> {
        try (Batch batch = Batch.wrap(memory.put(0, (byte) i), spec)) {
          pipeline.feed("x", batch);
        }
        try (Outputs step = pipeline.run()) {
          assertEquals((byte) i, step.get(0).toFloatArray()[0]);
        }
      });
    }
  }

  @Test
  void requestsThroughAFunctionThatMayFail() throws Exception {
    HostFunction function = HostFunction.perSample(call -> {
      if (call.step() % 4 == 0) {
        throw new BadSampleException("every fourth step");
      }
      return call.inputAsBatch(0);
    });
    try (Pipeline pipeline = Pipelines.computing(Pipelines.batchOf(2), function);
        Batch batch = Batch.of(new int[1024], new int[1])) {
      soak("requests", 10_000, i -> {
        try (Outputs step = pipeline.submit(Feed.of("x", batch)).exceptionally(e -> null).join()) {
          assertEquals(i % 4 == 0, step == null);
        }
      });
    }
  }

  @Test
  void loopsOverFiles(@TempDir Path root) throws Exception {
    try (Pipeline pipeline = Pipelines.reading(Pictures.folder(root, 10), Pipelines.batchOf(1))) {
      soak("epochs of 10 steps", 10_000, i -> {
        int sum = 0;
        for (Outputs step : pipeline) {
          sum += step.get(0).toByteArray()[0];
        }
        assertEquals(45, sum);
      });
    }
  }

  @Test
  void pipelinesClosedOrDropped(@TempDir Path root) throws Exception {
    Pictures.folder(root, 4);
    soak("pipelines", 1000, i -> {
      Pipeline pipeline = Pipelines.reading(root, Pipelines.batchOf(2));
      assertEquals(2, pipeline.iterator().next().get(0).size());
      if (i % 2 == 0) {
        pipeline.close();
      }
    });
  }
}
