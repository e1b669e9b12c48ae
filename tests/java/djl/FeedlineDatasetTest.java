import static org.junit.jupiter.api.Assertions.*;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Blocks;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.Batch;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.training.util.ProgressBar;
import io.feedline.*;
import io.feedline.djl.FeedlineDataset;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The data set under DJL's PyTorch engine, on noise whose class is its brightest channel. */
class FeedlineDatasetTest {
  @TempDir Path root;

  @BeforeEach
  void writePictures() throws IOException {
    var random = new Random(1);
    for (int i = 0; i < 42; i++) {
      byte[] rgb = new byte[64 * 3];
      for (int k = 0; k < rgb.length; k++) {
        rgb[k] = (byte) (random.nextInt(180) + (k % 3 == i % 3 ? 70 : 0));
      }
      Pictures.write(root.resolve("class" + i % 3).resolve(i + ".png"), 8, 8, rgb);
    }
  }

  private Pipeline pipeline(PipelineOptions options) {
    try (var graph = new Graph()) {
      var files = Fn.Readers.file(graph).name("Reader").fileRoot(root).randomShuffle(true).apply();
      Node image = Fn.Decoders.image(files.data()).apply();
      image = Fn.cropMirrorNormalize(image).mean(128).std(64).apply();
      graph.setOutputs(List.of("image", "label"), List.of(image, files.labels()));
      return new Pipeline(graph, options);
    }
  }

  private static FeedlineDataset dataset(Pipeline pipeline) {
    return new FeedlineDataset(pipeline, List.of("image"), List.of("label"));
  }

  @Test
  void arraysHoldThePipelinesValues() {
    try (Pipeline fed = pipeline(new PipelineOptions().batchSize(16));
        Pipeline twin = pipeline(new PipelineOptions().batchSize(16));
        NDManager manager = NDManager.newBaseManager()) {
      List<Integer> sizes = new ArrayList<>();
      for (Batch batch : dataset(fed).getData(manager)) {
        try (batch; Outputs expected = twin.run()) {
          NDArray image = batch.getData().head();
          assertEquals(new Shape(batch.getSize(), 3, 8, 8), image.getShape());
          assertEquals(DataType.FLOAT32, image.getDataType());
          assertArrayEquals(expected.get("image").toFloatArray(), image.toFloatArray());
          assertArrayEquals(expected.get(1).toIntArray(), batch.getLabels().head().toIntArray());
          sizes.add(batch.getSize());
        }
      }
      assertEquals(List.of(16, 16, 10), sizes);
      assertThrows(
          IllegalArgumentException.class, () -> new FeedlineDataset(fed, List.of("x"), List.of()));
    }
  }

  @Test
  void djlsProgressBarShowsTheStepsThatAreDone() {
    var printed = new ByteArrayOutputStream();
    PrintStream before = System.out;
    try (Pipeline pipeline = pipeline(new PipelineOptions().batchSize(11));
        NDManager manager = NDManager.newBaseManager()) {
      System.setOut(new PrintStream(printed));
      for (Batch batch : dataset(pipeline).getData(manager)) {
        // As LoggingTrainingListener does.
        new ProgressBar("Training", batch.getProgressTotal()).update(batch.getProgress());
      }
    } finally {
      System.setOut(before);
    }
    var shown = Pattern.compile("\\d+%").matcher(printed.toString()).results();
    assertEquals(List.of("25%", "50%", "75%", "100%"), shown.map(MatchResult::group).toList());
  }

  @Test
  void anEmptyLastStepIsPassedOver() {
    var options = new PipelineOptions().batchSize(5);
    options.override("Reader", "num_shards", 8).override("Reader", "shard_id", 7);
    try (Pipeline pipeline = pipeline(options); NDManager manager = NDManager.newBaseManager()) {
      List<Integer> sizes = new ArrayList<>();
      dataset(pipeline).getData(manager).forEach(batch -> sizes.add(batch.getSize()));
      assertEquals(2, pipeline.numSteps().getAsLong());
      assertEquals(List.of(5), sizes);
    }
  }

  @Test
  void aNetworkLearnsFromIt() throws Exception {
    Loss loss = Loss.softmaxCrossEntropyLoss();
    var config = new DefaultTrainingConfig(loss).optOptimizer(
        Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.1f)).build());
    try (Pipeline pipeline = pipeline(new PipelineOptions().batchSize(16));
        Model model = Model.newInstance("colours")) {
      model.setBlock(new SequentialBlock()
              .add(Blocks.batchFlattenBlock())
              .add(Linear.builder().setUnits(3).build()));
      try (Trainer trainer = model.newTrainer(config)) {
        trainer.initialize(new Shape(16, 3, 8, 8));
        float before = meanLoss(trainer, pipeline);
        EasyTrain.fit(trainer, 8, dataset(pipeline), null);
        float after = meanLoss(trainer, pipeline);
        System.out.println("the loss went from " + before + " to " + after);
        assertTrue(after < 0.1 && after < before / 5, before + " to " + after);
        assertEquals(10, pipeline.epoch());
      }
    }
  }

  private static float meanLoss(Trainer trainer, Pipeline pipeline) {
    float sum = 0;
    for (Batch batch : dataset(pipeline).getData(trainer.getManager())) {
      try (batch) {
        var predictions = trainer.evaluate(batch.getData());
        sum += trainer.getLoss().evaluate(batch.getLabels(), predictions).getFloat();
      }
    }
    return sum / pipeline.numSteps().getAsLong();
  }
}
