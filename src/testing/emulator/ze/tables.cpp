// The driver library: the getters through which a loader finds its functions, and its end.
#include <algorithm>
#include <cstring>

#include "testing/emulator/ze/driver.hpp"

namespace ptrkind::emulator::ze {
namespace {

// A table is only as long as the caller's version made it, so later slots are left alone.
int fill_table(const char *name, int version, void **table) {
  struct Slot {
    const char *table;
    void *function;
    int index;
    int minor_version;
  };
#define PTRKIND_SLOT(table, name, member, index, minor, parameters) \
  {#table, reinterpret_cast<void *>(&(name)), index, minor},
  const Slot slots[] = {PTRKIND_EMULATOR_ZE_FUNCTIONS(PTRKIND_SLOT)};
#undef PTRKIND_SLOT
  if (table == nullptr) return kInvalidPointer;
  if (version >> 16 != 1) return kUnsupportedVersion;
  const Lock lock;
  const int minor_version =
      switches().ze_old_tables ? std::min(version & 0xffff, 9) : version & 0xffff;
  for (const Slot &slot : slots) {
    if (std::strcmp(slot.table, name) == 0 && slot.minor_version <= minor_version) {
      table[slot.index] = slot.function;
    }
  }
  return kSuccess;
}

__attribute__((destructor)) void finalize() {
  const Lock lock;
  state_of(kZe).is_finalized = emulated_release().intel != 0 && is_open(kZe);
}

}  // namespace

#define PTRKIND_TABLE(getter, name)                                 \
  extern "C" int getter##ProcAddrTable(int version, void **table) { \
    return fill_table(name, version, table);                        \
  }
#define PTRKIND_EMPTY(getter) PTRKIND_TABLE(getter, "")

// clang-format off
PTRKIND_TABLE(zeGetGlobal, "global")
PTRKIND_TABLE(zeGetDriver, "driver")
PTRKIND_TABLE(zeGetDevice, "device")
PTRKIND_TABLE(zeGetContext, "context")
PTRKIND_TABLE(zeGetMem, "mem")
PTRKIND_TABLE(zeGetVirtualMem, "virtual_mem")
PTRKIND_TABLE(zeGetPhysicalMem, "physical_mem")
PTRKIND_TABLE(zeGetCommandList, "command_list")
PTRKIND_TABLE(zeGetCommandQueue, "command_queue")
PTRKIND_TABLE(zeGetFence, "fence")
PTRKIND_TABLE(zeGetEventPool, "event_pool")
PTRKIND_TABLE(zeGetEvent, "event")
PTRKIND_TABLE(zeGetModule, "module")
PTRKIND_TABLE(zeGetModuleBuildLog, "module_build_log")
PTRKIND_TABLE(zeGetKernel, "kernel")

// Loader 1.8 refuses a driver that lacks any of these.
PTRKIND_EMPTY(zeGetImage) PTRKIND_EMPTY(zeGetSampler)
PTRKIND_EMPTY(zesGetDevice) PTRKIND_EMPTY(zesGetDiagnostics)
PTRKIND_EMPTY(zesGetDriver) PTRKIND_EMPTY(zesGetEngine)
PTRKIND_EMPTY(zesGetFabricPort) PTRKIND_EMPTY(zesGetFan)
PTRKIND_EMPTY(zesGetFirmware) PTRKIND_EMPTY(zesGetFrequency)
PTRKIND_EMPTY(zesGetLed) PTRKIND_EMPTY(zesGetMemory)
PTRKIND_EMPTY(zesGetPerformanceFactor) PTRKIND_EMPTY(zesGetPower)
PTRKIND_EMPTY(zesGetPsu) PTRKIND_EMPTY(zesGetRas)
PTRKIND_EMPTY(zesGetScheduler) PTRKIND_EMPTY(zesGetStandby)
PTRKIND_EMPTY(zesGetTemperature) PTRKIND_EMPTY(zetGetCommandList)
PTRKIND_EMPTY(zetGetContext) PTRKIND_EMPTY(zetGetDebug)
PTRKIND_EMPTY(zetGetDevice) PTRKIND_EMPTY(zetGetKernel)
PTRKIND_EMPTY(zetGetMetricGroup) PTRKIND_EMPTY(zetGetMetric)
PTRKIND_EMPTY(zetGetMetricQueryPool) PTRKIND_EMPTY(zetGetMetricQuery)
PTRKIND_EMPTY(zetGetMetricStreamer) PTRKIND_EMPTY(zetGetModule)
PTRKIND_EMPTY(zetGetTracerExp)
// clang-format on

}  // namespace ptrkind::emulator::ze
