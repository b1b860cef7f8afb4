// Adds a copy of the model that computes a batch of seeds from a sample of
// their neighbours. Going back from the loss, each crossing of an edge adds a
// hop. A node value is computed once, at the furthest hop that needs it, and
// nearer hops read a prefix of its rows. An edge value is computed for each
// block that needs it.

#include "passes/Passes.h"
#include "passes/support/Rewriting.h"

#include "llvm/ADT/SetVector.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

/// Beyond this a sample holds most of any graph, and only takes time to
/// compile.
static constexpr int64_t MostHops = 12;

/// The sampled set on which a value is needed, or null if it is shared or on a
/// range. For an edge value that a derived set inherits, the second part leads
/// from the derived edges to their originals.
using Need = std::pair<SetAttr, MapAttr>;

static bool isSampled(Value V) { return setOf(V) && !isRange(setOf(V)); }

static bool isNearer(Need A, Need B) {
  return A.first.getHop() < B.first.getHop();
}

static bool isEnd(MapAttr Map) {
  return Map.getKind() == MapKind::Source ||
         Map.getKind() == MapKind::Destination;
}

/// Whether the op gives derived edges the values of their originals.
static bool inherits(Operation *Op) {
  auto Gather = dyn_cast<GatherOp>(Op);
  return Gather && Gather.getMap().getTo().isEdges() &&
         Gather.getMap().getKind() != MapKind::Positive;
}

/// The block that a reduction by `Map` walks, for the rows of `Rows`.
static SetAttr blockFor(MapAttr Map, SetAttr Rows) {
  return SetAttr::sampled(Map.getFrom(), Rows.getHop(),
                          Map.getKind() == MapKind::Source);
}

/// A map of the whole set, as a map of the sample.
static MapAttr translate(MapAttr Map, Need At) {
  auto [Set, Path] = At;
  if (Map.getKind() == MapKind::Positive)
    return MapAttr::of(MapKind::Positive, Set);
  if (isEnd(Map)) {
    bool Reversed = Set.getKind() == SetKind::SampledReverse;
    return MapAttr::of((Map.getKind() == MapKind::Source) != Reversed
                           ? MapKind::Source
                           : MapKind::Destination,
                       Set);
  }
  return MapAttr::compose(MapAttr::of(MapKind::Whole, Set),
                          Path ? MapAttr::compose(Path, Map) : Map);
}

/// Whether an edge on the way from `At` to `Original` may be turned round.
static bool mayBeFlipped(Need At, SetAttr Original) {
  for (SetAttr Set = At.first.getWhole(); Set != Original; Set = Set.getBase())
    if (Set.getKind() == SetKind::Undirected)
      return true;
  return false;
}

/// Whether the sample holds whole groups of `Map`, as a reduction would see
/// them.
static bool hasGroupsOf(MapAttr Map, Need At) {
  return isEnd(Map) && !At.second && At.first.getKind() != SetKind::SeedEdges &&
         translate(Map, At).getKind() == MapKind::Destination;
}

namespace {

class HopAssigner {
public:
  HopAssigner(ModelOp Model, SetAttr Batched, bool CopiesLinks)
      : Model(Model), Batched(Batched), B(Model),
        Seeds(Batched.isEdges() ? SetAttr::seedEdges(Batched)
                                : SetAttr::sampled(Batched, 0)),
        CopiesLinks(CopiesLinks) {}

  /// Returns why the model cannot be sampled, or nothing.
  std::string run() {
    classify();
    if (!Problem.empty())
      return Problem;
    findAllNeeds();
    // A requirement is checked on the rows that the sample has anyway.
    for (RequireOp Op : Model.getOps<RequireOp>())
      Checked[Op] = whereToCheck(Op);
    if (!Checked.empty())
      findAllNeeds();
    if (Problem.empty())
      copyModel();
    return Problem;
  }

private:
  bool isOnSeeds(Operation *Op) const {
    SetAttr Set = commonSet(Op->getOperands());
    return !Set || Set == Batched;
  }

