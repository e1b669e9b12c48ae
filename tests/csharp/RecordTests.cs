// TFRecord and RecordIO files, with the checksums of .NET.
using System.Numerics;

internal static class RecordTests
{
    public static void TwoSetsAreStreamedAndMixed()
    {
        using var folder = new Folder();
        string[] paths = [folder.Add("a", Shard(1, 2, 3)), folder.Add("b", Shard(9))];
        folder.Add("sizes.json", [.. """{"a": 3, "b": 1}"""u8]);
        using var graph = new Graph();
        graph.SetOutputs(Fn.Readers.Tfrecord(
            graph, path: paths, features: ["n:int64[]"], stream: true, proportions: [1, 1]));
        using var pipeline = new Pipeline(graph, new() { BatchSize = 4 });
        using Outputs outputs = pipeline.Run();
        Same([1L, 2, 9, 9], outputs[0].ToArray<long>().Order());
    }

    public static void RecordIoGivesFilesAndLabels()
    {
        using var folder = new Folder();
        uint[] words = [0xCED7230A, 26, 0, BitConverter.SingleToUInt32Bits(7), 0, 0, 0, 0, 0x0504];
        string path = folder.Add("a.rec", [.. words.SelectMany(BitConverter.GetBytes)]);
        var (files, labels) = Fn.Readers.Mxnet(1, path: [path]);
        Same<byte>([4, 5], files.ToArray<byte>());
        Same([7f], labels.ToArray<float>());
    }

    /// <summary>Each record has one feature, "n".</summary>
    private static byte[] Shard(params byte[] numbers) =>
    [
        .. numbers.SelectMany(n => WithChecksum(BitConverter.GetBytes(14L))
            .Concat(WithChecksum([10, 12, 10, 10, 10, 1, (byte)'n', 18, 5, 26, 3, 10, 1, n]))),
    ];

    private static byte[] WithChecksum(byte[] bytes)
    {
        uint crc = ~bytes.Aggregate(~0u, (sum, next) => BitOperations.Crc32C(sum, next));
        uint masked = BitOperations.RotateRight(crc, 15) + 0xA282EAD8;
        return [.. bytes, .. BitConverter.GetBytes(masked)];
    }
}
