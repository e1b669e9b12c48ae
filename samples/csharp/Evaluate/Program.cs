// Prepares a folder of photos for evaluating a classifier, on the GPU if there is one.
//
// usage: Evaluate FOLDER
using System.Runtime.InteropServices;
using Feedline;

if (args is not [string folder])
{
    Console.Error.WriteLine("usage: Evaluate FOLDER");
    return 2;
}

try
{
    using var graph = new Graph();
    var (file, label) = Fn.Readers.File(graph, fileRoot: folder);
    Node image = Fn.Decoders.Image(file, device: Device.Auto);
    image = Fn.Resize(image, resizeShorter: 256);
    image = Fn.CropMirrorNormalize(
        image, crop: (224, 224), mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]);
    graph.SetOutputs(image, label);

    using var pipeline = new Pipeline(graph, new() { BatchSize = 32 });
    Console.WriteLine($"{pipeline.NumSamples} photos on {pipeline.DeviceName}");

    var checksum = new Crc32();
    foreach (var (images, labels) in pipeline)
    {
        checksum.Add<float>(images.ToArray<float>());
        checksum.Add<int>(labels.ToArray<int>());
    }
    Console.WriteLine($"checksum: {checksum.Value:x8}");
    return 0;
}
catch (FeedlineException error)
{
    Console.Error.WriteLine($"error: {error.Message}");
    return 1;
}

// zlib's CRC-32, which .NET has only in a separate package.
internal sealed class Crc32
{
    private static readonly uint[] Table = [.. Enumerable.Range(0, 256).Select(Remainder)];

    public uint Value { get; private set; }

    public void Add<T>(ReadOnlySpan<T> elements) where T : unmanaged
    {
        uint crc = ~Value;
        foreach (byte next in MemoryMarshal.AsBytes(elements))
        {
            crc = Table[(byte)crc ^ next] ^ (crc >> 8);
        }
        Value = ~crc;
    }

    private static uint Remainder(int index)
    {
        uint crc = (uint)index;
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc % 2 * 0xEDB88320);
        return crc;
    }
}
