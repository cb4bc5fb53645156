#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <optional>

#include <ptrkind/testing/driver.hpp>
#include <ptrkind/testing/process.hpp>

namespace ptrkind::testing {
namespace {

// A file in memory takes any amount of output with nobody reading, as a pipe would not.
class Capture {
 public:
  Capture() : fd_(memfd_create("output", MFD_CLOEXEC)) {
    if (fd_ < 0) throw Error(std::string("cannot capture output: ") + std::strerror(errno));
    fcntl(fd_, F_SETFL, O_APPEND);
  }
  Capture(const Capture &) = delete;
  Capture &operator=(const Capture &) = delete;
  ~Capture() { close(fd_); }

  [[nodiscard]] int fd() const { return fd_; }

  [[nodiscard]] std::string text() const {
    std::string text;
    std::array<char, 4096> chunk{};
    for (;;) {
      const ssize_t size = pread(fd_, chunk.data(), chunk.size(), static_cast<off_t>(text.size()));
      if (size <= 0) return text;
      text.append(chunk.data(), static_cast<std::size_t>(size));
    }
  }

 private:
  int fd_;
};

// While SIGCHLD is ignored the kernel discards a child's status. It is kept while one of these
// lives.
class KeepExitStatuses {
 public:
  KeepExitStatuses() {
    const std::lock_guard lock(mutex_);
    if (users_++ != 0) return;
    struct sigaction action{};
    sigaction(SIGCHLD, nullptr, &action);
    if (action.sa_handler != SIG_IGN && (action.sa_flags & SA_NOCLDWAIT) == 0) return;
    original_ = action;
    if (action.sa_handler == SIG_IGN) action.sa_handler = SIG_DFL;
    action.sa_flags &= ~SA_NOCLDWAIT;
    sigaction(SIGCHLD, &action, nullptr);
  }
  KeepExitStatuses(const KeepExitStatuses &) = delete;
  KeepExitStatuses &operator=(const KeepExitStatuses &) = delete;

  ~KeepExitStatuses() {
    const std::lock_guard lock(mutex_);
    if (--users_ != 0 || !original_) return;
    sigaction(SIGCHLD, &*original_, nullptr);
    original_.reset();
    // Nobody will wait for the program's other children that ended meanwhile.
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }

 private:
  static inline std::mutex mutex_;
  static inline int users_ = 0;
  static inline std::optional<struct sigaction> original_;
};

std::vector<std::string> environment_with(const std::vector<std::string> &changes) {
  std::vector<std::string> entries;
  for (char **entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const std::string &change : changes) {
    const std::string prefix = change.substr(0, change.find('=')) + "=";
    const auto same_name = [&](const std::string &entry) { return entry.rfind(prefix, 0) == 0; };
    entries.erase(std::remove_if(entries.begin(), entries.end(), same_name), entries.end());
    if (same_name(change)) entries.push_back(change);
  }
  return entries;
}

std::vector<char *> pointers_to(std::vector<std::string> &strings) {
  std::vector<char *> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string &string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::string this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

ProcessResult run_process(const std::vector<std::string> &command,
                          const std::vector<std::string> &environment) {
  if (command.empty()) throw Error("there is no command to run");
  std::vector<std::string> arguments = command;
  std::vector<std::string> variables = environment_with(environment);
  const Capture out;
  const Capture err;
  const KeepExitStatuses keep_exit_statuses;

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out.fd(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.fd(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, command[0].c_str(), &actions, nullptr,
                                pointers_to(arguments).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error("cannot run " + command[0] + ": " + std::strerror(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw Error("cannot wait for " + command[0] + ": " + std::strerror(errno));
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out.text(), err.text()};
}

}  // namespace ptrkind::testing
