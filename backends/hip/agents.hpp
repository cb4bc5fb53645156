// HSA's agents, numbered as HIP numbers its devices, without calling HIP.
#pragma once

#include "hip/mapping.hpp"

namespace ptrkind::hip {

// HSA can be closed and opened again between two queries, with new handles. With `verify`, one
// more call makes sure that the handle still means what it did. The result is HSA's.
int find_owner(const hsa::Api &api, hsa::Handle agent, bool verify, Owner &out);

// Lists the agents afresh. The result is HSA's.
int count_gpus(const hsa::Api &api, int32_t &out);

// A null handle if there is none.
hsa::Handle gpu_agent(int32_t ordinal);
hsa::Handle cpu_agent(const hsa::Api &api);

// How `agent` reaches the memory of `owner`.
enum class Link : uint8_t { none, slow, fast };
Link link_between(const hsa::Api &api, hsa::Handle agent, hsa::Handle owner);

bool is_apu(const hsa::Api &api, hsa::Handle agent);

}  // namespace ptrkind::hip
