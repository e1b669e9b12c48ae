import io.feedline.Fn;
import io.feedline.Graph;
import io.feedline.Outputs;
import io.feedline.Pipeline;
import io.feedline.PipelineOptions;
import io.feedline.Sample;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * A Spark job that finds each picture's mean brightness, with one shard in each partition. The
 * graph travels as JSON, and every worker must see the folder at the same path.
 *
 * <p>usage: spark-submit --class ShardedJob --jars feedline.jar job.jar FOLDER SHARDS
 */
public final class ShardedJob {
  private ShardedJob() {}

  record Brightness(String file, int shard, double mean) implements Serializable {}

  public static void main(String[] args) {
    try (var spark = new JavaSparkContext(new SparkConf().setAppName("brightness"))) {
      measure(spark, Path.of(args[0]), Integer.parseInt(args[1]))
          .collect()
          .forEach(System.out::println);
    }
  }

  static JavaRDD<Brightness> measure(JavaSparkContext spark, Path folder, int shards) {
    String json = define(folder, shards);
    List<Integer> ids = IntStream.range(0, shards).boxed().toList();
    return spark.parallelize(ids, shards).flatMap(shard -> readShard(json, shard));
  }

  private static String define(Path folder, int shards) {
    // Spark runs a task on each core already.
    try (var graph = new Graph(new PipelineOptions().batchSize(32).numThreads(1))) {
      var reader = Fn.Readers.file(graph).name("Reader").fileRoot(folder.toAbsolutePath());
      graph.setOutputs(Fn.Decoders.image(reader.numShards(shards).apply().data()).apply());
      return graph.toJson();
    }
  }

  private static Iterator<Brightness> readShard(String json, int shard) {
    List<Brightness> results = new ArrayList<>();
    var options = new PipelineOptions().override("Reader", "shard_id", shard);
    try (Graph graph = Graph.fromJson(json); var pipeline = new Pipeline(graph, options)) {
      for (Outputs step : pipeline) {
        for (Sample picture : step.get(0)) {
          results.add(new Brightness(picture.origin(), shard, mean(picture.toByteArray())));
        }
      }
    }
    return results.iterator();
  }

  private static double mean(byte[] pixels) {
    return IntStream.range(0, pixels.length).map(i -> pixels[i] & 0xff).average().orElse(0);
  }
}
