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