  void classify() {
    llvm::DenseMap<std::pair<mlir::Attribute, mlir::Type>, Value> Named;
    for (Operation &Op : *Model.getBody()) {
      Predicts &= !isa<OutputOp>(Op) || isOnSeeds(&Op);
      Evaluates &= !isa<MetricOp>(Op) || isOnSeeds(&Op);
      if (isa<LossOp>(Op) && !isOnSeeds(&Op))
        refuse(&Op, "a loss is on another set than the first");
      if (auto Build = dyn_cast<BuildOp>(Op))
        refuse(&Op,
               Build.getSet().str() + " is built from all the rows of a graph");
      if (isa<GradientOp>(Op))
        refuse(&Op, "a `gradient` sums over all the rows that a value reaches");
      if (isa<RankOp>(Op))
        refuse(&Op, "a `rank` is among all the edges of a node");
      if (isa<ParamOp>(Op) && setOf(Op.getResult(0)) &&
          setOf(Op.getResult(0)).getKind() == SetKind::Listed)
        refuse(&Op, "a parameter has a row for each edge");
      if (!Op.getNumResults())
        continue;
      // All uses of a parameter or field then share its rows.
      Value Result = Op.getResult(0);
      if (auto Argument = dyn_cast<ArgumentOpInterface>(Op)) {
        auto [First, IsNew] = Named.try_emplace(
            {Argument.getArgument(), Result.getType()}, Result);
        if (!IsNew)
          Result.replaceAllUsesWith(First->second);
      }
      // A count belongs to its own hop's sample.
      if (isa<CountOp>(Op) || (is<trait::RowWise>(&Op) &&
                               llvm::all_of(Op.getOperands(), [&](Value V) {
                                 return !isSampled(V) || ForEachHop.contains(V);
                               })))
        ForEachHop.insert(Result);
    }
  }

  void refuse(Operation *Op, const llvm::Twine &Why) {
    if (!Problem.empty())
      return;
    Problem = Why.str();
    if (std::string Place = placeOf(Op->getLoc()); !Place.empty())
      Problem += " (" + Place + ")";
  }

  /// Where an op that is needed `At` needs its operand.
  Need needOf(Operation *Op, Value Operand, Need At) {
    if (!isSampled(Operand))
      return {};
    if (isa<RequireOp>(Op))
      return At;
    if (Op->getNumResults() == 0)
      return {Seeds, {}};
    auto Map = mapOf(Op);
    if (!At.first || (isa<ReduceOp>(Op) && !isEnd(Map))) {
      refuse(Op, "a value sums over all rows of a set");
    } else if (isa<ReduceOp>(Op)) {
      return {blockFor(Map, At.first), {}};
    } else if (isa<SoftmaxOp>(Op) && !hasGroupsOf(Map, At)) {
      refuse(Op, "a softmax is used over other edges than those it normalises");
    } else if (inherits(Op)) {
      return {At.first, At.second ? MapAttr::compose(At.second, Map) : Map};
    } else if (isa<GatherOp>(Op) && Map.getKind() != MapKind::Positive) {
      if (isEnd(Map) && !mayBeFlipped(At, Map.getFrom()))
        return {translate(Map, At).getTo(), {}};
      refuse(Op, Map.getFrom().getScored()
                     ? "the pairs inherit a value made from their edges' ends, "
                       "where they could read their own"
                     : "an undirected edge inherits a value made from its "
                       "original's ends");
    }
    return At;
  }

  /// The ends and the category of `count(by = c)`, or null.
  static SetAttr combinationsOf(Operation *Op) {
    auto Gather = dyn_cast<GatherOp>(Op);
    return Gather && Gather.getMap().getKind() == MapKind::CombinationOf
               ? Gather.getMap().getTo()
               : SetAttr();
  }

  static MapAttr partOf(SetAttr Both, unsigned Index) {
    return llvm::cast<MapAttr>(Both.getParts()[Index]);
  }

