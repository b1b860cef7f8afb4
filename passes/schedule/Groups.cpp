// Roots are taken in program order. Each pulls in the ops above it that no
// kernel has yet, and joins an existing kernel if all that it reads is either
// finished by then or in that kernel's registers. Edge values are pulled in by
// every root that needs them, which is how the backward pass comes to recompute
// them from node values.

#include "passes/schedule/Groups.h"

#include "passes/Passes.h"
#include "passes/schedule/Roots.h"
#include "passes/support/Limits.h"
#include "passes/support/Products.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

namespace {

/// A value and the rows at which it is read.
struct Read {
  Value What;
  /// At the root's own row, or at the one that `Through` leads to from there.
  bool AtOwnRow = true;
  MapAttr Through;
};

/// A root with what it pulls in, and the kind of kernel that it needs.
struct Candidate {
  Group Own;
  /// The edge set that it loops over, by any map if `Own` names none.
  SetAttr Edges;
  llvm::SmallVector<Read> Reads;
  /// The sets that must be built first.
  llvm::SmallSetVector<SetAttr, 2> Built;
};

/// Whether the tiles and weights of these products stay in fast memory.
bool fitTogether(llvm::ArrayRef<Operation *> Tiled) {
  int64_t Weights = 0, Held = 0, Row = 0;
  // An outer sum has its own copy of its left side, with no infinities.
  llvm::DenseSet<std::pair<Value, char>> Tiles;
  for (Operation *Op : Tiled) {
    bool Sums = isa<OuterSumOp>(Op);
    int64_t Weight = MatrixSizes::of(Op).weightWidth();
    Weights += Weight;
    Held += Sums ? Weight : 0;
    Tiles.insert({withoutReshapes(Op->getOperand(0)), Sums});
    Tiles.insert(
        {Sums ? withoutReshapes(Op->getOperand(1)) : Op->getResult(0), false});
  }
  for (Value V : llvm::make_first_range(Tiles))
    Row += paddedInTile(widthOf(V));
  return isForCuda(Tiled.front())
             ? Row <= WidestTileOnCuda && Held <= MostHeldTogether
             : Row <= WidestTileOnCpu && Weights <= MostWeightsOnCpu;
}

/// Whether the op only gives the caller a few shared numbers. It can then wait
/// for the others of its kind.
bool isReport(Operation *Op) {
  return is<trait::RowWise>(Op) && !setOf(Op->getResult(0)) &&
         llvm::all_of(Op->getUsers(), [](Operation *User) {
           auto Result = dyn_cast<ResultOp>(User);
           return Result && Result.getKind() != ResultKind::Gradient &&
                  Result.getKind() != ResultKind::InputGradient;
         });
}

class Grouper {
public:
  explicit Grouper(ProgramOp Program)
      : Root(Program), Seeded(dependentsOf(Program, isSeed)) {
    for (bool Reports : {false, true})
      for (Operation &Op : *Program.getBody())
        if (Root.contains(&Op) && isReport(&Op) == Reports)
          assign(&Op);
  }

  Grouping take() { return std::move(Result); }

private:
  /// Past these, registers spill and compile time grows faster than the code.
  static constexpr int64_t MostAccumulated = 768;
  static constexpr size_t MostOps = 300;
  /// How many kernels back a root looks for one to join.
  static constexpr size_t Window = 24;

