// Tables in files, of arrays, and from Arrow's C stream interface.
using System.Runtime.InteropServices;
using System.Text;

internal static class TableTests
{
    private static Table Pets(params float[] weights) =>
        Table.FromColumns(("name", new List<string> { "dog", "cat" }), ("kg", weights));

    public static void AGraphKeepsItsTableAndAnOptionReplacesIt()
    {
        using var graph = new Graph(new() { BatchSize = 2 });
        using (Table table = Pets(9, 4.5f))
        {
            graph.SetOutputs(Fn.Readers.Table(
                graph, ["name", "kg"], table: table, categories: ["name"], name: "Reader"));
        }
        using var pipeline = new Pipeline(graph);
        using Outputs step = pipeline.Run();
        Same([1, 0], step[0].ToArray<int>());
        Same([9, 4.5f], step[1].ToArray<float>());

        using Table other = Pets(1, 2);
        using var changed = new Pipeline(graph, new() { Overrides = { ["Reader.table"] = other } });
        using Outputs changedStep = changed.Run();
        Same([1f, 2], changedStep[1].ToArray<float>());
    }

    [DllImport("number_stream")] private static extern nint open_numbers(int error);
    [DllImport("number_stream")] private static extern int count_releases();

    public static void AnArrowStreamsArraysAreKeptUntilNothingHoldsTheTable()
    {
        using (var graph = new Graph(new() { BatchSize = 4 }))
        {
            using (Table table = Table.FromArrowStream(open_numbers(0)))
            {
                graph.SetOutputs(Fn.Readers.Table(graph, ["n"], table: table));
            }
            using var pipeline = new Pipeline(graph);
            using Outputs step = pipeline.Run();
            Same([10, 11, 12, 13], step[0].ToArray<int>());
            Equal(0, count_releases());
        }
        Equal(2, count_releases());

        Fails(Status.UserCode, () => Table.FromArrowStream(open_numbers(5)), "failed: no more");
        Equal(2, count_releases());
    }

    public static void ACsvFileGivesItsFilesAndLabels()
    {
        using var folder = new Folder();
        folder.Add("007.txt", Encoding.UTF8.GetBytes("seven"));
        string file = folder.Add("train.csv", Encoding.UTF8.GetBytes("id,label\n007,9\n"));
        Batch[] row;
        try
        {
            row = Fn.Readers.Table(
                1, ["id", "label"], [file], readFiles: ["id"], fileSuffix: ".txt");
        }
        catch (Exception error)
            when (error.Message.Contains("there is no ", StringComparison.Ordinal))
        {
            throw new SkippedException("no arrow module");
        }
        Equal("seven", Encoding.UTF8.GetString(row[0].ToArray<byte>()));
        Same([9L], row[1].ToArray<long>());
    }
}
