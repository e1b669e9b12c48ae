import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The paths that the binding writes to, and those that it passes on. */
class FileTest {
  private final ContactSheet sheet =
      Batch.copyOf(new byte[4], BatchSpec.of(DType.UINT8, 1, 2, 2)).contactSheet();
  @TempDir Path root;

  @Test
  void aFileIsReplacedWholeAndKeepsItsLinkAndPermissions() throws IOException {
    Path file = Files.writeString(root.resolve("sheet.png"), "old");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
    Path link = Files.createSymbolicLink(root.resolve("latest.png"), file.getFileName());
    try (InputStream viewer = Files.newInputStream(file)) {
      sheet.write(link);
      assertEquals("old", new String(viewer.readAllBytes()));
    }
    assertTrue(Files.isSymbolicLink(link));
    assertArrayEquals(sheet.toPng(), Files.readAllBytes(file));
    assertEquals("rw-r-----", PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
    assertEquals(2, root.toFile().list().length);
  }

  @Test
  void aMissingFolderIsNamedAndAnInterruptLosesNoFile() throws IOException {
    Path lost = root.resolve("missing/sheet.png");
    Checks.assertFails(NoSuchFileException.class, lost.toString(), () -> sheet.write(lost));
    Thread.currentThread().interrupt();
    try {
      sheet.write(root.resolve("sheet.png"));
    } finally {
      assertTrue(Thread.interrupted());
    }
    assertArrayEquals(sheet.toPng(), Files.readAllBytes(root.resolve("sheet.png")));
  }

  @Test
  void aPathInAZipCanBeWrittenButNotGivenToAReader() throws IOException {
    try (FileSystem zip = FileSystems.newFileSystem(root.resolve("a.zip"), Map.of("create", true));
        var graph = new Graph()) {
      Path inside = zip.getPath("sheet.png");
      sheet.write(inside);
      sheet.write(inside);
      assertArrayEquals(sheet.toPng(), Files.readAllBytes(inside));
      String message = assertThrows(
          UnsupportedOperationException.class, () -> Fn.Readers.file(graph).files(inside))
                           .getMessage();
      for (String part : new String[] {"'files'", "a.zip!/sheet.png", "Batch.of"}) {
        Checks.assertContains(part, message);
      }
    }
  }
}
