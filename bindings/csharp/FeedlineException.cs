// How the native library's errors arrive.
namespace Feedline;

/// <summary>A call that the native library refused, or that failed there. If a
/// <see cref="HostFunction"/> was the cause, what it threw is the inner exception.</summary>
public sealed class FeedlineException : Exception
{
    /// <summary>Makes one with no inner exception.</summary>
    /// <param name="status">Why.</param>
    /// <param name="message">What was found and what was expected.</param>
    public FeedlineException(Status status, string message) : base(message) => Status = status;

    internal FeedlineException(Status status, string message, Exception cause)
        : base(message, cause) => Status = status;

    /// <summary>Why the call failed.</summary>
    public Status Status { get; }
}
