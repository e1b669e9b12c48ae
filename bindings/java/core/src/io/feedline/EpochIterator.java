package io.feedline;

import java.util.Iterator;
import java.util.NoSuchElementException;

/** A loop of the library's as an Iterator. It can go on after a step that failed. */
final class EpochIterator implements Iterator<Outputs> {
  private final Pipeline pipeline;
  private final long epoch;
  private final boolean fed;
  private Outputs ahead;

  EpochIterator(Pipeline pipeline, long epoch) {
    this.pipeline = pipeline;
    this.epoch = epoch;
    fed = !pipeline.inputNames().isEmpty();
  }

  /** Only running tells whether inputs have ended. Others do not move, so a checkpoint is exact. */
  @Override
  public boolean hasNext() {
    return ahead != null || pipeline.epoch() == epoch && (!fed || runAhead());
  }

  @Override
  public Outputs next() {
    if (hasNext()) {
      pipeline.closeLoopStep();
      if (ahead != null || runAhead()) {
        Outputs step = ahead;
        ahead = null;
        pipeline.closeWithLoop(step);
        return step;
      }
    }
    throw new NoSuchElementException("epoch " + epoch + " has no more steps");
  }

  /** Returns false at the end of the loop. */
  private boolean runAhead() {
    try {
      ahead = pipeline.runInLoop(epoch);
      return true;
    } catch (FeedlineException failure) {
      if (failure.status() != Status.END) {
        throw failure;
      }
      return false;
    }
  }
}
