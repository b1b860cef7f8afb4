#include "codegen/kernel/RunValues.h"

#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Registers.h"
#include "dialect/Visit.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::function_ref;

int64_t codegen::termsAcrossLanes(Operation *Op) {
  // Fewer terms leave too many lanes idle, and so do fewer results.
  constexpr int64_t LeastLanes = 8;
  int64_t Terms = 0, Stride = 0;
  if (auto Fold = llvm::dyn_cast_or_null<FoldOp>(Op)) {
    AroundAxis Axis(shapeOf(Fold.getInput()), Fold.getAxis());
    std::tie(Terms, Stride) = std::pair(Axis.Size, Axis.Inner);
  } else if (auto Contract = llvm::dyn_cast_or_null<ContractOp>(Op)) {
    ContractIndexing Index(Contract);
    bool Wider = widthOf(Contract.getRhs()) > widthOf(Contract.getLhs());
    std::tie(Terms, Stride) =
        std::pair(Index.Terms, Index.ForTerm[Wider].along(1).Stride);
  }
  return Terms > 1 && Stride == 1 &&
                 (Terms >= LeastLanes || widthOf(Op->getResult(0)) < Terms)
             ? Terms
             : 0;
}

Val RunValues::get(Value V, Val Row, const Run &At) {
  Run Own = widthOf(V) == 1 ? Run{C.i64(0)} : At;
  Key Where{V, setOf(V) ? Row.Ir : Value(), Own.First.Ir, Own.Stride,
            Own.Stride ? Own.Length.Slot.Ir : Value()};
  if (!Known.count(Where))
    Known.insert(Where, compute(V, Row, Own));
  return Known.lookup(Where);
}

Val RunValues::indexOf(MapAttr Map, Val Row) {
  return C.load(F.indices(Map).at(Row));
}

Val RunValues::follow(MapAttr Map, Val Row) {
  return F.toRow(indexOf(Map, Row), Map);
}

Val RunValues::accumulate(Reducer Kind, const Run &At, Val Begin, Val End,
                          function_ref<Val(Val)> Term) {
  // The rounding error of a sum grows with the terms that are added in a row.
  constexpr int64_t Block = 512;
  Val Start = At.spread(C.f32(recordOf(Kind).Identity));
  Variable Total = C.variable(Start);
  C.rolledLoop(Begin, End, C.i64(Block), [&](Val First) {
    Variable Sum = C.variable(Start);
    C.loop(First, C.min(First + Block, End), [&](Val I) {
      Nested InLoop(*this);
      Sum.set(combine(T, Kind, Sum.get(), At.spread(Term(I))));
    });
    Total.set(combine(T, Kind, Total.get(), Sum.get()));
  });
  return Total.get();
}

/// `Term` gets the numbers of some terms.
Val RunValues::sumTerms(Operation *Op, Reducer Kind, const Run &At,
                        int64_t Terms, function_ref<Val(const Run &)> Term) {
  Val Identity = C.f32(recordOf(Kind).Identity);
  if (At.Stride || !termsAcrossLanes(Op) || T.lanes() == 1)
    return accumulate(Kind, At, C.i64(0), C.i64(Terms),
                      [&](Val K) { return Term({K}); });
  if (Warp *Threads = T.warp()) {
    // Only the kernel's own sum has all its lanes at one element.
    if (withoutReshapes(F.results().front()).getDefiningOp() != Op)
      return accumulate(Kind, At, C.i64(0), C.i64(Terms),
                        [&](Val K) { return Term({K}); });
    Val Lane = C.convert(Threads->lane(), C.builder().getI64Type());
    Val Sum = accumulate(Kind, At, C.i64(0),
                         (Terms + T.lanes() - 1 - Lane) / T.lanes(),
                         [&](Val K) { return Term({K * T.lanes() + Lane}); });
    for (int32_t Flip = 1; Flip < T.lanes(); Flip *= 2)
      Sum = combine(T, Kind, Sum, butterfly(T, Sum, Flip));
    return Sum;
  }
  int32_t Lanes = Run::lanesFor(T, Terms);
  Variable Sums = C.variable(C.splat(Identity, Lanes));
  Run::forEach(C, C.i64(0), C.i64(Terms), Lanes, [&](const Run &Some) {
    Nested InLoop(*this);
    Val New = Some.spread(Term(Some));
    Sums.set(
        combine(T, Kind, Sums.get(), C.select(Some.mask(), New, Identity)));
  });
  Val Sum = Sums.get();
  for (int32_t Half = Lanes / 2; Half > 0; Half /= 2) {
    auto Part = [&](int32_t From) {
      return C.shuffle(Sum, Sum, llvm::to_vector(llvm::seq(From, From + Half)));
    };
    Sum = combine(T, Kind, Part(0), Part(Half));
  }
  return C.extract(Sum, 0);
}

