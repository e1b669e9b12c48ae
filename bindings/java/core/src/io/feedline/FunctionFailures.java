package io.feedline;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * The exceptions that a pipeline's host functions have thrown lately. The library carries only a
 * text, so this finds the exception again when a step fails with that text.
 */
final class FunctionFailures {
  private static final int MOST_KEPT = 256; // Far more than the steps that can be under way.
  // The library would refuse or escape these.
  private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cs}\\p{Zl}\\p{Zp}]+");

  private final Map<String, Throwable> byText = new LinkedHashMap<>();

  /** Returns the text that fails the call's step. */
  static String describe(Throwable thrown, BatchCall call) {
    String advice =
        "; a function of a batch has to say which sample is bad, with BatchCall.failSample";
    return placed(thrown + (thrown instanceof BadSampleException ? advice : ""), call);
  }

  /** Returns the text that says why a sample is bad. */
  static String describeBadSample(BadSampleException reason, BatchCall call) {
    Throwable cause = reason.getCause();
    return placed(reason.getMessage() + (cause != null ? ": " + cause : ""), call);
  }

  // The step's place tells the text from that of other steps.
  private static String placed(String text, BatchCall call) {
    return UNPRINTABLE.matcher(text).replaceAll(" ") + " (epoch " + call.epoch() + ", step "
        + call.step() + ")";
  }

  /** Returns the text. */
  String remember(String text, Throwable thrown) {
    synchronized (byText) {
      byText.remove(text);
      byText.put(text, thrown);
      if (byText.size() > MOST_KEPT) {
        byText.remove(byText.keySet().iterator().next());
      }
    }
    return text;
  }

  /** Gives a step's failure its cause, if a function's exception is that. */
  void attachCause(FeedlineException failure) {
    synchronized (byText) {
      byText.keySet()
          .stream()
          .filter(text -> failure.getMessage().endsWith(": " + text))
          .findFirst()
          .ifPresent(text -> failure.initCause(byText.remove(text)));
    }
  }
}
