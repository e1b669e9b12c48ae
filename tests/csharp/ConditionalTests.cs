// Blocks that run for the samples for which a condition holds.
internal static class ConditionalTests
{
    private static readonly int[] Values = [-2, 0, 1, 2, 3, 6];
    private static readonly int[] Expected = [-1202, -1000, 103, 211, 309, 615];

    public static void BlocksNestAndGiveSeveralResults()
    {
        using Pipeline pipeline = Fed(Nested);
        Same(Expected, RunOn(pipeline, Values)[0].ToArray<int>());
        Same(Expected, Nested(Numbers(Values)).ToArray<int>());

        static T Nested<T>(T x) where T : Operand<T>
        {
            var (a, b) = Fn.IfElse(
                x > 0,
                () => (Fn.IfElse(x & 1, () => x * 3, () => x + 9), x),
                () => (x, x - 10));
            return Fn.IfElse<T>(x, () => [a + 100 * b], () => [100 * b])[0];
        }
    }

    public static void EagerBlocksDisposeOnlyTheResultsThatTheyMade()
    {
        using Batch x = Numbers(Values);
        Batch? made = null;
        Fn.IfElse(x, () => made = -x, () => x).Dispose();
        Throws<ObjectDisposedException>(() => made!.ToArray<int>());
        Same(Values, x.ToArray<int>());
    }

    public static void ABlockGetsOnlyItsOwnSamplesButAnInputIsFedAll()
    {
        // The other samples are outside the table.
        using Pipeline pipeline = Fed(x => Fn.IfElse(
            (x >= 0) & (x < 2),
            () => Fn.Subscript(Fn.Stack([x + 50, x + 60]), "?", [x]),
            () => Fn.ExternalSource(x.Graph, name: "y")));
        pipeline.Feed("y", -Numbers(Values));
        Same([2, 50, 61, -2, -3, -6], RunOn(pipeline, Values)[0].ToArray<int>());
    }

    public static void DrawsAndReadersInABlockAreThoseOfTheWholeBatch()
    {
        using var folder = Folder.OfPictures(12);
        using Batch x = Numbers(Values);
        int[][] whole = Steps(Draw), merged = Steps(() => Fn.IfElse(x, Draw, () => x));
        for (int step = 0; step < 2; step++)
        {
            whole[step][1] = 0;
            Same(whole[step], merged[step]);
        }

        Batch Draw() =>
            Fn.Random.Uniform(Values.Length, range: (1, 999), dtype: DType.Int32) +
            1000 * Fn.Reshape(
                Fn.Readers.File(Values.Length, fileRoot: folder.Path).Labels,
                shape: Array.Empty<int>());

        static int[][] Steps(Func<Batch> step)
        {
            using var scope = new EagerScope { Seed = 5 };
            return [step().ToArray<int>(), step().ToArray<int>()];
        }
    }

    public static void MistakesAreRefusedAndLeaveNoBlockOpen()
    {
        using Batch x = Numbers(Values);
        Throws<ArgumentException>(() => Fn.IfElse<Batch>(x, () => [x], () => []), "1 results");
        Throws<ArgumentException>(() => Fn.IfElse(x, () => (Batch)null!, () => x), "is null");
        Fails(Status.WrongType, () => Fn.IfElse(x, () => x * 0.5, () => x), "one branch gives");
        Throws<ArgumentException>(
            () => Fn.IfElse(x, () => Fn.Call<Batch>("copy", [x], ("when", true))[0], () => x),
            "nest another IfElse");
        Same(Values.Select(value => value + 1), (x + 1).ToArray<int>());
    }
}
