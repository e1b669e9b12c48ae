using Feedline;

using var graph = new Graph();
var (files, labels) = Fn.Readers.File(graph, fileRoot: "photos", randomShuffle: true);
Node images = Fn.Decoders.Image(files, device: Device.Auto);
graph.SetOutputs(Fn.RandomResizedCrop(images, size: 224), labels);

using var pipeline = new Pipeline(graph, new() { BatchSize = 32 });
foreach (Outputs step in pipeline) Console.WriteLine($"{step[0].Count} images");
