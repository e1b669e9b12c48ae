#include "plugin/services.h"

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/printable.h"
#include "plugin/batch_env.h"
#include "plugin/definitions.h"

namespace feedline::plugin {
namespace {

// The exception barrier. An error fails the plug-in's function, after which no service works.
template <class Result, class Body>
Result serve_or(Result otherwise, fdl_env* given, const Body& body) noexcept {
  Env& env = *static_cast<Env*>(given);
  try {
    if (env.ok()) return body(env);
  } catch (...) {
    env.note_failure(current_error());
  }
  return otherwise;
}

template <class Body>
void serve(fdl_env* given, const Body& body) noexcept {
  serve_or(false, given, [&](Env& env) {
    body(env);
    return true;
  });
}

const char* text(const char* given, const char* what) {
  require_of_plugin(given != nullptr, "the plug-in gives a null ", what);
  return given;
}

std::string_view argument_name(const char* name) { return text(name, "argument name"); }

std::string formatted(const char* format, va_list values) {
  char* message = nullptr;
  if (vasprintf(&message, text(format, "message"), values) < 0) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(void*)> owner(message, std::free);
  return message;
}

// The conditions, such as FDL_TIMEOUT, mean something to the runtime and to its callers.
Status error_status(fdl_status status) {
  const bool is_error = status < 0 && status >= FDL_ERROR_USER_CODE;
  return is_error ? static_cast<Status>(status) : Status::kUserCode;
}

Error sample_error(int32_t fault, const std::string& message) {
  if (fault == FDL_SAMPLE_BAD) return {Status::kBadData, message, Fault::kBadSample};
  require_of_plugin(fault == FDL_SAMPLE_UNFIT, "the plug-in fails a sample with the fault ", fault,
                    ", expected FDL_SAMPLE_BAD or FDL_SAMPLE_UNFIT: ", message);
  return {Status::kInvalidArgument, message, Fault::kUnfitSample};
}

void add_operator(fdl_env* given, const fdl_operator_def* def) {
  serve(given, [&](Env& env) { env.definitions().add_operator(def); });
}

void add_reader(fdl_env* given, const fdl_reader_def* def) {
  serve(given, [&](Env& env) { env.definitions().add_reader(def); });
}

int32_t ok(fdl_env* given) { return static_cast<Env*>(given)->ok() ? 1 : 0; }

void fail_step(fdl_env* given, fdl_status status, const char* format, va_list values) {
  serve(given, [&](Env& env) {
    env.note_failure({error_status(status), formatted(format, values), Fault::kOther});
  });
}

void fail_sample(fdl_env* given, int64_t sample, int32_t fault, const char* format,
                 va_list values) {
  serve(given, [&](Env& env) {
    env.batch().fail_sample(sample, sample_error(fault, formatted(format, values)));
  });
}

void check_cuda(fdl_env* given, int32_t error) {
  serve(given, [&](Env&) { check(static_cast<cudaError_t>(error), "run the plug-in's code"); });
}

void warn(fdl_env* given, const char* format, va_list values) {
  serve(given, [&](Env& env) {
    const std::string message = printable(formatted(format, values));
    env.warn(format, message);
  });
}

int32_t has(fdl_env* given, const char* name) {
  return serve_or(0, given,
                  [&](Env& env) { return env.arguments().has(argument_name(name)) ? 1 : 0; });
}

int64_t count(fdl_env* given, const char* name, int64_t sample) {
  return serve_or(int64_t{0}, given,
                  [&](Env& env) { return env.arguments().count(argument_name(name), sample); });
}

double number(fdl_env* given, const char* name, int64_t sample, int64_t index) {
  return serve_or(0.0, given, [&](Env& env) {
    return env.arguments().number(argument_name(name), sample, index);
  });
}

int64_t integer(fdl_env* given, const char* name, int64_t sample, int64_t index) {
  return serve_or(int64_t{0}, given, [&](Env& env) {
    return env.arguments().integer(argument_name(name), sample, index);
  });
}

const char* string(fdl_env* given, const char* name, int64_t index) {
  return serve_or("", given,
                  [&](Env& env) { return env.arguments().string(argument_name(name), index); });
}

const fdl_batch_view* input(fdl_env* given, int64_t index, fdl_dtype dtype, int32_t ndim) {
  return serve_or(View::nothing(), given,
                  [&](Env& env) { return env.batch().input(index, dtype, ndim); });
}

const fdl_batch_view* output(fdl_env* given, int64_t index, fdl_dtype dtype, int32_t ndim,
                             const char* layout, const int64_t* shapes, int64_t count) {
  return serve_or(View::nothing(), given, [&](Env& env) {
    return env.batch().output(index, dtype, ndim, layout, shapes, count);
  });
}

const fdl_batch_view* output_like(fdl_env* given, int64_t index, fdl_dtype dtype,
                                  const fdl_batch_view* like) {
  return serve_or(View::nothing(), given,
                  [&](Env& env) { return env.batch().output_like(index, dtype, like); });
}

void pass_on(fdl_env* given, int64_t output, int64_t input) {
  serve(given, [&](Env& env) { env.batch().pass_on(output, input); });
}

int32_t is_live(fdl_env* given, int64_t sample) {
  return serve_or(0, given, [&](Env& env) { return env.batch().is_live(sample) ? 1 : 0; });
}

void for_each(fdl_env* given, fdl_task_fn task, void* context, int64_t cost) {
  serve(given, [&](Env& env) { env.batch().for_each(task, context, cost); });
}

fdl_random draws(fdl_env* given, int64_t sample) {
  return serve_or(fdl_random{}, given, [&](Env& env) { return env.batch().random(sample); });
}

void* scratch(fdl_env* given, int64_t size, fdl_device device) {
  return serve_or<void*>(nullptr, given,
                         [&](Env& env) { return env.batch().scratch(size, device); });
}

const void* upload(fdl_env* given, const void* data, int64_t size) {
  return serve_or<const void*>(nullptr, given,
                               [&](Env& env) { return env.batch().upload(data, size); });
}

}  // namespace

constinit const fdl_services kServices = {.struct_size = sizeof(fdl_services),
                                          .abi_version = FDL_PLUGIN_ABI_VERSION,
                                          .add_operator = add_operator,
                                          .add_reader = add_reader,
                                          .ok = ok,
                                          .fail_step = fail_step,
                                          .fail_sample = fail_sample,
                                          .check_cuda = check_cuda,
                                          .warn = warn,
                                          .has = has,
                                          .count = count,
                                          .number = number,
                                          .integer = integer,
                                          .string = string,
                                          .input = input,
                                          .output = output,
                                          .output_like = output_like,
                                          .pass_on = pass_on,
                                          .is_live = is_live,
                                          .for_each = for_each,
                                          .random = draws,
                                          .scratch = scratch,
                                          .upload = upload};

}  // namespace feedline::plugin
