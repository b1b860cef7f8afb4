#include "codegen/kernel/Bundle.h"

#include "codegen/kernel/Arithmetic.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::isa;

/// Whether the op only hands on its operands' elements, or constants.
static bool forwardsElements(Operation *Op) {
  return is<trait::NoCode>(Op) ||
         (is<trait::CopiesElements>(Op) && !is<trait::ReadsThroughMap>(Op));
}

/// A contraction loads a register of `V` for each of its terms.
static int64_t registersForTerms(Value V, int64_t Lanes) {
  int64_t Most = 0;
  for (Operation *User : V.getUsers()) {
    if (forwardsElements(User)) {
      Most = std::max(Most, registersForTerms(User->getResult(0), Lanes));
    } else if (auto Contract = llvm::dyn_cast<ContractOp>(User)) {
      int64_t Terms = ContractIndexing(Contract).Terms;
      int64_t Across = llvm::divideCeil(widthOf(Contract), Lanes);
      Most = std::max(Most, Terms * std::min(Across, widthOf(V) / Terms));
    }
  }
  return Most;
}

int64_t codegen::loadedRegisters(KernelOp Kernel, int64_t Lanes) {
  MapAttr Walk = Kernel.getWalkAttr();
  SetAttr Edges = Walk ? Walk.getFrom() : Kernel.getDomainAttr();
  int64_t Cut = widthToCut(Kernel), Count = 0;
  auto Add = [&](Value V) {
    if (setOf(V) == Edges)
      Count += std::max<int64_t>(
          registersForTerms(V, Lanes),
          llvm::divideCeil(widthOf(V) == Cut ? Strip::FullSize : widthOf(V),
                           Lanes));
  };
  llvm::for_each(Kernel.getBody()->getArguments(), Add);
  for (Operation &Op : *Kernel.getBody())
    if (is<trait::ReadsThroughMap>(&Op) && mapOf(&Op) != Walk)
      Add(Op.getResult(0));
  return Count;
}

Bundle::Bundle(Frame &F)
    : F(F), T(F.target()), Walk(F.kernel().getWalkAttr()),
      PackSize(F.config().getPack()) {}

std::unique_ptr<Scope> Bundle::scopeAt(Frame &F, Scope &Owner, Val Position) {
  Position = F.code().convert(Position, F.code().builder().getI64Type());
  if (MapAttr Walk = F.kernel().getWalkAttr())
    return std::make_unique<Scope>(Owner, Walk, Position);
  return std::make_unique<Scope>(Owner, Position);
}

void Bundle::addMembers(Scope &Owner, const Pass &Of, int32_t From,
                        int32_t To) {
  Code &C = F.code();
  Code::Before Early(C, Of.Mark);
  Val First = Of.First + Of.Lane;
  auto Add = [&](bool IsPack, Val Offset, bool MayBePast) {
    auto &List = IsPack ? Packs : Edges;
    Val InTile = MayBePast ? C.min(First + Offset, Of.Count - 1) : First;
    auto Values = scopeAt(F, Owner, Of.Begin + InTile);
    Values->joinBundle(*this, List.size(), IsPack);
    Values->shareIndexes(Of.Loaded, Of.Lane + Offset, Of.Mark);
    List.push_back({std::move(Values), InTile,
                    MayBePast ? Offset < Of.Count - First : Val()});
  };
  for (int32_t Edge = From; Edge < To; ++Edge)
    Add(false, C.i32(Edge), Edge > 0);
  for (int32_t Edge = From; PackSize > 1 && Edge < To; Edge += PackSize)
    Add(true, (T.warp()->lane() & (PackSize - 1)) + Edge, true);
}

void Bundle::forEach(Frame &F, Scope &Owner, Val Begin, Val Count,
                     llvm::function_ref<void(Bundle &)> Body, bool OneByOne) {
  Code &C = F.code();
  Target &T = F.target();
  if (!T.warp() || OneByOne) {
    C.rolledLoop(C.i64(0), Count, [&](Val InTile) {
      Bundle One(F);
      One.PackSize = 1;
      One.Edges.push_back({scopeAt(F, Owner, Begin + InTile), InTile, {}});
      Body(One);
    });
    return;
  }
  // A GPU takes two instructions for 64-bit arithmetic.
  Begin = C.convert(Begin, C.builder().getI32Type());
  Count = C.convert(Count, C.builder().getI32Type());
  // Past this, rows that are loaded early would spill.
  constexpr int64_t MostEarlyRegisters = 96;
  int32_t Size = F.config().getBundle();
  bool Early = loadedRegisters(F.kernel(), T.lanes()) * std::min(Size, 8) <=
               MostEarlyRegisters;
  // With no packs, each edge ends before the next begins, in fewer registers.
  int32_t Together = F.config().getPack() > 1 ? Size : 1;
  C.rolledLoop(C.i32(0), Count, C.i32(T.lanes()), [&](Val First) {
    std::unique_ptr<Scope> Loaded =
        scopeAt(F, Owner, Begin + C.min(First + T.warp()->lane(), Count - 1));
    auto Take = [&](Val Lane) {
      Pass Own{Begin, Count, First, Lane, *Loaded, Early ? C.mark() : nullptr};
      if (Early)
        T.warp()->pinLoads();
      for (int32_t Edge = 0; Edge < Size; Edge += Together) {
        Bundle Some(F);
        Some.addMembers(Owner, Own, Edge, Edge + Together);
        Body(Some);
      }
    };
    if (Size == T.lanes())
      Take(C.i32(0));
    else
      C.rolledLoop(C.i32(0), C.min(Count - First, C.i32(T.lanes())),
                   C.i32(Size), Take);
  });
}

