import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Device pointers, streams and events. A slow kernel comes first, so a missing wait shows. */
class GpuTest {
  private static final int WORDS = 1 << 18;
  private static final BatchSpec SPEC = BatchSpec.of(DType.INT32, 4, WORDS / 4);
  private static final int SLOW_MILLIS = 300;

  private CudaStream producer;
  private CudaStream consumer;
  private long memory;

  @BeforeEach
  void allocate() {
    Cuda.require();
    producer = new CudaStream(Cuda.newStream());
    consumer = new CudaStream(Cuda.newStream());
    memory = Cuda.malloc(4L * WORDS);
    Cuda.fill(producer.handle(), memory, WORDS, -1);
    Cuda.wrongWords();
  }

  @AfterEach
  void checkAndFree() {
    if (memory != 0) {
      assertEquals(0, Cuda.wrongWords());
      Cuda.free(memory);
    }
  }

  /** It casts to uint32, which keeps the bits. */
  private static Pipeline onGpu() {
    return Pipelines.of(Pipelines.batchOf(4), graph -> {
      Node x = Fn.externalSource(graph).name("x").device(Device.GPU).apply();
      return List.of(Fn.cast(x).dtype(DType.UINT32).apply());
    });
  }

  private void produceSlowly(int value) {
    Cuda.delay(producer.handle(), SLOW_MILLIS);
    Cuda.fill(producer.handle(), memory, WORDS, value);
  }

  private void feed(Pipeline pipeline, FeedOption... options) {
    try (Batch batch = Batch.wrap(memory, SPEC, CudaStream.NONE, () -> {})) {
      assertEquals(Device.GPU, batch.device());
      pipeline.feed("x", batch, producer, options);
    }
  }

  private static void assertAllAre(int value, int[] words) {
    assertTrue(words.length > 0 && Arrays.stream(words).allMatch(word -> word == value));
  }

  @Test
  void aDevicePointerGoesInOnAStreamAndOutByItsEvent() {
    try (Pipeline pipeline = onGpu()) {
      produceSlowly(5);
      feed(pipeline);
      Cuda.fill(producer.handle(), memory, WORDS, 6);
      try (Outputs step = pipeline.run()) {
        Batch output = step.get(0);
        Cuda.waitEvent(consumer.handle(), output.event());
        Cuda.expect(consumer.handle(), output.address(), WORDS, 5);
        assertTrue(Cuda.isBusy(producer.handle()), "the host waited");
        assertEquals(0, Cuda.wrongWords());
        assertEquals(pipeline.deviceId(), output.deviceId());
        Checks.assertFails(IllegalStateException.class, "on the GPU", output::buffer);
      }
    }
  }

  @Test
  void aBatchMayBeClosedWhileItsConsumerIsQueued() {
    consumeAndClose(false);
    consumeAndClose(true);
  }

  @Test
  void aStreamMayBeDestroyedBeforeABatchThatWaitedOnItIsClosed() {
    try (Pipeline pipeline = onGpu()) {
      for (int value = 0; value < 32; value++) {
        Cuda.fill(producer.handle(), memory, WORDS, value);
        feed(pipeline);
        try (Outputs step = pipeline.run()) {
          long stream = Cuda.newStream();
          step.get(0).await(new CudaStream(stream));
          Cuda.delay(stream, 20);
          Cuda.expect(stream, step.get(0).address(), WORDS, value);
          Cuda.destroyStream(stream);
          if (value % 2 == 0) {
            assertEquals(0, Cuda.wrongWords()); // The driver frees a stream once it is idle.
          }
        }
      }
    }
  }

  private void consumeAndClose(boolean streamOutlives) {
    try (Pipeline pipeline = onGpu()) {
      produceSlowly(0);
      for (int value = 0; value < 8; value++) {
        Cuda.fill(producer.handle(), memory, WORDS, value);
        feed(pipeline);
        try (Outputs step = pipeline.run()) {
          step.get(0).await(consumer, streamOutlives);
          Cuda.expect(consumer.handle(), step.get(0).address(), WORDS, value);
          Cuda.delay(consumer.handle(), 20);
          Cuda.expect(consumer.handle(), step.get(0).address(), WORDS, value);
        }
      }
    }
  }

