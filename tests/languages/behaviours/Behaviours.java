import io.feedline.*;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;

/** Does what behaviours.c does. */
public final class Behaviours {
  private static final int ALL = 100;

  private Behaviours() {}

  public static void main(String[] args) {
    draws();
    loops(Path.of(args[0]));
    feeds(Path.of(args[0]));
  }

  private static Batch show(Batch flips) {
    System.out.print("draws ");
    for (int flip : flips.toIntArray()) System.out.print(flip);
    System.out.println();
    return flips;
  }

  private static void draws() {
    Eager eager = new Eager().withSeed(7).withBatchSize(64);
    Batch like = show(Fn.Random.coinFlip(eager).apply());
    show(Fn.Random.coinFlip(eager).seed(5).apply());
    show(Fn.Random.coinFlip(eager).apply());
    show(Fn.Random.coinFlip(eager).repeatDraws(true).apply());
    show(Fn.Random.coinFlip(eager).seed(5).probability(0.25).apply());
    show(Fn.Random.coinFlip(eager).seed(5).apply());
    Fn.Random.coinFlipEach(List.of(like, like)).apply(eager).forEach(Behaviours::show);
    show(Fn.Random.coinFlip(eager).apply());
    show(Fn.Random.coinFlip(eager.withSeed(7)).apply());
  }

  private static PipelineOptions batchOf(int size) {
    return new PipelineOptions().batchSize(size);
  }

  private static Pipeline make(PipelineOptions options, Function<Graph, List<Node>> body) {
    try (var graph = new Graph()) {
      graph.setOutputs(body.apply(graph));
      return new Pipeline(graph, options);
    }
  }

  private static Node input(Graph graph) {
    return Fn.externalSource(graph).name("x").apply();
  }

  private static Node labels(Graph graph, Path folder, int shards) {
    var reader = Fn.Readers.file(graph).fileRoot(folder);
    return reader.numShards(shards).shardId(shards - 1).apply().labels();
  }

  private static void feed(Pipeline pipeline, long[] pairs) {
    pipeline.feed("x", Batch.copyOf(pairs, BatchSpec.of(DType.INT64, pairs.length / 2, 2)));
  }

  private static void loop(Pipeline pipeline, int most) {
    System.out.print("loop");
    for (Outputs step : pipeline) {
      System.out.print(" " + step.epoch() + "." + step.step());
      for (int i = 0; step.size() == 2 && i < step.get(0).size(); i++) {
        long[] pair = step.get(0).get(i).toLongArray();
        System.out.print("(" + pair[0] + "," + pair[1] + "," + step.get(1).toIntArray()[i] + ")");
      }
      if (--most == 0)
        break;
    }
    System.out.println();
  }

  private static void loops(Path folder) {
    try (Pipeline pipeline = make(batchOf(3), graph -> List.of(labels(graph, folder, 1)))) {
      loop(pipeline, 2);
      loop(pipeline, ALL);
      pipeline.run().close();
      loop(pipeline, ALL);
      loop(pipeline, 3);
      loop(pipeline, 1);
      pipeline.setEpoch(4);
      loop(pipeline, 1);
      pipeline.restore(pipeline.checkpoint());
      loop(pipeline, ALL);
    }
    try (Pipeline pipeline = make(batchOf(1), graph -> List.of(input(graph)))) {
      for (int i = 0; i < 3; i++) feed(pipeline, new long[2]);
      pipeline.endInputs();
      loop(pipeline, 1);
      loop(pipeline, ALL);
    }
    try (Pipeline pipeline = make(batchOf(1), g -> List.of(Fn.Random.coinFlip(g).apply()))) {
      loop(pipeline, 2);
      loop(pipeline, 1);
    }
  }

  private static void feedEpoch(Pipeline pipeline) {
    NextFeed next;
    do {
      next = pipeline.nextFeed("x");
      long[] pairs = new long[2 * next.numSamples()];
      for (int i = 0; i < next.numSamples(); i++) {
        pairs[2 * i] = next.firstSample() + i;
        pairs[2 * i + 1] = next.indices().orElseThrow()[i];
      }
      feed(pipeline, pairs);
    } while (!next.isLastInEpoch());
  }

  private static void feeds(Path folder) {
    Function<Graph, List<Node>> body = graph -> List.of(input(graph), labels(graph, folder, 2));
    try (Pipeline pipeline = make(batchOf(2), body)) {
      feedEpoch(pipeline);
      loop(pipeline, ALL);
      feedEpoch(pipeline);
      loop(pipeline, 1);
      try (Pipeline resumed = make(batchOf(3).checkpoint(pipeline.checkpoint()), body)) {
        feedEpoch(resumed);
        loop(resumed, ALL);
      }
    }
  }
}
