import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Building graphs with the generated functions, and the text that goes in and comes out. */
class GraphTest {
  @TempDir Path root;

  private static byte[] firstOutput(Graph graph) {
    try (var pipeline = new Pipeline(graph); Outputs step = pipeline.run()) {
      return step.get(0).toByteArray();
    }
  }

  @Test
  void maxGpuMemoryIsStoredInBytesAndMeansNothingWithoutAGpu() {
    try (var graph = new Graph(Pipelines.batchOf(2).maxGpuMemory(5L << 30))) {
      graph.setOutputs(Fn.ones(graph).dtype(DType.UINT8).apply());
      Checks.assertContains("\"max_gpu_memory\":5368709120", graph.toJson().replace(" ", ""));
      assertArrayEquals(new byte[] {1, 1}, firstOutput(graph));
      Checks.assertFails(Status.INVALID_ARGUMENT, "max_gpu_memory",
          () -> new Pipeline(graph, new PipelineOptions().maxGpuMemory(4))); // As if in gigabytes.
    }
  }

  @Test
  void everyOperatorButTheHostFunctionWithoutCodeHasAFunction() throws ClassNotFoundException {
    String schemas = Feedline.schemas().replaceAll("\\s", "");
    var operators = Pattern.compile(
        "\"name\":\"((?:\\w+\\.)*)(\\w+)\",\"doc\":\"(?:[^\"\\\\]|\\\\.)*+\",\"random\"");
    var found = operators.matcher(schemas).results().toList();
    assertEquals(schemas.split("\"reader\":").length - 1, found.size());
    for (var operator : found) {
      String group = operator.group(1);
      if (group.equals("sample."))
        continue; // Another test may have loaded that plug-in.
      String nested =
          Pattern.compile("(\\w)(\\w*)\\.")
              .matcher(group)
              .replaceAll(part -> "\\$" + part.group(1).toUpperCase(Locale.ROOT) + part.group(2));
      Class<?> owner = Class.forName("io.feedline.Fn" + nested);
      String name = operator.group(2).replace("_", "");
      assertEquals(!name.equals("hostfunction"),
          Arrays.stream(owner.getMethods()).anyMatch(m -> m.getName().equalsIgnoreCase(name)),
          name);
    }
  }

  @Test
  void jsonHoldsTheGraphAndItsOptions() throws IOException {
    Pictures.folder(root, 6);
    long seed = Long.MAX_VALUE - 1;
    try (var graph = new Graph(Pipelines.batchOf(4).seed(seed))) {
      var files = Fn.Readers.file(graph).fileRoot(root).randomShuffle(true).apply();
      Node image = Fn.Decoders.image(files.data()).outputType(ImageType.GRAY).apply();
      graph.setOutputs(
          List.of("small"), List.of(Fn.resize(image).size(new float[] {2, 3}).apply()));
      Checks.assertContains(Long.toString(seed), graph.toJson());
      try (Graph copy = Graph.fromJson(graph.toJson())) {
        assertEquals(4 * 2 * 3, firstOutput(copy).length);
        assertArrayEquals(firstOutput(graph), firstOutput(copy));
      }
      Checks.assertContains("digraph", graph.toDot());
      Checks.assertContains("decoders.image", graph.toDot());
    }
    assertThrows(FeedlineException.class, () -> Graph.fromJson("{"));
  }

  @Test
  void namesBeyondSixteenBitsStayIntact() throws IOException {
    String odd = "é \uD83D\uDC08";
    Path file = root.resolve(odd).resolve(odd + ".png");
    Pictures.write(file, 1, 1, Pictures.gray(1, 9));
    try (var graph = new Graph(Pipelines.batchOf(1))) {
      Node byRoot = Fn.Readers.file(graph).name(odd).fileRoot(root).apply().data();
      Node byName = Fn.Readers.file(graph).files(List.of(file)).apply().data();
      graph.setOutputs(List.of(odd, "other"), List.of(byRoot, byName));
      try (var pipeline = new Pipeline(Graph.fromJson(graph.toJson())); var step = pipeline.run()) {
        assertEquals(List.of(odd), pipeline.classNames());
        assertEquals(file.toString(), step.get(odd).get(0).origin());
        assertArrayEquals(step.get(odd).toByteArray(), step.get("other").toByteArray());
      }
      var missing = new PipelineOptions().override(odd, "file_root", root.resolve("no " + odd));
      Checks.assertFails(Status.NOT_FOUND, "no " + odd, () -> new Pipeline(graph, missing));
    }
  }

  @Test
  void textThatCWouldCutShortOrChangeIsRefused() {
    try (var graph = new Graph()) {
      for (String name : List.of("a\0b", "a\uD83D")) {
        assertThrows(IllegalArgumentException.class, Fn.Readers.file(graph).files(name)::apply);
      }
      assertThrows(NullPointerException.class, () -> Fn.externalSource(graph).name(null));
      assertThrows(NullPointerException.class, () -> Fn.flip((Node) null));
    }
  }

  @Test
  void mistakesNameTheirCause() {
    try (var graph = new Graph(); var other = new Graph()) {
      Node x = Fn.externalSource(graph).name("x").apply();
      Status invalid = Status.INVALID_ARGUMENT;
      Checks.assertFails(invalid, "cast: argument 'dtype' is required", Fn.cast(x)::apply);
      Checks.assertFails(invalid, "'sharp'", Fn.resize(x).size(1, 1).interpType("sharp")::apply);
      Node foreign = Fn.Random.coinFlip(other).apply();
      Checks.assertFails(
          IllegalArgumentException.class, "another graph", Fn.flip(x).vertical(foreign)::apply);
      graph.setOutputs(x);
      Checks.assertFails(invalid, "'batch_size' is required", () -> new Pipeline(graph));
    }
  }

  @Test
  void inputSetsShareTheirDraws() {
    byte[] ramp = new byte[4 * 16 * 16];
    for (int i = 0; i < ramp.length; i++) {
      ramp[i] = (byte) i;
    }
    Batch pictures = Batch.copyOf(ramp, BatchSpec.of(DType.UINT8, 4, 16, 16, 1));
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(4), graph -> {
      Node x = Fn.externalSource(graph).name("x").apply();
      List<Node> sets = Fn.randomResizedCropEach(List.of(x, x)).name("crop").size(4, 4).apply();
      return List.of(sets.get(0), sets.get(1), Fn.randomResizedCrop(x).size(4, 4).apply());
    })) {
      pipeline.feed("x", pictures);
      try (Outputs step = pipeline.run()) {
        assertArrayEquals(step.get(0).toByteArray(), step.get(1).toByteArray());
        assertFalse(Arrays.equals(step.get(0).toByteArray(), step.get(2).toByteArray()));
      }
    }
  }
}
