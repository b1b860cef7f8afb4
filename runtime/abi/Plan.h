// A step as data: the buffers and launches that the compiler asks the runtime
// for. Widths are fixed here; row counts come from the data. They refer to
// each other by their positions in these lists, and None marks an absence.

#ifndef GNNC_RUNTIME_ABI_PLAN_H
#define GNNC_RUNTIME_ABI_PLAN_H

#include "runtime/abi/Ids.h"
#include "runtime/abi/Model.h"

#include <string_view>

namespace gnnc::plan {

enum class SetKind : uint8_t {
  Table,        ///< The rows of `Table`.
  Range,        ///< The numbers below `Size`.
  Undirected,   ///< Derived from the edge set `Base`.
  WithoutLoops, ///< Derived from the edge set `Base`.
  SelfLoops,    ///< Derived from the edge set `Base`.
  Members,      ///< An edge from each node of `Base` to its graph.
  Combinations, ///< The distinct values of the maps (`First`, `Second`).
  /// The edges of `Base`'s table that a step scores, with corrupted copies that
  /// have their fields. `Base` itself then holds only the training edges.
  Links,
  /// The nonzero numbers of `Field` on the node set `Base`, as edges from their
  /// columns to their nodes. A Field buffer on them has those numbers.
  Nonzeros,
  /// The rows of `Base` that a batch of seeds needs at `Hop`.
  ///
  /// Of a node or graph set: at hop 0 the seeds, or the ends of seed edges.
  /// Each hop starts with the rows of the hop before, and adds the sources of
  /// that hop's blocks. Of an edge set, a block: a sample of the edges into
  /// each row at that hop, or with `Reversed` out of it. A block's destination
  /// is always that row, and its source is the other end, at the next hop. At
  /// hop -1, the seed edges themselves, with both ends at hop 0.
  ///
  /// A Field, Parameter, Gradient or TrainMask buffer on such a set has
  /// just its rows. A derived edge takes a field from its original, and an
  /// added loop has zeros. A parameter has one such buffer in a program. The
  /// only buffers on whole sets are fields that are read through a Slot map.
  Sampled,
  /// Edges that a Build step makes, as `Recipe` says. They have no table.
  Built,
  /// The rows of the edge table `Table`, in input order.
  Listed,
};

/// The language's function that gives a built set.
enum class BuildKind : uint8_t {
  Complete,
  Radius,
  Nearest,
  Shuffle,
  Turns,
  Keep,
  Undirected,
  WithoutLoops,
  SelfLoops,
};

struct SetRecipe {
  BuildKind Kind = BuildKind::Complete;
  /// The sets at the ends of its edges, and the edge set that it is made from.
  SetId Sources, Destinations, From;
  /// If it is made from no edge set: the map whose groups it stays within.
  MapId Groups;
};

/// A set of rows, fewer than 2^31 but for the pairs of `complete`. Kernels rely
/// on their order: an edge set is sorted by destination, and combinations by
/// its second part and then its first. Ties keep the order of the global ids.
struct Set {
  std::string Name;
  SetKind Kind = SetKind::Table;
  int Table = None;
  int64_t Size = 0;
  SetId Base;
  MapId First, Second;
  int Hop = 0;
  bool Reversed = false;
  std::string Field;
  SetRecipe Recipe;
};

enum class MapKind : uint8_t {
  Identity,      ///< The row itself.
  Source,        ///< An edge's source.
  Destination,   ///< An edge's destination.
  Origin,        ///< A derived edge's row in its base, or -1 for an added loop.
  Field,         ///< The category `Field`; if none, -1 or a spare last row.
  Compose,       ///< `Second` applied to the result of `First`; -1 stays -1.
  CombinationOf, ///< This row's combination, in the set `To`.
  CombinationFirst,  ///< A combination's first part.
  CombinationSecond, ///< A combination's second part.
  /// The row's number in the whole dataset, whatever the batch: its row in
  /// its table. A derived set numbers the edges that it keeps in its base's
  /// order, then those that it adds, in the order of their originals or nodes.
  /// A member has its node's number, and a built edge a hash of what it joins.
  GlobalId,
  Whole,    ///< A sampled row's row in its set's `Base`.
  Prefix,   ///< The same row, in the same set at a later hop.
  Slot,     ///< Where the Field buffers on its `Base` hold a sampled node.
  Positive, ///< The scored link that this one is a copy of, or itself.
  Graph,    ///< A node's graph.
  All,      ///< Row 0.
  Listing,  ///< An edge's row in its table.
};

/// A function from the rows of one set to the rows of another.
struct Map {
  std::string Name;
  MapKind Kind = MapKind::Identity;
  SetId From, To;
  std::string Field;
  MapId First, Second;
  /// Whether it leads from each graph's rows to rows of the same graph.
  bool StaysInGraph = false;
};

/// How the groups of a map are cut into GnncWorkItems. No row is cut unless
/// some group has over `LongestItem` edges. Items then have at most that many,
/// or as few as `ShortestItem` on a graph too small to fill a GPU otherwise.
struct WorkList {
  MapId Map;
  int64_t ShortestItem = 1, LongestItem = 1;
  /// Otherwise they are in the order of their rows.
  bool LongestFirst = false;

