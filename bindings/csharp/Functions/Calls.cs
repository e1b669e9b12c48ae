// What a host function is given, and how it says that a sample is bad.
namespace Feedline;

/// <summary>Thrown by a function for each sample: the sample is at fault, like a damaged file. It
/// is left out under <see cref="OnError.Skip"/>, and otherwise fails its step.</summary>
public sealed class BadSampleException(string message, Exception? innerException = null)
    : Exception(message, innerException);

/// <summary>One step's work for <c>HostFunction.PerBatch</c>. Samples that have been skipped are
/// not part of it.</summary>
public sealed class BatchCall
{
    private readonly Outputs inputs;
    private readonly SortedDictionary<int, BadSampleException> badSamples = [];

    internal BatchCall(Outputs inputs, long[] seeds, CancellationToken cancellationToken) =>
        (this.inputs, Seeds, CancellationToken) = (inputs, seeds, cancellationToken);

    /// <summary>A batch for each input of the node. They are yours to change, and are disposed
    /// when the function has returned.</summary>
    public IReadOnlyList<Batch> Inputs => inputs;

    /// <summary>The number of samples, at least 1.</summary>
    public int NumSamples => Seeds.Count;

    /// <summary>A seed for each sample, as reproducible as any draw. Eager calls within the
    /// function draw from the first.</summary>
    public IReadOnlyList<long> Seeds { get; }

    /// <summary>The epoch, from 0.</summary>
    public long Epoch => inputs.Epoch;

    /// <summary>The step in the epoch, from 0.</summary>
    public long Step => inputs.Step;

    /// <summary>It is cancelled when the pipeline is, and nobody waits for the result.</summary>
    public CancellationToken CancellationToken { get; }

    /// <summary>By their places in the call, in order.</summary>
    internal IReadOnlyDictionary<int, BadSampleException> BadSamples => badSamples;

    /// <summary>Says that a sample is at fault, like a damaged file. It is left out under
    /// <see cref="OnError.Skip"/>, and otherwise fails the step. The outputs may hold anything in
    /// its place, or leave out all such samples.</summary>
    /// <param name="sample">Its index in the inputs.</param>
    /// <param name="message">What is wrong with it.</param>
    public void FailSample(int sample, string message)
    {
        ArgumentOutOfRangeException.ThrowIfNegative(sample);
        ArgumentOutOfRangeException.ThrowIfGreaterThanOrEqual(sample, NumSamples);
        ArgumentNullException.ThrowIfNull(message);
        FailSample(sample, new BadSampleException(message));
    }

    internal void FailSample(int sample, BadSampleException cause)
    {
        lock (badSamples) badSamples.TryAdd(sample, cause);
    }
}

/// <summary>One sample's work for <c>HostFunction.PerSample</c>.</summary>
public sealed class SampleCall
{
    private readonly BatchCall step;

    internal SampleCall(BatchCall step, int index)
    {
        (this.step, Seed) = (step, step.Seeds[index]);
        Inputs = [.. step.Inputs.Select(batch => batch[index])];
    }

    /// <summary>A sample for each input of the node. They are yours to change, and are valid until
    /// the function returns.</summary>
    public IReadOnlyList<Sample> Inputs { get; }

    /// <summary>As reproducible as any draw: <c>new Random((int)call.Seed)</c>. Eager calls within
    /// the function draw from it.</summary>
    public long Seed { get; }

    /// <inheritdoc cref="BatchCall.Epoch"/>
    public long Epoch => step.Epoch;

    /// <inheritdoc cref="BatchCall.Step"/>
    public long Step => step.Step;

    /// <inheritdoc cref="BatchCall.CancellationToken"/>
    public CancellationToken CancellationToken => step.CancellationToken;
}
