// Conditionals: blocks that run for the samples for which a condition holds.
namespace Feedline;

public static partial class Fn
{
    /// <summary>Takes each sample from one of two blocks, each of which works only on its own
    /// samples: <c>Fn.IfElse(coin, () => Fn.Flip(image), () => image)</c>. Both are called once,
    /// on this thread, and they may nest.</summary>
    /// <typeparam name="T"><c>Node</c> to add to a graph, or <c>Batch</c> to run at once.
    /// </typeparam>
    /// <param name="condition">One number for each sample, which is true unless it is 0.</param>
    /// <param name="ifTrue">The block for the samples for which it holds.</param>
    /// <param name="ifFalse">The block for the others. It gives the same type, rank and layout.
    /// </param>
    /// <returns>The merged result. A batch that a block has made and returned is disposed.
    /// </returns>
    public static T IfElse<T>(T condition, Func<T> ifTrue, Func<T> ifFalse) where T : Operand<T>
    {
        ArgumentNullException.ThrowIfNull(ifTrue);
        ArgumentNullException.ThrowIfNull(ifFalse);
        return Branch.IfElse<T>(condition, () => [ifTrue()], () => [ifFalse()])[0];
    }

    /// <summary>The same for blocks with two results.</summary>
    public static (T, T) IfElse<T>(T condition, Func<(T, T)> ifTrue, Func<(T, T)> ifFalse)
        where T : Operand<T>
    {
        ArgumentNullException.ThrowIfNull(ifTrue);
        ArgumentNullException.ThrowIfNull(ifFalse);
        T[] merged = Branch.IfElse(condition, () => Both(ifTrue()), () => Both(ifFalse()));
        return (merged[0], merged[1]);

        static T[] Both((T First, T Second) pair) => [pair.First, pair.Second];
    }

    /// <summary>The same for blocks with any number of results, as many in each.</summary>
    public static T[] IfElse<T>(T condition, Func<T[]> ifTrue, Func<T[]> ifFalse)
        where T : Operand<T>
    {
        ArgumentNullException.ThrowIfNull(ifTrue);
        ArgumentNullException.ThrowIfNull(ifFalse);
        return Branch.IfElse(condition, ifTrue, ifFalse);
    }
}
