#ifndef GNNC_RUNTIME_TRAIN_RUNFOLDER_H
#define GNNC_RUNTIME_TRAIN_RUNFOLDER_H

#include "runtime/metrics/Scores.h"
#include "runtime/session/Session.h"
#include "runtime/train/Settings.h"

#include <fstream>

namespace gnnc {

/// The files of a training run.
class RunFolder {
public:
  /// Throws an Error if `Path` holds a run and may not be overwritten, or
  /// cannot be a folder.
  static void checkFree(const std::filesystem::path &Path, bool Overwrite);
  /// The first of runs/1, runs/2 and so on that does not exist.
  static std::filesystem::path freshPath();

  /// Creates the folder, replacing an older run's files, and writes the
  /// settings.
  RunFolder(std::filesystem::path Path, Session &Model, const Settings &Given);

  const std::filesystem::path &path() const { return Path; }
  void log(const Scores &Epoch);
  /// `Weights` is a copy of all parameters and statistics.
  void saveBest(Address Weights) { save("best.safetensors", Weights); }
  void saveLast(Address Weights) { save("last.safetensors", Weights); }

private:
  void save(const char *Name, Address Weights);

  std::filesystem::path Path;
  Session &Model;
  TensorMetadata Metadata;
  std::ofstream Log;
};

/// Creates a folder and its parents, or throws an Error.
void createFolder(const std::filesystem::path &Path);

} // namespace gnnc

#endif
