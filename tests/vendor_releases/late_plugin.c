/* A library whose destructor runs the loading program's code. */
void (*on_destruction)(void);

__attribute__((destructor)) static void destruct(void) {
  if (on_destruction) on_destruction();
  on_destruction = 0; /* A tail call would take this library off the stack. */
}
