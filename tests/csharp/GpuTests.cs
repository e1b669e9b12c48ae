// Device pointers, streams and events. A delayed stream makes each race certain.
internal static class GpuTests
{
    // Reused memory must not hold the right answer from an earlier test.
    private static int fresh = 100;

    public static void ADevicePointerIsReadInStreamOrder()
    {
        using Cuda producer = new();
        using Pipeline pipeline = Fed(x => x + 1, device: Device.Gpu);
        using Outputs outputs = FeedLate(pipeline, producer, 7);
        producer.Fill(-1);
        Check(producer.IsBusy);
        Equal((Device.Gpu, (int?)0), (outputs[0].Device, outputs[0].DeviceId));
        AllAre(8, outputs[0].ToArray<int>());
        AllAre(8, outputs[0][3].ToArray<int>());
        Throws<InvalidOperationException>(() => outputs[0].WithSpan<int>(_ => { }), "GPU");
    }

    public static void WithoutItsStreamAFeedSeesOldData()
    {
        using Cuda producer = new();
        using Pipeline pipeline = Fed(device: Device.Gpu);
        using Batch batch = producer.Wrap();
        producer.Delay();
        producer.Fill(7);
        pipeline.Feed("x", batch);
        AllAre(0, pipeline.Run()[0].ToArray<int>());
    }

    public static void ASynchronousFeedReturnsOnceItHasRead()
    {
        using Cuda producer = new(), other = new();
        using Pipeline pipeline = Fed(device: Device.Gpu);
        using Batch batch = producer.Wrap(), zeros = other.Wrap();
        producer.Delay();
        producer.Fill(7);
        pipeline.Feed("x", batch, producer.Stream, FeedOptions.Sync);
        zeros.CopyTo(producer.Buffer, zeros.ByteCount);
        AllAre(7, pipeline.Run()[0].ToArray<int>());
    }

    public static void MemoryUsedInPlaceIsReleasedAfterItsLastRead()
    {
        using Cuda producer = new();
        using Pipeline pipeline = Fed(x => x + 1, device: Device.Gpu);
        int releases = 0;
        producer.Delay();
        producer.Fill(7);
        using (Batch batch = producer.Wrap(onRelease: () => releases++))
        {
            pipeline.Feed("x", batch, producer.Stream, FeedOptions.NoCopy);
        }
        Library.RunReleaseCallbacks();
        Equal(0, releases);
        using (Outputs outputs = pipeline.Run()) AllAre(8, outputs[0].ToArray<int>());
        Eventually(() => releases == 1);
    }

    public static void AConsumerWaitsOnTheEvent() => Consume((batch, consumer) =>
    {
        Check(!Cuda.IsDone(batch.Event));
        consumer.WaitFor(batch.Event);
        consumer.CopyFrom(batch.DataPointer);
    });

    public static void AConsumerThatWaitsMayDisposeAtOnce() => Consume((batch, consumer) =>
    {
        batch.Wait(consumer.Stream);
        consumer.CopyFrom(batch.DataPointer);
        batch.Dispose();
    });

    public static void SoMayOneThatPromisesItsStreamOutlives() => Consume((batch, consumer) =>
    {
        batch.Wait(consumer.Stream, streamOutlives: true);
        consumer.CopyFrom(batch.DataPointer);
        batch.Dispose();
    });

    public static void AStreamMayBeDestroyedBeforeABatchThatWaitedOnItIsDisposed()
    {
        using Cuda producer = new();
        using Pipeline pipeline = Fed(x => x + 1, device: Device.Gpu);
        for (int step = 0; step < 32; step++)
        {
            producer.Fill(++fresh);
            using (Batch batch = producer.Wrap()) pipeline.Feed("x", batch, producer.Stream);
            using Outputs outputs = pipeline.Run();
            using Cuda consumer = new(); // It is disposed first, which destroys its stream.
            outputs[0].Wait(consumer.Stream);
            consumer.CopyFrom(outputs[0].DataPointer);
            AllAre(fresh + 1, consumer.Read());
        }
    }

    public static void ACopyIsOrderedOnTheConsumersStream() => Consume((batch, consumer) =>
    {
        consumer.Fill(-1);
        batch.CopyTo(consumer.Buffer, batch.ByteCount, consumer.Stream);
        batch.Dispose();
    });

    public static void EagerCallsAreQueuedOnTheScopesStream()
    {
        using Cuda cuda = new();
        using var scope = new EagerScope { Stream = cuda.Stream, DeviceId = 0 };
        using Batch input = cuda.Wrap();
        (input * 2).Dispose();
        cuda.Delay();
        cuda.Fill(7);
        using Batch doubled = input * 2;
        Check(!Cuda.IsDone(doubled.Event));
        using Batch onHost = doubled.Cpu();
        AllAre(14, onHost.WithSpan((Span<int> all) => all.ToArray()));
        Equal(Device.Gpu, onHost.Gpu().Device);
    }

