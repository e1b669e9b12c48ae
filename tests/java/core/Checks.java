import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.feedline.Feedline;
import io.feedline.FeedlineException;
import io.feedline.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.function.Executable;

/** Assertions that several tests share. */
final class Checks {
  private Checks() {}

  static void assertFails(Status status, String part, Executable call) {
    var failure = assertThrows(FeedlineException.class, call);
    assertEquals(status, failure.status(), failure.getMessage());
    assertContains(part, failure.getMessage());
  }

  static void assertFails(Class<? extends Throwable> type, String part, Executable call) {
    assertContains(part, assertThrows(type, call).getMessage());
  }

  /** Waits for the future, and returns its failure. */
  static FeedlineException assertFails(Status status, String part, Future<?> future) {
    Throwable cause = assertThrows(ExecutionException.class, future::get).getCause();
    assertFails(status, part, () -> { throw cause; });
    return (FeedlineException) cause;
  }

  static void assertContains(String part, String text) {
    assertTrue(text.contains(part), () -> "'" + part + "' is not in: " + text);
  }

  /** Collects garbage until the condition holds. */
  static void assertAfterGc(BooleanSupplier condition) {
    assertEventually(condition, System::gc);
  }

  static void assertEventually(BooleanSupplier condition, Runnable betweenLooks) {
    for (int tries = 0; !condition.getAsBoolean(); tries++) {
      assertTrue(tries < 500, "the condition never held");
      betweenLooks.run();
      Feedline.runReleaseCallbacks();
      LockSupport.parkNanos(20_000_000);
    }
  }

  /** A number from /proc/self/status, such as "Threads", or "VmRSS" in KiB. */
  static long processStatus(String name) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status"))
        .stream()
        .filter(line -> line.startsWith(name + ":"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }
}
