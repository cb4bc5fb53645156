// The generated adapters compile with nothing but the single file's folder on the include path.
#include <ptrkind/interop/mpich.h>
#include <ptrkind/ptrkind.hpp>

static_assert(PTRKIND_SINGLE_FILE == 1, "the generated ptrkind.h must be the one that they use");
