// One call of an operator: it adds nodes to a graph, or runs at once.
using Feedline.Interop;

namespace Feedline;

internal enum OperatorKind { Plain, Random, Reader }

internal sealed unsafe class OperatorCall
{
    private readonly NamedArguments constants = new();
    private readonly List<(string Name, Operand Value)> perSample = [];

    public OperatorCall(string name, OperatorKind kind, params (string, object?)[] arguments)
    {
        (Name, Kind) = (name, kind);
        foreach (var (key, value) in arguments)
        {
            object? given = (value as Arg)?.PerSample ?? (value as IChoice)?.PerSample ?? value;
            if (given is Operand each) perSample.Add((key, each));
            else constants.Add(key, value);
        }
    }

    public string Name { get; }

    public OperatorKind Kind { get; }

    /// <summary>Equal for calls of the same operator with the same constant arguments.</summary>
    public string Key => $"{Name}({constants.Key}){string.Join(',', InputNames(0))}";

    /// <summary>For an operator with no input, in a graph.</summary>
    public Node[] In(Graph graph)
    {
        ArgumentNullException.ThrowIfNull(graph);
        return Add(graph, []);
    }

    /// <summary>For an operator with no input, eagerly.</summary>
    public Batch[] Now(int batchSize)
    {
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(batchSize);
        JoinBranch(null);
        return Eagerly(scope =>
        {
            fdl_op_context context = scope.ContextFor(this) with { batch_size = batchSize };
            if (Kind != OperatorKind.Reader) return Run([], context);
            return Run(scope.Reader(this), Inputs<Batch>([]), context);
        });
    }

    public T[] On<T>(Operand<T>?[] inputs) where T : Operand<T> => OnEach([inputs])[0];

    /// <summary>Each input is a list with an entry for each set.</summary>
    public T[][] OnSets<T>(IReadOnlyList<Operand<T>>?[] inputs) where T : Operand<T>
    {
        int[] lengths = [.. inputs.OfType<IReadOnlyList<Operand<T>>>().Select(list => list.Count)];
        if (lengths.Distinct().Count() != 1)
        {
            throw Refusal(
                $"its lists of inputs must have one length, not [{string.Join(", ", lengths)}]");
        }
        return OnEach<T>([.. Enumerable.Range(0, lengths[0]).Select(
            set => Array.ConvertAll(inputs, list => list?[set]))]);
    }

    public OpHandle CreateOp(int inputCount)
    {
        using ArgsHandle args = constants.ToHandle();
        string?[] names = InputNames(inputCount);
        Native.fdl_op_create(Name, args, names, names.Length, out OpHandle op);
        return op;
    }

    private T[][] OnEach<T>(Operand<T>?[][] sets) where T : Operand<T>
    {
        if (sets is Operand<Node>?[][] nodes) return (T[][])(object)AddEach(nodes);
        return (T[][])(object)Eagerly(scope => RunEach((Operand<Batch>?[][])(object)sets, scope));
    }

    private static TResult Eagerly<TResult>(Func<EagerScope, TResult> run)
    {
        EagerScope scope = EagerScope.Current;
        try
        {
            return run(scope);
        }
        finally
        {
            GC.KeepAlive(scope);
            WarningLog.WriteThoseOfProcess();
        }
    }

    private Batch[][] RunEach(Operand<Batch>?[][] sets, EagerScope scope)
    {
        JoinBranch(null);
        fdl_op_context context = scope.ContextFor(this);
        var results = new Batch[sets.Length][];
        for (int set = 0; set < sets.Length; set++)
        {
            results[set] = RunWithScalars(sets[set], context with { same_draws = set > 0 ? 1 : 0 });
        }
        return results;
    }

    private Node[][] AddEach(Operand<Node>?[][] sets)
    {
        object? name = constants["name"];
        var results = new Node[sets.Length][];
        for (int set = 0; set < sets.Length; set++)
        {
            if (set == 1 && Kind == OperatorKind.Random) constants.Add("repeat_draws", true);
            if (set > 0 && name is not null) constants.Add("name", $"{name}[{set}]");
            Graph graph = First(sets[set]).Graph;
            results[set] = Add(graph, [.. Given(sets[set]).Select(
                input => input as Node ?? ((Scalar<Node>)input).Constant.In(graph)[0])]);
        }
        return results;
    }