  Candidate describe(Operation *Op) const {
    Candidate C;
    Group &G = C.Own;
    G.Once = Op->hasAttr(OnceAttr);
    if (isIndexWork(Op)) {
      G.Kind = Schedule::Index;
      G.Domain = commonSet(Op->getResults());
      collect(Op, C);
      return C;
    }
    Value Rows =
        is<trait::SumsRows>(Op) ? Op->getOperand(0) : Value(Op->getResult(0));
    G.Seeded = Seeded.contains(Op->getResult(0));
    G.Walk = walkOf(Op);
    if (auto Store = dyn_cast<StoreOp>(Op))
      G.Walk = Store.getWalkAttr();
    G.Domain = G.Walk ? G.Walk.getTo() : setOf(Rows);
    G.Closed = isDense(Op) || hasWideTiles(Op);
    collect(Op, C);
    if (isDense(Op))
      G.Kind = Schedule::Dense;
    else if (Root.isWide(Op))
      chooseWideLoop(Op, Rows, G);
    if (G.Kind != Schedule::Rows)
      return C;
    bool Flat = Op->hasAttr(FlatAttr) || G.CutWidth;
    if (!G.Walk && isOnEdges(Rows) && !Flat)
      C.Edges = setOf(Rows);
    if (walkOf(Op) && !isTiled(Op) && !G.CutWidth)
      for (Value Sum : Op->getResults())
        G.Accumulated += widthOf(Sum);
    return C;
  }

  /// Strips keep what rows have: work lists, and several roots in a kernel. A
  /// weight has too few rows to share out.
  static void chooseWideLoop(Operation *Op, Value Rows, Group &G) {
    int64_t Width = widthOf(Op->getResult(0));
    bool HasRows = G.Walk || (G.Domain && !isRange(G.Domain));
    if (HasRows && Width > WidestInRegisters &&
        llvm::all_of(G.Ops, [&](Operation *Each) {
          return widthOf(Each->getResult(0)) <= Width &&
                 keepsColumnsApart(Each, Width);
        })) {
      G.CutWidth = Width;
      return;
    }
    G.Kind = Schedule::Elements;
    G.Walk = {};
    G.Domain = setOf(Rows);
  }

  /// Whether computing `V` again reads no more wide rows than loading it would,
  /// so that it need not be stored.
  bool isCheapToRepeat(Value V, unsigned Depth, ValueSet &Loads) const {
    constexpr unsigned DeepestRepeat = 5;
    Operation *Op = V.getDefiningOp();
    if (!setOf(V) || (is<trait::Leaf>(Op) && is<trait::View>(Op)) ||
        (Depth > 0 && widthOf(V) <= FewNumbers))
      return true;
    if (is<trait::Memory>(Op) || isInMemory(V)) {
      Loads.insert(V);
      return Loads.size() == 1;
    }
    return is<trait::RowWise>(Op) &&
           (is<trait::KeepsColumns>(Op) || isa<SliceOp>(Op)) &&
           Depth < DeepestRepeat &&
           llvm::all_of(
               Op->getOperands(),
               [&](Value Operand) {
                 return isCheapToRepeat(Operand, Depth + 1, Loads);
               });
  }

  bool isInMemory(Value V) const {
    Operation *Op = V.getDefiningOp();
    return Stored.contains(V) || isDense(Op);
  }

  bool pullsIn(Operation *Op) const {
    if (is<trait::Memory>(Op) || Root.contains(Op))
      return false;
    ValueSet Loads;
    Value V = Op->getResult(0);
    return !Result.Owners.contains(Op) ||
           (!isInMemory(V) && widthOf(V) > FewNumbers &&
            isCheapToRepeat(V, 0, Loads));
  }

  /// How `Op`, read as `From` says, reads its operand.
  static Read readOf(Operation *Op, Value Operand, const Read &From) {
    Read R{Operand, From.AtOwnRow, From.Through};
    if (is<trait::ReadsThroughMap>(Op)) {
      R.AtOwnRow &= !R.Through;
      R.Through = mapOf(Op);
    } else if (isa<ProductOp>(Op) && Operand != Op->getOperand(0)) {
      R.AtOwnRow = false;
    }
    return R;
  }

