package io.feedline;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/** Text on its way to and from C. */
final class Utf8 {
  private Utf8() {}

  /** With the closing zero. It refuses what would name another file once encoded. */
  static byte[] encode(String text) {
    if (text == null) {
      return null;
    }
    if (text.codePoints().anyMatch(c -> c == 0 || Character.getType(c) == Character.SURROGATE)) {
      throw new IllegalArgumentException("the text '" + text.replace('\0', '?')
          + "' holds a zero character or half of a surrogate pair");
    }
    return (text + '\0').getBytes(UTF_8);
  }

  /** Back to back, each with its zero. */
  static byte[] encode(List<String> texts) {
    if (texts == null) {
      return null;
    }
    var packed = new ByteArrayOutputStream();
    texts.forEach(text -> packed.writeBytes(encode(text)));
    return packed.toByteArray();
  }

  static String decode(byte[] bytes) {
    return new String(bytes, UTF_8);
  }

  /** Without the zeros at the end. Unlike {@link #decode}, it replaces nothing. */
  static String decodePadded(byte[] bytes, int start, int end) throws CharacterCodingException {
    while (end > start && bytes[end - 1] == 0) {
      end--;
    }
    return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes, start, end - start)).toString();
  }

  /** The strings of a C array. */
  static List<String> list(long address, long count) {
    return LongStream.range(0, count).mapToObj(i -> Native.text_at(address, i)).toList();
  }

  /** The text that a call writes to its last parameter. */
  static String result(Consumer<byte[][]> call) {
    var holder = new byte[1][];
    call.accept(holder);
    return decode(holder[0]);
  }
}
