// Plain host memory: what no vendor owns, and the part of it that the address space proves.
#pragma once

#include <ptrkind/allocation.h>
#include <ptrkind/detail/shortcuts.h>

#include "os/base.hpp"

namespace ptrkind::host {

constexpr uintptr_t kNoHeap = 0;
constexpr ptrkind_detail_proof kEmptyProof = {UINTPTR_MAX, &kNoHeap, 0, 0, 0, 0};

// Fills in a proof that other threads may be reading.
void build_proof(ptrkind_detail_proof &proof);

// How far down the stack is followed. Callers may rule out anything further without a call.
constexpr uintptr_t kMaxStackGrowth = uintptr_t{1} << 30;

// Extends the proof if `address` lies in stack that has grown since. True if the proof changed.
bool follow_stack(ptrkind_detail_proof &proof, uintptr_t address);

os::Span main_stack_in(const ptrkind_detail_proof &proof);

void copy_proof(const ptrkind_detail_proof &from, ptrkind_detail_proof &to);

bool proof_overlaps(const ptrkind_detail_proof &proof, os::Span span);

void place(const void *ptr, ptrkind_placement &out);

}  // namespace ptrkind::host
