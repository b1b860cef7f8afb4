// Writes one function in MLIR's arith, scf, math and llvm dialects, and keeps
// their headers out of the files that decide what to write.

#ifndef GNNC_CODEGEN_TARGET_CODE_H
#define GNNC_CODEGEN_TARGET_CODE_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

#include <concepts>

namespace gnnc::codegen {

class Code;

/// A number, truth value or address in the generated code, or a vector of them.
/// Operators work on all, and spread a scalar across a vector.
struct Val {
  Code *Owner = nullptr;
  mlir::Value Ir;

  explicit operator bool() const { return static_cast<bool>(Ir); }
  mlir::Type type() const { return Ir.getType(); }
};

enum class Operator : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Equal,
  NotEqual,
};

/// The functions that are single instructions. Only a GPU has `Exp2`.
enum class MathFn : uint8_t {
  Abs,
  Sqrt,
  Exp2,
  LeadingZeros,
  TrailingZeros,
  SetBits,
};

/// The address of elements of one type.
struct Pointer {
  Val Address;
  mlir::Type Element;
  /// Its distance from the start of its memory is a multiple of this many
  /// elements.
  int64_t Alignment = 1;
  /// How many elements from here on are known to be there. A load may be wider
  /// than what is wanted only within them. Moving a pointer forgets it.
  int64_t Readable = 0;
  /// A whole vector can be read from any element of the memory.
  bool Padded = false;

  bool canRead(int64_t Elements) const {
    return Padded || Elements <= Readable;
  }

  Pointer operator+(int64_t Elements) const;
  /// The address `Index * Stride` elements on.
  Pointer at(Val Index, int64_t Stride = 1) const;
};

/// A value that loops and branches may assign. LLVM keeps it in a register.
struct Variable {
  Val Slot;
  mlir::Type Type;

  Val get() const;
  void set(Val New) const;
};

class Code {
public:
  /// Starts a function at the end of `Module`, with no parameters yet.
  Code(mlir::ModuleOp Module, llvm::StringRef Name);

  static void loadDialects(mlir::MLIRContext &Context);

  mlir::ImplicitLocOpBuilder &builder() { return B; }
  mlir::Operation *function() const { return Function; }
  mlir::Block *entry() const { return &Function->getRegion(0).front(); }
  Val wrap(mlir::Value V) { return {this, V}; }

  Val addParameter(unsigned Position, mlir::Type Type);
  /// Ends the function. No two of its pointer parameters may overlap.
  void finish();

  mlir::Type pointerType(unsigned AddressSpace = 0);
  /// `Element`, or a vector of it as long as `Other` is.
  static mlir::Type like(mlir::Type Other, mlir::Type Element);

  Val constant(mlir::TypedAttr Attr);
  Val constant(mlir::Type Type, double Number);
  Val i64(int64_t Number) { return constant(B.getI64IntegerAttr(Number)); }
  Val i32(int32_t Number) { return constant(B.getI32IntegerAttr(Number)); }
  Val f32(double Number) { return constant(B.getF32Type(), Number); }
  /// Read-only numbers in the module.
  Pointer table(mlir::DenseElementsAttr Numbers, unsigned AddressSpace);
  /// Memory that is the module's in `AddressSpace`, or else the stack's.
  Val reserve(int64_t Bytes, unsigned AddressSpace = 0);

  /// GNNC_MOST_MERGES i32 that all kernels of `Shared` use in turn. Each finds
  /// them at 0, and leaves them so. `joinPtx` defines them.
  Pointer counters(mlir::ModuleOp Shared, unsigned AddressSpace);
  static constexpr llvm::StringLiteral CountersName = "gnnc_counters";
  /// Adds 1 to such a counter, and returns what it was.
  Val countUp(const Pointer &Counter);
  /// Orders this thread's loads and stores, as the whole device sees them.
  void fence();

  /// Integers are signed, except that they shift right with zeros.
  Val binary(Operator Op, Val Lhs, Val Rhs);
  Val select(Val Condition, Val Then, Val Else);
  /// `Second` unless `First` is beyond it, so a NaN passes only as `Second`.
  Val min(Val First, Val Second);
  Val max(Val First, Val Second);
  Val math(MathFn Function, Val X);
  /// Converts each element to the same number in another type.
  Val convert(Val X, mlir::Type Element);
  Val bitcast(Val X, mlir::Type Element);