    public static void AFunctionsStreamFollowsItsInputsAndLeadsItsOutputs()
    {
        using Cuda producer = new(), own = new();
        var copy = HostFunction.PerBatch(
            call =>
            {
                own.MakeCurrent();
                own.CopyFrom(call.Inputs[0].DataPointer);
                return own.Wrap();
            },
            own.Stream);
        using Pipeline pipeline = Fed(x => copy.Apply([x + 1])[0] + 1, device: Device.Gpu);
        FeedLate(pipeline, producer, ++fresh).Dispose(); // What is slow the first time is done.
        using Outputs outputs = FeedLate(pipeline, producer, ++fresh);
        Check(producer.IsBusy);
        AllAre(fresh + 2, outputs[0].ToArray<int>());
    }

    public static void AFunctionWithoutAStreamGetsInputsThatAreReady()
    {
        using Cuda producer = new(), own = new();
        var copy = HostFunction.PerBatch(call =>
        {
            own.MakeCurrent();
            own.CopyFrom(call.Inputs[0].DataPointer);
            own.Finish();
            return own.Wrap();
        });
        using Pipeline pipeline = Fed(x => copy.Apply([x + 1])[0], device: Device.Gpu);
        using Outputs outputs = FeedLate(pipeline, producer, ++fresh);
        AllAre(fresh + 1, outputs[0].ToArray<int>());
    }

    public static void AFunctionMayChangeItsInputLateOnItsStream()
    {
        using Cuda producer = new(), own = new();
        int value = ++fresh;
        var overwrite = HostFunction.PerBatch(
            call =>
            {
                own.MakeCurrent();
                own.Delay();
                own.Fill(value);
                own.CopyTo(call.Inputs[0].DataPointer);
                return call.Inputs[0];
            },
            own.Stream);
        using Pipeline pipeline = Fed(x => overwrite.Apply([x])[0] + 1, device: Device.Gpu);
        using Outputs outputs = FeedLate(pipeline, producer, 0);
        AllAre(value + 1, outputs[0].ToArray<int>());
    }

    public static void AFunctionMayUseOneBufferForEachOfItsSamples()
    {
        using Cuda producer = new(), own = new();
        int first = fresh + 1;
        var fill = HostFunction.PerSample(
            _ =>
            {
                own.MakeCurrent();
                own.Delay();
                own.Fill(++fresh);
                return own.Wrap()[0];
            },
            own.Stream);
        using Pipeline pipeline = Fed(x => fill.Apply([x])[0], device: Device.Gpu);
        using Outputs outputs = FeedLate(pipeline, producer, 0);
        for (int i = 0; i < 4; i++) AllAre(first + i, outputs[0][i].ToArray<int>());
    }

    public static void APluginGivesTheSameBytesOnBothDevices()
    {
        using Cuda cuda = new();
        Library.LoadPlugin(PluginTests.SamplePath);
        using var images = Batch.From(Pixels(1), [1, 6, 8, 3], "HWC");
        Same(Noisy(Device.Cpu), Noisy(Device.Gpu));

        byte[] Noisy(Device device)
        {
            using var scope = new EagerScope { Seed = 3 };
            using Batch noisy =
                Fn.Call("sample.salt_and_pepper", [images], ("amount", 0.5), ("device", device))[0];
            Equal(device, noisy.Device);
            return noisy.ToArray<byte>();
        }
    }

    public static void AskingForAGpuThatIsNotThereIsAnError()
    {
        if (Library.GpuCount > 0) throw new SkippedException("there is a GPU");
        Fails(Status.NoGpu, () => Numbers(1).Gpu());
    }

    private static void Consume(Action<Batch, Cuda> consume)
    {
        using Cuda producer = new(), consumer = new();
        using Pipeline pipeline = Fed(x => x + 1, device: Device.Gpu);
        using Outputs outputs = FeedLate(pipeline, producer, ++fresh);
        consume(outputs[0], consumer);
        Check(consumer.IsBusy);
        AllAre(fresh + 1, consumer.Read());
    }

    /// <summary>Delivers an iteration whose input has not been written yet.</summary>
    private static Outputs FeedLate(Pipeline pipeline, Cuda producer, int value)
    {
        using Batch batch = producer.Wrap();
        producer.Delay();
        producer.Fill(value);
        pipeline.Feed("x", batch, producer.Stream);
        return pipeline.Run();
    }

    private static void AllAre(int value, int[] found) => Same([value], found.Distinct());
}
