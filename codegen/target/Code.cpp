#include "codegen/target/Code.h"

#include "runtime/abi/gnnc_abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

#include <numeric>

using namespace mlir;
using namespace gnnc::codegen;

Pointer Pointer::operator+(int64_t Elements) const {
  if (Elements == 0)
    return *this;
  Code &C = *Address.Owner;
  return {C.offset(Address, Element, C.i64(Elements)), Element,
          std::gcd(Alignment, Elements), 0, Padded};
}

Pointer Pointer::at(Val Index, int64_t Stride) const {
  Code &C = *Address.Owner;
  Index = C.convert(Index, C.builder().getI64Type());
  return {C.offset(Address, Element, Stride == 1 ? Index : Index * Stride),
          Element, std::gcd(Alignment, Stride), 0, Padded};
}

Val Variable::get() const {
  Code &C = *Slot.Owner;
  return C.wrap(LLVM::LoadOp::create(C.builder(), Type, Slot.Ir));
}

void Variable::set(Val New) const {
  LLVM::StoreOp::create(Slot.Owner->builder(), New.Ir, Slot.Ir);
}

void Code::loadDialects(MLIRContext &Context) {
  Context.loadDialect<arith::ArithDialect, LLVM::LLVMDialect, math::MathDialect,
                      scf::SCFDialect>();
}

static LLVM::LLVMFunctionType functionType(MLIRContext *Context,
                                           ArrayRef<Type> Parameters) {
  return LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(Context),
                                     Parameters);
}

Code::Code(ModuleOp Module, StringRef Name)
    : B(ImplicitLocOpBuilder::atBlockEnd(Module.getLoc(), Module.getBody())),
      Function(
          LLVM::LLVMFuncOp::create(B, Name, functionType(B.getContext(), {}))) {
  B.createBlock(&Function->getRegion(0));
}

Val Code::addParameter(unsigned Position, Type Type) {
  return wrap(entry()->insertArgument(Position, Type, B.getLoc()));
}

void Code::finish() {
  LLVM::ReturnOp::create(B, ValueRange());
  auto Func = cast<LLVM::LLVMFuncOp>(Function);
  SmallVector<Type> Types(entry()->getArgumentTypes());
  Func.setFunctionType(functionType(B.getContext(), Types));
  for (auto [I, Parameter] : llvm::enumerate(Types))
    if (isa<LLVM::LLVMPointerType>(Parameter))
      Func.setArgAttr(I, LLVM::LLVMDialect::getNoAliasAttrName(),
                      B.getUnitAttr());
}

Type Code::pointerType(unsigned AddressSpace) {
  return LLVM::LLVMPointerType::get(B.getContext(), AddressSpace);
}

Type Code::like(Type Other, Type Element) {
  auto Vector = dyn_cast<VectorType>(Other);
  return Vector ? Vector.clone(Element) : Element;
}

Val Code::constant(TypedAttr Attr) {
  Value &Known = Constants[Attr];
  if (!Known) {
    OpBuilder AtEntry = OpBuilder::atBlockBegin(entry());
    Known = arith::ConstantOp::create(AtEntry, B.getLoc(), Attr);
  }
  return wrap(Known);
}

Val Code::constant(Type Type, double Number) {
  mlir::Type Element = getElementTypeOrSelf(Type);
  TypedAttr Scalar;
  if (Element.isInteger())
    Scalar =
        B.getIntegerAttr(Element, APInt(64, static_cast<int64_t>(Number))
                                      .trunc(Element.getIntOrFloatBitWidth()));
  else
    Scalar = B.getFloatAttr(Element, Number);
  auto Vector = dyn_cast<VectorType>(Type);
  return constant(Vector ? DenseElementsAttr::get(Vector, Scalar) : Scalar);
}

std::string Code::globalName() {
  return (cast<LLVM::LLVMFuncOp>(Function).getName() + "_data" +
          Twine(Globals++))
      .str();
}

