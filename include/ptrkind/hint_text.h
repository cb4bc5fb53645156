/* The hints that a user can type, and the message for one that is refused. */
#ifndef PTRKIND_HINT_TEXT_H
#define PTRKIND_HINT_TEXT_H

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
