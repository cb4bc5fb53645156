/* A library whose constructor runs the loading program's code, if it has any, inside dlopen. */
extern void (*plugin_constructor_hook)(void) __attribute__((weak));

__attribute__((constructor)) static void construct(void) {
  if (&plugin_constructor_hook && plugin_constructor_hook) plugin_constructor_hook();
}
