#include "transfer/bounce.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>

#include <ptrkind/transfer.h>

namespace ptrkind::transfer {

// Belongs to whichever thread set its state to kBusy.
struct Slot {
  struct Pin {
    Site site;
    bool refused = false;  // the driver cannot pin, and is not asked again
  };

  void *data = nullptr;
  size_t size = 0;
  bool unpinned = false;
  uint8_t pin_count = 0;
  Pin pins[4];
};

namespace {

constexpr size_t kSmallestClass = size_t{64} << 10;
constexpr size_t kBudget = PTRKIND_MAX_BOUNCE_BYTES;
constexpr size_t kSlotCount = 1024;

// A slot's state is one of these, or the key of the idle buffer that it holds.
constexpr size_t kEmpty = 0;
constexpr size_t kBusy = 1;

constexpr size_t key_of(size_t size, bool unpinned) { return size + (unpinned ? 1 : 0); }

// There is no lock, so a fork cannot catch one held.
std::atomic<size_t> states[kSlotCount];
std::atomic<size_t> kept_bytes;
// Zeroed storage that costs no space in the file: a slot is constructed when it is filled.
alignas(Slot) unsigned char slot_storage[kSlotCount][sizeof(Slot)];

Slot &slot_at(size_t index) { return *std::launder(reinterpret_cast<Slot *>(slot_storage[index])); }

size_t index_of(const Slot *slot) {
  return static_cast<size_t>(reinterpret_cast<const unsigned char *>(slot) - slot_storage[0]) /
         sizeof(Slot);
}

bool claim(size_t index, size_t state) {
  return states[index].load(std::memory_order_relaxed) == state &&
         states[index].compare_exchange_strong(state, kBusy);
}

// kSlotCount if no slot is in that state.
size_t claim_any(size_t state) {
  size_t index = 0;
  while (index < kSlotCount && !claim(index, state)) ++index;
  return index;
}

bool claim_idle(size_t index) {
  const size_t state = states[index].load(std::memory_order_relaxed);
  return state > kBusy && claim(index, state);
}

void *map_memory(size_t size) {
  void *data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return data == MAP_FAILED ? nullptr : data;
}

void vacate(size_t index, size_t size) {
  kept_bytes -= size;
  states[index] = kEmpty;
}

// Gives up a claimed buffer. One that a driver may still hold stays mapped and is tried again
// later: the driver would otherwise take whatever is mapped there next for pinned.
Outcome discard(size_t index) {
  Slot &slot = slot_at(index);
  for (; slot.pin_count != 0; --slot.pin_count) {
    const Slot::Pin &pin = slot.pins[slot.pin_count - 1];
    if (pin.refused) continue;
    Outcome outcome = check_alive(pin.site.backend);
    if (is_driver_gone(outcome.status)) continue;
    if (!outcome.failed()) outcome = operations_of(pin.site.backend)->unpin(pin.site, slot.data);
    if (outcome.failed()) {
      states[index] = key_of(slot.size, slot.unpinned);
      return outcome;
    }
  }
  munmap(slot.data, slot.size);
  vacate(index, slot.size);
  return {};
}

bool reserve(size_t size) {
  size_t kept = kept_bytes;
  while (kept + size <= kBudget) {
    if (kept_bytes.compare_exchange_weak(kept, kept + size)) return true;
  }
  return false;
}

// An empty slot with `size` bytes of the budget, at the cost of idle buffers of other sizes.
Outcome make_room(size_t size, size_t &index) {
  for (size_t victim = 0;; ++victim) {
    index = claim_any(kEmpty);
    if (index != kSlotCount) {
      if (reserve(size)) return {};
      states[index] = kEmpty;
    }
    index = kSlotCount;
    while (victim < kSlotCount && !claim_idle(victim)) ++victim;
    if (victim == kSlotCount) return {};
    if (const Outcome discarded = discard(victim); discarded.failed()) return discarded;
  }
}

// A driver can keep what it pinned out of a child (MADV_DONTFORK), so the child neither uses nor
// unmaps the parent's buffers.
void forget_idle_buffers() {
  for (size_t index = 0; index < kSlotCount; ++index) {
    if (claim_idle(index)) vacate(index, slot_at(index).size);
  }
}

__attribute__((constructor)) void watch_forks() {
  pthread_atfork(nullptr, nullptr, forget_idle_buffers);
}

}  // namespace

Outcome take_bounce(size_t size, bool unpinned, Bounce &out) {
  size_t index = kSlotCount;
  size_t rounded = kSmallestClass;
  if (size <= kBudget) {
    while (rounded < size) rounded *= 2;
    index = claim_any(key_of(rounded, unpinned));
    if (index != kSlotCount) {
      out = {slot_at(index).data, rounded, &slot_at(index)};
      return {};
    }
    if (const Outcome room = make_room(rounded, index); room.failed()) return room;
  }

  const bool kept = index != kSlotCount;
  out = {map_memory(kept ? rounded : size), kept ? rounded : size, nullptr};
  if (out.data == nullptr) {
    if (kept) vacate(index, rounded);
    return {PTRKIND_ERROR_NO_MEMORY};
  }
  if (kept) out.slot = new (slot_storage[index]) Slot{out.data, rounded, unpinned, 0, {}};
  return {};
}

Outcome pin_bounce(const Bounce &bounce, const Site &site) {
  Slot *slot = bounce.slot;
  if (slot == nullptr || slot->unpinned) return {};
  const Operations &operations = *operations_of(site.backend);
  for (size_t i = 0; i < slot->pin_count; ++i) {
    const Site &pinned = slot->pins[i].site;
    if (pinned.backend != site.backend) continue;
    if (operations.shares_pins == nullptr || operations.shares_pins(pinned, site)) return {};
  }
  if (slot->pin_count == sizeof slot->pins / sizeof slot->pins[0]) return {};

  Slot::Pin pin{site};
  bool pinned = false;
  const Outcome outcome = operations.pin(pin.site, slot->data, slot->size, pinned);
  pin.refused = !pinned && outcome.status == PTRKIND_ERROR_UNSUPPORTED;
  if (pinned || pin.refused) slot->pins[slot->pin_count++] = pin;
  return pin.refused ? Outcome{} : outcome;
}

void give_back(const Bounce &bounce) {
  if (bounce.slot == nullptr) {
    munmap(bounce.data, bounce.size);
  } else {
    states[index_of(bounce.slot)] = key_of(bounce.slot->size, bounce.slot->unpinned);
  }
}

Outcome check_alive(ptrkind_backend backend) {
  ptrkind_backend_info info;
  const ptrkind_status status = ptrkind_query_backend(backend, &info);
  if (status != PTRKIND_OK || info.state == PTRKIND_STATE_ACTIVE) return {status};
  // A driver that was active and no longer claims to be has shut down.
  if (info.state != PTRKIND_STATE_FAILED) return {PTRKIND_ERROR_SHUT_DOWN};
  return {info.failure, info.vendor_code};
}

}  // namespace ptrkind::transfer

ptrkind_status ptrkind_trim() {
  namespace transfer = ptrkind::transfer;
  transfer::Outcome outcome;
  for (size_t index = 0; index < transfer::kSlotCount; ++index) {
    if (transfer::claim_idle(index)) outcome = first_failure(outcome, transfer::discard(index));
  }
  return outcome.status;
}
