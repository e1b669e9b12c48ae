package io.feedline;

/**
 * Says that a sample is at fault, as a damaged file is, and not the {@link HostFunction} that was
 * given it. Under {@link OnError#SKIP} the sample is left out. Otherwise its step fails with {@link
 * Status#BAD_DATA}.
 *
 * <p>A function of one sample throws it. A function of a batch gives it to {@link
 * BatchCall#failSample}.
 */
public class BadSampleException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Makes one that says what is wrong with the sample. */
  public BadSampleException(String message) {
    super(Nulls.refuse(message, "'message'"));
  }

  /** Like {@link #BadSampleException(String)}, with the failure that showed it. */
  public BadSampleException(String message, Throwable cause) {
    super(Nulls.refuse(message, "'message'"), cause);
  }
}
