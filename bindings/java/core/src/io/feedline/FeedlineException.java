package io.feedline;

/** The native library refused a call or failed it. The message names the cause. */
public final class FeedlineException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Status status;

  FeedlineException(Status status, String message) {
    super(message);
    this.status = status;
  }

  // Called from jni_support.h.
  FeedlineException(int code, byte[] message) {
    this(Status.of(code), Utf8.decode(message));
  }

  /** Returns the kind of failure. */
  public Status status() {
    return status;
  }
}
