import io.feedline.Batch;
import io.feedline.DType;
import io.feedline.Fn;
import io.feedline.Graph;
import io.feedline.HostFunction;
import io.feedline.Node;
import io.feedline.Pipeline;
import io.feedline.PipelineOptions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The small pipelines that several tests use. */
final class Pipelines {
  private Pipelines() {}

  static PipelineOptions batchOf(int size) {
    return new PipelineOptions().batchSize(size).numThreads(2);
  }

  static Pipeline of(PipelineOptions options, Function<Graph, List<Node>> body) {
    try (var graph = new Graph()) {
      graph.setOutputs(body.apply(graph));
      return new Pipeline(graph, options);
    }
  }

  /** Casts the input "x" to float32. */
  static Pipeline fed(PipelineOptions options, boolean blocking) {
    return of(options, graph -> {
      Node x = Fn.externalSource(graph).name("x").blocking(blocking).apply();
      return List.of(Fn.cast(x).dtype(DType.FLOAT32).apply());
    });
  }

  /** Gives the outputs of a function, named "f", of the input "x". */
  static Pipeline computing(PipelineOptions options, HostFunction function) {
    return of(options, graph -> {
      Node x = Fn.externalSource(graph).name("x").apply();
      return Fn.javaFunction(function, x).name("f").applyAll();
    });
  }

  /** Gives the pictures and labels of a folder, shuffled by the node "Reader". */
  static Pipeline reading(Path root, PipelineOptions options) {
    return of(options, graph -> {
      var files = Fn.Readers.file(graph).name("Reader").fileRoot(root).randomShuffle(true).apply();
      return List.of(Fn.Decoders.image(files.data()).apply(), files.labels());
    });
  }

  /** Which of {@link Pictures#folder} they are, by their pixels. */
  static List<Integer> levels(Batch pictures) {
    List<Integer> levels = new ArrayList<>();
    pictures.forEach(sample -> levels.add((int) sample.toByteArray()[0]));
    return levels;
  }
}
