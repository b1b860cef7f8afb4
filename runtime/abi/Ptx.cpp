#include "runtime/abi/Ptx.h"

namespace gnnc::ptx {

/// Only on data-centre cards are three TF32 products faster than one in f32.
static bool gainsFromTf32(int Sm, std::string_view Precision) {
  return Precision == "f32" ? Sm == 80 || Sm == 90 || Sm / 10 == 10 : Sm >= 80;
}

std::string forCard(std::string_view Whole, int Sm,
                    std::string_view Precision) {
  std::string Text(Whole);
  if (gainsFromTf32(Sm, Precision))
    return Text;
  auto Replace = [&](std::string_view Old, std::string_view New) {
    for (size_t At = Text.find(Old); At != std::string::npos;
         At = Text.find(Old, At + New.size()))
      Text.replace(At, New.size(), New);
  };
  Replace(WithTf32, WithoutTf32);
  // An older card's driver refuses these even where they cannot run.
  Replace("mma.sync.aligned.m16n8k8", "//");
  Replace("cvt.rna.tf32", "//");
  Replace(Tf32Target, OldestTarget);
  return Text;
}

} // namespace gnnc::ptx
