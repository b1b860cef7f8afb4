#include "codegen/kernel/Scope.h"

#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Bundle.h"
#include "dialect/Visit.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

Scope::Scope(Frame &F)
    : F(F), T(F.target()), C(F.code()), Block(C.builder().getInsertionBlock()) {
}

Scope::Scope(Scope &Parent, Val Row) : Scope(Parent.F) {
  this->Parent = &Parent;
  this->Row = Row;
}

Scope::Scope(Scope &Parent, MapAttr Walk, Val Position)
    : Scope(Parent,
            Walk.isSorted() && !Walk.isEndOfPairs() ? Position : Val()) {
  this->Walk = Walk;
  this->Position = Position;
}

void Scope::joinBundle(Bundle &Edges, int32_t Number, bool IsPack) {
  Group = &Edges;
  this->Number = Number;
  this->IsPack = IsPack;
}

void Scope::shareIndexes(Scope &Loaded, Val Lane, Operation *Mark) {
  Indexes = &Loaded;
  IndexLane = Lane;
  LoadsBefore = Mark;
}

void Scope::continueHere() {
  Block = C.builder().getInsertionBlock();
  for (auto &Child : Children)
    Child.second->continueHere();
}

Val Scope::row() {
  Code::Outside Here(C, Block);
  Code::Before Early(C, LoadsBefore);
  if (!Row && Walk.isEndOfPairs())
    Row = numberOfPair();
  else if (!Row)
    Row = C.convert(indexOf(MapAttr::of(MapKind::Identity, Walk.getFrom())),
                    C.builder().getI64Type());
  return Row;
}

/// The pairs of each destination are in the order of their sources.
Val Scope::numberOfPair() {
  MapAttr Into = MapAttr::of(MapKind::Destination, Walk.getFrom());
  Val First = C.load(F.offsets(Into).at(through(Into).row()));
  return First +
         (Walk == Into ? Position - Parent->FirstPeer : Parent->OwnPlace);
}

Val Scope::indexOfPair(MapAttr Map) {
  SetAttr Pairs = Walk.getFrom(), Nodes = Pairs.getGroups().getFrom();
  if (Map == Walk)
    return C.convert(Parent->row(), C.builder().getI32Type());
  if (Map.isEndOfPairs())
    return C.load(
        F.indices(MapAttr::of(MapKind::Identity, Nodes), Pairs.getGroups())
            .at(Position));
  if (Map.getKind() != MapKind::GlobalId)
    return C.load(F.indices(Map).at(row()));
  auto IdAt = [&](MapKind End) {
    return through(MapAttr::of(End, Pairs))
        .indexOf(MapAttr::of(MapKind::GlobalId, Nodes));
  };
  Val OfSource = IdAt(MapKind::Source);
  return emitPairId(OfSource, IdAt(MapKind::Destination));
}

Val Scope::indexAhead(MapAttr Map, int64_t Ahead) {
  // This is the same for all of an item's edges, so it leaves their loop.
  Val Distance = C.min(C.i64(Ahead), Parent->EdgesAfter);
  return C.load(F.indices(Map, Walk).at(Distance).at(Position));
}

Val Scope::indexOf(MapAttr Map) {
  auto Load = [&] {
    if (Walk && Walk.isEndOfPairs())
      return indexOfPair(Map);
    return C.load(Walk ? F.indices(Map, Walk).at(Position)
                       : F.indices(Map).at(Row));
  };
  Code::Outside Here(C, Block);
  Code::Before Early(C, LoadsBefore);
  Val &Known = Indices[Map];
  if (!Known)
    Known =
        Indexes ? T.warp()->fromLane(Indexes->indexOf(Map), IndexLane) : Load();
  return Known;
}

