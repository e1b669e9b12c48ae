package io.feedline;

import java.util.Arrays;
import java.util.List;

/**
 * The samples of one epoch, by their indices in the data set, for {@link Pipeline#setIndices}. They
 * may repeat some samples and leave out others. It is immutable.
 */
public final class EpochIndices {
  private final long[] indices;
  private final Arguments options;

  private EpochIndices(long[] indices, Arguments options) {
    this.indices = indices;
    this.options = options;
  }

  /** Returns indices that the pipeline cuts into batches of its batch size. */
  public static EpochIndices of(long... indices) {
    return new EpochIndices(Nulls.refuse(indices, "'indices'").clone(), new Arguments());
  }

  /** Returns the indices of each batch. None may be empty, or exceed the pipeline's batch size. */
  public static EpochIndices ofBatches(List<long[]> batches) {
    Nulls.refuse(batches, "'batches'");
    var options = new Arguments();
    options.set("batch_sizes", batches.stream().mapToLong(batch -> batch.length).toArray());
    return new EpochIndices(batches.stream().flatMapToLong(Arrays::stream).toArray(), options);
  }

  /**
   * Returns the same indices as one rank's own share, so that ranks draw differently. Without this,
   * every shard must be given the same indices, and takes its part of them.
   */
  public EpochIndices ofRank(int rank, int numRanks) {
    Arguments more = options.copy();
    more.set("rank", (long) rank);
    more.set("num_ranks", (long) numRanks);
    return new EpochIndices(indices, more);
  }

  void sendTo(long pipeline, long epoch) {
    options.use(args -> {
      Native.fdl_pipeline_set_indices(pipeline, epoch, indices, indices.length, args);
      return null;
    });
  }
}
