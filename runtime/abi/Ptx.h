// A trainer's PTX serves every card. A block's products are written both with
// TF32 and without, and a constant says which of the two `ptxas` keeps.

#ifndef GNNC_RUNTIME_ABI_PTX_H
#define GNNC_RUNTIME_ABI_PTX_H

#include <string>
#include <string_view>

namespace gnnc::ptx {

/// Ends the line that sets the constant.
inline constexpr std::string_view WithTf32 = "1; // TF32",
                                  WithoutTf32 = "0; // TF32";
/// TF32 needs the first. All else that is not bf16 runs on the second.
inline constexpr std::string_view Tf32Target = ".target sm_80",
                                  OldestTarget = ".target sm_70";

/// The module for a card of compute capability `Sm`, with the same lines.
std::string forCard(std::string_view Whole, int Sm, std::string_view Precision);

} // namespace gnnc::ptx

#endif
