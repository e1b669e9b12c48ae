#include "op/advice.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace feedline {
namespace {

// A row applies to any of its `foreign` names, if `ours` is among the known names. The first row
// that applies gives the advice.
struct Advice {
  std::string_view foreign;  // In lower case, with spaces between them.
  std::string_view ours;
  std::string_view text = {};  // By default it proposes `ours`.
};

// From PyTorch, torchvision, torchaudio, librosa, NumPy and older versions of DALI.
constexpr Advice kArguments[] = {
    {"shuffle", "random_shuffle"},
    {"shuffle random_shuffle", "batch_size", "give the reader 'random_shuffle'"},
    {"batch_size num_threads num_workers drop_last last_batch on_error", "shard_id",
     "the pipeline has the options 'batch_size', 'num_threads', 'last_batch' and 'on_error'"},
    {"shard_id num_shards rank world_size", "batch_size",
     "give the reader 'shard_id' and 'num_shards'"},
    {"num_workers workers threads", "num_threads"},
    {"drop_last", "last_batch", "write last_batch='drop'"},
    {"prefetch_factor", "prefetch_queue_depth"},
    {"root path folder directory", "file_root"},
    {"path urls files", "paths"},
    {"ann_file annotation_file annotations", "annotations_file"},
    {"masks", "polygon_masks"},
    {"save_img_ids", "image_ids"},
    {"preprocessed_annotations save_preprocessed_annotations save_preprocessed_annotations_dir",
     "annotations_file", "give 'annotations_file', which loads in seconds"},
    {"canvas_size", "shape"},
    {"new_shape imgsz img_scale", "size"},
    {"in_fmt old_format", "in_format"},
    {"out_fmt new_format", "out_format"},
    {"rank", "shard_id"},
    {"world_size num_replicas", "num_shards"},
    {"scale area", "random_area"},
    {"ratio aspect_ratio", "random_aspect_ratio"},
    {"scale scale_factor", "resize_shorter",
     "give the size in pixels, as 'size', 'resize_shorter' or 'resize_longer'"},
    {"interpolation interp resample method", "interp_type"},
    {"height", "resize_y"},
    {"width", "resize_x"},
    {"height", "crop_h"},
    {"width", "crop_w"},
    {"size crop_size", "crop"},
    {"padding pad_if_needed", "out_of_bounds_policy", "write out_of_bounds_policy='pad'"},
    {"p prob probability", "horizontal", "give 'horizontal' the output of random.coin_flip"},
    {"flip horizontal", "mirror"},
    {"p prob", "probability"},
    {"p probability", "prob"},
    {"alpha", "mixup_alpha", "write 'mixup_alpha' or 'cutmix_alpha'"},
    {"keepdim keepdims", "keep_dims"},
    {"degrees", "angle"},
    {"brightness_factor contrast_factor saturation_factor hue_factor sharpness_factor", "factor"},
    {"n num_layers", "num_ops"},
    {"m", "magnitude"},
    {"transforms", "operations"},
    {"expand", "keep_size", "the canvas expands unless 'keep_size' is true"},
    {"kernel_size ksize", "window_size"},
    {"fill value constant_values", "fill_value"},
    {"fill fill_value", "fill_values"},
    {"std scale", "stddev"},
    {"stddev", "std"},
    {"loc", "mean"},
    {"low high min max", "range", "write range=(low, high)"},
    {"output_dtype type", "dtype"},
    {"layout", "output_layout"},
    {"mode", "output_type"},
    {"dim", "axis"},
    {"dim dims axis", "axes"},
    {"dims axes", "perm"},
    {"n_fft", "nfft"},
    {"hop_length", "window_step"},
    {"win_length", "window_length"},
    {"center", "center_windows"},
    {"n_mels", "nfilter"},
    {"n_mels nfilter", "num_mel_bins"},
    {"feature_size nfilter num_mel_bins", "n_mels"},
    {"sample_rate sampling_rate sr", "sample_frequency"},
    {"sampling_rate", "sample_rate"},
    {"subtract_mean", "num_mel_bins", "follow it with normalize, with axes=[0] and stddev=1"},
    {"frame_offset num_frames", "duration", "write 'offset' and 'duration', in seconds"},
    {"manifest_filepath manifest", "manifest_filepaths"},
    {"snr_db", "snr"},
    {"lengths", "length"},
    {"fmin f_min", "freq_low"},
    {"fmax f_max", "freq_high"},
    {"sr", "sample_rate"},
    {"mono", "downmix"},
    {"orig_freq orig_sr", "in_rate"},
    {"new_freq target_sr", "out_rate"},
};

constexpr Advice kChoices[] = {
    {"bicubic inter_cubic", "cubic"},
    {"bilinear inter_linear", "linear"},
    {"nearest nearest_exact nearest-exact nearest_neighbor inter_nearest", "nn"},
    {"lanczos", "lanczos3"},
    {"area box inter_area", "lanczos3", "'linear' also averages when it shrinks"},
    {"cuda", "gpu"},
    {"l grey grayscale greyscale", "gray"},
    {"constant", "pad"},
    {"random", "pixel"},
};

constexpr Advice kOperators[] = {
    {"center_crop", "crop"},
    {"random_crop", "crop", "give 'crop' outputs of random.uniform as crop_pos_x and crop_pos_y"},
    {"hflip vflip horizontal_flip vertical_flip", "flip"},
    {"random_horizontal_flip random_vertical_flip", "flip",
     "give 'flip' the output of random.coin_flip as horizontal or vertical"},
    {"random_rotation", "rotate", "give 'rotate' the output of random.uniform as its angle"},
    {"to_tensor", "crop_mirror_normalize", "write crop_mirror_normalize with std=255"},
    {"adjust_sharpness", "sharpness"},
    {"trivial_augment_wide", "trivial_augment"},
    {"grayscale", "color_space_conversion"},
    {"random_grayscale", "color_jitter", "give 'color_jitter' a grayscale_probability"},
    {"random_solarize random_posterize random_invert random_equalize random_autocontrast "
     "random_adjust_sharpness random_apply",
     "merge", "call the plain operator under a condition on random.coin_flip"},
    {"mixup mix_up", "mix"},
    {"cutmix cut_mix", "mix", "write 'mix' with mixup_alpha=0 and cutmix_alpha=1"},
    {"image_decoder decode_image decode_jpeg", "decoders.image"},
    {"image_decoder_random_crop", "decoders.image_random_crop"},
    {"audio_decoder", "decoders.audio"},
    {"file_reader image_folder", "readers.file"},
    {"coco_reader coco_detection", "readers.coco"},
    {"sanitize_bounding_boxes clamp_bounding_boxes", "boxes.sanitize"},
    {"box_convert convert_bounding_box_format", "boxes.convert"},
    {"draw_bounding_boxes draw_keypoints", "boxes.draw"},
    {"draw_segmentation_masks", "segmentation.draw"},
    {"decode_json parse_json", "decoders.json"},
    {"read_file", "io.file.read"},
    {"readers.csv readers.parquet readers.jsonl readers.arrow readers.dataframe", "readers.table"},
    {"numpy_reader", "readers.numpy"},
    {"normal_distribution", "random.normal"},
    {"concat concatenate", "cat"},
    {"permute", "transpose"},
    {"unsqueeze", "expand_dims"},
    {"where", "select"},
    {"fbank", "kaldi_fbank"},
    {"log_mel_spectrogram whisper_feature_extractor", "whisper_features"},
    {"time_masking frequency_masking mask_along_axis", "spec_augment"},
    {"rfft fft", "power_spectrum"},
    {"stft", "spectrogram"},
    {"mel_spectrogram", "mel_filter_bank", "write 'spectrogram' and then 'mel_filter_bank'"},
    {"resample", "audio_resample"},
};

// The operators of DALI's that Feedline lacks.
constexpr std::string_view kLeftOut =
    "readers.caffe readers.caffe2 readers.fits optical_flow numba_function";

bool has_word(std::string_view words, std::string_view word, char separator = ' ') {
  return std::ranges::any_of(std::views::split(words, separator), [&](const auto& each) {
    return std::string_view(each.begin(), each.end()) == word;
  });
}

std::string proposing(std::string_view name) { return cat(" (did you mean '", name, "'?)"); }

std::string look_up(std::span<const Advice> table, std::string_view name,
                    std::span<const std::string> known) {
  for (const Advice& advice : table) {
    if (!has_word(advice.foreign, name) || std::ranges::count(known, advice.ours) == 0) continue;
    return advice.text.empty() ? proposing(advice.ours) : cat(" (", advice.text, ")");
  }
  return "";
}

// The one known name of which `name` is a whole part, such as random.uniform for uniform.
std::string containing(std::string_view name, char separator, std::span<const std::string> known) {
  const auto contains = [&](const std::string& each) { return has_word(each, name, separator); };
  if (std::ranges::count_if(known, contains) != 1) return "";
  return proposing(*std::ranges::find_if(known, contains));
}

std::string_view after_last_dot(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// RandomResizedCrop becomes random_resized_crop.
std::string snake_case(std::string_view name) {
  std::string words;
  for (const char letter : name) {
    const bool after_small = !words.empty() && words.back() >= 'a' && words.back() <= 'z';
    if (after_small && letter >= 'A' && letter <= 'Z') words += '_';
    words += letter;
  }
  return to_lower(words);
}

}  // namespace

std::string advice_on_argument(std::string_view name, std::span<const std::string> known) {
  const std::string words = snake_case(name);
  std::string text = look_up(kArguments, words, known);
  if (text.empty()) text = suggestion(words, known);
  return text.empty() ? containing(words, '_', known) : text;
}

std::string advice_on_choice(std::string_view text, std::span<const std::string> known) {
  // Drops the enumeration's name, and the number in cuda:0.
  const std::string word = to_lower(after_last_dot(text.substr(0, text.find(':'))));
  const std::string advice = look_up(kChoices, word, known);
  // Any short word is close to any other.
  return advice.empty() && word.size() > 3 ? suggestion(word, known) : advice;
}

std::string advice_on_operator(std::string_view name, std::span<const std::string> known) {
  std::string words = snake_case(name);
  for (const std::string_view prefix : {"fn.", "experimental."}) {
    if (words.starts_with(prefix)) words.erase(0, prefix.size());
  }
  if (has_word(kLeftOut, words)) return " (this operator of DALI's is left out)";
  std::string text = look_up(kOperators, words, known);
  if (text.empty()) text = containing(words, '.', known);
  if (text.empty()) text = suggestion(words, known);
  if (!text.empty()) return text;
  const std::string family = words.substr(0, words.rfind('.') + 1);
  std::vector<std::string> members;
  for (const std::string& each : known) {
    if (each.substr(0, each.rfind('.') + 1) == family) members.push_back(each);
  }
  return members.empty() ? "" : cat(" (there are ", join(members), ")");
}

}  // namespace feedline
