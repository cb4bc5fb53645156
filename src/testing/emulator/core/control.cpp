#include <dlfcn.h>

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include <ptrkind/testing/emulator.h>

#include "testing/emulator/core/copies.hpp"

namespace emulator = ptrkind::emulator;
using emulator::Lock;

namespace {

bool is_driver(ptrkind_emulator_driver driver) {
  return driver >= 0 && driver < emulator::kDriverCount;
}

std::string own_directory() {
  Dl_info info{};
  if (dladdr(reinterpret_cast<void *>(&is_driver), &info) == 0) return ".";
  char *resolved = realpath(info.dli_fname, nullptr);
  const std::string path = resolved != nullptr ? resolved : info.dli_fname;
  std::free(resolved);
  return path.substr(0, path.rfind('/'));
}

bool move_now(void *dst, const void *src, size_t size) {
  const Lock lock;
  const uintptr_t to = emulator::to_address(dst);
  const uintptr_t from = emulator::to_address(src);
  if (!emulator::is_valid_range(to, size) || !emulator::is_valid_range(from, size)) return false;
  emulator::move_bytes(to, from, size);
  return true;
}

std::map<uint64_t, emulator::Signal> &holds() {
  static auto *const instance = new std::map<uint64_t, emulator::Signal>;
  return *instance;
}

std::vector<emulator::Queue> queues_named(ptrkind_emulator_driver driver, const void *stream) {
  using emulator::Type;
  std::vector<emulator::Queue> queues;
  for (const Type type : {Type::kStream, Type::kCommandQueue}) {
    const emulator::Resource *found = find_resource(driver, type, stream);
    if (found != nullptr && found->references > 0) queues.push_back(queue_of(*found));
  }
  if (stream != nullptr) return queues;
  if (driver == emulator::kCuda) {
    for (const emulator::Resource *context : resources_of(driver, Type::kContext)) {
      if (context->references > 0) queues.push_back(legacy_queue_of(*context));
    }
  } else if (driver == emulator::kHip && emulator::is_open(driver)) {
    for (int device = 0; device < emulator::kDeviceCount; ++device) {
      queues.push_back(legacy_queue_of(*builtin(driver, Type::kContext, device)));
    }
  }
  return queues;
}

}  // namespace

const char *ptrkind_emulator_directory() {
  emulator::is_known_to_be_emulated() = true;
  static const auto *const directory = new std::string(own_directory() + "/ptrkind/emulators");
  return directory->c_str();
}

ptrkind_emulator_counters ptrkind_emulator_read_counters(ptrkind_emulator_driver driver) {
  const Lock lock;
  return is_driver(driver) ? emulator::counters_of(driver) : ptrkind_emulator_counters{};
}

bool ptrkind_emulator_get_switch(size_t index, ptrkind_emulator_switch *out) {
  const Lock lock;
  return out != nullptr && emulator::describe_switch(index, out);
}

bool ptrkind_emulator_set_release(const char *names) {
  const Lock lock;
  return names != nullptr && emulator::choose_release(names);
}

bool ptrkind_emulator_set_switch(const char *name, bool on) {
  const Lock lock;
  bool *value = name != nullptr ? emulator::find_switch(name) : nullptr;
  if (value != nullptr) *value = on;
  return value != nullptr;
}

bool ptrkind_emulator_set_machine(const char *name) {
  const Lock lock;
  const emulator::Machine *machine = name != nullptr ? emulator::find_machine(name) : nullptr;
  if (machine != nullptr) emulator::machine() = machine;
  return machine != nullptr;
}

const char *ptrkind_emulator_machine_name(size_t index) {
  const emulator::Machine *machine = emulator::machine_at(index);
  return machine != nullptr ? machine->name : nullptr;
}

bool ptrkind_emulator_set_state(ptrkind_emulator_driver driver, ptrkind_emulator_state state) {
  if (!is_driver(driver) || state < 0 || state > PTRKIND_EMULATOR_SHUT_DOWN) return false;
  if (state == PTRKIND_EMULATOR_STUB && driver != emulator::kCuda) return false;
  const Lock lock;
  emulator::state_of(emulator::vendor_of(driver)).state = state;
  return true;
}

void ptrkind_emulator_fail(ptrkind_emulator_driver driver, const char *function, uint64_t nth,
                           int32_t code) {
  const Lock lock;
  if (!is_driver(driver)) return;
  emulator::state_of(driver).fault = {function != nullptr ? function : "", nth, code};
}

uint64_t ptrkind_emulator_hold_stream(ptrkind_emulator_driver driver, const void *stream) {
  const Lock lock;
  const std::vector<emulator::Queue> queues = queues_named(driver, stream);
  const emulator::Allocation *memory = emulator::find(driver, emulator::to_address(stream));
  if (queues.empty() && memory == nullptr) return 0;
  emulator::Work kernel;
  kernel.awaits = emulator::Signal::create();
  if (queues.empty()) emulator::hold_work_on(memory->base, memory->size, kernel.awaits);
  for (const emulator::Queue &queue : queues) submit(queue, kernel);
  return holds().emplace(emulator::next_serial(), kernel.awaits).first->first;
}

bool ptrkind_emulator_release_stream(uint64_t hold) {
  const Lock lock;
  const auto ended = holds().extract(hold);
  if (!ended.empty()) emulator::raise(ended.mapped());
  return !ended.empty();
}

void ptrkind_emulator_limit_pinning(ptrkind_emulator_driver driver, size_t bytes) {
  const Lock lock;
  if (is_driver(driver)) emulator::state_of(emulator::vendor_of(driver)).pin_limit = bytes;
}

bool ptrkind_emulator_peek(void *host_dst, const void *src, size_t size) {
  return move_now(host_dst, src, size);
}

bool ptrkind_emulator_poke(void *dst, const void *host_src, size_t size) {
  return move_now(dst, host_src, size);
}
