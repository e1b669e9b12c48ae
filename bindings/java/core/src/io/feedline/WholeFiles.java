package io.feedline;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.concurrent.ThreadLocalRandom;

/** Writes a file so that a kill or a full disk leaves the old one or the new one, whole. */
final class WholeFiles {
  private static final int MOST_LINKS = 40; // As in Linux.

  private WholeFiles() {}

  static void write(Path file, byte[] bytes) throws IOException {
    Path target = behindLinks(file.toAbsolutePath());
    boolean exists = Files.exists(file);
    // A pipe, a device or a file in a read-only folder cannot be replaced. For the other cases
    // here, writing in place throws the usual exception.
    if (exists && !(Files.isRegularFile(target) && Files.isWritable(target))
        || Files.isSymbolicLink(target) || !Files.isWritable(target.getParent())) {
      Files.write(file, bytes);
      return;
    }
    String name = ".feedline-" + Long.toHexString(ThreadLocalRandom.current().nextLong());
    Path draft = target.resolveSibling(name);
    try {
      Files.write(draft, bytes, CREATE_NEW, WRITE, SYNC);
      if (exists) {
        copyPermissions(target, draft);
      }
      Files.move(draft, target, ATOMIC_MOVE, REPLACE_EXISTING);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static Path behindLinks(Path path) throws IOException {
    for (int i = 0; i < MOST_LINKS && Files.isSymbolicLink(path); i++) {
      path = path.resolveSibling(Files.readSymbolicLink(path));
    }
    return path;
  }

  private static void copyPermissions(Path from, Path to) throws IOException {
    var view = Files.getFileAttributeView(from, PosixFileAttributeView.class);
    if (view == null) {
      return;
    }
    var permissions = view.readAttributes().permissions();
    // File systems that give all files the same permissions refuse to set them.
    if (!permissions.equals(Files.getPosixFilePermissions(to))) {
      Files.setPosixFilePermissions(to, permissions);
    }
  }
}
