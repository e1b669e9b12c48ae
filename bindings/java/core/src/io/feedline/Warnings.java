package io.feedline;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Writes the library's warnings, each once, to the platform's logger "io.feedline". */
final class Warnings {
  private final Handle pipeline;
  private final AtomicLong logged = new AtomicLong();

  /** Keeps track of one pipeline's warnings. */
  Warnings(Handle pipeline) {
    this.pipeline = pipeline;
  }

  /** Logs the new warnings that belong to no pipeline, such as those of eager calls. */
  static void logThoseOfProcess() {
    for (String text; !(text = Native.fdl_next_warning()).isEmpty();) {
      log(text);
    }
  }

  /** Logs the new warnings of the process and, unless it has been closed, of the pipeline. */
  void logNew() {
    logThoseOfProcess();
    pipeline.callUnlessClosed(this::takeNew, List.<String>of()).forEach(Warnings::log);
  }

  private List<String> takeNew(long held) {
    long[] props = Native.new_fdl_pipeline_props();
    Native.fdl_pipeline_info(held, props);
    long count = Native.fdl_pipeline_props_num_warnings_get(props);
    long first = logged.getAndAccumulate(count, Math::max);
    if (first >= count) {
      return List.of();
    }
    List<String> all = Utf8.list(Native.fdl_pipeline_props_warnings_get(props), count);
    return all.subList((int) first, all.size());
  }

  // The logger is looked up late, so that a program without warnings never starts the log system.
  static void log(String text) {
    System.getLogger("io.feedline").log(System.Logger.Level.WARNING, text);
  }
}
