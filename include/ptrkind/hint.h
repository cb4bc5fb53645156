/* The user's word on what device memory is, for where detection has no answer. */
#ifndef PTRKIND_HINT_H
#define PTRKIND_HINT_H

#include <ptrkind/attr.h>
#include <ptrkind/detail/text.h>
#include <ptrkind/status.h>

PTRKIND_BEGIN_C

PTRKIND_BYTE_ENUM(ptrkind_hint) {
  PTRKIND_HINT_NONE = 0,
  PTRKIND_HINT_AUTO, /* ze-device while Level Zero is the only accelerator stack, else none */
  PTRKIND_HINT_CUDA,
  PTRKIND_HINT_CUDA_MANAGED,
  PTRKIND_HINT_ROCM,
  PTRKIND_HINT_ZE_DEVICE
} ptrkind_hint;

/* Call once, at the runtime's start, with exactly one of the names below; else BAD_HINT. "auto"
 * and "none" are passive and never fail. Any other loads and initialises that vendor's driver, and
 * gives UNAVAILABLE or UNDETERMINED if that finds no such memory. A failure writes NONE. */
PTRKIND_API ptrkind_status ptrkind_hint_resolve(const char *text, ptrkind_hint *out);

/* Classifies memory that the caller says is device memory. It never yields host: see
 * NOT_DEVICE_MEMORY, NO_OWNER and HINT_CONTRADICTED. An answer that no driver confirms has
 * PTRKIND_FLAG_HINTED. */
PTRKIND_API ptrkind_status ptrkind_query_hinted(const void *ptr, ptrkind_hint hint,
                                                ptrkind_attr *out);

PTRKIND_PURE const char *ptrkind_hint_name(ptrkind_hint hint) {
  switch (hint) {
    case PTRKIND_HINT_NONE: return "none";
    case PTRKIND_HINT_AUTO: return "auto";
    case PTRKIND_HINT_CUDA: return "cuda";
    case PTRKIND_HINT_CUDA_MANAGED: return "cuda-managed";
    case PTRKIND_HINT_ROCM: return "rocm";
    case PTRKIND_HINT_ZE_DEVICE: return "ze-device";
  }
  return "invalid";
}

/* Whether `text`, in any case, is `word` but for one changed, added, dropped or swapped letter. */
PTRKIND_PURE bool ptrkind_detail_is_near(ptrkind_detail_text text, const char *word) {
  ptrkind_detail_text rest = text;
  for (; text.begin != text.end && ptrkind_detail_lower(*text.begin) == *word; ++word) ++text.begin;
  if (text.begin == text.end) return *word == '\0' || word[1] == '\0';
  rest.begin = text.begin + 1;
  if (ptrkind_detail_is_word(rest, word)) return true;
  if (*word == '\0') return false;
  if (ptrkind_detail_is_word(rest, word + 1) || ptrkind_detail_is_word(text, word + 1)) return true;
  if (rest.begin == rest.end || ptrkind_detail_lower(text.begin[0]) != word[1] ||
      ptrkind_detail_lower(text.begin[1]) != word[0]) {
    return false;
  }
  ++rest.begin;
  return ptrkind_detail_is_word(rest, word + 2);
}

/* The accepted value that the user probably meant, or NULL. */
PTRKIND_PURE const char *ptrkind_detail_nearest_hint(const char *string) {
  const ptrkind_detail_text text = ptrkind_detail_trim(ptrkind_detail_text_of(string, 64));
  int hint = 0;
  for (hint = 0; hint <= PTRKIND_HINT_ZE_DEVICE; ++hint) {
    const char *name = ptrkind_hint_name(PTRKIND_CAST(ptrkind_hint, hint));
    if (ptrkind_detail_is_near(text, name)) return name;
  }
  if (ptrkind_detail_is_word(text, "hip")) return "rocm";
  if (ptrkind_detail_is_near(text, "managed")) return "cuda-managed";
  if (ptrkind_detail_is_word(text, "ze") || ptrkind_detail_is_near(text, "level-zero")) {
    return "ze-device";
  }
  return PTRKIND_NULL;
}

/* Writes the message for a `text` that ptrkind_hint_resolve refused with `status`, as snprintf
 * does. 256 bytes always suffice. */
PTRKIND_PURE size_t ptrkind_hint_message(const char *text, ptrkind_status status, char *buffer,
                                         size_t capacity) {
  ptrkind_detail_writer writer = ptrkind_detail_writer_on(buffer, capacity);
  const char *typed = text == PTRKIND_NULL ? "" : text;
  const char *nearest = ptrkind_detail_nearest_hint(typed);
  int hint = 0;
  ptrkind_detail_write(&writer, "memory hint ");
  ptrkind_detail_write_quoted(&writer, typed);
  ptrkind_detail_write(&writer, ": ");
  ptrkind_detail_write(&writer, ptrkind_status_text(status));
  if (status != PTRKIND_ERROR_BAD_HINT) return writer.length;
  for (hint = 0; hint <= PTRKIND_HINT_ZE_DEVICE; ++hint) {
    ptrkind_detail_write(&writer, hint == 0 ? "; accepted: " : ", ");
    ptrkind_detail_write(&writer, ptrkind_hint_name(PTRKIND_CAST(ptrkind_hint, hint)));
  }
  if (nearest != PTRKIND_NULL) {
    ptrkind_detail_write(&writer, "; did you mean ");
    ptrkind_detail_write_quoted(&writer, nearest);
    ptrkind_detail_write(&writer, "?");
  }
  return writer.length;
}

PTRKIND_END_C

#endif
