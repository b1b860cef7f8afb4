#ifndef GNNC_RUNTIME_CLI_COMMANDLINE_H
#define GNNC_RUNTIME_CLI_COMMANDLINE_H

#include "runtime/abi/Model.h"
#include "runtime/device/Ranks.h"

#include <filesystem>
#include <span>

namespace gnnc {

enum class Command : uint8_t { Train, Eval, Predict, Grad, Plan, Report };

struct Arguments {
  Command Chosen = Command::Train;
  std::filesystem::path Data, Weights, Out, Ids, Pairs, Trace, Machines;
  std::vector<std::string> Runs;
  /// The files that `gnnc run` compiled.
  std::vector<std::string> Sources;
  std::string Device = "auto";
  /// Empty for the command's default.
  std::string Format;
  /// 0 for the machine's default.
  int Threads = 0;
  int Ranks = 1;
  bool RanksAreGiven = false;
  /// Its place in an MPI job, unless `--ranks 1` keeps it out.
  std::optional<RankInJob> Launched;
  double RankTimeout = 300;
  std::optional<uint64_t> Seed;
  /// Those of a series. Each is empty or 0 unless it was given.
  std::vector<uint64_t> Seeds;
  int Folds = 0;
  size_t MemoryLimit = 0;
  std::optional<double> FeatureCache;
  int64_t TopK = 0;
  bool Overwrite = false, Resume = false, DebugNan = false;
  bool PartialWeights = false, Search = false;
  std::optional<std::string> Encoding;
  /// The flags that override keys of the `train` block.
  std::vector<plan::Setting> Settings;
  /// All that followed the program's name.
  std::span<const char *const> Words;
};

/// Gives nothing if it printed the help that was asked for. Throws a UsageError
/// for a mistake.
std::optional<Arguments> parseCommandLine(int Count, const char *const *Words);

} // namespace gnnc

#endif
