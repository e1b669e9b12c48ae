package io.feedline;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Batches for several inputs of a {@link Pipeline}, which become part of one step or are all
 * refused. It is immutable, and does not own its batches.
 *
 * <pre>pipeline.feed(Feed.of("image", images).and("angle", angles).withTag(7));</pre>
 */
public final class Feed {
  private final List<String> inputs;
  private final List<Batch> batches;
  private final long tag;
  private final CudaStream stream;
  private final int flags;

  private Feed(List<String> inputs, List<Batch> batches, long tag, CudaStream stream, int flags) {
    this.inputs = inputs;
    this.batches = batches;
    this.tag = tag;
    this.stream = stream;
    this.flags = flags;
  }

  /** Makes a feed of one batch, for the external source with this name. */
  public static Feed of(String input, Batch batch) {
    return new Feed(List.of(), List.of(), 0, CudaStream.NONE, 0).and(input, batch);
  }

  /** Returns a feed that also has this batch, of as many samples, for another input. */
  public Feed and(String input, Batch batch) {
    return new Feed(append(inputs, Nulls.refuse(input, "'input'")),
        append(batches, Nulls.refuse(batch, "'batch'")), tag, stream, flags);
  }

  /** Returns a feed whose step has this {@link Outputs#tag}. The step's error names it too. */
  public Feed withTag(long tag) {
    return new Feed(inputs, batches, tag, stream, flags);
  }

  /** Returns a feed that is read after the work that is queued on this stream when it is fed. */
  public Feed withStream(CudaStream stream) {
    return new Feed(inputs, batches, tag, Nulls.refuseStream(stream), flags);
  }

  /** Returns a feed with these options, in place of any earlier ones. */
  public Feed withOptions(FeedOption... options) {
    return new Feed(inputs, batches, tag, stream, FeedOption.flags(options));
  }

  @Override
  public String toString() {
    return "Feed " + inputs + (tag != 0 ? " with tag " + tag : "");
  }

  /** Returns those of the names that it has no batch for. */
  List<String> missingOf(List<String> names) {
    List<String> missing = new ArrayList<>(names);
    missing.removeAll(inputs);
    return missing;
  }

  /** Returns the ticket, if the flags ask for one. */
  long sendTo(long pipeline, int moreFlags) {
    long[] handles = batches.stream().mapToLong(batch -> batch.handle.value()).toArray();
    long[] ticket = new long[1];
    try {
      Native.fdl_pipeline_feed(pipeline, handles, inputs, handles.length, stream.handle(),
          flags | moreFlags, tag, ticket);
      return ticket[0];
    } finally {
      Reference.reachabilityFence(batches);
    }
  }

  private static <T> List<T> append(List<T> items, T item) {
    return Stream.concat(items.stream(), Stream.of(item)).toList();
  }
}
