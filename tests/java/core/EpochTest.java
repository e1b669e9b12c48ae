import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Epochs, shards, checkpoints and bad samples, on 42 pictures. */
class EpochTest {
  private static final List<Integer> ALL = IntStream.range(0, 42).boxed().toList();
  @TempDir Path root;

  @BeforeEach
  void writePictures() throws IOException {
    Pictures.folder(root, 42);
  }

  private static List<List<Integer>> epoch(Pipeline pipeline) {
    List<List<Integer>> steps = new ArrayList<>();
    for (Outputs step : pipeline) {
      List<Integer> levels = Pipelines.levels(step.get(0));
      assertArrayEquals(levels.stream().mapToInt(i -> i % 3).toArray(), step.get(1).toIntArray());
      steps.add(levels);
    }
    return steps;
  }

  private static List<Integer> sorted(List<List<Integer>> steps) {
    return steps.stream().flatMap(List::stream).sorted().toList();
  }

  private List<Integer> sizes(LastBatch policy) {
    try (Pipeline pipeline = Pipelines.reading(root, Pipelines.batchOf(16).lastBatch(policy))) {
      List<Integer> sizes = new ArrayList<>();
      for (Outputs step : pipeline) {
        assertEquals(sizes.size(), step.step());
        sizes.add(step.get(0).size() - step.numPadding());
        assertEquals(sizes.size() == pipeline.numSteps().getAsLong(), step.isLastInEpoch());
      }
      return sizes;
    }
  }

  @Test
  void eachLoopIsOneShuffledEpoch() {
    try (Pipeline pipeline = Pipelines.reading(root, Pipelines.batchOf(16))) {
      assertEquals(42, pipeline.numSamples().getAsLong());
      assertEquals(List.of("class0", "class1", "class2"), pipeline.classNames());
      assertEquals(List.of("output0", "output1"), pipeline.outputNames());
      assertEquals(List.of(16, 2), List.of(pipeline.batchSize(), pipeline.numThreads()));
      assertEquals("CPU", pipeline.deviceName());
      List<List<Integer>> first = epoch(pipeline);
      List<List<Integer>> second = epoch(pipeline);
      assertEquals(ALL, sorted(first));
      assertEquals(ALL, sorted(second));
      assertNotEquals(first, second);
      Checks.assertContains("decoders.image", pipeline.stats());
      pipeline.setEpoch(0);
      assertEquals(first, epoch(pipeline));
    }
  }

  @Test
  void theLastBatchIsShortDroppedOrPadded() {
    assertEquals(List.of(16, 16, 10), sizes(LastBatch.PARTIAL));
    assertEquals(List.of(16, 16), sizes(LastBatch.DROP));
    assertEquals(List.of(16, 16, 10), sizes(LastBatch.PAD));
  }

  @Test
  void aLoopLeftEarlyEndsItsEpochButRunDoesNot() {
    try (Pipeline pipeline = Pipelines.reading(root, Pipelines.batchOf(16))) {
      pipeline.run().close();
      assertEquals(2, epoch(pipeline).size());
      assertEquals(1, pipeline.iterator().next().epoch());
      assertEquals(ALL, sorted(epoch(pipeline)));
      assertEquals(List.of(3L, 0L), List.of(pipeline.epoch(), pipeline.step()));
    }
  }

  @Test
  void anInterruptAtALoopsFirstStepSkipsNothing() {
    try (Pipeline pipeline = Pipelines.reading(root, Pipelines.batchOf(16))) {
      for (int taken = 0; taken < 2; taken++) {
        Thread.currentThread().interrupt();
        Checks.assertFails(Status.INTERRUPTED, "interrupted", pipeline.iterator()::next);
        assertTrue(Thread.interrupted());
        assertEquals(3 - taken, epoch(pipeline).size());
        assertEquals(taken + 1, pipeline.epoch());
        pipeline.run().close();
      }
    }
  }

  @Test
  void aLoopLeftEarlyEndsAnEpochWithNoReaderAndNoInputs() {
    try (Pipeline pipeline = Pipelines.of(
             Pipelines.batchOf(1), graph -> List.of(Fn.Random.coinFlip(graph).apply()))) {
      assertEquals(1, pipeline.iterator().next().size());
      assertEquals(1, pipeline.iterator().next().epoch());
    }
  }

  @Test
  void aLoopClosesEachStepWhenItTakesTheNext() {
    Outputs last;
    Batch kept;
    try (Pipeline pipeline = Pipelines.reading(root, Pipelines.batchOf(21))) {
      Iterator<Outputs> steps = pipeline.iterator();
      Outputs first = steps.next();
      assertTrue(steps.hasNext());
      assertEquals(1, pipeline.step(), "hasNext does not move");
      Batch dropped = first.get(0);
      kept = dropped.retain();
      last = steps.next();
      Checks.assertFails(IllegalStateException.class, "retain", () -> first.get(0));
      Checks.assertFails(IllegalStateException.class, "retain", dropped::toByteArray);
      assertThrows(NoSuchElementException.class, steps::next);
      assertEquals(21, last.get(0).size());
    }
    assertThrows(IllegalStateException.class, () -> last.get(0));
    assertEquals(21, Pipelines.levels(kept).size());
  }

