#include "codegen/kernel/Runs.h"

using namespace gnnc::codegen;

void Run::forEach(Code &C, Val Begin, Val End, int64_t Lanes,
                  llvm::function_ref<void(const Run &)> Body) {
  if (Lanes == 1)
    return C.rolledLoop(Begin, End, [&](Val Element) { Body({Element}); });
  Variable Next = C.variable(Begin);
  C.repeat([&] {
    Run Some{Next.get(), 1, Lanes,
             C.variable(C.min(End - Next.get(), C.i64(Lanes)))};
    Body(Some);
    Next.set(Some.First + Some.Length.get());
    return Next.get() < End;
  });
}

// Four vectors hide the time that an addition takes.
int64_t Run::lanesFor(Target &T, int64_t Elements) {
  return T.warp() ? 1
                  : std::min<int64_t>(llvm::bit_ceil<uint64_t>(Elements),
                                      int64_t{4} * T.lanes());
}

void Run::endWithin(Val Elements) const {
  if (Stride)
    Length.set(
        First.Owner->min(Length.get(), (Elements + (Stride - 1)) / Stride));
}

Run Run::through(const Indexing &Into) const {
  if (!Stride)
    return {Into(First)};
  auto [Next, Span] = Into.along(Stride);
  if (Span)
    endWithin(Span - First % Span);
  return {Into(First), Next, Lanes, Length};
}

Val Run::spread(Val X) const {
  return Stride && !llvm::isa<mlir::VectorType>(X.type())
             ? X.Owner->splat(X, Lanes)
             : X;
}

static Val laneNumbers(Code &C, int64_t Lanes) {
  return C.constant(C.builder().getI32VectorAttr(
      llvm::to_vector(llvm::seq(static_cast<int32_t>(Lanes)))));
}

Val Run::numbers() const {
  Code &C = *First.Owner;
  Val Start = C.convert(First, C.builder().getI32Type());
  return Stride ? laneNumbers(C, Lanes) * Stride + Start : Start;
}

Val Run::mask() const {
  Code &C = *First.Owner;
  return laneNumbers(C, Lanes) <
         C.convert(Length.get(), C.builder().getI32Type());
}

/// Only AVX-512 has masks for 16-bit elements.
static bool hasMasks(Target &T, const Pointer &Row) {
  return Row.Element.getIntOrFloatBitWidth() == 32 || T.lanes() == 16;
}

/// Integers as wide as its elements. LLVM would move 16-bit floats one by one.
static Pointer asBits(Pointer Row) {
  Row.Element = mlir::IntegerType::get(Row.Element.getContext(),
                                       Row.Element.getIntOrFloatBitWidth());
  return Row;
}

static Pointer temporaryLike(const Pointer &Row, int64_t Lanes) {
  return {Row.Address.Owner->reserve(Lanes * sizeof(float)), Row.Element,
          Lanes};
}

Val Run::load(Target &T, const Pointer &Row) const {
  Code &C = T.code();
  if (!Stride)
    return T.widen(C.load(Row.at(First)));
  Pointer Start = asBits(Row.at(First));
  if (Stride == 1 && hasMasks(T, Row))
    return T.widen(C.bitcast(C.loadMasked(Start, mask()), Row.Element));
  Pointer Gathered = temporaryLike(Start, Lanes);
  auto OneByOne = [&] {
    C.store(C.splat(C.constant(Start.Element, 0), Lanes), Gathered);
    C.loop(C.i64(0), Length.get(), [&](Val Lane) {
      C.store(C.load(Start.at(Lane, Stride)), Gathered.at(Lane));
    });
  };
  auto Unrolled = [&] {
    if (Stride == 1)
      return C.store(C.load(Start, Lanes), Gathered);
    C.loop(C.i64(0), C.i64(Lanes), C.i64(std::min<int64_t>(Lanes, 8)),
           [&](Val Lane) {
             for (int64_t I = 0; I < std::min<int64_t>(Lanes, 8); ++I)
               C.store(C.load(Start.at(Lane, Stride) + I * Stride),
                       Gathered.at(Lane) + I);
           });
  };
  C.when(equal(Length.get(), Lanes), Unrolled, OneByOne);
  return T.widen(C.bitcast(C.load(Gathered, Lanes), Row.Element));
}

void Run::store(Target &T, Val X, const Pointer &Row) const {
  Code &C = T.code();
  X = T.narrow(spread(X), Row.Element);
  if (!Stride)
    return C.store(X, Row.at(First));
  Pointer Start = asBits(Row.at(First));
  X = C.bitcast(X, Start.Element);
  auto Partly = [&] {
    if (hasMasks(T, Row))
      return C.storeMasked(X, Start, mask());
    Pointer Whole = temporaryLike(Start, Lanes);
    C.store(X, Whole);
    C.loop(C.i64(0), Length.get(),
           [&](Val Lane) { C.store(C.load(Whole.at(Lane)), Start.at(Lane)); });
  };
  C.when(equal(Length.get(), Lanes), [&] { C.store(X, Start); }, Partly);
}
