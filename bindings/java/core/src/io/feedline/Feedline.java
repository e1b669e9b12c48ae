package io.feedline;

/** What concerns the native library as a whole. */
public final class Feedline {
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

  /** Runs the release callbacks that are due, as most other calls do too. */
  public static void runReleaseCallbacks() {
    Native.fdl_batch_release(0);
  }
}
