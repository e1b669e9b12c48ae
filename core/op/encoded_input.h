// The input of the operators that take whole files.
#pragma once

#include "data/batch.h"
#include "op/schema.h"

namespace feedline {

InputSpec encoded_input();

// Throws unless the batch holds bytes. `kind` is "image" or the like, for the message.
void check_encoded(const Batch& files, const char* kind);

}  // namespace feedline
