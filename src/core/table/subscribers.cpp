#include "table/subscribers.hpp"

#include <atomic>

namespace ptrkind::table {
namespace {

// These have no lock: a stream of releases could starve it, and a child could inherit it held.
enum class State : uint8_t { vacant, changing, open };

struct Subscription {
  std::atomic<State> state{State::vacant};
  std::atomic<unsigned> calls{0};  // that are running
  std::atomic<ptrkind_release_callback> callback{nullptr};
  std::atomic<void *> user_data{nullptr};

  bool begin_change(State from) { return state.compare_exchange_strong(from, State::changing); }
};

Subscription subscriptions[PTRKIND_MAX_SUBSCRIPTIONS];
std::atomic<unsigned> subscription_count{0};
std::atomic<unsigned> forks{0};

}  // namespace

bool has_subscribers() { return subscription_count != 0; }

void call_subscribers(os::Span span, const ptrkind_allocation &allocation) {
  for (Subscription &slot : subscriptions) {
    if (slot.state != State::open) continue;
    const unsigned forks_before = forks;
    ++slot.calls;
    if (slot.state == State::open) {
      slot.callback.load()(os::pointer_to(span.begin), span.size(), &allocation, slot.user_data);
    }
    if (forks == forks_before) --slot.calls;  // In a callback's child, the count was reset.
  }
}

void reset_subscribers_in_child() {
  ++forks;
  for (Subscription &slot : subscriptions) {
    slot.calls = 0;
    if (slot.state == State::changing) slot.state = State::vacant;
  }
}

}  // namespace ptrkind::table

using namespace ptrkind;

ptrkind_status ptrkind_subscribe(ptrkind_release_callback callback, void *user_data) {
  if (callback == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  for (table::Subscription &slot : table::subscriptions) {
    if (!slot.begin_change(table::State::vacant)) continue;
    slot.callback = callback;
    slot.user_data = user_data;
    ++table::subscription_count;
    slot.state = table::State::open;
    return PTRKIND_OK;
  }
  return PTRKIND_ERROR_LIMIT;
}

ptrkind_status ptrkind_unsubscribe(ptrkind_release_callback callback, void *user_data) {
  if (callback == nullptr) return PTRKIND_ERROR_INVALID_ARGUMENT;
  for (table::Subscription &slot : table::subscriptions) {
    const auto matches = [&] { return slot.callback == callback && slot.user_data == user_data; };
    if (!matches() || !slot.begin_change(table::State::open)) continue;
    const bool is_ours = matches();
    while (is_ours && !os::wait_until([&] { return slot.calls == 0; }, 1000)) {
    }
    slot.state = is_ours ? table::State::vacant : table::State::open;
    if (!is_ours) continue;
    --table::subscription_count;
    return PTRKIND_OK;
  }
  return PTRKIND_ERROR_NOT_FOUND;
}
