#include "codegen/kernel/Reduction.h"

#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Matrices.h"
#include "dialect/OpKinds.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::isa;

/// Parts are saved on the boundaries that vector accesses need.
static int64_t padded(int64_t Width) { return llvm::alignTo(Width, 8); }

Reduction::Reduction(Frame &F, Operation *Op)
    : T(F.target()), Columns(F.strip()), TileRows(F.config().getTile()), Op(Op),
      Kind(llvm::cast<ReductionOpInterface>(Op).getKind()) {
  Code &C = T.code();
  int64_t SavedAt = 0;
  for (Value Result : Op->getResults()) {
    mlir::Type Element = typeOf(Result).getElementType();
    double Start = Parts.empty()         ? recordOf(Kind).Identity
                   : Element.isInteger() ? -1
                                         : 0;
    Part New{T.layoutFor(Columns.heldOf(Result)), {}, SavedAt};
    for (int32_t R = 0; R < New.L.registers(); ++R)
      New.State.push_back(C.variable(T.spread(C.constant(Element, Start))));
    Parts.push_back(std::move(New));
    SavedAt += padded(widthOf(Result));
  }
}

bool Reduction::isSaved(Operation *Op) {
  return walkOf(Op) && !isa<ProductOp>(Op);
}

int64_t Reduction::savedWidth(Operation *Op) {
  int64_t Width = 0;
  for (Value Result : Op->getResults())
    Width += padded(widthOf(Result));
  return Width;
}

static void assign(Variable State, Val New, Val Live) {
  State.set(Live ? New.Owner->select(Live, New, State.get()) : New);
}

Val Reduction::termOf(Scope &Edge, unsigned Index, const Elements &Wanted) {
  Code &C = T.code();
  if (Index >= Op->getNumOperands())
    return T.spread(C.convert(Edge.row(), C.builder().getI32Type()));
  return Edge.getBroadcast(Op->getOperand(Index), shapeOf(Op->getResult(Index)),
                           Wanted);
}

void Reduction::add(Scope &Row) {
  add([&](unsigned I, const Elements &Own) { return termOf(Row, I, Own); }, {},
      {});
}

void Reduction::add(Bundle &Edges, RegisterRange Range) {
  // Of equal edges the first must win, so an extremum takes them in order.
  bool Packs = Edges.isNarrow(Op->getResult(0)) && !isa<ExtremumOp>(Op);
  if (Packs && isa<SoftmaxSumOp>(Op)) {
    addPacksToSoftmax(Edges);
    return;
  }
  Parts[0].Packed = Packs ? Edges.packSize() : 1;
  for (const Bundle::Member &Each : Packs ? Edges.packs() : Edges.edges()) {
    auto Get = [&](unsigned Index, const Elements &Wanted) {
      return termOf(*Each.Values, Index, Wanted);
    };
    if (Weights.Address)
      addWeighed(Each, Range);
    else
      add(Get, Range, Each.Live);
  }
}

void Reduction::mergePacks() {
  for (auto [Index, P] : llvm::enumerate(Parts)) {
    Variable State = P.State.front();
    for (int32_t Flip = 1; Flip < P.Packed; Flip *= 2)
      State.set(combine(T, Index ? Reducer::Sum : Kind, State.get(),
                        butterfly(T, State.get(), Flip)));
  }
}

void Reduction::mergeTasks(Frame &F) {
  int64_t Width = savedWidth(Op), Tasks = T.tasksInBlock();
  Pointer States{F.scratch(Tasks * Width * sizeof(float)),
                 T.code().builder().getF32Type(), padded(1)};
  save(States.at(T.taskInBlock(), Width));
  T.synchronizeBlock();
  T.code().when(equal(T.taskInBlock(), 0), [&] {
    addSaved(States + Width, Width, T.code().i64(Tasks - 1));
  });
  T.synchronizeBlock();
}

void Reduction::addWeighed(const Bundle::Member &Edge, RegisterRange Range) {
  Pointer Own = Weights.at(Edge.InTile, Parts[0].L.Size);
  LoadCache Loads;
  forSums(Range, [&](Variable Sum, unsigned Index, const Elements &Wanted,
                     const Elements &Scores) {
    Val Term = termOf(*Edge.Values, Index, Wanted);
    Sum.set(Sum.get() + Term * T.load(Own, Scores, Loads));
  });
}

