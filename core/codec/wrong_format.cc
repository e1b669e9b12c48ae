#include "codec/wrong_format.h"

#include <algorithm>
#include <string_view>

#include "base/byte_order_mark.h"
#include "base/error.h"
#include "base/printable.h"
#include "base/text.h"
#include "codec/bytes.h"

namespace feedline {
namespace {

using namespace std::string_view_literals;

// What can be done with a file.
enum class Kind : uint8_t {
  kReadableImage,
  kReadableAudio,
  kMediaAudio,
  kOtherImage,
  kOtherAudio,
  kVideo,
  kArchive,
  kArray,
  kDownload,
  kLfsPointer,
  kSystemFile,
  kText,
};

// libmagic knows these too, but needs a database of several megabytes at run time.
struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* name;
  Kind kind;
};

// The first match counts.
constexpr Signature kSignatures[] = {
    {0, "\xff\xd8\xff", "a JPEG image", Kind::kReadableImage},
    {0, "\x89PNG", "a PNG image", Kind::kReadableImage},
    {8, "WEBP", "a WebP image", Kind::kReadableImage},
    {0, "II*\0"sv, "a TIFF image", Kind::kReadableImage},
    {0, "MM\0*"sv, "a TIFF image", Kind::kReadableImage},
    {0, "GIF8", "a GIF image", Kind::kReadableImage},
    {4, "ftypavi", "an AVIF image", Kind::kReadableImage},
    {4, "ftyphe", "a HEIC image", Kind::kReadableImage},
    {4, "ftypmif1", "a HEIF image of another codec than HEVC or AV1", Kind::kOtherImage},
    {4, "ftypmsf1", "a HEIF image of another codec than HEVC or AV1", Kind::kOtherImage},
    {4, "ftypcrx", "a Canon raw image", Kind::kOtherImage},
    {0, "FUJIFILMCCD-RAW", "a Fujifilm raw image", Kind::kOtherImage},
    {0, "\xff\x0a", "a JPEG XL image", Kind::kOtherImage},
    {4, "JXL \r\n", "a JPEG XL image", Kind::kOtherImage},
    {4, "jP  \r\n", "a JPEG 2000 image", Kind::kReadableImage},
    {0, "\xff\x4f\xff\x51", "a JPEG 2000 image", Kind::kReadableImage},
    {128, "DICM", "a DICOM image", Kind::kOtherImage},
    {0, "\x76\x2f\x31\x01", "an OpenEXR image", Kind::kOtherImage},
    {0, "#?RADIANCE", "a Radiance HDR image", Kind::kOtherImage},
    {0, "8BPS", "a Photoshop image", Kind::kOtherImage},
    {0, "qoif", "a QOI image", Kind::kOtherImage},
    {0, "P7\n", "a PAM image", Kind::kOtherImage},
    {0, "PF\n", "a PFM image", Kind::kOtherImage},
    {0, "Pf\n", "a PFM image", Kind::kOtherImage},
    {0, "%PDF-", "a PDF document", Kind::kOtherImage},
    {4, "ftypM4A", "M4A (AAC) audio", Kind::kMediaAudio},
    {4, "ftypM4B", "M4A (AAC) audio", Kind::kMediaAudio},
    {0, "\xff\xf1", "AAC audio", Kind::kMediaAudio},
    {0, "\xff\xf9", "AAC audio", Kind::kMediaAudio},
    {0, "#!AMR", "AMR audio", Kind::kMediaAudio},
    {0, "\x30\x26\xb2\x75", "WMA audio or WMV video", Kind::kMediaAudio},
    {0, "\x0b\x77", "AC-3 audio", Kind::kMediaAudio},
    {0, "wvpk", "WavPack audio", Kind::kMediaAudio},
    {0, "MAC ", "Monkey's Audio", Kind::kMediaAudio},
    {0, "ajkg", "Shorten audio", Kind::kOtherAudio},
    {0, "MThd", "a MIDI score", Kind::kOtherAudio},
    {28, "Speex   ", "Speex audio", Kind::kOtherAudio},
    {28, "\x80theora", "an Ogg video", Kind::kVideo},
    {28, "fishead", "an Ogg video", Kind::kVideo},
    {8, "WAVE", "WAV audio", Kind::kReadableAudio},
    {8, "AIF", "AIFF audio", Kind::kReadableAudio},
    {0, "fLaC", "FLAC audio", Kind::kReadableAudio},
    {0, "OggS", "Ogg audio", Kind::kReadableAudio},
    {0, "ID3", "MP3 audio", Kind::kReadableAudio},
    {4, "ftyp", "MP4 video or audio", Kind::kVideo},
    {0, "\x1a\x45\xdf\xa3", "WebM or Matroska video or audio", Kind::kVideo},
    {8, "AVI ", "an AVI video", Kind::kVideo},
    {0, "FLV\x01", "a Flash video", Kind::kVideo},
    {0, "\0\0\1\xba"sv, "an MPEG video", Kind::kVideo},
    {0, "G@\0"sv, "an MPEG transport stream", Kind::kVideo},
    {0, "G@\x11", "an MPEG transport stream", Kind::kVideo},
    {0, "PK\3\4", "a ZIP archive", Kind::kArchive},
    {0, "\x1f\x8b\x08", "compressed with gzip", Kind::kArchive},
    {257, "ustar", "a tar archive", Kind::kArchive},
    {0, "\x93NUMPY", "a NumPy array", Kind::kArray},
    {0, "version https://git-lfs", "a Git LFS pointer", Kind::kLfsPointer},
    {0, "\0\5\x16\7"sv, "macOS metadata (a '._' file)", Kind::kSystemFile},
    {0, "\0\0\0\1Bud1"sv, "macOS metadata (.DS_Store)", Kind::kSystemFile},
};

struct Content {
  std::string name;
  Kind kind;
};

std::optional<Content> identify_text(std::string_view start) {
  constexpr size_t kQuotedBytes = 40;
  const auto is_control = [](uint8_t byte) { return byte < '\t' || (byte > '\r' && byte < ' '); };
  const auto is_ascii = [](uint8_t byte) { return byte < 0x7f; };
  start = without_byte_order_mark(start);
  if (std::ranges::any_of(start, is_control) ||
      !std::ranges::all_of(start.substr(0, 4), is_ascii)) {
    return std::nullopt;
  }
  const std::string lower = to_lower(start);
  const auto has = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  if (has("<html") || has("<!doctype html")) return Content{"an HTML page", Kind::kDownload};
  if (has("<svg")) return Content{"an SVG drawing", Kind::kOtherImage};
  return Content{cat("text that starts with '", printable(start.substr(0, kQuotedBytes)), "'"),
                 Kind::kText};
}

std::optional<Content> identify(std::string_view file) {
  constexpr size_t kTextBytes = 512;
  for (const auto& [offset, bytes, name, kind] : kSignatures) {
    if (offset < file.size() && file.substr(offset).starts_with(bytes)) return Content{name, kind};
  }
  if (file.find_first_not_of('\0') == std::string_view::npos) {
    return Content{"nothing but zeros", Kind::kDownload};
  }
  // An MP3 file may have text before its first frame.
  if (file.find('\xff') != std::string_view::npos) return std::nullopt;
  return identify_text(file.substr(0, kTextBytes));
}

bool may_be_path(std::string_view text) {
  constexpr size_t kLongestPath = 4096;
  return text.size() < kLongestPath && text.find_first_of("\n{<") == std::string_view::npos;
}

// What follows the name. It is null if the decoder can read such files.
const char* advice_for(Kind kind, Medium wanted) {
  const bool image = wanted == Medium::kImage;
  const char* other_medium = image ? ", not an image; leave it out, or give it to decoders.audio"
                                   : ", not audio; leave it out, or give it to decoders.image";
  switch (kind) {
    case Kind::kReadableImage:
      return image ? nullptr : other_medium;
    case Kind::kReadableAudio:
    case Kind::kMediaAudio:
      return image ? other_medium : nullptr;
    case Kind::kOtherImage:
      return image ? ", which is not supported; convert it to JPEG or PNG, with ImageMagick for "
                     "example"
                   : ", not audio; leave it out";
    case Kind::kOtherAudio:
      return image ? ", not an image; leave it out"
                   : ", which is not supported; convert it, as by 'ffmpeg -i FILE clip.flac'";
    case Kind::kVideo:
      return image ? ", not an image; leave it out, or give it to decoders.video" : nullptr;
    case Kind::kArchive:
      return "; unpack it first";
    case Kind::kArray:
      return "; read it with readers.numpy, which needs no decoder";
    case Kind::kDownload:
      return ", as a failed download or copy leaves behind; fetch it again, or leave it out";
    case Kind::kLfsPointer:
      return ", which only stands for the real file; run 'git lfs pull' in its repository";
    case Kind::kSystemFile:
      return "; delete it, or leave it out";
    case Kind::kText:
      break;
  }
  return image ? "; expected the bytes of an image file" : "; expected the bytes of an audio file";
}

}  // namespace

bool is_audio_for_media_module(FileBytes file) {
  const std::optional<Content> content = identify(as_text(file));
  return content && (content->kind == Kind::kMediaAudio || content->kind == Kind::kVideo);
}

std::optional<std::string> explain_wrong_format(FileBytes file, Medium wanted) {
  const std::optional<Content> content = identify(as_text(file));
  const char* advice = content ? advice_for(content->kind, wanted) : nullptr;
  if (advice == nullptr) return std::nullopt;
  return cat("the file is ", content->name, advice,
             content->kind == Kind::kText && may_be_path(as_text(file))
                 ? ". If that is a file's name, give its column to readers.table's 'read_files', "
                   "or give it to io.file.read"
                 : "");
}

}  // namespace feedline