bool Bundle::isNarrow(Value V) const {
  return PackSize > 1 && widthOf(V) * PackSize <= T.lanes();
}

/// Wide registers cannot be in a pack, since each spans lanes of several edges.
/// This is for a value at the other end of a map, which a member computes
/// alone.
bool Bundle::needsNoWideRegisters(Value V) {
  Operation *Op = V.getDefiningOp();
  if (!Op || !setOf(V))
    return true;
  if (auto Known = WithoutWide.find(V); Known != WithoutWide.end())
    return Known->second;
  bool Holds = (forwardsElements(Op) || isa<GatherOp>(Op) || isNarrow(V)) &&
               llvm::all_of(Op->getOperands(), [&](Value Operand) {
                 return (!isa<FoldOp>(Op) || isNarrow(Operand)) &&
                        needsNoWideRegisters(Operand);
               });
  return WithoutWide[V] = Holds;
}

/// The last steps of such a fold are within the lanes of one result.
bool Bundle::canFoldPack(FoldOp Op) const {
  AroundAxis Axis(shapeOf(Op.getInput()), Op.getAxis());
  return Axis.Inner == 1 && Axis.Size >= T.layoutFor(widthOf(Op)).Copies;
}

bool Bundle::isPacked(Value V) {
  if (!isNarrow(V) || setOf(V) != Walk.getFrom())
    return false;
  Operation *Op = V.getDefiningOp();
  // A product's result is read from its tile.
  if (!Op || isa<ProductOp>(Op))
    return true;
  if (is<trait::ReadsThroughMap>(Op))
    return mapOf(Op) == Walk || needsNoWideRegisters(Op->getOperand(0));
  if (auto Fold = llvm::dyn_cast<FoldOp>(Op); Fold && canFoldPack(Fold))
    return true;
  return forwardsElements(Op) ||
         llvm::all_of(Op->getOperands(), [&](Value Operand) {
           return !setOf(Operand) || isNarrow(Operand);
         });
}

Val Bundle::unpack(Val Packed, int64_t Width, int32_t Edge,
                   const Elements &Wanted) {
  int32_t Copies = T.layoutFor(Width).Copies;
  return T.permute(Packed, llvm::map_to_vector(Wanted, [&](int32_t Element) {
                     return Element == Unused
                                ? RegisterLane{}
                                : RegisterLane{0, Element * Copies +
                                                      Edge % PackSize};
                   }));
}

Val Bundle::exchange(Value V, int32_t Number, bool IsPack,
                     const Elements &Wanted) {
  if (Packs.empty() || setOf(V) != Walk.getFrom() ||
      forwardsElements(V.getDefiningOp()))
    return {};
  // What comes from the walk's own row is the same for every member.
  if (auto Gather = V.getDefiningOp<GatherOp>();
      (Gather && Gather.getMap() == Walk) || isPacked(V) == IsPack)
    return {};
  if (!IsPack) {
    Val Packed = Packs[Number / PackSize].Values->get(
        V, T.layoutFor(widthOf(V)).elementsOf(0));
    return unpack(Packed, widthOf(V), Number, Wanted);
  }
  llvm::SmallVector<std::pair<Val, Elements>> Parts;
  for (int32_t Edge = 0; Edge < PackSize; ++Edge) {
    Elements Own(Wanted);
    for (auto [Lane, Element] : llvm::enumerate(Own))
      if (static_cast<int32_t>(Lane) % PackSize != Edge)
        Element = Unused;
    if (*llvm::max_element(Own) != Unused)
      Parts.emplace_back(Edges[Number * PackSize + Edge].Values->get(V, Wanted),
                         Own);
  }
  return mergeLanes(T, Parts);
}

/// Each step of the butterfly also halves the registers: a lane keeps one edge
/// of two, and trades the other with its neighbour. Eight edges then take seven
/// shuffles in all, where each would take three alone.
Registers Bundle::foldPack(FoldOp Op, int32_t Pack) {
  Code &C = F.code();
  Layout L = T.layoutFor(widthOf(Op));
  Elements Terms = T.layoutFor(L.Size * L.Copies).elementsOf(0);
  llvm::SmallVector<Val> Sums;
  for (const Member &Edge :
       edges().slice(size_t{1} * Pack * PackSize, PackSize))
    Sums.push_back(foldAxis(T, Op.getKind(), Edge.Values->whole(Op.getInput()),
                            {shapeOf(Op.getInput()), Op.getAxis()}, L.Copies)
                       .pick(Terms));
  for (int32_t Flip = 1; Flip < L.Copies; Flip *= 2) {
    Val Upper = differs(T.warp()->lane() & Flip, 0);
    llvm::SmallVector<Val> Halved;
    for (size_t I = 0; I < Sums.size(); I += 2) {
      Val Even = Sums[I], Odd = Sums[std::min(I + 1, Sums.size() - 1)];
      Val Kept = C.select(Upper, Odd, Even), Sent = C.select(Upper, Even, Odd);
      Halved.push_back(
          combine(T, Op.getKind(), Kept, butterfly(T, Sent, Flip)));
    }
    Sums = std::move(Halved);
  }
  return {T, L,
          [Sum = Sums.front()](int32_t, const Elements &) { return Sum; }};
}
