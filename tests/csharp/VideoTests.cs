// A clip of a video, by the reader and by the decoder.
using System.Text;

internal static class VideoTests
{
    // An AVI file of raw pixels, word by word. Its three frames are one pixel each, ever bluer.
    private const string Words =
        "RIFF 188 AVI_ LIST 128 hdrl LIST 116 strl strh 56 vids 0 0 0 0 1 10 0 3 0 0 0 0 0 "
        + "strf 40 40 1 1 2097153 0 0 0 0 0 0 LIST 40 movi 00db 4 10 00db 4 20 00db 4 30";

    private static byte[] BytesOf(string word) => int.TryParse(word, out int number)
        ? BitConverter.GetBytes(number)
        : Encoding.ASCII.GetBytes(word.Replace('_', ' '));

    public static void TheReaderAndTheDecoderGiveClips()
    {
        using var folder = new Folder();
        string file = folder.Add("a.avi", [.. Words.Split(' ').SelectMany(BytesOf)]);
        using var graph = new Graph();
        Check(Fn.Readers.Video(graph, filenames: [file], numFrames: 1).Labels is null);
        var read = Fn.Readers.Video(
            graph, filenames: [file], labels: 7, numFrames: 2, sampling: ClipSampling.Uniform);
        Node bytes = Fn.Readers.File(graph, files: [file]).Data;
        graph.SetOutputs(read.Video, read.Labels!, Fn.Decoders.Video(bytes, startFrame: 2));

        using var pipeline = new Pipeline(graph, new() { BatchSize = 1 });
        using Outputs step = pipeline.Run();
        Same<byte>([0, 0, 10, 0, 0, 30], step[0].ToArray<byte>());
        Same([7], step[1].ToArray<int>());
        Same<byte>([0, 0, 30], step[2].ToArray<byte>());
    }

    public static void AFedFileGivesSeveralSteps()
    {
        using var graph = new Graph();
        graph.SetOutputs(Fn.Inputs.Video(graph, sequenceLength: 2, name: "file"));
        using var pipeline = new Pipeline(graph, new() { BatchSize = 1 });
        using var file = Batch.FromSamples<byte>([[.. Words.Split(' ').SelectMany(BytesOf)]]);
        pipeline.Feed("file", file);
        foreach (byte[] frames in new byte[][] { [0, 0, 10, 0, 0, 20], [0, 0, 30] })
        {
            using Outputs step = pipeline.Run();
            Same<byte>(frames, step[0].ToArray<byte>());
        }
    }
}
