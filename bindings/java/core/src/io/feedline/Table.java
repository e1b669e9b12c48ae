package io.feedline;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Columns in memory, for {@code Fn.Readers.table}:
 *
 * <pre>
 * Table table = Table.builder().column("file", names).column("label", labels).build();
 * List&lt;Node&gt; row = Fn.Readers.table(graph).table(table).columns("file", "label").apply();
 * </pre>
 *
 * <p>The graphs and pipelines that have been given it do not need it to stay open.
 */
public final class Table implements AutoCloseable {
  private final Handle handle;
  private final String key;

  private Table(long stream, long columns) {
    long owner = Handle.result(Native::fdl_args_create);
    handle = new Handle("table", owner, Native::fdl_args_release, 0);
    key = handle.call(args
        -> Utf8.result(text -> Native.fdl_args_set_table(args, "table", stream, columns, 0, text)));
  }

  /**
   * Reads an ArrowArrayStream of Apache Arrow's C stream interface to its end, and keeps its arrays
   * without a copy. The stream stays yours to release. With Arrow for Java, fill one by {@code
   * Data.exportArrayStream}, and give its {@code memoryAddress()}.
   */
  public static Table fromArrowStream(long address) {
    return new Table(address, 0);
  }

  /** Starts a table of arrays, which are copied. */
  public static Builder builder() {
    return new Builder();
  }

  @Override
  public void close() {
    handle.close();
  }

  /** What stands for it in arguments, for as long as this object is reachable. */
  String key() {
    handle.checkOpen();
    return key;
  }

  /** Collects columns of one length. */
  public static final class Builder {
    private final Arguments texts = new Arguments();
    private final Map<String, Batch> numbers = new LinkedHashMap<>();

    private Builder() {}

    /** Adds a column of text. */
    public Builder column(String name, List<String> values) {
      numbers.remove(Nulls.refuse(name, "'name'"));
      texts.set(name, Nulls.refuse(values, "'values'").toArray(String[] ::new));
      return this;
    }

    /** Adds a column of int32. */
    public Builder column(String name, int[] values) {
      Nulls.refuse(values, "'values'");
      return column(name, Batch.copyOf(values, one(DType.INT32, values.length)));
    }

    /** Adds a column of int64. */
    public Builder column(String name, long[] values) {
      Nulls.refuse(values, "'values'");
      return column(name, Batch.copyOf(values, one(DType.INT64, values.length)));
    }

    /** Adds a column of float32. */
    public Builder column(String name, float[] values) {
      Nulls.refuse(values, "'values'");
      return column(name, Batch.copyOf(values, one(DType.FLOAT32, values.length)));
    }

    /** Adds a column of float64. */
    public Builder column(String name, double[] values) {
      Nulls.refuse(values, "'values'");
      return column(name, Batch.copyOf(values, one(DType.FLOAT64, values.length)));
    }

    /**
     * Adds a column from a batch of one sample, whose first axis counts the rows. Keep the batch
     * open until {@link #build}.
     */
    public Builder column(String name, Batch values) {
      numbers.put(Nulls.refuse(name, "'name'"), Nulls.refuse(values, "'values'"));
      return this;
    }

    /** Makes the table. */
    public Table build() {
      return texts.use(columns -> {
        numbers.forEach(
            (name, values)
                -> values.handle.run(batch -> Native.fdl_args_set_batch(columns, name, batch)));
        return new Table(0, columns);
      });
    }

    private static BatchSpec one(DType dtype, long rows) {
      return BatchSpec.of(dtype, 1, rows);
    }
  }
}
