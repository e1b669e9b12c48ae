// How the native library's errors arrive.
namespace Feedline;

/// <summary>A call that the native library refused, or that failed there.</summary>
/// <param name="status">Why.</param>
/// <param name="message">What was found and what was expected.</param>
public sealed class FeedlineException(Status status, string message) : Exception(message)
{
    /// <summary>Why the call failed.</summary>
    public Status Status { get; } = status;
}
