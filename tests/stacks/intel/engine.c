/* A device's address space, and a command streamer that runs a batch at once. It performs the
 * writes that signal completion and linear blitter copies. It runs no compute kernel. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "intel.h"

#define ADDRESS_MASK ((1ULL << 48) - 1)

typedef struct {
  uint64_t address;
  uint64_t size;   /* 0: a free slot */
  uint64_t offset; /* into the buffer; with no buffer, a user address */
  uint32_t handle;
  int device;
} Binding;

static Binding bindings[4096];

void unbind_range(int device, uint64_t address, uint64_t size) {
  for (Binding *b = bindings; b < bindings + COUNT(bindings); ++b) {
    if (b->device == device && ((b->address - address) & ADDRESS_MASK) < size) b->size = 0;
  }
}

void unbind_buffer(uint32_t handle) {
  for (Binding *b = bindings; b < bindings + COUNT(bindings); ++b) {
    if (b->handle == handle) b->size = 0;
  }
}

void bind_range(int device, uint64_t address, uint64_t size, uint32_t handle, uint64_t offset) {
  unbind_range(device, address, size);
  for (Binding *b = bindings; b < bindings + COUNT(bindings); ++b) {
    if (b->size != 0) continue;
    *b = (Binding){address, size, offset, handle, device};
    return;
  }
  fputs("stand-in: too many bindings\n", stderr);
  abort();
}

/* Goes through the memfd, so that the process's own address space stays as the driver left it. */
static bool access_memory(int device, uint64_t address, void *data, size_t size, bool is_write) {
  for (const Binding *b = bindings; b < bindings + COUNT(bindings); ++b) {
    const uint64_t within = (address - b->address) & ADDRESS_MASK;
    if (b->device != device || within + size > b->size) continue;
    const Memory *memory = buffer_of(b->handle);
    const uint64_t offset = b->offset + within;
    if (memory != NULL && memory->fd >= 0) {
      return (is_write ? pwrite(memory->fd, data, size, (off_t)offset)
                       : pread(memory->fd, data, size, (off_t)offset)) == (ssize_t)size;
    }
    char *user = POINTER((memory != NULL ? (uintptr_t)memory->user : 0) + offset);
    memcpy(is_write ? user : data, is_write ? data : user, size);
    return true;
  }
  fprintf(stderr, "stand-in: device %d faults at %#lx\n", device, address);
  return false;
}

void store(int device, uint64_t address, uint64_t value, size_t size) {
  access_memory(device, address, &value, size, true);
}

static uint64_t pair(const uint32_t *words) { return words[0] | (uint64_t)words[1] << 32; }

/* The blitter's copy command of Xe-HPC and later. */
static void copy_rows(int device, const uint32_t *word) {
  const size_t width = (word[1] & 0xffffff) + 1;
  const bool is_matrix = (word[0] >> 17 & 3) == 1;
  char *row = malloc(width);
  for (uint64_t y = 0; row != NULL && y <= (is_matrix ? word[2] & 0x3ffff : 0); ++y) {
    const uint64_t from = pair(word + 5) + y * ((word[3] & 0x3ffff) + 1);
    const uint64_t to = pair(word + 7) + y * ((word[4] & 0x3ffff) + 1);
    if (!access_memory(device, from, row, width, false)) break;
    if (!access_memory(device, to, row, width, true)) break;
  }
  free(row);
}

enum { CLIENT_BLITTER = 2, CLIENT_PIPELINE = 3 };
enum { MI_BATCH_END = 0x0a, MI_STORE_DATA = 0x20, MI_FLUSH_DW = 0x26, MI_BATCH_START = 0x31 };
enum { BLITTER_COPY = 0x5a, PIPE_CONTROL = 0x7a00, POST_SYNC_WRITE = 1 };

static size_t words_in(uint32_t header) {
  const bool is_short_mi = header >> 23 < 0x10;
  const bool is_short_pipeline = header >> 29 == CLIENT_PIPELINE && (header >> 27 & 3) == 1;
  if (is_short_mi || is_short_pipeline) return 1;
  return (header & (header >> 23 == MI_FLUSH_DW ? 0x3f : 0xff)) + 2;
}

void run_batch(int device, uint64_t address) {
  uint64_t returns[4];
  size_t depth = 0;
  uint32_t word[260];
  for (long budget = 1000000; budget > 0; --budget) {
    if (!access_memory(device, address, word, 4, false)) return;
    const size_t words = words_in(word[0]);
    if (!access_memory(device, address, word, 4 * words, false)) return;
    address += 4 * words;
    const uint32_t mi = word[0] >> 23;
    if (mi == MI_BATCH_END) {
      if (depth == 0) return;
      address = returns[--depth];
    } else if (mi == MI_BATCH_START) {
      if ((word[0] >> 22 & 1) != 0 && depth < COUNT(returns)) returns[depth++] = address;
      address = pair(word + 1) & ~3ULL;
    } else if (mi == MI_STORE_DATA) {
      store(device, pair(word + 1) & ~3ULL, pair(word + 3), (word[0] >> 21 & 1) != 0 ? 8 : 4);
    } else if (mi == MI_FLUSH_DW && (word[0] >> 14 & 3) == POST_SYNC_WRITE) {
      store(device, pair(word + 1) & ~7ULL, pair(word + 3), 8);
    } else if (word[0] >> 16 == PIPE_CONTROL && (word[1] >> 14 & 3) == POST_SYNC_WRITE) {
      store(device, pair(word + 2) & ~3ULL, pair(word + 4), 8);
    } else if (word[0] >> 22 == (CLIENT_BLITTER << 7 | BLITTER_COPY)) {
      copy_rows(device, word);
    }
  }
  fputs("stand-in: a batch does not end\n", stderr);
}
