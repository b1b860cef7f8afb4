#ifndef GNNC_RUNTIME_TRAIN_RUNFOLDER_H
#define GNNC_RUNTIME_TRAIN_RUNFOLDER_H

#include "runtime/support/CommandFiles.h"
#include "runtime/support/OpenFile.h"
#include "runtime/support/RunFiles.h"
#include "runtime/train/Checkpoint.h"
#include "runtime/train/EventFile.h"

#include <fstream>

namespace gnnc {

/// What the command line gave a run when it was started or last resumed.
struct RunFlags {
  uint64_t Seed = 0;
  std::filesystem::path Weights;
  std::vector<plan::Setting> Settings;
  /// The time bound, from a flag or from the model, or nothing.
  std::string Time;
};

/// What becomes of a run that the folder holds already.
enum class OlderRun : uint8_t { Refuse, Resume, Replace };

struct RunOrigin {
  std::filesystem::path Folder;
  OlderRun Older = OlderRun::Refuse;
  /// What the run first started from, or empty.
  std::filesystem::path Weights;
};

/// The files of a training run. One that replaces another's weights is written
/// to a hidden folder until it has saved its own, and then moves up.
class RunFolder {
public:
  static constexpr const char *FreshParent = "runs";

  /// Lists what a run in `Path` writes.
  static void listFiles(const std::filesystem::path &Path, CommandFiles &Files);
  /// Completes a move that a kill cut short. Call it before the functions
  /// below.
  static void recover(const std::filesystem::path &Path);
  /// Throws an Error if `Path` holds a run that would be lost, or cannot be a
  /// folder.
  static void checkFree(const std::filesystem::path &Path, OlderRun Older);
  /// Creates the first of runs/1, runs/2 and so on that does not exist.
  static std::filesystem::path claimFreshPath();
  static std::filesystem::path checkpointOf(const std::filesystem::path &Path);
  /// Nothing if the folder holds no run.
  static std::optional<RunFlags> flagsOf(const std::filesystem::path &Path);

  /// Locks the folder and writes the settings. `Resumed` is null for a run
  /// from the start.
  RunFolder(const RunOrigin &Origin, Session &Model, const Settings &Given,
            const RunState *Resumed);
  ~RunFolder();

  bool holdsOlderRun() const { return Home != Path; }
  /// After a checkpoint and both weights files have been saved.
  void replaceOlderRun();

  /// `Json` is the step's graph.
  void saveStep(const std::string &Json);
  void log(const std::string &Line);
  /// Where one of the run's files goes for now.
  std::filesystem::path pathOf(const char *Name) const { return Home / Name; }

private:
  std::filesystem::path Path;
  /// Where this run's files are for now.
  std::filesystem::path Home;
  OpenFile Lock;
  std::ofstream Log;
  std::optional<EventFile> Events;
};

} // namespace gnnc

#endif
