// What one iteration of a pipeline delivers.
using System.Collections;
using Feedline.Interop;

namespace Feedline;

/// <summary>The batches of one iteration, which it owns: <c>var (images, labels) = outputs;</c>.
/// Those on the GPU may still be being written; see <see cref="Batch.Wait(nint?, bool)"/>.
/// </summary>
public sealed unsafe class Outputs : IReadOnlyList<Batch>, IDisposable
{
    private readonly Batch[] batches;

    /// <summary>The caller keeps the handle alive, and releases it.</summary>
    internal Outputs(OutputsHandle handle, IReadOnlyList<string> names)
    {
        fdl_outputs_props props = new() { struct_size = sizeof(fdl_outputs_props) };
        Native.fdl_outputs_info(handle, &props);
        (Names, Epoch, Step) = (names, props.epoch, props.step);
        (IsLastInEpoch, NumPadding) = (props.last_in_epoch != 0, (int)props.num_padding);
        var places = new int[props.num_places];
        for (int i = 0; i < places.Length; i++) places[i] = (int)props.places[i];
        (Tag, Places) = (props.tag, places);

        batches = new Batch[props.num_outputs];
        for (int i = 0; i < batches.Length; i++)
        {
            Native.fdl_outputs_get(handle, i, out BatchHandle batch);
            batches[i] = new Batch(batch) { IsOutput = true };
        }
        var skipped = new SkippedSample[props.num_skipped];
        for (int i = 0; i < skipped.Length; i++)
        {
            fdl_skipped_props sample = new() { struct_size = sizeof(fdl_skipped_props) };
            Native.fdl_outputs_skipped(handle, i, &sample);
            skipped[i] = new SkippedSample(sample);
        }
        Skipped = skipped;
    }

    /// <summary>The number of outputs.</summary>
    public int Count => batches.Length;

    /// <summary>The names of the outputs.</summary>
    public IReadOnlyList<string> Names { get; }

    /// <summary>The epoch, from 0.</summary>
    public long Epoch { get; }

    /// <summary>The step in the epoch, from 0.</summary>
    public long Step { get; }

    /// <summary>Whether the epoch ends with this step.</summary>
    public bool IsLastInEpoch { get; }

    /// <summary>The samples at the end of each batch that only repeat another.</summary>
    public int NumPadding { get; }

    /// <summary>The tag that the step was fed with, or 0.</summary>
    public long Tag { get; }

    /// <summary>For each sample of the outputs, where it stood in the step, and so in the batches
    /// that were fed. The places that are missing are those of <see cref="Skipped"/>.</summary>
    public IReadOnlyList<int> Places { get; }

    /// <summary>The samples left out under <see cref="OnError.Skip"/>.</summary>
    public IReadOnlyList<SkippedSample> Skipped { get; }

    /// <summary>An output by its place.</summary>
    public Batch this[int index] => (uint)index < batches.Length
        ? batches[index]
        : throw new ArgumentOutOfRangeException(nameof(index), index, Listing);

    /// <summary>An output by its name.</summary>
    public Batch this[string name]
    {
        get
        {
            for (int i = 0; i < Count; i++)
            {
                if (Names[i] == name) return batches[i];
            }
            throw new KeyNotFoundException($"No output is named '{name}'. {Listing}");
        }
    }

    private string Listing => $"The outputs are: {string.Join(", ", Names)}.";

    /// <summary>Takes apart exactly two outputs.</summary>
    public void Deconstruct(out Batch first, out Batch second) =>
        (first, second) = (Exactly(2)[0], batches[1]);

    /// <summary>Takes apart exactly three outputs.</summary>
    public void Deconstruct(out Batch first, out Batch second, out Batch third) =>
        (first, second, third) = (Exactly(3)[0], batches[1], batches[2]);

    /// <summary>Takes apart exactly four outputs.</summary>
    public void Deconstruct(out Batch first, out Batch second, out Batch third, out Batch fourth) =>
        (first, second, third, fourth) = (Exactly(4)[0], batches[1], batches[2], batches[3]);

    /// <inheritdoc/>
    public IEnumerator<Batch> GetEnumerator() => batches.AsEnumerable().GetEnumerator();

    IEnumerator IEnumerable.GetEnumerator() => GetEnumerator();

    /// <summary>Disposes of the batches.</summary>
    public void Dispose() => Array.ForEach(batches, batch => batch.Dispose());

    private Batch[] Exactly(int count) => Count == count
        ? batches
        : throw new InvalidOperationException($"There are not {count} outputs. {Listing}");
}
