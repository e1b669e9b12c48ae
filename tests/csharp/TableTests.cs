// Tables in files, and tables of arrays.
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
