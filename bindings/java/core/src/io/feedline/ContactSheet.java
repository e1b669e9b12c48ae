package io.feedline;

import java.io.IOException;
import java.nio.file.Path;

/**
 * Draws a batch of pictures, which are HWC, CHW or of rank 2, as one PNG. uint8 is shown as it is,
 * and other types are stretched from each sample's least value to its greatest.
 */
public final class ContactSheet {
  private final Batch batch;
  private final Arguments options = new Arguments();

  ContactSheet(Batch batch) {
    this.batch = batch;
  }

  /** Sets how many samples are shown, by default 64. */
  public ContactSheet maxSamples(int count) {
    options.set("max_samples", count);
    return this;
  }

  /** Sets the pictures in a row, by default 8. */
  public ContactSheet columns(int count) {
    options.set("columns", count);
    return this;
  }

  /** Sets the size to which larger pictures shrink, by default 256. */
  public ContactSheet tileSize(int pixels) {
    options.set("tile_size", pixels);
    return this;
  }

  /** Undoes a normalization by this mean, in place of the stretching. */
  public ContactSheet mean(double... values) {
    options.set("mean", Nulls.refuse(values, "'mean'"));
    return this;
  }

  /** Undoes a normalization by this standard deviation, in place of the stretching. */
  public ContactSheet std(double... values) {
    options.set("std", Nulls.refuse(values, "'std'"));
    return this;
  }

  /** Returns the PNG. */
  public byte[] toPng() {
    return batch.render("png", options);
  }

  /** Writes the PNG. A kill or a full disk leaves the old file or the new one, whole. */
  public void write(Path file) throws IOException {
    WholeFiles.write(Nulls.refuse(file, "'file'"), toPng());
  }
}
