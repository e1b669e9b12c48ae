// How a file of records marks where each one lies. A frame is a record with those marks.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/byte_stream.h"
#include "io/tar.h"

namespace feedline {

// Each function fails with kBadData for what is damaged.
struct Framing {
  // Whether a file with these first bytes is plain. Otherwise it may be compressed.
  bool (*begins_file)(std::string_view head);

  // Moves over the next frame, and appends it to `frame` unless that is null. False at the end. It
  // checks no more than it takes to find the frame's end.
  bool (*next_frame)(ByteStream& stream, std::string* frame);

  // Checks a frame, and gives its record, for which it may move bytes. More may follow the frame.
  std::string_view (*record_in)(std::span<char> frame);

  // The frames of an index file. A size of -1 stands for all up to the next frame.
  std::vector<Extent> (*parse_index)(std::string_view text);
};

// TensorFlow's: the length, its checksum, the record and its checksum. The index is DALI's.
extern const Framing kTfRecordFraming;

// MXNet's: a magic number and the length, then the record, cut wherever it holds that number.
extern const Framing kRecordIoFraming;

// Starts inflating if the file is compressed. The stream is at its start.
void detect_compression(ByteStream& stream, const Framing& framing);

}  // namespace feedline