  @Test
  void shardsWithTheirOwnSeedsGiveEachSampleOnce() {
    List<List<Integer>> steps = new ArrayList<>();
    for (int rank = 0; rank < 8; rank++) {
      PipelineOptions options = Pipelines.batchOf(5).seed(rank);
      options.override("Reader", "shard_id", rank).override("Reader", "num_shards", 8);
      try (Pipeline pipeline = Pipelines.reading(root, options)) {
        assertEquals(rank < 2 ? 6 : 5, pipeline.shardSamples().getAsLong());
        steps.addAll(epoch(pipeline));
      }
    }
    assertEquals(16, steps.size());
    assertEquals(ALL, sorted(steps));
  }

  @Test
  void aCheckpointContinuesExactly() throws IOException {
    try (Pipeline first = Pipelines.reading(root, Pipelines.batchOf(8).seed(5));
        Pipeline second = Pipelines.reading(root, Pipelines.batchOf(8))) {
      first.setEpoch(3);
      first.run().close();
      String checkpoint = first.checkpoint();
      second.setEpoch(3);
      second.iterator().next();
      second.restore(checkpoint);
      List<List<Integer>> rest = epoch(first);
      assertEquals(5, rest.size());
      assertEquals(rest, epoch(second));
      assertEquals(epoch(first), epoch(second));

      try (Pipeline other = Pipelines.reading(Pictures.folder(root, 43), Pipelines.batchOf(8))) {
        Checks.assertFails(Status.INVALID_ARGUMENT, "data set", () -> other.restore(checkpoint));
      }
    }
  }

  @Test
  void aPipelineCanStartAtACheckpoint() {
    try (Pipeline first = Pipelines.reading(root, Pipelines.batchOf(8).seed(5))) {
      first.setEpoch(3);
      first.run().close();
      PipelineOptions options = Pipelines.batchOf(8).checkpoint(first.checkpoint());
      try (Pipeline second = Pipelines.reading(root, options)) {
        assertEquals(List.of(3L, 1L), List.of(second.epoch(), second.step()));
        assertEquals(epoch(first), epoch(second));
      }
      Checks.assertFails(Status.INVALID_ARGUMENT, "checkpoint", () -> new Graph(options));
    }
  }

  @Test
  void picturesThatAreTooSmallOrTooLargeCanBeSkipped() throws IOException {
    Pictures.write(root.resolve("class0/000.png"), 2, 2, Pictures.gray(4, 0));
    Pictures.write(root.resolve("class2/005.png"), 9, 8, Pictures.gray(72, 5));
    var options = Pipelines.batchOf(42).onError(OnError.SKIP).skipUnfit(true).maxPixels(64);
    try (Pipeline pipeline = Pipelines.of(options, graph -> {
      Node files = Fn.Readers.file(graph).fileRoot(root).apply().data();
      return List.of(Fn.crop(Fn.Decoders.image(files).apply()).crop(4, 4).apply());
    }); Outputs step = pipeline.run()) {
      assertEquals(ALL.stream().filter(i -> i != 0 && i != 5).toList(),
          sorted(List.of(Pipelines.levels(step.get(0)))));
    }
  }

  @Test
  void aBadFileIsSkippedAndReported() throws IOException {
    Path bad = Files.write(root.resolve("class1/004.png"), new byte[0]);
    PipelineOptions options = Pipelines.batchOf(42).onError(OnError.SKIP);
    try (Pipeline pipeline = Pipelines.reading(root, options); Outputs step = pipeline.run()) {
      assertEquals(1, step.skipped().size());
      SkippedSample skipped = step.skipped().get(0);
      assertEquals(bad.toString(), skipped.origin());
      assertEquals(15, skipped.index().getAsLong());
      assertEquals(Status.BAD_DATA, skipped.status());
      Checks.assertContains("empty", skipped.message());
      assertEquals(ALL.stream().filter(i -> i != 4).toList(), sorted(epoch(pipeline)));
    }
  }

  @Test
  void aLoopCanGoOnAfterAFailedStep() throws IOException {
    Files.write(root.resolve("class1/004.png"), new byte[] {1, 2, 3});
    try (Pipeline pipeline = Pipelines.reading(root, Pipelines.batchOf(21))) {
      for (int epoch = 0; epoch < 6; epoch++) {
        int good = 0;
        for (Iterator<Outputs> steps = pipeline.iterator(); steps.hasNext();) {
          try {
            assertEquals(epoch, steps.next().epoch());
            good++;
          } catch (FeedlineException failure) {
            Checks.assertContains("004.png", failure.getMessage());
          }
        }
        assertEquals(1, good);
      }
    }
  }
}
