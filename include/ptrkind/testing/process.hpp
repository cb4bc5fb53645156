// Runs a program to its end. A driver never leaves a process, so some checks need a fresh one.
#ifndef PTRKIND_TESTING_PROCESS_HPP
#define PTRKIND_TESTING_PROCESS_HPP

#include <string>
#include <vector>

namespace ptrkind::testing {

struct ProcessResult {
  int exit_code = 0;  // as in a shell: 128 + n after signal n
  std::string out;
  std::string err;
};

// The path of the running program.
std::string this_program();

// `command[0]` is a path. In `environment`, "NAME=value" sets a variable and "NAME" removes it.
ProcessResult run_process(const std::vector<std::string> &command,
                          const std::vector<std::string> &environment = {});

}  // namespace ptrkind::testing

#endif
