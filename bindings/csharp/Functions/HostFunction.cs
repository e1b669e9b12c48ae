// A program's own code as a node of a graph.
using System.Text.Json;

namespace Feedline;

/// <summary>Your own code as an operator: <c>HostFunction.PerSample(call => ...).Apply([x])</c>.
/// Each pipeline runs it on a background thread, one step after another, while other steps go on
/// around it. An exception fails its step, and is the inner exception of that error.</summary>
/// <remarks>Without a stream, the inputs are ready when it is called, and your own GPU work must be
/// done when it returns. With a stream, queue your work there: it follows the inputs, and the
/// outputs are read after it.</remarks>
public sealed class HostFunction
{
    private const string Op = "host_function";

    private readonly int numOutputs;

    private HostFunction(int numOutputs, nint? stream, Action<BatchCall, Answer> compute) =>
        (this.numOutputs, Stream, Compute) = (numOutputs, stream, compute);

    internal nint? Stream { get; }

    internal Action<BatchCall, Answer> Compute { get; }

    /// <summary>A function that is called for each sample, and gives one.</summary>
    /// <param name="function">It returns <c>Sample.From(...)</c>, an input that it has changed in
    /// place, or any other sample. It may throw <see cref="BadSampleException"/>.</param>
    /// <param name="stream">The <c>cudaStream_t</c> on which it queues GPU work. It must last until
    /// the pipeline has been disposed.</param>
    public static HostFunction PerSample(Func<SampleCall, Sample> function, nint? stream = null)
    {
        ArgumentNullException.ThrowIfNull(function);
        return PerSample(1, call => [function(call)], stream);
    }

    /// <summary>A function that is called for each sample, and gives
    /// <paramref name="numOutputs"/>. With none, it still runs at every step.</summary>
    public static HostFunction PerSample(
        int numOutputs, Func<SampleCall, IReadOnlyList<Sample>> function, nint? stream = null)
    {
        ArgumentNullException.ThrowIfNull(function);
        return new(numOutputs, stream, (call, answer) => answer.ComputeEach(call, function));
    }

    /// <summary>A function that is called for each step, and gives one batch.</summary>
    /// <param name="function">It returns a batch with a sample for each of the call's, which
    /// Feedline disposes of. To keep that batch, return its <see cref="Batch.Retain"/>.</param>
    /// <param name="stream">The <c>cudaStream_t</c> on which it queues GPU work. It must last until
    /// the pipeline has been disposed.</param>
    public static HostFunction PerBatch(Func<BatchCall, Batch> function, nint? stream = null)
    {
        ArgumentNullException.ThrowIfNull(function);
        return PerBatch(1, call => [function(call)], stream);
    }

    /// <summary>A function that is called for each step, and gives <paramref name="numOutputs"/>
    /// batches. With none, it still runs at every step.</summary>
    public static HostFunction PerBatch(
        int numOutputs, Func<BatchCall, IReadOnlyList<Batch>> function, nint? stream = null)
    {
        ArgumentNullException.ThrowIfNull(function);
        return new(numOutputs, stream, (call, answer) => answer.ComputeAll(call, function));
    }

    /// <summary>Adds the function to the graph of its inputs.</summary>
    /// <param name="inputs">At least one node.</param>
    /// <param name="name">The node's name, for messages and <see cref="Graph.SetFunction"/>.
    /// </param>
    /// <param name="device">Where it gets its inputs, and where its outputs go. By default it
    /// follows the inputs.</param>
    /// <param name="outputDTypes">Refuse outputs of another type. One for each, or one for all.
    /// </param>
    /// <param name="outputLayouts">The outputs' layouts. One for each, or one for all.</param>
    /// <param name="seed">Gives its samples seeds that do not depend on the pipeline's.</param>
    /// <returns>A node for each output.</returns>
    public Node[] Apply(
        IEnumerable<Node> inputs, string? name = null, Device? device = null,
        IEnumerable<DType>? outputDTypes = null, IEnumerable<string>? outputLayouts = null,
        long? seed = null)
    {
        ArgumentNullException.ThrowIfNull(inputs);
        Node[] nodes = [.. inputs];
        if (nodes.Length == 0 || nodes.Contains(null))
        {
            throw new ArgumentException(
                "Give nodes, or the graph for a function with no input.", nameof(inputs));
        }
        return Add(nodes[0].Graph, nodes, name, device, outputDTypes, outputLayouts, seed);
    }

    /// <summary>Adds a function with no input to a graph. The other parameters are as for one with
    /// inputs.</summary>
    public Node[] Apply(
        Graph graph, string? name = null, Device? device = null,
        IEnumerable<DType>? outputDTypes = null, IEnumerable<string>? outputLayouts = null,
        long? seed = null)
    {
        ArgumentNullException.ThrowIfNull(graph);
        return Add(graph, [], name, device, outputDTypes, outputLayouts, seed);
    }

    /// <summary>The host functions among the nodes of a graph's JSON or a pipeline's statistics.
    /// </summary>
    internal static string[] NamesAmong(JsonElement nodes) =>
    [
        .. nodes.EnumerateArray()
            .Where(node => node.GetProperty("op").ValueEquals(Op))
            .Select(node => node.GetProperty("name").GetString()!),
    ];

    private static string UnusedName(Graph graph)
    {
        string[] taken = graph.FunctionNames();
        return Enumerable.Range(0, taken.Length + 1).Select(n => $"{Op}#{n}").Except(taken).First();
    }

    private Node[] Add(
        Graph graph, Node[] inputs, string? name, Device? device, IEnumerable<DType>? dtypes,
        IEnumerable<string>? layouts, long? seed)
    {
        lock (graph.Functions)
        {
            name ??= UnusedName(graph);
            Node[] outputs = new OperatorCall(
                Op, OperatorKind.Random, ("name", name), ("device", device), ("seed", seed),
                ("num_outputs", numOutputs), ("output_dtypes", dtypes), ("output_layouts", layouts))
                .Add(graph, inputs);
            graph.Functions[name] = this;
            return outputs;
        }
    }
}
