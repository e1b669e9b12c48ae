import io.feedline.Batch;
import io.feedline.Device;
import io.feedline.Fn;
import io.feedline.Graph;
import io.feedline.Node;
import io.feedline.Outputs;
import io.feedline.Pipeline;
import io.feedline.PipelineOptions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * The workload image-train, measured as bench/images.c does; on the CPU if there is no GPU.
 *
 * <p>usage: ImageTrain FOLDER [THREADS]
 */
public final class ImageTrain {
  private static final int REPEATS = 16;
  private static final int TRIALS = 3;
  private static final double SECONDS =
      Double.parseDouble(System.getenv().getOrDefault("FEEDLINE_BENCH_SECONDS", "2"));
  private static final int MOST_FILES = 4096;

  private ImageTrain() {}

  public static void main(String[] args) {
    if (args.length < 1 || args.length > 2) {
      System.err.println("usage: ImageTrain FOLDER [THREADS]");
      System.exit(2);
    }
    var options = new PipelineOptions().batchSize(256);
    if (args.length == 2) {
      options.numThreads(Integer.parseInt(args[1]));
    }
    try (Graph graph = define(Path.of(args[0])); var pipeline = new Pipeline(graph, options)) {
      rateOver(pipeline, SECONDS / 2);
      long start = System.nanoTime();
      long cpuStart = cpuNanos();
      double[] rates = new double[TRIALS];
      Arrays.setAll(rates, trial -> rateOver(pipeline, SECONDS));
      double cores = (double) (cpuNanos() - cpuStart) / (System.nanoTime() - start);
      Arrays.sort(rates);
      System.out.printf("image-train from Java %7.0f images/s (%.0f to %.0f), %d threads, "
              + "%.1f cores, on %s%n",
          rates[TRIALS / 2], rates[0], rates[TRIALS - 1], pipeline.numThreads(), cores,
          pipeline.deviceName());
    }
  }

  private static Graph define(Path folder) {
    var graph = new Graph();
    List<Path> paths =
        Collections.nCopies(REPEATS, list(folder)).stream().flatMap(List::stream).toList();
    var files = Fn.Readers.file(graph).files(paths).randomShuffle(true).apply();
    Node image = Fn.Decoders.image(files.data()).device(Device.AUTO).apply();
    image = Fn.randomResizedCrop(image).size(224, 224).apply();
    image = Fn.cropMirrorNormalize(image)
                .mirror(Fn.Random.coinFlip(graph).apply())
                .mean(123.675, 116.28, 103.53)
                .std(58.395, 57.12, 57.375)
                .apply();
    graph.setOutputs(image, files.labels());
    return graph;
  }

  private static List<Path> list(Path folder) {
    List<Path> paths = new ArrayList<>();
    try (var graph = new Graph(new PipelineOptions().batchSize(MOST_FILES).prefetchQueueDepth(1))) {
      graph.setOutputs(Fn.Readers.file(graph).fileRoot(folder).apply().labels());
      try (var lister = new Pipeline(graph); Outputs step = lister.run()) {
        step.get(0).forEach(sample -> paths.add(Path.of(sample.origin())));
      }
    }
    return paths;
  }

  /** Takes batches for that long, each once it is ready. Returns samples per second. */
  private static double rateOver(Pipeline pipeline, double seconds) {
    long start = System.nanoTime();
    long samples = 0;
    while (System.nanoTime() - start < seconds * 1e9) {
      try (Outputs step = pipeline.run()) {
        Batch images = step.get(0);
        images.await();
        samples += images.size();
      }
    }
    return samples * 1e9 / (System.nanoTime() - start);
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }
}
