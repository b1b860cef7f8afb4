// A model's data as a trainer sees it, whether it came from a table folder or
// from a store.
//
// Arrays are Lazy because a store's are checked when first read, which can
// throw an Error. Read one as `Table.Sources->span()`, outside hot loops.

#ifndef GNNC_RUNTIME_DATA_DATASET_H
#define GNNC_RUNTIME_DATA_DATASET_H

#include "runtime/abi/Model.h"
#include "runtime/data/Names.h"
#include "runtime/support/Array.h"
#include "runtime/support/Channel.h"
#include "runtime/support/Lazy.h"

#include <filesystem>
#include <limits>
#include <map>
#include <set>

namespace gnnc::data {

/// A row of a node or graph table.
enum class NodeId : int32_t {};
/// A row of an edge table.
enum class EdgeId : int32_t {};

constexpr int32_t rowOf(NodeId Id) { return static_cast<int32_t>(Id); }
constexpr int32_t rowOf(EdgeId Id) { return static_cast<int32_t>(Id); }

enum class Split : uint8_t { None, Train, Validation, Test };

constexpr bool isHeldOut(Split Part) {
  return Part == Split::Validation || Part == Split::Test;
}

/// An empty label. A float label's is NaN.
inline constexpr int32_t NoCategory = -1;
/// An undated row's time.
inline constexpr int64_t NoTime = std::numeric_limits<int64_t>::min();

/// The edges that `gnnc import` made a positional encoding from.
enum class EncodedEdges : uint8_t { None, All, NotHeldOut };

struct Encoding;
struct SparseRows;

/// One field for every row. Only the array of its kind is filled.
struct Field {
  std::string Name;
  plan::FieldKind Kind = plan::FieldKind::Float;
  /// The floats in a row.
  int64_t Width = 1;
  /// False for a label that the data lacks, whose rows are then all empty.
  bool Present = true;
  /// Row-major, with at least one row readable, so a device can use it in
  /// place.
  Lazy<Array<float>> Floats;
  Lazy<Array<int32_t>> Categories;
  /// The name of each category, or none if the data gives numbers.
  std::vector<std::string> CategoryNames;
  /// The rows of a category with names whose empty cells got the fill value.
  /// `numberCategories` takes them, and says of each value below the bound
  /// whether training has met it.
  std::vector<int32_t> FilledRows;
  std::vector<uint8_t> Trained;
  /// Integers as given; ISO 8601 as microseconds since 1970 in UTC.
  Lazy<Array<int64_t>> Times;
  /// The times were given as dates, not as integers.
  bool Dated = false;
  /// In a part: the latest time that any part has.
  int64_t LatestOfAll = NoTime;
  /// If not null, the nonzero entries, from which `Floats` is made on demand.
  std::shared_ptr<const SparseRows> Sparse;
  /// What rounding to `Floats` took from each number of 2^24 or more, or with
  /// `KeepsDigits` from all. It is empty if that is nothing.
  Lazy<Array<double>> Rest;
  bool KeepsDigits = false;
  EncodedEdges Encodes = EncodedEdges::None;
  /// 1 for each cell that was empty, else 0, if the model asks and any was.
  Lazy<Array<float>> Empty;
  /// Null until `encode` has been applied, and if there is nothing to apply.
  std::shared_ptr<const Encoding> Encoded;
};

/// The edges of each node at one end: those of node n are `Edges[Offsets[n]]`
/// up to `Edges[Offsets[n + 1]]`, in table order.
struct Adjacency {
  Array<int64_t> Offsets;
  Array<EdgeId> Edges;
};

/// Where a table was read from. A store keeps it, so that a `data` block means
/// the same there as on the files.
struct Provenance {
  /// The files' name for the table.
  std::string Table;
  /// As in plan::TableOrigin, with a foreign key as `dst`.
  std::map<std::string, std::vector<std::string>> Columns;
  bool IsForeignKey = false;
  std::array<std::vector<std::string>, 3> SplitValues;
};

/// How the table of a part lies in the whole table. docs/parts.md has the
/// terms.
///
/// A node or graph table has the rows that the part owns and then its halo,
/// each in the whole table's order. Its float fields have only the owned rows.
/// An edge table has, in that order, every edge with an owned end, and owns
/// those whose destination it owns.
struct Shard {
  int64_t Owned = 0, WholeRows = 0;
  /// Whether the whole table's ids are its row numbers.
  bool IdsAreNumbers = false;
  /// Each row's number in the whole table.
  Lazy<Array<int32_t>> Global;
  /// For each row of a whole node or graph table: the part that owns it.
  Lazy<Array<Owner>> Owners;
  /// What `EdgeSets` has learnt of the global ids of derived sets, by name.
  std::shared_ptr<std::map<std::string, std::vector<int32_t>>> DerivedIds =
      std::make_shared<decltype(DerivedIds)::element_type>();
};

/// Which part of which cut a dataset is.
struct PartOfCut {
  int Number = 0, Parts = 1;
  /// A hash that the parts of one cut share.
  uint64_t Cut = 0;
};

/// The rows of one set, in input order. There are fewer than 2^31.
struct Table {
  std::string Name;
  plan::TableKind Kind = plan::TableKind::Nodes;
  int64_t Rows = 0;
  /// Positions in Dataset::Tables, or -1.
  int GraphTable = -1, SourceTable = -1, DestinationTable = -1;