Pointer Code::table(DenseElementsAttr Numbers, unsigned AddressSpace) {
  Pointer &Known = Tables[Numbers];
  if (Known.Address)
    return Known;
  Type Element = Numbers.getElementType();
  int64_t Padding = GNNC_BUFFER_ALIGNMENT * 8 / Element.getIntOrFloatBitWidth();
  SmallVector<Attribute> Padded(Numbers.getValues<Attribute>());
  Padded.append(Padding, B.getZeroAttr(Element));
  int64_t Count = Padded.size();

  ImplicitLocOpBuilder At(B.getLoc(), Function);
  auto Global = LLVM::GlobalOp::create(
      At, LLVM::LLVMArrayType::get(Element, Count), /*isConstant=*/true,
      LLVM::Linkage::Internal, globalName(),
      DenseElementsAttr::get(RankedTensorType::get({Count}, Element), Padded),
      GNNC_BUFFER_ALIGNMENT, AddressSpace);
  At.setInsertionPointToStart(entry());
  return Known = {wrap(LLVM::AddressOfOp::create(At, Global)), Element, Padding,
                  0, /*Padded=*/true};
}

Val Code::reserve(int64_t Bytes, unsigned AddressSpace) {
  constexpr unsigned CacheLine = 64;
  Type Array = LLVM::LLVMArrayType::get(B.getI8Type(), Bytes);
  auto At = ImplicitLocOpBuilder::atBlockBegin(B.getLoc(), entry());
  if (AddressSpace == 0)
    return wrap(LLVM::AllocaOp::create(
        At, pointerType(), Array,
        LLVM::ConstantOp::create(At, B.getI32Type(), 1), CacheLine));
  ImplicitLocOpBuilder InModule(B.getLoc(), Function);
  return wrap(LLVM::AddressOfOp::create(
      At, LLVM::GlobalOp::create(InModule, Array, /*isConstant=*/false,
                                 LLVM::Linkage::Internal, globalName(),
                                 Attribute(), CacheLine, AddressSpace)));
}

Pointer Code::counters(ModuleOp Shared, unsigned AddressSpace) {
  auto Global = Shared.lookupSymbol<LLVM::GlobalOp>(CountersName);
  auto At = ImplicitLocOpBuilder::atBlockBegin(B.getLoc(), Shared.getBody());
  if (!Global)
    Global = LLVM::GlobalOp::create(
        At, LLVM::LLVMArrayType::get(B.getI32Type(), GNNC_MOST_MERGES),
        /*isConstant=*/false, LLVM::Linkage::External, CountersName,
        Attribute(), sizeof(int32_t), AddressSpace);
  At.setInsertionPointToStart(entry());
  return {wrap(LLVM::AddressOfOp::create(At, Global)), B.getI32Type()};
}

Val Code::countUp(const Pointer &Counter) {
  return wrap(LLVM::AtomicRMWOp::create(
      B, LLVM::AtomicBinOp::add, Counter.Address.Ir, i32(1).Ir,
      LLVM::AtomicOrdering::monotonic, "device"));
}

void Code::fence() {
  LLVM::FenceOp::create(B, LLVM::AtomicOrdering::acq_rel, "device");
}

