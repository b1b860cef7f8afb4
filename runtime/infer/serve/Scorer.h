#ifndef GNNC_RUNTIME_INFER_SERVE_SCORER_H
#define GNNC_RUNTIME_INFER_SERVE_SCORER_H

#include "runtime/infer/predict/Outputs.h"
#include "runtime/infer/serve/Excerpt.h"

namespace gnnc::serve {

/// What a program is run for. All rows are global.
struct Question {
  const Reach &Needs;
  /// The rows that outputs on a table are wanted for.
  int Table = -1;
  RowSpan Rows;
  /// Null, or the links that outputs on pairs are wanted for, encoded.
  const data::Table *Pairs = nullptr;
  /// Whether those links are candidates for top-k, and not the caller's.
  bool AreUnknown = false;
};

/// The outputs that `Reach::Outputs` names, with a row for each row asked for.
/// Those on edges have their global ends.
using Answer = std::vector<OutputValues>;

/// Runs a model on excerpts of a store, for one thread.
class Scorer {
public:
  /// Both must outlive this.
  Scorer(const OpenStore &Store, Device &Target);
  Scorer(const Scorer &) = delete;
  Scorer &operator=(const Scorer &) = delete;

  /// These throw a UsageError if the model has no such outputs, and warn if
  /// they need the whole store. `Pairs` has its fields as they were read.
  Answer scoreRows(const Request &Graph, int Table, RowSpan Rows);
  Answer scorePairs(const Request &Graph, data::Table Pairs);

  Answer answer(const Request &Graph, const Question &Asked);

private:
  Answer answerFrom(const Request &Graph, const Question &Asked,
                    std::vector<RowList> Stored);
  Answer run(const Excerpt &Some, const Question &Asked);
  Answer runOn(const Excerpt &Some, const Question &Asked,
               std::unique_ptr<Structure> Rows);
  Address gatherParameter(const Excerpt &Some, Structure &Rows,
                          const plan::Buffer &Wanted);

  const OpenStore &Store;
  ModelState State;
  Workspace Shared;
  /// The rows of per-node parameters that a run reads.
  std::vector<DeviceBuffer> Gathered;
};

/// Throws a UsageError if no program gives the outputs, and warns if they need
/// the whole store.
void checkReach(const Reach &Needs);

} // namespace gnnc::serve

#endif
