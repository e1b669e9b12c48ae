/* Pictures of a training batch, side by side. */
#pragma once

/* Writes `count` normalized RGB images, each 3 x side x side, to a PNG. Returns 0 on failure. */
int write_contact_sheet(const char* path, const float* images, int count, int side,
                        const double mean[3], const double std[3]);
