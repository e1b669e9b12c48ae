import io.feedline.*;
import java.nio.file.Path;

final class Quickstart {
  public static void main(String[] args) {
    try (var graph = new Graph()) {
      var files = Fn.Readers.file(graph).fileRoot(Path.of("photos")).randomShuffle(true).apply();
      Node images = Fn.Decoders.image(files.data()).device(Device.AUTO).apply();
      graph.setOutputs(Fn.randomResizedCrop(images).size(224).apply(), files.labels());
      try (var pipeline = new Pipeline(graph, new PipelineOptions().batchSize(32))) {
        for (Outputs step : pipeline) System.out.println(step.get(0).size() + " images");
      }
    }
  }
}
