// Concurrent requests share one pipeline, which has a step written in C#. A bad request fails
// alone.
//
// usage: Serving IMAGE...
using Feedline;

var brightness = HostFunction.PerSample(call =>
{
    byte[] pixels = call.Inputs[0].ToArray<byte>();
    double mean = pixels.Average(pixel => pixel);
    return mean > 0 ? Sample.From([mean], []) : throw new BadSampleException("it is all black");
});

using var graph = new Graph();
Node image = Fn.Decoders.Image(Fn.ExternalSource(graph, name: "file"));
graph.SetOutputs(brightness.Apply([Fn.Resize(image, size: (32, 32))], name: "brightness"));
using var pipeline = new Pipeline(graph, new() { BatchSize = 1 });

foreach (string line in await Task.WhenAll(args.Select(Answer))) Console.WriteLine(line);

async Task<string> Answer(string path)
{
    using var file = Batch.FromSamples([await File.ReadAllBytesAsync(path)]);
    try
    {
        using Outputs outputs = await pipeline.SubmitAsync("file", file);
        return $"{path}: brightness {outputs[0].ToArray<double>()[0]:F0}";
    }
    catch (FeedlineException error) when (error.Status == Status.BadData)
    {
        return $"{path}: {error.Message}";
    }
}