  /// A vector of truth values, as the low bits of an i64 or a wider integer.
  Val bitsOf(Val Conditions);
  Val splat(Val Scalar, int64_t Lanes);
  Val shuffle(Val First, Val Second, llvm::ArrayRef<int32_t> Lanes);
  Val extract(Val Vector, int64_t Lane);
  Val pack(llvm::ArrayRef<Val> Scalars);

  Val offset(Val Address, mlir::Type Element, Val Index);
  /// One element, or a vector of `Count`.
  Val load(const Pointer &From, int64_t Count = 0);
  /// A vector with zeros where `Mask` is false. Nothing is read for those.
  Val loadMasked(const Pointer &From, Val Mask);
  void store(Val X, const Pointer &To);
  void storeMasked(Val X, const Pointer &To, Val Mask);
  void prefetch(const Pointer &At);

  Variable variable(Val Initial);
  void loop(Val Begin, Val End, Val Step, llvm::function_ref<void(Val)> Body);
  void loop(Val Begin, Val End, llvm::function_ref<void(Val)> Body);
  /// A loop that `ptxas` may not unroll, which would take too many registers.
  void rolledLoop(Val Begin, Val End, llvm::function_ref<void(Val)> Body);
  void rolledLoop(Val Begin, Val End, Val Step,
                  llvm::function_ref<void(Val)> Body);
  /// Runs `Body`, and again for as long as it returns true.
  void repeat(llvm::function_ref<Val()> Body);
  /// A null condition holds.
  void when(Val Condition, llvm::function_ref<void()> Then,
            llvm::function_ref<void()> Else = nullptr);

  /// The current point in the code, for `Before`.
  mlir::Operation *mark();

  /// While it lives, code goes just before a mark, unless that is null.
  class Before {
  public:
    Before(Code &C, mlir::Operation *Mark);

  private:
    mlir::OpBuilder::InsertionGuard Guard;
  };

  /// While it lives, code goes to a block that encloses the current one, just
  /// before the loop or branch that is being written.
  class Outside {
  public:
    Outside(Code &C, mlir::Block *Enclosing);

  private:
    mlir::OpBuilder::InsertionGuard Guard;
  };

private:
  std::string globalName();

  mlir::ImplicitLocOpBuilder B;
  mlir::Operation *Function;
  llvm::DenseMap<mlir::Attribute, mlir::Value> Constants;
  llvm::DenseMap<mlir::Attribute, Pointer> Tables;
  unsigned Globals = 0;
};

template <typename T>
concept Number = std::integral<T> || std::floating_point<T>;

#define GNNC_OPERATOR(Symbol, Name)                                            \
  inline Val operator Symbol(Val A, Val B) {                                   \
    return A.Owner->binary(Operator::Name, A, B);                              \
  }                                                                            \
  inline Val operator Symbol(Val A, Number auto B) {                           \
    return A Symbol A.Owner->constant(A.type(), B);                            \
  }                                                                            \
  inline Val operator Symbol(Number auto A, Val B) {                           \
    return B.Owner->constant(B.type(), A) Symbol B;                            \
  }
GNNC_OPERATOR(+, Add)
GNNC_OPERATOR(-, Sub)
GNNC_OPERATOR(*, Mul)
GNNC_OPERATOR(/, Div)
GNNC_OPERATOR(%, Rem)
GNNC_OPERATOR(&, And)
GNNC_OPERATOR(|, Or)
GNNC_OPERATOR(^, Xor)
GNNC_OPERATOR(<<, ShiftLeft)
GNNC_OPERATOR(>>, ShiftRight)
GNNC_OPERATOR(<, Less)
GNNC_OPERATOR(<=, LessEqual)
GNNC_OPERATOR(>, Greater)
GNNC_OPERATOR(>=, GreaterEqual)
#undef GNNC_OPERATOR

// Named, because C++ expects `==` to give a bool.
inline Val equal(Val A, Val B) {
  return A.Owner->binary(Operator::Equal, A, B);
}
inline Val equal(Val A, double B) {
  return equal(A, A.Owner->constant(A.type(), B));
}
inline Val differs(Val A, Val B) {
  return A.Owner->binary(Operator::NotEqual, A, B);
}
inline Val differs(Val A, double B) {
  return differs(A, A.Owner->constant(A.type(), B));
}

} // namespace gnnc::codegen

#endif
