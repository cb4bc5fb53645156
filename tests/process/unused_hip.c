/* HIP comes with the program, and only a forked child uses it. */
#include <sys/wait.h>
#include <unistd.h>

#include <ptrkind/ptrkind.h>

int hipMalloc(void **out, size_t size);

int main(void) {
  int status = -1;
  if (fork() == 0) {
    void *memory = NULL;
    _exit(hipMalloc(&memory, 4096) == 0 && ptrkind_is_device(memory) ? 0 : 1);
  }
  wait(&status);
  return status == 0 ? 0 : 1;
}