Scope &Scope::through(MapAttr Map) {
  if (Map == Walk)
    return *Parent;
  Code::Outside Here(C, Block);
  Code::Before Early(C, LoadsBefore);
  std::unique_ptr<Scope> &Child = Children[Map];
  if (!Child) {
    Child = std::make_unique<Scope>(*this, Map.getKind() == MapKind::Prefix
                                               ? row()
                                               : F.toRow(indexOf(Map), Map));
    Child->Via = Map;
    if (Indexes)
      Child->shareIndexes(Indexes->through(Map), IndexLane, LoadsBefore);
  }
  return *Child;
}

/// The peers of a node mostly follow one another in memory.
int64_t Scope::lookahead() const {
  MapAttr Own = F.kernel().getWalkAttr();
  return Own && Own.isEndOfPairs() ? 0 : T.tuning().Lookahead;
}

/// Asks for the row that an edge a little further on will read. The hardware
/// cannot guess it.
void Scope::prefetch(Value V) {
  constexpr int64_t LineBits = 512, MostLines = 8;
  int64_t Ahead = lookahead();
  Val Later;
  if (Ahead && Via && Parent->Walk && !isRange(Via.getTo()))
    Later = Parent->indexAhead(Via, Ahead);
  else if (Ahead && Walk && !Walk.isSorted())
    Later = indexAhead(MapAttr::of(MapKind::Identity, Walk.getFrom()), Ahead);
  else
    return;
  // A later loop over the same edges finds the row in the cache.
  if (!(Via ? Parent : this)->Parent->Fetched.insert({V, Via}).second)
    return;
  Pointer Start = F.input(V).at(Later, widthOf(V));
  int64_t Line = LineBits / Start.Element.getIntOrFloatBitWidth(),
          Width = F.strip().heldOf(V);
  for (int64_t At = 0; At < std::min(Width, MostLines * Line); At += Line)
    C.prefetch(Start + At);
  if (Width % Line && Line % Width && Width < MostLines * Line)
    C.prefetch(Start + (Width - 1));
}

void Scope::prefetchStore(const Pointer &Rows, int64_t Width) {
  // Such a line is seldom in any cache.
  int64_t Ahead = 3 * lookahead();
  if (Ahead && Walk && !Walk.isSorted())
    C.prefetch(Rows.at(
        indexAhead(MapAttr::of(MapKind::Identity, Walk.getFrom()), Ahead),
        Width));
}

Pointer Scope::addressOf(Value V) {
  V = withoutReshapes(V);
  if (auto Rows = V.getDefiningOp<SliceOp>(); Rows && !setOf(V))
    return addressOf(Rows.getInput()) + Indexing::ofView(Rows)(int64_t{0});
  if (!setOf(V))
    return F.input(V);
  if (auto Found = Addresses.find(V); Found != Addresses.end())
    return Found->second;
  Code::Outside Here(C, Block);
  Code::Before Early(C, LoadsBefore);
  prefetch(V);
  return Addresses[V] = F.input(V).at(row(), widthOf(V));
}

void Scope::define(Value V, Registers Made) {
  Rows[V] = std::make_unique<Registers>(std::move(Made));
}

void Scope::define(Value V, Pointer Stored) { Addresses[V] = Stored; }

Val Scope::get(Value V, const Elements &Wanted) {
  // Holding a wide weight for the whole kernel would spill it.
  constexpr int64_t MostHeldRegisters = 8;
  Operation *Op = V.getDefiningOp();
  if (Parent && !setOf(V) &&
      ((is<trait::Computed>(Op) && is<trait::RowWise>(Op) &&
        !is<trait::CopiesElements>(Op)) ||
       widthOf(V) <= MostHeldRegisters * T.lanes()))
    return Parent->get(V, Wanted);

  std::pair Key(V.getAsOpaquePointer(), Wanted);
  if (auto Found = Values.find(Key); Found != Values.end())
    return Found->second;
  Code::Outside Here(C, Block);
  Val Result = compute(V, Wanted);
  return Values[Key] = Result;
}

