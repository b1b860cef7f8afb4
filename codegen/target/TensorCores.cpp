#include "codegen/target/TensorCores.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace mlir::NVVM;
using llvm::SmallVector;

static constexpr int64_t Side = 16;

namespace {

using Fragment = SmallVector<mlir::Value>;

class Wmma {
public:
  explicit Wmma(Code &C) : C(C), B(C.builder()) {}

  Fragment load(const Matrix &M, Val Row, Val Column, MMAFrag Role) {
    MMATypes Element = typeOf(M);
    if (Element == MMATypes::bf16)
      return intrinsic("load." + stringifyMMAFrag(Role) + "." +
                           stringifyMMALayout(layoutOf(M)) + ".stride.bf16",
                       structOf(B.getI32Type(), Bf16Registers),
                       {addressOf(M, Row, Column), strideOf(M)});
    return unpack(WMMALoadOp::create(
        B, fragmentType(Element, Role), addressOf(M, Row, Column), strideOf(M),
        Side, Side, Side, layoutOf(M), Element, Role));
  }

  void store(const Fragment &Sums, const Matrix &M, Val Row, Val Column) {
    WMMAStoreOp::create(B, addressOf(M, Row, Column), Side, Side, Side,
                        layoutOf(M), MMATypes::f32, Sums, strideOf(M));
  }

  Fragment multiply(const Matrix &Lhs, const Fragment &Operands) {
    if (typeOf(Lhs) == MMATypes::bf16)
      return intrinsic("mma." + stringifyMMALayout(layoutOf(Lhs)) + ".row.bf16",
                       fragmentType(MMATypes::f32, MMAFrag::c), Operands);
    return unpack(WMMAMmaOp::create(
        B, fragmentType(MMATypes::f32, MMAFrag::c), Side, Side, Side,
        layoutOf(Lhs), MMALayout::row, typeOf(Lhs), MMATypes::f32, Operands));
  }

private:
  static constexpr unsigned Bf16Registers = 4;

  /// The nvvm dialect's wmma ops lack bf16, which LLVM has.
  Fragment intrinsic(const llvm::Twine &Name, mlir::Type Result,
                     mlir::ValueRange Operands) {
    return unpack(mlir::LLVM::CallIntrinsicOp::create(
                      B, Result,
                      B.getStringAttr("llvm.nvvm.wmma.m16n16k16." + Name),
                      Operands)
                      .getResult(0));
  }

  mlir::Type structOf(mlir::Type Part, unsigned Count) {
    return mlir::LLVM::LLVMStructType::getLiteral(
        B.getContext(), SmallVector<mlir::Type>(Count, Part));
  }

  static MMATypes typeOf(const Matrix &M) {
    mlir::Type Element = M.Start.Element;
    return Element.isF32()   ? MMATypes::f32
           : Element.isF16() ? MMATypes::f16
                             : MMATypes::bf16;
  }

  static MMALayout layoutOf(const Matrix &M) {
    return M.ColumnStride == 1 ? MMALayout::row : MMALayout::col;
  }

  mlir::Value strideOf(const Matrix &M) {
    return C.constant(B.getI32Type(), M.RowStride * M.ColumnStride).Ir;
  }

  static mlir::Value addressOf(const Matrix &M, Val Row, Val Column) {
    return M.Start.at(Row, M.RowStride).at(Column, M.ColumnStride).Address.Ir;
  }

  mlir::Type fragmentType(MMATypes Element, MMAFrag Role) {
    auto [Type, Count] =
        inferMMAType(Element, Role, Side, Side, B.getContext());
    return structOf(Type, Count);
  }

  Fragment unpack(mlir::Value Struct) {
    auto Type = llvm::cast<mlir::LLVM::LLVMStructType>(Struct.getType());
    Fragment Parts;
    for (size_t I = 0; I < Type.getBody().size(); ++I)
      Parts.push_back(mlir::LLVM::ExtractValueOp::create(B, Struct, I));
    return Parts;
  }

  Code &C;
  mlir::ImplicitLocOpBuilder &B;
};

} // namespace

void codegen::emitWmma(Code &C, const Multiplication &M) {
  constexpr size_t SumsInAFragment = 8;
  Wmma Cores(C);
  auto Blocks = [&](Val Size, llvm::function_ref<void(Val)> Body) {
    C.loop(C.i64(0), Size, C.i64(Side), Body);
  };
  Blocks(M.Rows, [&](Val Row) {
    Blocks(C.i64(M.Columns), [&](Val Column) {
      Fragment Start = M.Accumulate ? Cores.load(M.Out, Row, Column, MMAFrag::c)
                                    : Fragment(SumsInAFragment, C.f32(0).Ir);
      auto Sums = llvm::map_to_vector(
          Start, [&](mlir::Value Part) { return C.variable(C.wrap(Part)); });
      auto Current = [&] {
        return llvm::map_to_vector(Sums, [](Variable V) { return V.get().Ir; });
      };
      Blocks(M.Depth, [&](Val Step) {
        Fragment Operands = Cores.load(M.Lhs, Row, Step, MMAFrag::a);
        Operands.append(Cores.load(M.Rhs, Step, Column, MMAFrag::b));
        Operands.append(Current());
        for (auto [Sum, Part] :
             llvm::zip(Sums, Cores.multiply(M.Lhs, Operands)))
          Sum.set(C.wrap(Part));
      });
      Cores.store(Current(), M.Out, Row, Column);
    });
  });
}
