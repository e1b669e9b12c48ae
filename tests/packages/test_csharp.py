"""The NuGet packages."""

import shutil

import pytest

from jobs import EXCHANGE, PARTS
from page import BLOCKS

BASE, MODULES = BLOCKS["C#"]
NO_SOURCES = "<configuration><packageSources><clear /></packageSources></configuration>"


@pytest.fixture
def user(user):
    """NuGet knows no registry, so nothing can come from anywhere but dist/."""
    home = user.folder.parent / "home"
    (home / ".nuget/NuGet").mkdir(parents=True)
    (home / ".nuget/NuGet/NuGet.Config").write_text(NO_SOURCES)
    user.variables |= {
        "HOME": str(home),
        "DOTNET_NOLOGO": "1",
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
        "MSBUILDDISABLENODEREUSE": "1",
    }
    return user


def built(user, project):
    user.run(f"dotnet build {project} --disable-build-servers -warnaserror --output out")
    return f"dotnet out/{project}.dll"


def test_from_an_empty_folder(user, jobs):
    user.run(BASE)
    shutil.copy(EXCHANGE / "Exchange.cs", user.folder / "Loader/Program.cs")
    jobs.check(user, built(user, "Loader"), ["base"])
    user.run("test -d ~/.nuget/packages/feedline/*/lib/net8.0")
    user.run(MODULES)
    jobs.check(user, built(user, "Loader"), PARTS)
    user.copy("samples/csharp/Evaluate")
    jobs.check_evaluate(user, built(user, "Evaluate"))
