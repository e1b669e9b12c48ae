package io.feedline;

import java.util.concurrent.ThreadFactory;

/** Makes the binding's own threads, none of which keeps the JVM from ending. */
final class Daemons {
  private Daemons() {}

  static ThreadFactory named(String name) {
    return task -> {
      var thread = new Thread(task, "feedline " + name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
