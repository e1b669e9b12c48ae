/* For LD_PRELOAD: unlink as an NFS client does it. A file that the process has mapped is not
 * removed, but renamed to .nfsN in its folder. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int is_mapped(const char* path) {
  FILE* maps = fopen("/proc/self/maps", "r");
  if (maps == NULL) return 0;
  char line[PATH_MAX + 128];
  int found = 0;
  while (!found && fgets(line, sizeof line, maps) != NULL) found = strstr(line, path) != NULL;
  fclose(maps);
  return found;
}

__attribute__((visibility("default"))) int unlink(const char* path) {
  static int renamed;
  if (path[0] != '/' || !is_mapped(path)) return unlinkat(AT_FDCWD, path, 0);
  char hidden[PATH_MAX];
  snprintf(hidden, sizeof hidden, "%.*s/.nfs%d", (int)(strrchr(path, '/') - path), path, renamed++);
  return rename(path, hidden);
}