Val Scope::getBroadcast(Value V, ShapeRef Dims, const Elements &Wanted) {
  Indexing Into = Indexing::broadcast(Dims, shapeOf(V));
  // Every lane then agrees, so all uses of a single number share one register.
  if (widthOf(V) == 1)
    return get(V, Elements(Wanted.size(), 0));
  return get(V, remap(Wanted, [&](int64_t E) { return Into(E); }));
}

Registers Scope::whole(Value V) {
  return {T, T.layoutFor(widthOf(V)),
          [this, V](int32_t, const Elements &Own) { return get(V, Own); }};
}

Val Scope::compute(Value V, const Elements &Wanted) {
  if (Val Moved = Group ? Group->exchange(V, Number, IsPack, Wanted) : Val())
    return Moved;
  bool IsArgument = llvm::isa<mlir::BlockArgument>(V);
  if (IsArgument || Addresses.contains(V)) {
    Code::Before Early(C, IsArgument && setOf(V) ? LoadsBefore : nullptr);
    Pointer Start = addressOf(V);
    Start.Readable = F.strip().heldOf(V);
    return T.load(Start, Wanted, Loads);
  }
  if (auto Found = Rows.find(V); Found != Rows.end())
    return Found->second->pick(Wanted);
  mlir::Builder &B = C.builder();
  auto Keep = [&](Registers Row) {
    define(V, std::move(Row));
    return Rows[V]->pick(Wanted);
  };
  auto Undefined = []() -> Val { fail("a loop's result is read before it"); };
  return visitOp<trait::InKernel, Val>(
      V.getDefiningOp(),
      [&](OneOf<ReshapeOp, StoreOp> auto Op) {
        return get(Op.getInput(), Wanted);
      },
      [&](OneOf<TransposeOp, BroadcastOp, SliceOp> auto Op) {
        Indexing Into = Indexing::ofView(Op);
        return get(Op.getInput(),
                   remap(Wanted, [&](int64_t E) { return Into(E); }));
      },
      [&](ConcatOp Op) { return concat(Op, Wanted); },
      [&](ConstantOp Op) { return constant(Op, Wanted); },
      [&](OneOf<MaskOp, UniformOp> auto Op) { return draw(Op, Wanted); },
      [&](OneOf<BuildOp, RankOp> auto) -> Val {
        fail("the runtime's own work is in a kernel");
      },
      [&](GatherOp Op) {
        return through(Op.getMap()).get(Op.getInput(), Wanted);
      },
      [&](IndexOp Op) {
        return T.spread(C.convert(indexOf(Op.getMap()), B.getF32Type()));
      },
      [&](WonOp Op) {
        Val Winner = through(Op.getMap()).get(Op.getWinner(), Wanted);
        return C.select(equal(Winner, C.convert(row(), B.getI32Type())),
                        C.f32(1), C.f32(0));
      },
      [&](ContractOp Op) { return Keep(contract(Op)); },
      [&](FoldOp Op) { return Keep(fold(Op)); },
      [&](ApplyOp Op) { return Keep(apply(Op)); },
      // The loops of the kernel make these, and define them.
      [&](OneOf<ReduceOp, ExtremumOp, SoftmaxSumOp, TotalOp, ProductOp,
                OuterSumOp> auto) { return Undefined(); });
}

Val Scope::concat(ConcatOp Op, const Elements &Wanted) {
  AroundAxis Axis(shapeOf(Op), Op.getAxis());
  llvm::SmallVector<std::pair<Val, Elements>> Parts;
  int64_t Start = 0;
  for (Value Input : Op.getInputs()) {
    int64_t Size = shapeOf(Input)[Op.getAxis()];
    Elements Own = remap(Wanted, [&](int64_t Element) -> int64_t {
      int64_t At = Axis.along(Element) - Start;
      return At >= 0 && At < Size ? Axis.moved(Element, At, Size) : Unused;
    });
    if (*llvm::max_element(Own) != Unused)
      Parts.emplace_back(get(Input, Own), Own);
    Start += Size;
  }
  return mergeLanes(T, Parts);
}

