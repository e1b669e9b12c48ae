package io.feedline;

import java.util.Optional;

/** Which samples the next feed of an input has to hold; see {@link Pipeline#nextFeed}. */
public final class NextFeed {
  private final long[] props = Native.new_fdl_feed_props();
  private final Optional<long[]> indices;

  NextFeed(long pipeline, String input) {
    Native.fdl_pipeline_next_feed(pipeline, input, props);
    long address = Native.fdl_feed_props_indices_get(props);
    indices = address != 0 || numSamples() == 0
        ? Optional.of(DirectBuffers.longsAt(address, numSamples()))
        : Optional.empty();
  }

  /** Returns the epoch of the step that the feed is for. */
  public long epoch() {
    return Native.fdl_feed_props_epoch_get(props);
  }

  /** Returns the place of that step in its epoch. */
  public long step() {
    return Native.fdl_feed_props_step_get(props);
  }

  /** Returns how many samples to feed. Without a reader it is the batch size, and fewer will do. */
  public int numSamples() {
    return (int) Native.fdl_feed_props_num_samples_get(props);
  }

  /** Returns how many of this shard's samples come before them in the epoch. */
  public long firstSample() {
    return Native.fdl_feed_props_first_sample_get(props);
  }

  /** Returns whether the shard has run out, so that the one sample is only there to be repeated. */
  public boolean isOnlyPadding() {
    return Native.fdl_feed_props_only_padding_get(props) != 0;
  }

  /** Returns whether a reader ends the epoch with this step. */
  public boolean isLastInEpoch() {
    return Native.fdl_feed_props_last_in_epoch_get(props) != 0;
  }

  /** Returns the samples' places in the data set, if there is a reader or a length. */
  public Optional<long[]> indices() {
    return indices.map(long[] ::clone);
  }

  @Override
  public String toString() {
    return "NextFeed of " + numSamples() + " samples for epoch " + epoch() + ", step " + step();
  }
}
