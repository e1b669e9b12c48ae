/* The readers on storage that fails, is slow or is stuck.
 *
 * This program replaces the system calls on files, to make those on certain paths misbehave. */
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"

#define LOAD(x) __atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, value) __atomic_store_n(&(x), (value), __ATOMIC_SEQ_CST)
#define ADD(x, value) __atomic_add_fetch(&(x), (value), __ATOMIC_SEQ_CST)

enum { OPEN = 1, READ, LOOK_UP, LIST };
enum { STUCK = -1, EVERY_TIME = 1 << 30, SAMPLES = 8, SAMPLE_BYTES = 100 };

/* What befalls one kind of call on the paths that hold the word "faulty". */
static struct {
  int call;
  int cause;  /* An errno, or STUCK. */
  int spared; /* So many calls go well first. */
  int times;
  int stuck; /* How many threads are stuck now. */
  long last_stuck_thread;
} fault;

static void set_fault(int call, int cause, int times) {
  STORE(fault.call, 0);
  STORE(fault.cause, cause);
  STORE(fault.times, times);
  STORE(fault.call, call);
}

static bool fails(int call, const char* path) {
  if (LOAD(fault.call) != call || strstr(path, "faulty") == NULL) return false;
  if (ADD(fault.spared, -1) >= 0 || ADD(fault.times, -1) < 0) return false;
  const int cause = LOAD(fault.cause);
  if (cause != STUCK) {
    errno = cause;
    return true;
  }
  STORE(fault.last_stuck_thread, syscall(SYS_gettid));
  ADD(fault.stuck, 1);
  while (LOAD(fault.call) == call) sleep_ms(1);
  ADD(fault.stuck, -1);
  return false;
}

// NOLINTBEGIN(*-reserved-identifier, *-inconsistent-declaration-parameter-name): glibc's names.
int open(const char* path, int flags, ...) {
  return fails(OPEN, path) ? -1 : (int)syscall(SYS_openat, AT_FDCWD, path, flags, 0600);
}

static bool fails_to_read(int descriptor) {
  char link[64];
  char path[1024] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && fails(READ, path);
}

ssize_t preadv(int descriptor, const struct iovec* parts, int count, off_t offset) {
  if (fails_to_read(descriptor)) return -1;
  for (int i = 0; i < count; ++i) memset(parts[i].iov_base, 0, parts[i].iov_len);
  return syscall(SYS_preadv, descriptor, parts, count, offset, 0L);
}

ssize_t pread(int descriptor, void* to, size_t count, off_t offset) {
  if (fails_to_read(descriptor)) return -1;
  memset(to, 0, count); /* For the sanitizers, which do not see the kernel write. */
  return syscall(SYS_pread64, descriptor, to, count, offset);
}

