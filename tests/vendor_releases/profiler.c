/* Stands for libgtpin, which Intel's driver opens under ZET_ENABLE_PROGRAM_INSTRUMENTATION. */
int openings;

unsigned OpenGTPin(void *unused) {
  (void)unused;
  ++openings;
  return 0;
}
