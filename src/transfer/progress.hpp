// A copy under way. Blocking and polled copies both run here.
#pragma once

#include "transfer/bounce.hpp"
#include "transfer/path.hpp"

namespace ptrkind::transfer {

class Progress {
 public:
  // `after`, if open, must close before a byte moves.
  Progress(const Buffer &dst, const Buffer &src, size_t size, const Path &path, Pace pace,
           bool unpinned, const Ticket &after = {});

  // Ends one chunk and begins one, as far as the drivers are ready. After a failure the copy is
  // over, and holds nothing.
  Outcome advance(Wait wait);

  Outcome run_to_end();

  // Begins nothing more, and returns once no driver will touch the buffers again.
  Outcome stop();

  // The same without a driver call, for a driver that cannot be entered.
  void forget();

  // Whether every driver that has work of ours may still be entered.
  [[nodiscard]] Outcome check_drivers() const;

  [[nodiscard]] bool is_over() const {
    return begun_ == size_ && in_flight_ == 0 && !after_.is_open();
  }

 private:
  struct Chunk {
    Bounce bounce;
    Ticket ticket;
    size_t offset = 0;
    size_t size = 0;
    bool is_being_read = false;  // into the bounce buffer
  };

  Outcome step(Wait wait);
  [[nodiscard]] bool can_begin() const;
  Outcome begin_chunk();
  Outcome end_oldest(Wait wait);
  Outcome write(Chunk &chunk);
  Outcome move(const Site &site, Move &move, Ticket &ticket) const;
  void release();

  char *dst_;
  const char *src_;
  size_t size_;
  Path path_;
  Pace pace_;
  bool unpinned_;
  Ticket after_;

  size_t begun_ = 0;
  // While one chunk is written, the next is read.
  Chunk chunks_[2];
  uint8_t oldest_ = 0;
  uint8_t in_flight_ = 0;
};

// Complete on return.
Outcome copy_buffers(Buffer dst, Buffer src, size_t size, ptrkind_policy policy);

}  // namespace ptrkind::transfer