#if __GLIBC_PREREQ(2, 33)
int stat(const char* path, struct stat* status) {
#else
int __xstat(int version, const char* path, struct stat* status) {
  (void)version;
#endif
  return fails(LOOK_UP, path) ? -1 : (int)syscall(SYS_newfstatat, AT_FDCWD, path, status, 0);
}

DIR* opendir(const char* path) {
  if (fails(LIST, path)) return NULL;
  const int descriptor = openat(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  return descriptor < 0 ? NULL : fdopendir(descriptor);
}
// NOLINTEND(*-reserved-identifier, *-inconsistent-declaration-parameter-name)

static void wait_until_stuck(int threads) {
  for (int i = 0; i < 20000 && LOAD(fault.stuck) < threads; ++i) sleep_ms(1);
  assert_true(LOAD(fault.stuck) >= threads);
}

/* Ends the fault, and waits until the threads that were left behind have ended too. */
static void recover(void) {
  char task[64];
  snprintf(task, sizeof task, "/proc/self/task/%ld", LOAD(fault.last_stuck_thread));
  set_fault(0, 0, 0);
  for (int i = 0; i < 20000 && access(task, F_OK) == 0; ++i) sleep_ms(1);
  assert_int_not_equal(access(task, F_OK), 0);
}

/* ---- Data sets, in which each byte of each sample is `letter` ---- */

typedef struct {
  const char* op;
  char args[2048];
} data_set;

static void write_npy(const char* path, char letter) {
  char file[128 + SAMPLE_BYTES];
  memcpy(file, "\x93NUMPY\1\0\x76", 10);
  snprintf(file + 10, 119, "%-117s\n", "{'descr': '|u1', 'fortran_order': False, 'shape': (100,)}");
  memset(file + 128, letter, SAMPLE_BYTES);
  write_file(path, file, sizeof file);
}

static void write_tar(const char* path, char letter) {
  static char file[(2 * SAMPLES + 2) * 512];
  memset(file, 0, sizeof file);
  for (size_t i = 0; i < SAMPLES; ++i) {
    char* header = file + i * 1024;
    snprintf(header, 100, "%zu.x", i);
    snprintf(header + 124, 12, "%011o", SAMPLE_BYTES);
    memset(header + 148, ' ', 8);
    header[156] = '0';
    unsigned sum = 0;
    for (int k = 0; k < 512; ++k) sum += (unsigned char)header[k];
    snprintf(header + 148, 8, "%06o", sum);
    memset(header + 512, letter, SAMPLE_BYTES);
  }
  write_file(path, file, sizeof file);
}

static data_set make_set(const char* op, const char* name, char letter) {
  data_set set = {op};
  if (strcmp(op, "readers.webdataset") == 0) {
    write_tar(scratch("%s.tar", name), letter);
    snprintf(set.args, sizeof set.args, "ext=x paths=%s", scratch("%s.tar", name));
    return set;
  }
  char content[SAMPLE_BYTES];
  memset(content, letter, sizeof content);
  for (int i = 0; i < SAMPLES; ++i) {
    if (strcmp(op, "readers.numpy") == 0) {
      write_npy(scratch("%s-%s/%d.npy", name, op, i), letter);
    } else {
      write_file(scratch("%s-%s/%d.jpg", name, op, i), content, sizeof content);
    }
  }
  snprintf(set.args, sizeof set.args, "file_root=%s", scratch("%s-%s", name, op));
  return set;
}

/* It reads nothing until `allow_a_step` is called, and skips bad samples. */
static fdl_status try_open(const data_set* set, fdl_pipeline** pipeline) {
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  OK(try_add(graph, set->op, 0, outputs, "%s", set->args));
  outputs[1] = add(graph, "external_source", 0, "name=go blocking=1");
  OK(fdl_graph_set_outputs(graph, outputs, NULL, 2));
  const fdl_status status =
      try_create(graph, pipeline, "batch_size=%d num_threads=1 on_error=skip", SAMPLES);
  fdl_graph_release(graph);
  return status;
}

static fdl_pipeline* open_set(const data_set* set) {
  fdl_pipeline* pipeline = NULL;
  OK(try_open(set, &pipeline));
  return pipeline;
}

static void allow_a_step(fdl_pipeline* pipeline) {
  static const uint8_t ANYTHING[SAMPLES];
  OK(feed(pipeline, "go", dense_desc(ANYTHING, FDL_UINT8, SAMPLES, 0, NULL), FDL_STREAM_NONE, 0));
}

static void assert_all_bytes(const fdl_batch* batch, char letter) {
  char expected[SAMPLES * SAMPLE_BYTES];
  memset(expected, letter, sizeof expected);
  assert_int_equal(batch_props(batch).num_samples, SAMPLES);
  void* found = fetch(batch);
  assert_memory_equal(found, expected, sizeof expected);
  free(found);
}

static void assert_delivers(fdl_pipeline* pipeline, char letter) {
  fdl_batch* batch = run_one(pipeline);
  assert_all_bytes(batch, letter);
  fdl_batch_release(batch);
}

/* ---- Failures ---- */

static const int MACHINE_FAULTS[] = {EMFILE, ENFILE, ENOMEM, EIO, ESTALE, ETIMEDOUT};

static fdl_status status_for(int cause) {
  return cause == ENOMEM ? FDL_ERROR_OUT_OF_MEMORY : FDL_ERROR_IO;
}

static void the_machines_failure_skips_no_sample(void** state) {
  const data_set set = make_set(*state, "faulty", 'a');
  fdl_pipeline* pipeline = open_set(&set);
  for (int call = OPEN; call <= READ; ++call) {
    for (int i = 0; i < COUNT(MACHINE_FAULTS); ++i) {
      fdl_outputs* outputs = NULL;
      /* A step that runs out of memory is tried again. */
      set_fault(call, MACHINE_FAULTS[i], MACHINE_FAULTS[i] == ENOMEM ? EVERY_TIME : 1);
      allow_a_step(pipeline);
      GIVES(status_for(MACHINE_FAULTS[i]), strerror(MACHINE_FAULTS[i]),
            fdl_pipeline_run(pipeline, -1, &outputs));
    }
  }
  set_fault(0, 0, 0);
  allow_a_step(pipeline);
  assert_delivers(pipeline, 'a');
  assert_int_equal(statistic(pipeline, "skipped_samples"), 0);
  fdl_pipeline_release(pipeline);
}

static void expect_build_to_fail(const data_set* set, int call) {
  for (int i = 0; i < COUNT(MACHINE_FAULTS); ++i) {
    fdl_pipeline* pipeline = NULL;
    set_fault(call, MACHINE_FAULTS[i], 1);
    GIVES(status_for(MACHINE_FAULTS[i]), strerror(MACHINE_FAULTS[i]), try_open(set, &pipeline));
  }
  set_fault(0, 0, 0);
  fdl_pipeline_release(open_set(set));
}

static void the_machines_failure_shortens_no_listing(void** state) {
  (void)state;
  data_set set = make_set("readers.numpy", "faulty", 'a');
  expect_build_to_fail(&set, LIST);
  expect_build_to_fail(&set, OPEN); /* The second file must not decide the type. */
  set = make_set("readers.webdataset", "faulty", 'a');
  expect_build_to_fail(&set, READ); /* The shard is not damaged. */

  write_text(scratch("linked/a/1.jpg"), "1");
  assert_int_equal(symlink(scratch("linked/a"), scratch("linked/faulty")), 0);
  set.op = "readers.file";
  snprintf(set.args, sizeof set.args, "file_root=%s", scratch("linked"));
  expect_build_to_fail(&set, LOOK_UP); /* The link is a class, not a file. */

  write_text(scratch("listed/faulty"), "1");
  write_text(scratch("listed/sound"), "2");
  write_text(scratch("listed/list.txt"), "faulty 0\nsound 1\n");
  snprintf(set.args, sizeof set.args, "file_list=%s", scratch("listed/list.txt"));
  expect_build_to_fail(&set, LOOK_UP); /* The first line is no title. */
}

static void signals_and_busy_files_are_waited_out(void** state) {
  const data_set set = make_set(*state, "faulty", 'a');
  for (int call = OPEN; call <= LIST; ++call) {
    for (int busy = 0; busy < 2; ++busy) {
      set_fault(call, busy ? EAGAIN : EINTR, 2);
      fdl_pipeline* pipeline = open_set(&set);
      set_fault(call, busy ? EAGAIN : EINTR, 2);
      allow_a_step(pipeline);
      assert_delivers(pipeline, 'a');
      fdl_pipeline_release(pipeline);
    }
  }
}

/* ---- Waits. One that cannot be ended hangs, until the alarm ends the program. ---- */

static void a_stuck_read_holds_up_no_release_and_spoils_no_batch(void** state) {
  const data_set faulty = make_set(*state, "faulty", 'a');
  const data_set sound = make_set(*state, "sound", 'b');
  fdl_pipeline* other = open_set(&sound);
  allow_a_step(other);
  fdl_batch* held[4] = {run_one(other)};

  fdl_pipeline* pipeline = open_set(&faulty);
  /* readers.numpy reads the headers first, and they go elsewhere. */
  STORE(fault.spared, strcmp(faulty.op, "readers.numpy") == 0 ? SAMPLES : 0);
  set_fault(READ, STUCK, 1);
  allow_a_step(pipeline);
  wait_until_stuck(1);
  fdl_pipeline_release(pipeline);
  assert_int_equal(LOAD(fault.stuck), 1);

  /* These would get the stuck read's memory, had that gone back to the pool. */
  for (int i = 1; i < COUNT(held); ++i) {
    allow_a_step(other);
    held[i] = run_one(other);
  }
  recover();
  for (int i = 0; i < COUNT(held); ++i) {
    assert_all_bytes(held[i], 'b');
    fdl_batch_release(held[i]);
  }
  fdl_pipeline_release(other);
}

static void slow_storage_gets_more_threads_than_compute_does(void** state) {
  const data_set set = make_set(*state, "faulty", 'a');
  fdl_pipeline* pipeline = open_set(&set);
  set_fault(OPEN, STUCK, EVERY_TIME);
  allow_a_step(pipeline);
  wait_until_stuck(SAMPLES);
  set_fault(0, 0, 0);
  assert_delivers(pipeline, 'a');
  fdl_pipeline_release(pipeline);
}

/* The pipeline's one thread reads while that is quick. The cast needs it too. */
static fdl_pipeline* read_on_the_only_thread(void) {
  static const char CONTENT[32 << 10];
  for (int i = 0; i < SAMPLES; ++i) {
    write_file(scratch("faulty-large/%d.jpg", i), CONTENT, sizeof CONTENT);
  }
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  OK(try_add(graph, "readers.file", 0, outputs, "file_root=%s", scratch("faulty-large")));
  outputs[0] = add(graph, "cast", outputs[0], "dtype=float64");
  outputs[1] = add(graph, "external_source", 0, "name=go blocking=1");
  fdl_pipeline* pipeline = build(graph, outputs, 2, "batch_size=%d num_threads=1", SAMPLES);
  for (int i = 0; i < 4; ++i) {
    allow_a_step(pipeline);
    fdl_batch_release(run_one(pipeline));
  }
  return pipeline;
}

static void a_sudden_stall_holds_up_no_other_step_and_no_release(void** state) {
  (void)state;
  for (int releases_at_once = 0; releases_at_once < 2; ++releases_at_once) {
    fdl_pipeline* pipeline = read_on_the_only_thread();
    const double runs = statistic(pipeline, "runs");
    set_fault(READ, STUCK, 1);
    allow_a_step(pipeline);
    wait_until_stuck(1);
    if (!releases_at_once) {
      allow_a_step(pipeline);
      wait_for_statistic(pipeline, "runs", runs + 3); /* All the nodes of the later step. */
    }
    fdl_pipeline_release(pipeline);
    assert_int_equal(LOAD(fault.stuck), 1);
    recover();
  }
}

static int32_t once_a_thread_is_stuck(void* unused) {
  (void)unused;
  return LOAD(fault.stuck) > 0;
}

static void expect_build_to_be_interrupted(const data_set* set, int call) {
  fdl_pipeline* pipeline = NULL;
  set_fault(call, STUCK, 1);
  fdl_set_interrupt_check(once_a_thread_is_stuck, NULL);
  GIVES(FDL_INTERRUPTED, "interrupted", try_open(set, &pipeline));
  fdl_set_interrupt_check(NULL, NULL);
  recover();
  fdl_pipeline_release(open_set(set));
}

static void building_can_be_interrupted(void** state) {
  (void)state;
  data_set set = make_set("readers.webdataset", "faulty", 'a');
  expect_build_to_be_interrupted(&set, OPEN);
  expect_build_to_be_interrupted(&set, READ);
  set = make_set("readers.numpy", "faulty", 'a');
  expect_build_to_be_interrupted(&set, READ);
  set = make_set("readers.file", "faulty", 'a');
  expect_build_to_be_interrupted(&set, LOOK_UP);
  expect_build_to_be_interrupted(&set, LIST);
  write_text(scratch("faulty.txt"), "faulty-readers.file/0.jpg 0\n");
  snprintf(set.args, sizeof set.args, "file_list=%s", scratch("faulty.txt"));
  expect_build_to_be_interrupted(&set, READ);
}

static void an_interrupted_run_loses_no_step(void** state) {
  const data_set set = make_set(*state, "faulty", 'a');
  fdl_pipeline* pipeline = open_set(&set);
  fdl_outputs* outputs = NULL;
  set_fault(READ, STUCK, 1);
  allow_a_step(pipeline);
  fdl_set_interrupt_check(once_a_thread_is_stuck, NULL);
  GIVES(FDL_INTERRUPTED, "interrupted", fdl_pipeline_run(pipeline, -1, &outputs));
  fdl_set_interrupt_check(NULL, NULL);
  set_fault(0, 0, 0);
  assert_delivers(pipeline, 'a');
  fdl_pipeline_release(pipeline);
}

/* With this many threads, steps of one file are handed over without anyone sleeping. */
static void little_steps_in_quick_succession(void** state) {
  (void)state;
  char names[SAMPLES][2] = {0};
  for (int i = 0; i < SAMPLES; ++i) {
    names[i][0] = (char)('a' + i);
    write_text(scratch("little/%s.jpg", names[i]), names[i]);
  }
  fdl_graph* graph = new_graph();
  fdl_value outputs[2];
  OK(try_add(graph, "readers.file", 0, outputs, "file_root=%s", scratch("little")));
  fdl_pipeline* pipeline = build(graph, outputs, 1, "batch_size=1 num_threads=4");
  for (int i = 0; i < 500; ++i) {
    fdl_batch* batch = run_one(pipeline);
    char* found = fetch(batch);
    assert_int_equal(*found, names[i % SAMPLES][0]);
    free(found);
    fdl_batch_release(batch);
  }
  fdl_pipeline_release(pipeline);
}

static int exit_with_a_stuck_read(void) {
  const data_set set = make_set("readers.file", "faulty", 'a');
  set_fault(READ, STUCK, 1);
  allow_a_step(open_set(&set));
  wait_until_stuck(1);
  return 0;
}

static const char* program;

static void a_stuck_read_holds_up_no_exit(void** state) {
  (void)state;
  const pid_t child = fork();
  if (child == 0) {
    execlp(program, program, "exit", NULL);
    _exit(127);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

static int begin_test(void** state) {
  (void)state;
  set_fault(0, 0, 0);
  while (LOAD(fault.stuck) > 0) sleep_ms(1);
  alarm(60);
  return 0;
}

#define TEST(test) cmocka_unit_test_setup(test, begin_test)
#define WITH_READER(test, op) {#test "_in_" op, (test), begin_test, NULL, "readers." op}
#define WITH_EACH_READER(test) \
  WITH_READER(test, "file"), WITH_READER(test, "numpy"), WITH_READER(test, "webdataset")

int main(int argc, char** argv) {
  program = argv[0];
  alarm(30);
  if (argc == 2) return exit_with_a_stuck_read();
  const struct CMUnitTest tests[] = {
      WITH_EACH_READER(the_machines_failure_skips_no_sample),
      TEST(the_machines_failure_shortens_no_listing),
      WITH_EACH_READER(signals_and_busy_files_are_waited_out),
      WITH_EACH_READER(a_stuck_read_holds_up_no_release_and_spoils_no_batch),
      WITH_EACH_READER(slow_storage_gets_more_threads_than_compute_does),
      TEST(a_sudden_stall_holds_up_no_other_step_and_no_release),
      TEST(building_can_be_interrupted),
      WITH_EACH_READER(an_interrupted_run_loses_no_step),
      TEST(little_steps_in_quick_succession),
      TEST(a_stuck_read_holds_up_no_exit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
