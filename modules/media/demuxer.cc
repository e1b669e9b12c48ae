#include "demuxer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

namespace feedline::media {
namespace {

constexpr int kBufferBytes = 32 << 10;

// None of these is a playlist, or a pattern of names.
constexpr const char* kContainers =
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,aac,amr,ac3,eac3,wv,ape";

// FFmpeg has one level for the process, and none for a demuxer.
[[maybe_unused]] const bool kIsQuiet = (av_log_set_level(AV_LOG_QUIET), true);

int refuse_to_open(AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
  return AVERROR(EPERM);
}

using Head = std::array<uint8_t, 256>;

// Where a Matroska file's segment ends, or 0 if it does not say, as a live recording does not.
int64_t stated_end_of_matroska(const Head& head) {
  constexpr std::array<uint8_t, 4> kSegment = {0x18, 0x53, 0x80, 0x67};
  const auto* length = std::ranges::search(head, kSegment).end();
  if (head.end() - length < 8 || *length == 0) return 0;
  const int bytes = std::countl_zero(*length) + 1;
  int64_t size = *length & (0xff >> bytes);
  for (int i = 1; i < bytes; ++i) size = size << 8 | length[i];
  return size == (int64_t{1} << (7 * bytes)) - 1 ? 0 : length - head.begin() + bytes + size;
}

int64_t stated_end_of_avi(const Head& head) {
  uint32_t size = 0;
  std::memcpy(&size, &head[4], sizeof(size));
  return size == UINT32_MAX ? 0 : size;
}

}  // namespace

void Demuxer::FreeIo::operator()(AVIOContext* io) const {
  av_free(io->buffer);
  avio_context_free(&io);
}

Demuxer::Demuxer(const MediaBytes& bytes, AVMediaType type) : bytes_(bytes) {
  if (bytes.size == 0) fail(Status::kBadData, "the file is empty");
  auto* buffer = static_cast<uint8_t*>(allocated(av_malloc(kBufferBytes)));
  io_.reset(avio_alloc_context(buffer, kBufferBytes, 0, this, read_bytes, nullptr, seek_bytes));
  if (!io_) av_free(buffer);
  allocated(io_.get());

  const AVInputFormat* container = nullptr;
  av_probe_input_buffer2(io_.get(), &container, "", nullptr, 0, 0);
  rethrow_read_failure();
  if (container == nullptr || av_match_list(container->name, kContainers, ',') <= 0) {
    fail(Status::kBadData,
         "the file is in none of the containers that are read: MP4, QuickTime, "
         "Matroska, WebM, AVI, MPEG-TS, MPEG-PS, ASF, FLV and Ogg",
         container != nullptr ? cat("; it looks like '", container->name, "'") : "");
  }

  AVFormatContext* format = allocated(avformat_alloc_context());
  format->pb = io_.get();
  format->io_open = refuse_to_open;
  format->protocol_whitelist = av_strdup("none");
  const int status = avformat_open_input(&format, "", container, nullptr);
  format_.reset(format);
  rethrow_read_failure();
  check(status, "the file's header is cut or damaged");

  // These two say all that a video decoder needs, and their packets are whole frames.
  if (type == AVMEDIA_TYPE_VIDEO && (is("mov") || is("matroska"))) {
    format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
  } else {
    format->flags |= AVFMT_FLAG_GENPTS;
    if (is("mov") || is("matroska")) choose_stream(type);
    if (stream_ == nullptr || stream_->codecpar->sample_rate == 0) {
      avformat_find_stream_info(format, nullptr);
    }
    rethrow_read_failure();
  }
  choose_stream(type);
}

void Demuxer::choose_stream(AVMediaType type) {
  const auto is_default = [](const AVStream* each) {
    return (each->disposition & AV_DISPOSITION_DEFAULT) != 0;
  };
  // Covers, and the tiles of a HEIC image, are streams too.
  constexpr int kNoVideo = AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_DEPENDENT;
  stream_ = nullptr;
  for (AVStream* each : std::span(format_->streams, format_->nb_streams)) {
    each->discard = AVDISCARD_ALL;
    if (each->codecpar->codec_type != type || (each->disposition & kNoVideo) != 0) continue;
    if (stream_ == nullptr || (is_default(each) && !is_default(stream_))) stream_ = each;
  }
  if (stream_ != nullptr) stream_->discard = AVDISCARD_DEFAULT;
}

bool Demuxer::is(std::string_view name) const {
  const std::string_view names = format_->iformat->name;
  return names.substr(0, names.find(',')) == name;
}

bool Demuxer::is_cut() const {
  if (is("mov")) {
    const int count = avformat_index_get_entries_count(stream_);
    const AVIndexEntry* last = avformat_index_get_entry(stream_, count - 1);
    return last != nullptr && last->pos > bytes_.size - last->size;
  }
  if (!is("matroska") && !is("avi")) return false;
  Head head = {};
  bytes_.read(0, head.data(), std::min(bytes_.size, std::ssize(head)));
  return (is("avi") ? stated_end_of_avi(head) : stated_end_of_matroska(head)) > bytes_.size;
}

bool Demuxer::next(AVPacket& packet) {
  while (true) {
    av_packet_unref(&packet);
    const int status = av_read_frame(format_.get(), &packet);
    rethrow_read_failure();
    if (status == AVERROR_EOF) return false;
    check(status, "the file is cut or damaged near byte ", position_);
    if (packet.stream_index != stream_->index) continue;
    ++num_packets_;
    if (packet.size > 0) return true;
  }
}

// MP4's header has every packet's time of showing, but FFmpeg tells it only along with the packet.
// Unbuffered, it asks for exactly the packet's bytes, and that request is then not carried out.
bool Demuxer::next_without_data(AVPacket& packet) {
  omits_data_ = is("mov");
  io_->direct = omits_data_ ? 1 : 0;
  const bool found = next(packet);
  io_->direct = 0;
  omits_data_ = false;
  return found;
}

bool Demuxer::is_in_next_packet(int count) const {
  const AVIndexEntry* entry = avformat_index_get_entry(stream_, num_packets_);
  return entry != nullptr && position_ >= entry->pos &&
         position_ - entry->pos + count <= entry->size;
}

bool Demuxer::seek(int64_t time) {
  const int status = av_seek_frame(format_.get(), stream_->index, time, AVSEEK_FLAG_BACKWARD);
  rethrow_read_failure();
  return status >= 0;
}

void Demuxer::rethrow_read_failure() const {
  if (read_failure_) std::rethrow_exception(read_failure_);
}

int Demuxer::read_bytes(void* self, uint8_t* to, int count) {
  Demuxer& demuxer = *static_cast<Demuxer*>(self);
  if (demuxer.read_failure_) return AVERROR_EXIT;
  if (demuxer.position_ >= demuxer.bytes_.size) return AVERROR_EOF;
  count = static_cast<int>(std::min<int64_t>(count, demuxer.bytes_.size - demuxer.position_));
  try {
    if (!demuxer.omits_data_ || !demuxer.is_in_next_packet(count)) {
      demuxer.bytes_.read(demuxer.position_, to, count);
    }
  } catch (...) {
    demuxer.read_failure_ = std::current_exception();
    return AVERROR_EXIT;
  }
  demuxer.position_ += count;
  return count;
}

// FFmpeg turns every other kind of seek into one from the start.
int64_t Demuxer::seek_bytes(void* self, int64_t offset, int whence) {
  Demuxer& demuxer = *static_cast<Demuxer*>(self);
  if ((whence & AVSEEK_SIZE) != 0) return demuxer.bytes_.size;
  if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
  return demuxer.position_ = offset;
}

}  // namespace feedline::media
