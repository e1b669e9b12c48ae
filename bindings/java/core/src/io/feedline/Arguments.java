package io.feedline;

import java.lang.ref.Reference;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.IntStream;

/**
 * Named constants, each a list of Longs, Doubles or Strings, or a Table. The library checks them.
 */
record Arguments(Map<String, List<?>> values) {
  Arguments() {
    this(new HashMap<>());
  }

  Arguments copy() {
    return new Arguments(new HashMap<>(values));
  }

  void set(String name, long... items) {
    values.put(name, Arrays.stream(items).boxed().toList());
  }

  void set(String name, int[] items) {
    set(name, Arrays.stream(items).asLongStream().toArray());
  }

  void set(String name, boolean... items) {
    set(name, IntStream.range(0, items.length).map(i -> items[i] ? 1 : 0).toArray());
  }

  void set(String name, double... items) {
    values.put(name, Arrays.stream(items).boxed().toList());
  }

  void set(String name, float[] items) {
    set(name, IntStream.range(0, items.length).mapToDouble(i -> items[i]).toArray());
  }

  void set(String name, String... items) {
    values.put(name, List.of(items));
  }

  /** A choice is matched in any letter case. */
  void set(String name, Enum<?>... items) {
    values.put(name, Arrays.stream(items).map(Enum::toString).toList());
  }

  void set(String name, DType... items) {
    set(name, Arrays.stream(items).mapToLong(type -> type.code).toArray());
  }

  void set(String name, Table table) {
    values.put(name, List.of(table));
  }

  void set(String name, Path... items) {
    setPaths(name, List.of(items));
  }

  void setPaths(String name, Collection<Path> items) {
    String advice = ", or read the files in Java and give their bytes to Batch.of";
    values.put(
        name, items.stream().map(path -> onDisk(path, "argument '" + name + "'", advice)).toList());
  }

  /** Returns the path's text, if the library can open it. */
  static String onDisk(Path path, String what, String advice) {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      throw new UnsupportedOperationException(what + " is " + path.toUri()
          + ", which only Java can open. Copy it to a folder on disk" + advice);
    }
    return path.toString();
  }

  /** Runs the body with these as an fdl_args. */
  <R> R use(LongFunction<R> body) {
    long args = Handle.result(Native::fdl_args_create);
    try {
      values.forEach((name, items) -> write(args, name, items));
      return body.apply(args);
    } finally {
      Native.fdl_args_release(args);
      Reference.reachabilityFence(values); // A table's key is good only while the table lives.
    }
  }

  private static void write(long args, String name, List<?> items) {
    int count = items.size();
    if (count == 0 || items.get(0) instanceof Long) {
      Native.fdl_args_set_ints(
          args, name, items.stream().mapToLong(item -> (Long) item).toArray(), count);
    } else if (items.get(0) instanceof Table table) {
      Native.fdl_args_set_strings(args, name, List.of(table.key()), 1);
    } else if (items.get(0) instanceof Double) {
      Native.fdl_args_set_floats(
          args, name, items.stream().mapToDouble(item -> (Double) item).toArray(), count);
    } else {
      Native.fdl_args_set_strings(
          args, name, items.stream().map(item -> (String) item).toList(), count);
    }
  }
}
