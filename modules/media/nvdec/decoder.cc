#include "decoder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <exception>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "../nal_units.h"
#include "../packet_clip.h"
#include "../yuv_frame.h"
#include "frame_header.h"
#include "picture_checks.h"
#include "picture_queue.h"

namespace feedline::media {
namespace {

// The older codecs' standards leave a decoder some freedom, so NVDEC's bytes differ from FFmpeg's.
std::optional<cudaVideoCodec> nvdec_codec(const AVCodecParameters& codec) {
  switch (codec.codec_id) {
    case AV_CODEC_ID_H264:
      return cudaVideoCodec_H264;
    case AV_CODEC_ID_HEVC:
      return cudaVideoCodec_HEVC;
    case AV_CODEC_ID_VP9:
      return cudaVideoCodec_VP9;
    case AV_CODEC_ID_AV1:
      return cudaVideoCodec_AV1;
    default:
      return std::nullopt;
  }
}

// Other profiles may be 4:2:0 too, but have tools that not every card has, such as lossless coding.
bool has_plain_profile(const AVCodecParameters& codec, int profile) {
  if (codec.codec_id == AV_CODEC_ID_HEVC) return profile <= AV_PROFILE_HEVC_MAIN_STILL_PICTURE;
  if (codec.codec_id != AV_CODEC_ID_H264) return true;
  profile &= ~(AV_PROFILE_H264_CONSTRAINED | AV_PROFILE_H264_INTRA);
  return profile <= AV_PROFILE_H264_HIGH_10 && profile != AV_PROFILE_H264_EXTENDED;
}

// What all frames of a clip share.
struct ClipKind {
  YuvFrame frame;  // With no planes.
  bool is_hdr;

  auto colors() const { return std::tie(frame.depth, frame.is_full_range, frame.matrix, is_hdr); }
};

ClipKind kind_of(const PacketIndex& index, const AVPacket& key) {
  const auto [frame, profile] = read_frame_header(*index.codec, key);
  const auto format = static_cast<AVPixelFormat>(frame->format);
  if (format != AV_PIX_FMT_YUV420P && format != AV_PIX_FMT_YUVJ420P &&
      format != AV_PIX_FMT_YUV420P10LE) {
    refuse_clip("its pixel format is ", av_get_pix_fmt_name(format));
  }
  if (!has_plain_profile(*index.codec, profile)) refuse_clip("its profile is number ", profile);
  if (frame->height != index.height || frame->width != index.width) {
    refuse_clip("its frames do not have the size that its header states");
  }
  return {yuv_frame_of(*frame), is_hdr(*frame)};
}

ClipKind kind_of(const PacketClip& clip) {
  const PacketIndex& index = *clip.index;
  const AVPacket& first = *clip.runs[0].packets[0];
  const ClipKind kind = kind_of(index, first);
  for (const PacketClip::Run& run : clip.runs) {
    for (const PacketPtr& packet : run.packets) {
      const bool may_differ =
          index.packets[packet->pts].is_key && packet.get() != &first &&
          (!has_nal_units(*index.codec) || has_parameter_sets(*index.codec, *packet));
      if (may_differ && kind_of(index, *packet).colors() != kind.colors()) {
        refuse_clip("it changes its colors");
      }
    }
  }
  return kind;
}

// What an unfinished download leaves. NVDEC takes it for padding, of which phones write a little.
bool has_hole(const AVPacket& packet) {
  constexpr std::array<uint8_t, 32> kZeros = {};
  return memmem(packet.data, packet.size, kZeros.data(), kZeros.size()) != nullptr;
}

// Where each wanted frame goes, by its packet. An entry is removed once its frame is on the way.
using Destinations = std::map<int64_t, uint8_t*>;

// One run's way through a parser of its own, which thus remembers nothing of another clip.
//
// A packet of H.264 or HEVC holds one picture, which is taken as it is decoded. One of VP9 or AV1
// may hold several, or show an earlier one, but shows exactly one, and those come in order.
class RunDecoding {
 public:
  RunDecoding(const PacketIndex& index, const PacketClip::Run& run, const YuvFrame& frame,
              NvdecSession& session, PictureQueue& queue, Destinations& destinations, bool may_open)
      : index_(index),
        codec_(*index.codec),
        run_(run),
        frame_(frame),
        session_(session),
        queue_(queue),
        destinations_(destinations),
        may_open_(may_open),
        pictures_(nvdec_codec(codec_).value(), frame.height, frame.width) {
    CUVIDPARSERPARAMS settings = {.CodecType = nvdec_codec(codec_).value(),
                                  .ulMaxNumDecodeSurfaces = 1,
                                  .pUserData = this,
                                  .pfnSequenceCallback = call<&RunDecoding::start_sequence>,
                                  .pfnDecodePicture = call<&RunDecoding::decode_picture>,
                                  .pfnDisplayPicture = call<&RunDecoding::show_picture>};
    check_cuvid(cuvid().cuvidCreateVideoParser(&parser_, &settings), "create a parser");
  }
  ~RunDecoding() { cuvid().cuvidDestroyVideoParser(parser_); }
  RunDecoding(const RunDecoding&) = delete;
  RunDecoding& operator=(const RunDecoding&) = delete;

