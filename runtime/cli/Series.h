#ifndef GNNC_RUNTIME_CLI_SERIES_H
#define GNNC_RUNTIME_CLI_SERIES_H

#include "runtime/cli/CommandLine.h"
#include "runtime/infer/metrics/Scores.h"
#include "runtime/support/OpenFile.h"

namespace gnnc {

/// The runs of `train --seeds` and `--folds`, and the folder that holds theirs.
class Series {
public:
  /// Whether the command starts or resumes one. Throws an Error if it would put
  /// a single run into the folder of one.
  static bool isWanted(const Arguments &Given);

  /// Writes nothing. Throws an Error if the folder holds what would be lost.
  explicit Series(Arguments Given);

  size_t size() const { return Members.size(); }
  /// Gives `Run` the folder, seed, weights and settings of one run.
  void select(size_t Number, Arguments &Run) const;

  // Only rank 0 calls the rest.

  /// Comes once a run is ready to train. The first takes over the folder.
  void begin(size_t Number);
  /// Writes the summary of the runs' results, and gives the text to print.
  std::string finish(std::span<const Scores> Results) const;

private:
  struct Shape {
    std::vector<uint64_t> Seeds;
    int Folds = 0;
  };
  struct Member {
    std::filesystem::path Folder;
    std::optional<uint64_t> Seed;
    /// 0 for none.
    int Fold = 0;
  };

  /// Nothing if the folder holds no series.
  std::optional<Shape> readShape() const;
  std::vector<Member> membersOf(const Shape &Runs) const;
  void adopt(const Shape &Older);
  void removeOlderRuns() const;

  Arguments Given;
  std::vector<Member> Members;
  OpenFile Lock;
};

} // namespace gnnc

#endif