  /// Where the sample computes a value that the condition is made from, or else
  /// at the nearest hop that has its set.
  llvm::SmallVector<Need> whereToCheck(RequireOp Check) {
    SetAttr Set = setOf(Check.getCondition());
    if (!Set)
      return {Need()};
    llvm::SetVector<Value> MadeFrom;
    MadeFrom.insert(Check.getCondition());
    for (size_t I = 0; I < MadeFrom.size(); ++I) {
      Operation *Op = MadeFrom[I].getDefiningOp();
      if (setOf(MadeFrom[I]) == Set && Needs.contains(MadeFrom[I]))
        return whereToCompute(Op);
      if (is<trait::RowWise>(Op))
        MadeFrom.insert_range(Op->getOperands());
    }
    llvm::SmallVector<Need> Found;
    for (Operation &Op : *Model.getBody())
      if (Op.getNumResults() && setOf(Op.getResult(0)) == Set)
        llvm::append_range(Found, Needs.lookup(Op.getResult(0)));
    if (Found.empty())
      return {};
    return {*llvm::min_element(Found, isNearer)};
  }

  llvm::SmallVector<Need> whereToCompute(Operation *Op) const {
    if (isa<RequireOp>(Op))
      return Checked.lookup(Op);
    if (Op->getNumResults() == 0) {
      auto Metric = dyn_cast<MetricOp>(Op);
      bool Dropped =
          isa<OutputOp>(Op)
              ? !(CopiesLinks ? isOnSeeds(Op) : Predicts)
              : Metric && !(Metric.getRanks() ? CopiesLinks : Evaluates);
      return llvm::SmallVector<Need>(Dropped ? 0 : 1);
    }
    Value V = Op->getResult(0);
    auto All = llvm::to_vector(Needs.lookup(V));
    if (All.size() < 2 || isOnEdges(V) || ForEachHop.contains(V))
      return All;
    return {*llvm::max_element(All, isNearer)};
  }

  void findAllNeeds() {
    for (Operation &Op : llvm::reverse(*Model.getBody()))
      if (Problem.empty())
        findNeeds(&Op);
    if (Problem.empty() && !Batched.getScored() &&
        !Model->getParentOp()->hasAttr(TimedAttr) &&
        !Model->getParentOp()->hasAttr(WantsSamplesAttr))
      limitRepeatedStates();
  }

  /// Each hop has its own edges, and so computes all the layers of an edge's
  /// state again. That grows with the square of the depth.
  void limitRepeatedStates() {
    // A wide product takes about three times as long to compile.
    constexpr int64_t MostRepeatedProducts = 6, Wide = 64;
    llvm::DenseSet<Operation *> AfterALayer;
    int64_t Repeated = 0;
    for (Operation &Op : *Model.getBody()) {
      if (!isa<ReduceOp>(Op) && llvm::none_of(Op.getOperands(), [&](Value V) {
            return AfterALayer.contains(V.getDefiningOp());
          }))
        continue;
      AfterALayer.insert(&Op);
      if (isa<ContractOp>(Op) && isOnEdges(Op.getResult(0)))
        Repeated += std::max<int64_t>(std::ssize(whereToCompute(&Op)) - 1, 0) *
                    (widthOf(Op.getResult(0)) > Wide ? 3 : 1);
      if (Repeated > MostRepeatedProducts)
        return refuse(
            &Op, "each hop would repeat the earlier layers of an edge's "
                 "state, which takes long to compile; put `fanout` or "
                 "`batch_size` in the model's `train` block to have it anyway");
    }
  }

  void findNeeds(Operation *Op) {
    for (Need At : whereToCompute(Op)) {
      if (At.first && At.first.getHop() > MostHops)
        refuse(Op, "the loss depends on nodes more than " +
                       llvm::Twine(MostHops) + " edges away");
      if (SetAttr Both = combinationsOf(Op)) {
        if (!hasGroupsOf(partOf(Both, 0), At))
          refuse(Op, "a count is used over other edges than those it counts");
        continue;
      }
      for (Value Operand : Op->getOperands())
        Needs[Operand].insert(needOf(Op, Operand, At));
    }
  }

  Value copyOf(Value V, Need At) {
    if (Value Exact = Copies.lookup({V, At}))
      return Exact;
    Value Further =
        Copies.lookup({V, whereToCompute(V.getDefiningOp()).front()});
    return B.gather(Further, MapAttr::prefix(At.first, setOf(Further)));
  }