  bool operator==(const WorkList &) const = default;
};

/// A count that follows the data's size and never the machine's:
/// clamp(ceil(N / Grain), 1, Limit), where N is `Constant`, plus `Scale` times
/// the rows of all `Sets` and the items in round 0 of `List`.
struct Extent {
  std::vector<SetId> Sets;
  int List = None;
  int64_t Constant = 0, Scale = 1, Grain = 1, Limit = 1;
};

enum class ElementType : uint8_t { F32, F16, BF16, I32, I64 };

enum class BufferKind : uint8_t {
  /// Lives from `FirstStep` to `LastStep`, and starts with any content.
  Temporary,
  /// Written by a step that runs once, and read by every later run.
  Invariant,
  /// The float field `Name` of `Set`, converted to `Type`.
  Field,
  /// The parameter or statistic `Name`, in f32.
  Parameter,
  /// Receives the whole gradient of the parameter `Name`, in f32. A parameter
  /// with no such buffer is not reached by the loss: `grad` reports zeros and
  /// the optimiser leaves it alone.
  Gradient,
  /// Receives the next value of the statistic `Name`. The runtime copies it
  /// over the statistic when the step is taken.
  NextStatistic,
  /// i32: `Map` for each row of its domain. With `Order`, the rows are stably
  /// sorted by this second map, and those that it sends to -1 come last.
  Index,
  /// i64: where each group of `Map` starts in that order, and then the end.
  Offsets,
  /// Four i32 for the header and for each item of `List`, whose map is `Map`.
  WorkList,
  /// f32: the size of each group of `Map` in this step.
  Count,
  /// f32: the size of each group of `Map` before any sampling.
  Degree,
  /// f32: 1 for each training row of `Set`, else 0. A derived edge has its
  /// origin's split, and a member its node's.
  TrainMask,
  /// One i64: the number of rows of `Set`. It is read from memory so that a
  /// recorded step can be replayed on another batch.
  RowCount,
  /// Two i32, from gnncRandomKey.
  RandomKey,
  /// One f32 that multiplies every gradient.
  LossScale,
  /// One f32: 1 over the number of ranks.
  RankShare,
  /// The value `Name`, which `Forward` writes and `Backward` reads. Both give
  /// it the same type, set and width. It may also be the buffer of an Output.
  Saved,
  /// f32: the gradient in the Output `Name`, from which `Backward` starts. An
  /// output that passes no gradient on has none.
  Seed,
  /// Receives, in f32, the gradient of the argument whose `gnn::keyOf` is
  /// `Name`. One with no such buffer has a gradient of 0.
  InputGradient,
  /// i32, for the host to make sense of results: each row's data::Split, and
  /// its global id.
  Splits,
  RowIds,
  /// f32: for each edge of a periodic `radius`, how many of each lattice vector
  /// move its source.
  Images,
  /// One f32: the number of the epoch.
  Epoch,
};

/// Whether the ranks add up their values of a sum before a later step reads it.
/// Gradients stay each rank's own share until the program ends.
enum class RankSum : uint8_t {
  Never,
  Always,
  /// Unless every rank holds all the rows of the set that it sums over.
  IfDivided,
  /// The same, but they take the largest.
  LargestIfDivided,
};

/// `Width` elements for each row of `Set`, each unit of `Extent` or each piece
/// of `List`, or just once if it has none of them.
struct Buffer {
  BufferKind Kind = BufferKind::Temporary;
  std::string Name;
  /// The source of a computed value, as `file:line`.
  std::string Place;
  ElementType Type = ElementType::F32;
  SetId Set;
  int Extent = None, List = None;
  int64_t Width = 1;
  MapId Map, Order;
  /// Inclusive. A result's `LastStep` is the number of steps.
  int FirstStep = 0, LastStep = 0;
  RankSum AcrossRanks = RankSum::Never;
  SetId SummedSet;
  /// Inputs, and invariants, that have the same number hold the same on the
  /// same rows, in any program. It is below `Plan::Contents`.
  int Content = None;
  /// The one of `Program::IndexSteps` that makes it, if any.
  int BuiltBy = None;
  /// For a parameter or a gradient on a sampled set: the Index of its rows in
  /// the whole one. For edge values that a layer's caller has: their RowIds.
  BufferId WholeRows;
  /// Whether, in a batch of graphs, it is just those graphs' pieces end to end.
  bool IsSliced = false;
  /// Whether each of a launch's blocks leaves its share of a sum in a row.
  bool IsPartialSum = false;
  /// The built set that decides its size, if any. The engine then provides it.
  SetId SizedBy;

