/* Linked into each test program that is built with AddressSanitizer. */
#include <sanitizer/lsan_interface.h>

/* GLib leaks its first table of quarks on purpose, and has no frame pointers for a suppression to
 * know it by. So what libraries allocate while they are being loaded is not checked. */
__attribute__ ((section (".preinit_array"), used)) static void (*const before_libraries) (
    void) = __lsan_disable;

__attribute__ ((constructor)) static void
after_libraries (void)
{
  __lsan_enable ();
}

const char *
__ubsan_default_options (void)
{
  return "halt_on_error=1:print_stacktrace=1";
}
