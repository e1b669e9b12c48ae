import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A pipeline's warnings reach java.util.logging, and its own list. */
class WarningTest {
  private final Logger logger = Logger.getLogger("io.feedline");
  private final List<String> logged = new CopyOnWriteArrayList<>();
  private final Handler handler = new Handler() {
    @Override
    public void publish(LogRecord entry) {
      assertEquals(Level.WARNING, entry.getLevel());
      logged.add(entry.getMessage());
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}
  };
  @TempDir Path root;

  @BeforeEach
  void listen() throws IOException {
    Files.write(Pictures.folder(root, 6).resolve("class1/004.png"), new byte[0]);
    logger.addHandler(handler);
    logger.setUseParentHandlers(false);
  }

  @AfterEach
  void stopListening() {
    logger.removeHandler(handler);
    logger.setUseParentHandlers(true);
  }

  private Pipeline skipping(int batchSize) {
    return Pipelines.reading(root, Pipelines.batchOf(batchSize).onError(OnError.SKIP));
  }

  @Test
  void eachIsLoggedOnceByTheCallThatGaveIt() {
    try (Pipeline pipeline = skipping(6)) {
      assertEquals(List.of(), pipeline.warnings());
      pipeline.run().close();
      assertEquals(2, logged.size(), logged::toString);
      Checks.assertContains("004.png", logged.get(0));
      Checks.assertContains("1 of 6 samples", logged.get(1));
      pipeline.forEach(Outputs::close);
      assertEquals(logged, pipeline.warnings());
    }
    assertEquals(2, logged.size());
  }

  @Test
  void threadsThatShareAPipelineLogEachOnce() {
    try (Pipeline pipeline = skipping(1)) {
      IntStream.range(0, 60).parallel().forEach(i -> pipeline.run().close());
      assertEquals(2, logged.size(), logged::toString);
    }
  }

  @Test
  void aStepThatFailsLogsItsWarnings() {
    PipelineOptions options = Pipelines.batchOf(6).onError(OnError.SKIP).maxSkipped(0);
    try (Pipeline pipeline = Pipelines.reading(root, options)) {
      Checks.assertFails(Status.BAD_DATA, "max_skipped", pipeline::run);
      Checks.assertContains("004.png", logged.get(0));
    }
  }

  @Test
  void droppedFeedsAreLoggedAtOnce() {
    try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1), false);
        Batch batch = Batch.of(new int[1])) {
      pipeline.feed("x", batch);
      pipeline.setEpoch(1);
      Checks.assertContains("dropped", logged.get(0));
    }
  }
}
