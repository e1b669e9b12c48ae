// The workload image-train, measured as bench/images.c does.
//
// usage: Bench FOLDER [THREADS]
using System.Diagnostics;
using System.Globalization;
using Feedline;

const int Repeats = 16, Trials = 3, MostFiles = 4096;
double trialSeconds = double.Parse(
    Environment.GetEnvironmentVariable("FEEDLINE_BENCH_SECONDS") ?? "2",
    CultureInfo.InvariantCulture);

if (args.Length is not (1 or 2))
{
    Console.Error.WriteLine("usage: Bench FOLDER [THREADS]");
    return 2;
}

string[] files;
using (var listing = new Graph())
{
    listing.SetOutputs(Fn.Readers.File(listing, fileRoot: args[0]).Labels);
    using var lister =
        new Pipeline(listing, new() { BatchSize = MostFiles, PrefetchQueueDepth = 1 });
    using Outputs all = lister.Run();
    files = [.. Enumerable.Repeat(all[0], Repeats).SelectMany(x => x).Select(x => x.Origin)];
}

using var graph = new Graph();
var (file, label) = Fn.Readers.File(graph, files: files, randomShuffle: true);
Node image = Fn.RandomResizedCrop(Fn.Decoders.Image(file, device: Device.Auto), size: (224, 224));
image = Fn.CropMirrorNormalize(
    image, mirror: Fn.Random.CoinFlip(graph),
    mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]);
graph.SetOutputs(image, label);

long? threads = args.Length > 1 ? long.Parse(args[1], CultureInfo.InvariantCulture) : null;
using var pipeline = new Pipeline(graph, new() { BatchSize = 256, NumThreads = threads });
RateOver(trialSeconds / 2);
var wall = Stopwatch.StartNew();
TimeSpan cpuStart = CpuTime();
double[] rates = [.. Enumerable.Range(0, Trials).Select(_ => RateOver(trialSeconds)).Order()];
Console.WriteLine(
    $"{"image-train from C#",-32} {rates[Trials / 2],7:F0} images/s " +
    $"({rates[0]:F0} to {rates[^1]:F0}), {pipeline.NumThreads} threads, " +
    $"{(CpuTime() - cpuStart) / wall.Elapsed:F1} cores, on {pipeline.DeviceName}");
return 0;

// Takes batches for that long, each once it is ready.
double RateOver(double seconds)
{
    var watch = Stopwatch.StartNew();
    long samples = 0;
    while (watch.Elapsed.TotalSeconds < seconds)
    {
        using Outputs outputs = pipeline.Run();
        outputs[0].Wait();
        samples += outputs[0].Count;
    }
    return samples / watch.Elapsed.TotalSeconds;
}

static TimeSpan CpuTime()
{
    using var process = Process.GetCurrentProcess();
    return process.TotalProcessorTime;
}
