"""Packs a portable module as a wheel, a jar with its POM, a .nupkg and an archive.

Each puts the module's libraries where the package of Feedline itself has its own.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

NUSPEC = """\
<?xml version="1.0" encoding="utf-8"?>
<package xmlns="http://schemas.microsoft.com/packaging/2013/05/nuspec.xsd">
  <metadata>
    <id>{id}</id>
    <version>{version}</version>
    <authors>Feedline</authors>
    <description>{summary}</description>
    <dependencies><dependency id="Feedline" version="[{version}]" /></dependencies>
  </metadata>
</package>
"""

POM = """\
<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.feedline</groupId>
  <artifactId>{id}</artifactId>
  <version>{version}</version>
  <description>{summary}</description>
  <dependencies>
    <dependency>
      <groupId>io.feedline</groupId>
      <artifactId>feedline</artifactId>
      <version>[{version}]</version>
    </dependency>
  </dependencies>
</project>
"""


class Packer:
    def __init__(self, name: str, version: str, portable: Path, destination: Path) -> None:
        self.name, self.version = name, version
        self.portable, self.destination = portable, destination
        self.summary = f"The {name} module of Feedline"

    def copy(self, libraries: Path, notices: Path) -> list[str]:
        shutil.copytree(self.portable, libraries, ignore=shutil.ignore_patterns("licenses"))
        names = sorted(path.name for path in libraries.iterdir())
        shutil.copytree(self.portable / "licenses", notices / f"licenses-{self.name}")
        return names

    def zip(self, stage: Path, file_name: str) -> None:
        made = shutil.make_archive(str(self.destination / file_name), "zip", stage)
        Path(made).replace(self.destination / file_name)

    def wheel(self, stage: Path) -> None:
        self.copy(stage / "feedline", stage / "feedline")
        info = stage / f"feedline_{self.name}-{self.version}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: feedline-{self.name}\nVersion: {self.version}\n"
            f"Summary: {self.summary}\nRequires-Dist: feedline=={self.version}\n"
        )
        (info / "WHEEL").write_text(
            "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-manylinux_2_28_x86_64\n"
        )
        pack = [sys.executable, "-m", "wheel", "pack", "--dest-dir", str(self.destination)]
        subprocess.run([*pack, str(stage)], check=True)

    def jar(self, stage: Path) -> None:
        native = stage / "io/feedline/native/Linux-amd64"
        names = self.copy(native, stage / "META-INF")
        (native / f"index-{self.name}").write_text("\n".join(names) + "\n")
        artifact = f"feedline-{self.name}"
        pom = self.destination / f"{artifact}-{self.version}.pom"
        pom.write_text(POM.format(id=artifact, version=self.version, summary=self.summary))
        (descriptor := stage / "META-INF/maven/io.feedline" / artifact).mkdir(parents=True)
        shutil.copy(pom, descriptor / "pom.xml")
        self.zip(stage, f"{artifact}-{self.version}.jar")

    def nupkg(self, stage: Path) -> None:
        self.copy(stage / "runtimes/linux-x64/native", stage)
        package = f"Feedline.{self.name.capitalize()}"
        text = NUSPEC.format(id=package, version=self.version, summary=self.summary)
        (stage / f"{package}.nuspec").write_text(text)
        self.zip(stage, f"{package}.{self.version}.nupkg")

    def archive(self, stage: Path) -> None:
        ending = f"{self.version}-linux-x86_64"
        self.copy(stage / f"feedline-{ending}/lib", stage / f"feedline-{ending}")
        file = self.destination / f"feedline-{self.name}-{ending}.tar.gz"
        tar = ["tar", "-C", str(stage), "--owner", "0", "--group", "0", "-czf", str(file)]
        subprocess.run([*tar, f"feedline-{ending}"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("version")
    parser.add_argument("portable", type=Path)
    parser.add_argument("destination", type=Path)
    packer = Packer(**vars(parser.parse_args()))
    packer.destination.mkdir(parents=True, exist_ok=True)
    for pack in (packer.wheel, packer.jar, packer.nupkg, packer.archive):
        with tempfile.TemporaryDirectory() as stage:
            pack(Path(stage))


if __name__ == "__main__":
    main()
