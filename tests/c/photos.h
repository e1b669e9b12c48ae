/* A folder of JPEGs made for a test, and the training pipeline over it. */
#pragma once

#include "support.h"

/* A new scratch folder. Photo i is "<i>.jpg" in the class i, with its own size and content. */
const char* make_photos(int count);
const char* photo_path(const char* folder, int index);

/* Shuffle, decode, random resized crop to 32 x 32, mirror and normalize: images, then labels. */
fdl_graph* photo_graph(const char* folder, const char* device);
fdl_pipeline* photo_pipeline(const char* folder, const char* device, const char* options);

/* An AVI file of raw pixels, at 10 frames a second. Frame k is one pixel, whose red is 40 k. */
void write_video(const char* path);
