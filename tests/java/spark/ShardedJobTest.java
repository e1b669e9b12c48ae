import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The Spark sample in local mode, on loopback. */
class ShardedJobTest {
  @Test
  void eachSampleIsSeenOnce(@TempDir Path root) throws IOException {
    Pictures.folder(root, 129);
    SparkConf settings = new SparkConf()
                             .setMaster("local[2]")
                             .setAppName("test")
                             .set("spark.driver.host", "127.0.0.1")
                             .set("spark.driver.bindAddress", "127.0.0.1")
                             .set("spark.ui.enabled", "false")
                             .set("spark.log.level", "WARN");
    try (var spark = new JavaSparkContext(settings)) {
      List<List<ShardedJob.Brightness>> parts = ShardedJob.measure(spark, root, 4).glom().collect();
      assertEquals(List.of(33, 32, 32, 32), parts.stream().map(List::size).toList());
      for (int shard = 0; shard < parts.size(); shard++) {
        for (ShardedJob.Brightness picture : parts.get(shard)) {
          assertEquals(shard, picture.shard());
          assertTrue(picture.file().endsWith("%03d.png".formatted((int) picture.mean())));
        }
      }
      assertEquals(IntStream.range(0, 129).boxed().toList(),
          parts.stream().flatMap(List::stream).map(p -> (int) p.mean()).sorted().toList());
    }
  }
}
