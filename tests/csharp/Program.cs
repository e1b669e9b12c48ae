// Runs the tests: every public method of the classes whose names end in "Tests".
//
// usage: Tests [PART OF A NAME]
// The soak tests run only when they are asked for. `Tests --names` lists the public API instead.
using System.Reflection;

if (args is [ProcessTests.Child, string role]) return ProcessTests.Play(role);
if (args is ["--names"]) return PublicNames.Print();

string filter = args.FirstOrDefault() ?? "";
var tests = Assembly.GetExecutingAssembly().GetTypes()
    .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
    .Where(type => type != typeof(SoakTests) || filter != "")
    .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
    .Select(method => (Name: $"{method.DeclaringType}.{method.Name}", Method: method))
    .Where(test => test.Name.Contains(filter, StringComparison.Ordinal));

int passed = 0, failed = 0;
foreach (var (name, method) in tests)
{
    try
    {
        method.CreateDelegate<Action>()();
        passed++;
        Console.WriteLine($"ok      {name}");
    }
    catch (SkippedException skip)
    {
        Console.WriteLine($"skipped {name}: {skip.Message}");
    }
    catch (Exception error)
    {
        failed++;
        Console.WriteLine($"FAILED  {name}: {error}");
    }
}
Console.WriteLine($"{passed} passed, {failed} failed");
return failed == 0 && passed > 0 ? 0 : 1;
