import io.feedline.DType;
import io.feedline.Device;
import io.feedline.Fn;
import io.feedline.Graph;
import io.feedline.Node;
import io.feedline.Outputs;
import io.feedline.Pipeline;
import io.feedline.PipelineOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.CRC32;

/**
 * Runs an evaluation pipeline over a folder of photos, and prints a checksum of its output.
 *
 * <p>usage: java -cp feedline.jar Evaluate.java FOLDER
 */
public final class Evaluate {
  private Evaluate() {}

  public static void main(String[] args) {
    if (args.length != 1) {
      System.err.println("usage: Evaluate FOLDER");
      System.exit(2);
    }
    System.out.printf("checksum: %08x%n", checksum(Path.of(args[0])));
  }

  static long checksum(Path folder) {
    var crc = new CRC32();
    try (Graph graph = define(folder);
        Pipeline pipeline = new Pipeline(graph, new PipelineOptions().batchSize(32))) {
      System.out.printf(
          "%d photos on %s%n", pipeline.numSamples().getAsLong(), pipeline.deviceName());
      for (Outputs step : pipeline) {
        crc.update(step.get("image").toByteArray());
        crc.update(step.get("label").toByteArray());
      }
    }
    return crc.getValue();
  }

  private static Graph define(Path folder) {
    var graph = new Graph();
    var files = Fn.Readers.file(graph).fileRoot(folder).apply();
    Node image = Fn.Decoders.image(files.data()).device(Device.AUTO).apply();
    image = Fn.resize(image).resizeShorter(256).apply();
    image = Fn.cropMirrorNormalize(image)
                .crop(224, 224)
                .mean(123.675, 116.28, 103.53)
                .std(58.395, 57.12, 57.375)
                .dtype(DType.FLOAT32)
                .outputLayout("CHW")
                .apply();
    graph.setOutputs(List.of("image", "label"), List.of(image, files.labels()));
    return graph;
  }
}
