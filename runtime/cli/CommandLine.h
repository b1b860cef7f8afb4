#ifndef GNNC_RUNTIME_CLI_COMMANDLINE_H
#define GNNC_RUNTIME_CLI_COMMANDLINE_H

#include "runtime/abi/Model.h"

#include <filesystem>

namespace gnnc {

enum class Command : uint8_t { Train, Eval, Predict, Grad, Plan };

struct Arguments {
  Command Chosen = Command::Train;
  std::filesystem::path Data, Weights, Out, Ids;
  std::string Device = "auto", Format = "csv";
  /// 0 for the machine's default.
  int Threads = 0;
  uint64_t Seed = 0;
  bool Overwrite = false, DebugNan = false;
  /// The flags that override keys of the `train` block.
  std::vector<plan::Setting> Settings;
};

/// Gives nothing if it printed the help that was asked for. Throws a UsageError
/// for a mistake, and an Error for a feature that does not exist yet.
std::optional<Arguments> parseCommandLine(int Count, const char *const *Words);

} // namespace gnnc

#endif