/// The sums are rescaled once for the bundle, and each pack takes one exp.
void Reduction::addPacksToSoftmax(Bundle &Edges) {
  Code &C = T.code();
  const Layout &L = Parts[0].L;
  Variable Max = Parts[0].State.front();
  Val Old = Max.get(), New = Old;
  llvm::SmallVector<Val> Scores;
  for (const Bundle::Member &Pack : Edges.packs()) {
    Scores.push_back(C.select(Pack.Live,
                              termOf(*Pack.Values, 0, L.elementsOf(0)),
                              C.f32(recordOf(Reducer::Max).Identity)));
    New = combine(T, Reducer::Max, New, Scores.back());
  }
  for (int32_t Flip = 1; Flip < Edges.packSize(); Flip *= 2)
    New = combine(T, Reducer::Max, New, butterfly(T, New, Flip));
  Max.set(New);

  // Each register holds one factor for all lanes of a score.
  auto Factors = [&](Val Score) {
    return Registers(T, L,
                     [Factor = emitFunction(T, Fn::ExpDiff, {Score, New})](
                         int32_t, auto &) { return Factor; });
  };
  auto Scale = [&](auto Pick, auto Change) {
    std::map<Elements, Val> Picked;
    forSums({}, [&](Variable Sum, unsigned Index, const Elements &Wanted,
                    const Elements &Own) {
      Change(Sum, Index, Wanted, [&] {
        Val &Factor = Picked[Own];
        return Factor ? Factor : Factor = Pick(Own);
      });
    });
  };
  Registers Shrink = Factors(Old);
  Scale([&](const Elements &Own) { return Shrink.pick(Own); },
        [&](Variable Sum, unsigned, auto &, auto Factor) {
          Sum.set(Sum.get() * Factor());
        });
  auto AddTerms = [&](const Bundle::Member &From, bool IsPack) {
    return [&, IsPack](Variable Sum, unsigned Index, const Elements &Wanted,
                       auto Factor) {
      if (Edges.isNarrow(Op->getResult(Index)) != IsPack)
        return;
      Parts[Index].Packed = IsPack ? Edges.packSize() : 1;
      Val Term = termOf(*From.Values, Index, Wanted);
      assign(Sum, Sum.get() + Term * Factor(), From.Live);
    };
  };
  int32_t Edge = 0;
  for (auto [Pack, Score] : llvm::zip(Edges.packs(), Scores)) {
    Registers Weight = Factors(Score);
    Scale([&](const Elements &Own) { return Weight.pick(Own); },
          AddTerms(Pack, true));
    for (int32_t End = Edge + Edges.packSize(); Edge < End; ++Edge)
      Scale(
          [&](const Elements &Own) {
            return Edges.unpack(Weight[0], L.Size, Edge, Own);
          },
          AddTerms(Edges.edges()[Edge], false));
  }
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
  C.loop(C.i64(0), Count, [&](Val InTile) {
    LoadCache Loads;
    Pointer Own = Scores.at(InTile, Max.L.Size);
    for (auto [R, Best] : llvm::enumerate(Max.State))
      Best.set(combine(T, Reducer::Max, Best.get(),
                       T.load(Own, Max.L.elementsOf(R), Loads)));
  });

  Registers Scale(T, Max.L, [&](int32_t R, auto &) {
    return emitFunction(T, Fn::ExpDiff, {Old[R], Max.State[R].get()});
  });
  forSums({}, [&](Variable Sum, unsigned, auto &, const Elements &Own) {
    Sum.set(Sum.get() * Scale.pick(Own));
  });

  Weights = {T.tileScratch(TileRows * Max.L.Size * sizeof(float)),
             Scores.Element, T.lanes(), 0, /*Padded=*/true};
  // One vector holds the scores of several edges, if they fill it.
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

void Reduction::addSaved(const Pointer &From, int64_t Stride, Val Count) {
  int64_t Size = 0;
  for (const Part &P : Parts)
    Size += P.L.registers();
  auto Load = [&](Val Number) {
    LoadCache Loads;
    std::map<std::pair<unsigned, Elements>, Val> Saved;
    for (auto [Index, P] : llvm::enumerate(Parts)) {
      Pointer Start = savedPart(From.at(Number, Stride), Index);
      for (int32_t R = 0; R < P.L.registers(); ++R)
        Saved[{Index, P.L.elementsOf(R)}] =
            T.code().bitcast(T.load(Start, P.L.elementsOf(R), Loads),
                             typeOf(Op->getResult(Index)).getElementType());
    }
    return [this, Saved](Val Live) {
      add([&](unsigned I, const Elements &Own) { return Saved.at({I, Own}); },
          {}, Live);
    };
  };
  forRowsInFlight(T, Count, Size, Load);
}

void Reduction::saveForBlock(const Pointer &To, Val Resumes) {
  Code &C = T.code();
  if (T.warp())
    T.warp()->sumOverBlock(Parts[0].State);
  C.when(equal(T.taskInBlock(), 0), [&] {
    C.when(Resumes, [&] {
      LoadCache Loads;
      Pointer Start = savedPart(To, 0);
      add([&](unsigned, auto &Own) { return T.load(Start, Own, Loads); }, {},
          {});
    });
    T.synchronize();
    save(To);
  });
}

void Reduction::add(Source Get, RegisterRange Range, Val Live) {
  if (isa<SoftmaxSumOp>(Op)) {
    addToSoftmax(Get, Live);
    return;
  }
  for (auto [R, Best] : llvm::enumerate(Parts[0].State)) {
    if (!Range.contains(R))
      continue;
    Elements Own = Parts[0].L.elementsOf(R);
    Val Old = Best.get(), New = Get(0, Own);
    assign(Best, combine(T, Kind, Old, New), Live);
    if (Parts.size() > 1) {
      Variable Winner = Parts[1].State[R];
      Val Wins = beats(Kind, New, Old);
      assign(Winner, Get(1, Own), Live ? Wins & Live : Wins);
    }
  }
}

/// Of the old sums and the new term, the one with the lower maximum is scaled
/// by exp(-|difference|), and the other by 1. That is one exp and no branch.
void Reduction::addToSoftmax(Source Get, Val Live) {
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
    assign(Max, combine(T, Reducer::Max, Old, Score), Live);
  }
  Registers Old(T, Parts[0].L, [&](int32_t R, auto &) { return OldScale[R]; });
  Registers New(T, Parts[0].L, [&](int32_t R, auto &) { return NewScale[R]; });
  forSums({}, [&](Variable Sum, unsigned Index, const Elements &Own,
                  const Elements &Scores) {
    Val Term = Get(Index, Own) * New.pick(Scores);
    assign(Sum, Sum.get() * Old.pick(Scores) + Term, Live);
  });
}

void Reduction::finish(Scope &Row, Val Empty) {
  for (auto [Index, P] : llvm::enumerate(Parts)) {
    bool StartsAtZero = Index > 0 || recordOf(Kind).Identity == 0;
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
