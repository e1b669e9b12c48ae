import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The program's own indices, independent readers, and a changed graph. */
class OrderTest {
  @TempDir Path root;

  /** File i is in class i. */
  @BeforeEach
  void writeFiles() throws IOException {
    for (int i = 0; i < 8; i++) {
      Files.write(Files.createDirectory(root.resolve("" + i)).resolve("x.jpg"), new byte[1]);
    }
  }

  private Pipeline labels(PipelineOptions options) {
    return Pipelines.of(options, g -> List.of(Fn.Readers.file(g).fileRoot(root).apply().labels()));
  }

  private static String epoch(Pipeline pipeline) {
    List<String> steps = new ArrayList<>();
    pipeline.forEach(step -> steps.add(Arrays.toString(step.get(0).toIntArray())));
    return String.join(" ", steps);
  }

  private static void assertRefused(Status status, String text, Runnable call) {
    FeedlineException failure = assertThrows(FeedlineException.class, call::run);
    assertEquals(status, failure.status());
    assertTrue(failure.getMessage().contains(text), failure.getMessage());
  }

  @Test
  void theProgramSetsEachEpochsIndicesOrBatches() {
    try (Pipeline pipeline = labels(Pipelines.batchOf(3).externalOrder(true))) {
      assertRefused(Status.NO_DATA, "epoch 0", pipeline::run);
      assertRefused(Status.INVALID_ARGUMENT, "place 1 is 8",
          () -> pipeline.setIndices(0, EpochIndices.of(0, 8)));
      pipeline.setIndices(0, EpochIndices.of(7, 7, 1, 0));
      pipeline.setIndices(1, EpochIndices.ofBatches(List.of(new long[] {2}, new long[] {3, 4})));
      assertEquals(2, pipeline.numSteps().getAsLong());
      assertEquals("[7, 7, 1] [0]", epoch(pipeline));
      assertEquals("[2] [3, 4]", epoch(pipeline));
    }
  }

  @Test
  void aRankResumesOnlyWithItsIndices() {
    EpochIndices own = EpochIndices.of(5, 3, 1).ofRank(1, 2);
    try (Pipeline pipeline = labels(Pipelines.batchOf(2).externalOrder(true))) {
      pipeline.setIndices(0, own);
      pipeline.run().close();
      pipeline.restore(pipeline.checkpoint());
      assertRefused(Status.INVALID_ARGUMENT, "on rank 1 of 2",
          () -> pipeline.setIndices(0, EpochIndices.of(5, 3, 1)));
      pipeline.setIndices(0, own);
      assertEquals("[1]", epoch(pipeline));
    }
  }

  @Test
  void aChangedGraphResumesIfThatIsAllowedAndAnIndependentReaderKeepsTheEpoch() {
    String checkpoint;
    try (Pipeline pipeline = labels(Pipelines.batchOf(3))) {
      pipeline.run().close();
      checkpoint = pipeline.checkpoint();
    }
    PipelineOptions options = Pipelines.batchOf(3).allowChangedGraph(true);
    try (Pipeline pipeline = Pipelines.of(options, g -> {
      var noise = Fn.Readers.file(g).fileRoot(root.resolve("0")).independent(true).apply();
      return List.of(Fn.Readers.file(g).fileRoot(root).apply().labels(), noise.data());
    })) {
      pipeline.restore(checkpoint);
      assertEquals("[3, 4, 5] [6, 7]", epoch(pipeline));
    }
  }
}
