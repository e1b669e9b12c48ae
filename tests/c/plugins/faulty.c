/* Plug-ins that have to be refused, one for each macro. Those that get as far add the sound
 * operator "faulty.sound" first, which must not stay. */
#include <feedline_plugin.h>
#include <stdlib.h>

#if defined(NO_INIT)

int some_other_function(void) { return 0; }

#elif defined(FUTURE)

/* What FDL_PLUGIN_INIT gives under a later header. */
int32_t fdl_plugin_init(const fdl_services* services, fdl_env* env) {
  (void)env;
  if (services->abi_version >= 1000) abort();
  return 1000;
}

#else

static void pass_on(fdl_env* env) { fdl_env_pass_on(env, 0, 0); }

static void add(fdl_env* env, const char* schema) {
  const fdl_operator_def def = {.struct_size = sizeof def, .schema = schema, .cpu = pass_on};
  fdl_env_add_operator(env, &def);
}

#define SCHEMA_NAMED(name) \
  "{\"name\": \"" name "\", \"inputs\": [{\"name\": \"x\"}], \"outputs\": [{\"name\": \"x\"}]}"

#if defined(SCHEMA)

static void open_nothing(fdl_env* env, fdl_data_set* set) { (void)env, (void)set; }

/* It is only as faulty as the schemas in these variables. */
FDL_PLUGIN_INIT(env) {
  const char* of_operator = getenv("FEEDLINE_TEST_OPERATOR_SCHEMA");
  const fdl_reader_def reader = {.struct_size = sizeof reader,
                                 .schema = getenv("FEEDLINE_TEST_READER_SCHEMA"),
                                 .open = open_nothing,
                                 .read = pass_on};
  if (of_operator != NULL) add(env, of_operator);
  if (reader.schema != NULL) fdl_env_add_reader(env, &reader);
}

#else

FDL_PLUGIN_INIT(env) {
  add(env, SCHEMA_NAMED("faulty.sound"));
#if defined(DUPLICATE)
  add(env, SCHEMA_NAMED("resize"));
#else
  fdl_env_fail(env, FDL_ERROR_NOT_FOUND, "%d tables are missing", 3);
#endif
}

#endif
#endif