  // What follows is for parts, as docs/parts.md describes them.

  /// Whether it has room for the rows that other ranks own, as every input but
  /// a node's field has anyway. Partial sums have room for two launches.
  bool HasHalo = false;
  /// For an edge value: the owner of the row that this leads to computes it. If
  /// this is None, the edge's own owner does.
  MapId HeldBy;
  /// The set whose row numbers it holds, if it is computed.
  SetId NumbersRowsOf;
};

/// Row numbers are i32, in which -1 is none, and offsets are i64.
enum class IndexKind : uint8_t {
  /// {} to {the row numbers}.
  Enumerate,
  /// {Values, Rows} to {the value of each row}.
  Compose,
  /// {A map} to {its Offsets}.
  Scan,
  /// {A map, its Offsets} to {its domain's rows, stably sorted by it}.
  Sort,
  /// {Offsets} to {the size of each group}.
  Sizes,
  /// {Offsets} to {a work list}.
  Cut,
  /// {The two maps of a set of combinations, the rows sorted by the first} to
  /// {the maps CombinationOf, CombinationFirst and CombinationSecond}. It
  /// also decides the number of that set's rows.
  Unique,
  /// {} to {zeros}.
  Zeros,
  /// {Two pairs of ids and rows, and perhaps Images} to {a hash of them}.
  Hash,
};

/// Makes inputs from others, so that a caller gives only a graph's plain maps.
struct IndexStep {
  IndexKind Kind = IndexKind::Enumerate;
  std::vector<BufferId> Reads, Writes;
};

enum class StepKind : uint8_t {
  /// Runs `Kernel` for `Tasks` tasks. Its arguments are the addresses of
  /// `Buffers`, the number of tasks and the round, which is 0. It runs again
  /// for each later round of `List` that may have items, with at most
  /// `MergeTasks` tasks for each of them. On CUDA a task takes `Lanes` threads
  /// of a one-dimensional grid, in the blocks of one of `Variants`.
  Launch,
  /// Buffers {P..., S...}: each S, in f32, becomes the sum of the f32
  /// rows of its P, added in an order that depends on the step's sizes alone.
  SumPartials,
  /// CUDA only. Buffers {A, W, C}, row-major: C[R, N] = A[R, K] W[K, N], where
  /// R is `RowFactor` times the rows of `Set`. A and W have one type, and C has
  /// that or f32. Sums are in f32. If the step is `Transposed`, W is [N, K].
  Product,
  /// CUDA only. Buffers {A, G, W}: the f32 W[K, N] = A[R, K]^T G[R, N], where
  /// an infinity or NaN in A counts as 0. With no rows it is 0.
  OuterSum,
  /// The ranks add up each of its f32 buffers, in place. A total is summed as
  /// its `AcrossRanks` says. Gradients are summed beside the later steps.
  AllReduce,
  /// Makes the built set `Set`, and the inputs on it, which are the buffers
  /// that it writes. It must come before any buffer that `Set` sizes is used.
  Build,
  /// Writes each row's rank in its group of the map `Reads.Owners`.
  Rank,
};

/// The parts that the buffers of a Build or Rank step play. Most have only
/// some.
struct IndexReads {
  /// In f32: the points, the condition or the scores; and the cells.
  BufferId Values, Cells;
  /// Of the map that makes the groups: itself, the rows in its order, and its
  /// offsets. For a set that is made from edges, that map is their destination.
  BufferId Owners, Order, Offsets;
  /// The sources of those edges.
  BufferId Sources;
  /// The global ids of the rows to rank, or of the graphs that have cells.
  BufferId Ids;
};

/// Roughly the operations on single numbers for each row of a set, or in all.
struct Work {
  SetId Set;
  int64_t Operations = 0;
};

/// One build of a CUDA kernel. All those of a step give the same bits.
struct Variant {
  std::string Kernel;
  int BlockSize = 0;
  /// The most that each thread may take.
  int Registers = 0;
};

struct Step {
  StepKind Kind = StepKind::Launch;
  /// Its name in traces and in the step's graph, such as "step3".
  std::string Id;
  std::string Kernel;
  /// The source lines that it computes, as `file:line`.
  std::vector<std::string> Places;
  /// Runs only when the graph or the batch of graphs has changed, or, in a
  /// program that scores links without training, the weights. These come first.
  bool Once = false;
  std::vector<BufferId> Buffers;
  /// The first `Inputs` buffers are only read, and the others are written.
  int Inputs = 0;
  int Tasks = None;
  int List = None;
  int64_t MergeTasks = 1;
  /// Whether it can take GNNC_ALL_ROUNDS.
  bool MergesAtOnce = false;
  int Lanes = 1;
  /// On CUDA, at least one. The first is `Kernel`, and serves until timed.
  std::vector<Variant> Variants;
  SetId Set;
  int64_t RowFactor = 1, K = 0, N = 0;
  bool Transposed = false;
  std::vector<Work> Arithmetic;
  /// Whether the CPU takes subnormal numbers for 0 in it.
  bool FlushesSubnormals = false;
  /// In a program that trains: what it computes, as Formula.h encodes it.
  std::string Formula;
  IndexReads Reads;
  /// The radius, or the number of nearest neighbours.
  double Reach = 0;

