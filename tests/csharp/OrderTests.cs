// The program's own indices, independent readers, and a changed graph.
internal static class OrderTests
{
    public static void TheProgramSetsEachEpochsIndicesOrBatches()
    {
        using var folder = Folder.OfPictures(8);
        using Pipeline pipeline = folder.Load(new() { BatchSize = 3, ExternalOrder = true });
        Fails(Status.NoData, () => pipeline.Run(), "epoch 0");
        Fails(Status.InvalidArgument, () => pipeline.SetIndices(0, [0, 8]), "place 1 is 8");
        pipeline.SetIndices(0, [7, 7, 1, 0]);
        pipeline.SetBatches(1, [[2], [3, 4]]);
        Equal(2, pipeline.NumSteps);
        Equal("7,7,1 0", Epoch(pipeline));
        Equal("2 3,4", Epoch(pipeline));
    }

    public static void ARankResumesOnlyWithItsIndices()
    {
        using var folder = Folder.OfPictures(8);
        using Pipeline pipeline = folder.Load(new() { BatchSize = 2, ExternalOrder = true });
        pipeline.SetIndices(0, [5, 3, 1], share: (1, 2));
        pipeline.Run().Dispose();
        pipeline.Restore(pipeline.Checkpoint());
        Fails(Status.InvalidArgument, () => pipeline.SetIndices(0, [5, 3, 1]), "on rank 1 of 2");
        pipeline.SetIndices(0, [5, 3, 1], share: (1, 2));
        Equal("1", Epoch(pipeline));
    }

    public static void AChangedGraphResumesIfThatIsAllowedAndAnIndependentReaderKeepsTheEpoch()
    {
        using Folder folder = Folder.OfPictures(8), backgrounds = Folder.OfPictures(3);
        using Pipeline first = folder.Load(new() { BatchSize = 3 });
        first.Run().Dispose();

        using var graph = new Graph();
        var (file, _) = Fn.Readers.File(graph, fileRoot: folder.Path);
        var (other, _) = Fn.Readers.File(graph, fileRoot: backgrounds.Path, independent: true);
        graph.SetOutputs(("file", file), ("background", other));
        using var changed = new Pipeline(graph, new() { BatchSize = 3, AllowChangedGraph = true });
        changed.Restore(first.Checkpoint());
        Equal("3,4,5 6,7", Epoch(changed));
    }

    private static string Epoch(Pipeline pipeline) => string.Join(
        ' ', pipeline.Select(step => string.Join(',', step[0].Select(sample => sample.Index))));
}
