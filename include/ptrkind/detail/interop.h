/* What the adapters share. Not part of the API. */
#ifndef PTRKIND_DETAIL_INTEROP_H
#define PTRKIND_DETAIL_INTEROP_H

#include <ptrkind/detail/shortcuts.h>
#include <ptrkind/device.h>

PTRKIND_BEGIN_C

/* The kind to tell a project that knows only the vendors' four. They all take "pinned" as leave to
 * memcpy, so whatever the CPU cannot touch is DEVICE. UNKNOWN if none of the four is safe. */
PTRKIND_PURE ptrkind_kind ptrkind_detail_foreign_kind(ptrkind_attr attr) {
  if (attr.kind < PTRKIND_KIND_PINNED || attr.kind > PTRKIND_KIND_DEVICE ||
      attr.backend < PTRKIND_BACKEND_CUDA || attr.backend > PTRKIND_BACKEND_ZE) {
    /* A vendor that came after this header is not the host. */
    const bool is_new = ptrkind_detail_is_vendor(attr.backend) && attr.backend > PTRKIND_BACKEND_ZE;
    return ptrkind_attr_is_host(attr) && !is_new ? PTRKIND_KIND_HOST : PTRKIND_KIND_UNKNOWN;
  }
  return ptrkind_attr_is_cpu_accessible(attr) ? attr.kind : PTRKIND_KIND_DEVICE;
}

/* The same for a struct of one vendor, to whom other vendors' host memory is plain, and whose
 * device memory always names a device. */
PTRKIND_PURE ptrkind_kind ptrkind_detail_kind_for(ptrkind_backend vendor, ptrkind_attr attr) {
  const ptrkind_kind kind = ptrkind_detail_foreign_kind(attr);
  if (kind == PTRKIND_KIND_UNKNOWN) return kind;
  if (attr.backend != vendor) {
    return kind == PTRKIND_KIND_DEVICE ? PTRKIND_KIND_UNKNOWN : PTRKIND_KIND_HOST;
  }
  return kind == PTRKIND_KIND_DEVICE && attr.device < 0 ? PTRKIND_KIND_UNKNOWN : kind;
}

/* For projects that number only whole devices. `in_driver` and `overall` are -1 for no device. */
typedef struct ptrkind_detail_root {
  int32_t driver;    /* which of Level Zero's drivers; 0 for the other vendors */
  int32_t in_driver; /* among that driver's root devices */
  int32_t overall;   /* among those of all drivers */
} ptrkind_detail_root;

/* Level Zero's ordinals run through each driver in turn: its root devices, then their parts. */
PTRKIND_INLINE ptrkind_detail_root ptrkind_detail_find_ze_root(const ptrkind_device_info *wanted) {
  const ptrkind_detail_root none = {0, -1, -1};
  ptrkind_detail_root root = {0, 0, 0};
  ptrkind_device_info each;
  if (ptrkind_query_device(PTRKIND_BACKEND_ZE, 0, &each) != PTRKIND_OK) return none;
  if (each.driver_handle == wanted->driver_handle) root.in_driver = root.overall = wanted->root;
  for (int32_t ordinal = root.overall + 1; ordinal <= wanted->root; ++ordinal) {
    const void *const driver = each.driver_handle;
    if (ptrkind_query_device(PTRKIND_BACKEND_ZE, ordinal, &each) != PTRKIND_OK) return none;
    if (each.root != ordinal) continue;
    ++root.overall;
    ++root.in_driver;
    if (each.driver_handle != driver) {
      ++root.driver;
      root.in_driver = 0;
    }
  }
  return root;
}

/* Finding a Level Zero root takes ten driver calls or more, so it is kept until a library is
 * loaded, which alone can renumber the devices. A word holds that count above a byte for each
 * number. */
PTRKIND_INLINE ptrkind_detail_root ptrkind_detail_root_of(ptrkind_attr attr) {
  static uint64_t kept[256];
  ptrkind_detail_root root = {0, attr.device, attr.device};
  ptrkind_device_info wanted;
  uint64_t now = 0;
  uint64_t word = 0;
  if (attr.backend != PTRKIND_BACKEND_ZE || attr.device < 0) return root;
  now = ptrkind_detail_library_generation() << 24;
  if (attr.device < 256) word = __atomic_load_n(&kept[attr.device], __ATOMIC_RELAXED);
  if (now != 0 && word >> 24 == now >> 24) {
    root.driver = PTRKIND_CAST(uint8_t, word >> 16);
    root.in_driver = PTRKIND_CAST(uint8_t, word >> 8);
    root.overall = PTRKIND_CAST(uint8_t, word);
    return root;
  }
  root.in_driver = root.overall = -1;
  if (ptrkind_query_device(attr.backend, attr.device, &wanted) != PTRKIND_OK) return root;
  root = ptrkind_detail_find_ze_root(&wanted);
  /* Drivers are told apart by the loader's handles, which a starting loader does not give yet. */
  if (attr.device < 256 && root.overall >= 0 && wanted.driver_handle != PTRKIND_NULL) {
    word = now | PTRKIND_CAST(uint64_t, root.driver << 16 | root.in_driver << 8 | root.overall);
    __atomic_store_n(&kept[attr.device], word, __ATOMIC_RELAXED);
  }
  return root;
}

/* The vendors' structs hold pointers to non-const. */
PTRKIND_INLINE void *ptrkind_detail_pointer_if(bool valid, const void *ptr) {
#ifdef __cplusplus
  return valid ? const_cast<void *>(ptr) : nullptr;
#else
  return valid ? (void *)(uintptr_t)ptr : NULL;
#endif
}

PTRKIND_END_C

#endif
