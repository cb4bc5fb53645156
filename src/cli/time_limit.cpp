#include "time_limit.hpp"

#include <atomic>
#include <csignal>
#include <list>
#include <string_view>

namespace ptrkind::cli {
namespace {

struct Ending {
  std::string words;
  int status;
  int output;
};

std::atomic<const Ending *> current_ending{nullptr};

void end_now(int /*signal*/) {
  const Ending &ending = *current_ending;
  for (std::string_view rest = ending.words; !rest.empty();) {
    const ssize_t written = write(ending.output, rest.data(), rest.size());
    if (written <= 0) break;
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  _exit(ending.status);
}

}  // namespace

void lift_time_limit() { alarm(0); }

void set_time_limit(unsigned seconds, std::string last_words, int status, int output) {
  // None is ever freed, since the handler may be reading it on another thread.
  static auto *const endings = new std::list<Ending>;
  lift_time_limit();
  current_ending = &endings->emplace_back(Ending{std::move(last_words), status, output});
  (void)std::signal(SIGALRM, end_now);
  sigset_t alarms;  // A launcher may have left it blocked.
  sigemptyset(&alarms);
  sigaddset(&alarms, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &alarms, nullptr);
  alarm(seconds);
}

}  // namespace ptrkind::cli
