#include "codegen/target/TensorCores.h"

#include "runtime/abi/Ptx.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace mlir::NVVM;
using llvm::SmallVector;

static constexpr int64_t Side = FragmentSide;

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

static constexpr size_t SumsInAFragment = 8;

static Fragment currentOf(llvm::ArrayRef<Variable> Sums) {
  return llvm::map_to_vector(Sums, [](Variable V) { return V.get().Ir; });
}

/// Calls `Body(Row, Column, Sums)` for each fragment of `M.Held`.
static void forHeldFragments(
    Code &C, const Multiplication &M,
    llvm::function_ref<void(Val, Val, llvm::ArrayRef<Variable>)> Body) {
  llvm::ArrayRef<Variable> Rest = M.Held;
  for (int64_t Row = 0; Row < M.KnownRows; Row += Side) {
    for (int64_t Column = 0; Column < M.Columns; Column += Side) {
      Body(C.i64(Row), C.i64(Column), Rest.take_front(SumsInAFragment));
      Rest = Rest.drop_front(SumsInAFragment);
    }
  }
}

void codegen::emitWmma(Code &C, const Multiplication &M) {
  Wmma Cores(C);
  auto Blocks = [&](Val Size, llvm::function_ref<void(Val)> Body) {
    C.loop(C.i64(0), Size, C.i64(Side), Body);
  };
  auto Add = [&](Fragment Operands, const Fragment &Rhs,
                 llvm::ArrayRef<Variable> Sums) {
    Operands.append(Rhs);
    Operands.append(currentOf(Sums));
    for (auto [Sum, Part] : llvm::zip(Sums, Cores.multiply(M.Lhs, Operands)))
      Sum.set(C.wrap(Part));
  };
  if (!M.Held.empty()) {
    Blocks(M.Depth, [&](Val Step) {
      llvm::DenseMap<mlir::Value, Fragment> Left, Right;
      forHeldFragments(C, M, [&](Val Row, Val Column, auto Sums) {
        if (!Left.contains(Row.Ir))
          Left[Row.Ir] = Cores.load(M.Lhs, Row, Step, MMAFrag::a);
        if (!Right.contains(Column.Ir))
          Right[Column.Ir] = Cores.load(M.Rhs, Step, Column, MMAFrag::b);
        Add(Left[Row.Ir], Right[Column.Ir], Sums);
      });
    });
    return;
  }
  Blocks(M.Rows, [&](Val Row) {
    Blocks(C.i64(M.Columns), [&](Val Column) {
      Fragment Start = M.Accumulate ? Cores.load(M.Out, Row, Column, MMAFrag::c)
                                    : Fragment(SumsInAFragment, C.f32(0).Ir);
      auto Sums = llvm::map_to_vector(
          Start, [&](mlir::Value Part) { return C.variable(C.wrap(Part)); });
      Blocks(M.Depth, [&](Val Step) {
        Fragment Left = Cores.load(M.Lhs, Row, Step, MMAFrag::a);
        Add(Left, Cores.load(M.Rhs, Step, Column, MMAFrag::b), Sums);
      });
      Cores.store(currentOf(Sums), M.Out, Row, Column);
    });
  });
}

void codegen::storeWmma(Code &C, const Multiplication &M) {
  forHeldFragments(C, M, [&](Val Row, Val Column, auto Sums) {
    Wmma(C).store(currentOf(Sums), M.Out, Row, Column);
  });
}

/// LLVM builds the module for the oldest card, so these are written as text.
static mlir::Value assemble(Code &C, mlir::Type Result, llvm::StringRef Text,
                            llvm::StringRef Constraints,
                            mlir::ValueRange Operands) {
  return mlir::LLVM::InlineAsmOp::create(
             C.builder(), Result, Operands, Text, Constraints,
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             mlir::LLVM::tailcallkind::TailCallKind::None, {}, {})
      .getRes();
}

SmallVector<Val> codegen::emitTf32Product(Code &C, llvm::ArrayRef<Val> Sums,
                                          llvm::ArrayRef<Val> Lhs,
                                          llvm::ArrayRef<Val> Rhs) {
  mlir::ImplicitLocOpBuilder &B = C.builder();
  SmallVector<mlir::Value> Operands;
  for (Val X : llvm::concat<const Val>(Lhs, Rhs))
    Operands.push_back(C.bitcast(X, B.getI32Type()).Ir);
  for (Val X : Sums)
    Operands.push_back(X.Ir);
  mlir::Value Result = assemble(
      C,
      mlir::LLVM::LLVMStructType::getLiteral(
          B.getContext(), SmallVector<mlir::Type>(Sums.size(), B.getF32Type())),
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {$0, $1, $2, $3}, "
      "{$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13};",
      "=f,=f,=f,=f,r,r,r,r,r,r,f,f,f,f", Operands);
  return llvm::map_to_vector(llvm::seq(std::ssize(Sums)), [&](int64_t I) {
    return C.wrap(mlir::LLVM::ExtractValueOp::create(B, Result, I));
  });
}

Val codegen::emitTf32(Code &C, Val X, Tf32Rounding How) {
  constexpr int32_t Kept = -(1 << 13);
  // This adds 0.35 to 0.71 of the last bit that is kept.
  constexpr float Nudge = 0x1.0016ap0;
  mlir::ImplicitLocOpBuilder &B = C.builder();
  auto Masked = [&](Val Number, Val Mask) {
    return C.bitcast(C.bitcast(Number, B.getI32Type()) & Mask, B.getF32Type());
  };
  if (How == Tf32Rounding::Near)
    return Masked(X * C.f32(Nudge), C.i32(Kept));
  // Tensor cores ignore the other bits. If ptxas knows this mask, it gives them
  // the loaded numbers instead, and copies those into place for each product.
  // Grids have one row, so that number is 0.
  if (How == Tf32Rounding::Cut)
    return Masked(X, C.wrap(BlockIdYOp::create(B, B.getI32Type())) + Kept);
  return C.bitcast(C.wrap(assemble(C, B.getI32Type(),
                                   "cvt.rna.tf32.f32 $0, $1;", "=r,f", X.Ir)),
                   B.getF32Type());
}

Val codegen::emitTf32Switch(Code &C) {
  std::string Text = "mov.u32 $0, " + std::string(ptx::WithTf32);
  return differs(C.wrap(assemble(C, C.builder().getI32Type(), Text, "=r", {})),
                 0);
}