static Value floatBinary(ImplicitLocOpBuilder &B, Operator Op, Value L,
                         Value R) {
  using Predicate = arith::CmpFPredicate;
  auto Compare = [&](Predicate P) { return arith::CmpFOp::create(B, P, L, R); };
  // Multiply-adds may fuse. Nothing else may be reordered, since infinities and
  // NaNs have a meaning here.
  constexpr auto Fuse = arith::FastMathFlags::contract;
  switch (Op) {
  case Operator::Add:
    return arith::AddFOp::create(B, L, R, Fuse);
  // A product less a stored copy of itself, such as a score less the largest
  // score, must be 0 and not the product's rounding error.
  case Operator::Sub:
    return arith::SubFOp::create(B, L, R);
  case Operator::Mul:
    return arith::MulFOp::create(B, L, R, Fuse);
  case Operator::Div:
    return arith::DivFOp::create(B, L, R);
  case Operator::Less:
    return Compare(Predicate::OLT);
  case Operator::LessEqual:
    return Compare(Predicate::OLE);
  case Operator::Greater:
    return Compare(Predicate::OGT);
  case Operator::GreaterEqual:
    return Compare(Predicate::OGE);
  case Operator::Equal:
    return Compare(Predicate::OEQ);
  case Operator::NotEqual:
    return Compare(Predicate::UNE);
  default:
    llvm_unreachable("an integer operator on floats");
  }
}

static Value integerBinary(ImplicitLocOpBuilder &B, Operator Op, Value L,
                           Value R) {
  using Predicate = arith::CmpIPredicate;
  auto Compare = [&](Predicate P) { return arith::CmpIOp::create(B, P, L, R); };
  switch (Op) {
  case Operator::Add:
    return arith::AddIOp::create(B, L, R);
  case Operator::Sub:
    return arith::SubIOp::create(B, L, R);
  case Operator::Mul:
    return arith::MulIOp::create(B, L, R);
  // Only counts and positions are divided, and they are never negative.
  case Operator::Div:
    return arith::DivUIOp::create(B, L, R);
  case Operator::Rem:
    return arith::RemUIOp::create(B, L, R);
  case Operator::And:
    return arith::AndIOp::create(B, L, R);
  case Operator::Or:
    return arith::OrIOp::create(B, L, R);
  case Operator::Xor:
    return arith::XOrIOp::create(B, L, R);
  case Operator::ShiftLeft:
    return arith::ShLIOp::create(B, L, R);
  case Operator::ShiftRight:
    return arith::ShRUIOp::create(B, L, R);
  case Operator::Less:
    return Compare(Predicate::slt);
  case Operator::LessEqual:
    return Compare(Predicate::sle);
  case Operator::Greater:
    return Compare(Predicate::sgt);
  case Operator::GreaterEqual:
    return Compare(Predicate::sge);
  case Operator::Equal:
    return Compare(Predicate::eq);
  case Operator::NotEqual:
    return Compare(Predicate::ne);
  }
  llvm_unreachable("unknown operator");
}

/// Spreads `X` if it is a scalar and `Other` is not.
static Val match(Val X, Val Other) {
  auto Vector = dyn_cast<VectorType>(Other.type());
  return Vector && !isa<VectorType>(X.type())
             ? X.Owner->splat(X, Vector.getNumElements())
             : X;
}

Val Code::binary(Operator Op, Val Lhs, Val Rhs) {
  Value L = match(Lhs, Rhs).Ir, R = match(Rhs, Lhs).Ir;
  return wrap(getElementTypeOrSelf(L).isInteger() ? integerBinary(B, Op, L, R)
                                                  : floatBinary(B, Op, L, R));
}

Val Code::select(Val Condition, Val Then, Val Else) {
  Then = match(match(Then, Else), Condition);
  return wrap(
      arith::SelectOp::create(B, Condition.Ir, Then.Ir, match(Else, Then).Ir));
}

Val Code::min(Val First, Val Second) {
  return select(First < Second, First, Second);
}

Val Code::max(Val First, Val Second) {
  return select(First > Second, First, Second);
}

Val Code::math(MathFn Function, Val X) {
  switch (Function) {
  case MathFn::Abs:
    return wrap(math::AbsFOp::create(B, X.Ir));
  case MathFn::Sqrt:
    return wrap(math::SqrtOp::create(B, X.Ir));
  case MathFn::Exp2:
    return wrap(math::Exp2Op::create(B, X.Ir));
  case MathFn::LeadingZeros:
    return wrap(math::CountLeadingZerosOp::create(B, X.Ir));
  case MathFn::TrailingZeros:
    return wrap(math::CountTrailingZerosOp::create(B, X.Ir));
  case MathFn::SetBits:
    return wrap(math::CtPopOp::create(B, X.Ir));
  }
  llvm_unreachable("unknown function");
}

