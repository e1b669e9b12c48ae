import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tables in files, of arrays, and from Arrow's C stream interface. */
class TableTest {
  @TempDir Path root;

  private static Table pets(float... weights) {
    return Table.builder().column("name", List.of("dog", "cat")).column("kg", weights).build();
  }

  @Test
  void aGraphKeepsItsTableButItsJsonDoesNot() {
    String json;
    try (var graph = new Graph(new PipelineOptions().batchSize(2))) {
      try (Table table = pets(9, 4.5f)) {
        var reader = Fn.Readers.table(graph).table(table).columns("name", "kg").name("Reader");
        graph.setOutputs(reader.categories("name").apply());
      }
      json = graph.toJson();
      try (var pipeline = new Pipeline(graph); Outputs step = pipeline.run()) {
        assertArrayEquals(new int[] {1, 0}, step.get(0).toIntArray());
        assertArrayEquals(new float[] {9, 4.5f}, step.get(1).toFloatArray());
      }
    }
    try (var graph = Graph.fromJson(json); Table other = pets(1, 2)) {
      var refusal = assertThrows(RuntimeException.class, () -> new Pipeline(graph));
      assertTrue(refusal.getMessage().contains("A stored graph leaves its table out"));
      try (var pipeline = new Pipeline(graph, new PipelineOptions().override("Reader", other));
          Outputs step = pipeline.run()) {
        assertArrayEquals(new float[] {1, 2}, step.get(1).toFloatArray());
      }
    }
    assertThrows(RuntimeException.class, () -> pets(1, 2, 3));
    assertThrows(RuntimeException.class, () -> Table.fromArrowStream(0));
  }

  @Test
  void anArrowStreamsArraysAreKeptUntilNothingHoldsTheTable() {
    Table table = Table.fromArrowStream(NumberStream.open(0));
    try (var pipeline = Pipelines.of(Pipelines.batchOf(4),
             graph -> Fn.Readers.table(graph).table(table).columns("n").apply())) {
      table.close();
      try (Outputs step = pipeline.run()) {
        assertArrayEquals(new int[] {10, 11, 12, 13}, step.get(0).toIntArray());
      }
      assertEquals(0, NumberStream.releases());
    }
    assertEquals(2, NumberStream.releases());

    Checks.assertFails(Status.USER_CODE, "the stream failed: no more",
        () -> Table.fromArrowStream(NumberStream.open(5)));
    assertEquals(2, NumberStream.releases());
  }

  @Test
  void aCsvFileGivesItsFilesAndLabels() throws IOException {
    Path libraries = Path.of(System.getProperty("feedline.library.path"));
    Assumptions.assumeTrue(Files.exists(libraries.resolve("libfeedline_arrow.so")));
    Files.writeString(root.resolve("007.txt"), "seven");
    Path file = Files.writeString(root.resolve("train.csv"), "id,label\n007,9\n");
    try (var graph = new Graph(new PipelineOptions().batchSize(1))) {
      var reader = Fn.Readers.table(graph).paths(file).columns("id", "label");
      graph.setOutputs(reader.readFiles("id").fileSuffix(".txt").apply());
      try (var pipeline = new Pipeline(graph); Outputs step = pipeline.run()) {
        assertArrayEquals("seven".getBytes(), step.get(0).toByteArray());
        assertArrayEquals(new long[] {9}, step.get(1).toLongArray());
      }
    }
  }
}
