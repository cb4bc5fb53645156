/* MPI 4.1 memory allocation kinds: naming, parsing and printing them. */
#ifndef PTRKIND_MPI_KINDS_H
#define PTRKIND_MPI_KINDS_H

#include <ptrkind/attr.h>
#include <ptrkind/detail/text.h>
#include <ptrkind/status.h>

/* A set of kinds. 0 is the empty value. */
typedef uint32_t ptrkind_mpi_kinds;

/* Each kind but `system` has three bits, one for each restrictor, in the order of the names in
 * ptrkind_detail_mpi_kind_name. */
#define PTRKIND_MPI_KINDS_SYSTEM 0x1U
#define PTRKIND_MPI_KINDS_MPI 0xeU
#define PTRKIND_MPI_KINDS_CUDA 0x70U
#define PTRKIND_MPI_KINDS_ROCM 0x380U
#define PTRKIND_MPI_KINDS_LEVEL_ZERO 0x1c00U
#define PTRKIND_MPI_KINDS_UNKNOWN 0x80000000U /* some kind that ptrkind does not know */
#define PTRKIND_MPI_KINDS_ANY 0xffffffffU     /* mpi_assert_memory_alloc_kinds is unset */
#define PTRKIND_MPI_KINDS_DEFAULT 0xfU        /* mpi_memory_alloc_kinds is unset: mpi,system */

#define PTRKIND_MAX_MPI_KINDS_LENGTH 4096
#define PTRKIND_DETAIL_MPI_KIND_COUNT 13U

PTRKIND_BEGIN_C

PTRKIND_PURE const char *ptrkind_detail_mpi_kind_name(unsigned bit) {
  const char *const names[PTRKIND_DETAIL_MPI_KIND_COUNT] = {
      "system",           "mpi:alloc_mem", "mpi:win_allocate", "mpi:win_allocate_shared",
      "cuda:host",        "cuda:managed",  "cuda:device",      "rocm:host",
      "rocm:managed",     "rocm:device",   "level_zero:host",  "level_zero:shared",
      "level_zero:device"};
  return bit < PTRKIND_DETAIL_MPI_KIND_COUNT ? names[bit] : "unknown";
}

/* Group 0 is `system`, 1 is `mpi`, and the rest follow ptrkind_backend. */
#define PTRKIND_DETAIL_MPI_GROUP_COUNT 5U

PTRKIND_PURE const char *ptrkind_detail_mpi_group_name(unsigned group) {
  const char *const names[PTRKIND_DETAIL_MPI_GROUP_COUNT] = {"system", "mpi", "cuda", "rocm",
                                                             "level_zero"};
  return names[group];
}

PTRKIND_PURE ptrkind_mpi_kinds ptrkind_detail_mpi_group(unsigned group) {
  return group == 0 ? PTRKIND_MPI_KINDS_SYSTEM : PTRKIND_MPI_KINDS_MPI << (3 * (group - 1));
}

/* 31, the bit of PTRKIND_MPI_KINDS_UNKNOWN, if MPI has no name for the attr. */
PTRKIND_PURE unsigned ptrkind_detail_mpi_kind_bit(ptrkind_attr attr) {
  if (attr.kind == PTRKIND_KIND_UNKNOWN || attr.kind > PTRKIND_KIND_DEVICE) return 31;
  if (attr.kind != PTRKIND_KIND_HOST && attr.backend >= PTRKIND_BACKEND_CUDA &&
      attr.backend <= PTRKIND_BACKEND_ZE) {
    return 1U + 3U * attr.backend + attr.kind - PTRKIND_KIND_PINNED;
  }
  if (attr.mpi_allocator > PTRKIND_MPI_WIN_ALLOCATE_SHARED) return 31;
  if (attr.mpi_allocator != PTRKIND_MPI_NO_ALLOCATOR) return attr.mpi_allocator;
  return attr.backend == PTRKIND_BACKEND_HOST && ptrkind_attr_is_host(attr) ? 0 : 31;
}

/* "system", "cuda:device" and so on; "unknown" for a failed query or another vendor's memory. */
PTRKIND_PURE const char *ptrkind_attr_mpi_kind(ptrkind_attr attr) {
  return ptrkind_detail_mpi_kind_name(ptrkind_detail_mpi_kind_bit(attr));
}

PTRKIND_PURE ptrkind_mpi_kinds ptrkind_detail_parse_restrictor(unsigned group,
                                                               ptrkind_detail_text restrictor) {
  const size_t prefix =
      ptrkind_detail_length(ptrkind_detail_text_of(ptrkind_detail_mpi_group_name(group), 16)) + 1;
  unsigned bit = 0;
  for (bit = 1; bit < PTRKIND_DETAIL_MPI_KIND_COUNT; ++bit) {
    if ((ptrkind_detail_mpi_group(group) >> bit & 1U) != 0 &&
        ptrkind_detail_is_word(restrictor, ptrkind_detail_mpi_kind_name(bit) + prefix)) {
      return 1U << bit;
    }
  }
  return PTRKIND_MPI_KINDS_UNKNOWN;
}

