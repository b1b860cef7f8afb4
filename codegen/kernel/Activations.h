// The smooth activations and their slopes, in forms that keep their digits near
// 0 and far into the tails.

#ifndef GNNC_CODEGEN_KERNEL_ACTIVATIONS_H
#define GNNC_CODEGEN_KERNEL_ACTIVATIONS_H

#include "codegen/target/Code.h"

namespace gnnc::codegen {

Val sigmoid(Val X);
Val sigmoidSlope(Val X);
Val hyperbolicTangent(Val X);
Val softplus(Val X);
Val elu(Val X);
Val silu(Val X);
Val siluSlope(Val X);
Val gelu(Val X);
Val geluSlope(Val X);

} // namespace gnnc::codegen

#endif
