// Feeding a pipeline's external inputs.
using System.ComponentModel;
using Feedline.Interop;

namespace Feedline;

public sealed partial class Pipeline
{
    /// <summary>Which samples the next feed of an input has to hold. Beside a reader, that is how
    /// an input follows the reader's shuffle, shard and checkpoint.</summary>
    public unsafe NextFeed GetNextFeed(string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        fdl_feed_props props = new() { struct_size = sizeof(fdl_feed_props) };
        Native.fdl_pipeline_next_feed(Handle, name, &props);
        return new NextFeed(props);
    }

    /// <summary>Queues a batch for an external input. The batch stays yours, and may be disposed at
    /// once.</summary>
    /// <param name="name">The <c>name</c> of an <c>ExternalSource</c> node.</param>
    /// <param name="batch">0 to <see cref="BatchSize"/> samples, in any memory.</param>
    /// <param name="stream">A <c>cudaStream_t</c>. The data is read after the work now queued on
    /// it, and later work on it may overwrite the data. With null it has been read on
    /// return.</param>
    /// <param name="options">Whether to wait or to copy, and whether the epoch ends here.</param>
    /// <param name="cancellationToken">Ends the wait of a blocking input for room.</param>
    /// <exception cref="FeedlineException"><see cref="Status.QueueFull"/>, unless the input is
    /// blocking. A refused feed changes nothing.</exception>
    public void Feed(
        string name, Batch batch, nint? stream = null, FeedOptions options = FeedOptions.None,
        CancellationToken cancellationToken = default)
    {
        using var check = new InterruptCheck(cancellationToken);
        Errors.ThrowUnlessOk(SetInput(name, batch, stream, (uint)options));
    }

    /// <summary>For programs compiled against an earlier release.</summary>
    [EditorBrowsable(EditorBrowsableState.Never)]
    public void Feed(string name, Batch batch, nint? stream, FeedOptions options) =>
        Feed(name, batch, stream, options, default);

    /// <summary>Like <c>Feed</c>, but returns false at once if the input's queue is full.
    /// </summary>
    public bool TryFeed(
        string name, Batch batch, nint? stream = null, FeedOptions options = FeedOptions.None)
    {
        int status = SetInput(name, batch, stream, (uint)options | Native.FDL_FEED_NO_WAIT);
        return status != Native.FDL_QUEUE_FULL && Errors.ThrowUnlessOk(status) == Native.FDL_OK;
    }

    /// <summary>Queues batches for several inputs as one step, all of them or none:
    /// <c>Feed([("image", images), ("size", sizes)], tag: 7)</c>.</summary>
    /// <param name="inputs">Each input's name and batch. They have equal numbers of samples.
    /// </param>
    /// <param name="stream">As for one input.</param>
    /// <param name="options">Whether to wait or to copy, and whether the epoch ends here.</param>
    /// <param name="tag">It comes back as <see cref="Outputs.Tag"/>, or in the step's error.
    /// </param>
    /// <param name="cancellationToken">Ends the wait of a blocking input for room.</param>
    /// <exception cref="FeedlineException"><see cref="Status.QueueFull"/>, unless the inputs are
    /// blocking. A refused feed changes nothing.</exception>
    public void Feed(
        IEnumerable<(string Name, Batch Batch)> inputs, nint? stream = null,
        FeedOptions options = FeedOptions.None, long tag = 0,
        CancellationToken cancellationToken = default) =>
        FeedAndWait(Listed(inputs), tag, stream, (uint)options, cancellationToken);

    /// <summary>Like <c>Feed</c>, but returns false at once if an input's queue is full.</summary>
    public bool TryFeed(
        IEnumerable<(string Name, Batch Batch)> inputs, nint? stream = null,
        FeedOptions options = FeedOptions.None, long tag = 0)
    {
        uint flags = (uint)options | Native.FDL_FEED_NO_WAIT;
        int status = SetInputs(Listed(inputs), tag, stream, flags, out _);
        return status != Native.FDL_QUEUE_FULL && Errors.ThrowUnlessOk(status) == Native.FDL_OK;
    }

    /// <summary>Says, for good, that an input gets no more feeds; with null, that none does.
    /// </summary>
    public void EndInput(string? name = null) => Native.fdl_pipeline_end_input(Handle, name);

    private static (string Name, Batch Batch)[] Listed(IEnumerable<(string, Batch)> inputs)
    {
        ArgumentNullException.ThrowIfNull(inputs);
        (string Name, Batch Batch)[] listed = [.. inputs];
        return Array.Exists(listed, input => input.Name is null || input.Batch is null)
            ? throw new ArgumentException("Each input needs a name and a batch.", nameof(inputs))
            : listed;
    }

    /// <summary>Returns the ticket, if the flags ask for one.</summary>
    private long FeedAndWait(
        (string Name, Batch Batch)[] inputs, long tag, nint? stream, uint flags,
        CancellationToken cancellationToken)
    {
        using var check = new InterruptCheck(cancellationToken);
        Errors.ThrowUnlessOk(SetInputs(inputs, tag, stream, flags, out long ticket));
        return ticket;
    }

    private int SetInput(string name, Batch batch, nint? stream, uint flags)
    {
        ArgumentNullException.ThrowIfNull(name);
        ArgumentNullException.ThrowIfNull(batch);
        return UnlessExiting(Native.fdl_pipeline_set_external_input(
            Handle, name, batch.Handle, stream ?? Streams.None, flags));
    }

    private unsafe int SetInputs(
        (string Name, Batch Batch)[] inputs, long tag, nint? stream, uint flags, out long ticket)
    {
        Batch[] batches = Array.ConvertAll(inputs, input => input.Batch);
        fixed (nint* raw = Batch.RawHandles(batches))
        {
            int status = Native.fdl_pipeline_feed(
                Handle, raw, Array.ConvertAll(inputs, input => input.Name), inputs.Length,
                stream ?? Streams.None, flags, tag, out ticket);
            GC.KeepAlive(batches);
            return UnlessExiting(status);
        }
    }
}