  /// On parts: the buffers whose halos are fetched first.
  std::vector<BufferId> Fetches;
  /// Whether it takes the items that need none of those while they travel, and
  /// the others in a second launch.
  bool Overlaps = false;
  /// Whether it computes the halo's rows too, because it reads fewer bytes of
  /// them than it writes.
  bool CoversHalo = false;
};

enum class ResultKind : uint8_t {
  /// Shared: the training loss, free of the loss scale.
  Loss,
  /// For the loss numbered `Name`, each row's weighted sum of elements, and the
  /// sum of their weights. A split's loss is the quotient of their totals, and
  /// is undefined if it has no weight. In `train` only the weight is given,
  /// already totalled over the training rows. With several losses on sets, the
  /// weight
  /// named "any" is 0 only if all of theirs are.
  LossSum,
  LossWeight,
  /// The two operands of the metric `Name`. A category is its number, and an
  /// empty label is NaN.
  MetricPrediction,
  MetricTarget,
  Output,
};

/// An f32 value that the runtime reads after the last step.
struct Result {
  ResultKind Kind = ResultKind::Output;
  std::string Name;
  BufferId Buffer;
  /// None if it is shared.
  SetId Set;
  std::vector<int64_t> Shape;
  /// On a set, for a trainer: the RowIds of an Output, or else the Splits.
  BufferId Labels;
  /// For an Output on a built set, in place of those: its sources and the
  /// RowIds of their set, and then the same for its destinations.
  std::vector<BufferId> Ends;
};

/// A condition that the runtime checks after the last step.
struct Requirement {
  std::string Message, Place;
  /// A shared f32 buffer: the number of rows that fail.
  BufferId Failures;
  /// An f32 buffer on `Set`. A row starts with 1 if it fails, and may go on
  /// with a number to show.
  BufferId Witness;
  SetId Set;
  /// The RowIds of that set, if its rows are the user's.
  BufferId Labels;
};

/// What a program computes.
enum class Role : uint8_t {
  /// The loss, gradients and next statistics.
  Train,
  /// The terms of the losses and the operands of the metrics.
  Evaluate,
  /// The outputs.
  Predict,
  /// The outputs as `Train` sees them, with dropout and batch statistics.
  PredictInTraining,
  /// The Output "score", by which links are ranked.
  Score,
  /// For an end "src" or "dst" in whose values that score is linear: the
  /// Outputs "END.query" on the links and "END.candidates" on that end's nodes.
  /// Their dot product differs from the score by a term that ignores the
  /// candidate. Both ends have one width.
  Factors,
  /// Its only Output is those dot products, in f32: a Field that holds the
  /// candidates, times a Parameter with a column for each of a few queries.
  Products,
  /// The outputs and next statistics as `Train` sees them, and the Saved
  /// buffers. A layer has only this and `Backward`.
  Forward,
  /// The InputGradient buffers, from the Seed and Saved ones. All
  /// else that it reads, the random key too, must be as `Forward` found it.
  Backward,
};

/// The rows that it computes that on.
enum class Mode : uint8_t {
  /// Whole sets: a graph, or a batch of graphs.
  Whole,
  /// A batch of seeds of `Plan::Seeds`. Its results are on that set or shared.
  /// There is no such `Predict` if an output is neither, but in a link model
  /// with a time field it just lacks that output.
  Sampled,
  /// The whole graph, with wide features read through Nonzeros sets.
  Sparse,
  /// As `Whole`, but slower and in less memory: it computes edge values again
  /// that `Whole` stores. Only a model that has such values has it, for
  /// `Train`.
  Lean,
};

/// Whether programs of this mode run on parts as they do on a whole graph.
constexpr bool takesWholeSets(Mode Rows) {
  return Rows == Mode::Whole || Rows == Mode::Lean;
}

struct Program {
  plan::Role Role = Role::Train;
  plan::Mode Mode = Mode::Whole;
  ById<Buffer> Buffers;
  /// The buffers that its steps read and that the data alone decides.
  std::vector<BufferId> Inputs;
  /// The sets and work lists whose sizes it depends on, but for built ones.
  std::vector<SetId> Sets;
  std::vector<int> Lists;
  /// These come first, and only where a buffer that is needed is not given.
  std::vector<IndexStep> IndexSteps;
  std::vector<Step> Steps;
  std::vector<Result> Results;
  std::vector<Requirement> Requirements;
  /// On parts: the buffers whose halos are fetched after the steps that run
  /// once, and after all.
  std::vector<BufferId> FetchedOnce, FetchedLast;
};

/// The programs of one device: at most one for each role and mode.
using Programs = std::vector<Program>;

/// One that the model has no use for is empty.
const Program &findProgram(const Programs &All, Role Wanted,
                           Mode Rows = Mode::Whole);

struct Loss {
  /// None if it is shared.
  SetId Set;
  /// Its weight is the constant 0, so it is no part of the sum.
  bool IsOff = false;
};

struct Metric {
  /// Its key in the log, and what it computes, such as "accuracy".
  std::string Name, Function;
  /// The n of a target that is a `category(n)`, else 0.
  int64_t Categories = 0;
  /// Whether it ranks links. Then it has no operands in `Evaluate`.
  bool Ranks = false;
  /// The k of `hits`, `recall` and `ndcg`.
  int64_t Top = 0;
  /// The category field that a known link must share to be left out, or empty.
  std::string By;
  /// The sampled candidates for each link, or 0 for all.
  int64_t Candidates = 0;
};

struct Output {
  std::string Name;
  /// On a reversed edge set: the ends are swapped when it is written.
  bool Reversed = false;
  /// The n of an output that is a `category(n)`, else 0.
  int64_t Categories = 0;
};

/// One op of the model as it was written.
struct Operation {
  std::string Summary, Place;
  uint64_t Hash = 0;
};

struct Plan {
  Model Declared;
  std::vector<Operation> Outline;
  /// "f32", "bf16" or "f16".
  std::string Precision;
  /// The CPU that the host code was built for, and the features that it may
  /// use, in LLVM's spelling.
  std::string Cpu;
  std::vector<std::string> CpuFeatures;
  /// The lowest compute capability that the PTX runs on, such as 70.
  int MinimumSm = 0;

  ById<Set> Sets;
  ById<Map> Maps;
  std::vector<WorkList> Lists;
  std::vector<Extent> Extents;
  std::vector<Loss> Losses;
  std::vector<Metric> Metrics;
  std::vector<Output> Outputs;
  /// The sampled set that a batch of the first loss's node or edge set is. It
  /// is None if that loss is on graphs, or for the reason given.
  SetId Seeds;
  std::string NotSampledBecause;
  Programs OnCpu, OnCuda;
  int Contents = 0;
};

std::string toJson(const Plan &P);

/// Throws std::runtime_error if the text is not a plan.
Plan fromJson(std::string_view Text);

} // namespace gnnc::plan

#endif
