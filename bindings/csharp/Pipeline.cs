// Pipelines: running, epochs and checkpoints.
using System.Collections;
using System.ComponentModel;
using System.Diagnostics.CodeAnalysis;
using System.Text.Json;
using Feedline.Interop;

namespace Feedline;

/// <summary>Runs a <see cref="Graph"/> ahead of its caller. One thread may feed while another
/// runs. <c>foreach</c> goes through one epoch.</summary>
/// <remarks>Each warning goes once to <see cref="System.Diagnostics.Trace"/>, and to standard error
/// if the program has not changed that log's listeners.</remarks>
public sealed partial class Pipeline : IEnumerable<Outputs>, IDisposable
{
    private const long Forever = -1;

    // Years. With no timeout at all, the library may compute a long step on the caller's thread,
    // which would then not notice a token.
    private const long AlmostForever = 1L << 39;

    private const long PipelineBytes = 16L << 20; // A guess at its stacks and queues.

    private readonly PipelineHandle handle;
    private readonly FunctionServers functions;
    private int disposed;
    private volatile bool cancelled;
    private long warningsLogged;

    private delegate int TakeStep(out OutputsHandle outputs);

    /// <summary>Lists the readers' files and starts prefetching.</summary>
    /// <param name="graph">It is not needed afterwards.</param>
    /// <param name="options">They override the graph's. One or the other must have a batch size.
    /// </param>
    /// <param name="cancellationToken">Ends a wait for storage.</param>
    public Pipeline(
        Graph graph, PipelineOptions? options = null, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(graph);
        using ArgsHandle args = (options ?? new()).ToHandle();
        try
        {
            using var check = new InterruptCheck(cancellationToken);
            Native.fdl_pipeline_create(graph.Handle, args, out handle);
        }
        finally
        {
            WarningLog.WriteThoseOfProcess();
        }
        handle.CountMemory(PipelineBytes);
        fdl_pipeline_props props = Props;
        DeviceName = Utf8.Decode(props.device_name);
        InputNames = Utf8.Decode(props.input_names, props.num_inputs).AsReadOnly();
        OutputNames = Utf8.Decode(props.output_names, props.num_outputs).AsReadOnly();
        ClassNames = Utf8.Decode(props.class_names, props.num_classes).AsReadOnly();
        try
        {
            LogNewWarnings();
            string[] needed = HostFunction.NamesAmong(GetStats().GetProperty("nodes"));
            functions = new FunctionServers(handle, DeviceId, needed, graph.Functions);
        }
        catch
        {
            handle.Dispose();
            throw;
        }
    }

    /// <summary>For programs compiled against an earlier release.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public Pipeline(Graph graph, PipelineOptions? options) : this(graph, options, default) { }

    /// <summary>The most samples in a batch.</summary>
    public int BatchSize => (int)Props.batch_size;

    /// <summary>The threads that read and do per-sample host work.</summary>
    public int NumThreads => (int)Props.num_threads;

    /// <summary>The GPU, or null if no node runs on one.</summary>
    public int? DeviceId => (int?)Known(Props.device_id);

    /// <summary>The card's name, or "CPU".</summary>
    public string DeviceName { get; }

    /// <summary>The samples in the data set, or null without a reader.</summary>
    public long? NumSamples => Known(Props.num_samples);

    /// <summary>The samples that this shard delivers in an epoch, without padding; or null without
    /// a reader.</summary>
    public long? ShardSamples => Known(Props.shard_samples);

    /// <summary>The steps in an epoch, or null without a reader.</summary>
    public long? NumSteps => Known(Props.num_steps);

    /// <summary>The epoch of the next iteration.</summary>
    public long Epoch => Props.epoch;

    /// <summary>The step of the next iteration, in its epoch.</summary>
    public long Step => Props.step;

    /// <summary>The names of the external inputs.</summary>
    public IReadOnlyList<string> InputNames { get; }

    /// <summary>The names of the outputs.</summary>
    public IReadOnlyList<string> OutputNames { get; }

    /// <summary>What the labels stand for, if the first reader reads a folder for each class.
    /// </summary>
    public IReadOnlyList<string> ClassNames { get; }

    /// <summary>What has been passed over, assumed or slowed down so far, oldest first.</summary>
    public IReadOnlyList<string> Warnings
    {
        get
        {
            LogNewWarnings();
            using NativeHandle.Lease lease = Handle.Hold();
            fdl_pipeline_props props = Props;
            return Utf8.Decode(props.warnings, props.num_warnings).AsReadOnly();
        }
    }

    private PipelineHandle Handle
    {
        get
        {
            ObjectDisposedException.ThrowIf(handle.IsClosed, this);
            return handle;
        }
    }

    private unsafe fdl_pipeline_props Props
    {
        get
        {
            fdl_pipeline_props props = new() { struct_size = sizeof(fdl_pipeline_props) };
            Native.fdl_pipeline_info(Handle, &props);
            return props;
        }
    }

    /// <summary>Delivers the next iteration, going on from epoch to epoch. Dispose of the result.
    /// </summary>
    /// <param name="cancellationToken">Ends the wait, and leaves the pipeline as it was.</param>
    /// <exception cref="FeedlineException">The iteration failed, and the next call gets the next
    /// one; or <see cref="Status.NoData"/> or <see cref="Status.End"/>.</exception>
    public Outputs Run(CancellationToken cancellationToken = default) =>
        RunUnlessCancelled(null, [], cancellationToken)!;

