// Does what exchange.c does.
using Feedline;

const string Output = "pièces 🐈";

using var own = new Graph(new() { BatchSize = 1, Seed = (1L << 62) + 4 });
own.SetOutputs((Output, Fn.Random.CoinFlip(own, shape: 64, probability: 0.3)));
File.WriteAllText(args[0], own.ToJson());

foreach (string path in args[1..])
{
    using var graph = Graph.FromJson(File.ReadAllText(path));
    using var pipeline = new Pipeline(graph);
    using Outputs outputs = pipeline.Run();
    Console.WriteLine(string.Concat(outputs[Output].ToArray<int>()));
}
