#include "picture_queue.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace feedline::media {
namespace {

// An engine has about 2 ms of small pictures queued, and each look costs a wake-up.
constexpr std::chrono::microseconds kPollInterval{500};

// The largest picture takes some milliseconds, but other programs may share the engine.
constexpr std::chrono::seconds kLongestWait{10};

}  // namespace

void PictureQueue::decode(CUVIDPICPARAMS& picture) {
  const int surface = picture.CurrPicIdx;
  while (pictures_.size() >= kMostPicturesQueued ||
         std::ranges::count(pictures_, surface, &Picture::surface) > 0) {
    finish_oldest();
  }
  if (mapping_ && mapping_->surface == surface) finish_copy();
  check_call(cuvid().cuvidDecodePicture(session_.decoder(), &picture));
  pictures_.push_back({surface, nullptr});
}

void PictureQueue::keep(int surface, uint8_t* to) {
  if (pictures_.empty() || pictures_.back().surface != surface || pictures_.back().to != nullptr) {
    pictures_.push_back({surface, nullptr});
  }
  pictures_.back().to = to;
}

void PictureQueue::finish() {
  while (!pictures_.empty()) finish_oldest();
  finish_copy();
}

void PictureQueue::finish_oldest() {
  const Picture picture = pictures_.front();
  pictures_.pop_front();
  wait_until_decoded(picture.surface);
  if (picture.to != nullptr) start_copy(picture);
}

void PictureQueue::wait_until_decoded(int surface) {
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  // For the other codecs a driver may keep no status. Mapping a picture then waits for it.
  const bool has_status =
      session_.codec() == cudaVideoCodec_H264 || session_.codec() == cudaVideoCodec_HEVC;
  while (true) {
    CUVIDGETDECODESTATUS answer = {};
    const CUresult result = cuvid().cuvidGetDecodeStatus(session_.decoder(), surface, &answer);
    const cuvidDecodeStatus status = answer.decodeStatus;
    if (!has_status && (result != CUDA_SUCCESS || status == cuvidDecodeStatus_Invalid)) return;
    check_call(result);
    if (status == cuvidDecodeStatus_Success) return;
    if (status != cuvidDecodeStatus_InProgress) {
      refuse_clip("a picture is damaged (status ", static_cast<int>(status), ")");
    }
    if (std::chrono::steady_clock::now() > deadline) {
      unmap();
      session_.close();
      fail(Status::kCuda, "NVDEC has not finished a picture in ", kLongestWait.count(), " s");
    }
    std::this_thread::sleep_for(kPollInterval);
  }
}

// Mapping queues a kernel that puts the picture in rows, in the session's one output surface.
void PictureQueue::start_copy(const Picture& picture) {
  finish_copy();
  CUVIDPROCPARAMS settings = {.progressive_frame = 1, .output_stream = copier_.stream};
  unsigned long long address = 0;
  unsigned pitch = 0;
  check_call(
      cuvid().cuvidMapVideoFrame(session_.decoder(), picture.surface, &address, &pitch, &settings));
  mapping_ = {picture.surface, address};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers.
  const auto* luma = reinterpret_cast<const uint8_t*>(address);
  const uint8_t* chroma = luma + int64_t{pitch} * session_.coded_height();
  copier_.copy_rows(picture.to, luma, pitch, row_bytes_, height_);
  copier_.copy_rows(picture.to + height_ * row_bytes_, chroma, pitch, row_bytes_, height_ / 2);
}

void PictureQueue::finish_copy() {
  if (mapping_) copier_.wait();
  unmap();
}

void PictureQueue::unmap() {
  if (mapping_) cuvid().cuvidUnmapVideoFrame(session_.decoder(), mapping_->address);
  mapping_.reset();
}

// Damage can cause this, and the next clip must not meet what it has left in the decoder.
void PictureQueue::check_call(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  unmap();
  session_.close();
  refuse_clip("the driver refuses a picture, with CUDA error ", static_cast<int>(result));
}

}  // namespace feedline::media
