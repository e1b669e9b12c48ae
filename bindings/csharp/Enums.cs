// The constants of feedline.h.
using Feedline.Interop;

namespace Feedline;

/// <summary>The type of a batch's elements.</summary>
public enum DType
{
    /// <summary><see cref="bool"/></summary>
    Bool = Native.FDL_BOOL,
    /// <summary><see cref="byte"/></summary>
    UInt8 = Native.FDL_UINT8,
    /// <summary><see cref="ushort"/></summary>
    UInt16 = Native.FDL_UINT16,
    /// <summary><see cref="uint"/></summary>
    UInt32 = Native.FDL_UINT32,
    /// <summary><see cref="ulong"/></summary>
    UInt64 = Native.FDL_UINT64,
    /// <summary><see cref="sbyte"/></summary>
    Int8 = Native.FDL_INT8,
    /// <summary><see cref="short"/></summary>
    Int16 = Native.FDL_INT16,
    /// <summary><see cref="int"/></summary>
    Int32 = Native.FDL_INT32,
    /// <summary><see cref="long"/></summary>
    Int64 = Native.FDL_INT64,
    /// <summary><see cref="Half"/></summary>
    Float16 = Native.FDL_FLOAT16,
    /// <summary>The upper 16 bits of a float. Read them as <see cref="ushort"/>.</summary>
    BFloat16 = Native.FDL_BFLOAT16,
    /// <summary><see cref="float"/></summary>
    Float32 = Native.FDL_FLOAT32,
    /// <summary><see cref="double"/></summary>
    Float64 = Native.FDL_FLOAT64,
}

/// <summary>Where memory is, or where an operator runs.</summary>
public enum Device
{
    /// <summary>For an operator: the GPU if there is one, and else the CPU.</summary>
    Auto = Native.FDL_DEVICE_AUTO,
    /// <summary>The host. Pinned memory is here too.</summary>
    Cpu = Native.FDL_DEVICE_CPU,
    /// <summary>A CUDA device.</summary>
    Gpu = Native.FDL_DEVICE_GPU,
}

/// <summary>How a pipeline takes a batch that it is fed.</summary>
[Flags]
public enum FeedOptions
{
    /// <summary>The data is copied.</summary>
    None = 0,
    /// <summary>Block until the data has been read.</summary>
    Sync = Native.FDL_FEED_SYNC,
    /// <summary>Use the memory in place, until its release callback runs.</summary>
    NoCopy = Native.FDL_FEED_NO_COPY,
    /// <summary>This is the last batch of its epoch.</summary>
    LastInEpoch = Native.FDL_FEED_LAST,
}

/// <summary>Why a call failed.</summary>
public enum Status
{
    /// <summary>An input has ended, and all that was fed has been delivered.</summary>
    End = Native.FDL_END,
    /// <summary>An input that does not block has not been fed.</summary>
    NoData = Native.FDL_NO_DATA,
    /// <summary>An input that does not block holds as many feeds as it may.</summary>
    QueueFull = Native.FDL_QUEUE_FULL,
    /// <summary>An argument, a shape or a graph is not what it must be.</summary>
    InvalidArgument = Native.FDL_ERROR_INVALID_ARGUMENT,
    /// <summary>An argument, or a batch's elements, have the wrong type.</summary>
    WrongType = Native.FDL_ERROR_WRONG_TYPE,
    /// <summary>A file or folder is missing, or a data set is empty.</summary>
    NotFound = Native.FDL_ERROR_NOT_FOUND,
    /// <summary>A file could not be read.</summary>
    IO = Native.FDL_ERROR_IO,
    /// <summary>A file is damaged, too large or in a format that Feedline does not read.</summary>
    BadData = Native.FDL_ERROR_BAD_DATA,
    /// <summary>The host or the GPU has no memory left.</summary>
    OutOfMemory = Native.FDL_ERROR_OUT_OF_MEMORY,
    /// <summary>There is no GPU or no driver.</summary>
    NoGpu = Native.FDL_ERROR_NO_GPU,
    /// <summary>A CUDA call failed.</summary>
    Cuda = Native.FDL_ERROR_CUDA,
    /// <summary>This process can no longer use the GPU.</summary>
    ContextLost = Native.FDL_ERROR_CONTEXT_LOST,
    /// <summary>A fault of Feedline's.</summary>
    Internal = Native.FDL_ERROR_INTERNAL,
    /// <summary>A host function or a plug-in has failed.</summary>
    UserCode = Native.FDL_ERROR_USER_CODE,
}
