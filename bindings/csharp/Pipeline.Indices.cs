// Pipelines: the program's own order of the samples.
using Feedline.Interop;

namespace Feedline;

public sealed partial class Pipeline
{
    /// <summary>Sets the samples of this or a later epoch, for a pipeline with
    /// <see cref="PipelineOptions.ExternalOrder"/>. Every epoch needs them, and needs them again
    /// after a checkpoint has been restored, which refuses others than it had.</summary>
    /// <param name="epoch">The pipeline prefetches only in epochs that have their indices.</param>
    /// <param name="indices">In the data set. They may repeat some samples and leave out others.
    /// </param>
    /// <param name="share">The indices are this rank's own, so that ranks draw differently. Without
    /// it, every shard must be given the same indices, and takes its part of them.</param>
    public void SetIndices(
        long epoch, IEnumerable<long> indices, (int Rank, int NumRanks)? share = null)
    {
        ArgumentNullException.ThrowIfNull(indices);
        SendIndices(epoch, [.. indices], null, share);
    }

    /// <summary>Like <see cref="SetIndices"/>, with the indices of each batch. None may be empty,
    /// or exceed <see cref="BatchSize"/>.</summary>
    public void SetBatches(
        long epoch, IEnumerable<IEnumerable<long>> batches, (int Rank, int NumRanks)? share = null)
    {
        ArgumentNullException.ThrowIfNull(batches);
        long[][] lists = [.. batches.Select(batch => batch.ToArray())];
        long[] sizes = Array.ConvertAll(lists, list => list.LongLength);
        SendIndices(epoch, [.. lists.SelectMany(list => list)], sizes, share);
    }

    private unsafe void SendIndices(
        long epoch, long[] indices, long[]? sizes, (int Rank, int NumRanks)? share)
    {
        var arguments = new NamedArguments(
            ("batch_sizes", sizes), ("rank", share?.Rank), ("num_ranks", share?.NumRanks));
        using ArgsHandle options = arguments.ToHandle();
        fixed (long* data = indices)
        {
            Native.fdl_pipeline_set_indices(Handle, epoch, data, indices.Length, options);
        }
        LogNewWarnings();
    }
}
