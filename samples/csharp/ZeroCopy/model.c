/* A stand-in for an inference engine, which knows nothing of Feedline: it reads a caller's tensor
 * in place. */
#include <stdint.h>

/* Writes the mean of each image of a dense float32 tensor whose first axis counts the images. */
void brightness(const float* data, const int64_t* shape, int rank, float* scores) {
  int64_t size = 1;
  for (int axis = 1; axis < rank; ++axis) size *= shape[axis];
  for (int64_t image = 0; image < shape[0]; ++image) {
    double sum = 0;
    for (int64_t i = 0; i < size; ++i) sum += data[(image * size) + i];
    scores[image] = (float)(sum / (double)size);
  }
}
