// Graphs and their nodes.
using System.Collections.Concurrent;
using Feedline.Interop;

namespace Feedline;

/// <summary>An output of an operator in a <see cref="Feedline.Graph"/>. It stands for the batch
/// that each iteration will compute.</summary>
public sealed class Node : Operand<Node>
{
    internal Node(Graph graph, long value) => (Graph, Value) = (graph, value);

    /// <summary>The graph that it belongs to.</summary>
    public Graph Graph { get; }

    internal long Value { get; }
}

/// <summary>Describes the work of a <see cref="Pipeline"/>. The functions of <see cref="Fn"/> add
/// to it.</summary>
public sealed unsafe class Graph : IDisposable
{
    private readonly GraphHandle handle;

    /// <summary>Makes an empty graph.</summary>
    /// <param name="options">Stored with the graph. A pipeline's own options override them.</param>
    public Graph(PipelineOptions? options = null)
    {
        using ArgsHandle args = (options ?? new()).ToHandle();
        Native.fdl_graph_create(args, out handle);
    }

    private Graph(GraphHandle handle) => this.handle = handle;

    internal GraphHandle Handle
    {
        get
        {
            ObjectDisposedException.ThrowIf(handle.IsClosed, this);
            return handle;
        }
    }

    /// <summary>The code of the host functions, by their nodes' names.</summary>
    internal ConcurrentDictionary<string, HostFunction> Functions { get; } = new();

    /// <summary>Reads what <see cref="ToJson"/> wrote, in any language.</summary>
    public static Graph FromJson(string json)
    {
        ArgumentNullException.ThrowIfNull(json);
        Native.fdl_graph_from_json(json, out GraphHandle handle);
        return new Graph(handle);
    }

    /// <summary>Chooses what a pipeline delivers, named "output0", "output1" and so on.</summary>
    public void SetOutputs(params Node[] outputs) => SetOutputs(outputs, null);

    /// <summary>Chooses what a pipeline delivers, with a name for each.</summary>
    public void SetOutputs(params (string Name, Node Node)[] outputs) =>
        SetOutputs([.. outputs.Select(output => output.Node)], [.. outputs.Select(o => o.Name)]);

    /// <summary>Gives a host function's node its code, for the pipelines made from now on. A stored
    /// graph needs this, as it holds only the node's name.</summary>
    public void SetFunction(string name, HostFunction function)
    {
        ArgumentNullException.ThrowIfNull(name);
        ArgumentNullException.ThrowIfNull(function);
        string[] names = FunctionNames();
        Functions[name] = names.Contains(name) ? function : throw new ArgumentException(
            $"No host function is named '{name}'. The graph has: [{string.Join(", ", names)}].",
            nameof(name));
    }

    /// <summary>The graph with its options, in a form that every later release reads.</summary>
    public string ToJson()
    {
        Native.fdl_graph_to_json(Handle, out nint json);
        return Utf8.Decode(json);
    }

    /// <summary>The graph in Graphviz's language, for <c>dot</c> to draw.</summary>
    public string ToDot()
    {
        Native.fdl_graph_to_dot(Handle, out nint dot);
        return Utf8.Decode(dot);
    }

    /// <summary>Releases the graph. Pipelines made from it go on.</summary>
    public void Dispose() => handle.Dispose();

    internal string[] FunctionNames()
    {
        Native.fdl_graph_to_json(Handle, out nint json);
        return HostFunction.NamesAmong(Library.ParseJson(json).GetProperty("nodes"));
    }

    internal Node[] Add(string op, ArgsHandle args, Node[] inputs, string?[] inputNames)
    {
        long* results = stackalloc long[Native.FDL_MAX_OUTPUTS];
        long count;
        fixed (long* values = Array.ConvertAll(inputs, input => input.Value))
        {
            Native.fdl_graph_add(
                Handle, op, args, values, inputNames, inputs.Length,
                results, Native.FDL_MAX_OUTPUTS, out count);
        }
        var nodes = new Node[count];
        for (int i = 0; i < count; i++) nodes[i] = new Node(this, results[i]);
        return nodes;
    }

    private void SetOutputs(Node[] outputs, string[]? names)
    {
        if (!Array.TrueForAll(outputs, output => output?.Graph == this))
        {
            throw new ArgumentException("Each must be a node of this graph.", nameof(outputs));
        }
        fixed (long* values = Array.ConvertAll(outputs, output => output.Value))
        {
            Native.fdl_graph_set_outputs(Handle, values, names, outputs.Length);
        }
    }
}
