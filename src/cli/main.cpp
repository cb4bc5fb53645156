#include <csignal>
#include <iostream>

#include <ptrkind/status.h>

#include "commands.hpp"
#include "compare.hpp"
#include "drivers.hpp"
#include "table.hpp"

namespace ptrkind::cli {
namespace {

int run(const Options &options) {
  switch (options.command) {
    case Command::help: std::cout << help_text(); break;
    case Command::version: std::cout << "ptrkind " << ptrkind_version() << '\n'; break;
    case Command::info: return run_info(options);
    case Command::selftest: return run_selftest(options);
    case Command::probe: return run_probe(options.vendors.front(), options.time_limit);
    case Command::answers: print_emulated_answers(options.vendors.front()); break;
  }
  return kExitSuccess;
}

}  // namespace
}  // namespace ptrkind::cli

int main(int argc, char **argv) {
  using namespace ptrkind::cli;
  // A launcher may leave it ignored, and drivers wait for the compilers that they start.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    const int status = run(parse_options({argv + 1, argv + argc}));
    if (!std::cout.flush()) throw std::runtime_error("cannot write the output");
    return status;
  } catch (const UsageError &error) {
    std::cerr << "ptrkind: " << printable(error.what()) << "\nTry 'ptrkind --help'.\n";
    return kExitUsage;
  } catch (const std::exception &error) {
    std::cerr << "ptrkind: " << printable(error.what()) << '\n';
    return kExitCannotRun;
  }
}
