import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Loading the sample plug-in, and calling its operators and the built-in ones by name. */
class PluginTest {
  private static final Path LIBRARIES = Path.of(System.getProperty("feedline.library.path"));
  private static final Path SAMPLE = LIBRARIES.resolve("libsample_plugin.so");
  private static final String NOISE = "sample.salt_and_pepper";
  private static final int PIXELS = 40 * 50;

  private final Batch gray = Batch.copyOf(
      Pictures.gray(3 * PIXELS, 100), BatchSpec.of(DType.UINT8, 3, 40, 50, 3).withLayout("HWC"));
  private final Batch amounts =
      Batch.copyOf(new float[] {0, 0.5f, 1}, BatchSpec.of(DType.FLOAT32, 3));
  @TempDir Path root;

  @BeforeAll
  static void load() {
    Feedline.loadPlugin(SAMPLE);
  }

  private static double shareHit(Sample image) {
    byte[] bytes = image.toByteArray();
    return IntStream.range(0, PIXELS).filter(i -> bytes[3 * i] != 100).count() / (double) PIXELS;
  }

  private static List<String> texts(Batch lines) {
    List<String> texts = new ArrayList<>();
    lines.forEach(line -> texts.add(new String(line.toByteArray(), UTF_8)));
    return texts;
  }

  private Graph reading(String text) throws IOException {
    var graph = new Graph(Pipelines.batchOf(2));
    Path file = Files.writeString(root.resolve("lines.txt"), text);
    graph.setOutputs(Fn.call("sample.lines", graph).arg("name", "R").arg("path", file).applyAll());
    return graph;
  }

  private byte[] noiseInGraph(Device device) {
    try (Pipeline pipeline = Pipelines.of(Pipelines.batchOf(3).seed(5), graph -> {
      Node images = Fn.externalSource(graph).name("images").apply();
      Node amount = Fn.externalSource(graph).name("amount").apply();
      return List.of(Fn.call(NOISE, images).arg("amount", amount).arg("device", device).apply());
    })) {
      pipeline.feed(Feed.of("images", gray).and("amount", amounts));
      Batch noisy = pipeline.run().get(0);
      assertEquals(device, noisy.device());
      return noisy.toByteArray();
    }
  }

  @Test
  void anOperatorTakesConstantsAndValuesForEachSample() {
    Batch constant = Fn.call(NOISE, gray).arg("amount", 0.25).apply();
    constant.forEach(image -> assertEquals(0.25, shareHit(image), 0.05));
    Batch varied = Fn.call(NOISE, gray).arg("amount", amounts).apply(new Eager().withSeed(5));
    for (int i = 0; i < 3; i++) {
      assertEquals(i / 2.0, shareHit(varied.get(i)), i == 1 ? 0.05 : 0);
    }
    assertArrayEquals(varied.toByteArray(), noiseInGraph(Device.CPU));
  }

  @Test
  void itGivesTheSameBytesOnTheGpu() {
    Cuda.require();
    assertArrayEquals(noiseInGraph(Device.CPU), noiseInGraph(Device.GPU));
  }

  @Test
  void eachEagerCallDrawsAnewUnlessItRepeats() {
    var eager = new Eager();
    byte[] first = Fn.call(NOISE, gray).apply(eager).toByteArray();
    assertArrayEquals(
        first, Fn.call(NOISE, gray).arg("repeat_draws", true).apply(eager).toByteArray());
    assertFalse(Arrays.equals(first, Fn.call(NOISE, gray).apply(eager).toByteArray()));
  }

  @Test
  void builtInOperatorsGiveWhatTheirFunctionsDo() {
    Batch a = Batch.of(new int[] {1, 2});
    assertArrayEquals(new int[] {1, 2, 1, 2}, Fn.call("cat", a, a).apply().toIntArray());
    assertArrayEquals(new int[] {2, 4}, Fn.call("math.add", List.of(a, a)).apply().toIntArray());
    assertEquals(DType.FLOAT16, Fn.call("cast", a).arg("dtype", DType.FLOAT16).apply().dtype());
    Batch small =
        Fn.call("resize", gray).arg("size", 4, 5).arg("interp_type", InterpType.NN).apply();
    assertArrayEquals(new long[] {3, 4, 5, 3}, small.shape());
    Eager named = new Eager().withBatchSize(4);
    Eager typed = new Eager().withBatchSize(4);
    for (int call = 0; call < 3; call++) {
      assertArrayEquals(Fn.Random.uniform(typed).range(-2.5, 7).apply().toFloatArray(),
          Fn.call("random.uniform", named).arg("range", -2.5, 7).apply().toFloatArray());
    }
  }

