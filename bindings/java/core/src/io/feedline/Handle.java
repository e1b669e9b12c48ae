package io.feedline;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/** Owns a C handle. It is released once it is closed or unreachable, and nothing is using it. */
final class Handle implements AutoCloseable {
  private static final Cleaner CLEANER = Cleaner.create();

  private final String kind;
  private final Users users;
  private final Cleaner.Cleanable cleanable;
  private volatile String advice = ""; // For whoever uses it after it is closed.

  /** It must not refer to the Handle, which could then never be collected. */
  private static final class Users {
    final AtomicInteger count = new AtomicInteger(1);
    final long value;
    final LongConsumer release;
    final long bytes;
    volatile boolean closed;

    Users(long value, LongConsumer release, long bytes) {
      this.value = value;
      this.release = release;
      this.bytes = bytes;
    }

    void leave(boolean collected) {
      if (count.decrementAndGet() == 0) {
        release.accept(value);
        MemoryPressure.remove(bytes, collected);
      }
    }
  }

  /** {@code bytes} is about how much native memory it holds. */
  Handle(String kind, long value, LongConsumer release, long bytes) {
    var state = new Users(value, release, bytes);
    this.kind = kind;
    users = state;
    cleanable = CLEANER.register(this, () -> state.leave(!state.closed));
    MemoryPressure.add(bytes);
  }

  /** The number that a call writes to its last parameter. */
  static long result(Consumer<long[]> call) {
    var holder = new long[1];
    call.accept(holder);
    return holder[0];
  }

  /** Runs the body with the handle held, so that the pointers it gets stay valid. */
  <R> R call(LongFunction<R> body) {
    enter();
    try {
      return body.apply(users.value);
    } finally {
      users.leave(false);
    }
  }

  /** Like {@link #call}, but gives {@code otherwise} once the handle is closed. */
  <R> R callUnlessClosed(LongFunction<R> body, R otherwise) {
    if (!tryEnter()) {
      return otherwise;
    }
    try {
      return body.apply(users.value);
    } finally {
      users.leave(false);
    }
  }

  void run(LongConsumer body) {
    call(value -> {
      body.accept(value);
      return null;
    });
  }

  /**
   * For a call that a release may overtake, which the library allows. Keep this object reachable
   * until that call has returned.
   */
  long value() {
    checkOpen();
    return users.value;
  }

  void checkOpen() {
    if (users.closed) {
      throw closedError();
    }
  }

  /** Puts off the release until {@code view} is unreachable. */
  void holdFor(Object view) {
    enter();
    Users state = users;
    CLEANER.register(view, () -> state.leave(true));
  }

  boolean isClosed() {
    return users.closed;
  }

  @Override
  public void close() {
    users.closed = true;
    cleanable.clean();
  }

  /** Adds to the message that a use gets once it is closed. */
  void explainClosing(String text) {
    advice = text;
  }

  private void enter() {
    if (!tryEnter()) {
      throw closedError();
    }
  }

  private boolean tryEnter() {
    try {
      return !users.closed && users.count.getAndUpdate(n -> n == 0 ? 0 : n + 1) != 0;
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  private IllegalStateException closedError() {
    return new IllegalStateException("the " + kind + " is closed" + advice);
  }
}
