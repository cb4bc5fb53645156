// Puts the same emulated CUDA allocations before ptrkind and before another project.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "applications/answers.hpp"

namespace ptrkind::testing {

using Opinions = std::map<Memory, std::string>;

// The peer must say what `translate` makes of ptrkind's answer, except where `differences` gives
// its own view. docs/peers.md explains those.
template <class Ask, class Translate>
void expect_agreement(Ask ask_peer, Translate translate, const Opinions &differences) {
  std::vector<Memory> kinds = every_memory(Vendor::cuda);
  kinds.insert(kinds.end(), {Memory::heap, Memory::mapped});
  std::vector<Buffer> buffers;  // all kept, since a peer may cache an address past its free
  for (const Memory memory : kinds) {
    SCOPED_TRACE(name_of(memory));
    const Buffer &buffer = buffers.emplace_back(Vendor::cuda, memory);
    const ptrkind_attr attr = allocation_at(buffer.data()).attr;
    EXPECT_EQ(buffer.mismatch(attr), "");
    const std::string ours = translate(attr);
    const auto difference = differences.find(memory);
    const bool differs = difference != differences.end();
    EXPECT_EQ(ask_peer(buffer), differs ? difference->second : ours);
    EXPECT_FALSE(differs && difference->second == ours) << "this is no difference";
  }
}

// Makes device 0's primary context current, as an application would before it starts a peer.
inline void start_cuda() {
  Driver &cuda = Driver::start(Vendor::cuda);
  cuda.check("cuCtxSetCurrent", cuda.context(0));
}

}  // namespace ptrkind::testing
