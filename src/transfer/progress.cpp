#include "transfer/progress.hpp"

#include <algorithm>
#include <cstring>

#include "transfer/runtimes.hpp"

namespace ptrkind::transfer {
namespace {

Outcome finish(Ticket &ticket, Wait wait) {
  return ticket.is_open() ? operations_of(ticket.site.backend)->finish(ticket, wait) : Outcome{};
}

// Work that is left running could write to a freed buffer, which is worth a second try.
Outcome close(Ticket &ticket, Wait wait) {
  const Outcome outcome = finish(ticket, wait);
  (void)finish(ticket, wait);
  ticket = {};
  return outcome;
}

}  // namespace

Progress::Progress(const Buffer &dst, const Buffer &src, size_t size, const Path &path, Pace pace,
                   bool unpinned, const Ticket &after)
    : dst_(dst.data),
      src_(src.data),
      size_(size),
      path_(path),
      pace_(pace),
      unpinned_(unpinned),
      after_(after) {}

Outcome Progress::advance(Wait wait) {
  const Outcome outcome = step(wait);
  if (outcome.failed()) (void)stop();
  if (is_over()) release();
  return outcome;
}

Outcome Progress::run_to_end() {
  Outcome outcome;
  while (!is_over()) outcome = advance(Wait::yes);
  return outcome;
}

Outcome Progress::stop() {
  Outcome outcome = close(after_, Wait::if_needed);
  for (Chunk &chunk : chunks_) outcome = first_failure(outcome, close(chunk.ticket, Wait::yes));
  forget();
  return outcome;
}

void Progress::forget() {
  after_ = {};
  begun_ = size_;
  in_flight_ = 0;
  release();
}

Outcome Progress::check_drivers() const {
  Outcome outcome;
  for (const Ticket *ticket : {&after_, &chunks_[0].ticket, &chunks_[1].ticket}) {
    if (ticket->is_open() && !outcome.failed()) outcome = check_alive(ticket->site.runtime);
  }
  return outcome;
}

// We wait for the caller's stream here and not in a stream of ours, where every other copy would
// have to wait with this one.
Outcome Progress::step(Wait wait) {
  Outcome outcome = finish(after_, wait);
  if (outcome.failed() || after_.is_open()) return outcome;
  if (in_flight_ != 0 && !(wait == Wait::yes && can_begin())) outcome = end_oldest(wait);
  return !outcome.failed() && can_begin() ? begin_chunk() : outcome;
}

bool Progress::can_begin() const { return begun_ < size_ && in_flight_ < 2; }

Outcome Progress::begin_chunk() {
  Chunk &chunk = chunks_[(oldest_ + in_flight_) % 2];
  chunk.offset = begun_;
  chunk.size = size_ - begun_;
  Outcome outcome;
  if (path_.is_staged) {
    if (chunk.bounce.data == nullptr) {
      outcome =
          take_bounce(std::min(chunk.size, kChunkSize), Purpose::copy, unpinned_, chunk.bounce);
      if (!outcome.failed()) outcome = pin_bounce(chunk.bounce, path_.reader);
      if (!outcome.failed()) outcome = pin_bounce(chunk.bounce, path_.writer);
      if (outcome.failed()) return outcome;
    }
    chunk.size = std::min({chunk.size, chunk.bounce.size, kChunkSize});
    Move read{chunk.bounce.data, src_ + begun_, chunk.size, Lane::from_device, false, true};
    outcome = move(path_.reader, read, chunk.ticket);
  }
  chunk.is_being_read = chunk.ticket.is_open();
  if (!outcome.failed() && !chunk.is_being_read) outcome = write(chunk);
  begun_ += chunk.size;
  if (chunk.ticket.is_open()) ++in_flight_;
  return outcome;
}

Outcome Progress::end_oldest(Wait wait) {
  Chunk &chunk = chunks_[oldest_];
  Outcome outcome = finish(chunk.ticket, wait);
  if (!outcome.failed() && !chunk.ticket.is_open() && chunk.is_being_read) outcome = write(chunk);
  if (chunk.ticket.is_open()) return outcome;
  // With nothing left in flight, the next chunk takes this one's bounce buffer.
  if (--in_flight_ != 0) oldest_ ^= 1U;
  return outcome;
}

Outcome Progress::write(Chunk &chunk) {
  chunk.is_being_read = false;
  Move written{dst_ + chunk.offset,  path_.is_staged ? chunk.bounce.data : src_ + chunk.offset,
               chunk.size,           path_.is_to_host ? Lane::from_device : Lane::to_device,
               path_.dst_is_drivers, path_.src_is_drivers && !path_.is_staged};
  const Outcome outcome = move(path_.writer, written, chunk.ticket);
  chunk.size = written.size;
  return outcome;
}

Outcome Progress::move(const Site &site, Move &move, Ticket &ticket) const {
  if (pace_ == Pace::blocking) move.lane = Lane::blocking;
  if (!site.is_cpu()) return operations_of(site.backend)->copy(site, move, ticket);
  memmove(move.dst, move.src, move.size);
  return {};
}

void Progress::release() {
  for (Chunk &chunk : chunks_) {
    if (chunk.bounce.data != nullptr) give_back(chunk.bounce);
    chunk = {};
  }
}

Outcome copy_buffers(Buffer dst, Buffer src, size_t size, ptrkind_policy policy) {
  Path path;
  const Outcome found = find_path(dst, src, size, policy, Pace::blocking, path);
  if (found.failed()) return found;
  if (!path.is_memmove()) {
    return Progress(dst, src, size, path, Pace::blocking, policy.unpinned).run_to_end();
  }
  memmove(dst.data, src.data, size);
  return {};
}

}  // namespace ptrkind::transfer