    public Node[] Add(Graph graph, Node[] positional)
    {
        JoinBranch(graph);
        Node[] inputs = Inputs(positional);
        if (!Array.TrueForAll(inputs, input => input.Graph == graph))
        {
            throw Refusal("its inputs are nodes of different graphs");
        }
        using ArgsHandle args = constants.ToHandle();
        return graph.Add(Name, args, inputs, InputNames(positional.Length));
    }

    private Batch[] RunWithScalars(Operand<Batch>?[] inputs, fdl_op_context context)
    {
        int count = First(inputs).Count;
        var scalars = new List<Batch>();
        try
        {
            return Run(Array.ConvertAll(Given(inputs), x => x as Batch ?? Repeat(x)), context);
        }
        finally
        {
            scalars.ForEach(scalar => scalar.Dispose());
        }

        Batch Repeat(Operand<Batch> input)
        {
            var scalar = (Scalar<Batch>)input;
            scalars.Add(
                count > 0 ? scalar.Constant.Now(count)[0] : Batch.Allocate(scalar.Type, [0]));
            return scalars[^1];
        }
    }

    private Batch[] Run(Batch[] positional, fdl_op_context context)
    {
        Batch[] inputs = Inputs(positional);
        using OpHandle op = CreateOp(positional.Length);
        return Run(op, inputs, context);
    }

    private static Batch[] Run(OpHandle op, Batch[] inputs, fdl_op_context context)
    {
        nint* results = stackalloc nint[Native.FDL_MAX_OUTPUTS];
        long count;
        fixed (nint* raw = Batch.RawHandles(inputs))
        {
            Native.fdl_op_run(
                op, raw, inputs.Length, &context, results, Native.FDL_MAX_OUTPUTS, out count);
        }
        GC.KeepAlive(inputs);
        var batches = new Batch[count];
        for (int i = 0; i < count; i++) batches[i] = new Batch(new BatchHandle(results[i]));
        Branch.NoteMade(batches);
        return batches;
    }

    /// <summary>An input is fed every sample, and a constant costs nothing.</summary>
    private void JoinBranch(Graph? graph)
    {
        if (Branch.Of(graph) is not { } branch || Name is "external_source" or "constant") return;
        if (perSample.Contains(("when", branch.When))) return;
        if (constants["when"] is not null || perSample.Exists(given => given.Name == "when"))
        {
            throw Refusal("in a block, nest another IfElse in place of the argument 'when'");
        }
        perSample.Add(("when", branch.When));
    }

    /// <summary>The operator's own inputs, then its per-sample arguments.</summary>
    private T[] Inputs<T>(T[] positional) where T : Operand<T> =>
    [
        .. positional,
        .. perSample.Select(argument => argument.Value as T ?? throw Refusal(
            $"'{argument.Name}' must be a constant or a {typeof(T).Name}; " +
            "a graph takes nodes, and an eager call batches")),
    ];

    private string?[] InputNames(int positional) =>
        [.. new string?[positional], .. perSample.Select(argument => argument.Name)];

    private T First<T>(Operand<T>?[] inputs) where T : Operand<T> =>
        inputs.OfType<T>().FirstOrDefault() ?? throw Refusal($"no input is a {typeof(T).Name}");

    /// <summary>Without the optional inputs that are left out.</summary>
    private Operand<T>[] Given<T>(Operand<T>?[] inputs) where T : Operand<T>
    {
        int last = Array.FindLastIndex(inputs, input => input is not null);
        Operand<T>?[] given = inputs[..(last + 1)];
        int missing = Array.IndexOf(given, null);
        if (missing >= 0) throw Refusal($"input {missing} is null, but a later one is given");
        return given!;
    }

    private ArgumentException Refusal(string reason) => new($"{Name}: {reason}");
}
