// Preloaded into a program, it makes the system calls that FAILING_CALLS names answer as they do on
// some mounts.

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int chosen(const char* name) { return strstr(getenv("FAILING_CALLS"), name) != NULL; }

static int refuse(int error) {
  errno = error;
  return -1;
}

static int is_written_event_file(int descriptor) {
  char link[64];
  char path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "tfevents") != NULL &&
         (syscall(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

int close(int descriptor) {
  const int fails = chosen("close") && is_written_event_file(descriptor);
  const int result = (int)syscall(SYS_close, descriptor);
  return fails ? refuse(EDQUOT) : result;
}

int fsync(int descriptor) {
  struct stat status;
  if (chosen("folder_sync") && fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode)) {
    return refuse(ENOTSUP);
  }
  if (chosen("second_descriptor") && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      !is_written_event_file(descriptor)) {
    return refuse(EBADF);
  }
  return (int)syscall(SYS_fsync, descriptor);
}

int flock(int descriptor, int operation) {
  return chosen("flock") ? 0 : (int)syscall(SYS_flock, descriptor, operation);
}

int fcntl(int descriptor, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  void* const argument = va_arg(arguments, void*);
  va_end(arguments);
  return chosen("lease") && command == F_SETLEASE
             ? refuse(EAGAIN)
             : (int)syscall(SYS_fcntl, descriptor, command, argument);
}

int fcntl64(int descriptor, int command, ...) __attribute__((alias("fcntl")));
