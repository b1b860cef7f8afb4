#ifndef GNNC_RUNTIME_INFER_SERVE_OPENSTORE_H
#define GNNC_RUNTIME_INFER_SERVE_OPENSTORE_H

#include "runtime/infer/serve/Reach.h"
#include "runtime/model/Session.h"

namespace gnnc::serve {

/// The edges of a link model's table, and of its mirrors, that carry messages.
enum class Carriers : uint8_t { Training, Every };

/// The edges of a whole set at each node of one end.
RowList countEdges(EdgeSets &Sets, CountedEnd At);

/// A dataset and weights, with all the work done that takes a pass over them.
/// Any number of threads may read it.
class OpenStore {
public:
  /// `Plan` must outlive this. Throws an Error if the data or the weights do
  /// not fit the model.
  OpenStore(const plan::Plan &Plan, SessionOptions Options);

  const Session &session() const { return Model; }
  const plan::Plan &plan() const { return Model.plan(); }
  /// The bound, or empty.
  const std::string &time() const { return Model.options().Time; }
  /// Its fields are encoded and have no views. It has the held-out edges, and
  /// no mirror has its originals' times.
  const data::Dataset &dataset() const { return Data; }
  const data::Table &table(int Table) const { return Data.Tables[Table]; }

  /// The row of a node or graph table, or -1.
  int32_t find(int Table, std::string_view Id) const {
    return Ids[Table]->find(Id);
  }
  /// The edges at each node, or for a node table the nodes of each graph.
  const data::Adjacency &around(int Table, bool AtSource) const {
    return AtSource ? *table(Table).Outgoing : *table(Table).Incoming;
  }
  /// The tables whose edges decide the times and splits of a mirror's.
  const std::set<int> &originalsOf(int Table) const { return Originals[Table]; }
  /// For one of a reach's `Degrees`.
  RowSpan degrees(CountedEnd At, Carriers Edges) const {
    return Totals.at(Edges).Degrees.at(At);
  }
  /// See `presentTime`.
  int64_t present(Carriers Edges) const { return Totals.at(Edges).Present; }

  /// Each has a `Refusal` if the model has no such outputs. The last two are
  /// for ranking destinations.
  const Reach &reachOf(int Table) const { return OfTables[Table]; }
  const Reach &reachOfPairs() const { return OfPairs; }
  const Reach &reachOfScore() const { return OfScore; }
  const Reach &reachOfFactors() const { return OfFactors; }

  /// The parameters with no rows for the per-node ones, and their values.
  const ParameterLayout &sharedLayout() const { return SharedLayout; }
  std::span<const float> sharedWeights() const { return SharedWeights.span(); }
  /// Every row that the weights have of a per-node parameter.
  std::span<const float> savedRows(const std::string &Parameter) const {
    return RowWeights.at(Parameter).span();
  }
  bool hasParameters(int Table) const { return Saved.contains(Table); }
  /// Where those have the row of such a table with this id and number, or -1.
  int32_t savedRow(int Table, std::string_view Id, int32_t Row) const;

  /// The factor of a link's score at each stored destination. The first caller
  /// makes it, and the others wait.
  std::span<const float>
  candidates(const std::function<Array<float>()> &Make) const;

private:
  struct EdgeTotals {
    std::map<CountedEnd, RowList> Degrees;
    int64_t Present = 0;
  };
  /// The ids of per-node parameters. With no `Index`, rows go by their numbers.
  struct SavedIds {
    std::optional<data::Names> Ids;
    std::optional<data::NameIndex> Index;
  };

  void findReaches();
  EdgeTotals countTotals() const;
  void takeTables();
  void takeWeights();

  /// A session needs one, but nothing runs on it.
  const std::unique_ptr<Device> Idle;
  Session Model;
  const data::Dataset NoRows;
  const ParameterLayout SharedLayout;
  data::Dataset Data;
  std::vector<std::optional<data::NameIndex>> Ids;
  std::vector<std::set<int>> Originals;
  std::map<Carriers, EdgeTotals> Totals;
  std::vector<Reach> OfTables;
  Reach OfPairs, OfScore, OfFactors;
  Array<float> SharedWeights;
  std::map<std::string, Array<float>> RowWeights;
  std::map<int, SavedIds> Saved;
  mutable std::mutex CandidatesLock;
  mutable std::optional<Array<float>> Candidates;
};

} // namespace gnnc::serve

#endif
