/* Prints what the hint "cuda" resolves to, with whatever is on the library path. */
#include <stdio.h>

#include <ptrkind/ptrkind.h>

int main(void) {
  ptrkind_hint hint;
  ptrkind_backend_info info;
  const ptrkind_status status = ptrkind_hint_resolve("cuda", &hint);
  ptrkind_query_backend(PTRKIND_BACKEND_CUDA, &info);
  puts(info.state == PTRKIND_STATE_NOT_LOADED ? ptrkind_status_name(status)
                                              : "this needs a machine with no CUDA driver");
  return 0;
}
