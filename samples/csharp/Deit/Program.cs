// DeiT's training recipe: RandAugment, random erasing, MixUp and CutMix.
//
// usage: Deit FOLDER
using Feedline;

if (args is not [string folder])
{
    Console.Error.WriteLine("usage: Deit FOLDER");
    return 2;
}

using var graph = new Graph();
var (file, label) = Fn.Readers.File(graph, fileRoot: folder, randomShuffle: true);
Node image = Fn.Decoders.Image(file, device: Device.Auto);
image = Fn.RandomResizedCrop(image, size: 224, interpType: InterpType.Cubic);
image = Fn.Flip(image, horizontal: Fn.Random.CoinFlip(graph));
image = Fn.RandAugment(
    image, config: "rand-m9-mstd0.5-inc1", interpType: InterpType.Cubic,
    fillValue: [124, 116, 104]);
image = Fn.CropMirrorNormalize(
    image, mean: [123.675, 116.28, 103.53], std: [58.395, 57.12, 57.375]);
image = Fn.RandomErasing(image, probability: 0.25, mode: RandomErasingMode.Pixel);
var (mixed, softLabel) = Fn.Mix(image, label, numClasses: 1000, mixupAlpha: 0.8, cutmixAlpha: 1);
graph.SetOutputs(mixed, softLabel);

using var pipeline = new Pipeline(graph, new() { BatchSize = 32, Seed = 1 });
foreach (var (images, labels) in pipeline)
{
    double mean = images.ToArray<float>().Average(value => (double)value);
    float weight = labels.ToArray<float>()[..1000].Max();
    Console.WriteLine(FormattableString.Invariant(
        $"{images.Count} images with mean {mean:F6}; the first is {weight:F4} of one class"));
}
return 0;
