// A task takes single elements of the result, and computes each from scratch,
// with a loop for every sum. The code does not grow with the width, so this
// serves weights, and rows that are too wide for registers.

#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Indexing.h"
#include "codegen/kernel/Kernels.h"
#include "dialect/Visit.h"

#include "llvm/ADT/ScopedHashTable.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::function_ref;

namespace {

class ElementsKernel {
public:
  explicit ElementsKernel(const KernelRequest &Request)
      : F(Request.frame()), C(F.code()), T(F.target()), B(C.builder()) {}

  CompiledKernel run() {
    constexpr int64_t WorkForAnOp = 8;
    SetAttr Set = F.kernel().getDomainAttr();
    int64_t Width = widthOf(F.results().front());
    F.planTasks(Width,
                WorkForAnOp * F.kernel().getBody()->getOperations().size(), 0);
    F.forShareOf(F.rowCount(Set) * Width, [&](Val Index) {
      Memo::ScopeTy InLoop(Known);
      Index = inSquares(Index);
      Val Row = Index / Width, Element = Index % Width;
      for (Value V : F.results()) {
        Pointer To = F.output(V).at(Index);
        C.store(T.narrow(get(V, Row, Element), To.Element), To);
      }
    });
    return F.finish();
  }

private:
  using Key = std::tuple<Value, Value, Value>;
  using Memo = llvm::ScopedHashTable<Key, Val>;

  /// Orders a transposed result by squares, so that neighbouring tasks read
  /// whole sectors as well as write them.
  Val inSquares(Val Index) {
    constexpr int64_t Side = 8;
    ShapeRef Dims = shapeOf(F.results().front());
    if (F.kernel().getOps<TransposeOp>().empty() || Dims.size() < 2 ||
        Dims.back() % Side || Dims.drop_back().back() % Side)
      return Index;
    int64_t Columns = Dims.back(), Band = Side * Columns;
    Val Within = Index % Band;
    return Index - Within + Within / Side % Side * Columns +
           Within / (Side * Side) * Side + Within % Side;
  }

  Val get(Value V, Val Row, Val Element) {
    if (widthOf(V) == 1)
      Element = C.i64(0);
    Key At{V, setOf(V) ? Row.Ir : Value(), Element.Ir};
    if (!Known.count(At))
      Known.insert(At, compute(V, Row, Element));
    return Known.lookup(At);
  }

  Val indexOf(MapAttr Map, Val Row) { return C.load(F.indices(Map).at(Row)); }

  Val follow(MapAttr Map, Val Row) { return F.toRow(indexOf(Map, Row), Map); }

  /// Combines `Term(i)` for i from `Begin` to `End`.
  Val accumulate(Reducer Kind, Val Begin, Val End,
                 function_ref<Val(Val)> Term) {
    Variable Sum = C.variable(C.f32(recordOf(Kind).Identity));
    C.loop(Begin, End, [&](Val I) {
      Memo::ScopeTy InLoop(Known);
      Sum.set(combine(T, Kind, Sum.get(), Term(I)));
    });
    return Sum.get();
  }

  /// For `reduce`, and for either result of `extremum`.
  template <typename OpType>
  Val reduce(OpType Op, Value Wanted, Val Row, Val Element) {
    MapAttr Map = Op.getMap();
    Val Begin = C.load(F.offsets(Map).at(Row));
    Val End = C.load(F.offsets(Map).at(Row) + 1);
    Variable Best = C.variable(C.f32(recordOf(Op.getKind()).Identity));
    Variable Winner = C.variable(C.i64(-1));
    C.loop(Begin, End, [&](Val Edge) {
      Memo::ScopeTy InLoop(Known);
      MapAttr Self = MapAttr::of(MapKind::Identity, Map.getFrom());
      if (!Map.isSorted())
        Edge = F.toRow(C.load(F.indices(Self, Map).at(Edge)), Self);
      Val Old = Best.get(), New = get(Op.getInput(), Edge, Element);
      Best.set(combine(T, Op.getKind(), Old, New));
      if (picksATerm(Op.getKind()))
        Winner.set(C.select(beats(Op.getKind(), New, Old), Edge, Winner.get()));
    });
    if (Wanted != Op->getResult(0))
      return C.convert(Winner.get(), B.getI32Type());
    return C.select(equal(Begin, End), C.f32(0), Best.get());
  }