Val Scope::constant(ConstantOp Op, const Elements &Wanted) {
  llvm::ArrayRef<double> Numbers = Op.getValue();
  if (Numbers.size() == 1)
    return T.spread(C.f32(Numbers.front()));
  bool Counts =
      !F.strip().cuts(Op) && llvm::all_of(Wanted, [&](int32_t Element) {
        return Element == Unused || Numbers[Element] == Element;
      });
  return Counts ? C.convert(T.numbers(Wanted), C.builder().getF32Type())
                : T.load(F.strip().startIn(tableOf(T, Op), Op), Wanted, Loads);
}

Val Scope::rowKey(DrawnOpInterface Op, SetAttr Set) {
  Code::Outside Here(C, Block);
  Val &Key = RowKeys[Op];
  if (!Key)
    Key = T.spread(emitRowKey(F, Op,
                              Set ? indexOf(MapAttr::of(MapKind::GlobalId, Set))
                                  : C.constant(C.builder().getI32Type(), 0)));
  return Key;
}

Val Scope::draw(DrawnOpInterface Op, const Elements &Wanted) {
  SetAttr Set = setOf(Op->getResult(0));
  if (Set && Set.getKind() == SetKind::Nonzeros) {
    Val Key = through(MapAttr::of(MapKind::Destination, Set))
                  .rowKey(Op, Set.getDestinationSet());
    Val Column = through(MapAttr::of(MapKind::Source, Set)).row();
    return emitDraw(Op, Key,
                    T.spread(C.convert(Column, C.builder().getI32Type())));
  }
  Val Key = rowKey(Op, Set);
  // Registers then differ by a constant, and share one table of lanes.
  int32_t Last = *llvm::max_element(Wanted), First = Last;
  for (int32_t Element : Wanted)
    First = Element == Unused ? First : std::min(First, Element);
  Val Columns = T.numbers(remap(Wanted, [&](int32_t E) { return E - First; }));
  if (const Strip &Current = F.strip(); Current.cuts(Op->getResult(0)))
    Columns = Columns + C.convert(Current.Index * Strip::FullSize,
                                  C.builder().getI32Type());
  return emitDraw(Op, Key, Columns + First);
}

Registers Scope::contract(ContractOp Op) {
  auto Make = [this, Op, Index = ContractIndexing(Op)](int32_t,
                                                       const Elements &Own) {
    Val Sum;
    for (int64_t Term = 0; Term < Index.Terms; ++Term) {
      auto Side = [&](unsigned I) {
        int64_t Offset = Index.ForTerm[I](Term);
        return get(Op->getOperand(I), remap(Own, [&](int64_t Element) {
                     return Index.ForResult[I](Element) + Offset;
                   }));
      };
      Val Lhs = Side(0);
      Val Product = Lhs * Side(1);
      Sum = Sum ? Sum + Product : Product;
    }
    return Sum;
  };
  return {T, T.layoutFor(widthOf(Op)), Make};
}

Registers Scope::fold(FoldOp Op) {
  Value Input = Op.getInput();
  if (IsPack && !Group->isNarrow(Input))
    return Group->foldPack(Op, Number);
  return foldAxis(T, Op.getKind(), whole(Input),
                  {shapeOf(Input), Op.getAxis()});
}

Registers Scope::apply(ApplyOp Op) {
  auto Make = [this, Op, Function = Op.getFn()](int32_t, const Elements &Own) {
    auto In = llvm::map_to_vector(Op->getOperands(), [&](Value Operand) {
      return getBroadcast(Operand, shapeOf(Op->getResult(0)), Own);
    });
    return emitFunction(T, Function, In);
  };
  return {T, T.layoutFor(F.strip().heldOf(Op)), Make};
}