    /// <summary>Like <see cref="Run"/>, but returns false if the time runs out or an input that
    /// does not block has not been fed.</summary>
    public bool TryRun(TimeSpan timeout, [NotNullWhen(true)] out Outputs? outputs)
    {
        bool forever = timeout == Timeout.InfiniteTimeSpan;
        if (!forever) ArgumentOutOfRangeException.ThrowIfLessThan(timeout, TimeSpan.Zero);
        long milliseconds = forever ? Forever : (long)Math.Ceiling(timeout.TotalMilliseconds);
        outputs = RunUnless(null, milliseconds, Native.FDL_TIMEOUT, Native.FDL_NO_DATA);
        return outputs is not null;
    }

    /// <summary>Runs to the end of the current epoch, or of the inputs. After a loop that was left
    /// early, by an exception too, it begins with the next epoch.</summary>
    /// <remarks>Each step's outputs are disposed when the loop moves on. To keep a batch for
    /// longer, <see cref="Batch.Retain"/> it.</remarks>
    public IEnumerator<Outputs> GetEnumerator()
    {
        Native.fdl_pipeline_begin_loop(Handle, 0, out long epoch);
        LogNewWarnings();
        while (RunUnless(epoch, Forever, Native.FDL_END) is { } outputs)
        {
            using (outputs) yield return outputs;
            // The loop's body may have disposed of the pipeline, or moved it back into this epoch.
            if (outputs.IsLastInEpoch) yield break;
        }
    }

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <summary>Moves to the start of an epoch. What was fed but not delivered is
    /// dropped.</summary>
    public void SetEpoch(long epoch)
    {
        Native.fdl_pipeline_set_epoch(Handle, epoch);
        LogNewWarnings();
    }

    /// <summary>The place of the next iteration, as text for <see cref="Restore"/>.</summary>
    public string Checkpoint()
    {
        Native.fdl_pipeline_checkpoint(Handle, out nint json);
        return Utf8.Decode(json);
    }

    /// <summary>Continues from a checkpoint, on any number of shards and at any batch size. One of
    /// another data set is refused, and so is one of another graph without
    /// <see cref="PipelineOptions.AllowChangedGraph"/>. <see cref="PipelineOptions.Checkpoint"/>
    /// starts a new pipeline there instead, which reads nothing from before that place.</summary>
    public void Restore(string checkpoint)
    {
        ArgumentNullException.ThrowIfNull(checkpoint);
        Native.fdl_pipeline_restore(Handle, checkpoint);
        LogNewWarnings();
    }

    /// <summary>Where each node ran and for how long, who waited for whom, bytes copied and memory
    /// held.</summary>
    public JsonElement GetStats()
    {
        Native.fdl_pipeline_stats(Handle, out nint json);
        return Library.ParseJson(json);
    }

    /// <summary>Makes every waiting and later call to feed or run throw
    /// <see cref="OperationCanceledException"/>. It is final.</summary>
    public void Cancel()
    {
        cancelled = true;
        Native.fdl_pipeline_cancel(Handle);
        functions.Cancel();
    }

    /// <summary>Cancels the pipeline and ends its threads. Its outputs live on. A host function
    /// that is running gets two seconds to return, and is then left behind with a warning.
    /// </summary>
    public void Dispose()
    {
        // A call that is waiting holds the handle, so releasing it would not wake that call.
        if (Interlocked.Exchange(ref disposed, 1) != 0) return;
        using (handle)
        {
            Cancel();
            LogNewWarnings();
        }
        functions.WaitForRunningCalls();
    }

    private static long? Known(long value) => value < 0 ? null : value;

    /// <summary>When the process exits, the library cancels what is left. An exception on a
    /// background thread would turn that exit into a crash, so the thread waits for the end.
    /// </summary>
    private int UnlessExiting(int status)
    {
        if (status == Native.FDL_CANCELLED && !cancelled) Thread.Sleep(Timeout.Infinite);
        return status;
    }

    private Outputs? RunUnlessCancelled(long? loopEpoch, int[] expected, CancellationToken token)
    {
        using var check = new InterruptCheck(token);
        return RunUnless(loopEpoch, token.CanBeCanceled ? AlmostForever : Forever, expected);
    }

    private Outputs? RunUnless(long? loopEpoch, long milliseconds, params int[] expected) =>
        Deliver(
            (out OutputsHandle outputs) => loopEpoch is long epoch
                ? Native.fdl_pipeline_run_in_loop(Handle, epoch, milliseconds, out outputs)
                : Native.fdl_pipeline_run(Handle, milliseconds, out outputs),
            expected);

    /// <summary>Returns null for the expected statuses, and throws for the others.</summary>
    private Outputs? Deliver(TakeStep take, params int[] expected)
    {
        OutputsHandle? delivered = null;
        try
        {
            int status = take(out delivered);
            if (expected.Contains(status)) return null;
            Errors.ThrowUnlessOk(UnlessExiting(status));
            return new Outputs(delivered, OutputNames);
        }
        catch (FeedlineException error) when (functions.CauseOf(error) is { } cause)
        {
            throw new FeedlineException(error.Status, error.Message, cause);
        }
        finally
        {
            delivered?.Dispose();
            LogNewWarnings();
        }
    }

    private void LogNewWarnings()
    {
        WarningLog.WriteThoseOfProcess();
        Array.ForEach(TakeNewWarnings(), WarningLog.Write);
    }

    private string[] TakeNewWarnings()
    {
        if (handle.IsClosed) return [];
        try
        {
            using NativeHandle.Lease lease = handle.Hold();
            while (true)
            {
                long logged = Volatile.Read(ref warningsLogged);
                fdl_pipeline_props props = Props;
                long count = props.num_warnings;
                if (count == logged) return [];
                if (Interlocked.CompareExchange(ref warningsLogged, count, logged) == logged)
                {
                    return Utf8.Decode(props.warnings, count)[(int)logged..];
                }
            }
        }
        catch (ObjectDisposedException)
        {
            return []; // By another thread, just now. Dispose has logged them.
        }
    }
}
