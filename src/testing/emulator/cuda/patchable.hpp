// UCX hooks a function by overwriting its first bytes, and can move only a few kinds of
// instruction out of the way. What a compiler puts there depends on its options, so the exported
// name is given to a stub of harmless moves, and the function that is defined later gets another.
#pragma once

// clang-format off
#ifdef __x86_64__
#define PTRKIND_PATCHABLE(name, parameters)                           \
  extern "C" int name parameters __asm__("body_of_" #name);           \
  __asm__(".pushsection .text\n"                                      \
          ".globl " #name "\n"                                        \
          ".type " #name ", @function\n"                              \
          ".p2align 4\n"                                              \
          #name ":\n"                                                 \
          ".rept 3\n movl $0, %eax\n .endr\n"                         \
          "jmp body_of_" #name "@PLT\n"                               \
          ".size " #name ", . - " #name "\n"                          \
          ".popsection");
#else
#define PTRKIND_PATCHABLE(name, parameters)
#endif
// clang-format on
