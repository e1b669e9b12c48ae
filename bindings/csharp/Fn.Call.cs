// Calling an operator by its name, as those of plug-ins are called.
using System.Collections.Concurrent;
using System.Text.Json;

namespace Feedline;

public static partial class Fn
{
    private static readonly ConcurrentDictionary<string, OperatorKind> Kinds = new();

    /// <summary>Calls any operator by its name:
    /// <c>Fn.Call("acme.invert", [image], ("white", 200))[0]</c>.</summary>
    /// <typeparam name="T"><c>Node</c> to add to a graph, or <c>Batch</c> to run at once.
    /// </typeparam>
    /// <param name="op">The name in its schema, such as "decoders.image".</param>
    /// <param name="inputs">Its inputs, in order.</param>
    /// <param name="arguments">Each name is spelled as in the schema. A value is a number, a bool,
    /// text, a <see cref="DType"/>, a <see cref="Device"/>, a list or a tuple; null for the
    /// default; or a <typeparamref name="T"/> with a value for each sample.</param>
    /// <returns>All of its outputs.</returns>
    public static T[] Call<T>(
        string op, IEnumerable<Operand<T>> inputs, params (string Name, object? Value)[] arguments)
        where T : Operand<T>
    {
        ArgumentNullException.ThrowIfNull(inputs);
        return CallOf(op, arguments).On<T>([.. inputs]);
    }

    /// <summary>Adds a reader, or another operator with no input, to a graph by its name.</summary>
    /// <returns>All of its outputs.</returns>
    public static Node[] Call(
        string op, Graph graph, params (string Name, object? Value)[] arguments) =>
        CallOf(op, arguments).In(graph);

    /// <summary>Runs a reader, or another operator with no input, at once by its name.</summary>
    /// <returns>All of its outputs.</returns>
    public static Batch[] Call(
        string op, int batchSize, params (string Name, object? Value)[] arguments) =>
        CallOf(op, arguments).Now(batchSize);

    private static OperatorCall CallOf(string op, (string Name, object? Value)[] arguments)
    {
        ArgumentNullException.ThrowIfNull(op);
        ArgumentNullException.ThrowIfNull(arguments);
        var names = new HashSet<string>();
        foreach (var (name, _) in arguments)
        {
            if (!names.Add(name)) throw new ArgumentException($"{op}: '{name}' is given twice");
        }
        if (!Kinds.ContainsKey(op)) ReadKinds();
        // The library refuses an unknown name, and suggests others.
        return new OperatorCall(op, Kinds.GetValueOrDefault(op), arguments);
    }

    private static void ReadKinds()
    {
        foreach (JsonElement op in Library.GetSchemas().GetProperty("operators").EnumerateArray())
        {
            Kinds[op.GetProperty("name").GetString()!] =
                op.GetProperty("reader").GetBoolean() ? OperatorKind.Reader
                : op.GetProperty("random").GetBoolean() ? OperatorKind.Random
                : OperatorKind.Plain;
        }
    }
}
