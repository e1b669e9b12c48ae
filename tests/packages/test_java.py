"""The jars, on the class path and through Maven."""

import zipfile
from pathlib import Path

import pytest

import feedline as fl
from jobs import EXCHANGE, PARTS
from page import BLOCKS
from user import DIST

BASE, DEPENDENCY, OTHERS = BLOCKS["Java"]
JAR = f"feedline-{fl.__version__}"

POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>loader</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>"""

# It compiles only if DJL is on the class path.
PRINTS_PARAMETERS = """public class Parameters {
  public static void main(String[] args) throws Exception {
    Class<? extends ai.djl.training.dataset.Dataset> type = io.feedline.djl.FeedlineDataset.class;
    System.out.println(type.getConstructors()[0].getParameters()[0].getName());
    var method = io.feedline.Graph.class.getMethod("fromJson", String.class);
    System.out.println(method.getParameters()[0].getName());
  }
}"""


@pytest.fixture
def maven_user(user):
    """Maven installs into a repository of the test's, and only reads the user's own."""
    options = [
        f"-Dmaven.repo.local={user.folder}/repository",
        f"-Dmaven.repo.local.tail={Path.home()}/.m2/repository",
        "-XX:TieredStopAtLevel=1",
    ]
    # The environment's JDK has its own list, without the system's authorities.
    stores = [Path("/etc/ssl/certs/java/cacerts"), Path("/etc/pki/java/cacerts")]
    options += [f"-Djavax.net.ssl.trustStore={store}" for store in stores if store.exists()]
    user.variables["MAVEN_OPTS"] = " ".join(options)
    return user


def class_path_for(user, *artifacts):
    """That of a project which depends on them as the page shows."""
    dependencies = (DEPENDENCY.replace(">feedline<", f">{name}<") for name in artifacts)
    (user.folder / "pom.xml").write_text(POM.format("".join(dependencies)))
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
    user.run(f"mvn --quiet {goal} -Dmdep.outputFile=class_path && rm pom.xml")
    return (user.folder / "class_path").read_text()


def test_on_the_class_path(user, jobs):
    user.copy("samples/java/Evaluate.java")
    jobs.check_evaluate(user, f"java -cp dist/{JAR}.jar Evaluate.java")


def test_through_maven(maven_user, jobs):
    user = maven_user
    user.copy(EXCHANGE / "Exchange.java")
    user.run(BASE)
    installed = user.folder / "repository/io/feedline/feedline" / fl.__version__
    assert len(list(installed.glob("*.jar"))) == 3
    base = class_path_for(user, "feedline")
    assert base == f"{installed}/{JAR}.jar"
    jobs.check(user, f"java -cp {base} Exchange.java", ["base"])

    user.run(OTHERS)
    everything = class_path_for(user, "feedline-arrow", "feedline-media", "feedline-djl")
    jobs.check(user, f"java -cp {everything} Exchange.java", PARTS)
    (user.folder / "Parameters.java").write_text(PRINTS_PARAMETERS)
    assert user.run(f"java -cp {everything} Parameters.java") == ["pipeline", "json"]


@pytest.mark.parametrize(("kind", "ending"), [("sources", "java"), ("javadoc", "html")])
def test_sources_and_javadoc_have_the_generated_classes_too(kind, ending):
    for artifact, classes in (
        ("feedline", ["Pipeline", "Fn"]),
        ("feedline-djl", ["FeedlineDataset"]),
    ):
        with zipfile.ZipFile(DIST / f"{artifact}-{fl.__version__}-{kind}.jar") as jar:
            names = {Path(name).name for name in jar.namelist()}
        assert {f"{name}.{ending}" for name in classes} <= names
