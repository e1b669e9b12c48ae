/* Short ways to make eager calls, and to compare what two modes give. */
#pragma once

#include "support.h"

/* An operator with `count` inputs. The second, if `argument` is not NULL, gives that argument. */
fdl_op* new_op(const char* name, int count, const char* argument, const char* args);

/* Creates, runs and releases an operator of one input, or none for NULL, and one or two outputs. */
fdl_status try_call(const char* name, const fdl_batch* input, const fdl_op_context* context,
                    fdl_batch* outputs[2], const char* args);

/* The same, for its first output. It releases the input. */
fdl_batch* call(const char* name, fdl_batch* input, const fdl_op_context* context,
                const char* args);

/* The calls of photo_graph: images, then labels.
 * It gives the status of the first that does not succeed. */
fdl_status photo_calls(const char* folder, const char* device, const char* reader_args,
                       const fdl_op_context* context, fdl_batch* outputs[2]);

/* Both release what they compare. */
void assert_same_batches(fdl_batch* a, fdl_batch* b);
void assert_same_outputs(fdl_outputs* a, fdl_outputs* b);
