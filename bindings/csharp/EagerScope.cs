// The settings of eager calls, and what they remember from one call to the next.
using Feedline.Interop;

namespace Feedline;

/// <summary>Replaces settings of the eager calls that this thread or task makes, until it is
/// disposed: <c>using var scope = new EagerScope { Seed = 7 };</c>. What is not set is that of the
/// enclosing scope.</summary>
public sealed unsafe class EagerScope : IDisposable
{
    private const long NextStep = -1;
    private static readonly AsyncLocal<EagerScope?> Innermost = new();
    private static readonly Lazy<EagerScope> Default = new(() => new(new History(0)));

    private readonly EagerScope? outer;
    private readonly History history;
    private volatile bool disposed;

    /// <summary>Begins the scope.</summary>
    public EagerScope() : this(Current.history)
    {
        outer = Current;
        (Stream, DeviceId, NumThreads) = (outer.Stream, outer.DeviceId, outer.NumThreads);
        MaxPixels = outer.MaxPixels;
        Innermost.Value = this;
    }

    private EagerScope(History history) => this.history = history;

    /// <summary>The seed of random operators and shuffling readers, 0 by default. Setting it
    /// starts their sequences anew for this scope.</summary>
    public long Seed
    {
        get => history.Seed;
        init => history = new History(value);
    }

    /// <summary>The <c>cudaStream_t</c> on which GPU work is queued. By default it is null: a
    /// stream of the library's.</summary>
    public nint? Stream { get; init; }

    /// <summary>The GPU, unless an input is on one. By default it is null: the current device.
    /// </summary>
    public int? DeviceId { get; init; }

    /// <summary>The threads that do per-sample host work. By default it is null: the usable cores.
    /// </summary>
    public int? NumThreads { get; init; }

    /// <summary>Images of more pixels are refused, as by the pipeline option. By default it is
    /// null: no limit.</summary>
    public long? MaxPixels { get; init; }

    /// <summary>A task can outlive the scope in which it began, so ended ones are passed over.
    /// </summary>
    internal static EagerScope Current
    {
        get
        {
            EagerScope scope = Innermost.Value ?? Default.Value;
            while (scope.disposed) scope = scope.outer!;
            return scope;
        }
    }

    /// <summary>Returns to the enclosing scope.</summary>
    public void Dispose()
    {
        disposed = true;
        Innermost.Value = Current;
        if (history != outer!.history) history.Dispose();
    }

    /// <summary>It refers to this scope's draws, so keep the scope alive while it is used.
    /// </summary>
    internal fdl_op_context ContextFor(OperatorCall call) => new()
    {
        struct_size = sizeof(fdl_op_context),
        stream = Stream ?? Streams.None,
        device_id = DeviceId ?? -1,
        num_threads = NumThreads ?? 0,
        seed = Seed,
        step = call.Kind == OperatorKind.Reader ? NextStep : 0,
        max_pixels = MaxPixels ?? 0,
        draws = history.Draws.DangerousGetHandle(),
    };

    internal OpHandle Reader(OperatorCall call) => history.Reader(call);

    /// <summary>The calls since the seed was set.</summary>
    private sealed class History(long seed) : IDisposable
    {
        private readonly Dictionary<string, OpHandle> readers = [];

        // A host function has a scope for each sample, and most make no eager call.
        private readonly Lazy<DrawsHandle> draws = new(() =>
        {
            Native.fdl_draws_create(out DrawsHandle made);
            return made;
        });

        public long Seed => seed;

        /// <summary>It is left to the collector, as a task may be in a call when its scope ends.
        /// </summary>
        public DrawsHandle Draws => draws.Value;

        /// <summary>A reader is kept, as it holds the listing and the position.</summary>
        public OpHandle Reader(OperatorCall call)
        {
            string key = call.Key;
            lock (readers)
            {
                return readers.GetValueOrDefault(key) ?? (readers[key] = call.CreateOp(0));
            }
        }

        public void Dispose()
        {
            lock (readers)
            {
                foreach (OpHandle reader in readers.Values) reader.Dispose();
            }
        }
    }
}
