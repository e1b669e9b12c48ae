import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What only a JVM of its own can show: its standard error, a full disk, and loading. */
class ProcessTest {
  private static final Path LIBRARIES =
      Path.of(System.getProperty("feedline.library.path")).toAbsolutePath();
  private static final String FROM_FOLDER = "-Dfeedline.library.path=" + LIBRARIES;

  @TempDir Path root;

  /** The program that the tests start. */
  static final class Child {
    public static void main(String[] args) {
      switch (args[0]) {
        case "warn" -> warn();
        case "write" -> writeSheet(Path.of(args[1]));
        case "stuck" -> endWhileFunctionsRun(args[1].equals("exit"));
        default -> System.out.print(Feedline.version());
      }
    }

    private static void warn() {
      Batch pixels = Batch.copyOf(new byte[3], BatchSpec.of(DType.UINT8, 1, 1, 1, 3));
      try (Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1), false)) {
        for (int epoch = 1; epoch < 3; epoch++) {
          pipeline.feed("x", pixels);
          pipeline.setEpoch(epoch);
        }
      }
      for (int i = 0; i < 2; i++) {
        Fn.cropMirrorNormalize(pixels).mean(0.485, 0.456, 0.406).std(0.229, 0.224, 0.225).apply();
      }
    }

    private static void endWhileFunctionsRun(boolean exit) {
      var entered = new Semaphore(0);
      Pipeline stuck = Pipelines.computing(Pipelines.batchOf(1), HostFunction.perBatch(call -> {
        entered.release();
        new Semaphore(0).acquireUninterruptibly();
        return call.input(0);
      }));
      stuck.submit(Feed.of("x", Batch.of(new int[1])));
      entered.acquireUninterruptibly();
      Pipeline busy = Pipelines.of(Pipelines.batchOf(1),
          graph
          -> Fn.javaFunction(HostFunction.perSample(call -> Batch.of(new int[1])), graph)
              .applyAll());
      var consumer = new Thread(() -> {
        while (true) {
          busy.run().close();
          entered.release();
        }
      });
      consumer.setDaemon(true);
      consumer.start();
      entered.acquireUninterruptibly(20);
      System.out.print("ending");
      if (exit) {
        System.exit(0);
      }
    }

    private static void writeSheet(Path file) {
      byte[] noise = new byte[200 * 200];
      new Random(0).nextBytes(noise);
      try {
        Batch.copyOf(noise, BatchSpec.of(DType.UINT8, 1, 200, 200)).contactSheet().write(file);
      } catch (IOException failure) {
        System.out.print(failure.getMessage());
      }
    }
  }

  private static String placeOf(Class<?> type) throws URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI()).toString();
  }

  /** Returns all that the child printed. The shell runs {@code setup} first. */
  private String run(String setup, Map<String, String> environment, String option, String... args)
      throws Exception {
    String classes =
        String.join(":", placeOf(Child.class), placeOf(Feedline.class), root.toString());
    List<String> command = new ArrayList<>(List.of("sh", "-c", setup + " && exec \"$@\"", "sh",
        System.getProperty("java.home") + "/bin/java", "-XX:-UsePerfData", "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1", option, "-cp", classes, Child.class.getName()));
    command.addAll(List.of(args));
    var builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().putAll(environment);
    Process child = builder.start();
    try {
      assertTrue(child.waitFor(120, SECONDS));
      String output = new String(child.getInputStream().readAllBytes());
      assertEquals(0, child.exitValue(), output);
      return output;
    } finally {
      child.destroyForcibly();
    }
  }

  private static List<String> namesIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.map(file -> file.getFileName().toString()).toList();
    }
  }

  @Test
  void withNoLoggingSetUpEachWarningIsPrintedOnce() throws Exception {
    String output = run("true", Map.of(), FROM_FOLDER, "warn");
    List<String> warnings = output.lines().filter(line -> line.startsWith("WARNING: ")).toList();
    assertEquals(1, warnings.stream().filter(line -> line.contains("dropped")).count(), output);
    assertEquals(1, warnings.stream().filter(line -> line.contains("'mean'")).count(), output);
  }

  @Test
  void theJvmEndsWhileFunctionsRunOrAreStuck() throws Exception {
    for (String way : List.of("return", "exit")) {
      assertEquals("ending", run("true", Map.of(), FROM_FOLDER, "stuck", way));
    }
  }

  @Test
  void aFullDiskLeavesTheOldFile() throws Exception {
    Path sheet = Files.writeString(root.resolve("sheet.png"), "old");
    Checks.assertContains(
        "File too large", run("ulimit -f 8", Map.of(), FROM_FOLDER, "write", sheet.toString()));
    assertEquals(3, Files.size(sheet));
    assertEquals(List.of("sheet.png"), namesIn(root));
  }

  @Test
  void theLibrariesLoadFromATemporaryFolderOnNfs() throws Exception {
    // The class path stands in for the jar.
    Path packed = Files.createDirectories(root.resolve("io/feedline/native/Linux-amd64"));
    Files.copy(LIBRARIES.resolve("libfeedline_jni.so"), packed.resolve("libfeedline_jni.so"));
    Files.writeString(packed.resolve("index"), "libfeedline_jni.so\n");
    Path temporary = Files.createDirectory(root.resolve("tmp"));
    Map<String, String> environment = Map.of("LD_LIBRARY_PATH", LIBRARIES.toString(), "LD_PRELOAD",
        LIBRARIES.resolve("libfeedline_test_nfs.so").toString());
    Checks.assertContains(
        Feedline.version(), run("true", environment, "-Djava.io.tmpdir=" + temporary, "load"));
    // NFS itself removes this one when the process ends.
    assertEquals(List.of(".nfs0"), namesIn(temporary));
  }
}
