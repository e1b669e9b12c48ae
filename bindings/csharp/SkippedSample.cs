// What a step reports about a sample that it left out.
using Feedline.Interop;

namespace Feedline;

/// <summary>A sample that was left out because it was bad or unfit.</summary>
public sealed class SkippedSample
{
    internal SkippedSample(fdl_skipped_props props)
    {
        (Origin, Message) = (Utf8.Decode(props.origin), Utf8.Decode(props.message));
        (Index, Status) = (props.index < 0 ? null : props.index, (Status)props.status);
        Place = (int)props.place;
    }

    /// <summary>The file it came from, or empty.</summary>
    public string Origin { get; }

    /// <summary>Its place in the data set, if it came from one.</summary>
    public long? Index { get; }

    /// <summary>Where it stood in its step, and so in the batches that were fed.</summary>
    public int Place { get; }

    /// <summary>The kind of failure.</summary>
    public Status Status { get; }

    /// <summary>The cause.</summary>
    public string Message { get; }

    /// <inheritdoc/>
    public override string ToString() => Message;
}
