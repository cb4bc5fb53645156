/* The user's word on what device memory is, for where detection has no answer. */
#ifndef PTRKIND_HINT_H
#define PTRKIND_HINT_H

#include <ptrkind/attr.h>
#include <ptrkind/hint_text.h>

PTRKIND_BEGIN_C

/* Call once, at the runtime's start. A hint that names a vendor loads and starts its driver. */
PTRKIND_API ptrkind_status ptrkind_hint_resolve(const char *text, ptrkind_hint *out);

/* Classifies memory that the caller says is device memory. It never yields host. */
PTRKIND_API ptrkind_status ptrkind_query_hinted(const void *ptr, ptrkind_hint hint,
                                                ptrkind_attr *out);

PTRKIND_END_C

#endif