  @Test
  void anEagerReaderGoesOnAlsoAfterABadSample() throws IOException {
    Path file = Files.writeString(root.resolve("lines.txt"), "\0\nb\nc\nd\ne");
    var read = Fn.call("sample.lines", new Eager().withBatchSize(2)).arg("path", file);
    Checks.assertFails(Status.BAD_DATA, "line 1", read::applyAll);
    List<Batch> second = read.applyAll();
    assertEquals(List.of("c", "d"), texts(second.get(0)));
    assertArrayEquals(new long[] {3, 4}, second.get(1).toLongArray());
    assertEquals(List.of("e"), texts(read.applyAll().get(0)));
  }

  @Test
  void aStoredGraphResumesFromACheckpoint() throws IOException {
    var shuffled = new PipelineOptions().override("R", "random_shuffle", true);
    try (Graph graph = reading("a\nb\nc\nd\ne\nf\n"); Graph stored = Graph.fromJson(graph.toJson());
        var first = new Pipeline(graph, shuffled)) {
      List<String> seen = texts(first.run().get(0));
      try (var second = new Pipeline(stored, shuffled.checkpoint(first.checkpoint()))) {
        second.forEach(step -> seen.addAll(texts(step.get(0))));
      }
      assertNotEquals("abcdef", String.join("", seen));
      assertEquals("abcdef", String.join("", seen.stream().sorted().toList()));
    }
  }

  @Test
  void aBadSampleIsSkipped() throws IOException {
    try (Graph graph = reading("\0\nb\n");
        var pipeline = new Pipeline(graph, new PipelineOptions().onError(OnError.SKIP));
        Outputs step = pipeline.run()) {
      assertEquals(List.of("b"), texts(step.get(0)));
      assertEquals("line 1", step.skipped().get(0).origin());
      Checks.assertContains("zero byte", step.skipped().get(0).message());
    }
  }

  @Test
  void mistakesInACallAreNamed() throws IOException {
    Status invalid = Status.INVALID_ARGUMENT;
    Checks.assertFails(invalid, NOISE, Fn.call("sample.salt_and_peper", gray)::apply);
    Checks.assertFails(invalid, "'amount'", Fn.call(NOISE, gray).arg("amuont", 1)::apply);
    Checks.assertFails(invalid, "'amount'", Fn.call(NOISE, gray).arg("amount", 2)::apply);
    Checks.assertFails(
        Status.WRONG_TYPE, "'amount'", Fn.call(NOISE, gray).arg("amount", "")::apply);
    Checks.assertFails(invalid, "has 2 inputs", Fn.call(NOISE, gray, gray)::apply);
    try (Graph graph = reading("a")) {
      var lines = Fn.call("sample.lines", graph).arg("path", root);
      Checks.assertFails(IllegalStateException.class, "2 outputs; use applyAll", lines::apply);
      String other = graph.toJson().replace("sample.lines", "acme.rows");
      Checks.assertFails(invalid, "plug-in", () -> Graph.fromJson(other));
    }
  }

  @Test
  void loadingAgainChangesNothingAndAFaultyFileIsRefused() {
    String schemas = Feedline.schemas();
    assertEquals(
        List.of("sample.lines", NOISE), Feedline.loadPlugin(SAMPLE).stream().sorted().toList());
    Checks.assertFails(
        Status.NOT_FOUND, "absent.so", () -> Feedline.loadPlugin(root.resolve("absent.so")));
    Checks.assertFails(FeedlineException.class, "plug-in ABI",
        () -> Feedline.loadPlugin(LIBRARIES.resolve("libtest_plugin_future.so")));
    Checks.assertFails(FeedlineException.class, "already an operator",
        () -> Feedline.loadPlugin(LIBRARIES.resolve("libtest_plugin_duplicate.so")));
    assertEquals(schemas, Feedline.schemas());
  }
}
