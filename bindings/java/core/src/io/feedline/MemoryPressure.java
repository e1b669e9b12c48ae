package io.feedline;

/**
 * Asks for a garbage collection when native memory piles up. The collector cannot see that a few
 * small objects hold gigabytes, and by itself might not run before the GPU is full.
 */
final class MemoryPressure {
  private static final long LEAST_LIMIT = 512L << 20;

  private static long held;
  private static long limit = LEAST_LIMIT;

  private MemoryPressure() {}

  static void add(long bytes) {
    if (passesLimit(bytes)) {
      System.gc();
    }
  }

  /**
   * The limit is twice what the last collection left. So a program that closes what it makes sees
   * only a few collections, however large its batches are.
   */
  static synchronized void remove(long bytes, boolean collected) {
    held -= bytes;
    if (collected) {
      limit = Math.max(LEAST_LIMIT, limit - 2 * bytes);
    }
  }

  private static synchronized boolean passesLimit(long bytes) {
    held += bytes;
    if (held <= limit) {
      return false;
    }
    limit = 2 * held;
    return true;
  }
}
