import io.feedline.Fn;
import io.feedline.Graph;
import io.feedline.Outputs;
import io.feedline.Pipeline;
import io.feedline.PipelineOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Does what exchange.c does. */
public final class Exchange {
  // Escaped, as Java 17 reads a source file in the locale's encoding.
  private static final String OUTPUT = "pi\u00e8ces \ud83d\udc08";

  private Exchange() {}

  public static void main(String[] args) throws IOException {
    try (var own = new Graph(new PipelineOptions().batchSize(1).seed((1L << 62) + 3))) {
      var flips = Fn.Random.coinFlip(own).shape(64).probability(0.3).apply();
      own.setOutputs(List.of(OUTPUT), List.of(flips));
      Files.writeString(Path.of(args[0]), own.toJson());
    }
    for (String path : List.of(args).subList(1, args.length)) {
      try (Graph graph = Graph.fromJson(Files.readString(Path.of(path)));
          var pipeline = new Pipeline(graph); Outputs outputs = pipeline.run()) {
        for (int flip : outputs.get(OUTPUT).toIntArray()) System.out.print(flip);
        System.out.println();
      }
    }
  }
}
