// What a later ptrkind, with more backends than these headers know, could answer.
#pragma once

#include <vector>

#include <ptrkind/attr.h>

namespace samples {

inline std::vector<ptrkind_attr> of_later_vendors() {
  std::vector<ptrkind_attr> answers;
  for (int backend = PTRKIND_BACKEND_ZE + 1; backend < PTRKIND_BACKEND_OTHER; ++backend) {
    for (const ptrkind_kind kind :
         {PTRKIND_KIND_HOST, PTRKIND_KIND_PINNED, PTRKIND_KIND_MANAGED, PTRKIND_KIND_DEVICE}) {
      answers.push_back(ptrkind_attr_make(kind, static_cast<ptrkind_backend>(backend), 0));
    }
  }
  return answers;
}

}  // namespace samples