  void collect(Operation *Start, Candidate &C) const {
    llvm::DenseSet<std::tuple<Value, char, MapAttr>> Seen;
    llvm::SmallVector<Read> Pending;
    auto NoteSet = [&](Operation *Op) {
      if (SetAttr Set = builtSetOf(Op))
        C.Built.insert(Set);
    };
    auto PullIn = [&](Operation *Op, const Read &From) {
      C.Own.Ops.insert(Op);
      for (Value Operand : Op->getOperands())
        Pending.push_back(readOf(Op, Operand, From));
    };
    NoteSet(Start);
    PullIn(Start, {});
    while (!Pending.empty()) {
      Read Next = Pending.pop_back_val();
      Operation *Op = Next.What.getDefiningOp();
      if (!Seen.insert({Next.What, Next.AtOwnRow, Next.Through}).second)
        continue;
      NoteSet(Op);
      if (!pullsIn(Op)) {
        if (isa<RegroupOp>(Op))
          Next = {storageOf(Next.What), false};
        NoteSet(Next.What.getDefiningOp());
        if (!is<trait::Memory>(Next.What.getDefiningOp()))
          C.Reads.push_back(Next);
        continue;
      }
      PullIn(Op, Next);
    }
  }

  size_t ownerOf(const Read &R) const {
    return Result.Owners.at(R.What.getDefiningOp());
  }

  /// Why a kernel with this walk cannot keep `R` in registers, or null.
  const char *whyNotInRegisters(const Read &R, const Candidate &C,
                                const Group &G, MapAttr Walk) const {
    Operation *Op = R.What.getDefiningOp();
    if (is<trait::SumsRows>(Op))
      return "it needs a sum over all rows to be finished";
    if (!R.AtOwnRow || (R.Through && R.Through != Walk))
      return "it reads other rows, which must all be finished";
    if (R.Through)
      return AfterWalk.contains(Op)
                 ? "it sends a reduction's result back to the edges"
                 : nullptr;
    bool AtItems = C.Own.Walk || C.Edges;
    if (AtItems ? isOnEdges(R.What) : setOf(R.What) == G.Domain)
      return nullptr;
    return "it runs over other rows";
  }

  /// For the products of a kernel that would have this walk.
  static const char *whyNotShareTiles(const Candidate &C, const Group &G,
                                      MapAttr Walk) {
    llvm::SmallSetVector<Operation *, 8> Tiled;
    for (const Group *Each : {&G, &C.Own})
      Tiled.insert_range(llvm::make_filter_range(Each->Ops, isTiled));
    if (Walk)
      return llvm::all_of(Tiled,
                          [&](Operation *Op) {
                            return mapOf(Op) ||
                                   setOf(Op->getOperand(0)) == Walk.getFrom();
                          })
                 ? nullptr
                 : "a product takes tiles of rows, and a walk one at a time";
    if (llvm::none_of(C.Own.Ops, [&](Operation *Op) {
          return isTiled(Op) && !G.Ops.contains(Op);
        }))
      return nullptr;
    if (llvm::any_of(Tiled, mapOf))
      return "a product's weight changes from row to row";
    return Tiled.size() == 1 || fitTogether(Tiled.getArrayRef())
               ? nullptr
               : "together their tiles would not fit in fast memory";
  }

  /// Why the candidate cannot join group `Index`, or null.
  const char *whyNotJoin(const Candidate &C, size_t Index) const {
    const Group &G = Result.Groups[Index], &Own = C.Own;
    if (G.Kind == Schedule::Index || Own.Kind == Schedule::Index)
      return "the runtime builds and ranks edges";
    if (G.Kind == Schedule::Dense || Own.Kind == Schedule::Dense)
      return "a dense product is a tuned routine of its own";
    if (G.Kind == Schedule::Elements || Own.Kind == Schedule::Elements ||
        G.Closed || Own.Closed || G.CutWidth != Own.CutWidth)
      return "a value is too wide for registers";
    if (G.Once != Own.Once)
      return "only one of them changes from step to step";
    if (G.Seeded != Own.Seeded)
      return "only one of them needs the gradient of an output";
    MapAttr Walk = G.Walk ? G.Walk : Own.Walk;
    for (const Read &R : C.Reads)
      if (ownerOf(R) == Index)
        if (const char *Why = whyNotInRegisters(R, C, G, Walk))
          return Why;
    SetAttr Items = Walk ? Walk.getFrom() : G.Domain;
    if (C.Edges ? Items != C.Edges : G.Domain != Own.Domain)
      return "it runs over other rows";
    if (const char *Why = whyNotShareTiles(C, G, Walk))
      return Why;
    if (C.Edges && Walk && Walk.isPartial())
      return "it needs edges that the walk leaves out";
    if (Own.Walk && Own.Walk != Walk)
      return "it groups the edges in another way";
    // Walking again would repeat the work on edges that the two have in common.
    bool SharesWork = llvm::any_of(Own.Ops, [&](Operation *Op) {
      return isa<ProductOp>(Op) && G.Ops.contains(Op);
    });
    bool TooMany = G.Accumulated && Own.Accumulated &&
                   G.Accumulated + Own.Accumulated > MostAccumulated;
    if (!SharesWork && (TooMany || G.Ops.size() > MostOps))
      return "together they would not fit in registers";
    return nullptr;
  }

