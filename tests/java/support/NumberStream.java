import java.nio.file.Path;

/** The Arrow C stream of tests/c/arrow_stream.h: a column "n" with 10 to 13, in two arrays. */
final class NumberStream {
  static {
    Path folder = Path.of(System.getProperty("feedline.library.path")).toAbsolutePath();
    System.load(folder.resolve("libfeedline_test_arrow.so").toString());
  }

  private NumberStream() {}

  /** Rewinds the one stream, and returns its address. Unless it is 0, an error follows its rows. */
  static native long open(int error);

  /** Returns how many of its arrays have been released since then. */
  static native int releases();
}