  Value copy(Operation *Op, Need At) {
    auto Map = mapOf(Op);
    if (SetAttr Both = combinationsOf(Op)) {
      Map = MapAttr::of(MapKind::CombinationOf,
                        SetAttr::combinations(translate(partOf(Both, 0), At),
                                              translate(partOf(Both, 1), At)));
      return B.gather(B.count(Map), Map);
    }
    if (auto Count = dyn_cast<CountOp>(Op))
      return B.count(MapAttr::of(MapKind::Destination, blockFor(Map, At.first)),
                     Count.getUnsampled());

    auto In = llvm::map_to_vector(Op->getOperands(), [&](Value Operand) {
      return copyOf(Operand, needOf(Op, Operand, At));
    });
    if (inherits(Op))
      return In.front();
    Operation *Copy = B.clone(*Op);
    Copy->setOperands(In);
    if (Op->getNumResults() == 0)
      return {};
    Value Result = Copy->getResult(0);
    if (!At.first)
      return Result;
    if (Map)
      llvm::cast<MappedOpInterface>(Copy).setMapAttr(
          translate(Map, isa<ReduceOp>(Op) ? Need(setOf(In[0]), {}) : At));
    Result.setType(B.rows(At.first, shapeOf(Result)));
    return Result;
  }

  void copyModel() {
    B.setInsertionPointAfter(Model);
    ModelOp Sampled = B.cloneWithoutRegions(Model);
    Sampled.setSeedsAttr(Seeds);
    Sampled.setNoEvaluation(!Evaluates);
    B.createBlock(&Sampled.getRegion());
    for (Operation &Op : *Model.getBody()) {
      B.setLoc(Op.getLoc());
      for (Need At : whereToCompute(&Op))
        if (Value Result = copy(&Op, At))
          Copies[{Op.getResult(0), At}] = Result;
    }
  }

  ModelOp Model;
  SetAttr Batched;
  Builder B;
  SetAttr Seeds;
  /// Whether all that is on the scored links is copied, their ranking too.
  bool CopiesLinks;
  bool Predicts = true, Evaluates = true;
  std::string Problem;
  ValueSet ForEachHop;
  llvm::DenseMap<Value, llvm::SmallSetVector<Need, 2>> Needs;
  llvm::DenseMap<Operation *, llvm::SmallVector<Need>> Checked;
  llvm::DenseMap<std::pair<Value, Need>, Value> Copies;
};

} // namespace

/// Why a model whose first loss is on `Set` has no seeds, or null.
static const char *whyNoSeeds(SetAttr Set) {
  if (!Set)
    return "its first loss is not on a set";
  return Set.getKind() == SetKind::Nodes || Set.getKind() == SetKind::Edges ||
                 Set.getScored()
             ? nullptr
             : "its first loss is on a derived edge set";
}

/// Returns why the model cannot be sampled, or nothing. A time bound needs all
/// that is on the links sampled, and so do parts. Only the first is known here.
static std::string addSampled(ModelOp Model, SetAttr Batched) {
  bool OnLinks = Batched.getScored() != nullptr;
  std::string Problem = HopAssigner(Model, Batched, OnLinks).run();
  if (Problem.empty() || !OnLinks || Model->getParentOp()->hasAttr(TimedAttr))
    return Problem;
  return HopAssigner(Model, Batched, /*CopiesLinks=*/false).run();
}

void gnn::assignHops(ModelOp Model) {
  if (Model->getParentOp()->hasAttr(ForwardBackwardAttr))
    return;
  auto Losses = Model.getOps<LossOp>();
  auto Outputs = Model.getOps<OutputOp>();
  SetAttr Batched;
  // A model that only predicts has a constant for its loss.
  if (!llvm::all_of(Losses, [](LossOp Loss) {
        return splatOf(Loss.getValue()) && !commonSet(Loss->getOperands());
      }))
    Batched = commonSet((*Losses.begin())->getOperands());
  else if (!Outputs.empty())
    Batched = setOf((*Outputs.begin()).getValue());
  // Whole graphs are batched as they are, by the other programs.
  if (Batched && Batched.getKind() == SetKind::Graphs)
    return;
  std::string Problem =
      whyNoSeeds(Batched) ? whyNoSeeds(Batched) : addSampled(Model, Batched);
  if (!Problem.empty())
    Model->getParentOp()->setAttr(
        NotSampledAttr, mlir::StringAttr::get(Model.getContext(), Problem));
}