/* One item of the list: a kind and any number of restrictors, each of which adds to the set. */
PTRKIND_PURE ptrkind_mpi_kinds ptrkind_detail_parse_mpi_kind(ptrkind_detail_text item) {
  const ptrkind_detail_text kind = ptrkind_detail_next_field(&item, ':');
  ptrkind_mpi_kinds kinds = 0;
  unsigned group = 0;
  while (!ptrkind_detail_is_word(kind, ptrkind_detail_mpi_group_name(group))) {
    if (++group == PTRKIND_DETAIL_MPI_GROUP_COUNT) return PTRKIND_MPI_KINDS_UNKNOWN;
  }
  while (item.begin != item.end) {
    const ptrkind_detail_text restrictor = ptrkind_detail_next_field(&item, ':');
    if (restrictor.begin != restrictor.end) {
      kinds |= ptrkind_detail_parse_restrictor(group, restrictor);
    }
  }
  return kinds != 0 ? kinds : ptrkind_detail_mpi_group(group);
}

typedef struct ptrkind_mpi_kinds_parsed {
  ptrkind_mpi_kinds kinds;
  uint32_t unknown_count;  /* items that were not understood in full */
  uint32_t unknown_offset; /* where the first of them lies in the text */
  uint32_t unknown_length;
} ptrkind_mpi_kinds_parsed;

/* Reads a list of kinds into a set. NULL is an unset assertion, and so any kind. */
PTRKIND_PURE ptrkind_status ptrkind_mpi_kinds_parse(const char *text,
                                                    ptrkind_mpi_kinds_parsed *out) {
  const ptrkind_mpi_kinds_parsed empty = {0, 0, 0, 0};
  ptrkind_detail_text rest = {text, text};
  if (out == PTRKIND_NULL) return PTRKIND_ERROR_INVALID_ARGUMENT;
  *out = empty;
  if (text == PTRKIND_NULL) {
    out->kinds = PTRKIND_MPI_KINDS_ANY;
    return PTRKIND_OK;
  }
  rest = ptrkind_detail_text_of(text, PTRKIND_MAX_MPI_KINDS_LENGTH);
  if (*rest.end != '\0') {
    out->kinds = PTRKIND_MPI_KINDS_UNKNOWN;
    return PTRKIND_ERROR_LIMIT;
  }
  while (rest.begin != rest.end) {
    const ptrkind_detail_text item = ptrkind_detail_next_field(&rest, ',');
    const ptrkind_mpi_kinds kinds =
        item.begin == item.end ? 0 : ptrkind_detail_parse_mpi_kind(item);
    out->kinds |= kinds;
    if ((kinds & PTRKIND_MPI_KINDS_UNKNOWN) != 0 && out->unknown_count++ == 0) {
      out->unknown_offset = PTRKIND_CAST(uint32_t, item.begin - text);
      out->unknown_length = PTRKIND_CAST(uint32_t, item.end - item.begin);
    }
  }
  return out->unknown_count == 0 ? PTRKIND_OK : PTRKIND_ERROR_UNKNOWN_MPI_KIND;
}

/* Prints the known kinds in the set, as snprintf does. 192 bytes always suffice. */
PTRKIND_PURE size_t ptrkind_mpi_kinds_print(ptrkind_mpi_kinds kinds, char *buffer,
                                            size_t capacity) {
  ptrkind_detail_writer writer = ptrkind_detail_writer_on(buffer, capacity);
  unsigned bit = 0;
  for (bit = 0; bit < PTRKIND_DETAIL_MPI_KIND_COUNT; ++bit) {
    const unsigned group = (bit + 2) / 3;
    const ptrkind_mpi_kinds whole = ptrkind_detail_mpi_group(group);
    if ((kinds >> bit & 1U) == 0) continue;
    if (writer.length != 0) ptrkind_detail_write(&writer, ",");
    if ((kinds & whole) == whole) {
      ptrkind_detail_write(&writer, ptrkind_detail_mpi_group_name(group));
      kinds &= ~whole;
    } else {
      ptrkind_detail_write(&writer, ptrkind_detail_mpi_kind_name(bit));
    }
  }
  return writer.length;
}

/* Writes, as snprintf does, an MPI's answer to this `request` for mpi_memory_alloc_kinds: the
 * default kinds, then each supported item in the user's own words. NULL is unset. */
PTRKIND_PURE size_t ptrkind_mpi_kinds_answer(const char *request, ptrkind_mpi_kinds supported,
                                             char *buffer, size_t capacity) {
  const ptrkind_mpi_kinds granted =
      (supported | PTRKIND_MPI_KINDS_DEFAULT) & ~PTRKIND_MPI_KINDS_UNKNOWN;
  ptrkind_detail_writer writer = ptrkind_detail_writer_on(buffer, capacity);
  ptrkind_detail_text rest =
      ptrkind_detail_text_of(request == PTRKIND_NULL ? "" : request, SIZE_MAX);
  ptrkind_detail_write(&writer, "mpi,system");
  while (rest.begin != rest.end) {
    ptrkind_detail_text item = ptrkind_detail_next_field(&rest, ',');
    if (ptrkind_detail_equals(item, "mpi") || ptrkind_detail_equals(item, "system") ||
        (ptrkind_detail_parse_mpi_kind(item) & ~granted) != 0) {
      continue;
    }
    ptrkind_detail_write_char(&writer, ',');
    while (item.begin != item.end) ptrkind_detail_write_char(&writer, *item.begin++);
  }
  return writer.length;
}

/* The part of `request` that this build, under PTRKIND_BACKENDS, can classify. Passive. */
PTRKIND_API ptrkind_mpi_kinds ptrkind_mpi_kinds_supported(ptrkind_mpi_kinds request);

PTRKIND_END_C

#endif