Val Code::convert(Val X, Type Element) {
  Type To = like(X.type(), Element);
  if (To == X.type())
    return X;
  Type From = getElementTypeOrSelf(X.Ir);
  if (From.isInteger() && !Element.isInteger())
    return wrap(arith::SIToFPOp::create(B, To, X.Ir));
  bool Widens = Element.getIntOrFloatBitWidth() > From.getIntOrFloatBitWidth();
  if (From.isInteger())
    return Widens ? wrap(arith::ExtSIOp::create(B, To, X.Ir))
                  : wrap(arith::TruncIOp::create(B, To, X.Ir));
  return Widens ? wrap(arith::ExtFOp::create(B, To, X.Ir))
                : wrap(arith::TruncFOp::create(B, To, X.Ir));
}

Val Code::bitcast(Val X, Type Element) {
  return wrap(arith::BitcastOp::create(B, like(X.type(), Element), X.Ir));
}

Val Code::bitsOf(Val Conditions) {
  Type Packed =
      B.getIntegerType(cast<VectorType>(Conditions.type()).getNumElements());
  Value Bits = LLVM::BitcastOp::create(B, Packed, Conditions.Ir);
  return wrap(Packed.getIntOrFloatBitWidth() >= 64
                  ? Bits
                  : arith::ExtUIOp::create(B, B.getI64Type(), Bits));
}

Val Code::splat(Val Scalar, int64_t Lanes) {
  Val One = pack(Scalar);
  return shuffle(One, One, SmallVector<int32_t>(Lanes, 0));
}

Val Code::shuffle(Val First, Val Second, ArrayRef<int32_t> Lanes) {
  return wrap(LLVM::ShuffleVectorOp::create(B, First.Ir, Second.Ir, Lanes));
}

Val Code::extract(Val Vector, int64_t Lane) {
  return wrap(LLVM::ExtractElementOp::create(B, Vector.Ir, i64(Lane).Ir));
}

Val Code::pack(ArrayRef<Val> Scalars) {
  Value Vector = LLVM::PoisonOp::create(
      B, VectorType::get(Scalars.size(), Scalars.front().type()));
  for (auto [Lane, Scalar] : llvm::enumerate(Scalars))
    Vector = LLVM::InsertElementOp::create(B, Vector, Scalar.Ir, i64(Lane).Ir);
  return wrap(Vector);
}

Val Code::offset(Val Address, Type Element, Val Index) {
  return wrap(LLVM::GEPOp::create(B, Address.type(), Element, Address.Ir,
                                  ValueRange{Index.Ir}));
}

static unsigned alignmentOf(const Pointer &P, Type Accessed) {
  auto Vector = dyn_cast<VectorType>(Accessed);
  int64_t Bytes = P.Element.isIntOrFloat()
                      ? P.Element.getIntOrFloatBitWidth() / 8
                      : sizeof(uint64_t);
  return std::min<int64_t>(
      Bytes * std::gcd(P.Alignment, Vector ? Vector.getNumElements() : 1),
      GNNC_LEAST_ALIGNMENT);
}

Val Code::load(const Pointer &From, int64_t Count) {
  Type Loaded = Count ? VectorType::get(Count, From.Element) : From.Element;
  return wrap(LLVM::LoadOp::create(B, Loaded, From.Address.Ir,
                                   alignmentOf(From, Loaded)));
}

Val Code::loadMasked(const Pointer &From, Val Mask) {
  Type Loaded = like(Mask.type(), From.Element);
  return wrap(LLVM::MaskedLoadOp::create(B, Loaded, From.Address.Ir, Mask.Ir,
                                         constant(Loaded, 0).Ir,
                                         alignmentOf(From, From.Element)));
}

