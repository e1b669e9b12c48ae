// A block of Fn.IfElse while it runs. The thread's calls get the argument "when".
namespace Feedline;

internal sealed class Branch(Operand when)
{
    [ThreadStatic]
    private static Branch? open;

    private readonly HashSet<Operand> made = [];

    public Operand When => when;

    /// <summary>The branch of a call in this graph, or for null of an eager call.</summary>
    public static Branch? Of(Graph? graph) => (open?.When as Node)?.Graph == graph ? open : null;

    public static void NoteMade(Batch[] batches) => Of(null)?.made.UnionWith(batches);

    public static T[] IfElse<T>(T condition, Func<T[]> ifTrue, Func<T[]> ifFalse)
        where T : Operand<T>
    {
        ArgumentNullException.ThrowIfNull(condition);
        List<Operand> unwanted = [];
        try
        {
            T truth = Fn.Cast(condition, dtype: DType.Bool, device: Device.Cpu);
            unwanted.Add(truth);
            T opposite = Fn.Math.Eq(truth, 0);
            unwanted.Add(opposite);
            T[] first = new Branch(truth).Run(ifTrue, unwanted);
            T[] second = new Branch(opposite).Run(ifFalse, unwanted);
            if (first.Length != second.Length)
            {
                throw new ArgumentException(
                    $"IfElse: one block gives {first.Length} results, the other {second.Length}");
            }
            var merge = new OperatorCall("merge", OperatorKind.Plain, ("condition", truth));
            var merged = new T[first.Length];
            for (int i = 0; i < merged.Length; i++)
            {
                unwanted.Add(merged[i] = merge.On<T>([first[i], second[i]])[0]);
            }
            unwanted.RemoveRange(unwanted.Count - merged.Length, merged.Length);
            return merged;
        }
        finally
        {
            foreach (Batch batch in unwanted.OfType<Batch>()) batch.Dispose();
        }
    }

    /// <summary>Adds those of the block's results that its own calls have made to a list.</summary>
    private T[] Run<T>(Func<T[]> block, List<Operand> unwanted) where T : Operand<T>
    {
        Branch? outer = open;
        open = this;
        try
        {
            T[] results = block();
            if (results is null || Array.Exists(results, result => result is null))
            {
                throw new ArgumentException("IfElse: a block's result is null");
            }
            unwanted.AddRange(results.Where(result => made.Contains(result)));
            return results;
        }
        finally
        {
            open = outer;
        }
    }
}
