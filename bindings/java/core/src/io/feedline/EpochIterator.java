package io.feedline;

import java.util.Iterator;
import java.util.NoSuchElementException;

/** The rest of a pipeline's current epoch. It can go on after a step that failed. */
final class EpochIterator implements Iterator<Outputs> {
  private final Pipeline pipeline;
  private final long epoch;
  private final boolean fed;
  private Outputs ahead;

  EpochIterator(Pipeline pipeline) {
    this.pipeline = pipeline;
    epoch = pipeline.epoch();
    fed = !pipeline.inputNames().isEmpty();
  }

  /** Only running tells whether inputs have ended. Others do not move, so a checkpoint is exact. */
  @Override
  public boolean hasNext() {
    if (ahead != null) {
      return true;
    }
    if (pipeline.epoch() != epoch) {
      return false;
    }
    try {
      ahead = fed ? run() : null;
      return true;
    } catch (FeedlineException failure) {
      if (failure.status() != Status.END) {
        throw failure;
      }
      return false;
    }
  }

  @Override
  public Outputs next() {
    if (!hasNext()) {
      throw new NoSuchElementException("epoch " + epoch + " has no more steps");
    }
    pipeline.closeLoopStep();
    Outputs step = fed ? ahead : run();
    ahead = null;
    pipeline.closeWithLoop(step);
    return step;
  }

  /** An error uses up its step. An interrupt or a lack of data leaves the epoch as it was. */
  private Outputs run() {
    try {
      Outputs step = pipeline.run();
      pipeline.noteLoop(epoch);
      return step;
    } catch (FeedlineException failure) {
      if (failure.status().isError()) {
        pipeline.noteLoop(epoch);
      }
      throw failure;
    }
  }
}
