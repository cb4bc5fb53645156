// What has been released while the log lived.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <ptrkind/ptrkind.hpp>

class ReleaseLog {
 public:
  using Runs = std::vector<std::pair<const void *, std::size_t>>;

  // The runs since the last call.
  Runs take() { return std::exchange(runs_, {}); }

 private:
  struct Record {
    Runs *runs;
    void operator()(const void *ptr, std::size_t size, const ptrkind::allocation &) const {
      runs->emplace_back(ptr, size);
    }
  };

  Runs runs_;
  ptrkind::subscription<Record> subscription_{Record{&runs_}};
};
