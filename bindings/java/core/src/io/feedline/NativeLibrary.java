package io.feedline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Loads the native libraries: from the jar, or the folder that feedline.library.path names. */
final class NativeLibrary {
  private static final String JNI_LIBRARY = "libfeedline_jni.so";
  private static final List<String> MODULES = List.of("arrow", "media"); // Each has its own jar.

  private NativeLibrary() {}

  static void load() {
    String folder = System.getProperty("feedline.library.path");
    if (folder != null) {
      System.load(Path.of(folder, JNI_LIBRARY).toAbsolutePath().toString());
      return;
    }
    try {
      loadFromJar();
    } catch (IOException | UnsatisfiedLinkError cause) {
      var error = new UnsatisfiedLinkError("Feedline could not load its native libraries: " + cause
          + ". It needs Linux on x86-64, and a java.io.tmpdir (now "
          + System.getProperty("java.io.tmpdir") + ") in which it may write and run them");
      error.initCause(cause);
      throw error;
    }
  }

  /**
   * The folder is private to this JVM, so no other can race with it or swap a file. Loaded files
   * can be deleted at once, which leaves nothing behind even if the JVM is later killed.
   */
  private static void loadFromJar() throws IOException {
    List<String> names = new ArrayList<>(namesIn("index"));
    List<String> modules =
        MODULES.stream()
            .filter(name -> NativeLibrary.class.getResource(pathOf("index-" + name)) != null)
            .toList();
    for (String module : modules) {
      names.addAll(namesIn("index-" + module));
    }
    Path folder = Files.createTempDirectory("feedline").toAbsolutePath();
    try {
      for (String name : names) {
        try (InputStream library = open(name)) {
          Files.copy(library, folder.resolve(name));
        }
      }
      System.load(folder.resolve(JNI_LIBRARY).toString());
      // The library would load a module on first use, when its files are gone.
      modules.forEach(
          module -> System.load(folder.resolve("libfeedline_" + module + ".so").toString()));
    } finally {
      delete(folder, names);
    }
  }

  private static List<String> namesIn(String index) throws IOException {
    try (InputStream text = open(index)) {
      return new String(text.readAllBytes(), UTF_8).lines().toList();
    }
  }

  /**
   * NFS keeps a deleted file that is still in use under a hidden name, in the folder where it was,
   * until the process ends. So each file is first moved out, or the folder could not be deleted.
   */
  private static void delete(Path folder, List<String> names) {
    try {
      for (String name : names) {
        Path file = folder.resolve(name);
        if (Files.exists(file)) {
          Files.delete(Files.move(file, Path.of(folder + "-" + name), ATOMIC_MOVE));
        }
      }
      Files.delete(folder);
    } catch (IOException cause) {
      Warnings.log("could not delete the temporary folder " + folder + ": " + cause);
    }
  }

  private static String pathOf(String name) {
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    return "native/" + platform + "/" + name;
  }

  private static InputStream open(String name) throws IOException {
    String resource = pathOf(name);
    InputStream stream = NativeLibrary.class.getResourceAsStream(resource);
    if (stream == null) {
      throw new IOException("the jar has no " + resource);
    }
    return stream;
  }
}
