// Does what behaviours.c does.
using Feedline;

const int All = 100;

Draws();
Loops();
Feeds();

static Batch Show(Batch flips)
{
    Console.WriteLine($"draws {string.Concat(flips.ToArray<int>())}");
    return flips;
}

static void Draws()
{
    using (new EagerScope { Seed = 7 })
    {
        Batch like = Show(Fn.Random.CoinFlip(64));
        Show(Fn.Random.CoinFlip(64, seed: 5));
        Show(Fn.Random.CoinFlip(64));
        Show(Fn.Random.CoinFlip(64, repeatDraws: true));
        Show(Fn.Random.CoinFlip(64, seed: 5, probability: 0.25));
        Show(Fn.Random.CoinFlip(64, seed: 5));
        foreach (Batch flips in Fn.Random.CoinFlip([like, like])) Show(flips);
        Show(Fn.Random.CoinFlip(64));
    }
    using (new EagerScope { Seed = 7 }) Show(Fn.Random.CoinFlip(64));
}

static Pipeline Make(PipelineOptions options, Func<Graph, Node[]> body)
{
    using var graph = new Graph();
    graph.SetOutputs(body(graph));
    return new Pipeline(graph, options);
}

Node Labels(Graph graph, int shards) =>
    Fn.Readers.File(graph, fileRoot: args[0], numShards: shards, shardId: shards - 1).Labels;

static void Feed(Pipeline pipeline, long[] pairs) =>
    pipeline.Feed("x", Batch.From(pairs, [pairs.Length / 2, 2]));

static void Loop(Pipeline pipeline, int most)
{
    Console.Write("loop");
    foreach (Outputs step in pipeline)
    {
        Console.Write($" {step.Epoch}.{step.Step}");
        for (int i = 0; step.Count == 2 && i < step[0].Count; i++)
        {
            long[] pair = step[0][i].ToArray<long>();
            Console.Write($"({pair[0]},{pair[1]},{step[1].ToArray<int>()[i]})");
        }
        if (--most == 0) break;
    }
    Console.WriteLine();
}

void Loops()
{
    using Pipeline reading = Make(new() { BatchSize = 3 }, graph => [Labels(graph, 1)]);
    Loop(reading, 2);
    Loop(reading, All);
    reading.Run().Dispose();
    Loop(reading, All);
    Loop(reading, 3);
    Loop(reading, 1);
    reading.SetEpoch(4);
    Loop(reading, 1);
    reading.Restore(reading.Checkpoint());
    Loop(reading, All);

    using Pipeline fed = Make(new() { BatchSize = 1 }, g => [Fn.ExternalSource(g, name: "x")]);
    for (int i = 0; i < 3; i++) Feed(fed, [0, 0]);
    fed.EndInput();
    Loop(fed, 1);
    Loop(fed, All);

    using Pipeline endless = Make(new() { BatchSize = 1 }, graph => [Fn.Random.CoinFlip(graph)]);
    Loop(endless, 2);
    Loop(endless, 1);
}

static void FeedEpoch(Pipeline pipeline)
{
    NextFeed next;
    do
    {
        next = pipeline.GetNextFeed("x");
        long first = next.FirstSample;
        Feed(pipeline, [.. next.Indices!.SelectMany((index, i) => new[] { first + i, index })]);
    } while (!next.IsLastInEpoch);
}

void Feeds()
{
    Node[] Body(Graph graph) => [Fn.ExternalSource(graph, name: "x"), Labels(graph, 2)];

    using Pipeline pipeline = Make(new() { BatchSize = 2 }, Body);
    FeedEpoch(pipeline);
    Loop(pipeline, All);
    FeedEpoch(pipeline);
    Loop(pipeline, 1);
    using Pipeline resumed =
        Make(new() { BatchSize = 3, Checkpoint = pipeline.Checkpoint() }, Body);
    FeedEpoch(resumed);
    Loop(resumed, All);
}
