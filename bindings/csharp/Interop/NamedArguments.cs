// Named arguments, from the values of C# parameters to an fdl_args.
using System.Globalization;
using System.Runtime.CompilerServices;

namespace Feedline.Interop;

/// <summary>Each value is a long[], a double[] or a string[].</summary>
internal sealed unsafe class NamedArguments
{
    private readonly List<(string Name, Array Values)> items = [];
    private readonly List<Table> tables = [];

    public NamedArguments(params (string Name, object? Value)[] arguments)
    {
        foreach (var (name, value) in arguments) Add(name, value);
    }

    /// <summary>Text that two sets of arguments share only if they are equal.</summary>
    public string Key => string.Concat(items.Select(item => $"{item.Name}={Join(item.Values)};"));

    public object? this[string name] =>
        items.FindLast(item => item.Name == name).Values?.GetValue(0);

    /// <summary>A null value stands for the default, and is left out.</summary>
    public void Add(string name, object? value)
    {
        if (value is Table table) tables.Add(table);
        if (value is not null) items.Add((name, ToValues(name, value)));
    }

    public ArgsHandle ToHandle()
    {
        Native.fdl_args_create(out ArgsHandle args);
        args.Tables = tables;
        foreach (var (name, values) in items)
        {
            if (values is string[] texts)
            {
                Native.fdl_args_set_strings(args, name, texts, texts.Length);
            }
            else if (values is long[] ints)
            {
                fixed (long* data = ints) Native.fdl_args_set_ints(args, name, data, ints.Length);
            }
            else
            {
                fixed (double* data = (double[])values)
                {
                    Native.fdl_args_set_floats(args, name, data, values.Length);
                }
            }
        }
        return args;
    }

    private static Array ToValues(string name, object value) => value switch
    {
        Arg { Values: { } values } => values,
        string text => new[] { text },
        Table table => new[] { table.Key },
        IChoice choice => new[] { choice.ToString() },
        Device device => new[] { device.ToString().ToLowerInvariant() },
        bool or byte or sbyte or short or ushort or int or uint or long or DType =>
            new[] { Convert.ToInt64(value, null) },
        float or double => new[] { Convert.ToDouble(value, null) },
        IEnumerable<string> texts => texts.ToArray(),
        IEnumerable<DType> types => types.Select(type => (long)type).ToArray(),
        IEnumerable<int> ints => ints.Select(number => (long)number).ToArray(),
        IEnumerable<long> ints => ints.ToArray(),
        IEnumerable<float> floats => floats.Select(number => (double)number).ToArray(),
        IEnumerable<double> floats => floats.ToArray(),
        ITuple tuple when NumbersOf(tuple) is { } numbers => numbers,
        _ => throw new ArgumentException(
            $"'{name}' is a {value.GetType()}; give a bool, int, long, float, double or string, " +
            "a list of numbers or strings, or a tuple of numbers."),
    };

    private static Array? NumbersOf(ITuple tuple)
    {
        object?[] parts = [.. Enumerable.Range(0, tuple.Length).Select(i => tuple[i])];
        if (!Array.TrueForAll(parts, part => part is int or long or float or double)) return null;
        return Array.TrueForAll(parts, part => part is int or long)
            ? Array.ConvertAll(parts, part => Convert.ToInt64(part, null))
            : Array.ConvertAll(parts, part => Convert.ToDouble(part, null));
    }

    private static string Join(Array values) =>
        string.Join('\0', values.Cast<object>().Select(
            value => Convert.ToString(value, CultureInfo.InvariantCulture)));
}

/// <summary>A generated struct whose text is one of an argument's choices.</summary>
internal interface IChoice
{
    /// <summary>The node or batch that chooses for each sample, in place of the text.</summary>
    Operand? PerSample => null;
}
