package io.feedline;

import java.util.OptionalLong;

/** A sample that was left out under {@link OnError#SKIP}. */
public final class SkippedSample {
  private final String origin;
  private final OptionalLong index;
  private final int place;
  private final Status status;
  private final String message;

  SkippedSample(long outputs, long number) {
    long[] props = Native.new_fdl_skipped_props();
    Native.fdl_outputs_skipped(outputs, number, props);
    origin = Native.fdl_skipped_props_origin_get(props);
    index = Optionals.ofLong(Native.fdl_skipped_props_index_get(props));
    place = (int) Native.fdl_skipped_props_place_get(props);
    status = Status.of(Native.fdl_skipped_props_status_get(props));
    message = Native.fdl_skipped_props_message_get(props);
  }

  /** Returns the file that it came from, or the empty string. */
  public String origin() {
    return origin;
  }

  /** Returns its place in the data set, if a reader gave it. */
  public OptionalLong index() {
    return index;
  }

  /** Returns where it stood in its step, and so in the batches that were fed. */
  public int place() {
    return place;
  }

  /** Returns the kind of failure. */
  public Status status() {
    return status;
  }

  /** Returns the cause. */
  public String message() {
    return message;
  }

  @Override
  public String toString() {
    return message;
  }
}