  Val concat(ConcatOp Op, Val Row, Val Element) {
    AroundAxis Axis(shapeOf(Op), Op.getAxis());
    Variable Result = C.variable(C.f32(0));
    Val At = Axis.along(Element);
    for (Value Input : Op.getInputs()) {
      int64_t Size = shapeOf(Input)[Op.getAxis()];
      C.when((At >= 0) & (At < Size), [&] {
        Memo::ScopeTy InBranch(Known);
        Result.set(get(Input, Row, Axis.moved(Element, At, Size)));
      });
      At = At - Size;
    }
    return Result.get();
  }

  Val fold(FoldOp Op, Val Row, Val Element) {
    AroundAxis Axis(shapeOf(Op), Op.getAxis());
    int64_t Size = shapeOf(Op.getInput())[Op.getAxis()];
    return accumulate(Op.getKind(), C.i64(0), C.i64(Size), [&](Val K) {
      return get(Op.getInput(), Row, Axis.moved(Element, K, Size));
    });
  }

  Val contract(ContractOp Op, Val Row, Val Element) {
    ContractIndexing Index(Op);
    std::array Starts{Index.ForResult[0](Element), Index.ForResult[1](Element)};
    return accumulate(Reducer::Sum, C.i64(0), C.i64(Index.Terms), [&](Val K) {
      Val Lhs = get(Op.getLhs(), Row, Starts[0] + Index.ForTerm[0](K));
      return Lhs * get(Op.getRhs(), Row, Starts[1] + Index.ForTerm[1](K));
    });
  }

  Val mask(MaskOp Op, Val Row, Val Element) {
    SetAttr Set = setOf(Op);
    if (Set && Set.getKind() == SetKind::Nonzeros) {
      Element = follow(MapAttr::of(MapKind::Source, Set), Row);
      Row = follow(MapAttr::of(MapKind::Destination, Set), Row);
      Set = Set.getDestinationSet();
    }
    Val Id = Set ? indexOf(MapAttr::of(MapKind::GlobalId, Set), Row)
                 : C.constant(B.getI32Type(), 0);
    return emitMask(Op, emitRowKey(F, Op, Id),
                    C.convert(Element, B.getI32Type()));
  }

  Val compute(Value V, Val Row, Val Element) {
    if (llvm::isa<mlir::BlockArgument>(V)) {
      Pointer Start = setOf(V) ? F.input(V).at(Row, widthOf(V)) : F.input(V);
      return T.widen(C.load(Start.at(Element)));
    }
    return visitOp<trait::InKernel, Val>(
        V.getDefiningOp(),
        [&](OneOf<ReshapeOp, StoreOp> auto Op) {
          return get(Op.getInput(), Row, Element);
        },
        [&](OneOf<TransposeOp, BroadcastOp, SliceOp> auto Op) {
          return get(Op.getInput(), Row, Indexing::ofView(Op)(Element));
        },
        [&](OneOf<ReduceOp, ExtremumOp> auto Op) {
          return reduce(Op, V, Row, Element);
        },
        [&](ConcatOp Op) { return concat(Op, Row, Element); },
        [&](FoldOp Op) { return fold(Op, Row, Element); },
        [&](ContractOp Op) { return contract(Op, Row, Element); },
        [&](MaskOp Op) { return mask(Op, Row, Element); },
        [&](ConstantOp Op) {
          return Op.getValue().size() == 1 ? C.f32(Op.getValue().front())
                                           : C.load(tableOf(T, Op).at(Element));
        },
        [&](GatherOp Op) {
          return get(Op.getInput(), follow(Op.getMap(), Row), Element);
        },
        [&](IndexOp Op) {
          return C.convert(indexOf(Op.getMap(), Row), B.getF32Type());
        },
        [&](WonOp Op) {
          Val Winner = get(Op.getWinner(), follow(Op.getMap(), Row), Element);
          return C.select(equal(Winner, C.convert(Row, B.getI32Type())),
                          C.f32(1), C.f32(0));
        },
        [&](TotalOp Op) {
          return accumulate(
              Reducer::Sum, C.i64(0), F.rowCount(setOf(Op.getInput())),
              [&](Val I) { return get(Op.getInput(), I, Element); });
        },
        [&](ApplyOp Op) {
          auto In = llvm::map_to_vector(Op.getInputs(), [&](Value Input) {
            return get(
                Input, Row,
                Indexing::broadcast(shapeOf(V), shapeOf(Input))(Element));
          });
          return emitFunction(T, Op.getFn(), In);
        },
        [](Having<trait::NeedsRegisters> auto) -> Val {
          fail("an op that needs registers is in a kernel for single elements");
        });
  }

  Frame F;
  Code &C;
  Target &T;
  mlir::Builder &B;
  Memo Known;
};

} // namespace

CompiledKernel codegen::emitElementsKernel(const KernelRequest &Request) {
  return ElementsKernel(Request).run();
}
