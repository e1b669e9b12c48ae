package io.feedline;

import java.util.OptionalInt;
import java.util.OptionalLong;

/** The library's numbers for which -1 means that there is none. */
final class Optionals {
  private Optionals() {}

  static OptionalLong ofLong(long number) {
    return number < 0 ? OptionalLong.empty() : OptionalLong.of(number);
  }

  static OptionalInt ofInt(long number) {
    return number < 0 ? OptionalInt.empty() : OptionalInt.of((int) number);
  }
}
