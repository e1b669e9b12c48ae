import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assumptions.abort;

import io.feedline.Feedline;
import java.nio.file.Path;

/** A caller's own CUDA code, as in tests/c/gpu_support.h. Its slow kernel makes races certain. */
final class Cuda {
  private Cuda() {}

  /** Skips the test without a GPU, or fails it under FEEDLINE_REQUIRE_GPU. */
  static void require() {
    if (Feedline.gpuCount() == 0) {
      assertNull(System.getenv("FEEDLINE_REQUIRE_GPU"), "there is no GPU");
      abort("no GPU");
    }
    Path folder = Path.of(System.getProperty("feedline.library.path")).toAbsolutePath();
    System.load(folder.resolve("libfeedline_test_cuda.so").toString());
    prepare();
  }

  private static native void prepare();

  static native long newStream();

  static native void destroyStream(long stream);

  static native boolean isBusy(long stream);

  static native long malloc(long bytes);

  static native void free(long address);

  static native long bytesUsed();

  static native void delay(long stream, int milliseconds);

  static native void fill(long stream, long words, long count, int value);

  static native void expect(long stream, long words, long count, int value);

  static native void waitEvent(long stream, long event);

  /** Waits for the device, and returns how many words {@link #expect} found wrong. */
  static native long wrongWords();
}
