#include "codegen/kernel/Reduction.h"

#include "codegen/kernel/Arithmetic.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::isa;

/// Parts are saved on the boundaries that vector accesses need.
static int64_t padded(int64_t Width) { return llvm::alignTo(Width, 8); }

/// How the first part combines.
static Reducer kindOf(Operation *Op) {
  if (auto Reduce = llvm::dyn_cast<ReduceOp>(Op))
    return Reduce.getKind();
  if (auto Extremum = llvm::dyn_cast<ExtremumOp>(Op))
    return Extremum.getKind();
  return isa<SoftmaxSumOp>(Op) ? Reducer::Max : Reducer::Sum;
}

Reduction::Reduction(Frame &F, Operation *Op)
    : T(F.target()), Columns(F.strip()), Op(Op), Kind(kindOf(Op)) {
  Code &C = T.code();
  int64_t SavedAt = 0;
  for (Value Result : Op->getResults()) {
    mlir::Type Element = typeOf(Result).getElementType();
    double Start = Parts.empty()         ? identityOf(Kind)
                   : Element.isInteger() ? -1
                                         : 0;
    Part New{T.layoutFor(Columns.heldOf(Result)), {}, SavedAt};
    for (int32_t R = 0; R < New.L.registers(); ++R)
      New.State.push_back(C.variable(T.spread(C.constant(Element, Start))));
    Parts.push_back(std::move(New));
    SavedAt += padded(widthOf(Result));
  }
}

int64_t Reduction::savedWidth(Operation *Op) {
  int64_t Width = 0;
  for (Value Result : Op->getResults())
    Width += padded(widthOf(Result));
  return Width;
}

void Reduction::add(Scope &Item, RegisterRange Range, Val Place) {
  Code &C = T.code();
  auto Get = [&](unsigned Index, const Elements &Wanted) {
    if (Index >= Op->getNumOperands())
      return T.spread(C.convert(Item.row(), C.builder().getI32Type()));
    return Item.getBroadcast(Op->getOperand(Index),
                             shapeOf(Op->getResult(Index)), Wanted);
  };
  if (!Weights.Address) {
    add(Get, Range);
    return;
  }
  Pointer Own = Weights.at(Place, Parts[0].L.Size);
  LoadCache Loads;
  forSums(Range, [&](Variable Sum, unsigned Index, const Elements &Wanted,
                     const Elements &Scores) {
    Sum.set(Sum.get() + Get(Index, Wanted) * T.load(Own, Scores, Loads));
  });
}

void Reduction::forSums(
    RegisterRange Range,
    llvm::function_ref<void(Variable, unsigned, const Elements &,
                            const Elements &)>
        Body) {
  for (unsigned Index = 1; Index < Parts.size(); ++Index) {
    Indexing Into = Indexing::broadcast(shapeOf(Op->getResult(Index)),
                                        shapeOf(Op->getResult(0)));
    for (auto [R, Sum] : llvm::enumerate(Parts[Index].State)) {
      Elements Own = Parts[Index].L.elementsOf(R);
      if (Range.contains(R))
        Body(Sum, Index, Own, remap(Own, [&](int64_t E) { return Into(E); }));
    }
  }
}

void Reduction::weigh(const Pointer &Scores, Val Count) {
  Code &C = T.code();
  const Part &Max = Parts[0];

  auto Old = llvm::map_to_vector(Max.State, [](Variable V) { return V.get(); });
  C.loop(C.i64(0), Count, [&](Val Place) {
    LoadCache Loads;
    Pointer Own = Scores.at(Place, Max.L.Size);
    for (auto [R, Best] : llvm::enumerate(Max.State))
      Best.set(combine(Reducer::Max, Best.get(),
                       T.load(Own, Max.L.elementsOf(R), Loads)));
  });

  Registers Scale(T, Max.L, [&](int32_t R, auto &) {
    return emitFunction(T, Fn::ExpDiff, {Old[R], Max.State[R].get()});
  });
  forSums({}, [&](Variable Sum, unsigned, auto &, const Elements &Own) {
    Sum.set(Sum.get() * Scale.pick(Own));
  });

  Weights = {T.tileScratch(T.tuning().TileRows * Max.L.Size * sizeof(float)),
             Scores.Element, T.lanes()};
  // One vector holds the scores of several items, if they fill it.
  int64_t Width = Max.L.Size,
          Together = T.lanes() % Width ? 1 : T.lanes() / Width;
  Layout L = T.layoutFor(Width * Together);
  Registers Largest(T, Max.L,
                    [&](int32_t R, auto &) { return Max.State[R].get(); });
  C.loop(C.i64(0), (Count + (Together - 1)) / Together, [&](Val I) {
    LoadCache Loads;
    T.storeRow(Weights.at(I, L.Size), L.Size, [&](int32_t R) {
      Elements Own = L.elementsOf(R);
      return emitFunction(
          T, Fn::ExpDiff,
          {T.load(Scores.at(I, L.Size), Own, Loads),
           Largest.pick(remap(Own, [&](int64_t E) { return E % Width; }))});
    });
  });
}

