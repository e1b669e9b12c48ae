import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Host functions on GPU data. Slow kernels come before each write, so a missing wait shows. */
@Timeout(120)
class GpuFunctionTest {
  private static final int SAMPLE_WORDS = 1 << 16;
  private static final int WORDS = 2 * SAMPLE_WORDS;
  private static final BatchSpec SPEC = BatchSpec.of(DType.INT32, 2, SAMPLE_WORDS);
  private static final int SLOW_MILLIS = 300;
  private static final int FED = 5;

  private CudaStream producer;
  private CudaStream own;
  private long fedMemory;
  private long ownMemory;

  @BeforeEach
  void allocate() {
    Cuda.require();
    producer = new CudaStream(Cuda.newStream());
    own = new CudaStream(Cuda.newStream());
    fedMemory = Cuda.malloc(4L * WORDS);
    ownMemory = Cuda.malloc(4L * WORDS);
    Cuda.fill(own.handle(), ownMemory, WORDS, -1);
    Cuda.wrongWords();
  }

  @AfterEach
  void checkAndFree() {
    if (ownMemory != 0) {
      assertEquals(0, Cuda.wrongWords());
      Cuda.free(fedMemory);
      Cuda.free(ownMemory);
    }
  }

  /** Feeds two samples that are still being written, and returns the function's output. */
  private int[] outputOf(HostFunction function) {
    var options = Pipelines.batchOf(2).onError(OnError.SKIP);
    try (Pipeline pipeline = Pipelines.of(options, graph -> {
      Node x = Fn.externalSource(graph).name("x").device(Device.GPU).apply();
      return List.of(Fn.cast(Fn.javaFunction(function, x).apply()).dtype(DType.UINT32).apply());
    }); Batch fed = Batch.wrap(fedMemory, SPEC, CudaStream.NONE, () -> {})) {
      Cuda.delay(producer.handle(), SLOW_MILLIS);
      Cuda.fill(producer.handle(), fedMemory, WORDS, FED);
      try (Outputs step = pipeline.submit(Feed.of("x", fed).withStream(producer)).join()) {
        assertEquals(Device.GPU, step.get(0).device());
        return step.get(0).toIntArray();
      }
    }
  }

  private static int[] samplesOf(int... values) {
    return Arrays.stream(values)
        .flatMap(value -> IntStream.generate(() -> value).limit(SAMPLE_WORDS))
        .toArray();
  }

  private void fillSlowly(long words, int count, int value) {
    Cuda.delay(own.handle(), SLOW_MILLIS);
    Cuda.fill(own.handle(), words, count, value);
  }

  @Test
  void workInPlaceIsOrderedByTheStreamAndTheHostDoesNotWait() {
    HostFunction function = HostFunction.perBatch(call -> {
      assertTrue(Cuda.isBusy(producer.handle()), "the host waited");
      Cuda.expect(call.stream().handle(), call.input(0).address(), WORDS, FED);
      fillSlowly(call.input(0).address(), WORDS, 6);
      return call.input(0);
    });
    assertArrayEquals(samplesOf(6, 6), outputOf(function.withStream(own)));
  }

  @Test
  void theFunctionsOwnMemoryIsReadAfterItsWorkAndWithoutRejectedSamples() {
    HostFunction function = HostFunction.perBatch(call -> {
      fillSlowly(ownMemory + 4L * SAMPLE_WORDS, SAMPLE_WORDS, 7);
      call.failSample(0, new BadSampleException("it was not written"));
      return Batch.wrap(ownMemory, SPEC, CudaStream.NONE, () -> {});
    });
    assertArrayEquals(samplesOf(7), outputOf(function.withStream(own)));
  }

  @Test
  void eachSampleMayUseTheSameMemory() {
    int[] next = {8};
    HostFunction function = HostFunction.perSample(call -> {
      Cuda.expect(own.handle(), call.input(0).address(), SAMPLE_WORDS, FED);
      fillSlowly(ownMemory, SAMPLE_WORDS, next[0]++);
      BatchSpec one = BatchSpec.of(DType.INT32, 1, SAMPLE_WORDS);
      return Batch.wrap(ownMemory, one, CudaStream.NONE, () -> {});
    });
    assertArrayEquals(samplesOf(8, 9), outputOf(function.withStream(own)));
  }

  @Test
  void withoutAStreamTheInputsAreReady() {
    HostFunction function = HostFunction.perBatch(call -> {
      Cuda.expect(own.handle(), call.input(0).address(), WORDS, FED);
      assertEquals(0, Cuda.wrongWords());
      return Batch.copyOf(samplesOf(1, 2), SPEC);
    });
    assertArrayEquals(samplesOf(1, 2), outputOf(function));
  }

  @Test
  void theResultsOfEagerCallsAreWaitedFor() {
    Eager slow = new Eager().withStream(own);
    HostFunction ofBatch = HostFunction.perBatch(call -> {
      Cuda.delay(own.handle(), SLOW_MILLIS);
      return Fn.Math.add(call.input(0), 10).apply(slow);
    });
    assertArrayEquals(samplesOf(15, 15), outputOf(ofBatch));
    HostFunction ofSample = HostFunction.perSample(call -> {
      Cuda.delay(own.handle(), SLOW_MILLIS);
      return Fn.Math.add(call.inputAsBatch(0), 20).apply(slow);
    });
    assertArrayEquals(samplesOf(25, 25), outputOf(ofSample));
  }
}
