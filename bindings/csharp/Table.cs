// A table that the program hands over.
using Feedline.Interop;

namespace Feedline;

/// <summary>Columns in memory, for <c>Fn.Readers.Table</c>. The graphs and pipelines that have been
/// given it keep it after it is disposed.</summary>
public sealed class Table : IDisposable
{
    private readonly ArgsHandle owner;
    private readonly string key;

    private Table(nint stream, ArgsHandle columns)
    {
        Native.fdl_args_create(out owner);
        using var none = new ArgsHandle();
        Native.fdl_args_set_table(owner, "table", stream, columns, none, out nint text);
        key = Utf8.Decode(text);
    }

    /// <summary>What stands for it in arguments, for as long as this object is reachable.</summary>
    internal string Key
    {
        get
        {
            ObjectDisposedException.ThrowIf(owner.IsClosed, this);
            return key;
        }
    }

    /// <summary>Copies columns of one length. Each is a list of strings, an array of numbers, or a
    /// <see cref="Batch"/> of one sample whose first axis counts the rows.</summary>
    public static Table FromColumns(params (string Name, object Values)[] columns)
    {
        ArgumentNullException.ThrowIfNull(columns);
        Native.fdl_args_create(out ArgsHandle args);
        using (args)
        {
            foreach (var (name, values) in columns) Add(args, name, values);
            return new Table(0, args);
        }
    }

    /// <summary>Reads an ArrowArrayStream of Apache Arrow's C stream interface to its end, and
    /// keeps its arrays without a copy. The stream stays yours to release. With Apache.Arrow, fill
    /// one by <c>CArrowArrayStreamExporter.ExportArrayStream</c>.</summary>
    public static Table FromArrowStream(nint address)
    {
        using var none = new ArgsHandle();
        return new Table(address, none);
    }

    /// <inheritdoc/>
    public void Dispose() => owner.Dispose();

    private static void Add(ArgsHandle args, string name, object values)
    {
        if (values is IEnumerable<string> texts)
        {
            string[] all = [.. texts];
            Native.fdl_args_set_strings(args, name, all, all.Length);
            return;
        }
        using Batch? copy = values switch
        {
            Batch => null,
            bool[] items => Copy(items),
            byte[] items => Copy(items),
            short[] items => Copy(items),
            int[] items => Copy(items),
            long[] items => Copy(items),
            float[] items => Copy(items),
            double[] items => Copy(items),
            _ => throw new ArgumentException(
                $"The column '{name}' is {values?.GetType().ToString() ?? "null"}; give strings, " +
                "an array of bool, byte, short, int, long, float or double, or a Batch."),
        };
        Native.fdl_args_set_batch(args, name, (copy ?? (Batch)values).Handle);
    }

    private static Batch Copy<T>(T[] items) where T : unmanaged =>
        Batch.From(items, [1, items.Length]);
}
