// From audio files to trimmed, padded log-mel features, on the GPU if there is one.
using System.Runtime.InteropServices;

internal static class SpeechTests
{
    private const int FileRate = 44_100, Rate = 16_000, Bands = 80, Step = 160, Floor = -80;

    public static void TonesInSilenceBecomeTheirMelBands()
    {
        (double Hertz, double Seconds)[] tones = [(1000, 1), (3000, 0.5)];
        using var folder = new Folder();
        foreach (var (hertz, seconds) in tones) folder.Add($"{hertz}.wav", Wave(hertz, seconds));
        using Pipeline pipeline = Features(folder.Path);
        using Outputs outputs = pipeline.Run();
        var (features, begins, lengths) = outputs;
        int frames = 1 + lengths.ToArray<int>().Max() / Step;
        Same([2, Bands, frames], features.GetShape());

        for (int clip = 0; clip < tones.Length; clip++)
        {
            // The region reaches up to one window of 2,048 samples beyond the sound.
            int begin = begins.ToArray<int>()[clip], end = begin + lengths.ToArray<int>()[clip];
            Check(Rate / 2 - begin is > 2000 and < 2100);
            Check(end - Rate * (0.5 + tones[clip].Seconds) is > 2000 and < 2100);

            float[][] bands = [.. features[clip].ToArray<float>().Chunk(frames)];
            int loudest = Enumerable.Range(0, Bands).MaxBy(band => bands[band][30]);
            double expected = Mel(tones[clip].Hertz) / Mel(Rate / 2) * (Bands + 1) - 1;
            Check(Math.Abs(loudest - expected) < 1);
            Check(bands[loudest][30] > -1 && bands[loudest][^1] == Floor);
        }
    }

    public static void BucketsHoldClipsOfSimilarDurations()
    {
        using var folder = new Folder();
        folder.Add("a.wav", Wave(1000, 1));
        byte[] pair = [.. """
            {"audio_filepath": "a.wav", "duration": 0.2, "text": ""}
            {"audio_filepath": "a.wav", "duration": 0.9, "text": ""}

            """u8];
        string manifest = folder.Add("m.json", [.. pair, .. pair, .. pair]);
        using var graph = new Graph();
        var (audio, _, _, _) = Fn.Readers.NemoAsr(graph, manifestFilepaths: [manifest]);
        graph.SetOutputs(audio);
        using var pipeline =
            new Pipeline(graph, new() { BatchSize = 8, BucketBy = "duration", MaxBatchLength = 2 });
        Same(["13", "5", "024"], pipeline.Select(o => string.Concat(o[0].Select(s => s.Index))));
    }

    public static void AManifestGivesFeaturesAndTranscripts()
    {
        using var folder = new Folder();
        folder.Add("a.wav", Wave(1000, 1));
        string manifest = folder.Add("m.json",
            [.. """{"audio_filepath": "a.wav", "offset": 0.5, "duration": 1, "text": "é"}"""u8]);
        using var graph = new Graph();
        var (audio, rate, text, _) = Fn.Readers.NemoAsr(
            graph, manifestFilepaths: [manifest], sampleRate: Rate, readSampleRate: false);
        Check(rate is null);
        Node noisy = Fn.AddNoise(audio, audio, snr: 10);
        var (features, length) = Fn.WhisperFeaturesWithLength(noisy);
        graph.SetOutputs(
            Fn.SpecAugment(features, length: length), length, Fn.KaldiFbank(noisy), text!);
        using var pipeline = new Pipeline(graph, new() { BatchSize = 1 });
        using Outputs step = pipeline.Run();
        Same([1, Bands, 3000], step[0].GetShape());
        Same([100], step[1].ToArray<int>());
        Same([1, 98, 23], step[2].GetShape());
        Same(["é"], step[3].ToStrings());
    }

    public static void APathInJsonLeadsToALabel()
    {
        using var folder = new Folder();
        folder.Add("a.cls", [.. "9\n"u8]);
        using Batch records = Batch.FromSamples<byte>([[.. """{"f": "a.cls"}"""u8]]);
        using Batch paths = Fn.Decoders.Json(records, field: "f");
        using Batch files = Fn.Io.File.Read(paths, fileRoot: folder.Path);
        using Batch labels = Fn.Decoders.Number(files);
        Same([9], labels.ToArray<int>());
        Throws<InvalidOperationException>(() => labels.ToStrings(), "expected text");
        using Batch padded = Batch.FromSamples<byte>([[97, 0], []]);
        Same(["a", ""], padded.ToStrings());
        using Batch latin = Batch.FromSamples<byte>([[233]]);
        Throws<InvalidOperationException>(() => latin.ToStrings(), "Sample 0 is not UTF-8");
    }

    private static Pipeline Features(string folder)
    {
        using var graph = new Graph();
        Node file = Fn.Readers.File(graph, fileRoot: folder).Data;
        var (audio, _) =
            Fn.Decoders.Audio(file, downmix: true, sampleRate: Rate, device: Device.Auto);
        var (begin, length) = Fn.NonsilentRegion(audio);
        audio = Fn.PreemphasisFilter(Fn.Slice(audio, begin, length, axes: 0));
        Node power = Fn.Spectrogram(audio, nfft: 512, windowLength: 400, windowStep: Step);
        Node mel = Fn.MelFilterBank(power, nfilter: Bands, sampleRate: Rate);
        Node decibels = Fn.ToDecibels(mel, cutoffDb: Floor);
        graph.SetOutputs(Fn.Pad(decibels, fillValue: Floor), begin, length);
        return new Pipeline(graph, new() { BatchSize = 2 });
    }

    /// <summary>Slaney's scale, from 1 kHz on.</summary>
    private static double Mel(double hertz) => 15 + 27 * Math.Log(hertz / 1000, 6.4);

    /// <summary>A 16-bit mono file: a tone, with half a second of silence at each end.</summary>
    private static byte[] Wave(double hertz, double seconds)
    {
        var silence = new short[FileRate / 2];
        var tone = Enumerable.Range(0, (int)(seconds * FileRate))
            .Select(i => (short)(16_000 * Math.Sin(Math.Tau * hertz * i / FileRate)));
        short[] samples = [.. silence, .. tone, .. silence];
        return
        [
            .. "RIFF"u8,
            .. Bytes(36 + 2 * samples.Length),
            .. "WAVEfmt "u8,
            .. Bytes(16),
            .. Bytes<short>(1, 1),
            .. Bytes(FileRate, 2 * FileRate),
            .. Bytes<short>(2, 16),
            .. "data"u8,
            .. Bytes(2 * samples.Length),
            .. Bytes(samples),
        ];
    }

    private static byte[] Bytes<T>(params T[] values) where T : unmanaged =>
        MemoryMarshal.AsBytes(values.AsSpan()).ToArray();
}
