// Hands each batch to native code as a pointer and a shape, with no copy.
//
// usage: ZeroCopy FOLDER
//
// model.c stands in for an inference engine. ONNX Runtime takes the same things:
//
//     OrtValue.CreateTensorValueWithData(memoryInfo, TensorElementType.Float,
//         images.GetShape(), images.DataPointer, images.ByteCount)
//
// For an engine on the GPU, decode with Device.Gpu and pass the engine's stream to Wait.
using System.Runtime.InteropServices;
using Feedline;

if (args is not [string folder])
{
    Console.Error.WriteLine("usage: ZeroCopy FOLDER");
    return 2;
}

try
{
    using var graph = new Graph();
    Node image = Fn.Decoders.Image(Fn.Readers.File(graph, fileRoot: folder).Data);
    graph.SetOutputs(Fn.CropMirrorNormalize(Fn.Resize(image, size: (224, 224)), std: 255));

    using var pipeline = new Pipeline(graph, new() { BatchSize = 32 });
    foreach (Outputs outputs in pipeline)
    {
        // The loop holds the batch until its next turn, and so keeps the pointer valid.
        Batch images = outputs[0];
        images.Wait();
        long[] shape = images.GetShape();
        var scores = new float[images.Count];
        Brightness(images.DataPointer, shape, shape.Length, scores);
        foreach (var (sample, score) in images.Zip(scores))
        {
            Console.WriteLine($"{score:F3} {sample.Origin}");
        }
    }
    return 0;
}
catch (FeedlineException error)
{
    Console.Error.WriteLine($"error: {error.Message}");
    return 1;
}

[DllImport("model", EntryPoint = "brightness")]
static extern void Brightness(nint data, long[] shape, int rank, [Out] float[] scores);