  /// Row numbers for an edge table.
  Lazy<Names> Ids;
  /// For `nodes ... in`: each node's graph. No edge joins two graphs.
  Lazy<Array<NodeId>> Graphs;
  Lazy<Array<NodeId>> Sources, Destinations;
  /// Edges by destination and by source. A store has them ready; otherwise they
  /// are built on first use.
  Lazy<Adjacency> Incoming, Outgoing;
  /// Empty if the table has no split. Nodes and edges of a graph set that have
  /// none of their own get their graph's.
  Lazy<Array<Split>> Splits;
  /// The fields that the model uses.
  std::vector<Field> Fields;
  /// With LoadOptions::FindDates, for a table that has no time and is not
  /// timeless: a column that seems to hold dates, or nothing.
  std::string UndeclaredDates;
  /// Further fields that follow from those and from the splits. Model.h names
  /// them.
  std::vector<Field> Views;
  /// Rows, fields or splits may differ from the file's, to keep held-out rows
  /// out.
  bool MayHideCells = false;
  /// For a set that was read from a table's files.
  std::optional<Provenance> ReadFrom;
  /// Only in a part.
  std::optional<Shard> InPart;

  /// A field or a view, or null.
  const Field *findField(std::string_view FieldName) const;
  /// Throws an Error if there is none.
  const Field &field(std::string_view FieldName) const;
};

struct Dataset {
  /// In the order of plan::Model::Tables.
  std::vector<Table> Tables;
  /// Nothing if it is the whole data.
  std::optional<PartOfCut> Part;
  /// A hash of the store that it is, or was cut from. It is 0 for other data.
  uint64_t StoreHash = 0;
  /// Reaches those that hold the other parts, if any. For the main thread.
  std::shared_ptr<Channel> Peers = std::make_shared<Channel>();

  /// Throws an Error if there is none.
  const Table &table(std::string_view Name) const;
};

/// How the data gave a category when some weights were trained.
enum class Spelling : uint8_t { Names, Numbers, Either };

struct LoadOptions {
  /// False for prediction. Labels and splits are then read only if the network
  /// depends on them, and a table may lack them.
  bool Labels = true;
  /// The edges that a link model scores. Their split says which carry messages,
  /// so it is read all the same, and never taken from their graphs.
  std::string ScoredTable;
  /// Tables that get an 80/10/10 split, with a note, if they have none. It
  /// depends on the rows' ids alone. A table in a graph set is split by graph.
  /// With `Labels`, so does one whose labels the network reads.
  std::set<std::string> NeedSplit;
  /// By "table.field", the categories that may hold values for which their
  /// bound has no room, since weights will say what those mean.
  std::map<std::string, Spelling> KnownCategories;
  /// If given, such a split follows this time field and not the ids.
  std::string SplitTime;
  bool FindDates = false;
  /// The ranks of the job, each of which opens its own part of a cut. Null for
  /// a lone process.
  std::shared_ptr<Channel> Peers;
};

/// A copy of some rows of an edge table of `Data`, in the order given. On parts
/// the rows rise, all ranks call it at once, and they agree on the edges that
/// they share.
Table selectEdges(const Dataset &Data, const Table &Edges,
                  std::span<const int32_t> Rows);

/// A hash of all that a trainer reads of a table, but for its ids.
uint64_t fingerprint(const Table &Rows);

} // namespace gnnc::data

#endif
