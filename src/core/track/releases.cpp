#include "track/releases.hpp"

#include <atomic>

#include "os/base.hpp"

namespace ptrkind::table {
namespace {

// The callback is stored last, so that a fork in mid-change leaves no half of a subscription.
struct Subscription {
  std::atomic<ptrkind_release_callback> callback{nullptr};
  void *user_data = nullptr;
};

Subscription subscriptions[PTRKIND_MAX_SUBSCRIPTIONS];
std::atomic<bool> ever_subscribed{false};

// Shared while callbacks run, which may nest.
pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

// Gives `from`'s slot to `to`. A null callback stands for a free slot.
bool replace(ptrkind_release_callback from, ptrkind_release_callback to, void *user_data) {
  bool found = false;
  pthread_rwlock_wrlock(&lock);
  for (Subscription &slot : subscriptions) {
    found = slot.callback == from && (from == nullptr || slot.user_data == user_data);
    if (!found) continue;
    slot.user_data = user_data;
    slot.callback = to;
    break;
  }
  pthread_rwlock_unlock(&lock);
  return found;
}

}  // namespace

bool has_subscribers() { return ever_subscribed; }

void announce_release(os::Span span, const ptrkind_allocation &allocation) {
  pthread_rwlock_rdlock(&lock);
  for (const Subscription &slot : subscriptions) {
    if (const ptrkind_release_callback callback = slot.callback) {
      callback(os::pointer_to(span.begin), span.size(), &allocation, slot.user_data);
    }
  }
  pthread_rwlock_unlock(&lock);
}

void reset_releases_in_child() { pthread_rwlock_init(&lock, nullptr); }

}  // namespace ptrkind::table

using namespace ptrkind;

ptrkind_status ptrkind_subscribe(ptrkind_release_callback callback, void *user_data) {
  if (callback == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  table::ever_subscribed = true;
  return table::replace(nullptr, callback, user_data) ? PTRKIND_OK : PTRKIND_ERROR_LIMIT;
}

ptrkind_status ptrkind_unsubscribe(ptrkind_release_callback callback, void *user_data) {
  if (callback == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  return table::replace(callback, nullptr, user_data) ? PTRKIND_OK : PTRKIND_ERROR_NOT_FOUND;
}
