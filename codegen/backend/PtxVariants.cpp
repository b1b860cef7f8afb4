#include "codegen/backend/PtxVariants.h"

#include "runtime/abi/Ptx.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace gnnc;
using llvm::StringRef;

/// `ptxas` may fuse a multiplication and an addition that name no rounding, and
/// would choose differently for each variant. LLVM has fused those that it may.
static std::string withRounding(StringRef Body) {
  std::string Marked;
  for (StringRef Line : llvm::split(Body, '\n')) {
    auto [Operation, Rest] = Line.split(".f32");
    bool Marks = llvm::is_contained({"add", "sub", "mul"}, Operation.ltrim()) &&
                 !Rest.empty();
    Marked += Marks ? (Operation + ".rn.f32" + Rest).str() : Line.str();
    Marked += '\n';
  }
  return Marked;
}

/// `ptxas` takes its budget of registers from the blocks that must fit on an
/// SM.
static std::string directivesOf(const plan::Variant &Variant) {
  constexpr int RegisterFile = 1 << 16, MostRegisters = 255;
  int Blocks = Variant.Registers == MostRegisters
                   ? 1
                   : RegisterFile / (Variant.BlockSize * Variant.Registers);
  return llvm::formatv(".maxntid {0}\n.minnctapersm {1}\n", Variant.BlockSize,
                       Blocks);
}

std::string codegen::addVariants(StringRef Ptx,
                                 const KernelVariants &Variants) {
  constexpr llvm::StringLiteral Entry = ".visible .entry ";
  std::string Result;
  while (!Ptx.empty()) {
    auto [Before, Kernel] = Ptx.split(Entry);
    Result += Before;
    if (Kernel.empty())
      break;
    auto [Name, AfterName] = Kernel.split('(');
    auto [Parameters, AfterParameters] = AfterName.split("{\n");
    auto [Body, After] = AfterParameters.split("\n}\n");
    std::string Marked = withRounding(Body);
    for (const plan::Variant &Variant : Variants.at(Name))
      Result += (Entry + Variant.Kernel + "(" + Parameters +
                 directivesOf(Variant) + "{\n" + Marked + "}\n")
                    .str();
    Ptx = After;
  }
  if (size_t At = Result.find(ptx::OldestTarget);
      At != std::string::npos && StringRef(Result).contains(ptx::WithTf32))
    Result.replace(At, ptx::OldestTarget.size(), ptx::Tf32Target);
  return Result;
}