/// For `reduce`, and for either result of `extremum`.
Val RunValues::reduce(Operation *Op, Value Wanted, Val Row, const Run &At) {
  MapAttr Map = mapOf(Op), Self = MapAttr::of(MapKind::Identity, Map.getFrom());
  Reducer Kind = llvm::cast<ReductionOpInterface>(Op).getKind();
  Val Begin = C.load(F.offsets(Map).at(Row));
  Val End = C.load(F.offsets(Map).at(Row) + 1);
  auto EdgeAt = [&](Val Position) {
    return Map.isSorted()
               ? Position
               : F.toRow(C.load(F.indices(Self, Map).at(Position)), Self);
  };
  if (Wanted == Op->getResult(0)) {
    Val Sum = accumulate(Kind, At, Begin, End, [&](Val Position) {
      return get(Op->getOperand(0), EdgeAt(Position), At);
    });
    return C.select(equal(Begin, End), At.spread(C.f32(0)), Sum);
  }
  Variable Best = C.variable(At.spread(C.f32(recordOf(Kind).Identity)));
  Variable Winner = C.variable(At.spread(C.i32(-1)));
  C.loop(Begin, End, [&](Val Position) {
    Nested InLoop(*this);
    Val Edge = EdgeAt(Position), Old = Best.get();
    Val New = At.spread(get(Op->getOperand(0), Edge, At));
    Best.set(combine(T, Kind, Old, New));
    Winner.set(C.select(beats(Kind, New, Old),
                        C.convert(Edge, C.builder().getI32Type()),
                        Winner.get()));
  });
  return Winner.get();
}

Val RunValues::concat(ConcatOp Op, Val Row, const Run &At) {
  AroundAxis Axis(shapeOf(Op), Op.getAxis());
  int64_t Line = Axis.Size * Axis.Inner;
  // A run that goes across the lines stays in one part.
  bool Across = At.Stride % Line == 0;
  Variable Result = C.variable(At.spread(C.f32(0)));
  Val Position = At.First % Line;
  for (Value Input : Op.getInputs()) {
    int64_t Size = shapeOf(Input)[Op.getAxis()] * Axis.Inner;
    C.when((Position >= 0) & (Position < Size), [&] {
      Nested InBranch(*this);
      Run Part = At.from(At.First / Line * Size + Position);
      if (Across)
        Part.Stride = At.Stride / Line * Size;
      else
        At.endWithin(Size - Position);
      Result.set(At.spread(get(Input, Row, Part)));
    });
    Position = Position - Size;
  }
  return Result.get();
}

/// One of the two has no stride.
static Run sumOf(const Run &Results, const Run &Terms) {
  return (Results.Stride ? Results : Terms).from(Results.First + Terms.First);
}

Val RunValues::fold(FoldOp Op, Val Row, const Run &At) {
  ShapeRef From = shapeOf(Op.getInput());
  auto Axes = llvm::to_vector(llvm::seq<int64_t>(From.size()));
  int64_t Axis = Op.getAxis();
  Run Start = At.through(Indexing::byLabels(shapeOf(Op), Axes, From, Axes));
  Indexing ForTerm = Indexing::byLabels(From[Axis], Axis, From, Axes);
  return sumTerms(Op, Op.getKind(), At, From[Axis], [&](const Run &Terms) {
    return get(Op.getInput(), Row, sumOf(Start, Terms.through(ForTerm)));
  });
}

