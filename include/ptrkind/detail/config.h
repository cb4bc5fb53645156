/* Spellings that differ between C99 and C++17. Not part of the API. */
#ifndef PTRKIND_DETAIL_CONFIG_H
#define PTRKIND_DETAIL_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PTRKIND_VERSION_MAJOR 1
#define PTRKIND_VERSION_MINOR 2
#define PTRKIND_VERSION_PATCH 0

/* A static archive exports nothing, so that two copies in one process stay apart. */
#ifdef PTRKIND_BUILDING_STATIC
#define PTRKIND_DATA extern
#else
#define PTRKIND_DATA extern __attribute__((visibility("default")))
#endif

/* The procedure linkage table would cost a tracked query a tenth of its time. */
#if defined(__clang__) || defined(__CUDACC__)
#define PTRKIND_API PTRKIND_DATA
#else
#define PTRKIND_API PTRKIND_DATA __attribute__((noplt))
#endif

/* glibc's other models call malloc at a thread's first access, which a malloc hook cannot bear. */
#ifdef __GLIBC__
#define PTRKIND_DETAIL_PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#else
#define PTRKIND_DETAIL_PER_THREAD __thread
#endif

#ifdef __cplusplus
#define PTRKIND_BEGIN_C extern "C" {
#define PTRKIND_END_C }
#define PTRKIND_PURE constexpr
#define PTRKIND_INLINE inline
#define PTRKIND_FAST inline __attribute__((always_inline))
#define PTRKIND_ENUM(name) typedef enum name : int
#define PTRKIND_BYTE_ENUM(name) typedef enum name : uint8_t
#define PTRKIND_CAST(type, value) static_cast<type>(value)
#define PTRKIND_ADDRESS(ptr) reinterpret_cast<uintptr_t>(ptr)
#define PTRKIND_NULL nullptr
#else
#define PTRKIND_BEGIN_C
#define PTRKIND_END_C
#define PTRKIND_PURE static inline
#define PTRKIND_INLINE static inline
#define PTRKIND_FAST static inline __attribute__((always_inline))
#define PTRKIND_ENUM(name) typedef enum name
#define PTRKIND_BYTE_ENUM(name) typedef enum __attribute__((packed)) name
#define PTRKIND_CAST(type, value) ((type)(value))
#define PTRKIND_ADDRESS(ptr) ((uintptr_t)(ptr))
#define PTRKIND_NULL NULL
#endif

#endif
