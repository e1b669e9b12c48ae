import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.CRC32;
import java.util.zip.DeflaterOutputStream;

/** Makes the tests' pictures. ImageIO would double the size of the bundle's runtime. */
final class Pictures {
  private Pictures() {}

  /** Writes 8 x 8 pictures. Picture i is gray level i, and is in the folder of class i % 3. */
  static Path folder(Path root, int count) throws IOException {
    for (int i = 0; i < count; i++) {
      write(root.resolve("class" + i % 3).resolve("%03d.png".formatted(i)), 8, 8, gray(64, i));
    }
    return root;
  }

  static byte[] gray(int pixels, int level) {
    byte[] rgb = new byte[pixels * 3];
    Arrays.fill(rgb, (byte) level);
    return rgb;
  }

  static void write(Path file, int width, int height, byte[] rgb) throws IOException {
    Files.createDirectories(file.getParent());
    Files.write(file, png(width, height, rgb));
  }

  static byte[] png(int width, int height, byte[] rgb) throws IOException {
    var rows = new ByteArrayOutputStream();
    try (var deflater = new DeflaterOutputStream(rows)) {
      for (int y = 0; y < height; y++) {
        deflater.write(0);
        deflater.write(rgb, y * width * 3, width * 3);
      }
    }
    var file = new ByteArrayOutputStream();
    var out = new DataOutputStream(file);
    out.writeLong(0x89504E470D0A1A0AL);
    var header = ByteBuffer.allocate(13).putInt(width).putInt(height).put(new byte[] {8, 2});
    chunk(out, "IHDR", header.array());
    chunk(out, "IDAT", rows.toByteArray());
    chunk(out, "IEND", new byte[0]);
    return file.toByteArray();
  }

  private static void chunk(DataOutputStream out, String type, byte[] data) throws IOException {
    var crc = new CRC32();
    crc.update(type.getBytes(US_ASCII));
    crc.update(data);
    out.writeInt(data.length);
    out.writeBytes(type);
    out.write(data);
    out.writeInt((int) crc.getValue());
  }
}