Val RunValues::contract(ContractOp Op, Val Row, const Run &At) {
  ContractIndexing Index(Op);
  std::array Starts{At.through(Index.ForResult[0]),
                    At.through(Index.ForResult[1])};
  if (Index.Terms == 1) {
    Val Lhs = get(Op.getLhs(), Row, Starts[0]);
    return Lhs * get(Op.getRhs(), Row, Starts[1]);
  }
  return sumTerms(Op, Reducer::Sum, At, Index.Terms, [&](const Run &Terms) {
    auto Side = [&](unsigned I) {
      return get(Op->getOperand(I), Row,
                 sumOf(Starts[I], Terms.through(Index.ForTerm[I])));
    };
    Val Lhs = Side(0);
    return Lhs * Side(1);
  });
}

Val RunValues::draw(DrawnOpInterface Op, Val Row, Run At) {
  SetAttr Set = setOf(Op->getResult(0));
  if (Set && Set.getKind() == SetKind::Nonzeros) {
    At = {follow(MapAttr::of(MapKind::Source, Set), Row)};
    Row = follow(MapAttr::of(MapKind::Destination, Set), Row);
    Set = Set.getDestinationSet();
  }
  Val Id = Set ? indexOf(MapAttr::of(MapKind::GlobalId, Set), Row) : C.i32(0);
  return emitDraw(Op, emitRowKey(F, Op, Id), At.numbers());
}

Val RunValues::constant(ConstantOp Op, const Run &At) {
  llvm::ArrayRef<double> Numbers = Op.getValue();
  if (Numbers.size() == 1)
    return C.f32(Numbers.front());
  bool Counts = llvm::all_of(llvm::enumerate(Numbers), [](auto Each) {
    return Each.value() == static_cast<double>(Each.index());
  });
  return Counts ? C.convert(At.numbers(), C.builder().getF32Type())
                : At.load(T, tableOf(T, Op));
}

Val RunValues::apply(ApplyOp Op, Val Row, const Run &At) {
  auto In = llvm::map_to_vector(Op.getInputs(), [&](Value Input) {
    return get(Input, Row,
               At.through(Indexing::broadcast(shapeOf(Op), shapeOf(Input))));
  });
  if (llvm::any_of(In,
                   [](Val X) { return llvm::isa<mlir::VectorType>(X.type()); }))
    for (Val &X : In)
      X = At.spread(X);
  return emitFunction(T, Op.getFn(), In);
}

Val RunValues::compute(Value V, Val Row, const Run &At) {
  if (llvm::isa<mlir::BlockArgument>(V))
    return At.load(T, setOf(V) ? F.input(V).at(Row, widthOf(V)) : F.input(V));
  mlir::Builder &B = C.builder();
  return visitOp<trait::InKernel, Val>(
      V.getDefiningOp(),
      [&](OneOf<ReshapeOp, StoreOp> auto Op) {
        return get(Op.getInput(), Row, At);
      },
      [&](OneOf<TransposeOp, BroadcastOp, SliceOp> auto Op) {
        return get(Op.getInput(), Row, At.through(Indexing::ofView(Op)));
      },
      [&](OneOf<ReduceOp, ExtremumOp> auto Op) {
        return reduce(Op, V, Row, At);
      },
      [&](ConcatOp Op) { return concat(Op, Row, At); },
      [&](FoldOp Op) { return fold(Op, Row, At); },
      [&](ContractOp Op) { return contract(Op, Row, At); },
      [&](OneOf<MaskOp, UniformOp> auto Op) { return draw(Op, Row, At); },
      [&](OneOf<BuildOp, RankOp> auto) -> Val {
        fail("the runtime's own work is in a kernel");
      },
      [&](ConstantOp Op) { return constant(Op, At); },
      [&](ApplyOp Op) { return apply(Op, Row, At); },
      [&](GatherOp Op) {
        return get(Op.getInput(), follow(Op.getMap(), Row), At);
      },
      [&](IndexOp Op) {
        return C.convert(indexOf(Op.getMap(), Row), B.getF32Type());
      },
      [&](WonOp Op) {
        Val Winner = get(Op.getWinner(), follow(Op.getMap(), Row), At);
        return C.select(equal(Winner, C.convert(Row, B.getI32Type())), C.f32(1),
                        C.f32(0));
      },
      [](TotalOp) -> Val { fail("a total is read before its kernel ends"); },
      [](Having<trait::NeedsRegisters> auto) -> Val {
        fail("an op that needs registers is in a kernel that loops over rows");
      });
}