Pointer Reduction::savedPart(const Pointer &Saved, unsigned Index) const {
  return Columns.startIn(Saved + Parts[Index].SavedAt, Op->getResult(Index));
}

void Reduction::save(const Pointer &To) {
  for (auto [Index, P] : llvm::enumerate(Parts))
    T.storeRow(savedPart(To, Index), P.L.Size,
               [&](int32_t R) { return P.State[R].get(); });
}

void Reduction::addSaved(const Pointer &From) {
  LoadCache Loads;
  auto Starts = llvm::map_to_vector(
      llvm::seq<unsigned>(Parts.size()),
      [&](unsigned Index) { return savedPart(From, Index); });
  add([&](unsigned Index, const Elements &Wanted) {
    return T.code().bitcast(T.load(Starts[Index], Wanted, Loads),
                            typeOf(Op->getResult(Index)).getElementType());
  });
}

void Reduction::add(Source Get, RegisterRange Range) {
  if (isa<SoftmaxSumOp>(Op)) {
    addToSoftmax(Get);
    return;
  }
  for (auto [R, Best] : llvm::enumerate(Parts[0].State)) {
    if (!Range.contains(R))
      continue;
    Elements Own = Parts[0].L.elementsOf(R);
    Val Old = Best.get(), New = Get(0, Own);
    Best.set(combine(Kind, Old, New));
    if (Parts.size() > 1) {
      Variable Winner = Parts[1].State[R];
      Winner.set(
          T.code().select(beats(Kind, New, Old), Get(1, Own), Winner.get()));
    }
  }
}

/// Of the old sums and the new term, the one with the lower maximum is scaled
/// by exp(-|difference|), and the other by 1. That is one exp and no branch.
void Reduction::addToSoftmax(Source Get) {
  Code &C = T.code();
  std::vector<Val> OldScale, NewScale;
  for (auto [R, Max] : llvm::enumerate(Parts[0].State)) {
    Val Old = Max.get(), Score = Get(0, Parts[0].L.elementsOf(R));
    Val Grows = Score > Old;
    Val Lower = C.select(Grows, Old, Score),
        Higher = C.select(Grows, Score, Old);
    Val Scale = emitFunction(T, Fn::ExpDiff, {Lower, Higher});
    OldScale.push_back(C.select(Grows, Scale, C.f32(1)));
    NewScale.push_back(C.select(Grows, C.f32(1), Scale));
    Max.set(combine(Reducer::Max, Old, Score));
  }
  Registers Old(T, Parts[0].L, [&](int32_t R, auto &) { return OldScale[R]; });
  Registers New(T, Parts[0].L, [&](int32_t R, auto &) { return NewScale[R]; });
  forSums({}, [&](Variable Sum, unsigned Index, const Elements &Own,
                  const Elements &Scores) {
    Val Term = Get(Index, Own) * New.pick(Scores);
    Sum.set(Sum.get() * Old.pick(Scores) + Term);
  });
}

void Reduction::finish(Scope &Row, Val Empty) {
  for (auto [Index, P] : llvm::enumerate(Parts)) {
    bool StartsAtZero = Index > 0 || Kind == Reducer::Sum;
    Row.define(Op->getResult(Index),
               Registers(T, P.L,
                         [State = P.State, Empty,
                          StartsAtZero](int32_t R, const Elements &) {
                           Code &C = *Empty.Owner;
                           Val Sum = State[R].get();
                           return StartsAtZero ? Sum
                                               : C.select(Empty, C.f32(0), Sum);
                         }));
  }
}
