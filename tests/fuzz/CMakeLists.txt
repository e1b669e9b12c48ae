# The libFuzzer targets. They are a project of their own, because they need clang and no CUDA code.
cmake_minimum_required(VERSION 3.26)
project(FeedlineFuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET core NORMALIZE ${PROJECT_SOURCE_DIR}/../../core)

find_package(CUDAToolkit 13 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET
  libdeflate libexif libhwy libjpeg libmpg123 libpng libtiff-4 libwebp libwebpdemux ogg sndfile
  zlib)
pkg_check_modules(FFMPEG REQUIRED IMPORTED_TARGET libavcodec libavformat libavutil ffnvcodec)
pkg_check_modules(IMAGES REQUIRED IMPORTED_TARGET libavif libheif libopenjp2)
pkg_check_modules(ARROW REQUIRED IMPORTED_TARGET arrow parquet)
find_package(GIF REQUIRED)
find_library(ARCHIVE_LIBRARY libarchive.a REQUIRED)

set(sanitizers -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_compile_options(-O1 -g1 -D_GLIBCXX_ASSERTIONS ${sanitizers})
add_link_options(${sanitizers})
include_directories(${core} ../c)
include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS})
link_libraries(PkgConfig::CODECS GIF::GIF ${ARCHIVE_LIBRARY})

# part(NAME PATTERN...): a library of the sources in core that match.
function(part name)
  list(TRANSFORM ARGN PREPEND ${core}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${sources})
endfunction()

part(base base/*.cc data/dtype.cc data/shape.cc)
target_compile_definitions(base PRIVATE FEEDLINE_VERSION="fuzz")
part(codecs codec/*.cc codec/audio/*.cc codec/jpeg/*.cc codec/jpeg/progressive/*.cc
  codec/png/*.cc)
part(arguments op/advice.cc op/arg*.cc op/fed_operator.cc op/order_args.cc op/schema.cc op/storage_args.cc)
part(graphs graph/*.cc data/batch.cc device/*.cc)
target_link_libraries(graphs CUDA::cudart_static)
part(positions exec/checkpoint.cc dataset/order.cc dataset/schedule.cc)
part(annotations ops/readers/coco/annotations.cc ops/readers/coco/masks.cc)
part(manifests ops/readers/manifest.cc)
part(listings io/*.cc device/thread_pool.cc ops/readers/shard_index.cc
  ops/readers/shard_counts.cc ops/readers/shard_streams.cc)
part(record_files ops/readers/records/example.cc ops/readers/records/feature_spec.cc
  ops/readers/records/framing.cc ops/readers/records/record_index.cc)
part(cells table/cell_text.cc)
part(video_lists ops/video/video_list.cc ops/readers/file_kinds.cc ops/readers/listing_args.cc)
set(media ../modules/media)
part(videos ${media}/demuxer.cc ${media}/hevc_gaps.cc ${media}/host_decoder.cc
  ${media}/nal_units.cc ${media}/nvdec/*.cc ${media}/packet_index.cc
  ${media}/video_file.cc ${media}/yuv_frame.cc)
target_link_libraries(videos PkgConfig::FFMPEG)
# FFmpeg stores a file's numbers in its enums unchecked, as C allows.
target_compile_options(videos PRIVATE -fno-sanitize=enum)
part(media_files ${media}/audio.cc ${media}/avif.cc ${media}/heic*.cc ${media}/images.cc
  ${media}/jpeg2000.cc)
target_link_libraries(media_files PkgConfig::FFMPEG PkgConfig::IMAGES)
target_compile_options(media_files PRIVATE -fno-sanitize=enum)
part(tables ../modules/arrow/tables/*.cc io/memory_file.cc table/column.cc)
target_link_libraries(tables PkgConfig::ARROW)
part(schemas plugin/schema_json.cc ops/photo/config.cc)

function(fuzz_target name)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} ${ARGN} base)
endfunction()

fuzz_target(audio codecs)
fuzz_target(binary_table tables)
fuzz_target(cell_text cells)
fuzz_target(checkpoint positions graphs arguments)
fuzz_target(coco annotations listings)
fuzz_target(exif codecs)
fuzz_target(file_list listings)
fuzz_target(graph graphs arguments)
fuzz_target(image codecs)
fuzz_target(jpeg codecs)
fuzz_target(json codecs)
fuzz_target(manifest manifests codecs listings)
fuzz_target(media media_files videos codecs)
fuzz_target(nal_units videos)
fuzz_target(npy codecs)
fuzz_target(png codecs)
fuzz_target(progressive codecs)
fuzz_target(records record_files listings)
fuzz_target(schema schemas graphs arguments)
fuzz_target(shard listings)
fuzz_target(shard_counts listings)
fuzz_target(text_table tables)
fuzz_target(urls listings)
fuzz_target(video videos)
fuzz_target(video_list video_lists listings arguments)
