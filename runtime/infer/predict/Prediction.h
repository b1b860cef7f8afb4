#ifndef GNNC_RUNTIME_INFER_PREDICT_PREDICTION_H
#define GNNC_RUNTIME_INFER_PREDICT_PREDICTION_H

#include "runtime/infer/predict/OutputFiles.h"
#include "runtime/model/Batching.h"

namespace gnnc {

struct PredictOptions {
  std::filesystem::path Folder, Ids, Pairs;
  /// 0 unless each source's best links are wanted.
  int64_t TopK = 0;
  OutputFormat Format = OutputFormat::Csv;
};

/// Pairs need not have the numbers that only messages read, nor a time that
/// neither bounds them nor is read on them. `Time` is the bound, or empty.
bool isNeededOnPairs(const plan::Plan &Plan, const plan::Field &Field,
                     const std::string &Time);

/// The first of each, in their order.
RowList distinctRows(RowSpan Rows);

/// Loads `Model` and writes its outputs.
void predict(Session &Model, const Batching &Wanted,
             const PredictOptions &Options);

/// Loads `Model`, and shows `Use` its outputs and their rows. `Pairs` has the
/// links to score, or is null for every edge.
void predictInMemory(
    Session &Model, const Batching &Wanted, const data::Table *Pairs,
    const std::function<void(std::vector<OutputValues>, Structure &)> &Use);

/// A program's outputs for every row, with one link for each scored edge.
class WholeOutputs {
public:
  /// Adds a runner to `Model`.
  WholeOutputs(Session &Model, plan::Role Role);
  /// After `Model` has loaded.
  std::vector<OutputValues> collect();

private:
  Session &Model;
  Runner &Steps;
};

} // namespace gnnc

#endif
