package io.feedline;

/** Changes what {@link Pipeline#feed} does with a batch. */
public enum FeedOption {
  /** Block until the data has been read, even if it is read on a stream. */
  SYNC(Native.FDL_FEED_SYNC),
  /** Use the memory in place, until the batch's release callback runs. It cannot be strided. */
  NO_COPY(Native.FDL_FEED_NO_COPY),
  /** This is the last batch of its epoch. */
  LAST_IN_EPOCH(Native.FDL_FEED_LAST);

  private final int flag;

  FeedOption(int flag) {
    this.flag = flag;
  }

  static int flags(FeedOption... options) {
    int flags = 0;
    for (FeedOption option : Nulls.refuse(options, "'options'", "; leave it out for none")) {
      flags |= option.flag;
    }
    return flags;
  }
}
