package io.feedline;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/**
 * What a {@link Pipeline} delivers at one step: a batch for each output. Closing it closes them;
 * {@link Batch#retain} keeps one for longer.
 */
public final class Outputs implements AutoCloseable, Iterable<Batch> {
  private static final String ADVICE =
      ". A loop closes each step when it takes the next; Batch.retain keeps a batch for longer";

  private final long[] props = Native.new_fdl_outputs_props();
  private final List<String> names;
  private final List<Batch> batches;
  private final List<SkippedSample> skipped;
  private final long[] places;
  private final String advice;

  Outputs(long outputs) {
    this(outputs, ADVICE);
  }

  /**
   * It copies out all that the handle has, and releases it. {@code advice} is for whoever uses a
   * batch that is closed.
   */
  Outputs(long outputs, String advice) {
    this.advice = advice;
    try {
      Native.fdl_outputs_info(outputs, props);
      long count = Native.fdl_outputs_props_num_outputs_get(props);
      names = Utf8.list(Native.fdl_outputs_props_names_get(props), count);
      batches = batchesOf(outputs, count, advice);
      skipped = skippedOf(outputs, Native.fdl_outputs_props_num_skipped_get(props));
      places = DirectBuffers.longsAt(Native.fdl_outputs_props_places_get(props),
          Native.fdl_outputs_props_num_places_get(props));
    } finally {
      Native.fdl_outputs_release(outputs);
    }
  }

  private static List<Batch> batchesOf(long outputs, long count, String advice) {
    List<Batch> batches = new ArrayList<>();
    long[] made = new long[1];
    for (long i = 0; i < count; i++) {
      Native.fdl_outputs_get(outputs, i, made);
      var batch = new Batch(made[0], false);
      batch.handle.explainClosing(advice);
      batches.add(batch);
    }
    return List.copyOf(batches);
  }

  private static List<SkippedSample> skippedOf(long outputs, long count) {
    List<SkippedSample> skipped = new ArrayList<>();
    for (long i = 0; i < count; i++) {
      skipped.add(new SkippedSample(outputs, i));
    }
    return List.copyOf(skipped);
  }

  /** Returns the number of outputs. */
  public int size() {
    return batches.size();
  }

  /** Returns the names of the outputs, in order. */
  public List<String> names() {
    return names;
  }

  /** Returns an output by its place. */
  public Batch get(int index) {
    Batch batch = batches.get(index);
    if (batch.handle.isClosed()) {
      throw new IllegalStateException("the output '" + names.get(index) + "' is closed" + advice);
    }
    return batch;
  }

  /** Returns an output by its name. */
  public Batch get(String name) {
    if (!names.contains(Nulls.refuse(name, "'name'"))) {
      throw new IllegalArgumentException("there is no output '" + name + "' among " + names);
    }
    return get(names.indexOf(name));
  }

  @Override
  public Iterator<Batch> iterator() {
    return batches.iterator();
  }

  /** Returns the epoch, from 0. */
  public long epoch() {
    return Native.fdl_outputs_props_epoch_get(props);
  }

  /** Returns the step within the epoch, from 0. */
  public long step() {
    return Native.fdl_outputs_props_step_get(props);
  }

  /** Returns whether this step ends its epoch. */
  public boolean isLastInEpoch() {
    return Native.fdl_outputs_props_last_in_epoch_get(props) != 0;
  }

  /** Returns how many samples at the end of each batch only repeat another. */
  public int numPadding() {
    return (int) Native.fdl_outputs_props_num_padding_get(props);
  }

  /** Returns the tag of {@link Feed#withTag}, or 0. */
  public long tag() {
    return Native.fdl_outputs_props_tag_get(props);
  }

  /**
   * Returns, for each sample of the outputs, where it stood in its step, and so in the batches that
   * were fed. The places that are missing are those of {@link #skipped}.
   */
  public int[] places() {
    return Arrays.stream(places).mapToInt(place -> (int) place).toArray();
  }

  /** Returns the samples that were left out of this step. */
  public List<SkippedSample> skipped() {
    return skipped;
  }

  @Override
  public String toString() {
    return "Outputs " + names + " of epoch " + epoch() + ", step " + step();
  }

  @Override
  public void close() {
    batches.forEach(Batch::close);
  }
}