void Code::storeMasked(Val X, const Pointer &To, Val Mask) {
  LLVM::MaskedStoreOp::create(B, X.Ir, To.Address.Ir, Mask.Ir,
                              alignmentOf(To, To.Element));
}

void Code::store(Val X, const Pointer &To) {
  LLVM::StoreOp::create(B, X.Ir, To.Address.Ir, alignmentOf(To, X.type()));
}

void Code::prefetch(const Pointer &At) {
  LLVM::Prefetch::create(B, At.Address.Ir, /*rw=*/0, /*hint=*/3, /*cache=*/1);
}

Variable Code::variable(Val Initial) {
  auto At = ImplicitLocOpBuilder::atBlockBegin(B.getLoc(), entry());
  Value One = LLVM::ConstantOp::create(At, B.getI32Type(), 1);
  Variable New{
      wrap(LLVM::AllocaOp::create(At, pointerType(), Initial.type(), One)),
      Initial.type()};
  New.set(Initial);
  return New;
}

void Code::loop(Val Begin, Val End, Val Step, function_ref<void(Val)> Body) {
  auto For = scf::ForOp::create(B, Begin.Ir, End.Ir, Step.Ir);
  OpBuilder::InsertionGuard Guard(B);
  B.setInsertionPoint(For.getBody()->getTerminator());
  Body(wrap(For.getInductionVar()));
}

void Code::loop(Val Begin, Val End, function_ref<void(Val)> Body) {
  loop(Begin, End, constant(Begin.type(), 1), Body);
}

void Code::rolledLoop(Val Begin, Val End, function_ref<void(Val)> Body) {
  rolledLoop(Begin, End, constant(Begin.type(), 1), Body);
}

void Code::rolledLoop(Val Begin, Val End, Val Step,
                      function_ref<void(Val)> Body) {
  MLIRContext *Context = B.getContext();
  auto Never = LLVM::LoopUnrollAttr::get(Context, B.getBoolAttr(true), {}, {},
                                         {}, {}, {}, {});
  loop(Begin, End, Step, [&](Val I) {
    I.Ir.getParentBlock()->getParentOp()->setAttr(
        "loop_annotation",
        LLVM::LoopAnnotationAttr::get(Context, {}, {}, {}, Never, {}, {}, {},
                                      {}, {}, {}, {}, {}, {}, {}, {}));
    Body(I);
  });
}

void Code::repeat(function_ref<Val()> Body) {
  auto While = scf::WhileOp::create(B, TypeRange(), ValueRange());
  OpBuilder::InsertionGuard Guard(B);
  B.createBlock(&While.getAfter());
  scf::YieldOp::create(B);
  B.createBlock(&While.getBefore());
  Val Again = Body();
  scf::ConditionOp::create(B, Again.Ir, ValueRange());
}

void Code::when(Val Condition, function_ref<void()> Then,
                function_ref<void()> Else) {
  if (!Condition) {
    Then();
    return;
  }
  auto If = scf::IfOp::create(B, Condition.Ir, static_cast<bool>(Else));
  OpBuilder::InsertionGuard Guard(B);
  B.setInsertionPoint(If.thenYield());
  Then();
  if (!Else)
    return;
  B.setInsertionPoint(If.elseYield());
  Else();
}

Operation *Code::mark() { return LLVM::PoisonOp::create(B, B.getI32Type()); }

Code::Before::Before(Code &C, Operation *Mark) : Guard(C.B) {
  if (Mark)
    C.B.setInsertionPoint(Mark);
}

Code::Outside::Outside(Code &C, Block *Enclosing) : Guard(C.B) {
  Block *Current = C.B.getInsertionBlock();
  if (Current != Enclosing)
    C.B.setInsertionPoint(
        Enclosing->findAncestorOpInBlock(*Current->getParentOp()));
}