  // The run's first `count` packets.
  void decode(size_t count, const VideoChecks& checks) {
    std::vector<uint8_t> units;
    if (has_nal_units(codec_)) units = header_with_start_codes(codec_);
    for (const PacketPtr& packet : std::span(run_.packets).first(count)) {
      checks.still_wanted();
      packet_ = packet->pts;
      if (!has_nal_units(codec_)) {
        parse({packet->data, static_cast<size_t>(packet->size)}, CUVID_PKT_ENDOFPICTURE);
      } else if (destinations_.contains(packet_) || !is_disposable(codec_, *packet)) {
        if (has_hole(*packet)) refuse_clip("a packet has a stretch of zeros");
        append_with_start_codes(codec_, *packet, units);
        num_decoded_ = 0;
        parse(units, CUVID_PKT_ENDOFPICTURE);
        units.clear();
        if (num_decoded_ != 1 && !is_spare())
          refuse_clip("a packet has ", num_decoded_, " pictures");
      }
    }
    if (has_nal_units(codec_)) return;
    parse({}, CUVID_PKT_ENDOFSTREAM);
    if (std::cmp_not_equal(num_shown_, count)) {
      refuse_clip(count, " packets show ", num_shown_, " pictures");
    }
  }

 private:
  // An exception cannot pass through the parser, which takes 0 for a failure.
  template <auto Method, class Argument>
  static int call(void* self, Argument* argument) {
    RunDecoding& run = *static_cast<RunDecoding*>(self);
    try {
      return run.failure_ ? 0 : (run.*Method)(*argument);
    } catch (...) {
      run.failure_ = std::current_exception();
      return 0;
    }
  }

  void parse(std::span<const uint8_t> bytes, unsigned flags) {
    CUVIDSOURCEDATAPACKET packet = {.flags = flags | (bytes.empty() ? 0 : CUVID_PKT_TIMESTAMP),
                                    .payload_size = bytes.size(),
                                    .payload = bytes.data(),
                                    .timestamp = packet_};
    const CUresult result = cuvid().cuvidParseVideoData(parser_, &packet);
    if (failure_) std::rethrow_exception(failure_);
    if (result != CUDA_SUCCESS) refuse_clip("the driver cannot parse it");
  }

  // In an open group, what is shown before the key frame lacks its references, and is not needed.
  bool is_spare() const {
    const auto is_leading = [&](int64_t packet) {
      return index_.packets[packet].pts < index_.packets[run_.first].pts;
    };
    return has_nal_units(codec_) && is_leading(packet_) &&
           !is_leading(index_.frames[run_.first_frame].packet);
  }

  // Returns how many surfaces the parser may use.
  int start_sequence(const CUVIDEOFORMAT& format) {
    const auto [left, top, right, bottom] = format.display_area;
    if (left != 0 || top != 0 || right != frame_.width || bottom != frame_.height ||
        std::cmp_less(format.coded_width, right) || std::cmp_less(format.coded_height, bottom)) {
      refuse_clip("the driver would crop it to ", right - left, " x ", bottom - top, " at (", left,
                  ", ", top, ")");
    }
    if (format.chroma_format != cudaVideoChromaFormat_420 ||
        8 + format.bit_depth_luma_minus8 != frame_.depth ||
        8 + format.bit_depth_chroma_minus8 != frame_.depth) {
      refuse_clip("it changes its pixel format");
    }
    queue_.finish();
    session_.fit(format, may_open_);
    is_started_ = true;
    return static_cast<int>(session_.num_surfaces());
  }

  int decode_picture(CUVIDPICPARAMS& picture) {
    if (!is_started_) refuse_clip("a picture comes before its parameters");
    ++num_decoded_;
    pictures_.check(picture, is_spare());
    if (is_spare()) return 1;
    queue_.decode(picture);
    if (has_nal_units(codec_)) keep_if_wanted(picture.CurrPicIdx, packet_);
    return 1;
  }

  int show_picture(const CUVIDPARSERDISPINFO& picture) {
    if (has_nal_units(codec_)) return 1;
    pictures_.require_decoded(picture.picture_index);
    keep_if_wanted(picture.picture_index, run_.first + num_shown_++);
    return 1;
  }

  void keep_if_wanted(int surface, int64_t packet) {
    if (const auto wanted = destinations_.extract(packet)) queue_.keep(surface, wanted.mapped());
  }

