// The owners of the C handles.
using System.Runtime.InteropServices;

namespace Feedline.Interop;

internal abstract class NativeHandle() : SafeHandle(0, ownsHandle: true)
{
    public override bool IsInvalid => handle == 0;

    /// <summary>Keeps the handle, and so what its pointers point to, until the end of a scope.
    /// Neither the collector nor Dispose on another thread releases it meanwhile.</summary>
    public Lease Hold() => new(this);

    protected abstract void Release();

    protected override bool ReleaseHandle()
    {
        Release();
        return true;
    }

    public readonly ref struct Lease
    {
        private readonly SafeHandle owner;

        public Lease(SafeHandle handle)
        {
            bool added = false;
            handle.DangerousAddRef(ref added);
            owner = handle;
        }

        public void Dispose() => owner.DangerousRelease();
    }
}

internal sealed class ArgsHandle : NativeHandle
{
    protected override void Release() => Native.fdl_args_release(handle);
}

internal sealed class BatchHandle : NativeHandle
{
    private long pressure;

    public BatchHandle() { }

    public BatchHandle(nint owned) => SetHandle(owned);

    /// <summary>Tells the collector what it gains by finalizing this small object.</summary>
    public void AddPressure(long bytes)
    {
        if (bytes > 0) GC.AddMemoryPressure(pressure = bytes);
    }

    protected override void Release()
    {
        Native.fdl_batch_release(handle);
        if (pressure > 0) GC.RemoveMemoryPressure(pressure);
    }
}

internal sealed class GraphHandle : NativeHandle
{
    protected override void Release() => Native.fdl_graph_release(handle);
}

internal sealed class PipelineHandle : NativeHandle
{
    protected override void Release() => Native.fdl_pipeline_release(handle);
}

internal sealed class OutputsHandle : NativeHandle
{
    protected override void Release() => Native.fdl_outputs_release(handle);
}

internal sealed class OpHandle : NativeHandle
{
    protected override void Release() => Native.fdl_op_release(handle);
}
