// What a pipeline says about the feed that it needs next.
using Feedline.Interop;

namespace Feedline;

/// <summary>Which samples the next feed of an input has to hold; see
/// <see cref="Pipeline.GetNextFeed"/>.</summary>
public sealed class NextFeed
{
    internal unsafe NextFeed(fdl_feed_props props)
    {
        (Epoch, Step) = (props.epoch, props.step);
        (NumSamples, FirstSample) = ((int)props.num_samples, props.first_sample);
        (IsOnlyPadding, IsLastInEpoch) = (props.only_padding != 0, props.last_in_epoch != 0);
        if (props.indices is not null || NumSamples == 0)
        {
            Indices = new ReadOnlySpan<long>(props.indices, NumSamples).ToArray().AsReadOnly();
        }
    }

    /// <summary>The epoch of the step that the feed is for.</summary>
    public long Epoch { get; }

    /// <summary>The place of that step in its epoch.</summary>
    public long Step { get; }

    /// <summary>How many samples to feed. Without a reader it is the batch size, and fewer will do.
    /// </summary>
    public int NumSamples { get; }

    /// <summary>How many of this shard's samples come before them in the epoch.</summary>
    public long FirstSample { get; }

    /// <summary>Whether the shard has run out, so that the one sample is only there to be repeated.
    /// </summary>
    public bool IsOnlyPadding { get; }

    /// <summary>Whether a reader ends the epoch with this step.</summary>
    public bool IsLastInEpoch { get; }

    /// <summary>The samples' places in the data set, or null if there is neither a reader nor an
    /// input with a length.</summary>
    public IReadOnlyList<long>? Indices { get; }
}
