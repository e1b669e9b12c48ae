/* usage: use_plugin SAMPLE_PLUGIN TEXT_FILE
 * Loads the sample plug-in, and prints the first two lines that its reader gives. */
#include "check.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  check(fdl_load_plugin(argv[1], NULL));
  fdl_args* args = new_args();
  set_string(args, "path", argv[2]);
  fdl_op* reader = NULL;
  check(fdl_op_create("sample.lines", args, NULL, 0, &reader));
  fdl_op_context context = FDL_OP_CONTEXT_INIT;
  context.batch_size = 2;
  fdl_batch* lines = NULL;
  check(fdl_op_run(reader, NULL, 0, &context, &lines, 1, NULL));
  fdl_batch_props props = {.struct_size = sizeof props};
  check(fdl_batch_info(lines, &props));
  printf("%.*s\n", (int)props.num_bytes, (const char*)props.data);
  fdl_batch_release(lines);
  fdl_op_release(reader);
  fdl_args_release(args);
  return 0;
}
