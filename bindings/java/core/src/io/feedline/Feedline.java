package io.feedline;

import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

/** What concerns the native library as a whole. */
public final class Feedline {
  // Java has no JSON parser. In the schemas, only an operator's own members are indented this far.
  private static final Pattern OPERATOR_NAME = Pattern.compile("\n {6}\"name\": \"([\\w.]+)\"");

  private Feedline() {}

  /** Returns the release, such as "0.1.0". */
  public static String version() {
    return Native.fdl_version();
  }

  /** Returns the number of GPUs, which is 0 without a driver. This initializes CUDA. */
  public static int gpuCount() {
    return Native.fdl_gpu_count();
  }

  /** Returns the operators with their arguments, and the pipeline options, as JSON. */
  public static String schemas() {
    return Utf8.result(Native::fdl_schemas);
  }

  /**
   * Adds a plug-in's operators and readers to this process, for {@link Fn#call}. That runs the
   * file's code. Loading a file again changes nothing.
   *
   * @return the names of its operators, which {@link #schemas} describes
   */
  public static List<String> loadPlugin(Path path) {
    String file = Arguments.onDisk(Nulls.refuse(path, "'path'"), "the plug-in", "");
    try {
      String schemas = Utf8.result(json -> Native.fdl_load_plugin(file, json));
      return OPERATOR_NAME.matcher(schemas).results().map(name -> name.group(1)).toList();
    } finally {
      Warnings.logThoseOfProcess();
    }
  }

  /** Runs the release callbacks that are due, as most other calls do too. */
  public static void runReleaseCallbacks() {
    Native.fdl_batch_release(0);
  }
}