  const PacketIndex& index_;
  const AVCodecParameters& codec_;
  const PacketClip::Run& run_;
  const YuvFrame& frame_;
  NvdecSession& session_;
  PictureQueue& queue_;
  Destinations& destinations_;
  bool may_open_;
  PictureChecks pictures_;
  CUvideoparser parser_ = nullptr;
  std::exception_ptr failure_;
  bool is_started_ = false;
  int64_t packet_ = 0;       // The one that is being parsed.
  int64_t num_decoded_ = 0;  // Of that packet.
  int64_t num_shown_ = 0;    // Of the run.
};

class CuvidDecoder final : public NvdecDecoder {
 public:
  DecodedFrames decode(const EncodedClip& encoded, const VideoChecks& checks,
                       const FrameCopier& copier, bool may_open) override {
    const auto& clip = static_cast<const PacketClip&>(encoded);
    const PacketIndex& index = *clip.index;
    auto [frame, is_hdr] = kind_of(clip);
    const int64_t step = frame.depth > 8 ? 2 : 1;
    frame.padding_bits = 8 * step - frame.depth;
    frame.is_on_gpu = true;

    const int64_t row_bytes = frame.width * step;
    const int64_t frame_bytes = frame.height * row_bytes * 3 / 2;
    uint8_t* luma = copier.allocate(std::ssize(clip.frames) * frame_bytes);
    DecodedFrames decoded = {.is_hdr = is_hdr};
    Destinations destinations;
    for (const int64_t number : clip.frames) {
      const uint8_t* chroma = luma + frame.height * row_bytes;
      frame.planes[0] = {luma, row_bytes, step};
      frame.planes[1] = {chroma, row_bytes, 2 * step};
      frame.planes[2] = {chroma + step, row_bytes, 2 * step};
      decoded.frames.push_back(frame);
      destinations[index.frames[number].packet] = luma;
      luma += frame_bytes;
    }

    NvdecSession& session = sessions_[{index.codec->codec_id, frame.depth}];
    PictureQueue queue(session, copier, frame.height, row_bytes);
    for (const PacketClip::Run& run : clip.runs) {
      RunDecoding(index, run, frame, session, queue, destinations, may_open)
          .decode(run.packets.size(), checks);
    }
    queue.finish();
    if (!destinations.empty()) refuse_clip("a frame is missing");
    return decoded;
  }

  // The largest come first, so that sessions seldom have to grow.
  void open_sessions(std::span<const EncodedClip* const> clips,
                     const VideoChecks& checks) override {
    using Kind = std::tuple<int64_t, int64_t, AVCodecID, std::string_view>;
    std::map<Kind, const PacketClip*, std::greater<>> by_kind;
    for (const EncodedClip* encoded : clips) {
      const auto* clip = static_cast<const PacketClip*>(encoded);
      const PacketIndex& index = *clip->index;
      const std::string_view header(reinterpret_cast<const char*>(index.codec->extradata),
                                    index.codec->extradata_size);
      by_kind.emplace(Kind(index.height * index.width, index.height, index.codec->codec_id, header),
                      clip);
    }
    for (const auto& [kind, clip] : by_kind) {
      try {
        decode_first_packet(*clip, checks);
      } catch (const Error& error) {
        if (error.status() != Status::kBadData) throw;
      }
    }
  }

 private:
  void decode_first_packet(const PacketClip& clip, const VideoChecks& checks) {
    const PacketIndex& index = *clip.index;
    checks.size(index.height, index.width);
    const PacketClip::Run& run = clip.runs[0];
    const YuvFrame frame = kind_of(index, *run.packets[0]).frame;
    NvdecSession& session = sessions_[{index.codec->codec_id, frame.depth}];
    const FrameCopier unused = {};
    PictureQueue queue(session, unused, 0, 0);
    Destinations none;
    RunDecoding(index, run, frame, session, queue, none, true).decode(1, checks);
    queue.finish();
  }

  std::map<std::pair<AVCodecID, int>, NvdecSession> sessions_;  // By codec and depth.
};

}  // namespace

// NVDEC's frames have even sizes.
bool suits_nvdec(const EncodedClip& encoded, bool is_asked_for) {
  const auto& clip = static_cast<const PacketClip&>(encoded);
  const PacketIndex& index = *clip.index;
  if (index.codec->codec_id == AV_CODEC_ID_AV1 && !is_asked_for) return false;
  const auto is_unusual = [&](const PacketPtr& packet) {
    // So short a packet shows an earlier picture again, which the driver's parser does not report.
    if (index.codec->codec_id == AV_CODEC_ID_VP9 && packet->size <= 2) return true;
    return av_packet_get_side_data(packet.get(), AV_PKT_DATA_NEW_EXTRADATA, nullptr) != nullptr;
  };
  const auto is_plain = [&](const PacketClip::Run& run) {
    return index.packets[run.first].is_key && std::ranges::none_of(run.packets, is_unusual);
  };
  return nvdec_codec(*index.codec) && index.is_ordered_by_time && index.height % 2 == 0 &&
         index.width % 2 == 0 && !clip.runs.empty() && std::ranges::all_of(clip.runs, is_plain);
}

std::unique_ptr<NvdecDecoder> make_nvdec_decoder() { return std::make_unique<CuvidDecoder>(); }

}  // namespace feedline::media