  size_t chooseGroup(Candidate &C) {
    size_t Count = Result.Groups.size(), Earliest = 0;
    // The kernels that run once come before all others.
    bool Waits = false;
    auto WaitFor = [&](size_t Index) {
      if (C.Own.Once || !Result.Groups[Index].Once) {
        Earliest = std::max(Earliest, Index);
        Waits = true;
      }
    };
    for (const Read &R : C.Reads)
      WaitFor(ownerOf(R));
    for (SetAttr Set : C.Built) {
      ensure(Builders.contains(Set), "a set is built before it is used");
      WaitFor(Builders.at(Set));
    }
    // Best is the kernel that has an operand in its registers. An existing walk
    // saves a second one. Any other late kernel saves a launch.
    const char *Why = Waits ? whyNotJoin(C, Earliest) : "";
    bool Walks = C.Own.Walk || C.Edges;
    if (!Why && (!Walks || Result.Groups[Earliest].Walk))
      return Earliest;
    for (size_t I = Count; I-- > Earliest && Count - I <= Window;)
      if ((Walks ? static_cast<bool>(Result.Groups[I].Walk) : Count - I <= 4) &&
          !whyNotJoin(C, I))
        return I;
    if (!Why)
      return Earliest;

    Group &G = Result.Groups.emplace_back(C.Own);
    G.Accumulated = 0;
    G.ApartBecause = Why;
    if (C.Edges) {
      G.Walk = MapAttr::of(MapKind::Destination, C.Edges);
      G.Domain = G.Walk.getTo();
    }
    return Count;
  }

  void assign(Operation *Op) {
    Candidate C = describe(Op);
    size_t Index = chooseGroup(C);
    Group &G = Result.Groups[Index];
    G.Walk = G.Walk ? G.Walk : C.Own.Walk;
    G.Accumulated += C.Own.Accumulated;
    G.Ops.insert_range(C.Own.Ops);

    bool Late = walkOf(Op) != nullptr;
    for (const Read &R : C.Reads) {
      if (ownerOf(R) != Index)
        Stored.insert(R.What);
      else
        Late |= AfterWalk.contains(R.What.getDefiningOp());
    }
    for (Operation *Member : C.Own.Ops) {
      bool Owns =
          Member == Op || (G.Kind == Schedule::Rows && !isRepeated(Member));
      if (Owns && Result.Owners.try_emplace(Member, Index).second && Late)
        AfterWalk.insert(Member);
    }
    if (auto Build = dyn_cast<BuildOp>(Op))
      Builders[Build.getSet()] = Index;
    // These are roots whether or not anything needs them in memory.
    if (!walkOf(Op) && !isTiled(Op))
      Stored.insert_range(Op->getResults());
  }

  Roots Root;
  ValueSet Seeded;
  Grouping Result;
  /// Ops that may depend on the walk of the group that owns them.
  llvm::DenseSet<Operation *> AfterWalk;
  ValueSet Stored;
  /// The group that builds each set.
  llvm::DenseMap<SetAttr, size_t> Builders;
};

} // namespace

Grouping gnn::formGroups(ProgramOp Program) { return Grouper(Program).take(); }
