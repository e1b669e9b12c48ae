// Calls a host function, and makes batches of what it returns.
namespace Feedline;

/// <summary>The outputs of one call. Dispose of it once the library has taken them.</summary>
internal sealed class Answer(int numOutputs, nint? stream) : IDisposable
{
    private readonly List<Batch> owned = [];

    // For each output. Their memory is in use until the library has taken it.
    private readonly List<Sample>[] samples =
        [.. Enumerable.Range(0, numOutputs).Select(_ => new List<Sample>())];

    /// <summary>They leave out the bad samples.</summary>
    public Batch[] Outputs { get; private set; } = [];

    public void ComputeEach(BatchCall call, Func<SampleCall, IReadOnlyList<Sample>> function)
    {
        for (int index = 0; index < call.NumSamples; index++)
        {
            call.CancellationToken.ThrowIfCancellationRequested();
            using var scope = new EagerScope { Seed = call.Seeds[index] };
            try
            {
                Sample[] results = Checked(function(new SampleCall(call, index)));
                for (int i = 0; i < numOutputs; i++) samples[i].Add(Lasting(results[i], call));
            }
            catch (BadSampleException cause)
            {
                call.FailSample(index, cause);
            }
        }
        if (call.BadSamples.Count < call.NumSamples) Outputs = [.. samples.Select(Gather)];
    }

    public void ComputeAll(BatchCall call, Func<BatchCall, IReadOnlyList<Batch>> function)
    {
        using var scope = new EagerScope { Seed = call.Seeds[0] };
        IReadOnlyList<Batch>? results;
        try
        {
            results = function(call);
        }
        catch (BadSampleException cause)
        {
            throw new InvalidOperationException(
                $"{cause.Message} (Say which sample of a batch is bad with BatchCall.FailSample.)",
                cause);
        }
        owned.AddRange(results?.OfType<Batch>() ?? []);
        if (call.BadSamples.Count == call.NumSamples) return;
        Outputs = Checked(results);
        for (int i = 0; i < numOutputs; i++)
        {
            Outputs[i].ThrowIfDisposed();
            if (call.BadSamples.Count == 0 || Outputs[i].Count != call.NumSamples) continue;
            samples[i].AddRange(Outputs[i]
                .Where((_, index) => !call.BadSamples.ContainsKey(index))
                .Select(sample => Lasting(sample, call)));
            Outputs[i] = Gather(samples[i], i);
        }
    }

    public void Dispose() => owned.ForEach(batch => batch.Dispose());

    private T[] Checked<T>(IReadOnlyList<T>? results) where T : class
    {
        if (results is null || results.Contains(null))
        {
            throw new InvalidOperationException("The function returned null.");
        }
        return results.Count == numOutputs ? [.. results] : throw new InvalidOperationException(
            $"The function returned {results.Count} outputs, but is declared with {numOutputs}.");
    }

    /// <summary>A sample that is dense and ready in the order of the stream. One of a batch of the
    /// program's is copied now, as the function may use that memory for the next sample.</summary>
    private Sample Lasting(Sample sample, BatchCall call)
    {
        if (sample.Owner is not { } owner || call.Inputs.Contains(owner)) return sample;
        Batch copy = Own(Batch.Allocate(
            sample.DType, [1, .. sample.GetShape()], sample.Layout, owner.Device, owner.DeviceId));
        // Pageable memory is not ordered by a stream, so for such a copy this thread waits.
        nint? order = owner.Device == Device.Gpu ? stream : null;
        if (order is not null) copy.Wait(order, streamOutlives: true);
        using Batch held = owner.Retain();
        held.Wait(order, streamOutlives: order is not null);
        using Batch alone = sample.Alone();
        alone.CopyTo(copy.DataPointer, copy.ByteCount, stream, sync: order is null);
        return copy[0];
    }

    private Batch Gather(List<Sample> all, int output)
    {
        Sample first = all[0];
        var kind = (first.DType, first.GetShape().Length, first.Layout, first.Device);
        if (all.Find(s => (s.DType, s.GetShape().Length, s.Layout, s.Device) != kind) is { } odd)
        {
            throw new InvalidOperationException(
                $"The samples of output {output} must agree in type, rank, layout and device, " +
                $"but one is {Text(first)} and another {Text(odd)}.");
        }
        return Own(Batch.WrapSamples(
            [.. all.Select(sample => sample.DataPointer)], first.DType,
            all.ConvertAll(sample => sample.GetShape()), first.Layout));

        static string Text(Sample sample) =>
            $"{sample.DType}{Elements.Text(sample.GetShape())} '{sample.Layout}' on " +
            $"{sample.Device}";
    }

    private Batch Own(Batch batch)
    {
        owned.Add(batch);
        return batch;
    }
}