  @Test
  void syncWaitsForTheRead() {
    try (Pipeline pipeline = onGpu()) {
      produceSlowly(7);
      feed(pipeline, FeedOption.SYNC);
      Cuda.fill(consumer.handle(), memory, WORDS, 8);
      assertAllAre(7, pipeline.run().get(0).toIntArray());
    }
  }

  @Test
  void memoryFedInPlaceIsHeldUntilTheGpuHasReadIt() {
    var released = new AtomicBoolean();
    try (Pipeline pipeline = onGpu()) {
      produceSlowly(9);
      try (Batch batch = Batch.wrap(memory, SPEC, producer, () -> released.set(true))) {
        pipeline.feed("x", batch, FeedOption.NO_COPY);
      }
      try (Outputs step = pipeline.run()) {
        assertFalse(released.get() && Cuda.isBusy(producer.handle()));
        assertAllAre(9, step.get(0).get(3).toIntArray());
      }
    }
    assertTrue(released.get());
  }

  @Test
  void copyToRunsBetweenTheStreamsEarlierAndLaterWork() {
    int[] elevens = new int[WORDS];
    Arrays.fill(elevens, 11);
    try (Batch batch = Batch.copyOf(elevens, SPEC).gpu()) {
      Cuda.delay(consumer.handle(), SLOW_MILLIS);
      Cuda.expect(consumer.handle(), memory, WORDS, -1);
      batch.copyTo(memory, 4L * WORDS, consumer);
      Cuda.expect(consumer.handle(), memory, WORDS, 11);
    }
  }

  @Test
  void copyToWithSyncBlocksUntilItIsDone() {
    try (Batch batch = Batch.copyOf(new int[WORDS], SPEC).gpu()) {
      batch.await();
      Cuda.delay(consumer.handle(), SLOW_MILLIS);
      batch.copyTo(memory, 4L * WORDS, consumer, true);
      Cuda.expect(producer.handle(), memory, WORDS, 0);
    }
  }

  @Test
  void anEagerCallIsQueuedOnTheCallersStream() {
    try (Batch input = Batch.allocateOnGpu(SPEC, -1)) {
      var cast = Fn.cast(input).dtype(DType.UINT32);
      Eager onProducer = new Eager().withStream(producer).withDeviceId(input.deviceId().getAsInt());
      cast.apply(onProducer).close();
      Cuda.delay(producer.handle(), SLOW_MILLIS);
      Cuda.fill(producer.handle(), input.address(), WORDS, 12);
      try (Batch output = cast.apply(onProducer)) {
        assertTrue(Cuda.isBusy(producer.handle()), "the host waited");
        assertAllAre(12, output.cpu().toIntArray());
      }
    }
  }

  @Test
  void unclosedBatchesDoNotFillTheCard() {
    long before = Cuda.bytesUsed();
    try (Batch input = Batch.allocateOnGpu(BatchSpec.of(DType.UINT8, 1, 64 << 20), -1)) {
      for (int i = 0; i < 400; i++) {
        Fn.cast(input).dtype(DType.INT8).apply().await();
      }
      long used = (Cuda.bytesUsed() - before) >> 20;
      assertTrue(used < 8192, used + " MiB of 25,600");
    }
  }

  @Test
  void picturesAreTheSameOnBothDevices(@TempDir Path root) throws IOException {
    Pictures.folder(root, 5);
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(5), graph -> {
      Node files = Fn.Readers.file(graph).fileRoot(root).apply().data();
      List<Node> images = List.of(
          Fn.Decoders.image(files).apply(), Fn.Decoders.image(files).device(Device.GPU).apply());
      return Fn.randomResizedCropEach(images).size(5, 3).apply();
    }); Outputs step = pipeline.run()) {
      assertEquals(Device.GPU, step.get(1).device());
      assertArrayEquals(step.get(0).toByteArray(), step.get(1).toByteArray());
    }
  }
}
