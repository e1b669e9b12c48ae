import io.feedline.*;
import java.nio.file.Path;
import java.util.Locale;

/**
 * DeiT's training recipe: RandAugment, random erasing, MixUp and CutMix.
 *
 * <p>usage: java -cp feedline.jar Deit.java FOLDER
 */
public final class Deit {
  private Deit() {}

  private static Graph define(Path folder) {
    var graph = new Graph();
    var files = Fn.Readers.file(graph).fileRoot(folder).randomShuffle(true).apply();
    Node image = Fn.Decoders.image(files.data()).device(Device.AUTO).apply();
    image = Fn.randomResizedCrop(image).size(224).interpType(InterpType.CUBIC).apply();
    image = Fn.flip(image).horizontal(Fn.Random.coinFlip(graph).apply()).apply();
    image = Fn.randAugment(image)
                .config("rand-m9-mstd0.5-inc1")
                .interpType(InterpType.CUBIC)
                .fillValue(124, 116, 104)
                .apply();
    image = Fn.cropMirrorNormalize(image)
                .mean(123.675, 116.28, 103.53)
                .std(58.395, 57.12, 57.375)
                .apply();
    image = Fn.randomErasing(image).probability(0.25).mode(RandomErasingMode.PIXEL).apply();
    var mixed =
        Fn.mix(image, files.labels()).numClasses(1000).mixupAlpha(0.8).cutmixAlpha(1).apply();
    graph.setOutputs(mixed.images(), mixed.labels());
    return graph;
  }

  public static void main(String[] args) {
    if (args.length != 1) {
      System.err.println("usage: Deit FOLDER");
      System.exit(2);
    }
    try (Graph graph = define(Path.of(args[0]));
        Pipeline pipeline = new Pipeline(graph, new PipelineOptions().batchSize(32).seed(1))) {
      for (Outputs step : pipeline) {
        float[] values = step.get(0).toFloatArray();
        double sum = 0;
        for (float value : values) sum += value;
        float[] labels = step.get(1).toFloatArray();
        float weight = 0;
        for (int k = 0; k < 1000; k++) weight = Math.max(weight, labels[k]);
        System.out.printf(Locale.ROOT, "%d images with mean %.6f; the first is %.4f of one class%n",
            step.get(0).size(), sum / values.length, weight);
      }
    }
  }
}
